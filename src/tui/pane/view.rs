//! Draws the selected session's pane: its summary, its tabs and the open view.

use ratatui::layout::Rect;

use super::layout::{MAX_TEXT_WIDTH, PaneLayout, Tab};
use super::state::View;
use crate::config::theme::Role;
use crate::domain::session::Session;
use crate::tui::app::{App, Focus};
use crate::tui::sessions::facts;
use crate::tui::widgets::{Canvas, Row, Target, inset, narrow, page, scrolled, split};

/// The minimum spare width for showing a plan's outline beside it.
const OUTLINE: u16 = 18;
/// At this height or more, the session's full summary is shown.
const TALL_HEIGHT: u16 = 24;

pub fn draw(app: &App, layout: PaneLayout, canvas: &mut Canvas<'_>, area: Rect) {
    let (pane, cells, shown) = (&app.pane, usize::from(inset(area).width), app.pane.scroll.shown());
    canvas.targets.add(area, Target::Text);
    for (row, column, width, view) in layout.tabs {
        canvas.targets.add_span(inset(split(area, narrow(row)).1), column, width, Target::View(view));
    }
    let (top, body) = split(area, narrow(layout.head.len()));
    canvas.rows(inset(top), &layout.head);
    scrolled(canvas, body, &pane.text.rows, pane.scroll);
    for (row, link) in pane.text.links.iter().filter(|(row, _)| shown.contains(row)) {
        let line = split(body, narrow(row - shown.start)).1;
        canvas.targets.add_span(line, 0, cells, Target::Link(link.clone()));
    }
    if let (Some(cursor), Some(page)) = (layout.cursor, &pane.text.page) {
        page::mark(canvas, body, &pane.text.rows, shown.start, &cursor, &app.reader.sought);
        let x = body.x + narrow(cells.min(MAX_TEXT_WIDTH) + 4);
        let beside = Rect { x, ..body }.intersection(inset(body));
        if beside.width >= OUTLINE && page.plan.is_some() {
            canvas.rows(beside, &page::outline(page, pane.stop, beside.width.into()));
        }
    }
}

/// The rows above the text: the title, the summary and the tabs.
pub fn head(app: &App, session: &Session, showing: View, area: Rect) -> (Vec<Row>, Vec<Tab>) {
    let cells = usize::from(inset(area).width);
    // A plan, card or diff that is being read gets as many rows as possible.
    let is_read =
        matches!((app.focus, showing), (Focus::Reading, View::Plan | View::Decision | View::Changes));
    let roomy = area.height >= TALL_HEIGHT && !is_read;
    let (mut tabs, mut spans) = (Row::default(), Vec::new());

    for &view in View::offered(session, app.card().is_some()) {
        let tab = match view == showing {
            true => Row::of(format!("[{}]", view.name()), Role::Accent),
            false => Row::of(format!(" {} ", view.name()), Role::Muted),
        };
        spans.push((tabs.width(), tab.width(), view));
        tabs = tabs.then(tab);
    }
    let title = Row::of(session.place.project(), Role::Strong)
        .text(" · ", Role::Muted)
        .text(&session.name, Role::Base);
    let rule = |before: Row, after: Row| {
        let before = before.clipped(cells.saturating_sub(after.width() + 2));
        let length = cells.saturating_sub(before.width() + after.width());
        before.text("─".repeat(length), Role::Faint).then(after)
    };
    let facts = facts::rows(session, &app.ui, cells, roomy);
    let (head, tab_row, tab_column) = if roomy {
        let (tab_row, tabs) = (facts.len() + 2, rule(tabs.gap(1), Row::default()));
        ([vec![title.clipped(cells)], facts, vec![Row::default(), tabs, Row::default()]].concat(), tab_row, 0)
    } else {
        let column = cells.saturating_sub(tabs.width());
        let top = rule(Row::of("─ ", Role::Faint).then(title).gap(1), Row::default().gap(1).then(tabs));
        // These views need the space more than the summary does, so keep only its first line.
        let below = if matches!(showing, View::Decision | View::Changes | View::Cycle) {
            facts[..1].to_vec()
        } else {
            [facts, vec![Row::default()]].concat()
        };
        ([vec![top], below].concat(), 0, column)
    };
    (
        head,
        spans.into_iter().map(|(column, width, view)| (tab_row, tab_column + column, width, view)).collect(),
    )
}
