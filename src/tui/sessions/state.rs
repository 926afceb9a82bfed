//! The main list (the inbox, then the sessions), with its filter and cursor.

use std::sync::Arc;

use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::{Decision, DecisionId, Standing};
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::tui::widgets::Scroll;

#[derive(Debug, Default)]
pub struct List {
    pub snapshot: Arc<Snapshot>,
    /// `false` until the first snapshot.
    pub is_loaded: bool,
    /// The scroll position of the sessions. The inbox has its own.
    pub scroll: Scroll,
    filter: String,
    inbox: Vec<Arc<Decision>>,
    /// The sessions that match the filter, as indices into the snapshot's sessions.
    shown: Vec<usize>,
    /// An index into the rows of `inbox` followed by those of `shown`.
    cursor: usize,
}

impl List {
    pub fn inbox(&self) -> &[Arc<Decision>] {
        &self.inbox
    }

    pub fn sessions(&self) -> impl ExactSizeIterator<Item = &Session> + Clone {
        self.shown.iter().map(|index| &self.snapshot.sessions[*index])
    }

    pub fn rows(&self) -> usize {
        self.inbox.len() + self.shown.len()
    }

    /// The session under the cursor, or the session of the decision under the cursor.
    pub fn selected(&self) -> Option<&Session> {
        match self.session_cursor() {
            Some(index) => self.sessions().nth(index),
            None => self.snapshot.session(&self.inbox[self.cursor].session),
        }
    }

    /// The decision under the cursor, or the most urgent decision of the session under the cursor.
    pub fn decision(&self) -> Option<&Arc<Decision>> {
        let is_selected =
            |own: &&Arc<Decision>| self.selected().is_some_and(|session| session.key == own.session);
        self.inbox.get(self.cursor).or_else(|| self.snapshot.decisions.iter().find(is_selected))
    }

    pub fn inbox_cursor(&self) -> Option<usize> {
        (self.cursor < self.inbox.len()).then_some(self.cursor)
    }

    pub fn session_cursor(&self) -> Option<usize> {
        self.cursor.checked_sub(self.inbox.len())
    }

    pub fn filter(&self) -> &str {
        &self.filter
    }

    pub fn show(&mut self, snapshot: Arc<Snapshot>) {
        self.change(|list| list.snapshot = snapshot);
    }

    pub fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        self.change(|list| edit(&mut list.filter));
    }

    /// Applies `change` and keeps the cursor on its item. If that was a decision that is now gone, the cursor moves to
    /// the decision's session, never to another session's request.
    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        let (decision, session) = (self.inbox.get(self.cursor).cloned(), self.selected().cloned());
        let place = self.session_cursor().unwrap_or(0);
        change(self);
        let (filter, sessions) = (self.filter.to_lowercase(), &self.snapshot.sessions);
        self.shown = (0..sessions.len()).filter(|index| matches(&sessions[*index], &filter)).collect();
        let is_shown =
            |decision: &&Arc<Decision>| self.sessions().any(|session| session.key == decision.session);
        self.inbox = self.snapshot.inbox().filter(is_shown).cloned().collect();
        let found = session.map(|was| {
            let successor = || {
                self.sessions().position(|session| session.replaces(&was)).unwrap_or(place) + self.inbox.len()
            };
            decision
                .and_then(|was| self.row_of_decision(&was.id))
                .or_else(|| self.row_of(&was.key))
                .unwrap_or_else(successor)
        });
        self.move_to(found.unwrap_or(0));
    }

    pub fn row_of(&self, key: &SessionKey) -> Option<usize> {
        Some(self.inbox.len() + self.sessions().position(|session| session.key == *key)?)
    }

    pub fn row_of_decision(&self, id: &DecisionId) -> Option<usize> {
        self.inbox.iter().position(|decision| decision.id == *id)
    }

    pub fn move_to(&mut self, row: usize) {
        self.cursor = row.min(self.rows().saturating_sub(1));
    }

    pub fn row_after(&self, rows: isize) -> usize {
        self.cursor.saturating_add_signed(rows)
    }

    /// The row of the next unanswered decision in the inbox, wrapping around.
    pub fn next_waiting(&self) -> Option<usize> {
        let open = (0..self.inbox.len())
            .filter(|row| *row != self.cursor && self.inbox[*row].standing != Standing::Sent);
        open.min_by_key(|row| (*row < self.cursor, *row))
    }
}

/// Whether every word of the filter appears in what the session's row shows.
fn matches(session: &Session, filter: &str) -> bool {
    if filter.is_empty() {
        return true;
    }
    let facts = [
        session.place.project(),
        session.name.clone(),
        session.place.branch.clone().unwrap_or_default(),
        session.key.home.agent.name().to_owned(),
        session.status.state.name().to_owned(),
        session.progress.as_ref().map(|progress| progress.label()).unwrap_or_default(),
    ];
    let facts = facts.join(" ").to_lowercase();
    filter.split_whitespace().all(|word| facts.contains(word))
}
