//! The user's answers, notes and drafts. An answer is claimed by storing it, which prevents a second one.

use std::collections::HashMap;

use anyhow::{Context, Result};
use chrono::TimeDelta;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Store, millis, time};
use crate::domain::Time;
use crate::domain::inbox::decision::{Decision, DecisionId};

/// How long an agent may take to confirm an answer. A second answer is refused during this time.
pub const CONFIRMATION_TIMEOUT: TimeDelta = TimeDelta::seconds(15);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredAnswer {
    pub number: i64,
    pub decision: DecisionId,
    pub reference: String,
    pub duplicates: Vec<String>,
    pub description: String,
    pub call: Option<CallLocation>,
    pub at: Time,
}

impl StoredAnswer {
    /// The start of the description, such as "Allowed".
    pub fn verb(&self) -> &str {
        self.description.split_once(':').map_or(&self.description, |(verb, _)| verb)
    }
}

/// The stored description of an answer.
pub struct AnswerEntry {
    /// Never includes the arguments of a command or tool.
    pub description: String,
    pub call: Option<CallLocation>,
}

/// The position in a transcript of the tool call that was answered.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct CallLocation {
    pub transcript: String,
    pub offset: u64,
    pub id: String,
    /// The placeholder that the description has instead of the call.
    pub stand_in: String,
}

/// The location is the last line of the `description` column. A new column would need a migration, and a hook
/// that has not been upgraded yet refuses a migrated store.
impl AnswerEntry {
    fn encode(&self) -> String {
        let call = self.call.as_ref().and_then(|call| serde_json::to_string(call).ok());
        call.map_or_else(|| self.description.clone(), |call| format!("{}\n{call}", self.description))
    }

    fn decode(column: String) -> Self {
        match column.rsplit_once('\n').map(|(text, call)| (text, serde_json::from_str(call))) {
            Some((text, Ok(call))) => Self { description: text.to_owned(), call: Some(call) },
            _ => Self { description: column, call: None },
        }
    }
}

/// The data that an answer passes to the waiting hooks.
#[derive(Default)]
pub struct ForHooks<'a> {
    pub replies: Vec<(i64, String)>,
    pub note: Option<&'a str>,
    /// The ids of identical calls. The reply may answer any of them.
    pub duplicates: Vec<String>,
    /// Set when a plan or waiver is approved: the plan as shown, or empty for a waiver. The note is stored with it.
    pub grant: Option<&'a str>,
}

impl Store {
    /// Stores the answer and returns its id. Returns `None` if another answer came first or the hook has exited.
    pub fn claim(
        &mut self,
        decision: &Decision,
        entry: &AnswerEntry,
        hooks: &ForHooks<'_>,
        now: Time,
    ) -> Result<Option<i64>> {
        let (session, reference) = (decision.session.stored(), &decision.reference);
        let duplicates = hooks.duplicates.join(" ");
        if hooks.note.is_some() {
            self.folder.flag_notes(&session).context("the note cannot be kept for the agent")?;
        }
        self.write(|store| {
            let recent = "SELECT 1 FROM answers WHERE session = ? AND reference = ? AND abs(? - at) < ?";
            let timeout = CONFIRMATION_TIMEOUT.num_milliseconds();
if store.prepare(recent)?.exists(params![session, reference, millis(now), timeout])? {
                return Ok(None);
            }
            let mut told = 0;
            for (request, reply) in &hooks.replies {
                told += store.execute(
                    "UPDATE requests SET reply = ? WHERE id = ? AND reply IS NULL",
                    params![reply, request],
                )?;
            }
            if told == 0 && !hooks.replies.is_empty() {
                return Ok(None);
            }
            if let Some(text) = hooks.grant {
                store.execute(
                    "DELETE FROM locks WHERE session = ? AND reference = ?",
                    [&session, reference],
                )?;
                store.execute(
                    "REPLACE INTO asks VALUES (?, ?, ?, 1, ?, ?)",
                    params![session, reference, text, hooks.note, millis(now)],
                )?;
            } else if let Some(note) = hooks.note {
                store.execute(
                    "REPLACE INTO notes VALUES (?, ?, ?, ?, ?)",
                    params![session, reference, note, millis(now), duplicates],
                )?;
            }
            store.execute(
                "INSERT INTO answers (decision, session, reference, description, at, twins) VALUES (?, ?, ?, ?, ?, ?)",
                params![decision.id.0, session, reference, entry.encode(), millis(now), duplicates],
            )?;
            Ok(Some(store.last_insert_rowid()))
        })
    }

    pub fn reassign(&mut self, answer: i64, reference: &str) -> Result<()> {
        self.execute("UPDATE answers SET reference = ? WHERE id = ?", params![reference, answer])
    }

    /// Deletes an answer that was never delivered.
    pub fn retract(&mut self, answer: i64) -> Result<()> {
        self.execute("DELETE FROM answers WHERE id = ?", [answer])
    }

    /// The session's answers, oldest first.
    pub fn answers(&self, session: &str) -> Result<Vec<StoredAnswer>> {
        let query = "SELECT id, decision, reference, twins, description, at FROM answers WHERE session = ? ORDER BY id";
        self.rows(query, [session], |row| {
            let AnswerEntry { description, call } = AnswerEntry::decode(row.get(4)?);
            Ok(StoredAnswer {
                number: row.get(0)?,
                decision: DecisionId(row.get(1)?),
                reference: row.get(2)?,
                duplicates: row.get::<_, String>(3)?.split_whitespace().map(str::to_owned).collect(),
                description,
                call,
                at: time(row.get(5)?),
            })
        })
    }

    pub fn description_of(&self, decision_prefix: &str) -> Result<Option<String>> {
        let query =
            "SELECT description FROM answers WHERE substr(decision, 1, length(?1)) = ?1 ORDER BY id DESC";
        let column = self.row(query, [decision_prefix], |row| row.get(0))?;
        Ok(column.map(|column| AnswerEntry::decode(column).description))
    }

    /// Removes and returns the note for this call, or else the note for an identical call.
    pub fn take_note(&mut self, session: &str, call: &str) -> Result<Option<String>> {
        let query = "SELECT rowid, text FROM notes WHERE session = ?1 AND instr(' ' || call || ' ' || twins || ' ', ' ' || ?2 || ' ') ORDER BY call != ?2, rowid";
        while let Some((row, text)) =
            self.row(query, [session, call], |row| <(i64, String)>::try_from(row))?
        {
            let deleted = self
                .write_without_notifying(|store| store.execute("DELETE FROM notes WHERE rowid = ?", [row]));
            // Another call's hook may have taken the note. If the delete fails (full disk), risk sending it twice.
            if !matches!(deleted, Ok(0)) {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    pub fn keep_draft(&mut self, session: &str, text: &str) -> Result<()> {
        self.write_without_notifying(|store| match text {
            "" => store.execute("DELETE FROM drafts WHERE session = ?", [session]).map(drop),
            _ => store.execute("REPLACE INTO drafts VALUES (?, ?)", [session, text]).map(drop),
        })
    }

    /// The unsent drafts, keyed by session.
    pub fn drafts(&self) -> Result<HashMap<String, String>> {
        self.rows("SELECT session, text FROM drafts", [], |row| row.try_into())
    }
}
