//! How keys and engine updates change the Instructions screen.

use std::path::{Path, PathBuf};

use super::editor::Editor;
use super::host_files::real_on;
use super::pruning::Pruning;
use super::state::{InstructionsScreen, Overlay};
use crate::config::keys::Action;
use crate::domain::file_kinds::name_of;
use crate::instructions::line_endings::plain;
use crate::protocol::instructions::{InstructionsCommand, InstructionsUpdate, Selection, StackKey};
use crate::tui::app::{App, Request};
use crate::tui::widgets::Scroll;

/// The text that a new instructions file starts with.
fn template(screen: &InstructionsScreen, path: &Path) -> String {
    let mut slots = screen.stack_view.iter().flat_map(|view| &view.stack.slots);
    let opening = slots
        .find(|slot| real_on(&screen.stack_key.home.machine, &slot.path) == path)
        .map_or("", |slot| &slot.opening);
    format!("{opening}# Instructions\n\n## Commands\n\n- \n\n## Conventions\n\n- \n")
}

impl App {
    pub(crate) fn instructions(&self) -> Option<&InstructionsScreen> {
        self.layers.get()
    }

    pub(crate) fn instructions_mut(&mut self) -> Option<&mut InstructionsScreen> {
        self.layers.get_mut()
    }

    pub(crate) fn editor(&self) -> Option<&Editor> {
        if let Some(Overlay::Editor(editor)) = &self.instructions()?.overlay { Some(editor) } else { None }
    }

    pub(crate) fn editor_mut(&mut self) -> Option<&mut Editor> {
        self.instructions_mut()?.editor()
    }

    pub(crate) fn show_instructions(&mut self, stack_key: StackKey) {
        self.issue_instructions(InstructionsCommand::Show(Some(stack_key.clone())));
        let projects = self
            .instructions_mut()
            .filter(|screen| screen.stack_key.home.machine == stack_key.home.machine)
            .map(|screen| screen.projects.for_next_stack(screen.stack_key.folder == stack_key.folder));
        self.layers.open(InstructionsScreen {
            projects: projects.unwrap_or_default(),
            ..InstructionsScreen::new(stack_key)
        });
    }

    pub(crate) fn open_instructions(&mut self) -> Option<()> {
        let home = self.homes.iter().find(|home| home.path.is_dir()).or(self.homes.first());
        let fallback = || Some(StackKey { home: home?.clone(), folder: self.folder.clone() });
        self.show_instructions(self.selected().and_then(StackKey::of).or_else(fallback)?);
        Some(())
    }

    pub(crate) fn close_instructions(&mut self) {
        self.layers.close::<InstructionsScreen>();
        self.issue_instructions(InstructionsCommand::Show(None));
    }

    pub fn on_instructions(&mut self, update: InstructionsUpdate) -> Option<()> {
        self.mark_dirty();
        let screen = self.instructions_mut()?;
        match update {
            InstructionsUpdate::OnHost(..) => {}
            InstructionsUpdate::Upkeep(update) => self.on_upkeep(*update)?,
            InstructionsUpdate::StackView(stack_view) => self.show_stack(stack_view)?,
            InstructionsUpdate::Projects(survey) => screen.projects.survey = Some(survey),
            InstructionsUpdate::Preview(preview) => screen.open_overlay(Overlay::Preview(preview)),
            InstructionsUpdate::Plan(file, plan) => self.on_pruning_plan(&file, plan)?,
            InstructionsUpdate::Outdated(changeset) => self.reopen_plan(&changeset)?,
            InstructionsUpdate::Created(path) => self.ask_for_file(path, usize::MAX),
            InstructionsUpdate::Saved { path, raw } => {
                screen.editor().filter(|editor| editor.path == path)?.was_saved(raw);
                self.keep_unsaved();
            }
            InstructionsUpdate::Document { path, raw, unsaved } => {
                if let Some((_, line)) = screen.awaited.take_if(|(awaited, _)| *awaited == path) {
                    let is_restored = unsaved.is_some();
                    let (base, text) = match (unsaved, &raw) {
                        (Some((base, text)), _) => (base.map(Into::into), text),
                        (None, Some(raw)) => (Some(raw.clone()), plain(raw)),
                        (None, None) => (None, template(screen, &path)),
                    };
                    let editor = Editor::new(path.clone(), base, &text, line);
                    screen.open_overlay(Overlay::Editor(Box::new(editor)));
                    self.notice.take_if(|notice| !notice.is_error());
                    is_restored.then(|| self.notify("Your unsaved text is back. ctrl-r reverts to the file"));
                }
                self.keep_unsaved();
                let result = self.editor_mut().filter(|editor| editor.path == path)?.merge_from_disk(raw)?;
                match result {
                    Ok(outcome) => self.notify(outcome),
                    Err(error) => self.show_error(error),
                }
                self.keep_unsaved();
            }
        }
        Some(())
    }

    /// Requests the file from the engine, to open it in the editor at `line`, which counts from 0.
    pub(super) fn ask_for_file(&mut self, path: PathBuf, line: usize) {
        if let Some(screen) = self.instructions_mut() {
            screen.awaited = Some((path.clone(), line));
        }
        self.issue_instructions(InstructionsCommand::Edit(Some(path)));
    }

    pub(crate) fn act_on_instructions(&mut self, action: Action) -> Option<Request> {
        if self.instructions()?.plan_view().is_some() && action != Action::Instructions {
            return self.act_on_pruning_plan(action).and(None);
        }
        if let std::ops::ControlFlow::Break(request) = self.act_on_upkeep(action) {
            return request;
        }
        let screen = self.instructions_mut()?;
        let line = screen.pruning.as_ref().map_or(1, Pruning::line);
        let (applies, has_overlay) = (screen.action_label(action).is_some(), screen.overlay.is_some());
        let (is_for_panels, is_for_warning) =
            (screen.is_for_panels(action), screen.warning_action_label(action).is_some());
        let has_text = has_overlay || screen.pruning.is_some();
        match (action, screen.pruning.as_mut().filter(|_| !has_overlay)) {
            _ if is_for_panels => self.act_on_panels(action)?,
            _ if is_for_warning => return self.open_warning(action),
            (Action::Down, _) => screen.move_by(1),
            (Action::Up, _) => screen.move_by(-1),
            (Action::First, _) => screen.move_by(isize::MIN),
            (Action::Last, _) => screen.move_by(isize::MAX),
            (Action::Mark, _) if has_overlay => screen.scroll.by_pages(1),
            (Action::PageDown, _) if has_text => screen.scroll.by_pages(1),
            (Action::PageUp, _) if has_text => screen.scroll.by_pages(-1),
            (Action::PageDown, _) => screen.move_by(10),
            (Action::PageUp, _) => screen.move_by(-10),
            (Action::Instructions, _) => self.close_instructions(),
            (Action::NextView, Some(pruning)) => pruning.fold(true),
            (Action::PreviousView, Some(pruning)) => pruning.fold(false),
            (Action::Read, Some(pruning)) => pruning.fold(!pruning.unfolded.contains(&pruning.current()?)),
            (Action::Mark, Some(pruning)) => pruning.toggle_mark(),
            (Action::Reorder, Some(pruning)) => pruning.reorder(),
            // In the file list, these actions first open the outline, where the user selects passages.
            (Action::Read | Action::NextView | Action::ToSkill | Action::ToLayer | Action::Delete, None)
                if action == Action::Read || !applies =>
            {
                screen.action_label(Action::Read)?;
                let budget = screen.stack_view.as_ref()?.budget.file;
                screen.pruning = Some(Pruning::new(screen.entry()?.source()?.clone(), budget));
            }
            _ if !applies => {}
            (Action::Back, _) => {
                screen.scroll = Scroll::default();
                if screen.overlay.take().is_none() && screen.pruning.take().is_none() {
                    self.close_instructions();
                }
            }
            (Action::Edit, _) => {
                let path = screen.real(screen.entry()?);
                self.ask_for_file(path, line - 1);
            }
            (Action::EditOutside, _) => {
                return Some(Request::EditFile { path: screen.real(screen.entry()?), line });
            }
            (Action::Undo, _) => self.issue_instructions(InstructionsCommand::Undo),
            (Action::Redo, _) => self.issue_instructions(InstructionsCommand::Redo),
            (Action::Prune, _) => self.open_pruning_plan()?,
            (Action::Warnings, _) => screen.open_overlay(Overlay::Warnings),
            (Action::Changes, _) => self.show_changes()?,
            (Action::Approve | Action::Pointer, _) => self.act_on_preview(action)?,
            _ => self.choose(action)?,
        }
        None
    }

    fn show_changes(&mut self) -> Option<()> {
        let screen = self.layers.get_mut::<InstructionsScreen>()?;
        let source = screen.entry()?.source()?.clone();
        let (earlier, at) = screen.stack_view.as_ref()?.growth.get(&source.real)?.last_seen.clone()?;
        let since = at.with_timezone(self.now.offset()).format("%-d %B, %H:%M");
        let title = format!("What changed in {} since {since}", name_of(&source.path));
        let diff = crate::text::diff::unified(&plain(&earlier), &plain(source.content()));
        screen.open_overlay(Overlay::Changes { title, diff });
        self.issue_instructions(InstructionsCommand::Seen { path: source.real, raw: source.text.ok()? });
        Some(())
    }

    fn act_on_preview(&mut self, action: Action) -> Option<()> {
        let screen = self.instructions_mut()?;
        let Some(Overlay::Preview(preview)) = &screen.overlay else { return None };
        let command = if action == Action::Approve {
            let changeset = preview.changeset.clone();
            (screen.overlay, screen.description, screen.scroll) = Default::default();
            InstructionsCommand::Apply(changeset)
        } else {
            let mut move_request = preview.move_request.clone();
            if let Selection::Passages { leaves_pointer, .. } = &mut move_request.what {
                *leaves_pointer ^= true;
            }
            InstructionsCommand::Plan(move_request)
        };
        self.issue_instructions(command);
        Some(())
    }
}
