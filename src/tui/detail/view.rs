//! Draws the selected session's pane: its summary, its tabs and the open view.

use std::ops::Range;

use ratatui::layout::Rect;

use super::state::View;
use crate::config::theme::Role;
use crate::domain::session::Session;
use crate::tui::app::{App, Focus};
use crate::tui::dialog::state::InputKind;
use crate::tui::inbox::state::Drawn;
use crate::tui::sessions::summary;
use crate::tui::widgets::{Canvas, Row, Target, document, inset, narrow, split};

/// The minimum spare width for showing a plan's outline beside it.
const OUTLINE: u16 = 18;
/// At this height or more, the session's full summary is shown.
const TALL_HEIGHT: u16 = 24;

/// The maximum text width. Longer lines are hard to read.
const MAX_TEXT_WIDTH: usize = 120;

pub struct PaneLayout {
    /// The title, the summary and the tabs.
    head: Vec<Row>,
    tabs: Vec<Rect>,
    /// The rows under the cursor, while the user reads a document.
    cursor: Option<Range<usize>>,
}

pub fn text_width(area: Rect) -> usize {
    usize::from(inset(area).width).min(MAX_TEXT_WIDTH)
}

/// The result must be drawn, because its rows count as shown.
pub fn lay_out(app: &mut App, session: &Session, area: Rect) -> PaneLayout {
    let view = app.pane.view(session, app.card().is_some());
    let (head, tabs) = head(app, session, view, inset(area));
    let height = usize::from(area.height).saturating_sub(head.len());
    app.pane.scrolls_to_cursor |= matches!(app.input_kind(), Some(InputKind::Comment(..)));
    let cursor = app.pane.lay_out(text_width(area), height, matches!(app.focus, Focus::Reading));
    if let Some(card) = app.inbox.card.as_mut().filter(|_| view == View::Decision) {
        card.drawn = if app.pane.unread.is_some() { Drawn::InPart } else { Drawn::Whole };
    }
    PaneLayout { head, tabs, cursor }
}

pub fn draw(app: &App, layout: PaneLayout, canvas: &mut Canvas<'_>, area: Rect) {
    let (pane, cells, shown) = (&app.pane, usize::from(inset(area).width), app.pane.scroll.shown());
    canvas.targets.add(area, Target::Text);
    for (index, tab) in layout.tabs.into_iter().enumerate() {
        canvas.targets.add(tab.intersection(inset(area)), Target::Tab(index));
    }
    let (top, body) = split(area, narrow(layout.head.len()));
    canvas.rows(inset(top), &layout.head);
    canvas.scrolled(body, &pane.text.rows, pane.scroll);
    for (row, link) in pane.text.links.iter().filter(|(row, _)| shown.contains(row)) {
        let line = split(body, narrow(row - shown.start)).1;
        canvas.targets.add_span(line, 0, cells, Target::Link(link.clone()));
    }
    for term in app.conversation_search_terms() {
        document::highlight(canvas, body, &pane.text.rows, shown.start, &(0..0), &term);
    }
    if let (Some(cursor), Some(document)) = (layout.cursor, &pane.text.document) {
        document::highlight(canvas, body, &pane.text.rows, shown.start, &cursor, &app.reader.search);
        let x = body.x + narrow(text_width(area) + 4);
        let beside = Rect { x, ..body }.intersection(inset(body));
        if beside.width >= OUTLINE && document.plan.is_some() {
            canvas.rows(beside, &document::outline(document, pane.stop, beside.width.into()));
        }
    }
}

/// The rows above the text, and the area of each tab.
fn head(app: &App, session: &Session, showing: View, area: Rect) -> (Vec<Row>, Vec<Rect>) {
    let cells = usize::from(area.width);
    // A plan, card or diff that is being read gets as many rows as possible.
    let is_read =
        matches!((app.focus, showing), (Focus::Reading, View::Plan | View::Decision | View::Changes));
    let roomy = area.height >= TALL_HEIGHT && !is_read;
    let (mut tabs, mut spans) = (Row::default(), Vec::new());
    for view in View::offered(session, app.card().is_some()) {
        let tab = match view == showing {
            true => Row::of(format!("[{view}]"), Role::Accent),
            false => Row::of(format!(" {view} "), Role::Muted),
        };
        spans.push((tabs.width(), tab.width()));
        tabs = tabs.then(tab);
    }
    let title = Row::of(session.place.project(), Role::Strong)
        .text(" · ", Role::Muted)
        .text(&session.name, Role::Base);
    let add_subagent = |title: Row, name| title.text(" › ", Role::Muted).text(name, Role::Accent);
    let title = app.open_subagents().into_iter().fold(title, add_subagent);
    let rule = |before: Row, after: Row| {
        let before = before.clipped(cells.saturating_sub(after.width() + 2));
        let length = cells.saturating_sub(before.width() + after.width());
        before.text("─".repeat(length), Role::Faint).then(after)
    };
    let facts = summary::rows(session, &app.ui, cells, roomy);
    let (head, tab_row, tab_column) = if roomy {
        let (tab_row, tabs) = (facts.len() + 2, rule(tabs.gap(1), Row::default()));
        ([vec![title.clipped(cells)], facts, vec![Row::default(), tabs, Row::default()]].concat(), tab_row, 0)
    } else {
        let column = cells.saturating_sub(tabs.width());
        let top = rule(Row::of("─ ", Role::Faint).then(title).gap(1), Row::blank(1).then(tabs));
        // These views need the space more than the summary does, so keep only its first line.
        let below = if matches!(showing, View::Decision | View::Changes | View::Cycle) {
            facts[..1].to_vec()
        } else {
            [facts, vec![Row::default()]].concat()
        };
        ([vec![top], below].concat(), 0, column)
    };
    let tab = |(column, width)| {
        Rect::new(area.x + narrow(tab_column + column), area.y + narrow(tab_row), narrow(width), 1)
    };
    (head, spans.into_iter().map(tab).collect())
}
