//! Opens the History screen, and moves its cursor.

use super::state::History;
use crate::domain::session::Session;
use crate::tui::app::{App, Focus};

impl App {
    pub(crate) fn toggle_history(&mut self) {
        self.focus = Focus::List;
        if self.layers.close::<History>().is_none() {
            self.layers.open(History::default());
            self.focus = Focus::Filter;
        }
        self.pane.reset_view();
    }

    /// Opens the History screen on the past session `id`. Esc returns to the previous screen.
    pub(crate) fn open_past(&mut self, id: String) {
        self.layers.open(History { query: id, opened_by_link: true, ..History::default() });
        (self.search.findings, self.focus) = (None, Focus::List);
        self.pane.reset_view();
    }

    pub(crate) fn move_in_history(&mut self, to: impl FnOnce(usize) -> usize) -> Option<()> {
        let (hits, history) = (&self.search.findings.as_ref()?.hits, self.layers.get_mut::<History>()?);
        history.cursor = to(history.cursor).min(hits.len().saturating_sub(1));
        let past = hits.get(history.cursor);
        if history.session.as_ref().map(|session| &session.key) != past.map(|past| &past.key) {
            history.session = past.map(|past| Session::unread(past));
        }
        Some(())
    }
}
