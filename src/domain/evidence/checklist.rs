//! The four checks on a session that says it is done: plan, tests, fake greens and code review.

use serde::{Deserialize, Serialize};

use super::test_status::TestStatus;
use crate::domain::Time;
use crate::domain::plan::PlanStatus;
use crate::domain::plan::progress::Progress;
use crate::domain::review::Subject;
use crate::domain::review::review_summary::lack_of_review;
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

    pub fn claim(self) -> &'static str {
        match self {
            Self::Plan => "Plan approved and unchanged",
            Self::Tests => "Tests green after the last edit",
            Self::FakeGreens => "Free of fake greens",
            Self::Review => "Code review clean",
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
}

fn check(check: CheckTopic, (answer, because): (Holds, impl Into<String>)) -> Check {
    Check { check, answer, because: because.into() }
}

pub fn plan(progress: &Progress) -> Check {
    let plan = progress.agreed_plan().or(progress.plans.last());
    check(
        CheckTopic::Plan,
        match plan.map(|plan| (plan.status, plan.locked.is_some() || plan.file.is_none())) {
            Some((PlanStatus::Approved, true)) => (Holds::Yes, ""),
            Some((PlanStatus::Approved, false)) => (Holds::Unknown, "its text was not locked"),
            Some((status @ PlanStatus::Answered, _)) => (Holds::Unknown, status.name()),
            Some((status, _)) => (Holds::No, status.name()),
            None => (Holds::No, "no plan was submitted"),
        },
    )
}

pub fn tests(status: &TestStatus) -> Check {
    let answer = match status {
        TestStatus::Passed(_) => Holds::Yes,
        TestStatus::Failed(_) | TestStatus::Stale(..) | TestStatus::NoTests => Holds::No,
        TestStatus::NotRun | TestStatus::Unknown(_) => Holds::Unknown,
    };
    check(CheckTopic::Tests, (answer, status.describe()))
}

pub fn fake_greens(found: usize, has_read_all: bool) -> Check {
    check(
        CheckTopic::FakeGreens,
        match found {
            0 if has_read_all => (Holds::Yes, String::new()),
            0 => (Holds::Unknown, "not all of the diff could be judged".to_owned()),
            _ => (Holds::No, format!("{found} found")),
        },
    )
}

/// `last_edit` may be the time of a write that the transcript does not show.
pub fn review(progress: &Progress, last_edit: Option<Time>) -> Check {
    let last = progress.current_reviews().iter().rfind(|review| review.of == Subject::Code);
    check(
        CheckTopic::Review,
        match (lack_of_review(progress.current_reviews(), &[]), last) {
            (None, Some(last)) if last.ended.is_some_and(|ended| last_edit > Some(ended)) => {
                (Holds::No, "it was edited after the last round")
            }
            (None, _) => (Holds::Yes, ""),
            (Some(why), Some(last))
                if last.verdict != Verdict::Findings && !last.stale && !last.is_outdated =>
            {
                (Holds::Unknown, why)
            }
            (Some(why), _) => (Holds::No, why),
        },
    )
}
