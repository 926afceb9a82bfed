//! The list of past sessions, with the selected one's detail below or beside it.

use ratatui::layout::Rect;

use super::state::History;
use crate::config::theme::Role;
use crate::domain::history::PastSession;
use crate::text::units::count;
use crate::tui::app::App;
use crate::tui::pane;
use crate::tui::widgets::{Canvas, Row, SIDE_BY_SIDE, Target, inset, narrow, split, symbols, window};

pub fn draw(app: &mut App, canvas: &mut Canvas<'_>, area: Rect) {
    let (Some(findings), Some(history)) = (app.search.findings.clone(), app.layers.get_mut::<History>())
    else {
        return canvas.row(inset(area), &Row::of("Reading transcripts…", Role::Muted));
    };
    let (list, detail) = match area.width >= SIDE_BY_SIDE {
        true => (
            Rect { width: area.width / 2, ..area },
            Rect { x: area.x + area.width / 2 + 1, width: area.width - area.width / 2 - 1, ..area },
        ),
        false => split(area, narrow(findings.hits.len().max(3) + 1).min(area.height * 2 / 5)),
    };
    let (heading, mut rest) = split(list, 1);
    let (shown, arrows) =
        window(&mut history.top, findings.hits.len(), rest.height.into(), Some(history.cursor));
    let cursor = history.cursor;
    let sought =
        if history.query.is_empty() { String::new() } else { format!(" with \"{}\"", history.query) };
    let progress = if findings.indexed < 1.0 {
        format!(" · reading transcripts, {:.0}%", findings.indexed * 100.0)
    } else {
        String::new()
    };
    canvas.row(
        heading,
        &Row::of(format!("  HISTORY · {}{sought}", count(findings.hits.len(), "session")), Role::Muted)
            .text(progress, Role::Base)
            .then(arrows),
    );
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
        let own;
        (own, rest) = split(rest, 1);
        if index == cursor {
            canvas.fill(own, Role::Selection);
        }
        canvas.row(own, &row(app, &findings.hits[index], index == cursor, list.width.into()));
        app.targets.add(own, Target::Row(index));
    }
    pane::view::draw(app, canvas, detail);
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
