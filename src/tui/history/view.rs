//! The list of past sessions, with the selected one's detail below or beside it.

use ratatui::layout::Rect;

use super::state::History;
use crate::config::theme::Role;
use crate::domain::history::PastSession;
use crate::text::units::count;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Row, SIDE_BY_SIDE, Target, divided, inset, narrow, split};

/// Returns the areas of the list and, once there are results, of the detail pane.
pub fn lay_out(app: &mut App, area: Rect) -> (Rect, Option<Rect>) {
    let (Some(findings), Some(history)) = (&app.search.findings, app.layers.get_mut::<History>()) else {
        return (area, None);
    };
    let (list, detail) = if area.width >= SIDE_BY_SIDE {
        let [list, _, detail] = divided(area, area.width / 2);
        (list, detail)
    } else {
        split(area, narrow(findings.hits.len().max(3) + 1).min(area.height * 2 / 5))
    };
    history.scroll.follow(findings.hits.len(), list.height.saturating_sub(1).into(), Some(history.cursor));
    (list, Some(detail))
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let (Some(findings), Some(History { query, cursor, scroll, .. })) =
        (&app.search.findings, app.layers.get())
    else {
        return canvas.row(inset(area), &Row::of("Reading transcripts…", Role::Muted));
    };
    let (heading, mut rest) = split(area, 1);

    let filter = if query.is_empty() { String::new() } else { format!(" with \"{query}\"") };
    let progress =
        (findings.indexed < 1.0).then(|| format!(" · reading transcripts, {:.0}%", findings.indexed * 100.0));
    let title = format!("  HISTORY · {}{filter}", count(findings.hits.len(), "session"));
    let title = Row::of(title, Role::Muted).text(progress.unwrap_or_default(), Role::Base);
    canvas.row(heading, &title.then(scroll.arrows()));
    let note = match (&findings.fault, findings.hits.is_empty() && findings.indexed >= 1.0) {
        (Some(fault), _) => &format!("The index cannot be used, so delete ostler's cache: {fault}"),
        (None, true) if query.is_empty() => "Sessions appear here once they have ended.",
        (None, true) => "No past session has all those words. Try fewer.",
        (None, false) => "",
    };
    let note = Row::of(note, if findings.fault.is_some() { Role::Failure } else { Role::Base });
    canvas.rows(inset(inset(rest)), &note.wrapped(rest.width.saturating_sub(4).into()));
    for index in scroll.shown() {
        let row = row(app, &findings.hits[index], index == *cursor, area.width.into());
        canvas.item(&mut rest, &[row], index == *cursor, Some(Target::Row(index)));
    }
}

fn row(app: &App, past: &PastSession, is_selected: bool, cells: usize) -> Row {
    let when = past.last.map(|last| last.with_timezone(app.now.offset())).map(|last| match app.now - last {
        _ if last.date_naive() == app.now.date_naive() => last.format("%H:%M").to_string(),
        age if age.num_days() < 300 => last.format("%e %b").to_string(),
        _ => last.format("%b %y").to_string(),
    });
    let is_lost = app.list.snapshot.lost.iter().any(|lost| lost.key == past.key);
    Row::blank(2)
        .cell(when.unwrap_or_default(), 8, Role::Muted)
        .cell(past.place.project(), cells / 7, Role::Strong)
        .gap(1)
        .cell(past.place.branch.as_deref().unwrap_or_default(), cells / 7, Role::Muted)
        .gap(1)
        .text(if is_lost { "lost " } else { "" }, Role::Attention)
        .text(&past.title, if is_selected { Role::Accent } else { Role::Base })
        .spread(Row::of(format!(" {:<7}", past.key.home.agent.name()), Role::Muted), cells)
}
