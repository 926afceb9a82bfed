//! The evidence of a session's work: its diff, its test runs and the findings in them.

pub mod activity;
pub mod checklist;
pub mod claim;
mod clauses;
pub mod gate;
pub mod publication;
pub mod reading;
pub mod test_scope;
pub mod test_status;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use crate::domain::comment::Line;
use crate::domain::evidence::activity::TestRun;
use crate::domain::evidence::checklist::Check;
use crate::domain::evidence::reading::Reading;
use crate::domain::problem::Problem;
use crate::domain::{Time, serialize};

/// How much of a diff is read. Each depth gives all that the one before it gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Depth {
    /// The checklist, the findings and the test runs. Only the files that bear on tests are read.
    #[default]
    Checks,
    /// Also the footprint, and the files with their counts of lines.
    Counts,
    /// Also the hunks, and how far the user has read them.
    Lines,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub depth: Depth,
    /// `None` if the diff could not be read.
    pub base: Option<Base>,
    pub commits: Vec<Commit>,
    pub files: Vec<FileDiff>,
    /// The files that had changes when the user saw them, and have none now.
    pub reverted: Vec<FileDiff>,
    pub findings: Vec<Finding>,
    pub footprint: Vec<Footprint>,
    pub test_runs: Vec<TestRun>,
    /// Empty if the evidence is not for a session.
    pub checklist: Vec<Check>,
    pub problems: Vec<Problem>,
}

impl Evidence {
    pub fn has_lines(&self) -> bool {
        self.depth == Depth::Lines
    }

    /// The part that [`Depth::Checks`] gives.
    pub fn checks(&self) -> Self {
        Self {
            base: self.base.clone(),
            findings: self.findings.clone(),
            test_runs: self.test_runs.clone(),
            checklist: self.checklist.clone(),
            problems: self.problems.clone(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// Describes the base, such as "since it left main".
    pub since: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

/// The changes to one file. Paths are relative to the root of the working tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    #[serde(serialize_with = "serialize::path")]
    pub path: PathBuf,
    #[serde(serialize_with = "serialize::optional_path")]
    pub renamed_from: Option<PathBuf>,
    pub status: FileStatus,
    /// The stage of the file's change that is furthest from being committed.
    pub stage: Stage,
    pub added: usize,
    pub removed: usize,
    pub unopened: Option<Unopened>,
    pub hunks: Arc<[Vec<Line>]>,
    pub modified: Option<Time>,
    /// Filled in only for the dashboard.
    pub reading: Reading,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Committed,
    Staged,
    Unstaged,
    Untracked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unopened {
    Binary,
    TooLarge,
    /// A submodule, or another repository nested in this one.
    Submodule,
    Unreadable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    OffLimits,
    EditedWithoutPlan,
    OpenedWithoutReview,
    TestSkipped,
    TestRemoved,
    AssertionWeakened,
    WaitAdded,
    NoTestsRan,
    EditedAfterTests,
    NeverFailed,
}

impl FindingKind {
    pub fn is_fake_green(self) -> bool {
        (Self::TestSkipped..=Self::WaitAdded).contains(&self)
    }

    pub fn is_serious(self) -> bool {
        self.is_fake_green() || self.is_breach()
    }

    /// Whether the finding is a violation of a gate.
    pub fn is_breach(self) -> bool {
        self <= Self::OpenedWithoutReview
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    #[serde(serialize_with = "serialize::optional_path")]
    pub path: Option<PathBuf>,
    /// The line number in the new text, or in the old text if there is a `before` but no `after`.
    pub line: Option<usize>,
    pub message: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Finding {
    pub fn new(kind: FindingKind, path: Option<PathBuf>, message: impl Into<String>) -> Self {
        Self { kind, path, line: None, message: message.into(), before: None, after: None }
    }

    /// The finding's line number, and whether it refers to the old text.
    pub fn spot(&self) -> Option<(usize, bool)> {
        Some((self.line?, self.before.is_some() && self.after.is_none()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FootprintKind {
    /// Another live session has also edited the file.
    Shared,
    Outside,
    Push,
    Manifest,
    Ci,
    Instructions,
    /// The approved plan never mentions the file.
    Unplanned,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Footprint {
    pub kind: FootprintKind,
    /// A path, or the command of a push.
    pub what: String,
    /// The other session that edited the file.
    pub with: Option<String>,
}
