//! The decisions that the user has dismissed or snoozed, and the alerts that have been sent.

use anyhow::Result;
use rusqlite::params;

use super::{Store, millis, time};
use crate::domain::Time;
use crate::domain::inbox::alert::Channel;
use crate::domain::inbox::decision::DecisionId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InboxMark {
    Dismissed,
    SnoozedUntil(Time),
}

impl Store {
    /// Snoozing clears the decision's alerts, so that the user is alerted again when the snooze ends.
    pub fn set_mark(&mut self, decision: &DecisionId, mark: InboxMark, now: Time) -> Result<()> {
        let until = match mark {
            InboxMark::Dismissed => None,
            InboxMark::SnoozedUntil(until) => Some(millis(until)),
        };
        self.write(|store| {
            store.execute("DELETE FROM alerts WHERE decision = ? AND ? IS NOT NULL", (&decision.0, until))?;
            store.execute("REPLACE INTO marks VALUES (?, ?, ?)", (&decision.0, until, millis(now))).map(drop)
        })
    }

    /// Makes a decision that was seen or dismissed new again, with a new alert. A snooze stays.
    pub fn reopen(&mut self, decision: &DecisionId) -> Result<()> {
        self.write(|store| {
            store.execute("DELETE FROM alerts WHERE decision = ?", [&decision.0])?;
            store.execute("DELETE FROM marks WHERE decision = ? AND until IS NULL", [&decision.0]).map(drop)
        })
    }

    pub fn mark(&self, decision: &DecisionId) -> Result<Option<InboxMark>> {
        self.row("SELECT until FROM marks WHERE decision = ?", [&decision.0], |row| {
            let until: Option<i64> = row.get(0)?;
            Ok(until.map(time).map_or(InboxMark::Dismissed, InboxMark::SnoozedUntil))
        })
    }

    /// Returns, for each decision, whether this process is the first to alert on this channel in this round.
    pub fn claim_alerts(
        &mut self,
        decisions: &[&DecisionId],
        channel: Channel,
        round: u8,
        now: Time,
    ) -> Result<Vec<bool>> {
        self.write_without_notifying(|store| {
            let mut insert = store.prepare("INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?)")?;
            decisions
                .iter()
                .map(|id| Ok(insert.execute(params![id.0, channel.name(), round, millis(now)])? == 1))
                .collect()
        })
    }
}
