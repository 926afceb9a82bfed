//! The inbox ("Needs you"), with a row for each decision.

use ratatui::layout::Rect;

use crate::config::theme::Role;
use crate::domain::inbox::decision::{Decision, Standing, Urgency};
use crate::text::escape::visible;
use crate::text::units::elapsed;
use crate::text::width::width;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Row, Target, narrow, split, symbols};

const KIND: usize = 14;

/// The height that the inbox needs, limited to `most`.
pub fn height(app: &App, most: u16) -> u16 {
    match app.list.inbox().len() {
        0 => 0,
        count => narrow(1 + count).min(most.max(2)),
    }
}

pub fn lay_out(app: &mut App, area: Rect) {
    app.inbox.scroll.follow(
        app.list.inbox().len(),
        area.height.saturating_sub(1).into(),
        app.list.inbox_cursor(),
    );
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let (heading, mut rest) = split(area, 1);
    let (inbox, cursor) = (app.list.inbox(), app.list.inbox_cursor());

    // The header's count leaves out these informational items.
    let informational = match inbox.iter().filter(|decision| !decision.needs_user()).count() {
        0 => String::new(),
        count => format!(" · {count} for your information"),
    };
    canvas.row(
        heading,
        &Row::of(format!("  NEEDS YOU{informational}"), Role::Muted).then(app.inbox.scroll.arrows()),
    );
    canvas.targets.add(area, Target::List);
    let widest =
        app.list.snapshot.sessions.iter().map(|session| width(&session.place.project())).max().unwrap_or(0);
    let project = widest.min(usize::from(area.width) / 5) + 2;
    for index in app.inbox.scroll.shown() {
        let (decision, is_selected) = (&inbox[index], cursor == Some(index));
        let row = row(app, decision, is_selected, project, area.width.into());
        canvas.item(&mut rest, &[row], is_selected, Some(Target::Decision(decision.id.clone())));
    }
}

fn row(app: &App, decision: &Decision, selected: bool, project: usize, cells: usize) -> Row {
    let (mark, word, role) = symbols::decision(decision);
    let is_quiet = decision.standing == Standing::Sent || decision.urgency() == Urgency::Informational;
    let summary = match (selected, is_quiet) {
        (true, _) => Role::Accent,
        (false, true) => Role::Muted,
        (false, false) => Role::Base,
    };
    let time = decision.since.map(|since| elapsed(app.now.to_utc() - since)).unwrap_or_default();
    let mut row = Row::blank(2)
        .cell(format!("{mark} {word}"), KIND, role)
        .cell(app.list.snapshot.project(&decision.session), project - 1, Role::Strong)
        .text(if decision.is_guess { " ~" } else { " " }, Role::Muted)
        .text(visible(&decision.description()), summary);
    if let Some(asker) = &decision.asker {
        row = row.text(format!(" · {asker}"), Role::Muted);
    }
    row.spread(Row::of(format!("{time:>5} "), Role::Muted), cells)
}
