//! The main list (the inbox, then the sessions) and its cursor.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;

use super::arrangement::{Arrangement, Item};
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
    arrangement: Arrangement,
    inbox: Vec<Arc<Decision>>,
    items: Vec<Item>,
    /// The indexes of each project's sessions, and of those in `inbox`. Searching for them in each frame is too slow.
    projects: HashMap<String, Vec<usize>>,
    inbox_sessions: BTreeSet<usize>,
    /// An index into the rows of `inbox` followed by those of `items`.
    cursor: usize,
}

impl List {
    pub fn inbox(&self) -> &[Arc<Decision>] {
        &self.inbox
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn arrangement(&self) -> &Arrangement {
        &self.arrangement
    }

    pub fn session_of(&self, item: &Item) -> Option<&Session> {
        if let Item::Session(index) = item { self.snapshot.sessions.get(*index) } else { None }
    }

    pub fn project_of(&self, item: &Item) -> String {
        match item {
            Item::Session(index) => self.snapshot.sessions[*index].place.project(),
            Item::FoldedProject(project) => project.clone(),
        }
    }

    /// The sessions that have a row of their own.
    pub fn sessions(&self) -> impl Iterator<Item = &Session> + Clone {
        self.items.iter().filter_map(|item| self.session_of(item))
    }

    /// All live sessions of a project, whether or not they have a row.
    pub fn sessions_in(&self, project: &str) -> Vec<&Session> {
        self.projects
            .get(project)
            .into_iter()
            .flatten()
            .map(|index| &self.snapshot.sessions[*index])
            .collect()
    }

    /// The item's session, or all sessions of its folded project.
    pub fn sessions_of(&self, item: &Item) -> Vec<&Session> {
        self.session_of(item).map_or_else(|| self.sessions_in(&self.project_of(item)), |one| vec![one])
    }

    /// The sessions that have a decision in the inbox.
    pub fn sessions_in_inbox(&self) -> impl Iterator<Item = &Session> {
        self.inbox_sessions.iter().map(|index| &self.snapshot.sessions[*index])
    }

    pub fn rows(&self) -> usize {
        self.inbox.len() + self.items.len()
    }

    /// The session under the cursor, or the session of the decision under the cursor.
    pub fn selected(&self) -> Option<&Session> {
        match self.item_cursor() {
            Some(index) => self.session_of(self.items.get(index)?),
            None => self.snapshot.session(&self.inbox[self.cursor].session),
        }
    }

    /// The folded project under the cursor.
    pub fn folded_project(&self) -> Option<&str> {
        if let Item::FoldedProject(project) = self.items.get(self.item_cursor()?)? {
            Some(project)
        } else {
            None
        }
    }

    pub fn project(&self) -> Option<String> {
        self.folded_project().map(str::to_owned).or_else(|| Some(self.selected()?.place.project()))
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

    pub fn item_cursor(&self) -> Option<usize> {
        self.cursor.checked_sub(self.inbox.len())
    }

    pub fn filter(&self) -> &str {
        &self.arrangement.filter
    }

    pub fn show(&mut self, snapshot: Arc<Snapshot>) {
        let kept = self.item_cursor().and(self.selected()).map(|session| session.key.clone());
        self.change(kept, |list| {
            list.arrangement.follow(&list.snapshot, &snapshot);
            list.projects =
                snapshot.sessions.iter().map(|session| session.place.project()).zip(0..).into_group_map();
            list.snapshot = snapshot;
        });
    }

    pub fn arrange(&mut self, change: impl FnOnce(&mut Arrangement, &Snapshot)) {
        self.change(None, |list| change(&mut list.arrangement, &list.snapshot));
    }

    /// Gives the session a row, by undoing whatever hides it. Returns that row.
    pub fn reveal(&mut self, key: &SessionKey) -> Option<usize> {
        let session = self.snapshot.session(key)?.clone();
        self.change(Some(key.clone()), |Self { arrangement, .. }| {
            arrangement.folded.remove(&session.place.project());
            if !arrangement.includes(&session) {
                (arrangement.filter, arrangement.only_project) = Default::default();
            }
        });
        self.row_of(key)
    }

    /// Applies `change` and keeps the cursor on its item. If that was a decision that is now gone, the cursor moves to
    /// the decision's session, never to another session's request.
    fn change(&mut self, kept: Option<SessionKey>, change: impl FnOnce(&mut Self)) {
        let (decision, session) = (self.inbox.get(self.cursor).cloned(), self.selected().cloned());
        let (project, place) = (self.project(), self.item_cursor().unwrap_or(0));
        change(self);
        self.items = self.arrangement.items(&self.snapshot, kept.as_ref());
        let included =
            self.snapshot.sessions.iter().zip(0..).filter(|(session, _)| self.arrangement.includes(session));
        let included: HashMap<&SessionKey, usize> =
            included.map(|(session, index)| (&session.key, index)).collect();
        let with_session =
            |decision: &Arc<Decision>| Some((Arc::clone(decision), *included.get(&decision.session)?));
        (self.inbox, self.inbox_sessions) = self.snapshot.inbox().filter_map(with_session).unzip();
        let found = project.map(|project| {
            let is_successor = |item: &Item| match (self.session_of(item), &session) {
                (Some(new), Some(was)) => new.key == was.key || new.replaces(was),
                _ => self.project_of(item) == project,
            };
            let item = || self.items.iter().position(is_successor).unwrap_or(place) + self.inbox.len();
            decision
                .and_then(|was| self.row_of_decision(&was.id))
                .or_else(|| self.row_of(&session.as_ref()?.key))
                .unwrap_or_else(item)
        });
        self.move_to(found.unwrap_or(0));
    }

    pub fn row_of(&self, key: &SessionKey) -> Option<usize> {
        let is_own = |item| self.session_of(item).is_some_and(|session| session.key == *key);
        Some(self.inbox.len() + self.items.iter().position(is_own)?)
    }

    pub fn row_of_folded(&self, project: &str) -> Option<usize> {
        let is_own = |item: &Item| matches!(item, Item::FoldedProject(own) if own == project);
        Some(self.inbox.len() + self.items.iter().position(is_own)?)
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
        self.next_decision(|decision| decision.standing != Standing::Sent)
    }

    /// The row of the first wanted decision after the cursor, wrapping around.
    pub fn next_decision(&self, is_wanted: impl Fn(&Decision) -> bool) -> Option<usize> {
        let open = (0..self.inbox.len()).filter(|row| *row != self.cursor && is_wanted(&self.inbox[*row]));
        open.min_by_key(|row| (*row < self.cursor, *row))
    }
}
