//! The listed worktrees and the cursor.

use std::sync::Arc;

use crate::domain::worktree::{Worktree, WorktreeList};
use crate::protocol::Command;
use crate::protocol::worktrees::{WorktreeCommand, WorktreeUpdate};
use crate::tui::app::App;
use crate::tui::pages::state::Page;
use crate::tui::widgets::Scroll;

#[derive(Default)]
pub struct WorktreesState {
    /// `None` until the first list has arrived.
    pub(super) list: Option<Arc<WorktreeList>>,
    pub(super) cursor: usize,
    pub(super) scroll: Scroll,
    is_watching: bool,
}

impl WorktreesState {
    pub(super) fn all(&self) -> &[Worktree] {
        self.list.as_ref().map_or(&[], |list| &list.worktrees)
    }

    pub(super) fn selected(&self) -> Option<&Worktree> {
        self.all().get(self.cursor)
    }

    pub(super) fn move_to(&mut self, row: usize) {
        self.cursor = row.min(self.all().len().saturating_sub(1));
    }
}

impl App {
    pub(crate) fn shows_worktrees(&self) -> bool {
        self.page() == Some(Page::Worktrees)
    }

    /// Tells the engine whether the page is open, as it reads worktrees only then.
    pub(crate) fn sync_worktrees_query(&mut self) {
        let is_open = self.shows_worktrees();
        if std::mem::replace(&mut self.worktrees.is_watching, is_open) != is_open {
            self.issue(Command::Worktrees(WorktreeCommand::Watch(is_open)));
        }
    }

    pub(crate) fn on_worktrees(&mut self, update: WorktreeUpdate) {
        match update {
            WorktreeUpdate::Proposed(proposal) => self.confirm_cleaning(proposal),
            WorktreeUpdate::Listed(list) if self.worktrees.list.as_ref() == Some(&list) => return,
            WorktreeUpdate::Listed(list) => {
                let state = &mut self.worktrees;
                let was = state.selected().map(|worktree| (&worktree.machine, &worktree.path));
                let row = list
                    .worktrees
                    .iter()
                    .position(|worktree| Some((&worktree.machine, &worktree.path)) == was);
                state.list = Some(list);
                state.move_to(row.unwrap_or(state.cursor));
            }
        }
        self.mark_dirty();
    }
}
