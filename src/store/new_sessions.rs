//! Each project's choices for a new session, the names that only ostler knows, and the replies of adoptions.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params;
use serde::de::DeserializeOwned;

use super::{Store, millis};
use crate::domain::Time;
use crate::domain::launch::AdoptionReply;
use crate::domain::new_session::ProjectChoices;

pub struct OwnName {
    pub name: String,
    /// The name that the agent had for the session at the time.
    pub replaces: Option<String>,
}

impl Store {
    pub fn set_project_choices(&mut self, choices: &ProjectChoices) -> Result<()> {
        let values = params![choices.folder.to_string_lossy(), serde_json::to_string(choices)?];
        self.execute_without_notifying("REPLACE INTO project_choices VALUES (?, ?)", values)
    }

    pub fn project_choices(&self) -> Result<Vec<ProjectChoices>> {
        self.documents("SELECT choices FROM project_choices")
    }

    pub fn set_own_name(&mut self, session: &str, own: &OwnName, now: Time) -> Result<()> {
        self.execute(
            "REPLACE INTO names VALUES (?, ?, ?, ?)",
            params![session, own.name, own.replaces, millis(now)],
        )
    }

    pub fn remove_own_name(&mut self, session: &str, name: &str) -> Result<()> {
        self.execute("DELETE FROM names WHERE session = ? AND name = ?", [session, name])
    }

    pub fn own_names(&self) -> Result<HashMap<String, OwnName>> {
        self.rows("SELECT session, name, replaces FROM names", [], |row| {
            Ok((row.get(0)?, OwnName { name: row.get(1)?, replaces: row.get(2)? }))
        })
    }

    pub fn set_adoption_reply(&mut self, reply: &AdoptionReply, now: Time) -> Result<()> {
        let values = params![reply.session.stored(), serde_json::to_string(reply)?, millis(now)];
        self.execute("REPLACE INTO adoption_replies VALUES (?, ?, ?)", values)
    }

    pub fn remove_adoption_reply(&mut self, session: &str) -> Result<()> {
        self.execute("DELETE FROM adoption_replies WHERE session = ?", [session])
    }

    pub fn adoption_replies(&self) -> Result<Vec<AdoptionReply>> {
        self.documents("SELECT reply FROM adoption_replies")
    }

    /// A row that another version wrote in another form is left out.
    fn documents<T: DeserializeOwned>(&self, query: &str) -> Result<Vec<T>> {
        let texts: Vec<String> = self.rows(query, [], |row| row.get(0))?;
        Ok(texts.iter().filter_map(|text| serde_json::from_str(text).ok()).collect())
    }
}
