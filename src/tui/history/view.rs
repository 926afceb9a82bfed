//! The list of past sessions, with the selected one's detail below or beside it.

use ratatui::layout::Rect;

use super::state::History;
use crate::config::theme::Role;
use crate::domain::history::PastSession;
use crate::text::units::count;
use crate::tui::app::App;
use crate::tui::widgets::{
    Canvas, Learned, Row, SIDE_BY_SIDE, Target, divided, inset, narrow, split, symbols, window,
};

/// The areas of the list and, once there are results, of the detail pane.
pub fn areas(app: &App, area: Rect) -> (Rect, Option<Rect>) {
    let Some(findings) = &app.search.findings else { return (area, None) };
    if area.width >= SIDE_BY_SIDE {
        let [list, _, detail] = divided(area, area.width / 2);
        return (list, Some(detail));
    }
    let (list, detail) = split(area, narrow(findings.hits.len().max(3) + 1).min(area.height * 2 / 5));
    (list, Some(detail))
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let (Some(findings), Some(History { query, cursor, top, .. })) = (&app.search.findings, app.layers.get())
    else {
        return canvas.row(inset(area), &Row::of("Reading transcripts…", Role::Muted));
    };
    let (heading, mut rest) = split(area, 1);
    let (shown, arrows) = window(*top, findings.hits.len(), rest.height.into(), Some(*cursor));
    canvas.learned.push(Learned::HistoryTop(shown.start));
    let sought = if query.is_empty() { String::new() } else { format!(" with \"{query}\"") };
    let progress = if findings.indexed < 1.0 {
        format!(" · reading transcripts, {:.0}%", findings.indexed * 100.0)
    } else {
        String::new()
    };
    let title = format!("  HISTORY · {}{sought}", count(findings.hits.len(), "session"));
    canvas.row(heading, &Row::of(title, Role::Muted).text(progress, Role::Base).then(arrows));
    let note = match (&findings.fault, findings.hits.is_empty() && findings.indexed >= 1.0) {
        (Some(fault), _) => {
            Row::of(format!("The index cannot be used, so delete ostler's cache: {fault}"), Role::Failure)
        }
        (None, true) if sought.is_empty() => {
            Row::of("Sessions appear here once they have ended.", Role::Base)
        }
        (None, true) => Row::of("No past session has all those words. Try fewer.", Role::Base),
        (None, false) => Row::default(),
    };
    canvas.rows(inset(inset(rest)), &note.wrapped(rest.width.saturating_sub(4).into()));
    for index in shown {
        let row = row(app, &findings.hits[index], index == *cursor, area.width.into());
        canvas.item(&mut rest, &[row], index == *cursor, Some(Target::Row(index)));
    }
}

fn row(app: &App, past: &PastSession, is_selected: bool, cells: usize) -> Row {
    let when = past.last.map(|last| last.with_timezone(app.now.offset())).map(|last| {
        last.format(if last.date_naive() == app.now.date_naive() {
            "%H:%M"
        } else if (app.now - last).num_days() < 300 {
            "%e %b"
        } else {
            "%b %y"
        })
        .to_string()
    });
    let is_lost = app.list.snapshot.lost.iter().any(|lost| lost.key == past.key);
    Row::default()
        .cell(if is_selected { symbols::CURSOR } else { "" }, 2, Role::Accent)
        .cell(when.unwrap_or_default(), 8, Role::Muted)
        .cell(past.place.project(), cells / 7, Role::Strong)
        .gap(1)
        .cell(past.place.branch.as_deref().unwrap_or_default(), cells / 7, Role::Muted)
        .gap(1)
        .text(if is_lost { "lost " } else { "" }, Role::Attention)
        .text(&past.title, if is_selected { Role::Accent } else { Role::Base })
        .spread(Row::of(format!(" {:<7}", past.key.home.agent.name()), Role::Muted), cells)
}
