//! The detail pane's state: the open view of the selected session, its text and the scroll position.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use strum::{EnumIter, IntoEnumIterator};

use crate::domain::cycle::Cycle;
use crate::domain::evidence::Evidence;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::{Decision, DecisionId, Kind};
use crate::domain::plan::progress::Progress;
use crate::domain::plan::work::Phase;
use crate::domain::review::fresh::finding::FindingId;
use crate::domain::session::Session;
use crate::domain::session::detail::Detail;
use crate::domain::verification::VerifyStatus;
use crate::tui::inbox::state::{Card, Form};
use crate::tui::read_before_approve::{ShownRows, Unread};
use crate::tui::widgets::document::{Document, Link, Stop};
use crate::tui::widgets::{Row, Scroll, Text};

/// How many rows stay in view above a place that the cursor jumps to.
pub const ROWS_ABOVE_CURSOR: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, EnumIter)]
pub enum View {
    Decision,
    Live,
    Conversation,
    Timeline,
    Plan,
    Changes,
    Verify,
    Context,
    Cycle,
}

impl View {
    pub fn offered(session: &Session, has_card: bool) -> Vec<Self> {
        let is_offered = |view: &Self| match view {
            Self::Decision => has_card,
            Self::Verify => !session.verify.is_empty(),
            Self::Live => session.cycle.is_none() && session.process.is_some(),
            Self::Cycle => session.cycle.is_some(),
            _ => session.cycle.is_none(),
        };
        Self::iter().filter(is_offered).collect()
    }
}

/// Where to put the cursor once the rows have been laid out.
#[derive(Debug)]
pub enum Goal {
    Section(&'static str),
    Link(Link),
    Finding(FindingId),
    FirstHunk,
    LastHunk,
}

#[derive(Debug, Default)]
pub struct DetailPanel {
    /// The file whose diff is open in the Changes view.
    pub file: Option<PathBuf>,
    pub goal: Option<Goal>,
    /// The view that the user chose. If `None`, each session shows its most relevant view.
    chosen: Option<View>,
    detail: Option<Arc<Detail>>,
    /// Identifies the content that `scroll` applies to.
    showing: Option<(SessionKey, View, Option<DecisionId>, Option<PathBuf>)>,
    card: Option<(Arc<Decision>, Form)>,
    pub scroll: Scroll,
    pub(super) text: Text,
    /// The width that `text` was laid out for. `None` if it has to be laid out again.
    laid_out: Option<usize>,
    /// The session's progress at the last layout. The Plan and Context views show parts of it.
    progress: Option<Progress>,
    cycle: Option<Arc<Cycle>>,
    verify: VerifyStatus,
    /// The index of the stop under the cursor. `scrolls_to_cursor` is set while the view still has to scroll to it.
    pub stop: usize,
    pub(super) scrolls_to_cursor: bool,
    shown_rows: ShownRows,
    /// The rows of the last frame's text that have never been on screen.
    pub(super) unread: Option<Unread>,
    /// Whether a box floats over the pane. No row counts as shown meanwhile.
    pub(super) is_covered: bool,
    scrolls_to_unread: bool,
}

impl DetailPanel {
    pub fn set_detail(&mut self, detail: Arc<Detail>) {
        // Avoid laying out a long diff again each time the agent writes something.
        let is_same = |last: &Arc<Detail>| {
            last.session == detail.session
                && last.evidence == detail.evidence
                && last.plan_comments == detail.plan_comments
        };
        let stays =
            matches!(self.showing, Some((_, View::Changes, ..))) && self.detail.as_ref().is_some_and(is_same);
        (self.detail, self.laid_out) = (Some(detail), self.laid_out.filter(|_| stays));
    }

    /// Makes the next frame lay out the text again.
    pub fn invalidate(&mut self) {
        self.laid_out = None;
    }

    /// The evidence, once it has the diff.
    pub fn evidence(&self) -> Option<&Evidence> {
        self.checks().filter(|evidence| evidence.has_lines())
    }

    /// The evidence at any depth, for its checklist and test runs.
    pub fn checks(&self) -> Option<&Evidence> {
        let (detail, (shown, ..)) = (self.detail.as_ref()?, self.showing.as_ref()?);
        detail.evidence.as_deref().filter(|_| *shown == detail.session)
    }

    /// Scrolls as the last keys asked, and records which rows the frame shows. Returns the rows under the cursor.
    pub(super) fn lay_out(&mut self, cells: usize, height: usize, has_cursor: bool) -> Option<Range<usize>> {
        self.apply_goal();
        self.scroll_to_unread(cells, height);
        let cursor = if has_cursor { self.sync_cursor_and_scroll(height) } else { None };
        let shown = self.scroll.window(self.text.rows.len(), height);
        let shown = self.text.keeps_in_view.map_or(shown, |row| self.scroll.keep_in_view(row));
        let shown = if self.is_covered { 0..0 } else { shown };
        self.unread = self.shown_rows.record(&self.text.passages, cells, &shown);
        cursor
    }

    fn apply_goal(&mut self) {
        let Some(Document { stops, .. }) = &self.text.document else { return };
        let Some(goal) = self.goal.take() else { return };
        let found = match &goal {
            Goal::Section(name) => {
                stops.iter().position(|stop| stop.heading.is_some() && stop.passage.starts_with(name))
            }
            Goal::Link(link) => stops.iter().position(|stop| stop.link.as_ref() == Some(link)),
            Goal::Finding(id) => stops.iter().position(|stop| stop.findings.contains(id)),
            Goal::FirstHunk => stops.iter().position(|stop| stop.heading.is_some()),
            Goal::LastHunk => stops.iter().rposition(|stop| stop.heading.is_some()),
        };
        let context = if matches!(goal, Goal::Section(_)) { 0 } else { ROWS_ABOVE_CURSOR };
        self.scroll.move_top(found.map_or(0, |stop| stops[stop].rows.start.saturating_sub(context)));
        self.go_to_stop(found.unwrap_or(0));
    }

    /// The text's rows, for a view that builds them only once they are on screen.
    pub fn rows_mut(&mut self) -> &mut [Row] {
        &mut self.text.rows
    }

    /// How many rows of the request or plan in the last frame have never been on screen.
    pub fn unread_rows(&self) -> usize {
        self.unread.map_or(0, |unread| unread.rows)
    }

    /// Makes the next frame scroll to the first unread row.
    pub fn go_to_unread(&mut self) {
        self.scrolls_to_unread = true;
    }

    fn scroll_to_unread(&mut self, cells: usize, height: usize) {
        if std::mem::take(&mut self.scrolls_to_unread)
            && let Some(Unread { first_row, .. }) =
                self.shown_rows.record(&self.text.passages, cells, &(0..0))
        {
            // Also show the preceding text, for context.
            let context = if first_row < height / 2 { first_row } else { usize::from(height > 1) };
            self.scroll.jump_to(first_row.saturating_sub(context));
        }
    }

    pub fn document(&self, session: &SessionKey) -> Option<&Document> {
        self.showing.as_ref().filter(|(shown, ..)| shown == session)?;
        self.text.document.as_ref()
    }

    pub fn has_unsent_comments(&self, session: &SessionKey) -> bool {
        self.detail.as_ref().is_some_and(|detail| {
            let mut all = detail.plan_comments.comments.iter().chain(&detail.plan_comments.on_code);
            detail.session == *session && all.any(|comment| !comment.is_sent)
        })
    }

    pub fn go_to_stop(&mut self, stop: usize) {
        (self.stop, self.scrolls_to_cursor) = (stop, true);
    }

    /// Moves the cursor by `by` stops. A block that does not fit is scrolled through first.
    pub fn move_stop(&mut self, by: isize) {
        let shown = self.scroll.shown();
        let own = self.text.document.as_ref().and_then(|document| document.stops.get(self.stop));
        match own.filter(|_| !self.scrolls_to_cursor) {
            Some(own)
                if (by == 1 && own.rows.end > shown.end) || (by == -1 && own.rows.start < shown.start) =>
            {
                self.scroll.by(by)
            }
            _ if by < 0 && self.stop.saturating_add_signed(by) == 0 => {
                (self.stop, self.scrolls_to_cursor) = (0, false);
                self.scroll.by(isize::MIN);
            }
            _ => self.go_to_stop(self.stop.saturating_add_signed(by)),
        }
    }

    /// Scrolls to the cursor if it was moved, and otherwise moves the cursor into view. Returns the cursor's rows.
    fn sync_cursor_and_scroll(&mut self, height: usize) -> Option<Range<usize>> {
        let stops = &self.text.document.as_ref()?.stops;
        self.stop = self.stop.min(stops.len().checked_sub(1)?);
        if std::mem::take(&mut self.scrolls_to_cursor) {
            self.scroll.seek(&stops[self.stop].rows, height);
        }
        let shown = self.scroll.window(self.text.rows.len(), height);
        let is_shown = |stop: &Stop| stop.rows.end > shown.start && stop.rows.start < shown.end;
        if !is_shown(&stops[self.stop]) {
            self.stop = stops.iter().position(is_shown).unwrap_or(self.stop);
        }
        Some(stops[self.stop].rows.clone())
    }

    pub fn view(&self, session: &Session, has_card: bool) -> View {
        let awaits_approval = session.status.state.is_blocked()
            && session.progress.as_ref().is_some_and(|progress| progress.phase == Phase::Approval);
        match self.chosen.filter(|view| View::offered(session, has_card).contains(view)) {
            Some(view) => view,
            None if has_card => View::Decision,
            None if session.cycle.is_some() => View::Cycle,
            None if awaits_approval => View::Plan,
            None => View::Conversation,
        }
    }

    /// Closes the open file's diff. Returns whether one was open.
    pub fn close_file(&mut self) -> bool {
        self.file.take().map(|path| self.goal = Some(Goal::Link(Link::File(path, None)))).is_some()
    }

    pub fn close_file_of_other_session(&mut self, session: &SessionKey) {
        self.file.take_if(|_| self.showing.as_ref().is_some_and(|(shown, ..)| shown != session));
    }

    pub fn choose(&mut self, view: View) {
        (self.chosen, self.file) = (Some(view), None);
    }

    pub fn reset_view(&mut self) {
        (self.chosen, self.file) = (None, None);
    }

    pub fn switch_view(&mut self, session: &Session, has_card: bool, by: isize) {
        let views = View::offered(session, has_card);
        let at = views.iter().position(|view| *view == self.view(session, has_card)).unwrap_or(0);
        self.choose(views[(at + views.len()).saturating_add_signed(by) % views.len()]);
    }

    /// Calls `render` if the cached text is out of date. `card` is `Some` only for the Decision view.
    pub fn render_if_stale(
        &mut self,
        session: &Session,
        view: View,
        card: Option<&Card>,
        cells: usize,
        render: impl FnOnce(Option<&Detail>) -> Text,
    ) {
        let showing =
            Some((session.key.clone(), view, card.map(|card| card.decision.id.clone()), self.file.clone()));
        if self.showing != showing {
            // Start at the bottom, because the important part of a turn's last message is its end.
            let is_turn = card.is_some_and(|card| card.decision.kind() == Kind::Turn);
            self.scroll = if is_turn || matches!(view, View::Live | View::Conversation | View::Timeline) {
                Scroll::following()
            } else {
                Scroll::default()
            };
            (self.showing, self.text, self.laid_out, self.stop) = (showing, Text::default(), None, 0);
        }
        let card = card.map(|card| (Arc::clone(&card.decision), card.form.clone()));
        if matches!(view, View::Plan | View::Context) && self.progress != session.progress {
            (self.progress, self.laid_out) = (session.progress.clone(), None);
        }
        if view == View::Verify && self.verify != session.verify {
            (self.verify, self.laid_out) = (session.verify.clone(), None);
        }
        if self.cycle != session.cycle {
            (self.cycle, self.laid_out) = (session.cycle.clone(), None);
        }
        if self.laid_out.replace(cells) != Some(cells) || self.card != card {
            // The previous session's detail remains briefly after the cursor moves, and must not be shown.
            let text = render(self.detail.as_deref().filter(|detail| detail.session == session.key));
            let moved_on = (text.focus != self.text.focus).then(|| text.focus.unwrap_or(0));
            self.scroll.move_top(moved_on.unwrap_or_else(|| text.matching(&self.text, self.scroll.top())));
            (self.text, self.card) = (text, card);
        }
    }
}
