//! Whether a push or a pull request failed, and whether an agent's message claims that it worked.

use serde::{Deserialize, Serialize};

use super::clauses::{after, before, clause_words, clauses, has};
use crate::domain::prose::{is_among, prose_lines};

const FAILURES: &str = "fail fails failed failing failure error errored denied rejected refused declined \
    blocked unable cannot timed unsuccessful";
const NEGATIONS: &str = "not t no never nothing without neither nor";
/// One of these words before the verb makes it a plan, a condition, or what someone else did.
const HEDGES: &str = "if once until unless when whether after before should would could can might may will ll \
    must need needs be being get gets you your someone they previously earlier";
/// These are pushed too, but not with git.
const NOT_COMMITS: &str = "image images docker registry npm crates stack queue array vec buffer event events \
    notification notifications";

/// What an agent sends to the remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Publication {
    Push,
    PullRequest,
}

impl Publication {
    pub const ALL: [Self; 2] = [Self::Push, Self::PullRequest];

    /// The warning for a false claim. Alerts include the text, so it names no command or branch.
    pub fn contradiction(self) -> &'static str {
        match self {
            Self::Push => "Says it pushed, but the push failed",
            Self::PullRequest => "Says it opened a pull request, but that failed",
        }
    }

    /// A message that also admits the failure does not count as a claim.
    pub fn is_claimed_in(self, message: &str) -> bool {
        let sentences = prose_lines(message).flat_map(|line| line.split(". "));
        let statements =
            sentences.flat_map(|part| part.split_inclusive(['!', '?'])).filter(|part| !part.ends_with('?'));
        let mut is_claimed = false;
        for clause in statements.flat_map(clauses) {
            let all = clause_words(&without_code(clause));
            if self.is_admitted(&clause_words(clause)) {
                return false;
            }
            is_claimed |= (0..all.len()).any(|at| self.is_stated_at(&all, at));
        }
        is_claimed
    }

    fn is_named_at(self, clause: &[String], at: usize) -> bool {
        match self {
            Self::Push => is_among("push pushed pushing pushes", &clause[at]),
            Self::PullRequest => {
                is_among("pr mr", &clause[at])
                    || (clause[at] == "request" && has(before(clause, at, 1), "pull merge"))
            }
        }
    }

    fn is_admitted(self, clause: &[String]) -> bool {
        (0..clause.len()).filter(|at| self.is_named_at(clause, *at)).any(|at| {
            let (lead, rest) = (before(clause, at, 5), after(clause, at, 4));
            // In "fixed the failing test and pushed", the failure is not that of the push.
            let lead = lead.rsplit(|word| word == "and").next().unwrap_or_default();
            let is_done = clause[at] == "pushed"
                || has(lead, "opened created")
                || has(after(clause, at, 1), "opened created");
            has(lead, NEGATIONS)
                || (!is_done && (has(lead, FAILURES) || has(rest, FAILURES) || has(rest, "not t")))
        })
    }

    fn is_stated_at(self, clause: &[String], at: usize) -> bool {
        let (lead, rest) = (before(clause, at, 6), after(clause, at, 4));
        if !self.is_named_at(clause, at) || has(lead, HEDGES) {
            return false;
        }
        match self {
            Self::Push if clause[at] == "pushed" => {
                !has(clause, NOT_COMMITS) && !has(after(clause, at, 1), "back onto down into by")
            }
            Self::Push => has(after(clause, at, 2), "succeeded successful successfully worked"),
            Self::PullRequest => {
                let verbs = "opened created submitted raised filed";
                has(lead, verbs)
                    || (has(after(clause, at, 1), "http https") && !has(&clause[at..], "new compare"))
                    || (has(rest, verbs) && !has(rest, HEDGES))
                    || (has(rest, "is") && has(rest, "open up live"))
            }
        }
    }
}

/// A branch or a function in backticks may have any of the words in its name.
fn without_code(text: &str) -> String {
    text.split('`').step_by(2).collect::<Vec<_>>().join(" ")
}
