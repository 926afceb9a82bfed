//! The four checks on a session that says it is done: plan, tests, fake greens and code review.

use serde::{Deserialize, Serialize};

use super::test_status::TestStatus;
use crate::domain::Time;
use crate::domain::plan::PlanStatus;
use crate::domain::plan::progress::Progress;
use crate::domain::review::Subject;
use crate::domain::review::review_summary::{deciding, lack_of_review};
use crate::domain::review::verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckTopic {
    Plan,
    Tests,
    FakeGreens,
    Review,
}

impl CheckTopic {
    pub const ALL: [Self; 4] = [Self::Plan, Self::Tests, Self::FakeGreens, Self::Review];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "Plan",
            Self::Tests => "Tests",
            Self::FakeGreens => "Changes to tests",
            Self::Review => "Code review",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holds {
    Yes,
    No,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub check: CheckTopic,
    pub answer: Holds,
    pub because: String,
    /// False for a missing plan or review that neither the session's own process nor a gate calls for.
    pub is_expected: bool,
    /// Whether the answer is no only because something has changed since. Nothing is known to be wrong.
    pub is_outdated: bool,
}

impl Check {
    fn new(check: CheckTopic, answer: Holds, because: impl Into<String>) -> Self {
        Self { check, answer, because: because.into(), is_expected: true, is_outdated: false }
    }

    /// States the result, so that the reader need not negate a claim. `because` follows it.
    pub fn label(&self) -> &'static str {
        let (yes, no, unknown) = match self.check {
            CheckTopic::Plan => ("Plan approved and unchanged", "Plan not approved", "Plan not confirmed"),
            CheckTopic::Tests => {
                ("Tests passed after the last edit", "Tests not passed", "Test result unknown")
            }
            CheckTopic::FakeGreens => ("No tests weakened", "Tests weakened", "Tests may be weakened"),
            CheckTopic::Review => {
                ("Code review clean", "Code has no clean review", "Code review not confirmed")
            }
        };
        match self.answer {
            _ if !self.is_expected && self.check == CheckTopic::Plan => "No plan used",
            _ if !self.is_expected => "No review used",
            Holds::Yes => yes,
            Holds::No => no,
            Holds::Unknown => unknown,
        }
    }
}

pub fn plan(progress: &Progress) -> Check {
    let plan = progress.agreed_plan().or(progress.plans.last());
    let (answer, because) = match plan.map(|plan| (plan.status, plan.locked.is_some() || plan.file.is_none()))
    {
        Some((PlanStatus::Approved, true)) => (Holds::Yes, ""),
        Some((PlanStatus::Approved, false)) => (Holds::Unknown, "its text was not locked"),
        Some((status @ PlanStatus::Answered, _)) => (Holds::Unknown, status.name()),
        Some((status, _)) => (Holds::No, status.name()),
        None => (Holds::No, "no plan was submitted"),
    };
    Check { is_expected: progress.expects_plan, ..Check::new(CheckTopic::Plan, answer, because) }
}

pub fn tests(status: &TestStatus) -> Check {
    let answer = match status {
        TestStatus::Passed(_) => Holds::Yes,
        TestStatus::Failed(_) | TestStatus::Stale(..) | TestStatus::NoTests => Holds::No,
        TestStatus::NotRun | TestStatus::Unknown(_) => Holds::Unknown,
    };
    let is_outdated = matches!(status, TestStatus::Stale(..));
    Check { is_outdated, ..Check::new(CheckTopic::Tests, answer, status.describe()) }
}

pub fn fake_greens(found: usize, has_read_all: bool) -> Check {
    let (answer, because) = match found {
        0 if has_read_all => (Holds::Yes, String::new()),
        0 => (Holds::Unknown, "not all of the diff could be judged".to_owned()),
        _ => (Holds::No, format!("{found} found")),
    };
    Check::new(CheckTopic::FakeGreens, answer, because)
}

/// `last_edit` may be the time of a write that the transcript does not show.
pub fn review(progress: &Progress, last_edit: Option<Time>) -> Check {
    let last = deciding(progress.current_reviews(), Subject::Code);
    let (answer, because) = match (lack_of_review(progress.current_reviews(), &[]), last) {
        (None, Some(last)) if last.ended.is_some_and(|ended| last_edit > Some(ended)) => {
            (Holds::No, "it was edited after the last round")
        }
        (None, _) => (Holds::Yes, ""),
        (Some(why), Some(last)) if last.verdict != Verdict::Findings && !last.stale && !last.is_outdated => {
            (Holds::Unknown, why)
        }
        (Some(why), _) => (Holds::No, why),
    };
    let is_expected = progress.expects_review || last.is_some();
    Check { is_expected, ..Check::new(CheckTopic::Review, answer, because) }
}
