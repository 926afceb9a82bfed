//! The screen that the Live view shows, and the session that has the keyboard.

use std::sync::Arc;

use super::fitting;
use crate::domain::identity::SessionKey;
use crate::domain::session::screen::Glyph;
use crate::protocol::Command;
use crate::protocol::live::LiveScreen;
use crate::tui::app::App;
use crate::tui::detail::state::View;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::Scroll;

#[derive(Default)]
pub struct LiveState {
    /// The session whose screen the engine was last asked for.
    watched: Option<SessionKey>,
    shown: Option<Arc<LiveScreen>>,
    /// The screen's rows, fitted to `cells` columns.
    pub(super) rows: Vec<Vec<Glyph>>,
    cells: Option<usize>,
    pub(super) passing: Option<Passing>,
}

/// Keys go to this session until the user takes them back, wherever the list's cursor moves meanwhile.
///
/// That holds even after the session has ended, because the rest of a sentence would act on the dashboard.
pub(super) struct Passing {
    pub session: SessionKey,
    pub title: String,
    pub scroll: Scroll,
    /// Whether the last frame showed the session's screen. No key is passed to a screen that the user has not seen.
    pub is_drawn: bool,
    /// Whether the key that began the passing may still be held down.
    pub is_starting: bool,
}

impl LiveState {
    /// `None` until the first capture of this session has arrived.
    pub(super) fn of(&self, session: &SessionKey) -> Option<&LiveScreen> {
        self.shown.as_deref().filter(|shown| shown.session == *session)
    }

    /// Fits the session's screen to the width. The error is what to show in its place.
    pub(super) fn lay_out(&mut self, session: &SessionKey, cells: usize) -> Result<(), String> {
        let screen = match self.shown.as_ref().filter(|shown| shown.session == *session) {
            Some(shown) => shown.screen.as_ref().map_err(|why| format!("There is no screen to show: {why}.")),
            None => Err("Reading its screen…".to_owned()),
        };
        match screen {
            Ok(screen) if self.cells.replace(cells) != Some(cells) => self.rows = fitting::fit(screen, cells),
            Ok(_) => {}
            Err(_) => (self.rows, self.cells) = Default::default(),
        }
        screen.map(drop)
    }
}

impl App {
    pub(crate) fn is_passing(&self) -> bool {
        self.live.passing.is_some()
    }

    /// Asks the engine for a screen only while one is shown.
    pub(crate) fn sync_live_query(&mut self) {
        let is_open = self.layers.screen() == UiLayer::Sessions && self.view() == Some(View::Live);
        let viewed = self.selected().filter(|_| is_open).map(|session| &session.key);
        let wanted = self.live.passing.as_ref().map(|passing| &passing.session).or(viewed).cloned();
        if self.live.watched != wanted {
            (self.live.watched, self.live.shown) = (wanted.clone(), None);
            self.issue(Command::WatchScreen(wanted));
        }
    }

    pub(crate) fn show_live_screen(&mut self, screen: Arc<LiveScreen>) {
        if self.live.watched.as_ref() == Some(&screen.session) {
            (self.live.shown, self.live.cells) = (Some(screen), None);
            self.mark_dirty();
        }
    }
}
