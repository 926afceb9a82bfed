//! How keys and engine updates change the Instructions screen.

use std::path::PathBuf;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::editor::Editor;
use super::pruning::Pruning;
use super::state::{Entry, InstructionsScreen, Overlay, stack_key_of};
use crate::config::keys::Action;
use crate::instructions::changeset::real;
use crate::instructions::line_endings::plain;
use crate::instructions::stack::{Layer, LayerScope, Slot};
use crate::protocol::instructions::{InstructionsCommand, InstructionsUpdate, Selection, StackKey};
use crate::tui::app::{App, Request};
use crate::tui::dialog::state::Question;
use crate::tui::widgets::Scroll;

const TEMPLATE: &str = "# Instructions\n\n## Commands\n\n- \n\n## Conventions\n\n- \n";

impl App {
    pub(crate) fn instructions_mut(&mut self) -> Option<&mut InstructionsScreen> {
        self.layers.get_mut()
    }

    pub(crate) fn editor(&self) -> Option<&Editor> {
        let overlay = &self.layers.get::<InstructionsScreen>()?.overlay;
        if let Some(Overlay::Editor(editor)) = overlay { Some(editor) } else { None }
    }

    pub(crate) fn editor_mut(&mut self) -> Option<&mut Editor> {
        self.instructions_mut()?.editor()
    }

    pub(crate) fn visit(&mut self, stack_key: StackKey) {
        self.order(InstructionsCommand::Show(Some(stack_key.clone())));
        self.layers.open(InstructionsScreen::new(stack_key));
    }

    pub(crate) fn open_instructions(&mut self) -> Option<()> {
        let fallback = || Some(StackKey { home: self.homes.first()?.clone(), folder: self.folder.clone() });
        self.visit(self.selected().and_then(stack_key_of).or_else(fallback)?);
        Some(())
    }

    pub(crate) fn draft_principle(&mut self, text: &str) -> Option<()> {
        self.open_instructions()?;
        self.instructions_mut()?.principle = Some(text.to_owned());
        Some(())
    }

    fn open_for_principle(&mut self) -> Option<()> {
        let instructions = self
            .instructions_mut()
            .filter(|instructions| instructions.principle.is_some() && instructions.awaited.is_none())?;
        let is_users = |entry: &Entry<'_>| {
            matches!(
                entry,
                Entry::Layer(Layer { scope: LayerScope::User, depth: 0, is_rule: false, .. })
                    | Entry::Slot(Slot { scope: LayerScope::User, .. })
            )
        };
        instructions.cursor = instructions.entries().iter().position(is_users)?;
        let path = instructions.entry()?.real();
        self.ask_for_file(path, usize::MAX);
        Some(())
    }

    fn close_instructions(&mut self) {
        self.layers.close::<InstructionsScreen>();
        self.order(InstructionsCommand::Show(None));
    }

    pub fn on_instructions(&mut self, news: InstructionsUpdate) -> Option<()> {
        self.touch();
        let instructions = self.instructions_mut()?;
        match news {
            InstructionsUpdate::StackView(stack_view) => {
                (stack_view.stack_key == instructions.stack_key)
                    .then(|| instructions.set_stack_view(stack_view))?;
                self.open_for_principle();
            }
            InstructionsUpdate::Preview(preview) => instructions.open_overlay(Overlay::Preview(preview)),
            InstructionsUpdate::Created(path) => self.ask_for_file(path, usize::MAX),
            InstructionsUpdate::Saved { path, raw } => {
                instructions.editor().filter(|editor| editor.path == path)?.was_saved(raw);
                self.keep_unsaved();
            }
            InstructionsUpdate::Document { path, raw, unsaved } => {
                if let Some((_, line)) = instructions.awaited.take_if(|(awaited, _)| *awaited == path) {
                    let is_restored = unsaved.is_some();
                    let mut slots = instructions.stack_view.iter().flat_map(|view| &view.stack.slots);
                    let slot = slots.find(|slot| real(&slot.path) == path);
                    let template = || format!("{}{TEMPLATE}", slot.map_or("", |slot| &slot.opening));
                    let (base, text) = unsaved.map_or_else(
                        || (raw.clone(), raw.as_deref().map_or_else(template, plain)),
                        |(base, text)| (base.map(Into::into), text),
                    );
                    let text = match instructions.principle.take() {
                        Some(principle) => format!("{}\n\n- {principle}\n", text.trim_end()),
                        None => text,
                    };
                    let editor = Editor::new(path.clone(), base, &text, line);
                    instructions.open_overlay(Overlay::Editor(Box::new(editor)));
                    self.notice.take_if(|notice| !notice.is_error);
                    is_restored
                        .then(|| self.notify("Your unsaved text is back. ctrl-r reverts to the file", false));
                }
                self.keep_unsaved();
                let result = self.editor_mut().filter(|editor| editor.path == path)?.merge_from_disk(raw)?;
                self.notify(result.unwrap_or_else(|complaint| complaint), result.is_err());
                self.keep_unsaved();
            }
        }
        Some(())
    }

    /// Requests the file from the engine, to open it in the editor at `line`, which counts from 0.
    fn ask_for_file(&mut self, path: PathBuf, line: usize) {
        if let Some(instructions) = self.instructions_mut() {
            instructions.awaited = Some((path.clone(), line));
        }
        self.order(InstructionsCommand::Edit(Some(path)));
    }

    pub(crate) fn keep_unsaved(&mut self) {
        if let Some(order) = self.editor_mut().map(Editor::keep) {
            self.order(order);
        }
    }

    pub(crate) fn press_in_editor(&mut self, key: KeyEvent) -> Option<Request> {
        let instructions = self.instructions_mut()?;
        let editor = instructions.editor()?;
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Esc, _) => {
                let is_changed = editor.is_changed;
                instructions.overlay = None;
                self.order(InstructionsCommand::Edit(None));
                let kept = "Not saved. Your text is kept, and comes back when you edit the file again";
                is_changed.then(|| self.notify(kept, false));
            }
            (KeyCode::Char('s'), true) => match editor.save() {
                Ok(_) if !editor.is_changed => self.notify("Nothing has changed", false),
                Ok(order) => self.order(order),
                Err(complaint) => self.show_error(complaint),
            },
            (KeyCode::Char('f'), true) => self.ask("", Question::Search),
            (KeyCode::Char('n'), true) => (!editor.field.find_next()).then(|| self.show_error("no match"))?,
            (KeyCode::Char('g'), true) if editor.is_changed => {
                self.show_error("save or revert first, so that $EDITOR has your text")
            }
            (KeyCode::Char('g'), true) => {
                let line = editor.field.cursor().0 + 1;
                return Some(Request::EditFile { path: editor.path.clone(), line });
            }
            (KeyCode::Char('r'), true) => {
                editor.revert();
                self.keep_unsaved();
                self.notify("Reverted. ctrl-z brings your text back", false);
            }
            _ => editor.field.press(key).then(|| self.keep_unsaved())?,
        }
        None
    }

    pub(crate) fn act_on_instructions(&mut self, action: Action) -> Option<Request> {
        let instructions = self.instructions_mut()?;
        let line = instructions.pruning.as_ref().map_or(1, Pruning::line);
        let meaning = instructions.meaning(action);
        match (action, instructions.pruning.as_mut().filter(|_| instructions.overlay.is_none())) {
            (Action::Down, _) => instructions.move_by(1),
            (Action::Up, _) => instructions.move_by(-1),
            (Action::First, _) => instructions.move_by(isize::MIN),
            (Action::Last, _) => instructions.move_by(isize::MAX),
            (Action::PageDown | Action::Mark, None) if instructions.overlay.is_some() => {
                instructions.scroll.by_pages(1)
            }
            (Action::PageUp, None) if instructions.overlay.is_some() => instructions.scroll.by_pages(-1),
            (Action::PageDown, Some(_)) => instructions.scroll.by_pages(1),
            (Action::PageUp, Some(_)) => instructions.scroll.by_pages(-1),
            (Action::PageDown, _) => instructions.move_by(10),
            (Action::PageUp, _) => instructions.move_by(-10),
            (Action::Instructions, _) => self.close_instructions(),
            (Action::NextView, Some(pruning)) => pruning.fold(true),
            (Action::PreviousView, Some(pruning)) => pruning.fold(false),
            (Action::Read, Some(pruning)) => pruning.fold(!pruning.unfolded.contains(&pruning.current()?)),
            (Action::Mark, Some(pruning)) => pruning.toggle_mark(),
            (Action::Reorder, Some(pruning)) => pruning.reorder(),
            // In the file list, these actions first open the outline, where the user selects passages.
            (Action::Read | Action::NextView | Action::ToSkill | Action::ToLayer | Action::Delete, None)
                if action == Action::Read || meaning.is_none() =>
            {
                instructions.meaning(Action::Read)?;
                let budget = instructions.stack_view.as_ref()?.budget.file;
                instructions.pruning = Some(Pruning::new(instructions.entry()?.source()?.clone(), budget));
            }
            _ if meaning.is_none() => {}
            (Action::Back, _) => {
                instructions.scroll = Scroll::default();
                if instructions.overlay.take().is_none() && instructions.pruning.take().is_none() {
                    self.close_instructions();
                }
            }
            (Action::Edit, _) => {
                let path = instructions.entry()?.real();
                self.ask_for_file(path, line - 1);
            }
            (Action::EditOutside, _) => {
                return Some(Request::EditFile { path: instructions.entry()?.real(), line });
            }
            (Action::Undo, _) => self.order(InstructionsCommand::Undo),
            (Action::Warnings, _) => instructions.open_overlay(Overlay::Warnings),
            (Action::Changes, _) => self.show_changes()?,
            (Action::Approve | Action::Pointer, _) => self.act_on_preview(action)?,
            _ => self.choose(action)?,
        }
        None
    }

    fn show_changes(&mut self) -> Option<()> {
        let instructions = self.layers.get_mut::<InstructionsScreen>()?;
        let source = instructions.entry()?.source()?.clone();
        let (earlier, at) = instructions.stack_view.as_ref()?.growth.get(&source.real)?.last_seen.clone()?;
        let since = at.with_timezone(self.now.offset()).format("%-d %B, %H:%M");
        let title =
            format!("What changed in {} since {since}", crate::domain::plan::files::name_of(&source.path));
        let diff = crate::text::diff::unified(&plain(&earlier), &plain(source.content()));
        instructions.open_overlay(Overlay::Changes { title, diff });
        self.order(InstructionsCommand::Seen { path: source.real, raw: source.text.ok()? });
        Some(())
    }

    fn act_on_preview(&mut self, action: Action) -> Option<()> {
        let instructions = self.instructions_mut()?;
        let Some(Overlay::Preview(preview)) = &instructions.overlay else { return None };
        let order = match (action, preview.move_request.clone()) {
            (Action::Pointer, mut move_request) => {
                if let Selection::Passages { leaves_pointer, .. } = &mut move_request.what {
                    *leaves_pointer ^= true;
                }
                InstructionsCommand::Plan(move_request)
            }
            _ => InstructionsCommand::Apply(preview.changeset.clone()),
        };
        if action == Action::Approve {
            (instructions.overlay, instructions.description, instructions.scroll) = Default::default();
        }
        self.order(order);
        Some(())
    }
}
