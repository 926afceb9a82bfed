//! How keys and the engine's updates change a pruning plan.

use std::path::{Path, PathBuf};

use super::menus::{required, valid_name};
use super::plan::PlanView;
use super::plan_wording;
use super::pruning::Pruning;
use super::state::InstructionsScreen;
use crate::config::keys::Action;
use crate::instructions::changeset::Changeset;
use crate::instructions::pruning::{Choice, Place, Plan};
use crate::instructions::rule_patterns;
use crate::instructions::stack::FileText;
use crate::protocol::instructions::InstructionsCommand;
use crate::tui::app::App;
use crate::tui::dialog::state::Choice as MenuChoice;

impl InstructionsScreen {
    /// The plan, if it is what the screen shows.
    pub fn plan_view(&self) -> Option<&PlanView> {
        self.pruning.as_ref()?.plan.as_ref().filter(|_| self.overlay.is_none())
    }

    /// Whether the file has changed since the plan was drafted.
    pub fn is_plan_stale(&self) -> bool {
        let Some((plan, view)) = self.plan_view().and_then(PlanView::plan).zip(self.stack_view.as_ref())
        else {
            return false;
        };
        view.stack.sources().any(|source| source.real == plan.source.real && source.text != plan.source.text)
    }
}

impl App {
    fn plan_view_mut(&mut self) -> Option<&mut PlanView> {
        self.instructions_mut()?.pruning.as_mut()?.plan.as_mut()
    }

    pub(super) fn open_pruning_plan(&mut self) -> Option<()> {
        let screen = self.instructions_mut()?;
        let (source, view) = (screen.entry()?.source()?.clone(), PlanView::new(screen.pruning.is_some()));
        let budget = screen.stack_view.as_ref()?.budget.file;
        screen.pruning.get_or_insert_with(|| Pruning::new(source.clone(), budget)).plan = Some(view);
        self.issue_instructions(InstructionsCommand::DraftPlan(source));
        Some(())
    }

    pub(super) fn on_pruning_plan(&mut self, file: &Path, plan: Result<Box<Plan>, String>) -> Option<()> {
        let pruning = self.instructions_mut()?.pruning.as_mut()?;
        let view = pruning.plan.as_mut()?;
        let expected = view.plan().map_or(&pruning.source.real, |shown| &shown.source.real);
        let revision = (expected == file).then(|| view.receive(plan))??;
        self.issue_instructions(InstructionsCommand::RevisePlan(revision));
        Some(())
    }

    pub(super) fn act_on_pruning_plan(&mut self, action: Action) -> Option<()> {
        let is_stale = self.instructions()?.is_plan_stale();
        let view = self.plan_view_mut()?;
        match action {
            Action::Down => view.move_by(1),
            Action::Up => view.move_by(-1),
            Action::First => view.move_by(isize::MIN),
            Action::Last => view.move_by(isize::MAX),
            Action::PageDown => view.text_scroll.by_pages(1),
            Action::PageUp => view.text_scroll.by_pages(-1),
            Action::Mark if view.shows_preview() => view.text_scroll.by_pages(1),
            Action::Back if view.shows_preview() => view.set_preview(false),
            Action::Back => drop(self.close_plan()),
            Action::Read | Action::Approve if is_stale => self.plan_again()?,
            _ if !view.can(action) => {}
            Action::Approve if view.shows_preview() => {
                let changeset = view.plan()?.changeset.clone();
                let closed = self.close_plan();
                self.instructions_mut()?.applied_plan = closed;
                self.issue_instructions(InstructionsCommand::Apply(changeset));
            }
            Action::Read | Action::Approve => match view.plan().filter(|_| !view.is_pending) {
                Some(Plan { problem: Some(problem), .. }) => {
                    let problem = problem.clone();
                    self.show_error(&problem);
                }
                _ => view.set_preview(true),
            },
            Action::Mark => self.change_choice(|choice| choice.moves ^= true)?,
            Action::ToLayer | Action::ToSkill => self.choose_place()?,
            Action::Edit => {
                let place = view.current()?.choice.place.clone();
                self.edit_place(place);
            }
            _ => {}
        }
        Some(())
    }

    /// Returns the file for which the plan was opened, and the plan.
    fn close_plan(&mut self) -> Option<(FileText, PlanView)> {
        let screen = self.instructions_mut()?;
        let pruning = screen.pruning.as_mut()?;
        let (source, view) = (pruning.source.clone(), pruning.plan.take()?);
        screen.pruning.take_if(|_| !view.is_over_outline);
        Some((source, view))
    }

    /// Opens the plan whose changeset was refused as outdated, unless the user has opened something else since.
    pub(super) fn reopen_plan(&mut self, refused: &Changeset) -> Option<()> {
        let screen = self.instructions_mut()?;
        let is_refused = |view: &PlanView| view.plan().is_some_and(|plan| plan.changeset == *refused);
        let (source, view) = screen.applied_plan.take_if(|(_, view)| is_refused(view))?;
        let is_other = |open: &Pruning| open.plan.is_some() || open.source.real != source.real;
        if screen.overlay.is_some() || screen.shows_upkeep() || screen.pruning.as_ref().is_some_and(is_other)
        {
            return None;
        }
        let budget = screen.stack_view.as_ref()?.budget.file;
        screen.pruning.get_or_insert_with(|| Pruning::new(source, budget)).plan = Some(view);
        // The new plan's notice takes the place of the refusal.
        self.notice = None;
        self.plan_again()
    }

    fn plan_again(&mut self) -> Option<()> {
        self.plan_view_mut()?.restart();
        let source = self.instructions()?.pruning.as_ref()?.source.clone();
        self.issue_instructions(InstructionsCommand::DraftPlan(source));
        self.notify("A file has changed, so this is a new plan. Your choices are kept");
        Some(())
    }

    fn change_choice(&mut self, change: impl FnOnce(&mut Choice)) -> Option<()> {
        let plan = self.plan_view_mut()?.change(change)?;
        self.issue_instructions(InstructionsCommand::RevisePlan(plan));
        Some(())
    }

    fn set_place(&mut self, place: Place) -> Option<()> {
        self.change_choice(|choice| *choice = Choice { moves: true, place })
    }

    fn choose_place(&mut self) -> Option<()> {
        let drafts = self.instructions()?.plan_view()?.current()?.drafts.clone();
        let name = drafts.iter().find_map(Place::name)?.to_owned();
        let others = [
            ("A folder's own file…", Place::Folder(PathBuf::new())),
            ("A rule, loaded only with certain files…", Place::Rule { name, patterns: Vec::new() }),
        ];
        let others =
            others.into_iter().filter(|(_, other)| drafts.iter().all(|draft| draft.kind() != other.kind()));
        let others = others.map(|(label, place)| MenuChoice::new(label, |app| app.edit_place(place)));
        let choice = |place: &Place| {
            let (label, place) = (format!("The {}", plan_wording::place(place)), place.clone());
            MenuChoice::new(label, |app| app.set_place(place))
        };
        let drafted = drafts.iter().map(choice);
        let keep =
            MenuChoice::new("Nowhere: keep it here", |app| app.change_choice(|choice| choice.moves = false));
        self.open_menu("Move to", drafted.chain(others).chain([keep]).collect());
        Some(())
    }

    /// Asks for the place's name, and then for what loads it.
    fn edit_place(&mut self, place: Place) {
        let Some(name) = place.name().map(str::to_owned) else {
            let Place::Folder(folder) = place else { return };
            return self.ask(
                "Which folder? Give its path below this file's project",
                &folder.to_string_lossy(),
                |app, text| {
                    app.set_place(Place::Folder(
                        required(text)?.trim_start_matches("./").trim_end_matches('/').into(),
                    ));
                    Ok(())
                },
            );
        };
        self.ask(&format!("Name of the {}", place.kind()), &name, move |app, text| {
            let name = valid_name(text)?;
            match &place {
                Place::Skill { description, .. } => {
                    app.ask(&format!("When should an agent load {name}?"), description, move |app, text| {
                        app.set_place(Place::Skill {
                            name: name.clone(),
                            description: required(text)?.to_owned(),
                        });
                        Ok(())
                    })
                }
                Place::Rule { patterns, .. } => {
                    app.ask(super::menus::PATTERNS_QUESTION, &patterns.join(" "), move |app, text| {
                        app.set_place(Place::Rule {
                            name: name.clone(),
                            patterns: rule_patterns::split(required(text)?),
                        });
                        Ok(())
                    })
                }
                Place::File { .. } | Place::Folder(_) => drop(app.set_place(Place::File { name })),
            }
            Ok(())
        });
    }
}
