//! Prepares the pane for drawing, and records which rows of a request the frame will show.

use std::ops::Range;

use ratatui::layout::Rect;

use super::state::View;
use crate::domain::plan::comment::PlanComments;
use crate::domain::session::Session;
use crate::domain::session::detail::Detail;
use crate::tui::app::{App, Focus};
use crate::tui::dialog::state::{Dialog, Purpose};
use crate::tui::inbox::state::Drawn;
use crate::tui::sessions::{context, conversation, cycle, timeline};
use crate::tui::widgets::{Row, Text, inset};
use crate::tui::{evidence, inbox, plan};

/// The maximum text width. Longer lines are hard to read.
pub const MAX_TEXT_WIDTH: usize = 120;

/// A tab's row, first column and width within the pane, and its view.
pub type Tab = (usize, usize, usize, View);

pub struct PaneLayout {
    pub head: Vec<Row>,
    pub tabs: Vec<Tab>,
    /// The rows under the cursor, while the user reads a page.
    pub cursor: Option<Range<usize>>,
}

impl App {
    pub(crate) fn lay_out_pane(&mut self, area: Rect) -> Option<PaneLayout> {
        let session = &self.selected()?.clone();
        let showing = self.pane.view(session, self.card().is_some());
        let (head, tabs) = super::view::head(self, session, showing, area);
        let height = usize::from(area.height).saturating_sub(head.len());
        let measure = usize::from(inset(area).width).min(MAX_TEXT_WIDTH);
        self.render_pane(session, showing, measure);
        let (pane, dialog) = (&mut self.pane, self.layers.get());
        pane.apply_goal();
        pane.scroll_to_unread(measure, height);
        pane.scrolls_to_cursor |=
            matches!(dialog, Some(Dialog::Writing(own)) if matches!(own.purpose, Purpose::Comment(..)));
        let cursor =
            matches!(self.focus, Focus::Reading).then(|| pane.sync_cursor_and_scroll(height)).flatten();
        pane.scroll.window(pane.text.rows.len(), height);
        pane.unread = pane.shown_rows.record(&pane.text.passages, measure, &pane.scroll.shown());
        if let Some(card) = self.inbox.card.as_mut().filter(|_| showing == View::Decision) {
            card.drawn = if pane.unread.is_some() { Drawn::InPart } else { Drawn::Whole };
        }
        Some(PaneLayout { head, tabs, cursor })
    }

    fn render_pane(&mut self, session: &Session, showing: View, measure: usize) {
        let now = self.now;
        self.pane
            .file
            .take_if(|_| self.pane.showing.as_ref().is_some_and(|(shown, ..)| *shown != session.key));
        let (file, has_checklist) = (self.pane.file.clone(), self.shows_checklist());
        let own_card = self.inbox.card.as_ref().filter(|_| showing == View::Decision);
        self.pane.lay_out(session, showing, own_card, measure, |detail| match (showing, detail) {
            (View::Decision, _) if let Some(own) = own_card => {
                let none = PlanComments::default();
                let comments = detail.map_or(&none, |detail| &detail.plan_comments);
                let add_plan =
                    |text: &mut _, plan: &_, file| plan::view::add(text, plan, file, comments, true, measure);
                let mut text = inbox::card::render(own, comments, &self.keymap, now, measure, add_plan);
                if has_checklist {
                    let found = detail.and_then(|detail| detail.evidence.as_deref());
                    evidence::view::add_checklist(&mut text, found, own.turn_form.is_none(), measure);
                }
                text
            }
            (View::Cycle, _) => {
                session.cycle.as_ref().map(|cycle| cycle::render(cycle, false, measure)).unwrap_or_default()
            }
            (View::Decision, _) | (_, None) => Text::default(),
            (View::Conversation, Some(detail)) => conversation::render(&detail.conversation, measure),
            (View::Timeline, Some(detail)) => timeline::render(&detail.timeline, now, measure),
            (View::Context, Some(detail)) => context::render(detail, session, &self.ui, measure),
            (View::Plan, Some(detail)) => plan::view::render(detail, session, measure),
            (View::Changes, Some(Detail { evidence: None, .. })) => Text::note("Reading the diff…", measure),
            (View::Changes, Some(Detail { evidence: Some(found), plan_comments, .. })) => {
                match found.files.iter().find(|own| Some(&own.path) == file.as_ref()) {
                    Some(own) => evidence::diff::render(own, found, &plan_comments.on_code, measure),
                    None => evidence::view::render(found, &plan_comments.on_code, now, measure),
                }
            }
        });
    }
}
