//! The panel that lists the sessions, grouped by project.

use ratatui::layout::Rect;

use super::arrangement::{Item, Order, is_idle};
use super::columns::{Column, Columns};
use super::counts::{self, dotted};
use super::state::List;
use super::{cells, empty};
use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::session::Session;
use crate::text::units::count;
use crate::tui::app::App;
use crate::tui::pull_requests::cell;
use crate::tui::widgets::{Canvas, Panel, Row, Target, fitting, inset, split, to_u16};

/// The cells that a name keeps beside the size of its queue.
const NAME_BESIDE_QUEUE: usize = 6;

/// How many lines the list spends on each session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Density {
    /// Whether a project has a line of its own, instead of a column.
    has_headings: bool,
    /// Whether a session has a second line, with its branch and activity.
    pub has_second_lines: bool,
    /// Whether a blank line separates the projects.
    has_gaps: bool,
}

impl Density {
    /// The loosest that fits in `height`. All sessions count, so that a filter or a fold does not change it.
    pub fn fitting(list: &List, height: u16) -> Self {
        let sessions = &list.snapshot.sessions;
        let is_grouped = list.arrangement().order() == Order::Project;
        let projects = sessions.chunk_by(|one, next| one.place.project() == next.place.project()).count();
        let headings = if is_grouped { projects } else { 0 };
        let fits = |lines_each: usize| headings + lines_each * sessions.len() <= height.into();
        let lines = 2 * headings + (1 + usize::from(fits(2))) * sessions.len();
        let has_gaps = is_grouped && lines <= usize::from(height) + 1;
        Self { has_headings: is_grouped && fits(1), has_second_lines: fits(2), has_gaps }
    }
}

/// A line of the list, with the index of the item that it belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    Heading(usize),
    First(usize),
    Second(usize),
    Gap,
}

impl Line {
    fn item(self) -> Option<usize> {
        match self {
            Self::Heading(item) | Self::First(item) | Self::Second(item) => Some(item),
            Self::Gap => None,
        }
    }
}

fn lines(list: &List, density: Density) -> Vec<Line> {
    let (mut lines, mut last) = (Vec::new(), None);
    for (index, item) in list.items().iter().enumerate() {
        let (is_session, project) = (matches!(item, Item::Session(_)), Some(list.project_of(item)));
        let starts_project = std::mem::replace(&mut last, project) != last;
        lines.extend((starts_project && index > 0 && density.has_gaps).then_some(Line::Gap));
        lines.extend((is_session && starts_project && density.has_headings).then_some(Line::Heading(index)));
        lines.push(Line::First(index));
        lines.extend((is_session && density.has_second_lines).then_some(Line::Second(index)));
    }
    lines
}

/// The lines that the list needs inside its panel.
pub fn height(list: &List, density: Density) -> u16 {
    to_u16(lines(list, density).len().max(1))
}

pub fn lay_out(app: &mut App, area: Rect, density: Density) {
    let (lines, height) = (lines(&app.list, density), usize::from(Panel::inner(area).height));
    // If some lines do not fit, the last row says what they hold.
    let room = if lines.len() > height && height > 2 { height - 1 } else { height };
    let is_selected = |line: &Line| line.item().is_some() && line.item() == app.list.item_cursor();
    let cursor = lines.iter().position(is_selected).zip(lines.iter().rposition(is_selected));
    app.list.scroll.window(lines.len(), room);
    if let Some((first, last)) = cursor {
        app.list.scroll.seek(&(first.max((last + 1).saturating_sub(room))..last + 1), room);
    }
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect, density: Density) {
    let (list, cursor) = (&app.list, app.list.item_cursor());
    let title = title(app, cursor.is_some());
    let title_end = area.x + to_u16(title.width() + 3);
    let mut rest = canvas.panel(area, Panel { title, is_focused: cursor.is_some(), ..Panel::default() });
    canvas.targets.add(area, Target::List);
    if list.items().is_empty() {
        return canvas.row(inset(rest), &empty::all_hidden(app));
    }
    let indent = if density.has_headings { 3 } else { 1 };
    let total = usize::from(rest.width).saturating_sub(indent);
    let columns = Columns::new(
        &list.snapshot.sessions,
        total,
        app.ui.warn_at,
        !density.has_headings,
        !density.has_second_lines,
    );
    let mut x = rest.x + to_u16(indent);
    for (column, cells) in columns.shown() {
        if x > title_end && !matches!(column, Column::Project | Column::Name | Column::State) {
            let slack = usize::from(column == Column::Changes || (column == Column::Context && cells > 9));
            let label = Row::of(column.to_string(), Role::Muted);
            let overhang = (label.width() + 2).saturating_sub(cells);
            canvas.label(x - 1 + to_u16(slack) - to_u16(overhang), area.y, &label);
        }
        x += to_u16(cells);
    }
    let (lines, shown) = (lines(list, density), list.scroll.shown());
    let mut last_project = None;
    for line in &lines[shown.clone()] {
        let Some(item) = line.item().map(|index| &list.items()[index]) else {
            rest = split(rest, 1).1;
            continue;
        };
        let is_heading = matches!(line, Line::Heading(_));
        let project = list.project_of(item);
        let is_sorted = list.arrangement().order() != Order::Project;
        let names_project = last_project.replace(project.clone()).as_ref() != Some(&project) || is_sorted;
        let top = rest;
        let (row, target) = match list.session_of(item) {
            None => (heading(app, &project, false), Target::Project(project.clone())),
            Some(session) if is_heading => {
                (heading(app, &project, true), Target::Session(session.key.clone()))
            }
            Some(session) if matches!(line, Line::First(_)) => {
                let row = Row::blank(indent).then(first_line(app, session, &columns, names_project));
                (row, Target::Session(session.key.clone()))
            }
            Some(session) => {
                let name = columns.shown().take_while(|(column, _)| *column != Column::Name);
                let lead = Row::blank(indent + name.map(|(_, cells)| cells).sum::<usize>());
                (lead.gap(2).then(second_line(app, session)), Target::Session(session.key.clone()))
            }
        };
        let row = row.clipped(rest.width.into());
        canvas.item(&mut rest, &[row], !is_heading && line.item() == cursor, Some(target));
        if is_heading {
            canvas.targets.add_span(top, 0, indent, Target::Project(project));
        }
    }
    if list.scroll.overflows() {
        let row = out_of_view(app, &lines[..shown.start], &lines[shown.end..]);
        canvas.row(inset(split(rest, 1).0), &row.clipped(inset(rest).width.into()));
    }
}

fn title(app: &App, is_focused: bool) -> Row {
    let (snapshot, arrangement) = (&app.list.snapshot, app.list.arrangement());
    let size = |item: &Item| match item {
        Item::Session(_) => 1,
        Item::FoldedProject(project) => app
            .list
            .sessions_in(project)
            .into_iter()
            .filter(|one| !(arrangement.hides_idle && is_idle(one)))
            .count(),
    };
    let shown: usize = app.list.items().iter().map(size).sum();
    let sort_again = app.keymap.label(Action::Sort).filter(|_| arrangement.is_outdated(snapshot));
    let marked = app.marked_sessions().len();
    let notes = [
        (marked > 0).then(|| format!("{marked} marked")),
        arrangement.only_project.as_ref().map(|project| format!("only {project}")),
        (!arrangement.filter.is_empty()).then(|| format!("/{}", arrangement.filter)),
        arrangement.hides_idle.then(|| "idle hidden".to_owned()),
        (arrangement.order() != Order::Project).then(|| format!("by {}", arrangement.order())),
        sort_again.map(|key| format!("{key} sorts again")),
    ];
    let all = snapshot.sessions.len();
    let number = if arrangement.is_narrowed() { format!(" {shown} of {all}") } else { format!(" {all}") };
    let name = Panel::titled("Sessions", is_focused).title.text(number, Role::Muted);
    dotted([name].into_iter().chain(notes.into_iter().flatten().map(|note| Row::of(note, Role::Base))))
}

/// Only a folded project says what its sessions are doing, because an open one has a row for each.
fn heading(app: &App, project: &str, is_open: bool) -> Row {
    let sessions = app.list.sessions_in(project);
    let name = Row::of(if is_open { " ▾ " } else { " ▸ " }, Role::Muted).text(project, Role::Strong).gap(2);
    match is_open {
        true if sessions.len() == 1 => name,
        true => name.text(count(sessions.len(), "session"), Role::Muted),
        false => name.then(counts::of_project(&sessions, app.ui.warn_at)),
    }
}

fn first_line(app: &App, session: &Session, columns: &Columns, names_project: bool) -> Row {
    let muted = |text: Option<String>| Row::of(text.unwrap_or_default(), Role::Muted);
    // The plain text is the fallback, so that a note never takes room from a name.
    let with_note = |row: Row, note: Option<String>, cells: usize| {
        let noted = note.map(|note| row.clone().gap(1).text(note, Role::Muted));
        fitting(noted.into_iter().chain([row]), cells)
    };
    let cell = |column, cells| match column {
        Column::Project if !names_project => Row::default(),
        Column::Project => {
            let project = session.place.project();
            let is_grouped = app.list.arrangement().order() == Order::Project;
            let number =
                Some(app.list.sessions_in(&project).len()).filter(|number| *number > 1 && is_grouped);
            with_note(Row::of(project, Role::Strong), number.map(|number| format!("({number})")), cells)
        }
        Column::Name => {
            let mark = Row::of(if app.marked.contains(&session.key) { "* " } else { "" }, Role::Accent);
            let name = mark.text(&session.name, Role::Base);
            match session.queue.note() {
                Some(note) if cells > NAME_BESIDE_QUEUE + note.len() => {
                    name.clipped(cells - note.len() - 1).gap(1).text(note, Role::Accent)
                }
                _ => with_note(name.clipped(cells - 1), cells::limitation(session).map(str::to_owned), cells),
            }
        }
        Column::State => cells::state(session, app.now.to_utc(), cells - 1),
        Column::Progress if let Some(row) = cell::of_session(session, app.now.to_utc(), cells) => row,
        Column::Progress => cells::progress(session, columns.has_changes),
        Column::Tests if let Some(cell) = cells::verification(session) => cell,
        Column::Tests => cells::tests(&session.tests, cells),
        Column::Context => cells::context(&session.context, app.ui.warn_at, cells),
        Column::Changes => Row::blank(1).then(muted(cells::changes(session))),
        Column::Branch => muted(session.place.branch.clone()),
        Column::Agent => Row::of(session.key.home.agent.name(), Role::Muted),
        Column::Activity => muted(activity(app, session)),
    };
    let padded = |(column, cells): (Column, usize)| cell(column, cells - 1).clipped(cells - 1).fitted(cells);
    Row::joined(columns.shown().map(padded), &Row::default())
}

fn second_line(app: &App, session: &Session) -> Row {
    let agent = Some(session.key.home.agent.name().to_owned());
    let facts = [agent, session.place.branch.clone(), cells::changes(session), activity(app, session)];
    dotted(facts.into_iter().flatten().map(|fact| Row::of(fact, Role::Muted)))
}

/// The end of a turn is left to the inbox while that shows it.
fn activity(app: &App, session: &Session) -> Option<String> {
    let is_in_inbox = || app.list.inbox().iter().any(|decision| decision.session == session.key);
    cells::activity(session).filter(|_| session.is_under_way() || !is_in_inbox())
}

fn out_of_view(app: &App, above: &[Line], below: &[Line]) -> Row {
    let sessions = |lines: &[Line]| -> Vec<&Session> {
        let items = lines.iter().filter(|line| matches!(line, Line::First(_))).filter_map(|line| line.item());
        items.flat_map(|index| app.list.sessions_of(&app.list.items()[index])).collect()
    };
    let (above, below) = (sessions(above), sessions(below));
    let numbers = [("↑", above.len()), ("↓", below.len())].into_iter().filter(|(_, number)| *number > 0);
    let numbers = numbers.map(|(arrow, number)| Row::of(format!("{arrow} {number} more"), Role::Muted));
    dotted(numbers.chain(counts::troubles(&[above, below].concat(), app.ui.warn_at)))
}

/// Draws a folded project's sessions in the place of the detail pane.
pub fn draw_folded(app: &App, canvas: &mut Canvas<'_>, area: Rect, project: &str) {
    let inner = inset(canvas.panel(area, Panel::titled(project, false)));
    let columns = Columns::new(&app.list.snapshot.sessions, inner.width.into(), app.ui.warn_at, false, true);
    let rows = app.list.sessions_in(project).into_iter().map(|one| first_line(app, one, &columns, false));
    canvas.rows(inner, &rows.collect::<Vec<_>>());
}
