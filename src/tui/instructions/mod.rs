//! The Instructions screen's state, and how keys and engine updates change it.

mod choosing;
pub mod editor;
pub mod pruning;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::{App, Request};
use super::layer;
use super::row::Row;
use super::scroll::Scroll;
use crate::config::keys::Action;
use crate::engine::instructions::{
    InstructionsCommand, InstructionsUpdate, Preview, Selection, StackKey, StackView,
};
use crate::instructions::change::real;
use crate::instructions::check::WarningCode;
use crate::instructions::document::plain;
use crate::instructions::stack::{Layer, Scope, Skill, Slot, Source};
pub use choosing::{Question, Step};
use editor::Editor;
use pruning::Pruning;

const TEMPLATE: &str = "# Instructions\n\n## Commands\n\n- \n\n## Conventions\n\n- \n";

#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    Layer(&'a Layer),
    Slot(&'a Slot),
    Skill(&'a Skill),
}

impl<'a> Entry<'a> {
    pub fn source(self) -> Option<&'a Source> {
        match self {
            Self::Layer(Layer { source, .. }) | Self::Skill(Skill { source, .. }) => Some(source),
            Self::Slot(_) => None,
        }
    }

    pub fn path(self) -> &'a Path {
        match self {
            Self::Layer(Layer { source, .. }) | Self::Skill(Skill { source, .. }) => &source.path,
            Self::Slot(slot) => &slot.path,
        }
    }

    fn real(self) -> PathBuf {
        self.source().map_or_else(|| real(self.path()), |source| source.real.clone())
    }
}

/// A view that covers the file list or the outline.
#[derive(Debug)]
pub enum Overlay {
    Editor(Box<Editor>),
    Preview(Box<Preview>),
    Warnings,
    /// The diff between the file as the user last saw it and as it is now.
    Changes {
        title: String,
        diff: String,
    },
}

#[derive(Debug)]
pub struct InstructionsScreen {
    pub stack_key: StackKey,
    /// `None` until the engine has sent the view for `stack_key`.
    pub stack_view: Option<Arc<StackView>>,
    pub cursor: usize,
    pub top: usize,
    pub pruning: Option<Pruning>,
    pub overlay: Option<Overlay>,
    pub scroll: Scroll,
    /// The overlay's cached rows, and the width that they were laid out for.
    pub laid_out: Option<(usize, Vec<Row>)>,
    /// The file that was requested from the engine, and the line at which to open it.
    awaited: Option<(PathBuf, usize)>,
    /// The last skill description typed. It is kept so that the user need not retype it after a refused move.
    description: String,
    /// A ruling to append to the user-level instructions file once that file is open.
    principle: Option<String>,
}

impl InstructionsScreen {
    fn new(stack_key: StackKey) -> Self {
        Self {
            stack_key,
            stack_view: None,
            cursor: 0,
            top: 0,
            pruning: None,
            overlay: None,
            scroll: Scroll::default(),
            laid_out: None,
            awaited: None,
            description: String::new(),
            principle: None,
        }
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        let Some(StackView { stack, .. }) = self.stack_view.as_deref() else { return Vec::new() };
        stack
            .files
            .iter()
            .map(Entry::Layer)
            .chain(stack.slots.iter().map(Entry::Slot))
            .chain(stack.skills.iter().map(Entry::Skill))
            .collect()
    }

    pub fn entry(&self) -> Option<Entry<'_>> {
        self.entries().get(self.cursor).copied()
    }

    fn open_overlay(&mut self, overlay: Overlay) {
        (self.overlay, self.scroll, self.laid_out) = (Some(overlay), Scroll::default(), None);
    }

    pub fn editor(&mut self) -> Option<&mut Editor> {
        if let Some(Overlay::Editor(editor)) = &mut self.overlay { Some(editor) } else { None }
    }

    fn set_stack_view(&mut self, stack_view: Arc<StackView>) {
        let was = self.entry().map(|entry| entry.path().to_owned());
        let worst = stack_view
            .stack
            .warnings
            .iter()
            .find(|warning| warning.code == WarningCode::FileTooLarge)
            .map(|warning| warning.path.clone());
        self.stack_view = Some(Arc::clone(&stack_view));
        let (entries, wanted) = (self.entries(), was.or(worst));
        self.cursor = entries
            .iter()
            .position(|entry| Some(entry.path()) == wanted.as_deref())
            .unwrap_or(self.cursor)
            .min(entries.len().saturating_sub(1));
        if let Some(pruning) = &mut self.pruning {
            match stack_view
                .stack
                .sources()
                .find(|source| source.path == pruning.source.path && source.text.is_ok())
            {
                Some(source) if source.text != pruning.source.text => pruning.follow(source.clone()),
                Some(_) => {}
                None => self.pruning = None,
            }
        }
        self.laid_out.take_if(|_| matches!(self.overlay, Some(Overlay::Warnings)));
    }

    pub fn move_by(&mut self, rows: isize) {
        let last = self.entries().len().saturating_sub(1);
        match (&self.overlay, &mut self.pruning) {
            (Some(_), _) => self.scroll.by(rows),
            (None, Some(pruning)) => {
                pruning.move_by(rows);
                self.scroll = Scroll::default();
            }
            (None, None) => self.cursor = self.cursor.saturating_add_signed(rows).min(last),
        }
    }

    pub fn move_to(&mut self, row: usize) {
        self.move_by(isize::MIN);
        self.move_by(row.cast_signed());
    }

    /// The key bar's label for `action`, or `None` if the action does not apply now.
    pub fn meaning(&self, action: Action) -> Option<&'static str> {
        let (stack_view, entry) = (self.stack_view.as_deref(), self.entry());
        let has_text = entry.and_then(Entry::source).is_some_and(|source| source.text.is_ok());
        let has_passage = self.pruning.as_ref().is_some_and(|pruning| pruning.current().is_some());
        Some(match (action, &self.overlay) {
            (Action::Approve, Some(Overlay::Preview(_))) => "do it",
            (Action::Pointer, Some(Overlay::Preview(preview))) => {
                match (&preview.move_request.what, preview.changeset.edits().count()) {
                    (Selection::Passages { leaves_pointer: false, .. }, 2..) => "leave a pointer",
                    (Selection::Passages { leaves_pointer: true, .. }, _) => "no pointer",
                    _ => return None,
                }
            }
            (Action::Back, Some(Overlay::Preview(_))) => "cancel",
            (Action::Back, _) if self.overlay.is_some() || self.pruning.is_some() => "back",
            (Action::Back, _) => "sessions",
            (_, Some(_)) => return None,
            (Action::Read, _) if has_text && self.pruning.is_none() => "outline",
            (Action::Mark, _) if has_passage => "mark",
            (Action::Reorder, _) if has_passage => {
                if self.pruning.as_ref()?.largest_first {
                    "file order"
                } else {
                    "by size"
                }
            }
            (Action::ToSkill, _) if has_passage => "to a skill",
            (Action::ToLayer, _) if has_passage => "to a layer",
            (Action::ToLayer, _) if has_text && matches!(entry, Some(Entry::Skill(_))) => "bring inline",
            (Action::Delete, _) if has_passage => "delete",
            (Action::Edit, _) if matches!(entry?, Entry::Slot(_)) => "create",
            (Action::Edit, _) => "edit",
            (Action::EditOutside, _) if entry?.source().is_some() => "$EDITOR",
            (Action::Undo, _) if stack_view?.last_change.is_some() => "undo",
            (Action::Warnings, _)
                if !stack_view?.stack.warnings.is_empty() || !stack_view?.stack.problems.is_empty() =>
            {
                "warnings"
            }
            (Action::Changes, _) if stack_view?.growth.get(&entry?.real())?.last_seen.is_some() => "changes",
            (Action::AskToPrune, _) if has_text => "ask an agent",
            (Action::NewSkill, _) if self.pruning.is_none() => "new skill",
            (Action::Project, _) => "project",
            (Action::Agent, _) => "agent",
            _ => return None,
        })
    }
}

impl layer::LayerState for InstructionsScreen {
    const LAYER: layer::Layer = layer::Layer::Instructions;
}

impl App {
    pub(super) fn instructions_mut(&mut self) -> Option<&mut InstructionsScreen> {
        self.layers.get_mut()
    }

    pub(super) fn editor(&self) -> Option<&Editor> {
        let overlay = &self.layers.get::<InstructionsScreen>()?.overlay;
        if let Some(Overlay::Editor(editor)) = overlay { Some(editor) } else { None }
    }

    pub(super) fn editor_mut(&mut self) -> Option<&mut Editor> {
        self.instructions_mut()?.editor()
    }

    pub(super) fn visit(&mut self, stack_key: StackKey) {
        self.order(InstructionsCommand::Show(Some(stack_key.clone())));
        self.layers.open(InstructionsScreen::new(stack_key));
    }

    pub(super) fn open_instructions(&mut self) -> Option<()> {
        let own = self.selected().and_then(|session| {
            Some(StackKey { home: session.key.home.clone(), folder: session.place.cwd.clone()? })
        });
        self.visit(
            own.or_else(|| {
                Some(StackKey { home: self.homes.first()?.clone(), folder: self.folder.clone() })
            })?,
        );
        Some(())
    }

    pub(super) fn draft_principle(&mut self, text: &str) -> Option<()> {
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
                Entry::Layer(Layer { scope: Scope::User, depth: 0, is_rule: false, .. })
                    | Entry::Slot(Slot { scope: Scope::User, .. })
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
                    let slot = instructions
                        .stack_view
                        .iter()
                        .flat_map(|stack_view| &stack_view.stack.slots)
                        .find(|slot| real(&slot.path) == path);
                    let template = || format!("{}{TEMPLATE}", slot.map_or("", |slot| &slot.opening));
                    let (base, text) = unsaved.map_or_else(
                        || (raw.clone(), raw.as_deref().map_or_else(template, plain)),
                        |(base, text)| (base.map(Into::into), text),
                    );
                    let text = match instructions.principle.take() {
                        Some(principle) => format!("{}\n\n- {principle}\n", text.trim_end()),
                        None => text,
                    };
                    instructions.open_overlay(Overlay::Editor(Box::new(Editor::new(
                        path.clone(),
                        base,
                        &text,
                        line,
                    ))));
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

    pub(super) fn keep_unsaved(&mut self) {
        if let Some(order) = self.editor_mut().map(Editor::keep) {
            self.order(order);
        }
    }

    pub(super) fn press_in_editor(&mut self, key: KeyEvent) -> Option<Request> {
        let instructions = self.instructions_mut()?;
        let editor = instructions.editor()?;
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Esc, _) => {
                let is_changed = editor.is_changed;
                instructions.overlay = None;
                self.order(InstructionsCommand::Edit(None));
                is_changed.then(|| {
                    self.notify(
                        "Not saved. Your text is kept, and comes back when you edit the file again",
                        false,
                    )
                });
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
                return Some(Request::EditFile {
                    path: editor.path.clone(),
                    line: editor.field.cursor().0 + 1,
                });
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

    pub(super) fn act_on_instructions(&mut self, action: Action) -> Option<Request> {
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
                instructions.pruning = Some(Pruning::new(
                    instructions.entry()?.source()?.clone(),
                    instructions.stack_view.as_ref()?.budget.file,
                ));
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
        let title = format!(
            "What changed in {} since {}",
            crate::domain::files::name_of(&source.path),
            at.with_timezone(self.now.offset()).format("%-d %B, %H:%M")
        );
        instructions.open_overlay(Overlay::Changes {
            title,
            diff: crate::text::diff::unified(&plain(&earlier), &plain(source.content())),
        });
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
