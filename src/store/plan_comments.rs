//! The versions of a plan that the user has read, and their comments on them.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params;

use super::{Store, millis};
use crate::domain::Time;
use crate::domain::comment::Comment;
use crate::domain::identity::digest;

/// A piece of work is identified by its session and its number within that session.
impl Store {
    pub fn note_read(&mut self, (session, work): (&str, usize), text: &str, now: Time) -> Result<()> {
        let insert = "REPLACE INTO versions (session, work, hash, text, at) VALUES (?, ?, ?, ?, ?)";
        self.execute_without_notifying(insert, params![session, work, digest(text), text, millis(now)])
    }

    /// The hashes of the plan's versions, most recently read first.
    pub fn versions(&self, (session, work): (&str, usize)) -> Result<Vec<String>> {
        let query = "SELECT hash FROM versions WHERE session = ? AND work = ? ORDER BY id DESC LIMIT 20";
        self.rows(query, params![session, work], |row| row.get(0))
    }

    pub fn version(&self, session: &str, hash: &str) -> Result<Option<String>> {
        self.row("SELECT text FROM versions WHERE session = ? AND hash = ?", [session, hash], |row| {
            row.get(0)
        })
    }

    /// Replaces the unsent comment on the same block. An empty text deletes that comment.
    pub fn set_comment(&mut self, (session, work): (&str, usize), comment: &Comment) -> Result<()> {
        self.write_without_notifying(|store| {
            store.execute("DELETE FROM comments WHERE session = ? AND version = ? AND block IS ? AND NOT is_sent", params![session, comment.version, comment.block])?;
            let insert = "INSERT INTO comments (session, work, version, block, passage, text, is_sent) SELECT ?, ?, ?, ?, ?, ?6, 0 WHERE trim(?6, char(32, 9, 10)) != ''";
            store.execute(insert, params![session, work, comment.version, comment.block, comment.passage, comment.text]).map(drop)
        })
    }

    /// The comments on this work, and all unsent comments of the session.
    pub fn comments(&self, (session, work): (&str, usize)) -> Result<Vec<Comment>> {
        let query = "SELECT version, block, passage, text, is_sent FROM comments WHERE session = ? AND (work = ? OR NOT is_sent) ORDER BY block, id";
        self.rows(query, params![session, work], |row| {
            Ok(Comment {
                version: row.get(0)?,
                block: row.get(1)?,
                passage: row.get(2)?,
                text: row.get(3)?,
                is_sent: row.get(4)?,
            })
        })
    }

    pub fn unsent_comments(&self, session: &str) -> Result<Vec<Comment>> {
        Ok(self.comments((session, 0))?.into_iter().filter(|comment| !comment.is_sent).collect())
    }

    /// The unsent comments that are sent with the answer to a plan.
    pub fn unsent_on_plan(&self, session: &str) -> Result<Vec<Comment>> {
        Ok(self.unsent_comments(session)?.into_iter().filter(|comment| !comment.is_on_code()).collect())
    }

    /// The number of unsent comments, keyed by session.
    pub fn unsent_counts(&self) -> Result<HashMap<String, u32>> {
        let query = "SELECT session, count(*) FROM comments WHERE NOT is_sent GROUP BY session";
        self.rows(query, [], |row| row.try_into())
    }

    /// A comment that was edited after it was sent stays unsent.
    pub fn mark_sent(&mut self, session: &str, comments: &[Comment]) -> Result<()> {
        let update =
            "UPDATE comments SET is_sent = 1 WHERE session = ? AND version = ? AND block IS ? AND text = ?";
        self.write(|store| {
            for comment in comments {
                store.execute(update, params![session, comment.version, comment.block, comment.text])?;
            }
            Ok(())
        })
    }
}
