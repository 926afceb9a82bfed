//! The list of past sessions, with the selected one's detail below or beside it.

use ratatui::layout::Rect;

use super::state::History;
use crate::config::theme::Role;
use crate::domain::history::PastSession;

use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Panel, Row, SIDE_BY_SIDE, Target, inset, split, to_u16};

/// The least width of the list, and of the pane beside it.
const NARROWEST: u16 = 56;
/// The rows that the pane keeps when the list above it has all the room that it can get.
const LOWEST_PANE: u16 = 4;

/// Returns the areas of the list and, once a session is selected, of the detail pane.
pub fn lay_out(app: &mut App, area: Rect) -> (Rect, Option<Rect>) {
    let (hits, division) = (app.hits().len(), app.split);
    let Some(history) = app.layers.get_mut::<History>() else { return (area, None) };
    let (list, detail) = if hits == 0 {
        (area, None)
    } else if area.width >= SIDE_BY_SIDE {
        let width = division.share(area.width / 2, NARROWEST, area.width - NARROWEST);
        (Rect { width, ..area }, Some(Rect { x: area.x + width, width: area.width - width, ..area }))
    } else {
        let room = division.share(area.height / 3, 1, area.height.saturating_sub(LOWEST_PANE + 1));
        let list = split(area, to_u16(hits).min(room) + 2).0;
        // Stacked panels share an edge.
        (list, Some(split(area, list.height.saturating_sub(1)).1))
    };
    history.scroll.follow(hits, Panel::inner(list).height.into(), Some(history.cursor));
    (list, detail)
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let mut panel = Panel::titled("Past sessions", true);
    let (Some(findings), Some(History { query, cursor, scroll, .. })) =
        (&app.search.findings, app.layers.get())
    else {
        let inner = inset(canvas.panel(area, panel));
        return canvas.row(inner, &Row::of("Reading transcripts…", Role::Muted));
    };
    let filter = if query.is_empty() { String::new() } else { format!(" with \"{query}\"") };
    panel.title = panel.title.text(format!(" · {}{filter}", findings.hits.len()), Role::Muted);
    let progress =
        (findings.indexed < 1.0).then(|| format!("reading transcripts, {:.0}%", findings.indexed * 100.0));
    let note = Row::of(progress.unwrap_or_default(), Role::Base).then(scroll.arrows());
    let mut rest = canvas.panel(area, panel.with_note(note));
    let note = match (&findings.fault, findings.hits.is_empty() && findings.indexed >= 1.0) {
        (Some(fault), _) => &format!("The index cannot be used, so delete ostler's cache: {fault}"),
        (None, true) if query.is_empty() => "Sessions appear here once they have ended.",
        (None, true) => "No past session has all those words. Try fewer.",
        (None, false) => "",
    };
    let note = Row::of(note, if findings.fault.is_some() { Role::Failure } else { Role::Base });
    canvas.rows(inset(rest), &note.wrapped(inset(rest).width.into()));
    for index in scroll.shown() {
        let row = row(app, &findings.hits[index], rest.width.into());
        canvas.item(&mut rest, &[row], index == *cursor, Some(Target::Row(index)));
    }
}

fn row(app: &App, past: &PastSession, cells: usize) -> Row {
    let when = past.last.map(|last| last.with_timezone(app.now.offset())).map(|last| match app.now - last {
        _ if last.date_naive() == app.now.date_naive() => last.format("%H:%M").to_string(),
        age if age.num_days() < 300 => last.format("%e %b").to_string(),
        _ => last.format("%b %Y").to_string(),
    });
    let is_lost = app.list.snapshot.lost.iter().any(|lost| lost.key == past.key);
    Row::blank(1)
        .cell(when.unwrap_or_default(), 9, Role::Muted)
        .cell(past.place.project(), cells / 7, Role::Strong)
        .gap(1)
        .cell(past.place.branch.as_deref().unwrap_or_default(), cells / 7, Role::Muted)
        .gap(1)
        .text(if is_lost { "lost " } else { "" }, Role::Attention)
        .text(&past.title, Role::Base)
        .spread(Row::of(format!(" {:<7}", past.key.home.agent.name()), Role::Muted), cells)
}
