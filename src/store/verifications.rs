//! Each session's verification, and the test commands that the user has accepted.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::{Store, from_json, millis, time};
use crate::domain::Time;
use crate::domain::verification::{Attempt, TestCommand, Verification};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerificationRow {
    pub revision: i64,
    pub attempt: Option<Attempt>,
    /// The pid and birth of the process that made the last attempt.
    pub process: (u32, i64),
    pub is_cancelled: bool,
    pub began: Time,
}

impl Store {
    pub fn verification_row(&self, session: &str) -> Result<Option<VerificationRow>> {
        let query =
            "SELECT revision, attempt, pid, birth, is_cancelled, at FROM verifications WHERE session = ?";
        self.row(query, [session], |row| {
            Ok(VerificationRow {
                revision: row.get(0)?,
                attempt: from_json(row.get(1)?),
                process: (row.get(2)?, row.get(3)?),
                is_cancelled: row.get(4)?,
                began: time(row.get(5)?),
            })
        })
    }

    /// A result that this version cannot read counts as none.
    pub fn verification(&self, session: &str) -> Result<Option<Verification>> {
        let query = "SELECT result FROM verifications WHERE session = ? AND result IS NOT NULL";
        let text: Option<String> = self.row(query, [session], |row| row.get(0))?;
        Ok(from_json(text))
    }

    /// Starts an attempt, unless another process has started one since `seen` was read. Returns whether it did.
    pub fn begin_verification(
        &mut self,
        session: &str,
        seen: Option<&VerificationRow>,
        attempt: &Attempt,
        (pid, birth): (u32, i64),
        now: Time,
    ) -> Result<bool> {
        let statement = "INSERT INTO verifications (session, attempt, pid, birth, at) VALUES (?1, ?2, ?3, ?4, ?5) \
            ON CONFLICT DO UPDATE SET attempt = ?2, pid = ?3, birth = ?4, at = max(?5, at + 1), is_cancelled = 0 WHERE at = ?6";
        let (attempt, seen) = (serde_json::to_string(attempt)?, seen.map(|row| millis(row.began)));
        self.write(|store| {
            Ok(store.execute(statement, params![session, attempt, pid, birth, millis(now), seen])? > 0)
        })
    }

    pub fn set_verification_attempt(&mut self, session: &str, attempt: Option<&Attempt>) -> Result<()> {
        let attempt = attempt.map(serde_json::to_string).transpose()?;
        self.execute("UPDATE verifications SET attempt = ? WHERE session = ?", params![attempt, session])
    }

    pub fn finish_verification(&mut self, session: &str, result: &Verification) -> Result<()> {
        let statement =
            "UPDATE verifications SET result = ?, revision = revision + 1, attempt = NULL WHERE session = ?";
        self.execute(statement, params![serde_json::to_string(result)?, session])
    }

    pub fn cancel_verification(&mut self, session: &str) -> Result<()> {
        self.execute("UPDATE verifications SET is_cancelled = 1 WHERE session = ?", [session])
    }

    pub fn test_command(&self, folder: &Path) -> Result<Option<TestCommand>> {
        let query = "SELECT command FROM test_commands WHERE folder = ?";
        let text: Option<String> = self.row(query, [folder.to_string_lossy()], |row| row.get(0))?;
        Ok(from_json(text))
    }

    pub fn keep_test_command(&mut self, folder: &Path, command: &TestCommand) -> Result<()> {
        let command = serde_json::to_string(command)?;
        self.execute("REPLACE INTO test_commands VALUES (?, ?)", params![folder.to_string_lossy(), command])
    }
}
