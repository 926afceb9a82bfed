//! Draws the table of worktrees, and below it what cleaning the selected one would do.

use ratatui::layout::Rect;

use crate::config::theme::Role;
use crate::domain::worktree::{Commits, SessionUse, Worktree};
use crate::text::escape::visible;
use crate::text::units::{capitalized, disk_size, tilde};
use crate::text::width::width;
use crate::tui::app::App;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::{Canvas, Panel, Row, Target, inset, split, to_u16};

/// The rows that the detail keeps when the list is long, with its borders.
const DETAIL_HEIGHT: u16 = 8;
const HEADINGS: [&str; 5] = ["Project", "Branch", "Session", "State", "Changes"];
const SIZE_WIDTH: usize = 7;
const GAP: usize = 2;

/// The areas of the table and of the detail. A dialog says what the detail would, so it takes its place.
fn areas(app: &App, area: Rect) -> (Rect, Option<Rect>) {
    let rows = app.worktrees.all().len();
    if rows == 0 || area.height < DETAIL_HEIGHT + 4 || app.layers.has(UiLayer::Dialog) {
        return (area, None);
    }
    let height = to_u16(rows + problems(app, area).len() + 3).min(area.height - DETAIL_HEIGHT + 1);
    // Stacked panels share an edge.
    (split(area, height).0, Some(split(area, height - 1).1))
}

fn problems(app: &App, area: Rect) -> Vec<Row> {
    let problems = app.worktrees.list.iter().flat_map(|list| &list.problems);
    let rows = problems.flat_map(|problem| {
        let text = format!("{}: {}", tilde(&problem.path, &app.ui.user_home), problem.message);
        Row::of(text, Role::Base).hanging(&Row::of(" ✗ ", Role::Failure), Panel::inner(area).width.into())
    });
    rows.take(usize::from(area.height / 4)).collect()
}

pub fn lay_out(app: &mut App, area: Rect) {
    let table = Panel::inner(areas(app, area).0);
    let room = usize::from(table.height).saturating_sub(1 + problems(app, area).len());
    let (rows, cursor) = (app.worktrees.all().len(), app.worktrees.cursor);
    app.worktrees.scroll.follow(rows, room, Some(cursor));
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let mut panel = Panel::titled("Worktrees", app.layers.top() == UiLayer::Page);
    let (state, all, (table, detail)) = (&app.worktrees, app.worktrees.all(), areas(app, area));
    if let Some((worktree, area)) = state.selected().zip(detail) {
        let title = Panel::titled(visible(&app.path_on(&worktree.machine, &worktree.path)), false);
        let inner = inset(canvas.panel(area, title));
        canvas.rows(inner, &detail_rows(worktree, inner.width.into()));
    }
    if !all.is_empty() {
        panel.title = panel.title.text(format!(" · {}", all.len()), Role::Muted);
        let total: Option<u64> = all.iter().map(|worktree| worktree.size).sum();
        let note = total.map_or_else(|| "measuring".to_owned(), disk_size);
        panel.note = Row::of(note, Role::Muted).then(state.scroll.arrows());
    }
    let mut rest = canvas.panel(table, panel);
    canvas.item(&mut rest, &problems(app, area), false, None);
    if all.is_empty() {
        let text = match state.list {
            None => "Looking for worktrees…",
            Some(_) => "The repositories of your sessions have no worktrees. A new session can start in one.",
        };
        return canvas.rows(inset(rest), &Row::of(text, Role::Base).wrapped(inset(rest).width.into()));
    }
    let cells = usize::from(rest.width);
    let widths = widths(all, cells);
    let line = |texts: [(String, Role); 5], size: &str| {
        let columns = texts.into_iter().zip(widths);
        let row =
            columns.fold(Row::blank(1), |row, ((text, role), cells)| row.cell(text, cells, role).gap(GAP));
        row.text(format!("{size:>SIZE_WIDTH$}"), Role::Muted).clipped(cells)
    };
    canvas.item(&mut rest, &[line(HEADINGS.map(|text| (text.to_owned(), Role::Muted)), "Size")], false, None);
    for (index, worktree) in all.iter().enumerate().skip(state.scroll.top()).take(state.scroll.shown().len())
    {
        let size = worktree.size.map_or_else(|| "…".to_owned(), disk_size);
        canvas.item(
            &mut rest,
            &[line(columns(worktree), &size)],
            index == state.cursor,
            Some(Target::Row(index)),
        );
    }
}

fn columns(worktree: &Worktree) -> [(String, Role); 5] {
    let session = worktree.sessions.first().map(|session| match session.state {
        SessionUse::Ended => (format!("{} (ended)", session.name), Role::Muted),
        SessionUse::Busy | SessionUse::Idle => (session.name.clone(), Role::Base),
    });
    let state = match worktree.commits {
        Commits::Merged { .. } if worktree.refusals().is_empty() => Role::Success,
        Commits::Unknown => Role::Failure,
        Commits::None => Role::Muted,
        _ => Role::Base,
    };
    [
        (worktree.project(), Role::Strong),
        (worktree.name(), Role::Base),
        session.unwrap_or((String::new(), Role::Base)),
        (worktree.commits.describe(), state),
        (worktree.changes(), Role::Base),
    ]
}

/// Gives each column the room that it needs. If that is too much, the widest ones are cut.
fn widths(all: &[Worktree], cells: usize) -> [usize; 5] {
    let mut widths = HEADINGS.map(width);
    for row in all.iter().map(columns) {
        widths.iter_mut().zip(row).for_each(|(widest, (text, _))| *widest = width(&text).max(*widest));
    }
    let room = cells.saturating_sub(2 + SIZE_WIDTH + GAP * widths.len());
    let fits = |limit: &usize| widths.iter().map(|own| own.min(limit)).sum::<usize>() <= room;
    let limit = (1..=room).rev().find(fits).unwrap_or(1);
    widths.map(|own| own.min(limit))
}

pub(super) fn ignored_names(worktree: &Worktree) -> Option<String> {
    Some(worktree.ignored_in_brief().join(", ")).filter(|names| !names.is_empty())
}

/// What removing the worktree would do.
pub(super) fn removal_lines(worktree: &Worktree) -> Vec<String> {
    let ignored = ignored_names(worktree).map(|names| format!("These ignored files are deleted: {names}"));
    worktree.consequences().into_iter().chain(ignored).collect()
}

fn detail_rows(worktree: &Worktree, cells: usize) -> Vec<Row> {
    let refusals = worktree.refusals();
    let (heading, role, lines) = match worktree.size {
        _ if !refusals.is_empty() => {
            let sentences = refusals.iter().map(|refusal| format!("{}.", capitalized(refusal)));
            ("It cannot be removed yet:", Role::Strong, sentences.collect())
        }
        None => ("Looking for nested repositories…", Role::Muted, Vec::new()),
        Some(_) => ("It can be removed.", Role::Success, removal_lines(worktree)),
    };
    let bullet = Row::of("  • ", Role::Muted);
    let rows =
        lines.iter().flat_map(|line: &String| Row::of(visible(line), Role::Base).hanging(&bullet, cells));
    [Row::of(heading, role)].into_iter().chain(rows).collect()
}
