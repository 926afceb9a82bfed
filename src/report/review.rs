//! The JSON of `review`, and of a review's card.

use serde::Serialize;

use super::Report;
use crate::domain::review::fresh::finding::Finding;
use crate::domain::review::fresh::{FreshReviews, FreshRound, ReviewResult};
use crate::domain::review::verdict::Verdict;

reports! { it;
    Finding { path, line, text, overruled: it.overruling.is_some() }
    ReviewResult { clean: it.is_clean, findings }
}

pub fn review(reviews: &FreshReviews, last: &FreshRound) -> impl Serialize {
    // A clean verdict is a claim about the files as they are now.
    let is_outdated_clean = last.verdict() == Verdict::Clean && last.outdated.is_some();
    let changed = is_outdated_clean.then_some("what was reviewed has changed since");
    object!(last;
        verdict: if is_outdated_clean { Verdict::Unknown } else { last.verdict() },
        findings, of,
        agent: last.reviewer.agent,
        round: reviews.rounds.iter().filter(|round| round.of == last.of && round.counts()).count(),
        tokens,
        reason: last.fault().or(changed),
        stopped: reviews.stop.as_ref().map(|stop| &stop.reason),
    )
}
