//! Retries ostler's automatic messages with exponential backoff, and reports each refused one as a problem.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::domain::Time;
use crate::domain::problem::Problem;

const FIRST_DELAY: TimeDelta = TimeDelta::seconds(2);
const LONGEST_DELAY: TimeDelta = TimeDelta::minutes(2);

/// The refused messages, by the name under which each is recorded in the store once it is sent.
#[derive(Default)]
pub struct Retries(BTreeMap<String, Retry>);

struct Retry {
    refused_at: Time,
    delay: TimeDelta,
    problem: Problem,
}

impl Retries {
    /// Returns whether this is the message's first refusal.
    pub fn refused(&mut self, name: &str, problem: Problem, now: Time) -> bool {
        let delay = self.0.get(name).map_or(FIRST_DELAY, |retry| LONGEST_DELAY.min(retry.delay * 2));
        self.0.insert(name.to_owned(), Retry { refused_at: now, delay, problem }).is_none()
    }

    pub fn is_due(&self, name: &str, now: Time) -> bool {
        self.0.get(name).is_none_or(|retry| (now - retry.refused_at).abs() >= retry.delay)
    }

    /// Forgets the messages that have been sent or are no longer needed.
    pub fn retain(&mut self, mut is_pending: impl FnMut(&str) -> bool) {
        self.0.retain(|name, _| is_pending(name));
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.0.values().map(|retry| retry.problem.clone())
    }
}
