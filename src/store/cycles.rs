//! The stored runs of each cycle file.

use std::path::Path;

use anyhow::{Context, Result};
use chrono::TimeDelta;
use rusqlite::params;

use super::{Store, millis};
use crate::domain::Time;
use crate::domain::cycle::{Run, RunStatus};

/// The number of runs that are kept for each file.
const RUNS: u32 = 50;
/// How long a run stays on the dashboard: first for a finished run, then for an unfinished one.
const SHOWN_FOR: [TimeDelta; 2] = [TimeDelta::days(1), TimeDelta::days(14)];

impl Store {
    pub fn keep_run(&mut self, run: &Run, resume_point: &str, now: Time) -> Result<()> {
        let (file, text) = (run.file.to_string_lossy(), serde_json::to_string(run)?);
        self.write(|store| {
            let values = params![file, millis(run.began), text, resume_point, run.status == RunStatus::Interrupted, run.status == RunStatus::Finished, millis(now)];
            store.execute("REPLACE INTO cycles VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
            store.execute("UPDATE cycles SET is_cleared = 1 WHERE file = ? AND began != ?", params![file, millis(run.began)])?;
            let old = "DELETE FROM cycles WHERE file = ?1 AND began NOT IN (SELECT began FROM cycles WHERE file = ?1 ORDER BY began DESC LIMIT ?2)";
            store.execute(old, params![file, RUNS]).map(drop)
        })
    }

    /// The file's runs, oldest first.
    pub fn runs(&self, file: &Path) -> Result<Vec<Run>> {
        let query = "SELECT run FROM cycles WHERE file = ? ORDER BY began";
        let texts: Vec<String> = self.rows(query, [file.to_string_lossy()], |row| row.get(0))?;
        let runs = texts.iter().map(|text| serde_json::from_str(text));
        runs.collect::<Result<_, _>>().context("a run of a cycle in the store cannot be read")
    }

    /// The resume point of the file's latest run.
    pub fn resume_point(&self, file: &Path) -> Result<Option<String>> {
        let query = "SELECT bookmark FROM cycles WHERE file = ? ORDER BY began DESC";
        self.row(query, [file.to_string_lossy()], |row| row.get(0))
    }

    /// The cycle files that the dashboard shows, each with a stamp that changes whenever its run does.
    pub fn shown_cycles(&self, now: Time) -> Result<Vec<(String, [i64; 2])>> {
        let query =
            "SELECT file, at, length(run) FROM cycles WHERE NOT is_cleared AND at > iif(is_finished, ?, ?)";
        self.rows(query, SHOWN_FOR.map(|span| millis(now - span)), |row| {
            Ok((row.get(0)?, [row.get(1)?, row.get(2)?]))
        })
    }

    pub fn clear_cycle(&mut self, file: &Path) -> Result<()> {
        self.execute("UPDATE cycles SET is_cleared = 1 WHERE file = ?", [file.to_string_lossy()])
    }
}
