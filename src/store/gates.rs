//! The gates that the user has lifted, and the hook's cache of each session's approved plan.

use std::path::PathBuf;

use anyhow::Result;
use rusqlite::params;

use super::{Store, millis};
use crate::domain::Time;
use crate::domain::evidence::gate::Gate;

/// The approved plan that is in force, as of byte `offset` of the transcript.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanInForce {
    /// The session under which the plan's lock is stored.
    pub holder: String,
    pub reference: String,
    pub file: Option<PathBuf>,
    pub offset: u64,
}

impl Store {
    pub fn set_lifted(&mut self, session: &str, gate: Gate, is_lifted: bool, now: Time) -> Result<()> {
        self.write(|store| {
            store.execute("DELETE FROM lifts WHERE session = ? AND gate = ?", [session, gate.name()])?;
            let values = params![session, gate.name(), millis(now), is_lifted];
            store.execute("INSERT INTO lifts SELECT ?, ?, ? WHERE ?", values).map(drop)
        })
    }

    pub fn is_lifted(&self, session: &str, gate: Gate) -> Result<bool> {
        self.exists("SELECT 1 FROM lifts WHERE session = ? AND gate = ?", [session, gate.name()])
    }

    pub fn cache_plan_in_force(&mut self, session: &str, plan: &PlanInForce, now: Time) -> Result<()> {
        let file = plan.file.as_ref().map(|file| file.to_string_lossy());
        let values = params![session, plan.holder, plan.reference, file, plan.offset, millis(now)];
        self.execute_without_notifying("REPLACE INTO standings VALUES (?, ?, ?, ?, ?, ?)", values)
    }

    pub fn plan_in_force(&self, session: &str) -> Result<Option<PlanInForce>> {
        self.row("SELECT * FROM standings WHERE session = ?", [session], |row| {
            Ok(PlanInForce {
                holder: row.get(1)?,
                reference: row.get(2)?,
                file: row.get::<_, Option<String>>(3)?.map(PathBuf::from),
                offset: row.get(4)?,
            })
        })
    }
}
