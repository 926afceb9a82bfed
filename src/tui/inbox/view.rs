//! The inbox ("Needs you"), with a row for each decision.

use ratatui::layout::Rect;

use crate::config::theme::Role;
use crate::domain::inbox::decision::{Decision, Standing};
use crate::domain::inbox::request::{Act, Permission, Request};
use crate::domain::review::waiver::Waiver;
use crate::text::escape::visible;
use crate::text::markdown::without_marks;
use crate::text::units::{capitalized, elapsed};
use crate::text::width::width;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Panel, Row, Target, symbols, to_u16};

/// The width of a request's age.
const TIME: usize = 5;

/// The decisions that need the user and that a filter or the chosen project hides.
fn hidden(app: &App) -> usize {
    app.list.snapshot.needing_user() - app.list.inbox().iter().filter(|one| one.needs_user()).count()
}

/// The rows that the inbox needs inside its panel.
pub fn height(app: &App) -> u16 {
    to_u16(app.list.inbox().len())
}

pub fn lay_out(app: &mut App, area: Rect) {
    app.inbox.scroll.follow(
        app.list.inbox().len(),
        Panel::inner(area).height.into(),
        app.list.inbox_cursor(),
    );
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let (inbox, cursor, shown) = (app.list.inbox(), app.list.inbox_cursor(), app.inbox.scroll.shown());
    let title = if inbox.iter().any(|one| one.needs_user()) { "Needs you" } else { "Updates" };
    let below =
        if inbox[shown.end..].iter().any(|one| one.needs_user()) { " more" } else { " for your information" };
    let notes = [
        ("↑ ", shown.start, " more"),
        ("↓ ", inbox.len() - shown.end, below),
        ("", hidden(app), " filtered out"),
    ];
    let notes = notes.into_iter().filter(|(_, number, _)| *number > 0);
    let notes = notes.map(|(arrow, number, words)| Row::of(format!("{arrow}{number}{words}"), Role::Base));
    let panel = Panel::titled(title, cursor.is_some()).with_note(Row::joined(notes, &Row::blank(2)));
    let mut rest = canvas.panel(area, panel);
    canvas.targets.add(area, Target::List);
    let (cells, sessions) = (usize::from(rest.width), || app.list.sessions_in_inbox());
    let share = if sessions().all(|session| session.key.machine().is_local()) { 7 } else { 4 };
    let project =
        sessions().map(|session| width(&session.place.project())).max().unwrap_or(0).min(cells / share);
    let name = sessions().map(|session| width(&session.name)).max().unwrap_or(0).min(cells / 4);
    for index in shown {
        let row = row(app, &inbox[index], [project, name], cells);
        canvas.item(
            &mut rest,
            &[row],
            cursor == Some(index),
            Some(Target::Decision(inbox[index].id.clone())),
        );
    }
}

fn row(app: &App, decision: &Decision, [project, name]: [usize; 2], cells: usize) -> Row {
    let (mark, _, role) = symbols::decision(decision);
    let session = app.list.snapshot.session(&decision.session);
    let (strong, plain) =
        if decision.needs_user() { (Role::Strong, Role::Base) } else { (Role::Muted, Role::Muted) };
    let time = decision.since.map(|since| elapsed(app.now.to_utc() - since)).unwrap_or_default();
    let mut row = Row::of(format!(" {mark} "), role)
        .cell(app.list.snapshot.project(&decision.session), project, strong)
        .gap(2)
        .cell(session.map_or("", |session| &session.name), name, plain)
        .gap(2)
        .text(
            if session.is_some_and(|own| own.stale_since.is_some()) { "stale · " } else { "" },
            Role::Attention,
        )
        .text(if decision.is_guess { "~ " } else { "" }, Role::Muted);
    let request = request(decision);
    // If the text does not fit, the sentences before the question are dropped.
    let is_question =
        matches!(*decision.request, Request::Turn { asks: true, .. }) && !decision.is_contradicted;
    let is_cut = row.width() + width(&request) + TIME > cells;
    let last = request.rsplit_once(". ").filter(|(_, last)| is_question && is_cut && last.ends_with('?'));
    row = row.text(
        visible(last.map_or(&request, |(_, last)| last)),
        if role == Role::Failure { role } else { plain },
    );
    if let Some(asker) = &decision.asker {
        row = row.text(format!(" · {asker}"), Role::Muted);
    }
    row.spread(Row::of(format!("{time:>4} "), Role::Muted), cells)
}

/// Says what is asked in words that need no legend.
fn request(decision: &Decision) -> String {
    let summary = &decision.summary;
    if let (Standing::Sent, Some(done)) = (decision.standing, &decision.done) {
        return format!("{}: {summary}", done.what);
    }
    match &*decision.request {
        Request::Permission(Permission { act: Act::Run(_), .. }) => format!("Run {summary}?"),
        Request::Permission(_) => format!("Allow {summary}?"),
        Request::Plan(_) => match decision.history {
            Some((1, reviewed)) => format!("Approve the plan? {}", capitalized(&reviewed.to_string())),
            Some((version, reviewed)) => {
                format!("Approve plan version {version}? {}", capitalized(&reviewed.to_string()))
            }
            None => format!("Approve the plan? {summary}"),
        },
        Request::Waiver(Waiver::Overrule { .. }) => format!("Overrule the reviewer? {summary}"),
        Request::Waiver(Waiver::SkipReview { .. }) => format!("Skip a review? {summary}"),
        Request::Context { note: None } if decision.done.is_some() => {
            "About to compact, and no note yet".to_owned()
        }
        Request::Context { note: None } => "About to compact. Ask for a note?".to_owned(),
        Request::Drift(drift) => format!("The approved plan has changed: {}", drift.title),
        Request::Failure { .. } => format!("Failed: {summary}"),
        Request::Turn { asks: false, .. } if !decision.is_contradicted => {
            format!("Finished: {}", without_marks(summary))
        }
        Request::Turn { .. } => without_marks(summary),
        _ => summary.clone(),
    }
}
