//! The Instructions screen's state.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::editor::Editor;
use super::host_files::real_on;
use super::plan::PlanView;
use super::projects::ProjectsPanel;
use super::pruning::Pruning;
use super::upkeep::Upkeep;
use super::warning_list::WarningList;
use crate::config::keys::Action;
use crate::instructions::stack::{FileText, Layer, Skill, Slot};
use crate::protocol::instructions::{Preview, Selection, StackKey, StackView};
use crate::tui::layer::{LayerState, UiLayer};
use crate::tui::widgets::{Row, Scroll};

#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    Layer(&'a Layer),
    Slot(&'a Slot),
    Skill(&'a Skill),
}

impl<'a> Entry<'a> {
    pub fn source(self) -> Option<&'a FileText> {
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
    pub list_scroll: Scroll,
    pub skill_scroll: Scroll,
    pub projects: ProjectsPanel,
    pub warnings: WarningList,
    pub pruning: Option<Pruning>,
    /// The plan that was last applied, and its file. It opens again if the engine finds it outdated.
    pub applied_plan: Option<(FileText, PlanView)>,
    pub overlay: Option<Overlay>,
    /// The scroll position of the overlay, or else of the passage under the outline's cursor.
    pub scroll: Scroll,
    /// The overlay's cached rows, and the width that they were laid out for.
    pub laid_out: Option<(usize, Vec<Row>)>,
    /// The file that was requested from the engine, and the line at which to open it.
    pub awaited: Option<(PathBuf, usize)>,
    /// The last skill description typed. It is kept so that the user need not retype it after a refused move.
    pub description: String,
    pub upkeep: Upkeep,
}

impl LayerState for InstructionsScreen {
    const LAYER: UiLayer = UiLayer::Instructions;
}

impl InstructionsScreen {
    pub fn new(stack_key: StackKey) -> Self {
        Self {
            stack_key,
            stack_view: None,
            cursor: 0,
            list_scroll: Scroll::default(),
            skill_scroll: Scroll::default(),
            projects: ProjectsPanel::default(),
            warnings: WarningList::default(),
            pruning: None,
            applied_plan: None,
            overlay: None,
            scroll: Scroll::default(),
            laid_out: None,
            awaited: None,
            description: String::new(),
            upkeep: Upkeep::default(),
        }
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        let Some(StackView { stack, .. }) = self.stack_view.as_deref() else { return Vec::new() };
        let files = stack.files.iter().map(Entry::Layer).chain(stack.slots.iter().map(Entry::Slot));
        files
            .chain(stack.skills.iter().map(Entry::Skill))
            .filter(|entry| self.projects.shows(*entry))
            .collect()
    }

    pub fn entry(&self) -> Option<Entry<'_>> {
        self.entries().get(self.cursor).copied()
    }

    /// The entry's path with its symlinks resolved.
    pub fn real(&self, entry: Entry<'_>) -> PathBuf {
        let of_slot = || real_on(&self.stack_key.home.machine, entry.path());
        entry.source().map_or_else(of_slot, |source| source.real.clone())
    }

    pub fn open_overlay(&mut self, overlay: Overlay) {
        (self.overlay, self.scroll, self.laid_out) = (Some(overlay), Scroll::default(), None);
    }

    pub fn editor(&mut self) -> Option<&mut Editor> {
        if let Some(Overlay::Editor(editor)) = &mut self.overlay { Some(editor) } else { None }
    }

    pub fn set_stack_view(&mut self, stack_view: Arc<StackView>) {
        let was = self.entry().map(|entry| entry.path().to_owned());
        let stack = &stack_view.stack;
        let size = |source: &FileText| Some(stack.readers.get(&source.real)?.allowance(source.content()));
        let is_own =
            |source: &&FileText| stack.skill(&source.real).is_none_or(|skill| skill.scope.is_user_owned());
        let sizes =
            stack.sources().filter(|_| was.is_none()).filter_map(|source| Some((source, size(source)?)));
        let over = sizes.filter(|(source, size)| size.is_exceeded() && is_own(source));
        // A file that sessions load comes before a skill, and before the files whose room it takes.
        let worst = over.min_by_key(|(source, size)| {
            let is_nested = stack.layer(&source.real).is_none_or(|layer| stack.is_nested(layer));
            (stack.skill(&source.real).is_some(), is_nested, std::cmp::Reverse(size.used - size.limit))
        });
        let worst = worst.map(|(source, _)| source.path.clone());
        self.stack_view = Some(Arc::clone(&stack_view));
        let (entries, wanted) = (self.entries(), was.or(worst));
        let found = entries.iter().position(|entry| Some(entry.path()) == wanted.as_deref());
        self.cursor = found.unwrap_or(self.cursor).min(entries.len().saturating_sub(1));
        if let Some(pruning) = &mut self.pruning {
            let mut sources = stack_view.stack.sources();
            match sources.find(|source| source.path == pruning.source.path && source.text.is_ok()) {
                Some(source) if source.text != pruning.source.text => pruning.follow(source.clone()),
                Some(_) => {}
                None => self.pruning = None,
            }
        }
        self.laid_out.take_if(|_| matches!(self.overlay, Some(Overlay::Warnings)));
    }

    pub fn move_by(&mut self, rows: isize) {
        if self.shows_upkeep() {
            return self.upkeep.move_by(rows);
        }
        let last = self.entries().len().saturating_sub(1);
        match (&self.overlay, &mut self.pruning) {
            (Some(Overlay::Warnings), _) => self.move_among_warnings(rows),
            (Some(_), _) => self.scroll.by(rows),
            (None, Some(pruning)) => {
                pruning.move_by(rows);
                self.scroll = Scroll::default();
            }
            (None, None) => self.cursor = self.cursor.saturating_add_signed(rows).min(last),
        }
    }

    pub fn move_to(&mut self, row: usize) {
        self.projects.has_focus = false;
        self.move_by(isize::MIN);
        self.move_by(row.cast_signed());
    }

    pub fn can(&self, action: Action) -> bool {
        use Action::*;
        if let Some(plan) = self.plan_view() {
            return plan.can(action) || (matches!(action, Read | Approve) && self.is_plan_stale());
        }
        let opens_outline =
            matches!(action, NextView | ToSkill | ToLayer | Delete) && self.action_label(Read).is_some();
        let is_in_outline = self.pruning.is_some() && self.overlay.is_none();
        matches!(action, Down | Up | First | Last | PageDown | PageUp | Instructions)
            || (action == Mark && self.overlay.is_some())
            || (matches!(action, NextView | PreviousView | Read) && is_in_outline)
            || opens_outline
            || self.upkeep.accepts(action)
            || self.action_label(action).is_some()
    }

    /// The key bar's label for `action`, or `None` if the action does not apply now.
    pub fn action_label(&self, action: Action) -> Option<&'static str> {
        if let Some(plan) = self.plan_view() {
            return plan.action_label(action);
        }
        let upkeep = self.upkeep_label(action);
        if upkeep.is_some() || self.shows_upkeep() {
            return upkeep;
        }
        let (stack_view, entry) = (self.stack_view.as_deref(), self.entry());
        let has_text = entry.and_then(Entry::source).is_some_and(|source| source.text.is_ok());
        let has_passage = self.pruning.as_ref().is_some_and(|pruning| pruning.current().is_some());
        Some(match (action, &self.overlay) {
            _ if let Some(label) = self.panel_action_label(action).or(self.warning_action_label(action)) => {
                label
            }
            (Action::Approve, Some(Overlay::Preview(_))) => "apply",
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
            (Action::Reorder, _) if has_passage && self.pruning.as_ref()?.largest_first => "file order",
            (Action::Reorder, _) if has_passage => "by size",
            (Action::ToSkill, _) if has_passage => "to a skill",
            (Action::ToLayer, _) if has_passage => "to a layer",
            (Action::ToLayer, _) if has_text && matches!(entry, Some(Entry::Skill(_))) => "bring inline",
            (Action::Delete, _) if has_passage => "delete",
            (Action::Edit, _) if matches!(entry?, Entry::Slot(_)) => "create",
            (Action::Edit, _) => "edit",
            (Action::EditOutside, _) if entry?.source().is_some() => "$EDITOR",
            (Action::Undo, _) if stack_view?.last_change.is_some() => "undo",
            (Action::Redo, _) if stack_view?.last_undone.is_some() => "redo",
            (Action::Prune, _) if has_text => "prune",
            (Action::Warnings, _)
                if !stack_view?.stack.warnings.is_empty() || !stack_view?.stack.problems.is_empty() =>
            {
                "warnings"
            }
            (Action::Changes, _) if stack_view?.growth.get(&self.real(entry?))?.last_seen.is_some() => {
                "changes"
            }
            (Action::AskToPrune, _) if has_text => "ask an agent",
            (Action::NewSkill, _) if self.pruning.is_none() => "new skill",
            (Action::Project, _) => "project",
            (Action::Agent, _) => "agent",
            _ => return None,
        })
    }
}
