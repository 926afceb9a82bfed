//! The reviews that ostler ran for each session.

use std::collections::HashMap;

use anyhow::{Context, Result};
use rusqlite::{OptionalExtension, params};

use super::{Store, millis};
use crate::domain::Time;
use crate::domain::review::fresh::FreshReviews;

const QUERY: &str = "SELECT reviews FROM fresh_reviews WHERE session = ?";
const UNREADABLE: &str = "a session's reviews in the store cannot be read";

fn parse(text: Option<String>) -> Result<FreshReviews> {
    text.map_or_else(|| Ok(FreshReviews::default()), |text| serde_json::from_str(&text).context(UNREADABLE))
}

impl Store {
    pub fn fresh_reviews(&self, session: &str) -> Result<FreshReviews> {
        parse(self.row(QUERY, [session], |row| row.get(0))?)
    }

    /// The sessions that have reviews, each with a number that changes whenever they do.
    pub fn review_revisions(&self) -> Result<HashMap<String, i64>> {
        self.rows("SELECT session, revision FROM fresh_reviews", [], |row| row.try_into())
    }

    /// The reviews that have changed since `since`, by session.
    pub fn recent_reviews(&self, since: Time) -> Result<Vec<(String, FreshReviews)>> {
        let query = "SELECT session, reviews FROM fresh_reviews WHERE at >= ?";
        let rows: Vec<(String, Option<String>)> = self.rows(query, [millis(since)], |row| row.try_into())?;
        rows.into_iter().map(|(session, text)| Ok((session, parse(text)?))).collect()
    }

    /// Reads, changes and writes a session's reviews in one transaction, so that two processes cannot both take a step.
    pub fn change_reviews<T>(
        &mut self,
        session: &str,
        now: Time,
        change: impl FnOnce(&mut FreshReviews) -> T,
    ) -> Result<T> {
        let upsert = "INSERT INTO fresh_reviews VALUES (?1, 1, ?2, ?3)
            ON CONFLICT DO UPDATE SET revision = revision + 1, at = ?2, reviews = ?3";
        self.write(|store| {
            let stored = store.query_row(QUERY, [session], |row| row.get(0)).optional()?;
            let changed = parse(stored).and_then(|before| {
                let mut reviews = before.clone();
                let result = change(&mut reviews);
                Ok((result, (reviews != before).then(|| serde_json::to_string(&reviews)).transpose()?))
            });
            if let Ok((_, Some(text))) = &changed {
                store.execute(upsert, params![session, millis(now), text])?;
            }
            Ok(changed.map(|(result, _)| result))
        })?
    }
}
