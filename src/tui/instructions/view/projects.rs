//! Draws the table of projects, and the detail of the selected one.

use std::path::Path;

use itertools::Itertools;
use ratatui::layout::Rect;

use super::panels;
use crate::config::theme::Role;
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;
use crate::domain::problem::Problem;
use crate::instructions::projects::{self, GROWTH_DAYS, ProjectSize, Survey, installed};
use crate::text::units::{amount, count, tilde};
use crate::text::width::width;
use crate::tui::app::App;
use crate::tui::instructions::state::InstructionsScreen;
use crate::tui::instructions::wording;
use crate::tui::widgets::{Canvas, Panel, Row, Target, inset};

const SIZE: usize = 8;
const GROWTH: usize = 9;
/// The cells that the projects' names keep.
const NAME: usize = 10;

pub fn lay_out(screen: &mut InstructionsScreen, area: Rect) {
    let (rows, cursor) = (screen.projects.rows(), screen.project_row());
    screen.projects.scroll.follow(rows, Panel::inner(area).height.saturating_sub(1).into(), cursor);
}

/// The agents that get a column, each with its width. If the names need the room, those with the least to report are dropped.
fn columns(screen: &InstructionsScreen, survey: &Survey, cells: usize) -> Vec<(Agent, usize)> {
    let sizes = |agent: Agent| {
        let all = (0..screen.projects.rows()).filter_map(|row| screen.projects.sizes(row)).flatten();
        all.filter(move |size| size.agent == agent)
    };
    let verdict = |agent| sizes(agent).map(|size| wording::verdict(size).len()).max().unwrap_or(0);
    let with_width = |agent: Agent| (agent, (SIZE + 1 + verdict(agent)).max(2 + width(agent.product())));
    let mut columns = installed(&survey.global).map(|size| with_width(size.agent)).collect_vec();
    while columns.len() > 1 && NAME + columns.iter().map(|(_, own)| own).sum::<usize>() + GROWTH > cells {
        let has_text = |agent| sizes(agent).any(|size| size.own > 0);
        let least =
            columns.iter().position_max_by_key(|(agent, _)| (verdict(*agent) == 0, !has_text(*agent)));
        columns.remove(least.unwrap_or(0));
    }
    columns
}

pub fn draw(app: &App, screen: &InstructionsScreen, canvas: &mut Canvas<'_>, area: Rect) {
    let (table, cells) = (&screen.projects, panels::cells(area));
    let columns = table.survey.as_deref().map(|survey| columns(screen, survey, cells)).unwrap_or_default();
    let left_out =
        table.survey.as_deref().map_or(0, |survey| installed(&survey.global).count()) - columns.len();
    let note = match table.survey.as_deref() {
        Some(survey) if !survey.is_complete => Row::of("still looking…", Role::Muted),
        _ if left_out > 0 => Row::of(count(left_out, "more agent"), Role::Muted),
        _ => Row::default(),
    };
    let note = Row::joined(
        [note, panels::hidden_rows(table.scroll)].into_iter().filter(|one| one.width() > 0),
        &Row::blank(2),
    );
    let mut rest = canvas.panel(area, Panel::titled("Projects", table.has_focus).with_note(note));
    let Some(survey) = table.survey.as_deref() else {
        return canvas.row(inset(rest), &Row::of("Measuring every project…", Role::Muted));
    };
    let titles = columns.iter().fold(Row::default(), |row, (agent, cells)| {
        let indent = SIZE.saturating_sub(width(agent.product())).max(2);
        row.gap(indent).cell(agent.product(), cells - indent, Role::Muted)
    });
    let titles = titles.text(format!("{:>GROWTH$}", format!("{GROWTH_DAYS} days")), Role::Muted);
    canvas.item(&mut rest, &[Row::blank(1).then(Row::default().spread(titles, cells))], false, None);
    let selected = screen.project_row();
    for at in table.scroll.shown() {
        let sizes = table.sizes(at).unwrap_or_default();
        let figures = columns.iter().fold(Row::default(), |row, (agent, cells)| {
            let size = installed(sizes).find(|size| size.agent == *agent);
            row.then(size.map(figure).unwrap_or_default().fitted(*cells))
        });
        let figures =
            figures.text(format!("{:>GROWTH$}", wording::growth(projects::growth(sizes))), Role::Base);
        let is_selected = selected == Some(at);
        let role = if is_selected { Role::Strong } else { Role::Base };
        let name =
            Row::of(if is_selected { "▸" } else { " " }, Role::Accent).text(name(app, survey, at), role);
        let name =
            name.text(if problems(survey, at).is_empty() { "" } else { " not all read" }, Role::Failure);
        let row = name.spread(figures, cells + 1);
        canvas.item(&mut rest, &[row], is_selected && table.has_focus, Some(Target::ProjectRow(at)));
    }
}

fn figure(size: &ProjectSize) -> Row {
    let role = if size.own == 0 { Role::Muted } else { Role::Base };
    Row::of(format!("{:>SIZE$}", wording::own_size(size)), role)
        .gap(1)
        .text(wording::verdict(size), Role::Failure)
}

fn folder(survey: &Survey, row: usize) -> Option<&Path> {
    Some(&survey.projects.get(row.checked_sub(1)?)?.folder)
}

/// The folder's name, after that of its parent if two projects share it.
fn name(app: &App, survey: &Survey, row: usize) -> String {
    let Some(folder) = folder(survey, row) else { return wording::GLOBAL.to_owned() };
    let namesakes = survey.projects.iter().filter(|other| other.folder.file_name() == folder.file_name());
    match folder.parent() {
        Some(parent) if namesakes.count() > 1 => format!("{}/{}", name_of(parent), name_of(folder)),
        Some(_) if folder != app.ui.user_home => name_of(folder),
        _ => tilde(folder, &app.ui.user_home),
    }
}

fn problems(survey: &Survey, row: usize) -> &[Problem] {
    row.checked_sub(1).and_then(|at| survey.projects.get(at)).map_or(&survey.problems, |own| &own.problems)
}

pub fn draw_detail(app: &App, screen: &InstructionsScreen, canvas: &mut Canvas<'_>, area: Rect) {
    let (home, cells) = (&app.ui.user_home, panels::cells(area));
    let Some((survey, row)) = screen.projects.survey.as_deref().zip(screen.project_row()) else {
        let inside = canvas.panel(area, Panel::titled(tilde(&screen.stack_key.folder, home), false));
        let text =
            "The table has the projects of your sessions, and the repositories under `roots` in the config.";
        return canvas.rows(inset(inside), &Row::of(text, Role::Muted).wrapped(cells));
    };
    let (folder, mut rows) = (folder(survey, row), Vec::new());
    let title = folder
        .map_or_else(|| "Your own files, which load in every project".to_owned(), |own| tilde(own, home));
    let inside = canvas.panel(area, Panel::titled(title, false));
    let short = |path: &Path| wording::path_in(path, folder, home);
    for problem in problems(survey, row) {
        let text = Row::of(format!("{}: {}", short(&problem.path), problem.message), Role::Base);
        rows.extend(text.hanging(&Row::of("✗ ", Role::Failure), cells));
    }
    let sizes = installed(screen.projects.sizes(row).unwrap_or_default());
    for size in sizes.sorted_by_key(|size| size.excesses.is_empty()) {
        let start = format!(" starts with {}", amount(size.always, "character"));
        let mut parts =
            vec![if size.always == 0 { " starts with no instructions".to_owned() } else { start }];
        parts.extend((size.files > 0).then(|| count(size.files, "file")));
        parts.extend((size.skills > 0).then(|| count(size.skills, "skill")));
        parts.extend((size.files + size.skills == 0 && size.always > 0).then(|| "none from here".to_owned()));
        rows.extend(
            Row::of(size.agent.product(), Role::Strong).text(parts.join(" · "), Role::Base).wrapped(cells),
        );
        for excess in &size.excesses {
            let text = Row::of(wording::excess(excess, &short(&excess.path)), Role::Base);
            rows.extend(text.hanging(&Row::of("! ", Role::Failure), cells));
        }
        rows.extend((inside.height > 8).then(Row::default));
    }
    canvas.rows(inset(inside), &rows);
}
