//! When sessions were live and with which flags, when the user was last present, and claims on one-time actions.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::{OptionalExtension, params};

use super::{Store, millis, time};
use crate::domain::Time;

impl Store {
    /// Claims a one-time action. Returns whether this is the first claim.
    pub fn claim_once(&mut self, name: &str, now: Time) -> Result<bool> {
        self.write(|store| {
            Ok(store.execute("INSERT OR IGNORE INTO deeds VALUES (?, ?)", params![name, millis(now)])? == 1)
        })
    }

    pub fn claimed_at(&self, name: &str) -> Result<Option<Time>> {
        self.read(|store| {
            store
                .prepare_cached("SELECT at FROM deeds WHERE name = ?")?
                .query_row([name], |row| row.get(0).map(time))
                .optional()
        })
    }

    pub fn note_live(&mut self, sessions: &[String], boot: &str, now: Time) -> Result<()> {
        self.write_without_notifying(|store| {
            sessions.iter().try_for_each(|session| {
                store
                    .execute("REPLACE INTO sightings VALUES (?, ?, ?)", params![session, boot, millis(now)])
                    .map(drop)
            })
        })
    }

    /// Each recorded session, with the system boot and the time at which it was last seen live.
    pub fn live_sessions(&self) -> Result<Vec<(String, String, Time)>> {
        self.read(|store| {
            store
                .prepare("SELECT session, boot, at FROM sightings")?
                .query_map([], |row| Ok((row.get(0)?, row.get(1)?, time(row.get(2)?))))?
                .collect()
        })
    }

    /// Activity before `at` no longer marks the session as lost. `lingers` means that its server still has it loaded.
    pub fn set_ended(&mut self, session: &str, at: Time, lingers: bool) -> Result<()> {
        self.write(|store| {
            store
                .execute("REPLACE INTO partings VALUES (?, ?, ?)", params![session, lingers, millis(at)])
                .map(drop)
        })
    }

    pub fn ended_sessions(&self, since: Time) -> Result<HashMap<String, (Time, bool)>> {
        let query = "SELECT session, at, lingers FROM partings WHERE at >= ?";
        self.read(|store| {
            store
                .prepare_cached(query)?
                .query_map([millis(since)], |row| Ok((row.get(0)?, (time(row.get(1)?), row.get(2)?))))?
                .collect()
        })
    }

    pub fn set_flags(&mut self, session: &str, flags: &str, now: Time) -> Result<()> {
        self.write_without_notifying(|store| {
            store
                .execute("REPLACE INTO flags VALUES (?, ?, ?)", params![session, flags, millis(now)])
                .map(drop)
        })
    }

    pub fn flags(&self, session: &str) -> Result<Option<String>> {
        self.read(|store| {
            store
                .prepare_cached("SELECT flags FROM flags WHERE session = ?")?
                .query_row([session], |row| row.get(0))
                .optional()
        })
    }

    pub fn note_presence(&mut self, now: Time) -> Result<()> {
        self.write_without_notifying(|store| {
            store.execute("REPLACE INTO presence VALUES (1, ?)", [millis(now)]).map(drop)
        })
    }

    pub fn presence(&self) -> Result<Option<Time>> {
        self.read(|store| {
            store
                .prepare_cached("SELECT at FROM presence")?
                .query_row([], |row| row.get(0).map(time))
                .optional()
        })
    }
}
