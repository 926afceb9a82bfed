//! The local branches whose pull requests are followed.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{PullRequest, Repository};
use crate::domain::Time;
use crate::domain::history::PastSession;

/// Work on a branch with one of these names seldom has a pull request.
pub const MAIN_BRANCHES: [&str; 2] = ["main", "master"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BranchKey {
    /// The top of the repository's main working tree.
    pub repository: PathBuf,
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct FollowedBranch {
    pub pull_request: Option<Arc<PullRequest>>,
    /// The session that gets the cards. It may have ended.
    pub session: Option<PastSession>,
    /// Whether the user has dismissed the row of that session after it ended.
    pub is_dismissed: bool,
    /// Why the last fetch told nothing about this branch.
    pub fault: Option<String>,
    pub asked: Time,
}

/// Where a local repository's pull requests are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upstream {
    pub repository: Repository,
    pub default_branch: String,
    /// The repository that it is a fork of.
    pub parent: Option<Repository>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GithubStatus {
    pub following: Following,
    /// Why the last round of fetching failed. It is not a problem of the snapshot, which would stay on screen.
    pub fault: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Following {
    #[default]
    Off,
    /// `gh` is installed, and the user has not said whether it may be used.
    Undecided,
    On,
}
