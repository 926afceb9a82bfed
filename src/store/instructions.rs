//! Stored data on instruction files: the undo log, unsaved text, size history and last seen text.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;
use strum::AsRefStr;

use super::{Store, millis, time};
use crate::domain::Time;

/// The number of changes that can be undone.
const UNDO_DEPTH: i64 = 100;
/// The number of sizes that are kept for each file.
const HISTORY: i64 = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum ChangeStage {
    Making,
    Made,
    Undoing,
    Undone,
    Redoing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub id: i64,
    pub chars: u64,
    pub at: Time,
}

fn key(path: &Path) -> std::borrow::Cow<'_, str> {
    path.to_string_lossy()
}

impl Store {
    pub fn begin_change(&mut self, changeset: &str, now: Time) -> Result<i64> {
        self.write_durably(|store| {
            store.execute(
                "INSERT INTO changes (changeset, stage, at) VALUES (?, ?, ?)",
                params![changeset, ChangeStage::Making.as_ref(), millis(now)],
            )?;
            let id = store.last_insert_rowid();
            store.execute(
                "DELETE FROM changes WHERE id NOT IN (SELECT id FROM changes ORDER BY id DESC LIMIT ?)",
                [UNDO_DEPTH],
            )?;
            Ok(id)
        })
    }

    /// A `stage` of `None` deletes the change.
    pub fn set_stage(&mut self, change: i64, stage: Option<ChangeStage>) -> Result<()> {
        self.write_durably(|store| match stage {
            Some(stage) => {
                store.execute("UPDATE changes SET stage = ? WHERE id = ?", (stage.as_ref(), change))
            }
            None => store.execute("DELETE FROM changes WHERE id = ?", [change]),
        })
        .map(drop)
    }

    /// Sets the stage, and makes the change the latest, so that it is the next to be undone or redone.
    pub fn finish_change(&mut self, change: i64, stage: ChangeStage) -> Result<()> {
        let update = "UPDATE changes SET stage = ?, id = (SELECT max(id) + 1 FROM changes) WHERE id = ?";
        self.write_durably(|store| store.execute(update, (stage.as_ref(), change))).map(drop)
    }

    /// The latest change in `stage` for which `is_wanted` returns true.
    pub fn last_change(
        &self,
        stage: ChangeStage,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<(i64, String)>> {
        let query = "SELECT id, changeset FROM changes WHERE stage = ? ORDER BY id DESC";
        self.read(|store| {
            let mut statement = store.prepare(query)?;
            let mut rows =
                statement.query_map([stage.as_ref()], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))?;
            rows.find(|row| row.as_ref().map_or(true, |(_, changeset)| is_wanted(changeset))).transpose()
        })
    }

    /// A `text` of `None` deletes the unsaved text.
    pub fn keep_unsaved(&mut self, path: &Path, base: Option<&str>, text: Option<&str>) -> Result<()> {
        match text {
            Some(text) => self
                .execute_without_notifying("REPLACE INTO unsaved VALUES (?, ?, ?)", (key(path), base, text)),
            None => self.execute_without_notifying("DELETE FROM unsaved WHERE path = ?", [key(path)]),
        }
    }

    /// The file's text when it was edited (`None` if there was no file), and the unsaved text.
    pub fn unsaved(&self, path: &Path) -> Result<Option<(Option<String>, String)>> {
        let query = "SELECT base, text FROM unsaved WHERE path = ?";
        self.row(query, [key(path)], |row| row.try_into())
    }

    /// If the file is new to the store, this also stores `text` as its last seen text.
    pub fn note_size(&mut self, path: &Path, chars: u64, text: &str, now: Time) -> Result<()> {
        self.write_without_notifying(|store| {
            let insert = "INSERT INTO sizes (path, chars, at) SELECT ?1, ?2, ?3
                WHERE ?2 IS NOT (SELECT chars FROM sizes WHERE path = ?1 ORDER BY id DESC LIMIT 1)";
            store.execute(insert, params![key(path), chars, millis(now)])?;
            let trim = "DELETE FROM sizes WHERE path = ?1 AND id <= (SELECT id FROM sizes WHERE path = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
            store.execute(trim, params![key(path), HISTORY])?;
            store.execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", params![key(path), text, millis(now)]).map(drop)
        })
    }

    /// The file's recorded sizes, oldest first.
    pub fn sizes(&self, path: &Path) -> Result<Vec<Size>> {
        let query = "SELECT id, chars, at FROM sizes WHERE path = ? ORDER BY id";
        self.rows(query, [key(path)], |row| {
            Ok(Size { id: row.get(0)?, chars: row.get(1)?, at: time(row.get(2)?) })
        })
    }

    pub fn set_seen(&mut self, path: &Path, text: &str, now: Time) -> Result<()> {
        self.execute_without_notifying(
            "REPLACE INTO seen VALUES (?, ?, ?)",
            params![key(path), text, millis(now)],
        )
    }

    pub fn seen(&self, path: &Path) -> Result<Option<(String, Time)>> {
        let query = "SELECT text, at FROM seen WHERE path = ?";
        self.row(query, [key(path)], |row| Ok((row.get(0)?, time(row.get(1)?))))
    }
}
