//! The History screen's state, and the recap of what happened while the user was away.

use std::sync::Arc;

use chrono::TimeDelta;

use crate::domain::history::{PastSession, Recap, SearchResults};
use crate::domain::session::Session;
use crate::domain::{Time, conversation};
use crate::protocol::Command;
use crate::tui::app::App;
use crate::tui::layer::{LayerState, UiLayer};
use crate::tui::widgets::Scroll;

/// The minimum time between two reports to the engine that the user is present.
const PRESENCE_INTERVAL: TimeDelta = TimeDelta::seconds(30);

#[derive(Debug, Default)]
pub struct History {
    pub query: String,
    pub cursor: usize,
    pub scroll: Scroll,
    /// Whether the screen was opened by a link, rather than by the user's own search.
    pub opened_by_link: bool,
    /// The session under the cursor. It is complete only after its transcript has been read.
    pub session: Option<Session>,
}

impl LayerState for History {
    const LAYER: UiLayer = UiLayer::History;
}

/// The search results, which outlive the screen: the Usage page and the repository picker also use them.
#[derive(Default)]
pub struct Search {
    pub findings: Option<Arc<SearchResults>>,
    sent_query: Option<String>,
}

#[derive(Default)]
pub struct Presence {
    reported_at: Option<Time>,
    /// The recap of the user's absence, and the time at which they came back.
    pub recap: Option<(Recap, Time)>,
}

impl App {
    pub(crate) fn hits(&self) -> &[Arc<PastSession>] {
        self.search.findings.as_ref().map_or(&[], |findings| &findings.hits)
    }

    pub(crate) fn past(&self) -> Option<&Arc<PastSession>> {
        self.hits().get(self.layers.get::<History>()?.cursor)
    }

    /// The words that the listed sessions were found by.
    pub(crate) fn history_search(&self) -> Option<conversation::search::Search> {
        self.layers.get::<History>().filter(|history| !history.opened_by_link)?;
        let search = conversation::search::Search::Words(self.search.findings.as_ref()?.query.clone());
        Some(search).filter(|search| !search.terms().is_empty())
    }

    /// Tells the engine which search query is on screen, if any. `is_needed` says that another feature shows the results.
    pub(crate) fn sync_history_query(&mut self, is_needed: bool) {
        let typed = self.layers.get::<History>().map(|history| history.query.clone());
        let query = typed.or_else(|| is_needed.then(String::new));
        if query != self.search.sent_query {
            self.search.sent_query.clone_from(&query);
            self.issue(Command::Browse(query));
        }
    }

    /// Shows search results. The cursor stays on its session, except that a new search starts at the top.
    pub fn take_findings(&mut self, findings: Arc<SearchResults>) {
        let is_same_search = self.search.findings.as_ref().is_some_and(|last| last.query == findings.query);
        let was = self.past().filter(|_| is_same_search).map(|past| &past.key);
        let row = findings.hits.iter().position(|past| Some(&past.key) == was).unwrap_or(0);
        self.search.findings = Some(findings);
        self.move_in_history(|_| row);
        self.mark_dirty();
    }

    /// Reports the user as present. The first key after an absence freezes the recap, which stays until it is read.
    pub(crate) fn note_presence(&mut self) {
        let now = self.now.to_utc();
        if self.presence.reported_at.is_none_or(|last| (now - last).abs() >= PRESENCE_INTERVAL) {
            self.presence.reported_at = Some(now);
            self.presence.recap =
                self.list.snapshot.recap.clone().map(|recap| (recap, now)).or(self.presence.recap.take());
            self.issue(Command::Present);
        }
    }

    /// The recap, with the time at which the absence ended, or the current time if it has not ended.
    pub(crate) fn recap(&self) -> Option<(&Recap, Time)> {
        let now = self.now.to_utc();
        let is_back = self.presence.reported_at.is_some_and(|at| (now - at).abs() < PRESENCE_INTERVAL * 2);
        let running = self.list.snapshot.recap.as_ref().filter(|_| !is_back).map(|recap| (recap, now));
        running.or(self.presence.recap.as_ref().map(|(recap, until)| (recap, *until)))
    }
}
