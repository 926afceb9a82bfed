//! Key actions for the plan or diff on screen, and for a session's rulings.

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::keys::Action;
use crate::domain::comment::Comment;
use crate::domain::identity::{SessionKey, digest};
use crate::domain::inbox::decision::Kind;
use crate::domain::plan::PlanStatus;
use crate::domain::prose::headline;
use crate::domain::review::waiver::WaiverRequest;
use crate::protocol::Command;
use crate::tui::app::{App, Focus, Request};
use crate::tui::detail::state::View;
use crate::tui::dialog::state::{Choice, InputKind};
use crate::tui::layer::UiLayer;
use crate::tui::widgets::document::{Document, Plan};

/// The prefix of the comment that carries the user's edit of a plan that has no file.
const REWRITE: &str = "Use this text of the plan instead:\n\n";

impl App {
    pub(crate) fn document_on_screen(&self) -> Option<&Document> {
        self.pane.document(&self.selected().filter(|_| !self.layers.has(UiLayer::Instructions))?.key)
    }

    fn plan_on_screen(&self) -> Option<&Plan> {
        self.document_on_screen()?.plan.as_ref()
    }

    pub(crate) fn is_reading_document(&self) -> bool {
        matches!(self.focus, Focus::Reading)
            && !self.layers.has(UiLayer::Page)
            && self.document_on_screen().is_some()
    }

    fn comment_at_cursor(&self) -> Option<Comment> {
        self.document_on_screen()?
            .stops
            .get(self.pane.stop)?
            .comment
            .clone()
            .or_else(|| self.blank_line_comment())
    }

    /// Moves to the next or previous change of a revised plan, and from the last one to the first.
    fn go_to_change(&mut self, is_forward: bool) -> Option<()> {
        let (changes, own) =
            (&self.plan_on_screen()?.changes, self.is_reading_document().then_some(self.pane.stop));
        let stop = match is_forward {
            true => changes.iter().find(|stop| Some(**stop) > own).or(changes.first()),
            false => changes.iter().rfind(|stop| Some(**stop) < own).or(changes.last()),
        };
        self.jump_to_stop(*stop?)
    }

    fn note_on_screen(&self) -> Option<PathBuf> {
        let (session, card) = (self.selected()?, self.card());
        let is_shown = match self.pane.view(session, card.is_some()) {
            View::Decision => card?.decision.kind() == Kind::Context,
            view => view == View::Context,
        };
        Some(session.progress.as_ref()?.handoff.as_ref().filter(|_| is_shown)?.file.clone())
    }

    fn principles(&self) -> Vec<String> {
        let progress = self.selected().and_then(|session| session.progress.as_ref());
        progress.iter().flat_map(|own| &own.rulings).rev().filter_map(WaiverRequest::principle).collect()
    }

    pub(crate) fn plan_action_label(&self, action: Action) -> Option<&'static str> {
        let (session, is_reading) = (self.selected()?, self.is_reading_document());
        let awaits_answer = self.card().is_some_and(|card| card.decision.kind() == Kind::Plan);
        Some(match action {
            Action::Comment | Action::SendComments | Action::Lock | Action::EditOutside
                if self.layers.has(UiLayer::History) =>
            {
                return None;
            }
            Action::Outline | Action::Filter | Action::FindNext | Action::FindPrevious
                if self.is_in_file_list() =>
            {
                return None;
            }
            Action::EditOutside if self.note_on_screen().is_some() => "edit the note",
            Action::Comment if self.plan_on_screen().is_some() || self.comment_at_cursor().is_some() => {
                "comment"
            }
            Action::NextHunk | Action::PreviousHunk if !self.plan_on_screen()?.changes.is_empty() => "change",
            Action::SendComments if !awaits_answer && self.pane.has_unsent_comments(&session.key) => {
                "send comments"
            }
            Action::Outline
                if is_reading
                    && self.pane.file.is_none()
                    && self.document_on_screen()?.stops.iter().any(|stop| stop.heading.is_some()) =>
            {
                "outline"
            }
            Action::Filter if is_reading => "search",
            Action::FindNext if is_reading && !self.reader.search.is_empty() => "next match",
            Action::FindPrevious if is_reading && !self.reader.search.is_empty() => "previous match",
            Action::EditOutside if self.plan_on_screen()?.file.is_some() || awaits_answer => "$EDITOR",
            Action::Lock => {
                let plan = session.progress.as_ref()?.agreed_plan().filter(|plan| plan.file.is_some())?;
                let has_drifted = plan.status == PlanStatus::Drifted && self.plan_on_screen().is_some();
                (if plan.locked.is_some() { has_drifted } else { plan.is_in_force() })
                    .then_some("lock the plan")?
            }
            Action::Principle if !self.principles().is_empty() => "save as principle",
            _ => return None,
        })
    }

    pub(crate) fn act_on_plan(&mut self, action: Action) -> Option<Request> {
        let session = self.selected()?.key.clone();
        match action {
            Action::NextHunk | Action::PreviousHunk => self.go_to_change(action == Action::NextHunk)?,
            Action::Comment if !self.is_reading_document() || self.is_in_file_list() => self.enter_text(),
            Action::Comment => {
                let comment = self.comment_at_cursor()?;
                let title = format!("On: {}", headline(&comment.passage));
                self.open_input(&title, &comment.text.clone(), InputKind::Comment(session, comment));
            }
            Action::SendComments => self.issue(Command::SendComments(session)),
            Action::Outline => {
                let stops = self.document_on_screen()?.stops.iter().enumerate();
                let choices = stops.filter_map(|(index, stop)| {
                    let indent = "  ".repeat(usize::from(stop.heading? - 1));
                    Some(Choice::new(indent + &stop.passage, move |app| app.pane.go_to_stop(index)))
                });
                self.open_menu("Go to", choices.collect());
            }
            Action::Filter | Action::FindNext | Action::FindPrevious => self.search_document(action),
            Action::EditOutside if let Some(path) = self.note_on_screen() => {
                return Some(Request::EditFile { path, line: 1 });
            }
            Action::EditOutside => return self.edit_plan_externally(session),
            Action::Lock if self.plan_on_screen().is_some() && self.pane.unread_rows() > 0 => {
                self.show_error("the plan has lines that you have not seen, so it was not locked");
                self.show_unread();
            }
            Action::Lock => self.issue(Command::Lock {
                session,
                shown: self.plan_on_screen().map(|plan| Arc::clone(&plan.text)),
            }),
            Action::Principle => match &self.principles()[..] {
                [only] => self.draft_principle(only),
                several => {
                    let choice =
                        |text: String| Choice::new(text.clone(), move |app| app.draft_principle(&text));
                    self.open_menu(
                        "Save which ruling as a principle?",
                        several.iter().cloned().map(choice).collect(),
                    )
                }
            },
            _ => {}
        }
        None
    }

    fn edit_plan_externally(&mut self, session: SessionKey) -> Option<Request> {
        let plan = self.plan_on_screen()?;
        if let Some(path) = plan.file.clone() {
            return Some(Request::EditFile { path, line: 1 });
        }
        let mut stops = self.document_on_screen()?.stops.iter();
        let rewritten = stops.find_map(|stop| stop.comment.as_ref()?.text.strip_prefix(REWRITE));
        let text = rewritten.unwrap_or(&plan.text).to_owned();
        self.reader.plan_in_editor = Some((session, Arc::clone(&plan.text)));
        Some(Request::Edit(text))
    }

    pub(crate) fn on_plan_edited(&mut self, edited: &str) {
        if let Some((session, plan)) = self.reader.plan_in_editor.take() {
            let text =
                if edited.trim() == plan.trim() { String::new() } else { format!("{REWRITE}{edited}") };
            let (version, passage) = (digest(&plan), String::new());
            let comment = Comment { version, block: None, passage, text, is_sent: false };
            self.issue(Command::Comment { session, comment });
        }
    }

    /// Reports the plan as read once the user has opened it, or has pressed a key after all of it was on screen.
    pub(crate) fn note_reading(&mut self) -> Option<()> {
        let is_whole = self.card().is_some_and(|card| card.was_drawn_whole());
        let text =
            Arc::clone(&self.plan_on_screen().filter(|_| is_whole || self.is_reading_document())?.text);
        if self.reader.read.replace(Arc::clone(&text)).as_ref() != Some(&text) {
            self.issue(Command::ReadPlan { session: self.selected()?.key.clone(), text });
        }
        Some(())
    }
}
