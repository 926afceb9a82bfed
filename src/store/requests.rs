//! The permission requests for which hooks are waiting for an answer.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rusqlite::{OptionalExtension, params};

use super::{BUSY_TIMEOUT, Store, millis, time};
use crate::domain::Time;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    pub session: String,
    /// The hook's process. `started` distinguishes it from a later process with the same pid.
    pub pid: u32,
    pub started: i64,
    /// The ids of the open tool calls that match the request.
    pub calls: Vec<String>,
    pub hides_dialog: bool,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestRow {
    pub id: i64,
    pub waiting: Waiting,
    pub has_reply: bool,
}

impl Store {
    pub fn add_request(&mut self, waiting: &Waiting, payload: &str) -> Result<i64> {
        let Waiting { session, pid, started, calls, hides_dialog, at } = waiting;
        self.write(|store| {
            store.execute(
                "INSERT INTO requests (session, pid, started, calls, payload, hides_dialog, at) VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![session, pid, started, calls.join(" "), payload, hides_dialog, millis(*at)],
            )?;
            Ok(store.last_insert_rowid())
        })
    }

    /// All requests, in the order in which their hooks started.
    pub fn requests(&self) -> Result<Vec<RequestRow>> {
        let query = "SELECT id, session, pid, started, calls, hides_dialog, at, reply IS NOT NULL FROM requests ORDER BY started, pid, id";
        self.rows(query, [], |row| {
            let waiting = Waiting {
                session: row.get(1)?,
                pid: row.get(2)?,
                started: row.get(3)?,
                calls: row.get::<_, String>(4)?.split_whitespace().map(str::to_owned).collect(),
                hides_dialog: row.get(5)?,
                at: time(row.get(6)?),
            };
            Ok(RequestRow { id: row.get(0)?, waiting, has_reply: row.get(7)? })
        })
    }

    pub fn set_calls(&mut self, request: i64, calls: &[String]) -> Result<()> {
        self.execute("UPDATE requests SET calls = ? WHERE id = ?", params![calls.join(" "), request])
    }

    pub fn payload(&self, request: i64) -> Result<Option<String>> {
        self.row("SELECT payload FROM requests WHERE id = ?", [request], |row| row.get(0))
    }

    /// The text that the hook must print before it exits, or `None` if it must keep waiting.
    pub fn reply(&self, request: i64) -> Result<Option<String>> {
        let query = "SELECT reply FROM requests WHERE id = ?";
        let found = self.row(query, [request], |row| row.get(0))?;
        Ok(found.unwrap_or_else(|| Some(String::new())))
    }

    /// Tells the hook to exit without a decision, unless it already has a reply.
    pub fn hand_back(&mut self, request: i64) -> Result<()> {
        self.execute("UPDATE requests SET reply = '' WHERE id = ? AND reply IS NULL", [request])
    }

    /// Returns the request's reply, so that a reply stored at the last moment is not lost.
    pub fn remove_request(&mut self, request: i64) -> Result<Option<String>> {
        let query = "DELETE FROM requests WHERE id = ? RETURNING reply";
        let reply = self.write(|store| store.query_row(query, [request], |row| row.get(0)).optional())?;
        // A failure here must not lose the reply, and the next purge empties the log anyway.
        let _ = self.empty_log();
        Ok(reply.flatten())
    }

    /// Truncates the write-ahead log, whose old page versions hold the text of deleted requests.
    fn empty_log(&self) -> Result<()> {
        let deadline = Instant::now() + BUSY_TIMEOUT;
        // SQLite waits for readers and writers, but not for another process's checkpoint.
        while self.read(|store| store.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)))? {
            ensure!(Instant::now() < deadline, "another program is reading ostler's store");
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    /// Removes deleted text from the files. Version 0.1.0 left it in free pages, which only a vacuum clears.
    pub fn purge(&mut self, now: Time) -> Result<()> {
        let had_requests = "SELECT 1 FROM sqlite_sequence WHERE name = 'requests'";
        if self.exists(had_requests, [])? && self.claim_once("vacuum", now)? {
            self.read(|store| store.execute_batch("VACUUM"))?;
        }
        self.empty_log()
    }

    pub fn note_dialog(&mut self, session: &str, call: &str, now: Time) -> Result<()> {
        self.execute("REPLACE INTO dialogs VALUES (?, ?, ?)", params![session, call, millis(now)])
    }

    pub fn dialogs(&self, session: &str) -> Result<Vec<String>> {
        self.rows("SELECT call FROM dialogs WHERE session = ?", [session], |row| row.get(0))
    }

    pub fn note_hooked(&mut self, pid: u32, now: Time) -> Result<()> {
        self.execute("REPLACE INTO hooked VALUES (?, ?)", params![pid, millis(now)])
    }

    /// When the plugin last ran in a process with this pid.
    pub fn hooked(&self, pid: u32) -> Result<Option<Time>> {
        let query = "SELECT at FROM hooked WHERE pid = ?";
        self.row(query, [pid], |row| row.get(0).map(time))
    }
}
