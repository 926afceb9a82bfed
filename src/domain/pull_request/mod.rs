//! A pull request, as it was when it was last fetched.

pub mod card;
pub mod followed;
pub mod merge_checklist;
pub mod news;
pub mod pacing;
pub mod quotation;

use std::fmt;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::domain::Time;

/// From this age on, the facts are shown with their age. It is longer than the usual intervals between fetches.
const OLD_AGE: TimeDelta = TimeDelta::minutes(6);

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
    /// Set while a new commit has no checks, although some are likely to start before this time.
    pub expects_checks_until: Option<Time>,
    /// `None` if the repository requires no review and nobody has decided.
    pub review: Option<ReviewDecision>,
    /// How many review threads are not resolved.
    pub unresolved: usize,
    /// The unresolved threads and the reviews that ask for changes, as far as they fit the size limit.
    pub threads: Vec<Thread>,
    pub mergeability: Mergeability,
    pub has_merge_queue: bool,
    /// Whether the local branch has commits on top of `head`.
    pub has_unpushed_commits: bool,
    /// The methods that the repository allows, with the user's usual one first.
    pub methods: Vec<MergeMethod>,
    pub news: news::News,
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
    pub log: Log,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Log {
    #[default]
    NotFetched,
    /// The lines that lead up to the failure.
    End(String),
    Unreadable {
        reason: String,
        attempts: u8,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// `None` for a review of the whole pull request.
    pub path: Option<String>,
    pub line: Option<u64>,
    /// Whether the lines have changed since the comment was written.
    pub is_outdated: bool,
    pub comments: Vec<ReviewComment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewComment {
    pub author: String,
    pub text: String,
}

impl Thread {
    pub fn place(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let outdated = if self.is_outdated { " (outdated)" } else { "" };
        self.path
            .as_ref()
            .map_or("the whole pull request".to_owned(), |path| format!("{path}{line}{outdated}"))
    }
}

/// The one thing that best describes where a pull request stands. The earlier variants take priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PullStatus {
    Merged,
    Closed,
    Queued,
    Conflict,
    Failed,
    Comments,
    Running,
    Draft,
    InReview,
    Behind,
    Blocked,
    Unknown,
    Ready,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, strum::EnumString)]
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

    pub fn checks_that(&self, status: CheckStatus) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(move |check| check.status == status)
    }

    pub fn has_running_checks(&self) -> bool {
        self.expects_checks_until.is_some() || self.checks_that(CheckStatus::Pending).next().is_some()
    }

    pub fn has_comments(&self) -> bool {
        self.unresolved > 0 || self.review == Some(ReviewDecision::ChangesRequested)
    }

    pub fn status(&self) -> PullStatus {
        match (self.state, self.mergeability) {
            (PullState::Merged, _) => PullStatus::Merged,
            (PullState::Closed, _) => PullStatus::Closed,
            (_, Mergeability::Queued) => PullStatus::Queued,
            (_, Mergeability::Conflicting) => PullStatus::Conflict,
            _ if self.checks_that(CheckStatus::Failed).next().is_some() => PullStatus::Failed,
            _ if self.has_comments() => PullStatus::Comments,
            _ if self.has_running_checks() => PullStatus::Running,
            (PullState::Draft, _) => PullStatus::Draft,
            _ if self.review == Some(ReviewDecision::Required) => PullStatus::InReview,
            (_, Mergeability::Behind) => PullStatus::Behind,
            (_, Mergeability::Blocked) => PullStatus::Blocked,
            (_, Mergeability::Unknown) => PullStatus::Unknown,
            (_, Mergeability::Clean) => PullStatus::Ready,
        }
    }

    /// The age of the facts, if they are old and may have changed since.
    pub fn age(&self, now: Time) -> Option<TimeDelta> {
        Some(now - self.as_of).filter(|age| *age >= OLD_AGE && !self.is_merged())
    }

    pub fn short_head(&self) -> &str {
        &self.head[..self.head.floor_char_boundary(8)]
    }
}

impl PullStatus {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Merged => "merged",
            Self::Closed => "closed",
            Self::Queued => "in the merge queue",
            Self::Conflict => "has a conflict",
            Self::Failed => "checks failed",
            Self::Comments => "has review comments",
            Self::Running => "checks running",
            Self::Draft => "draft",
            Self::InReview => "waits for a review",
            Self::Behind => "behind its base",
            Self::Blocked => "blocked by a rule",
            Self::Unknown => "open",
            Self::Ready => "ready to merge",
        }
    }
}

impl MergeMethod {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Squash => "Squash and merge",
            Self::Merge => "Merge with a merge commit",
            Self::Rebase => "Rebase and merge",
        }
    }
}
