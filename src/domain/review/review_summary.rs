//! Summaries of review rounds: the trend in findings, and whether a plan or the code was reviewed clean.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::verdict::Verdict;
use super::{Review, Subject};
use crate::domain::Time;
use crate::domain::review::waiver::{Ruling, Waiver, WaiverRequest};
use crate::text::units;

/// After this many rounds in a row with findings, a review loop counts as stuck, whatever the counts are.
const LONG_LOOP: usize = 6;

/// Formats the counts of findings as `5 → 2 → 0`, if any of these rounds has a count.
pub fn trend(reviews: &[Review], of: Subject) -> Option<String> {
    let ended = || reviews.iter().filter(|review| review.of == of && review.verdict != Verdict::Running);
    let count = |review: &Review| review.findings.map_or("?".to_owned(), |count| count.to_string());
    ended().any(|review| review.findings.is_some()).then(|| ended().map(count).join(" → "))
}

/// Whether the last two rounds did not lower the count of findings, or the loop has reached [`LONG_LOOP`].
pub fn is_stuck(reviews: &[Review], of: Subject) -> bool {
    let ended = reviews.iter().rev().filter(|review| review.of == of && review.verdict != Verdict::Running);
    let with_findings = ended
        .take_while(|review| review.verdict == Verdict::Findings && !review.is_minor && !review.is_informal);
    // Rounds that the agent did not report may each be about another part of the work, so their counts do not compare.
    let run = with_findings.map(|review| review.findings.filter(|_| review.is_reported)).collect_vec();
    run.len() >= LONG_LOOP || matches!(run[..], [Some(last), _, Some(earlier), ..] if last >= earlier)
}

/// The round that decides whether `of` is reviewed: the last, passing over those that neither prove nor find anything.
pub fn deciding(reviews: &[Review], of: Subject) -> Option<&Review> {
    let rounds = || reviews.iter().filter(|review| review.of == of);
    let decides =
        |review: &&Review| review.verdict == Verdict::Findings || !(review.is_informal || review.is_inferred);
    match rounds().rfind(decides) {
        Some(clean) if clean.verdict == Verdict::Clean && !clean.is_outdated => Some(clean),
        _ => rounds().next_back(),
    }
}

/// Why the code has no clean review. `None` if it has one, or if the user waived the review.
pub fn lack_of_review(reviews: &[Review], waiver_requests: &[WaiverRequest]) -> Option<&'static str> {
    let last = deciding(reviews, Subject::Code);
    let has_waiver = |request: &WaiverRequest| {
        let is_for_this = request.of == Subject::Code && last.is_none_or(|last| last.began <= request.at);
        matches!(request.waiver, Waiver::SkipReview { .. })
            && request.ruling == Some(Ruling::Granted)
            && is_for_this
    };
    Some(match last {
        _ if waiver_requests.iter().any(has_waiver) => return None,
        None => "it was never reviewed",
        Some(Review { verdict: Verdict::Findings, .. }) => "the last round had findings",
        Some(Review { verdict: Verdict::Running | Verdict::Unknown, .. }) => "the last round gave no verdict",
        Some(Review { stale: true, .. }) => "the last round was made under a plan that changed",
        Some(Review { is_outdated: true, .. }) => "it was edited after the last round",
        Some(Review { own_word: true, .. }) => "no reviewer ran in the last round",
        Some(Review { is_inferred: true, .. }) => "the last reviewer did not state a verdict outright",
        Some(_) => return None,
    })
}

/// A plan's review status, as shown on its card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reviewed(Option<Review>);

impl Reviewed {
    /// `modified` is when the plan's file last changed, by whatever means.
    pub fn of(reviews: &[Review], modified: Option<Time>) -> Self {
        let last = deciding(reviews, Subject::Plan);
        Self(last.map(|last| Review {
            is_outdated: last.is_outdated || last.ended.is_some_and(|ended| modified > Some(ended)),
            ..*last
        }))
    }

    pub fn is_clean(self) -> bool {
        self.0.is_some_and(|last| {
            last.verdict == Verdict::Clean && !last.is_outdated && !last.own_word && !last.is_inferred
        })
    }
}

impl fmt::Display for Reviewed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(last) = self.0 else { return formatter.write_str("never reviewed") };
        let rounds = units::count(last.round, "round");
        match (last.verdict, last.findings) {
            _ if last.is_outdated => write!(formatter, "changed since its last review"),
            (Verdict::Clean, _) if last.is_inferred => write!(formatter, "seems clean after {rounds}"),
            (Verdict::Clean, _) => write!(formatter, "reviewed clean after {rounds}"),
            (Verdict::Findings, Some(1)) => write!(formatter, "1 finding still open after {rounds}"),
            (Verdict::Findings, Some(count)) => {
                write!(formatter, "{count} findings still open after {rounds}")
            }
            (Verdict::Findings, None) => write!(formatter, "findings still open after {rounds}"),
            (Verdict::Running, _) => write!(formatter, "still under review"),
            (Verdict::Unknown, _) => write!(formatter, "no verdict after {rounds}"),
        }?;
        formatter.write_str(if last.own_word && !last.is_outdated { ", on the agent's own word" } else { "" })
    }
}
