//! The changed files that the user has marked as read, and the versions of them that the user has seen.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use rusqlite::params;

use super::{Store, millis};
use crate::domain::Time;
use crate::domain::evidence::reading::{Look, ReadingRecord};

impl Store {
    /// Marks a version of the file as read. `None` removes the mark.
    pub fn mark_read(&mut self, session: &str, path: &str, version: Option<&str>, now: Time) -> Result<()> {
        let Some(version) = version else {
            let delete = "DELETE FROM read_files WHERE session = ? AND path = ?";
            return self.execute_without_notifying(delete, [session, path]);
        };
        let insert = "REPLACE INTO read_files (session, path, version, at) VALUES (?, ?, ?, ?)";
        self.execute_without_notifying(insert, params![session, path, version, millis(now)])
    }

    /// Also keeps the look before this one, so that what the user is reading stays on screen.
    pub fn note_look(&mut self, session: &str, path: &str, look: &Look, now: Time) -> Result<()> {
        let json = serde_json::to_string(look)?;
        self.write_without_notifying(|store| {
            let insert = "REPLACE INTO looks (session, path, version, look, at) VALUES (?, ?, ?, ?, ?)";
            store.execute(insert, params![session, path, look.version, json, millis(now)])?;
            let older =
                "SELECT id FROM looks WHERE session = ? AND path = ? ORDER BY id DESC LIMIT -1 OFFSET 2";
            store.execute(&format!("DELETE FROM looks WHERE id IN ({older})"), [session, path]).map(drop)
        })
    }

    pub fn reading_records(&self, session: &str) -> Result<BTreeMap<PathBuf, ReadingRecord>> {
        let pairs = |query| self.rows::<(String, String), Vec<_>>(query, [session], |row| row.try_into());
        let mut records = BTreeMap::<PathBuf, ReadingRecord>::new();
        for (path, version) in pairs("SELECT path, version FROM read_files WHERE session = ?")? {
            records.entry(path.into()).or_default().read_version = Some(version);
        }
        for (path, look) in pairs("SELECT path, look FROM looks WHERE session = ? ORDER BY id DESC")? {
            // Without a readable look, the file's whole diff is shown.
            records.entry(path.into()).or_default().looks.extend(serde_json::from_str(&look).ok());
        }
        Ok(records)
    }
}
