//! Draws the selected session's pane: its summary, its tabs and the open view.

use std::ops::Range;

use ratatui::layout::Rect;

use super::state::View;
use crate::config::theme::Role;
use crate::domain::session::Session;
use crate::text::units::elapsed;
use crate::tui::app::{App, Focus};
use crate::tui::dialog::state::InputKind;
use crate::tui::inbox::state::Drawn;
use crate::tui::layer::UiLayer;
use crate::tui::sessions::summary;
use crate::tui::steering;
use crate::tui::widgets::{Canvas, Panel, Row, Target, document, inset, split, to_u16};

/// The minimum spare width for showing a plan's outline beside it.
const OUTLINE: u16 = 18;
/// At this height or more, the session's full summary is shown.
const TALL_HEIGHT: u16 = 28;
/// In fewer rows than this, the view gets them all.
const LOWEST_WITH_HEAD: u16 = 8;
const LOWEST_WITH_QUEUE: u16 = 5;

/// The maximum text width. Longer lines are hard to read.
const MAX_TEXT_WIDTH: usize = 120;

pub struct PaneLayout {
    /// The session's summary, if it has a panel of its own above the view.
    summary: Vec<Row>,
    /// The panel of the view.
    area: Rect,
    /// The rows above the view's text.
    head: Vec<Row>,
    /// The rows under the cursor, while the user reads a document.
    cursor: Option<Range<usize>>,
}

pub fn text_width(app: &App, area: Rect) -> usize {
    let usual = usize::from(inset(Panel::inner(area)).width).min(MAX_TEXT_WIDTH);
    app.evidence.text_area(Panel::inner(area)).map_or(usual, |text| inset(text).width.into())
}

/// The result must be drawn, because its rows count as shown.
pub fn lay_out(app: &mut App, session: &Session, area: Rect) -> PaneLayout {
    let view = app.pane.view(session, app.card().is_some());
    let cells = usize::from(inset(Panel::inner(area)).width);
    // A view that is being read, and a diff, get as many rows as possible.
    let is_roomy = area.height >= TALL_HEIGHT
        && !matches!(app.focus, Focus::Reading)
        && !matches!(view, View::Live | View::Changes);
    let summary =
        if is_roomy { summary::rows(session, &app.ui, app.now.to_utc(), cells, true) } else { Vec::new() };
    let area = split(area, to_u16(summary.len() + usize::from(is_roomy))).1;
    let head = head(app, session, view, is_roomy, Panel::inner(area));
    let body = split(Panel::inner(area), to_u16(head.len())).1;
    let height = app.evidence.text_area(body).unwrap_or(body).height.into();
    app.pane.scrolls_to_cursor |= matches!(app.input_kind(), Some(InputKind::Comment(..)));
    app.pane.is_covered = app.layers.has(UiLayer::Palette);
    let has_cursor = matches!(app.focus, Focus::Reading) && !app.is_in_file_list();
    let cursor = app.pane.lay_out(text_width(app, area), height, has_cursor);
    app.lay_out_changes(body.height.into());
    if let Some(card) = app.inbox.card.as_mut().filter(|_| view == View::Decision) {
        card.drawn = if app.pane.unread.is_some() { Drawn::InPart } else { Drawn::Whole };
    }
    PaneLayout { summary, area, head, cursor }
}

pub fn draw(app: &App, session: &Session, layout: PaneLayout, canvas: &mut Canvas<'_>, area: Rect) {
    let name = Row::of(session.place.project(), Role::Strong)
        .text(" · ", Role::Muted)
        .text(&session.name, Role::Base);
    let add_subagent = |title: Row, name| title.text(" › ", Role::Muted).text(name, Role::Accent);
    let name = app.open_subagents().into_iter().fold(name, add_subagent);
    let mut panel = Panel { is_focused: matches!(app.focus, Focus::Reading), ..Panel::default() };
    if layout.summary.is_empty() {
        panel.footer = name.clipped(usize::from(area.width) * 3 / 4);
    } else {
        let own = split(area, to_u16(layout.summary.len() + 2)).0;
        let inner = canvas.panel(own, Panel { title: name, ..Panel::default() });
        canvas.rows(inset(inner), &layout.summary);
    }
    let area = canvas.panel(layout.area, panel);
    canvas.targets.add(area, Target::Text);
    draw_tabs(app, session, canvas, layout.area);
    let (pane, cells, shown) = (&app.pane, usize::from(inset(area).width), app.pane.scroll.shown());
    let (top, body) = split(area, to_u16(layout.head.len()));
    canvas.rows(inset(top), &layout.head);
    let body = app.draw_changes(canvas, body);
    canvas.scrolled(body, &pane.text.rows, pane.scroll);
    if app.view() == Some(View::Live) {
        app.paint_live_screen(canvas, inset(body), shown.clone());
    }
    for (row, link) in pane.text.links.iter().filter(|(row, _)| shown.contains(row)) {
        let line = split(body, to_u16(row - shown.start)).1;
        canvas.targets.add_span(line, 0, cells, Target::Link(link.clone()));
    }
    for term in app.conversation_search_terms() {
        document::highlight(canvas, body, &pane.text.rows, shown.start, &(0..0), &term);
    }
    if let (Some(cursor), Some(document)) = (layout.cursor, &pane.text.document) {
        document::highlight(canvas, body, &pane.text.rows, shown.start, &cursor, &app.reader.search);
        let x = body.x + to_u16(text_width(app, layout.area) + 4);
        let beside = Rect { x, ..body }.intersection(inset(body));
        if beside.width >= OUTLINE && document.plan.is_some() {
            canvas.rows(beside, &document::outline(document, pane.stop, beside.width.into()));
        }
    }
}

/// Draws the tabs on the panel's top edge. If they do not all fit, the first ones are dropped until the open one does.
fn draw_tabs(app: &App, session: &Session, canvas: &mut Canvas<'_>, area: Rect) {
    let (views, open) =
        (View::offered(session, app.card().is_some()), app.pane.view(session, app.card().is_some()));
    let tab = |view: &View| match *view == open {
        true => Row::of(format!("[{view}]"), Role::Accent),
        false => Row::of(format!(" {view} "), Role::Muted),
    };
    let (tabs, room) = (Vec::from_iter(views.iter().map(tab)), usize::from(area.width).saturating_sub(4));
    let at = views.iter().position(|view| *view == open).unwrap_or(0);
    let first =
        (0..at).find(|first| tabs[*first..=at].iter().map(Row::width).sum::<usize>() <= room).unwrap_or(at);
    let mut row = Row::default();
    for (index, tab) in tabs.into_iter().enumerate().skip(first) {
        if row.width() + tab.width() > room {
            break;
        }
        canvas.targets.add_span(area, 2 + row.width(), tab.width(), Target::Tab(index));
        row = row.then(tab);
    }
    canvas.label(area.x + 1, area.y, &row);
}

/// The rows above the text: what was done about the card, and what a pane with no summary panel has room for.
fn head(app: &App, session: &Session, view: View, has_summary: bool, area: Rect) -> Vec<Row> {
    let cells = usize::from(inset(area).width);
    let mut rows = match view {
        _ if has_summary || area.height < LOWEST_WITH_HEAD => Vec::new(),
        View::Live => Vec::new(),
        View::Cycle => summary::rows(session, &app.ui, app.now.to_utc(), cells, false),
        // These views need the space more than the summary does.
        View::Decision | View::Changes => Vec::from_iter(summary::track(session, app.now.to_utc(), cells)),
        _ => [summary::rows(session, &app.ui, app.now.to_utc(), cells, false), vec![Row::default()]].concat(),
    };
    if view != View::Live && area.height >= LOWEST_WITH_QUEUE {
        let before_gap = rows.iter().position(|row| row.width() == 0).unwrap_or(rows.len());
        rows.splice(before_gap..before_gap, steering::view::queue_rows(app, session, cells, has_summary));
    }
    let done = app.card().filter(|_| view == View::Decision).and_then(|card| card.decision.done.as_ref());
    rows.extend(done.map(|done| {
        Row::of(format!("{} {} ago", done.what, elapsed(app.now.to_utc() - done.at)), Role::Working)
            .clipped(cells)
    }));
    rows
}
