//! How keys and engine updates change the upkeep views.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::list::List;
use super::{OpenPreview, SkillOrder};
use crate::config::keys::Action;
use crate::instructions::skills;
use crate::instructions::stack::LayerScope;
use crate::protocol::instructions::{InstructionsCommand, StackView};
use crate::protocol::upkeep::{Change, Query, SkillAction, UpkeepCommand, UpkeepUpdate};
use crate::tui::app::{App, Request};
use crate::tui::instructions::menus::valid_name;
use crate::tui::instructions::state::{Entry, InstructionsScreen};

/// The items that a page key passes in a comparison.
const PAGE: isize = 10;

impl App {
    pub(super) fn issue_upkeep(&mut self, command: UpkeepCommand) {
        self.issue_instructions(InstructionsCommand::Upkeep(Box::new(command)));
    }

    pub(crate) fn on_upkeep(&mut self, update: UpkeepUpdate) -> Option<()> {
        let screen = self.instructions_mut()?;
        match update {
            UpkeepUpdate::Listed(query, listing) => {
                let list = screen.upkeep.list.as_mut().filter(|list| list.query == query)?;
                list.listing = Some(listing);
                list.move_by(0);
            }
            // A preview must not appear under what the user has opened since, and be approved unread.
            UpkeepUpdate::Preview(_) if screen.overlay.is_some() || screen.upkeep.is_writing() => {}
            UpkeepUpdate::Preview(preview) => {
                let (scroll, laid_out) = Default::default();
                screen.upkeep.preview = Some(OpenPreview { preview, scroll, laid_out });
            }
            UpkeepUpdate::Added(text) => self.finish_principle(&text)?,
        }
        Some(())
    }

    /// Gives the screen a new view of its stack, with the skills in the chosen order.
    pub(crate) fn show_stack(&mut self, mut stack_view: Arc<StackView>) -> Option<()> {
        let screen = self.instructions_mut().filter(|screen| screen.stack_key == stack_view.stack_key)?;
        let was_indexing = screen.stack_view.as_ref().is_some_and(|old| old.indexed < 1.0);
        if screen.upkeep.skill_order != SkillOrder::Load {
            screen.upkeep.skill_order.sort(&mut Arc::make_mut(&mut stack_view).stack.skills);
        }
        screen.upkeep.principle.iter_mut().for_each(|principle| principle.follow(&stack_view.stack));
        let knows_more_projects = was_indexing && stack_view.indexed >= 1.0;
        screen.set_stack_view(stack_view);
        knows_more_projects.then(|| self.refresh_list());
        Some(())
    }

    /// Commands run in order, so the answer shows the result of every change that was asked for before.
    pub(crate) fn refresh_list(&mut self) -> Option<()> {
        let query = self.instructions()?.upkeep.list.as_ref()?.query.clone();
        self.issue_upkeep(UpkeepCommand::List(query));
        Some(())
    }

    fn open_list(&mut self, query: Query) -> Option<()> {
        self.instructions_mut()?.upkeep.list = Some(List::new(query));
        self.refresh_list()
    }

    /// Handles the action, if an upkeep view is open or if the action is one of theirs.
    pub(crate) fn act_on_upkeep(&mut self, action: Action) -> ControlFlow<Option<Request>> {
        let is_own = |screen: &InstructionsScreen| match action {
            _ if screen.overlay.is_some() => false,
            Action::RenameSkill | Action::SwitchSkill | Action::SkillFiles | Action::Import => true,
            Action::Delete => screen.upkeep.is_open() || (screen.is_on_files() && screen.skill().is_some()),
            Action::Instructions => false,
            _ => screen.upkeep.is_open() || screen.upkeep_label(action).is_some(),
        };
        match self.instructions().filter(|screen| is_own(screen)).map(|screen| screen.upkeep.is_open()) {
            Some(true) => ControlFlow::Break(self.act_in_view(action)),
            Some(false) => ControlFlow::Break(self.act_on_files(action).and(None)),
            None => ControlFlow::Continue(()),
        }
    }

    fn act_in_view(&mut self, action: Action) -> Option<Request> {
        let upkeep = &mut self.instructions_mut()?.upkeep;
        let pages = if action == Action::PageUp { -1 } else { 1 };
        match (action, &mut upkeep.preview, &mut upkeep.list) {
            (Action::Down, ..) => upkeep.move_by(1),
            (Action::Up, ..) => upkeep.move_by(-1),
            (Action::First, ..) => upkeep.move_by(isize::MIN),
            (Action::Last, ..) => upkeep.move_by(isize::MAX),
            (Action::PageDown | Action::PageUp | Action::Mark, preview, list) => match (preview, list) {
                (Some(open), _) => open.scroll.by_pages(pages),
                (None, Some(list)) if list.detail_scroll.overflows() => list.detail_scroll.by_pages(pages),
                (None, list) => list.as_mut()?.move_by(pages * PAGE),
            },
            (Action::Back, preview @ Some(_), _) => *preview = None,
            (Action::Back, None, list) => *list = None,
            (Action::Approve, preview @ Some(_), _) => {
                let changeset = preview.take()?.preview.changeset;
                self.issue_instructions(InstructionsCommand::Apply(changeset));
                self.refresh_list();
            }
            (_, Some(_), _) => self.hint("Apply or cancel the change first"),
            (Action::Undo, ..) => {
                self.issue_instructions(InstructionsCommand::Undo);
                self.refresh_list();
            }
            (Action::Read | Action::Edit | Action::EditOutside, _, Some(list))
                if let Some(file) = list.file() =>
            {
                let path = file.real.clone();
                if action == Action::EditOutside {
                    return Some(Request::EditFile { path, line: 1 });
                }
                self.ask_for_file(path, 0);
            }
            (_, _, list) => match list.as_ref()?.change(action) {
                Ok(change) => {
                    self.issue_upkeep(UpkeepCommand::Plan(change));
                    // The plan is refused if a file has changed, and the user then needs the new text.
                    self.refresh_list();
                }
                Err(reason) => self.hint(reason),
            },
        }
        None
    }

    fn act_on_files(&mut self, action: Action) -> Option<()> {
        let screen = self.instructions_mut()?;
        match action {
            Action::Repeats => self.open_list(Query::Repeats)?,
            Action::Compare => {
                let folder = screen.stack_view.as_ref()?.stack.folder.clone();
                let owner = match screen.entry() {
                    _ if screen.projects.is_global => None,
                    _ if screen.projects.has_focus => Some(folder),
                    Some(Entry::Layer(layer)) if layer.scope != LayerScope::Memory => layer.owner.clone(),
                    Some(Entry::Slot(slot)) if slot.scope == LayerScope::User => None,
                    _ => Some(folder),
                };
                self.open_list(Query::Comparison(owner))?;
            }
            Action::NewPrinciple => self.open_principle("", ""),
            Action::Import => self.hint("That works while the two agents' files are compared"),
            Action::Reorder => {
                let order = screen.upkeep.skill_order.next();
                screen.upkeep.skill_order = order;
                let stack_view = screen.stack_view.clone()?;
                let notice = match order {
                    SkillOrder::Size => "The largest skills are first",
                    SkillOrder::Use => "The least used skills are first",
                    SkillOrder::Load => {
                        self.issue_instructions(InstructionsCommand::Show(Some(
                            stack_view.stack_key.clone(),
                        )));
                        "The skills are in load order"
                    }
                };
                self.notify(notice);
                self.show_stack(stack_view)?;
            }
            _ => self.act_on_skill(action)?,
        }
        Some(())
    }

    fn act_on_skill(&mut self, action: Action) -> Option<()> {
        let screen = self.instructions()?;
        let Some(skill) = screen.skill().filter(|_| screen.is_on_files()) else {
            self.hint("That works on a skill; select one first");
            return None;
        };
        let (path, name) = (skill.source.path.clone(), skill.name.clone());
        let action = match (action, skills::check_ownership(skill)) {
            (Action::SkillFiles, _) => return self.open_list(Query::SkillFiles(path)),
            (_, Err(reason)) => {
                self.hint(&reason.to_string());
                return None;
            }
            (Action::Delete, _) => SkillAction::Delete,
            (Action::SwitchSkill, _) if skills::is_disabled(&path) => SkillAction::Enable,
            (Action::SwitchSkill, _) => SkillAction::Disable,
            _ => {
                self.ask(&format!("New name for {name}"), &name, move |app, text| {
                    let action = SkillAction::Rename(valid_name(text)?);
                    app.issue_upkeep(UpkeepCommand::Plan(Change::Skill { path: path.clone(), action }));
                    Ok(())
                });
                return Some(());
            }
        };
        self.issue_upkeep(UpkeepCommand::Plan(Change::Skill { path, action }));
        Some(())
    }
}
