//! The History screen's state, and the recap of what happened while the user was away.

use std::sync::Arc;

use chrono::TimeDelta;

use super::app::{App, Focus, Page};
use super::dialog::Dialog;
use super::layer::{Layer, LayerState};
use crate::domain::command::Command;
use crate::domain::history::{Findings, PastSession};
use crate::domain::session::Session;
use crate::engine::Input;

/// The minimum time between two reports to the engine that the user is present.
const PRESENCE_INTERVAL: TimeDelta = TimeDelta::seconds(30);

#[derive(Debug, Default)]
pub struct History {
    pub query: String,
    pub cursor: usize,
    pub top: usize,
    /// Whether the screen was opened by a link, rather than by the user's own search.
    pub opened_by_link: bool,
    /// The session under the cursor. It is complete only after its transcript has been read.
    pub session: Option<Session>,
}

impl LayerState for History {
    const LAYER: Layer = Layer::History;
}

impl App {
    pub(super) fn toggle_history(&mut self) {
        self.focus = Focus::List;
        if self.layers.close::<History>().is_none() {
            self.layers.open(History::default());
            self.focus = Focus::Filter;
        }
        self.pane.reset_view();
    }

    /// Opens the History screen on the past session `id`. Esc returns to the previous screen.
    pub(super) fn open_past(&mut self, id: String) {
        self.layers.open(History { query: id, opened_by_link: true, ..History::default() });
        (self.findings, self.focus) = (None, Focus::List);
        self.pane.reset_view();
    }

    pub(super) fn hits(&self) -> &[Arc<PastSession>] {
        self.findings.as_ref().map_or(&[], |findings| &findings.hits)
    }

    pub(super) fn past(&self) -> Option<&Arc<PastSession>> {
        self.hits().get(self.layers.get::<History>()?.cursor)
    }

    /// Tells the engine which search query is on screen, if any. The Usage page and the repository picker also use one.
    pub(super) fn sync_history_query(&mut self) {
        let is_needed =
            self.page() == Some(Page::Usage) || matches!(self.layers.get(), Some(Dialog::Picker(_)));
        let query = self
            .layers
            .get::<History>()
            .map(|history| history.query.clone())
            .or_else(|| is_needed.then(String::new));
        if query != self.browsed {
            self.browsed.clone_from(&query);
            self.queue_input(Input::Browse(query));
        }
    }

    /// Shows search results. The cursor stays on its session, except that a new search starts at the top.
    pub fn take_findings(&mut self, findings: Arc<Findings>) {
        let was = self
            .past()
            .filter(|_| self.findings.as_ref().is_some_and(|last| last.query == findings.query))
            .map(|past| past.key.clone());
        let row = findings.hits.iter().position(|past| Some(&past.key) == was.as_ref()).unwrap_or(0);
        self.findings = Some(findings);
        self.move_in_history(|_| row);
        self.touch();
    }

    pub(super) fn move_in_history(&mut self, to: impl FnOnce(usize) -> usize) -> Option<()> {
        let (hits, history) = (&self.findings.as_ref()?.hits, self.layers.get_mut::<History>()?);
        history.cursor = to(history.cursor).min(hits.len().saturating_sub(1));
        let past = hits.get(history.cursor);
        if history.session.as_ref().map(|session| &session.key) != past.map(|past| &past.key) {
            history.session = past.map(|past| Session::unread(past));
        }
        Some(())
    }

    /// Reports the user as present. The first key after an absence freezes the recap, which stays until it is read.
    pub(super) fn note_presence(&mut self) {
        let now = self.now.to_utc();
        if self.was_present.is_none_or(|last| (now - last).abs() >= PRESENCE_INTERVAL) {
            self.was_present = Some(now);
            self.recap = self.list.snapshot.recap.clone().map(|recap| (recap, now)).or(self.recap.take());
            self.issue(Command::Present);
        }
    }

    /// The recap, with the time at which the absence ended, or the current time if it has not ended.
    pub(super) fn recap(&self) -> Option<(&crate::domain::history::Recap, crate::domain::Time)> {
        let is_back =
            self.was_present.is_some_and(|last| (self.now.to_utc() - last).abs() < PRESENCE_INTERVAL * 2);
        let running =
            self.list.snapshot.recap.as_ref().filter(|_| !is_back).map(|recap| (recap, self.now.to_utc()));
        running.or(self.recap.as_ref().map(|(recap, until)| (recap, *until)))
    }
}
