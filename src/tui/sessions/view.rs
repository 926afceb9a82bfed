//! The list of sessions: two rows each where there is height for it, or else one.

use ratatui::layout::Rect;

use super::summary;
use crate::config::theme::Role;
use crate::domain::session::Session;
use crate::text::units::elapsed;
use crate::text::width::width;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Row, Target, meter, narrow, split, symbols};

/// The width of the cursor and a margin.
const GUTTER: usize = 2;
/// The width of `◆ waiting 14m` and a gap.
const STATE: usize = 15;
/// The width of the six checkpoint symbols and a space.
const TRACK: usize = 7;
const STEP_LABEL: usize = 11;
const AGENT: usize = 8;
const BAR: usize = 10;
/// The minimum useful widths of the name and the activity when they share a row.
const NAME: usize = 26;
const ACTIVITY: usize = 12;

/// Column widths, each including its gap. A column that does not fit has width 0.
struct Columns {
    two_rows: bool,
    /// The width of everything that identifies the session: its project, name and agent.
    identity: usize,
    project: usize,
    agent: usize,
    step_label: usize,
    bar: usize,
    total: usize,
}

impl Columns {
    fn new(app: &App, total: usize, two_rows: bool) -> Self {
        // Measure all sessions, even those filtered out, so that typing a filter does not shift the columns.
        let widest = |text: fn(&Session) -> String| {
            app.list.snapshot.sessions.iter().map(|session| width(&text(session))).max().unwrap_or(0)
        };
        let from = |needed: usize, cells: usize| if total >= needed { cells } else { 0 };
        let (step_label, bar) = (from(66, STEP_LABEL), from(78, BAR));
        let free = total.saturating_sub(GUTTER + STATE + TRACK + step_label + bar + meter::FIGURE_WIDTH + 1);
        let agent = if two_rows { from(78, AGENT) } else { from(120, AGENT) };
        let project =
            widest(|session| session.place.project() + if session.is_over_budget { " §" } else { "" })
                .min(free / 2)
                .max(4)
                + 2;
        let whole = project + widest(name) + 2 + agent;
        let identity = match two_rows {
            true => free.min(agent + 2 + widest(name).max(widest(place)).clamp(18, 36)),
            false if free < NAME + ACTIVITY => free,
            false => whole.min((free / 2).max(NAME)),
        };
        Self { two_rows, identity, project, agent, step_label, bar, total }
    }
}

fn name(session: &Session) -> String {
    format!("{}{}", session.name, if session.watch_only { " watch-only" } else { "" })
}

fn place(session: &Session) -> String {
    format!("{} {}", session.place.project(), session.place.branch.as_deref().unwrap_or_default())
}

/// The rows per session (1 to 3) in a list of `height` rows, including the heading. The third row is blank.
fn pitch(app: &App, height: u16) -> usize {
    (usize::from(height).saturating_sub(1) / app.list.snapshot.sessions.len().max(1)).clamp(1, 3)
}

/// The height that the list needs, limited to `most`.
pub fn height(app: &App, most: u16) -> u16 {
    narrow(1 + pitch(app, most).min(2) * app.list.snapshot.sessions.len()).min(most)
}

pub fn lay_out(app: &mut App, area: Rect) {
    let room = usize::from(area.height.saturating_sub(1)) / pitch(app, area.height);
    let (count, cursor) = (app.list.sessions().len(), app.list.session_cursor());
    app.list.scroll.follow(count, room, cursor);
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let pitch = pitch(app, area.height);
    let columns = Columns::new(app, area.width.into(), pitch > 1);
    let (heading, mut rest) = split(area, 1);
    let (cursor, shown) = (app.list.session_cursor(), app.list.scroll.shown());
    canvas.row(heading, &headings(app, &columns));
    canvas.targets.add(area, Target::List);
    for (index, session) in app.list.sessions().enumerate().take(shown.end).skip(shown.start) {
        let rows = rows(app, session, &columns, Some(index) == cursor);
        canvas.item(&mut rest, &rows, Some(index) == cursor, Some(Target::Session(session.key.clone())));
        rest = split(rest, narrow(pitch - rows.len())).1;
    }
}

fn headings(app: &App, columns: &Columns) -> Row {
    let (shown, all) = (app.list.sessions().len(), app.list.snapshot.sessions.len());
    let title = match app.list.filter() {
        "" => Row::of("SESSIONS", Role::Muted),
        filter => Row::of(format!("{shown} OF {all} "), Role::Muted).text(format!("/{filter}"), Role::Accent),
    };
    let steps = if columns.step_label > 0 { "CHECKPOINTS" } else { "STEPS" };
    Row::blank(GUTTER)
        .then(title.then(app.list.scroll.arrows()).fitted(columns.identity))
        .cell("STATE", STATE, Role::Muted)
        .cell(steps, TRACK + columns.step_label, Role::Muted)
        .text("CONTEXT", Role::Muted)
}

fn rows(app: &App, session: &Session, columns: &Columns, selected: bool) -> Vec<Row> {
    let gutter = Row::blank(GUTTER);
    let project = Row::of(session.place.project(), Role::Strong)
        .text(if session.is_over_budget { " §" } else { "" }, Role::Attention);
    let name = Row::of(&session.name, if selected { Role::Accent } else { Role::Base });
    let name = if session.watch_only { name.text(" watch-only", Role::Muted) } else { name };
    let agent = if columns.agent > 0 { session.key.home.agent.name() } else { "" };
    let agent = Row::default().cell(agent, columns.agent, Role::Muted);
    let before_agent = columns.identity.saturating_sub(columns.agent);
    let column = |row: Row, cells: usize| row.clipped(cells.saturating_sub(1)).fitted(cells);
    let context = meter::context(&session.context, app.ui.warn_at, columns.bar);
    let gauges = state(app, session).then(track(session, columns.step_label)).then(context);
    let with_activity = |row: Row| {
        let room = columns.total.saturating_sub(row.width() + 1);
        row.then(
            Row::of(symbols::headless(session), Role::Muted)
                .then(summary::activity(&session.status))
                .clipped(room),
        )
    };
    if columns.two_rows {
        let place = project.gap(1).text(session.place.branch.as_deref().unwrap_or_default(), Role::Muted);
        let first = gutter.clone().then(column(place, before_agent)).then(agent).then(gauges);
        vec![first, with_activity(gutter.then(column(name, columns.identity)))]
    } else {
        let identity = column(column(project, columns.project).then(name), before_agent);
        vec![with_activity(gutter.then(identity).then(agent).then(gauges).gap(1))]
    }
}

fn state(app: &App, session: &Session) -> Row {
    let (mark, role) = symbols::session(session);
    let time = session.status.since.map(|since| elapsed(app.now.to_utc() - since)).unwrap_or_default();
    Row::of(format!("{mark} {:<7}", session.status.state.name()), role)
        .text(format!("{time:>4}"), Role::Muted)
        .fitted(STATE)
}

fn track(session: &Session, label: usize) -> Row {
    if let Some(run) = session.cycle.as_ref().map(|cycle| &cycle.run) {
        return meter::cycle(run, TRACK - 1).gap(1).cell(
            format!("{}/{} green", run.done(), run.total),
            label,
            Role::Base,
        );
    }
    let Some(progress) = &session.progress else {
        let text = if label > 0 { "······ reading" } else { "······" };
        return Row::default().cell(text, TRACK + label, Role::Muted);
    };
    let marks = progress.track.iter().map(|step| symbols::step(step.standing));
    let (alert, role) = if progress.warnings.is_empty() { ("", Role::Base) } else { ("!", Role::Attention) };
    let marks = marks.fold(Row::default(), |row, (mark, role)| row.text(mark, role));
    marks.gap(1).cell(progress.label() + alert, label, role)
}
