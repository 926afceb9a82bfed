//! Quotas: how much of an account's usage limit is spent.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::identity::Home;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaWindow {
    pub minutes: u64,
    pub used_percent: f64,
    pub resets_at: Option<Time>,
}

impl QuotaWindow {
    pub fn name(&self) -> String {
        // Some versions report a window one minute short.
        match self.minutes.saturating_add(1) / 60 {
            0 => format!("{}m", self.minutes),
            168 => "week".to_owned(),
            hours if hours % 24 == 0 => format!("{}d", hours / 24),
            hours => format!("{hours}h"),
        }
    }

    /// When the quota runs out at the window's average rate so far, if that is before it resets.
    ///
    /// An early burst would distort the rate, so a tenth of the window must have passed, or half the quota be spent.
    pub fn runs_out(&self, as_of: Time) -> Option<Time> {
        let (reset, length) = (self.resets_at?, TimeDelta::try_minutes(self.minutes.try_into().ok()?)?);
        let passed = length.checked_sub(&(reset - as_of))?;
        let has_enough_data = passed > TimeDelta::zero()
            && self.used_percent > 0.0
            && (passed >= length / 10 || self.used_percent >= 50.0);
        let left = passed.as_seconds_f64() * (100.0 - self.used_percent) / self.used_percent;
        as_of
            .checked_add_signed(TimeDelta::try_seconds(left as i64)?)
            .filter(|end| has_enough_data && *end < reset)
    }

    /// Once the window has reset, its usage figure is out of date.
    pub fn is_current(&self, now: Time) -> bool {
        self.resets_at.is_none_or(|reset| reset > now)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    /// Each home folder may be signed in to a different account.
    pub home: Home,
    pub windows: Vec<QuotaWindow>,
    pub as_of: Option<Time>,
}

impl Quota {
    /// The age of the figures, once they are old enough for it to matter.
    pub fn age(&self, now: Time) -> Option<TimeDelta> {
        Some(now - self.as_of?).filter(|age| *age >= TimeDelta::minutes(15))
    }

    /// Each current window whose quota will run out before it resets, with the time when it runs out.
    pub fn shortfalls(&self, now: Time) -> impl Iterator<Item = (&QuotaWindow, Time)> {
        self.windows
            .iter()
            .filter(move |window| window.is_current(now))
            .filter_map(|window| Some((window, window.runs_out(self.as_of?)?)))
    }
}
