//! The table of projects, and the keys that move the focus between it and the selected project's files.

use std::sync::Arc;

use super::state::{Entry, InstructionsScreen};
use crate::config::keys::Action;
use crate::instructions::projects::{ProjectSize, Survey, installed};
use crate::protocol::instructions::StackKey;
use crate::tui::app::App;
use crate::tui::widgets::Scroll;

const PAGE: isize = 10;

/// The table's first row is for the user's global files, and the projects follow.
#[derive(Debug, Default)]
pub struct ProjectsPanel {
    /// `None` until the first projects have been measured.
    pub survey: Option<Arc<Survey>>,
    pub has_focus: bool,
    /// Whether the first row is selected, which hides the project's own files.
    pub is_global: bool,
    pub scroll: Scroll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PanelName {
    Projects,
    Files,
    Skills,
}

impl ProjectsPanel {
    pub fn for_next_stack(&mut self, is_same_folder: bool) -> Self {
        Self { is_global: self.is_global && is_same_folder, ..std::mem::take(self) }
    }

    pub fn shows(&self, entry: Entry<'_>) -> bool {
        let scope = match entry {
            Entry::Layer(layer) => layer.scope,
            Entry::Slot(slot) => slot.scope,
            Entry::Skill(skill) => skill.scope,
        };
        !self.is_global || scope.is_global()
    }

    pub fn rows(&self) -> usize {
        self.survey.as_ref().map_or(0, |survey| 1 + survey.projects.len())
    }

    pub fn sizes(&self, row: usize) -> Option<&[ProjectSize]> {
        let survey = self.survey.as_deref()?;
        Some(if row == 0 { &survey.global } else { &survey.projects.get(row - 1)?.sizes })
    }
}

impl InstructionsScreen {
    /// The row of the project on screen. `None` if the table does not have it.
    pub fn project_row(&self) -> Option<usize> {
        let projects = &self.projects.survey.as_ref()?.projects;
        if self.projects.is_global {
            return Some(0);
        }
        let repository = self.stack_view.as_ref().map(|view| &view.stack.repository);
        let same_folder = projects.iter().position(|project| project.folder == self.stack_key.folder);
        Some(
            1 + same_folder
                .or(projects.iter().position(|project| Some(&project.repository) == repository))?,
        )
    }

    /// The position of the first skill among the entries, which is their number if there is none.
    pub fn first_skill(&self) -> usize {
        self.entries().iter().take_while(|entry| !matches!(entry, Entry::Skill(_))).count()
    }

    pub fn focused_panel(&self) -> PanelName {
        match self.entry() {
            _ if self.projects.has_focus => PanelName::Projects,
            Some(Entry::Skill(_)) => PanelName::Skills,
            _ => PanelName::Files,
        }
    }

    /// The position of the selected project's file that is furthest over a limit.
    fn worst_entry(&self) -> Option<usize> {
        let mut excesses =
            installed(self.projects.sizes(self.project_row()?)?).flat_map(|size| &size.excesses);
        let entries = self.entries();
        excesses.find_map(|excess| entries.iter().position(|entry| entry.path() == excess.path))
    }

    fn shows_panels(&self) -> bool {
        self.overlay.is_none() && self.pruning.is_none()
    }

    /// The panel that comes after the focused one. An empty table of skills is passed over.
    fn next_panel(&self) -> PanelName {
        match self.focused_panel() {
            PanelName::Projects => PanelName::Files,
            PanelName::Files if self.first_skill() < self.entries().len() => PanelName::Skills,
            _ => PanelName::Projects,
        }
    }

    pub(super) fn panel_action_label(&self, action: Action) -> Option<&'static str> {
        Some(match (action, self.projects.has_focus) {
            _ if !self.shows_panels() => return None,
            (Action::NextPanel, _) => match self.next_panel() {
                PanelName::Projects => "projects",
                PanelName::Files => "files",
                PanelName::Skills => "skills",
            },
            (Action::PreviousView, false) => "projects",
            (Action::Read | Action::NextView, true) => "open",
            _ => return None,
        })
    }

    pub(super) fn is_for_panels(&self, action: Action) -> bool {
        let moves = self.projects.has_focus && self.shows_panels() && rows_moved_by(action).is_some();
        moves || self.panel_action_label(action).is_some()
    }
}

fn rows_moved_by(action: Action) -> Option<isize> {
    Some(match action {
        Action::Down => 1,
        Action::Up => -1,
        Action::PageDown => PAGE,
        Action::PageUp => -PAGE,
        Action::First => isize::MIN,
        Action::Last => isize::MAX,
        _ => return None,
    })
}

impl App {
    pub(super) fn act_on_panels(&mut self, action: Action) -> Option<()> {
        if let Some(rows) = rows_moved_by(action) {
            return self.move_among_projects(rows);
        }
        let screen = self.instructions_mut()?;
        let next = match action {
            Action::NextPanel => screen.next_panel(),
            Action::PreviousView => PanelName::Projects,
            _ => PanelName::Files,
        };
        screen.projects.has_focus = next == PanelName::Projects;
        screen.cursor = match next {
            _ if let Some(worst) = screen.worst_entry().filter(|_| action == Action::Read) => worst,
            PanelName::Files if screen.cursor >= screen.first_skill() => 0,
            PanelName::Skills => screen.first_skill(),
            _ => screen.cursor,
        };
        Some(())
    }

    fn move_among_projects(&mut self, rows: isize) -> Option<()> {
        let screen = self.instructions()?;
        let last = screen.projects.rows().checked_sub(1)?;
        let from_outside = if rows == isize::MAX { last } else { 0 };
        self.select_project(
            screen.project_row().map_or(from_outside, |row| row.saturating_add_signed(rows).min(last)),
        )
    }

    pub(crate) fn point_at_project(&mut self, row: usize, wheel: isize) -> Option<()> {
        self.instructions_mut()?.projects.has_focus = true;
        if wheel == 0 { self.select_project(row) } else { self.move_among_projects(wheel) }
    }

    fn select_project(&mut self, row: usize) -> Option<()> {
        let screen = self.instructions_mut().filter(|screen| screen.project_row() != Some(row))?;
        if row == 0 {
            (screen.projects.is_global, screen.cursor) = (true, 0);
            return Some(());
        }
        let folder = screen.projects.survey.as_ref()?.projects.get(row - 1)?.folder.clone();
        let home = screen.stack_key.home.clone();
        screen.projects.is_global = false;
        self.show_instructions(StackKey { home, folder });
        Some(())
    }
}
