//! The list of a project's warnings, each of which leads to its line in the editor.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use super::host_files::real_on;
use super::state::{InstructionsScreen, Overlay};
use crate::config::keys::Action;
use crate::domain::problem::Problem;
use crate::instructions::stack::Stack;
use crate::instructions::warnings::Warning;
use crate::tui::app::{App, Request};

#[derive(Debug, Default)]
pub struct WarningList {
    /// The position among the findings. It is kept while the list is closed, so that the user can work through it.
    pub cursor: usize,
    /// The rows of each finding among the overlay's rows.
    pub rows: Vec<Range<usize>>,
    /// Whether the cursor has been scrolled into view. After that, it follows the pages.
    pub is_revealed: bool,
}

#[derive(Clone, Copy)]
pub enum Finding<'a> {
    Problem(&'a Problem),
    Warning(&'a Warning),
}

impl<'a> Finding<'a> {
    /// What could not be read, and then the warnings, with those of one file together.
    pub fn all(stack: &'a Stack) -> Vec<Self> {
        let problems = stack.problems.iter().map(Self::Problem);
        let mut all: Vec<Self> = problems.chain(stack.warnings.iter().map(Self::Warning)).collect();
        let mut places = HashMap::new();
        for (at, one) in all.iter().enumerate() {
            places.entry(one.path()).or_insert(at);
        }
        all.sort_by_cached_key(|one| places[one.path()]);
        all
    }

    pub fn path(self) -> &'a Path {
        let (Self::Problem(Problem { path, .. }) | Self::Warning(Warning { path, .. })) = self;
        path
    }
}

impl InstructionsScreen {
    fn findings(&self) -> Vec<Finding<'_>> {
        self.stack_view.as_ref().map(|view| Finding::all(&view.stack)).unwrap_or_default()
    }

    pub(super) fn move_among_warnings(&mut self, rows: isize) {
        let last = self.findings().len().saturating_sub(1);
        self.warnings.cursor = self.warnings.cursor.saturating_add_signed(rows).min(last);
        self.warnings.is_revealed = false;
    }

    pub(super) fn warning_action_label(&self, action: Action) -> Option<&'static str> {
        let label = match (action, &self.overlay) {
            (Action::Read, Some(Overlay::Warnings)) => "edit there",
            (Action::EditOutside, Some(Overlay::Warnings)) => "$EDITOR",
            _ => return None,
        };
        (self.warnings.cursor < self.findings().len()).then_some(label)
    }
}

impl App {
    pub(super) fn open_warning(&mut self, action: Action) -> Option<Request> {
        let screen = self.instructions_mut()?;
        let finding = *screen.findings().get(screen.warnings.cursor)?;
        let line = if let Finding::Warning(warning) = finding { warning.line.unwrap_or(1) } else { 1 };
        let named = finding.path().to_owned();
        let path = real_on(&screen.stack_key.home.machine, &named);
        if action == Action::EditOutside {
            return Some(Request::EditFile { path, line });
        }
        (screen.pruning, screen.projects.has_focus, screen.projects.is_global) = (None, false, false);
        screen.cursor = screen.entries().iter().position(|entry| entry.path() == named).unwrap_or(0);
        self.ask_for_file(path, line - 1);
        None
    }
}
