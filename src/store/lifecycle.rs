//! When sessions were live and with which flags, when the user was last present, and claims on one-time actions.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params;

use super::{Store, millis, time};
use crate::domain::Time;

impl Store {
    /// Claims a one-time action. Returns whether this is the first claim.
    pub fn claim_once(&mut self, name: &str, now: Time) -> Result<bool> {
        self.write(|store| {
            Ok(store.execute("INSERT OR IGNORE INTO deeds VALUES (?, ?)", params![name, millis(now)])? == 1)
        })
    }

    /// Undoes [`Self::claim_once`] for an action that did not happen.
    pub fn release_once(&mut self, name: &str) -> Result<()> {
        self.execute("DELETE FROM deeds WHERE name = ?", [name])
    }

    pub fn claimed_at(&self, name: &str) -> Result<Option<Time>> {
        self.row("SELECT at FROM deeds WHERE name = ?", [name], |row| row.get(0).map(time))
    }

    pub fn note_live(&mut self, sessions: &[String], boot: &str, now: Time) -> Result<()> {
        self.write_without_notifying(|store| {
            let mut insert = store.prepare("REPLACE INTO sightings VALUES (?, ?, ?)")?;
            sessions.iter().try_for_each(|session| insert.execute((session, boot, millis(now))).map(drop))
        })
    }

    /// Each recorded session, with the system boot and the time at which it was last seen live.
    pub fn live_sessions(&self) -> Result<Vec<(String, String, Time)>> {
        self.rows("SELECT session, boot, at FROM sightings", [], |row| {
            Ok((row.get(0)?, row.get(1)?, time(row.get(2)?)))
        })
    }

    /// Activity before `at` no longer marks the session as lost. `lingers` means that its server still has it loaded.
    pub fn set_ended(&mut self, session: &str, at: Time, lingers: bool) -> Result<()> {
        self.execute("REPLACE INTO partings VALUES (?, ?, ?)", params![session, lingers, millis(at)])
    }

    pub fn ended_sessions(&self, since: Time) -> Result<HashMap<String, (Time, bool)>> {
        let query = "SELECT session, at, lingers FROM partings WHERE at >= ?";
        self.rows(query, [millis(since)], |row| Ok((row.get(0)?, (time(row.get(1)?), row.get(2)?))))
    }

    pub fn set_flags(&mut self, session: &str, flags: &str, now: Time) -> Result<()> {
        self.execute_without_notifying(
            "REPLACE INTO flags VALUES (?, ?, ?)",
            params![session, flags, millis(now)],
        )
    }

    pub fn flags(&self, session: &str) -> Result<Option<String>> {
        self.row("SELECT flags FROM flags WHERE session = ?", [session], |row| row.get(0))
    }

    pub fn note_presence(&mut self, now: Time) -> Result<()> {
        self.execute_without_notifying("REPLACE INTO presence VALUES (1, ?)", [millis(now)])
    }

    pub fn presence(&self) -> Result<Option<Time>> {
        self.row("SELECT at FROM presence", [], |row| row.get(0).map(time))
    }
}
