//! A pull request, as it was when it was last fetched.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::domain::Time;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Repository {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl fmt::Display for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}/{}", self.host, self.owner, self.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    /// The repository that it would be merged into.
    pub repository: Repository,
    pub number: u64,
    pub url: String,
    pub title: String,
    pub state: PullState,
    /// The full id of its last commit. A merge, even by squashing, holds the work up to this commit.
    pub head: String,
    /// The branch that it would be merged into.
    pub base: String,
    pub checks: Vec<Check>,
    /// `None` if the repository requires no review and nobody has decided.
    pub review: Option<ReviewDecision>,
    /// How many review threads are not resolved.
    pub unresolved: usize,
    pub mergeability: Mergeability,
    /// The methods that the repository allows, with the user's usual one first.
    pub methods: Vec<MergeMethod>,
    /// When these facts were fetched.
    pub as_of: Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PullState {
    #[default]
    Open,
    Draft,
    Merged,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub status: CheckStatus,
    pub url: Option<String>,
    /// The id of a check run. Each new attempt has a new one.
    pub job: Option<u64>,
}

/// The variants are in the order in which checks are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum CheckStatus {
    Failed,
    Pending,
    Passed,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ReviewDecision {
    Approved,
    ChangesRequested,
    Required,
}

/// Whether GitHub would accept a merge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Mergeability {
    Clean,
    Conflicting,
    /// The repository requires the branch to have the latest commits of the base.
    Behind,
    /// A protection of the base branch is not satisfied.
    Blocked,
    /// The pull request waits in a merge queue.
    Queued,
    /// GitHub has not worked it out yet.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum MergeMethod {
    Squash,
    Merge,
    Rebase,
}

impl PullRequest {
    /// Whether it is neither merged nor closed.
    pub fn is_open(&self) -> bool {
        matches!(self.state, PullState::Open | PullState::Draft)
    }

    pub fn is_merged(&self) -> bool {
        self.state == PullState::Merged
    }
}
