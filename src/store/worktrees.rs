//! The worktrees that ostler has removed.

use std::path::PathBuf;

use anyhow::Result;
use rusqlite::params;

use super::{Store, millis};
use crate::domain::Time;
use crate::domain::worktree::Worktree;

pub struct RemovedWorktree {
    pub path: PathBuf,
    pub repository: PathBuf,
    pub branch: Option<String>,
}

impl Store {
    pub fn note_removed_worktree(&mut self, worktree: &Worktree, now: Time) -> Result<()> {
        let [path, repository] = [&worktree.path, &worktree.repository].map(|path| path.to_string_lossy());
        self.execute_without_notifying(
            "REPLACE INTO removed_worktrees VALUES (?, ?, ?, ?)",
            params![path, repository, worktree.branch, millis(now)],
        )
    }

    pub fn removed_worktrees(&self) -> Result<Vec<RemovedWorktree>> {
        self.rows("SELECT path, repository, branch FROM removed_worktrees", [], |row| {
            let path = |at| row.get::<_, String>(at).map(PathBuf::from);
            Ok(RemovedWorktree { path: path(0)?, repository: path(1)?, branch: row.get(2)? })
        })
    }
}
