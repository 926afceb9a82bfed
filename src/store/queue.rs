//! Queued messages, and each session's last interrupt.
//!
//! A message changes only if it is still as the caller read it, so two processes cannot both send it.

use anyhow::Result;
use rusqlite::types::Type;
use rusqlite::{Row, Transaction, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, millis, time};
use crate::domain::Time;
use crate::domain::session::queue::{Attempt, MessageId, QueuedMessage, Stage, Timing};

/// The session that a message is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipient {
    pub session: String,
    pub home: String,
    /// The project and the name, for when the session has ended.
    pub title: String,
    /// Identifies the process, which outlives `/clear` and changes on a restart.
    pub process: String,
}

fn encode(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn decode<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

/// Replaces the message with `new`, or deletes it. Returns false if it is no longer as in `old`.
fn replace(
    store: &Transaction<'_>,
    old: &QueuedMessage,
    new: Option<&QueuedMessage>,
) -> rusqlite::Result<bool> {
    let same = "SELECT 1 FROM queued WHERE id = ? AND text = ? AND timing = ? AND stage = ?";
    if !store.prepare(same)?.exists(params![old.id, old.text, encode(&old.timing)?, encode(&old.stage)?])? {
        return Ok(false);
    }
    match new {
        Some(new) => store.execute(
            "UPDATE queued SET text = ?, timing = ?, stage = ? WHERE id = ?",
            params![new.text, encode(&new.timing)?, encode(&new.stage)?, old.id],
        ),
        None => store.execute("DELETE FROM queued WHERE id = ?", [old.id]),
    }
    .map(|_| true)
}

impl Store {
    /// The messages of all sessions, in the order in which they are to be sent.
    pub fn queued(&self) -> Result<Vec<(Recipient, QueuedMessage)>> {
        let query = "SELECT session, home, title, process, id, text, at, timing, stage FROM queued ORDER BY position, id";
        self.rows(query, [], |row| {
            let recipient = Recipient {
                session: row.get(0)?,
                home: row.get(1)?,
                title: row.get(2)?,
                process: row.get(3)?,
            };
            let message = QueuedMessage {
                id: row.get(4)?,
                text: row.get(5)?,
                at: time(row.get(6)?),
                timing: decode(row, 7)?,
                stage: decode(row, 8)?,
                is_outdated: false,
            };
            Ok((recipient, message))
        })
    }

    /// Queues the text for all recipients or for none. Only a message for the end of a turn goes to the back.
    pub fn enqueue(&mut self, text: &str, to: &[(Recipient, Timing)], now: Time) -> Result<Vec<MessageId>> {
        let insert = "INSERT INTO queued (session, home, title, process, position, text, timing, stage, at)
            SELECT ?, ?, ?, ?, coalesce(iif(?, max(position) + 1, min(position) - 1), 0), ?, ?, ?, ? FROM queued";
        self.write(|store| {
            let add = |(to, timing): &(Recipient, Timing)| -> rusqlite::Result<MessageId> {
                let (is_last, timing, stage) =
                    (*timing == Timing::TurnEnd, encode(timing)?, encode(&Stage::Waiting)?);
                let Recipient { session, home, title, process } = to;
                store.execute(
                    insert,
                    params![session, home, title, process, is_last, text, timing, stage, millis(now)],
                )?;
                Ok(store.last_insert_rowid())
            };
            to.iter().map(add).collect()
        })
    }

    /// Changes or deletes a message. Returns false if another process has changed it first.
    pub fn change_queued(&mut self, old: &QueuedMessage, new: Option<&QueuedMessage>) -> Result<bool> {
        self.write(|store| replace(store, old, new))
    }

    /// Like [`Self::change_queued`], for a message whose attempt no longer counts. Its turn can release another.
    pub fn retract_attempt(&mut self, old: &QueuedMessage, new: Option<&QueuedMessage>) -> Result<bool> {
        self.write(|store| {
            let owner = "SELECT session FROM queued WHERE id = ? AND stage = ?";
            let release = format!("DELETE FROM queue_turns WHERE session IN ({owner}) AND turn = ?");
            let turn = old.stage.attempt().map(|attempt| &attempt.turn);
            store.execute(&release, params![old.id, encode(&old.stage)?, turn])?;
            replace(store, old, new)
        })
    }

    /// Records an attempt before anything is sent. Returns the message, unless another process came first.
    pub fn begin_attempt(
        &mut self,
        session: &str,
        message: &QueuedMessage,
        attempt: Attempt,
    ) -> Result<Option<QueuedMessage>> {
        let (turn, at) = (attempt.turn.clone(), millis(attempt.at));
        let sending = QueuedMessage { stage: Stage::Sending(attempt), ..message.clone() };
        let has_begun = self.write_durably(|store| {
            let used = "SELECT 1 FROM queue_turns WHERE session = ? AND turn = ?";
            let is_early =
                message.timing == Timing::TurnEnd && store.prepare(used)?.exists([session, &turn])?;
            if is_early || !replace(store, message, Some(&sending))? {
                return Ok(false);
            }
            store
                .execute("REPLACE INTO queue_turns VALUES (?, ?, ?)", params![session, turn, at])
                .map(|_| true)
        })?;
        Ok(has_begun.then_some(sending))
    }

    pub fn is_turn_used(&self, session: &str, turn: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM queue_turns WHERE session = ? AND turn = ?", [session, turn])
    }

    pub fn move_to_front(&mut self, id: MessageId) -> Result<()> {
        self.execute("UPDATE queued SET position = (SELECT min(position) - 1 FROM queued) WHERE id = ?", [id])
    }

    /// Gives messages to the session that has replaced the one that they were queued for.
    pub fn readdress(&mut self, ids: &[MessageId], to: &Recipient) -> Result<()> {
        let update = "UPDATE queued SET session = ?, title = ?, process = ? WHERE id = ?";
        self.write(|store| {
            ids.iter().try_for_each(|id| {
                store.execute(update, params![to.session, to.title, to.process, id]).map(drop)
            })
        })
    }

    /// The time of the session's last interrupt, and whether the agent confirmed it.
    pub fn last_interrupt(&self, session: &str) -> Result<Option<(Time, bool)>> {
        let query = "SELECT at, is_confirmed FROM interrupts WHERE session = ?";
        self.row(query, [session], |row| Ok((time(row.get(0)?), row.get(1)?)))
    }

    pub fn set_last_interrupt(&mut self, session: &str, last: Option<(Time, bool)>) -> Result<()> {
        match last {
            Some((at, is_confirmed)) => self.execute_without_notifying(
                "REPLACE INTO interrupts VALUES (?, ?, ?)",
                params![session, is_confirmed, millis(at)],
            ),
            None => self.execute_without_notifying("DELETE FROM interrupts WHERE session = ?", [session]),
        }
    }
}
