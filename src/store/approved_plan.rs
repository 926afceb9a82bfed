//! The plans and waivers that were submitted to the user, and the exact text of approved plans.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::{Store, millis, time};
use crate::domain::Time;
use crate::domain::identity::digest;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredAsk {
    /// The plan as it was shown. Empty for a waiver.
    pub text: String,
    pub is_granted: bool,
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lock {
    pub hash: String,
    pub has_drifted: bool,
    pub stale_before: Option<Time>,
}

impl Store {
    pub fn keep_ask(&mut self, session: &str, call: &str, text: &str, now: Time) -> Result<()> {
        self.execute(
            "REPLACE INTO asks VALUES (?, ?, ?, 0, NULL, ?)",
            params![session, call, text, millis(now)],
        )
    }

    pub fn ask(&self, session: &str, call: &str) -> Result<Option<StoredAsk>> {
        let query = "SELECT text, is_granted, note FROM asks WHERE session = ? AND call = ?";
        self.row(query, [session, call], |row| {
            Ok(StoredAsk { text: row.get(0)?, is_granted: row.get(1)?, note: row.get(2)? })
        })
    }

    /// Whether any session has recently requested a waiver. If none has, the hook need not read the transcript.
    pub fn has_waiver_requests(&self) -> Result<bool> {
        self.exists("SELECT 1 FROM asks WHERE text = ''", [])
    }

    /// Locks the plan's text. Locking a plan that had drifted makes the earlier reviews stale.
    pub fn set_lock(
        &mut self,
        session: &str,
        reference: &str,
        file: Option<&Path>,
        text: &str,
        now: Time,
    ) -> Result<()> {
        let upsert = "INSERT INTO locks VALUES (?1, ?2, ?3, ?4, ?5, 0, NULL, ?6) ON CONFLICT DO UPDATE
            SET text = ?4, hash = ?5, has_drifted = 0, stale_before = iif(has_drifted, ?6, stale_before), at = ?6";
        let file = file.map(Path::to_string_lossy);
        self.execute(upsert, params![session, reference, file, text, digest(text), millis(now)])
    }

    pub fn lock(&self, session: &str, reference: &str) -> Result<Option<Lock>> {
        let query = "SELECT hash, has_drifted, stale_before FROM locks WHERE session = ? AND reference = ?";
        self.row(query, [session, reference], |row| {
            Ok(Lock {
                hash: row.get(0)?,
                has_drifted: row.get(1)?,
                stale_before: row.get::<_, Option<i64>>(2)?.map(time),
            })
        })
    }

    pub fn locked_text(&self, session: &str, reference: &str) -> Result<Option<String>> {
        let query = "SELECT text FROM locks WHERE session = ? AND reference = ?";
        self.row(query, [session, reference], |row| row.get(0))
    }

    /// `hash` identifies the locked text that was compared, because another process may have replaced it since.
    pub fn set_drifted(&mut self, session: &str, hash: &str, has_drifted: bool, now: Time) -> Result<()> {
        let update = "UPDATE locks SET has_drifted = ?3, stale_before = iif(?3, stale_before, ?4) WHERE session = ?1 AND hash = ?2 AND has_drifted != ?3";
        self.execute_without_notifying(update, params![session, hash, has_drifted, millis(now)])
    }
}
