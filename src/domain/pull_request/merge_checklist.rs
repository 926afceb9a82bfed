//! What the user should know before a merge, and what forbids one.

use itertools::Itertools;

use super::{CheckStatus, Mergeability, PullRequest, PullState, ReviewDecision};
use crate::domain::evidence::checklist::{Check, Holds};
use crate::text::units::count;

const NAMED_CHECKS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    Fine,
    /// Worth knowing, but no reason to wait.
    Note,
    /// GitHub would merge, but the user has to insist.
    Warning,
    /// GitHub or a protection forbids the merge.
    Obstacle,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub weight: Weight,
    pub text: String,
}

impl Item {
    /// What the session's own checklist says. It informs the user, and does not hold up the merge.
    pub fn of_session(checks: &[Check]) -> impl Iterator<Item = Self> {
        checks.iter().filter(|check| check.is_expected).map(|check| match check.answer {
            Holds::Yes => item(Weight::Fine, check.label()),
            _ if check.because.is_empty() => item(Weight::Note, check.label()),
            Holds::No | Holds::Unknown => item(Weight::Note, format!("{}: {}", check.label(), check.because)),
        })
    }

    pub fn mark(&self) -> &'static str {
        match self.weight {
            Weight::Fine => "✓",
            Weight::Note => "·",
            Weight::Warning => "▲",
            Weight::Obstacle => "✗",
        }
    }

    pub fn line(&self) -> String {
        format!("{} {}", self.mark(), self.text)
    }
}

fn item(weight: Weight, text: impl Into<String>) -> Item {
    Item { weight, text: text.into() }
}

impl PullRequest {
    /// What the user should know before a merge. The list is empty once the pull request is merged.
    pub fn checklist(&self) -> Vec<Item> {
        use Weight::*;
        let draft = match self.state {
            PullState::Merged => return Vec::new(),
            PullState::Closed => return vec![item(Obstacle, "It was closed without a merge")],
            PullState::Draft => Some(item(Obstacle, "It is a draft")),
            PullState::Open => None,
        };
        let review = match self.review {
            Some(ReviewDecision::Approved) => item(Fine, "A reviewer has approved it"),
            Some(ReviewDecision::ChangesRequested) => item(Warning, "A reviewer asks for changes"),
            Some(ReviewDecision::Required) => item(Obstacle, "It needs an approving review"),
            None => item(Note, "No review is required"),
        };
        let threads = (self.unresolved > 0)
            .then(|| item(Note, format!("It has {}", count(self.unresolved, "unresolved comment"))));
        let base = &self.base;
        let merge = match self.mergeability {
            Mergeability::Clean => item(Fine, format!("It has no conflict with {base}")),
            Mergeability::Conflicting => item(Obstacle, format!("It conflicts with {base}")),
            Mergeability::Behind => {
                item(Obstacle, format!("It must first be brought up to date with {base}"))
            }
            Mergeability::Blocked => item(Obstacle, format!("A protection of {base} is not satisfied")),
            Mergeability::Queued => item(Obstacle, "It is in the merge queue already"),
            Mergeability::Unknown => item(Obstacle, "GitHub is still working out whether it can be merged"),
        };
        let unpushed =
            self.has_unpushed_commits.then(|| item(Warning, "The branch has commits that are not pushed"));
        let no_method =
            self.methods.is_empty().then(|| item(Obstacle, "The repository allows no merge method"));
        let others = [Some(review), threads, Some(merge), unpushed, no_method];
        draft.into_iter().chain(self.check_items()).chain(others.into_iter().flatten()).collect()
    }

    fn check_items(&self) -> Vec<Item> {
        let warning = |status, what: &str| {
            let number = self.checks_that(status).count();
            let names = self.checks_that(status).take(NAMED_CHECKS).map(|check| &check.name).join(", ");
            let more = if number > NAMED_CHECKS { ", …" } else { "" };
            (number > 0)
                .then(|| item(Weight::Warning, format!("{} {what}: {names}{more}", count(number, "check"))))
        };
        let passed = self.checks_that(CheckStatus::Passed).count();
        let rest = match passed {
            _ if self.expects_checks_until.is_some() => {
                Some(item(Weight::Warning, "No check has started yet"))
            }
            _ if self.checks.is_empty() => Some(item(Weight::Note, "It has no checks")),
            0 if self.checks.iter().all(|check| check.status == CheckStatus::Skipped) => {
                Some(item(Weight::Note, "All checks were skipped"))
            }
            0 => None,
            _ => Some(item(Weight::Fine, format!("{} passed", count(passed, "check")))),
        };
        let unfinished =
            [warning(CheckStatus::Failed, "failed"), warning(CheckStatus::Pending, "still running")];
        unfinished.into_iter().chain([rest]).flatten().collect()
    }

    /// The checklist's items of this weight, as one sentence. `None` if there are none.
    pub fn reasons(&self, weight: Weight) -> Option<String> {
        let items = self.checklist().into_iter().filter(|item| item.weight == weight);
        Some(items.map(|item| item.text).join(". ")).filter(|text| !text.is_empty())
    }

    /// What a merge would do, in one sentence.
    pub fn merge_plan(&self) -> String {
        let way = if self.has_merge_queue { "goes into the merge queue of" } else { "would be merged into" };
        format!("Commit {} {way} {} in {}", self.short_head(), self.base, self.repository)
    }
}
