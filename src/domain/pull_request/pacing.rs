//! When GitHub may be asked again. All processes share one `Pacing` through the store.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Mergeability, PullRequest};
use crate::domain::Time;

/// Each point must be paid for with this much time. That is 240 points an hour, of the user's 5,000.
const TIME_PER_POINT: TimeDelta = TimeDelta::seconds(15);
/// Unused time is saved up to this much, so that a costly round does not delay the next one.
const SAVED_TIME: TimeDelta = TimeDelta::minutes(10);
const SHORTEST_PAUSE: TimeDelta = TimeDelta::seconds(10);
/// If the process that began a round dies, another one takes over after this long.
const ROUND_TIME: TimeDelta = TimeDelta::minutes(2);
const FIRST_BACKOFF: TimeDelta = TimeDelta::minutes(1);
const LONGEST_BACKOFF: TimeDelta = TimeDelta::minutes(15);
/// GitHub's limits are renewed every hour.
const LONGEST_LIMIT: TimeDelta = TimeDelta::minutes(61);

const WHILE_PENDING: TimeDelta = TimeDelta::seconds(30);
const WHILE_OPEN: TimeDelta = TimeDelta::minutes(2);
const OTHERWISE: TimeDelta = TimeDelta::minutes(5);
/// A pull request or new checks are likely for this long after a push.
const AFTER_PUSH: TimeDelta = TimeDelta::minutes(3);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pacing {
    changed: Time,
    not_before: Time,
    paid_until: Time,
    failures: u8,
    /// Why the last round failed.
    pub fault: Option<String>,
}

/// How a round of fetching went.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// The GraphQL points and the other requests that it used.
    pub cost: u32,
    /// When GitHub's limit ends, if it is reached or nearly so.
    pub limited_until: Option<Time>,
    pub fault: Option<String>,
}

impl Pacing {
    pub fn allows(&self, now: Time) -> bool {
        now >= self.not_before || self.was_clock_set_back(now)
    }

    fn was_clock_set_back(&self, now: Time) -> bool {
        now < self.changed - LONGEST_LIMIT
    }

    /// Reserves the next round. Returns `false` if it is too early, or another process has reserved it.
    pub fn begin(&mut self, now: Time) -> bool {
        if self.was_clock_set_back(now) {
            *self = Self::default();
        }
        let is_allowed = self.allows(now);
        if is_allowed {
            (self.changed, self.not_before) = (now, now + ROUND_TIME);
        }
        is_allowed
    }

    /// Returns the round's fault, unless the round before it had the same one.
    pub fn finish(&mut self, round: &Round, now: Time) -> Option<String> {
        self.failures = if round.fault.is_some() { self.failures.saturating_add(1) } else { 0 };
        let pause = match self.failures {
            0 => SHORTEST_PAUSE,
            failures => LONGEST_BACKOFF.min(FIRST_BACKOFF * (1 << (failures - 1).min(8))),
        };
        let cost = TIME_PER_POINT * i32::try_from(round.cost).unwrap_or(i32::MAX);
        self.paid_until = self.paid_until.max(now - SAVED_TIME) + cost;
        let limit = round.limited_until.map_or(now, |until| until.min(now + LONGEST_LIMIT));
        (self.changed, self.not_before) = (now, self.paid_until.max(now + pause).max(limit));
        let earlier = std::mem::replace(&mut self.fault, round.fault.clone());
        round.fault.clone().filter(|fault| earlier.as_ref() != Some(fault))
    }
}

/// Whether a branch that was last asked about at `asked` should be asked about again.
pub fn is_due(pull: Option<&PullRequest>, asked: Time, pushed: Option<Time>, now: Time) -> bool {
    let is_pending = |pull: &PullRequest| {
        pull.has_running_checks() || matches!(pull.mergeability, Mergeability::Unknown | Mergeability::Queued)
    };
    let interval = match (pull.filter(|pull| pull.is_open()), pushed.filter(|pushed| *pushed <= now)) {
        (_, Some(pushed)) if pushed > asked => return true,
        (_, Some(pushed)) if now - pushed < AFTER_PUSH => WHILE_PENDING,
        (Some(pull), _) if is_pending(pull) => WHILE_PENDING,
        (Some(_), _) => WHILE_OPEN,
        (None, _) => OTHERWISE,
    };
    (now - asked).abs() >= interval
}
