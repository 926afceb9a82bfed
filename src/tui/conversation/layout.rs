//! Lays out the open conversation in the detail pane, and keeps the cursor and the scroll position on their entry.

use super::entries::{Activity, Part, Place};
use super::state::{ConversationState, Goal};
use crate::domain::conversation::search::Search;
use crate::domain::session::Session;
use crate::tui::app::{App, Focus};
use crate::tui::detail::state::View;
use crate::tui::widgets::Scroll;

/// The rows that are shown above a match.
const MATCH_CONTEXT: usize = 2;

impl App {
    pub(crate) fn lay_out_conversation(&mut self, session: &Session, cells: usize) {
        self.follow_selected_conversation();
        // The conversation has a search of its own.
        self.reader.search.clear();
        let (follows_end, cursor) = (self.follows_conversation_end(), self.conversation_cursor());
        let ConversationState { stack, layout, .. } = &mut self.conversation;
        let Some(open) = stack.last_mut() else { return };
        match follows_end {
            true => self.pane.scroll.by(isize::MAX),
            false => self.pane.scroll.jump_to(self.pane.scroll.top()),
        }
        let activity = Activity::of(session.status.state);
        if std::mem::take(&mut open.has_changed) || layout.activity != activity {
            self.pane.invalidate();
        }
        let mut is_new = false;
        self.pane.render_if_stale(session, View::Conversation, None, cells, |_| {
            is_new = true;
            layout.render(open, activity, cells)
        });
        if let Some(cursor) = cursor.filter(|_| is_new) {
            self.pane.stop = layout.stop_at(cursor);
        }
        let is_reading = matches!(self.focus, Focus::Reading);
        let is_at_match = open.folds.revealed.is_some();
        if follows_end && (is_reading || !is_at_match) {
            self.pane.stop = layout.last_stop();
        }
        let is_loaded = open.current_page().is_some();
        let goal = open.goal.take_if(|goal| match goal {
            Goal::Search(..) => false,
            Goal::Entry(_) | Goal::Return(..) => true,
            Goal::Start | Goal::End | Goal::Match(_) => is_loaded,
        });
        open.was_shown |= open.goal.is_none();
        goal.into_iter().for_each(|goal| self.go_in_conversation(goal));
    }

    fn go_in_conversation(&mut self, goal: Goal) {
        let terms = self.conversation_search_terms();
        let (layout, pane) = (&self.conversation.layout, &mut self.pane);
        let height = pane.scroll.shown().len();
        match goal {
            Goal::Start => {
                pane.scroll.jump_to(0);
                pane.stop = 0;
            }
            Goal::End => (pane.scroll, pane.stop) = (Scroll::following(), layout.last_stop()),
            Goal::Entry(place) => {
                pane.scroll.jump_to(pane.scroll.top());
                if pane.scroll.overflows() {
                    pane.scroll.seek(&layout.rows_of(place.entry), height);
                }
                pane.go_to_stop(layout.stop_at(place));
            }
            Goal::Return(place, top) => {
                pane.scroll.jump_to(top);
                pane.go_to_stop(layout.stop_at(place));
            }
            Goal::Match(id) => {
                let start = layout.rows_of(id).start;
                let row = layout.first_row_with(id, &terms).unwrap_or(start);
                let first = if row - start <= height / 2 { start } else { row };
                pane.scroll.jump_to(first.saturating_sub(MATCH_CONTEXT));
                pane.stop =
                    layout.stop_at(Place { entry: id, part: Part::Head }).max(layout.stop_at_row(row));
            }
            Goal::Search(..) => {}
        }
    }

    /// Whether new entries push the text up. They do while the end is on screen, unless the user reads above it.
    pub(super) fn follows_conversation_end(&self) -> bool {
        let layout = &self.conversation.layout;
        let has_later =
            self.conversation.open().and_then(|open| open.page.as_ref()).is_none_or(|page| page.has_later);
        !has_later
            && !layout.has_later
            && self.pane.scroll.shown().end >= layout.height
            && (!matches!(self.focus, Focus::Reading) || self.pane.stop >= layout.last_stop())
    }

    pub(super) fn conversation_cursor(&self) -> Option<Place> {
        self.conversation.layout.place(self.pane.stop)
    }

    /// The texts to mark in the pane, in lower case.
    pub(crate) fn conversation_search_terms(&self) -> Vec<String> {
        let open = self.conversation.open().filter(|_| self.view() == Some(View::Conversation));
        open.and_then(|open| open.query.search.as_ref()).map(Search::terms).unwrap_or_default()
    }
}
