//! The state of a pruning plan on screen, and the user's changes to it.

use std::collections::BTreeMap;

use crate::config::keys::Action;
use crate::instructions::pruning::{Choice, Plan, PlannedMove};
use crate::tui::widgets::{Row, Scroll};

#[derive(Debug, Default)]
pub struct PlanView {
    /// `None` until the engine has sent the first draft, or the reason why it could not.
    pub plan: Option<Result<Box<Plan>, String>>,
    /// Whether the plan's changeset is older than its choices.
    pub is_pending: bool,
    /// The choices that the user changed, by title. They carry over if the file changes.
    edits: BTreeMap<String, Choice>,
    /// Whether the user asked for the preview. It shows once the plan is not pending.
    pub wants_preview: bool,
    /// Whether the plan was opened from the outline, to which it then returns.
    pub is_over_outline: bool,
    pub cursor: usize,
    pub scroll: Scroll,
    /// The rows of the preview or of the selected move's details, and the width that they were laid out for.
    pub laid_out: Option<(usize, Vec<Row>)>,
    pub text_scroll: Scroll,
}

impl PlanView {
    pub fn new(is_over_outline: bool) -> Self {
        Self { is_over_outline, ..Self::default() }
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()?.as_deref().ok()
    }

    pub fn current(&self) -> Option<&PlannedMove> {
        self.plan()?.moves.get(self.cursor)
    }

    pub fn shows_preview(&self) -> bool {
        self.wants_preview
            && !self.is_pending
            && self.plan().is_some_and(|plan| !plan.changeset.steps.is_empty())
    }

    pub fn set_preview(&mut self, is_wanted: bool) {
        self.wants_preview = is_wanted;
        self.forget_rows();
    }

    fn forget_rows(&mut self) {
        (self.laid_out, self.text_scroll) = Default::default();
    }

    pub fn move_by(&mut self, rows: isize) {
        if self.shows_preview() {
            return self.text_scroll.by(rows);
        }
        let last = self.plan().map_or(0, |plan| plan.moves.len().saturating_sub(1));
        self.cursor = self.cursor.saturating_add_signed(rows).min(last);
        self.forget_rows();
    }

    /// Changes the selected move. Returns the plan that the engine must now revise.
    pub fn change(&mut self, change: impl FnOnce(&mut Choice)) -> Option<Box<Plan>> {
        let plan = self.plan.as_mut()?.as_mut().ok()?;
        let planned = plan.moves.get_mut(self.cursor)?;
        change(&mut planned.choice);
        // The draft of this kind is replaced, so that a typed name or description survives another choice.
        let place = &planned.choice.place;
        planned
            .drafts
            .iter_mut()
            .filter(|draft| draft.kind() == place.kind())
            .for_each(|draft| *draft = place.clone());
        self.edits.insert(planned.title.clone(), planned.choice.clone());
        let plan = plan.clone();
        self.is_pending = true;
        self.set_preview(false);
        Some(plan)
    }

    /// Drops the plan, but not the user's changes, to wait for a new draft.
    pub fn restart(&mut self) {
        (self.plan, self.is_pending) = (None, false);
        self.set_preview(false);
    }

    /// Takes a plan from the engine. Returns it again if the user's earlier changes make a revision necessary.
    pub fn receive(&mut self, mut received: Result<Box<Plan>, String>) -> Option<Box<Plan>> {
        let choices =
            |plan: &Plan| plan.moves.iter().map(|planned| planned.choice.clone()).collect::<Vec<_>>();
        let mut is_changed = false;
        match (self.plan(), &mut received) {
            // The user has changed another choice since, and its revision is on its way.
            (Some(shown), Ok(new)) if choices(shown) != choices(new) => return None,
            (None, Ok(new)) => {
                for planned in &mut new.moves {
                    if let Some(edit) = self.edits.get(&planned.title).filter(|edit| **edit != planned.choice)
                    {
                        (planned.choice, is_changed) = (edit.clone(), true);
                    }
                }
            }
            _ => {}
        }
        let revision = received.as_ref().ok().filter(|_| is_changed).cloned();
        (self.plan, self.is_pending) = (Some(received), is_changed);
        self.set_preview(self.wants_preview);
        self.move_by(0);
        revision
    }

    /// Whether the action does something now. More actions do than the key bar lists.
    pub fn can(&self, action: Action) -> bool {
        use Action::*;
        match action {
            Down | Up | First | Last | PageDown | PageUp | Back | Instructions => true,
            _ if self.shows_preview() => matches!(action, Approve | Mark),
            // The preview can be asked for before the plan has arrived.
            Read | Approve => self.plan.is_none() || self.action_label(Read).is_some(),
            Mark | ToLayer | ToSkill | Edit => self.current().is_some(),
            _ => false,
        }
    }

    /// Why the action does nothing now. `key` gives an action's key.
    pub fn why_not(&self, action: Action, key: &dyn Fn(Action) -> String) -> String {
        use Action::*;
        let back = key(Back);
        match action {
            Read if self.shows_preview() => format!("This is the preview; {} applies it", key(Approve)),
            _ if self.shows_preview() => {
                format!("That does nothing in the preview; {back} goes back to the plan")
            }
            Read | Approve if self.current().is_some() => {
                format!("No move is chosen; {} chooses one", key(Mark))
            }
            Read | Approve | Mark | ToLayer | ToSkill | Edit => match self.plan {
                None => "The plan is still being made".to_owned(),
                Some(_) => format!("There is nothing to move; {back} goes back"),
            },
            _ => format!("Close the plan first, with {back}"),
        }
    }

    /// The key bar's label for `action`, or `None` if the action does not apply now.
    pub fn action_label(&self, action: Action) -> Option<&'static str> {
        let choice = self.current().map(|planned| &planned.choice);
        Some(match action {
            Action::Back => "back",
            Action::Approve if self.shows_preview() => "apply",
            _ if self.shows_preview() => return None,
            Action::Read if self.plan()?.chosen().next().is_some() => "preview",
            Action::Mark if choice?.moves => "keep",
            Action::Mark => "move",
            Action::ToLayer if choice.is_some() => "destination",
            Action::Edit if choice?.moves => "edit",
            _ => return None,
        })
    }
}
