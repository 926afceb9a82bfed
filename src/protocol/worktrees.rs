//! The commands and updates for worktrees.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::identity::SessionKey;
use crate::domain::worktree::{CleanProposal, Worktree, WorktreeList};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorktreeCommand {
    /// Whether to keep the list of worktrees up to date.
    Watch(bool),
    /// Asks what a clean-up would remove.
    Propose(CleanTarget),
    /// Removes these worktrees. The engine refuses one that no longer matches what was shown.
    Clean(Vec<Worktree>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CleanTarget {
    /// The worktree whose top is this folder.
    Folder(PathBuf),
    /// The worktree in which this live session runs.
    Session(SessionKey),
    /// Every merged worktree in which no session runs.
    Merged,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorktreeUpdate {
    Listed(Arc<WorktreeList>),
    Proposed(CleanProposal),
}
