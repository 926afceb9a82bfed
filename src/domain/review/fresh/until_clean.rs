//! The loop that reviews, sends the findings, waits for the fix and reviews again. It only decides the next step.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{FreshReviews, FreshRound, Runner};
use crate::domain::Time;
use crate::domain::identity::Home;
use crate::domain::review::review_summary::{is_stuck, trend};
use crate::domain::review::verdict::Verdict;
use crate::domain::review::{Review, Subject};
use crate::text::units::count;

pub const USUAL_LIMIT: u8 = 5;
/// An author that has not begun a turn this long after the findings were sent has not received them.
const RECEIPT_TIMEOUT: TimeDelta = TimeDelta::minutes(2);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UntilClean {
    pub of: Subject,
    pub reviewer: Home,
    /// The most rounds.
    pub limit: u8,
    /// The id of the loop's first round.
    pub first: usize,
    pub began: Time,
    /// The command that drives the loop. With `None`, any dashboard or `watch` does.
    pub runner: Option<Runner>,
    /// The last round whose findings the loop has tried to send.
    pub offered: Option<usize>,
}

/// What the author's session is doing, as far as it matters to the loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Author {
    /// It works, or waits for the user about something else.
    Busy,
    /// Its turn ended at this time, or it has submitted its plan.
    AtRest(Option<Time>),
    /// The loop cannot go on, for this reason.
    Lost(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    Wait,
    /// Starts a round, unless the content still has this digest.
    Review {
        unless: Option<String>,
    },
    Send,
    Finish,
    Stop(String),
}

impl UntilClean {
    pub fn rounds<'a>(&self, reviews: &'a FreshReviews) -> &'a [FreshRound] {
        &reviews.rounds[reviews.rounds.partition_point(|round| round.id < self.first)..]
    }

    pub fn next(&self, reviews: &FreshReviews, author: Author, now: Time) -> Next {
        let rounds = self.rounds(reviews);
        let Some(last) = rounds.last() else {
            return Next::Stop("the conversation has left the work that was reviewed".to_owned());
        };
        let counted: Vec<Review> = rounds.iter().map(|round| round.review(None)).collect();
        let counts = trend(&counted, self.of).unwrap_or_default();
        let rested = match (last.verdict(), author) {
            (Verdict::Running, _) => return Next::Wait,
            (Verdict::Unknown, _) => return Next::Stop(last.fault().unwrap_or_default().to_owned()),
            (Verdict::Clean, _) if last.outdated.is_none() => return Next::Finish,
            (_, Author::Lost(reason)) => return Next::Stop(reason),
            _ if is_stuck(&counted, self.of) => {
                return Next::Stop(format!("it is not converging (findings: {counts})"));
            }
            _ if rounds.len() >= self.limit.into() => {
                let limit = count(self.limit.into(), "round");
                return Next::Stop(format!("it reached its limit of {limit} (findings: {counts})"));
            }
            (_, Author::Busy) => return Next::Wait,
            (_, Author::AtRest(since)) => since,
        };
        match last.sent {
            Some(sent) if rested > Some(sent) => {
                Next::Review { unless: last.kept().next().map(|_| last.content.clone()) }
            }
            Some(sent) if now - sent < RECEIPT_TIMEOUT => Next::Wait,
            Some(_) => Next::Stop("the findings were sent, but the author has not taken them up".to_owned()),
            None if !last.has_findings_to_send() => Next::Review { unless: None },
            None if self.offered == Some(last.id) => Next::Stop("the findings could not be sent".to_owned()),
            None => Next::Send,
        }
    }

    pub(super) fn describe(&self, reviews: &FreshReviews) -> String {
        let rounds = self.rounds(reviews);
        let doing = match rounds.last() {
            Some(last) if last.sent.is_some() => {
                format!("the author is fixing {}", count(last.kept().count(), "finding"))
            }
            last => last.map(FreshRound::describe).unwrap_or_default(),
        };
        format!("Round {} of at most {}: {doing}", rounds.len(), self.limit)
    }
}
