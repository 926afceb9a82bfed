//! Draws a pruning plan: its moves, the selected move's reason and text, and the preview.

use ratatui::layout::Rect;

use super::{Context, overlays};
use crate::config::UiConfig;
use crate::config::theme::Role;
use crate::domain::file_kinds::name_of;
use crate::instructions::line_endings::{line_at, plain};
use crate::instructions::pruning::{Plan, PlannedMove};
use crate::text::units::thousands;
use crate::tui::instructions::plan::PlanView;
use crate::tui::instructions::plan_wording;
use crate::tui::widgets::{
    Canvas, Row, SIDE_BY_SIDE, Target, divided, inset, markdown, split, title_rule, to_u16,
};

/// The most bytes shown of one move's text.
const LONGEST: usize = 8 * 1024;
/// Each move takes a row for its title and a row for its reason.
const ROWS: usize = 2;

fn heading(plan: &Plan, cells: usize) -> Vec<Row> {
    let role = if plan.reaches_target() { Role::Base } else { Role::Attention };
    let mut rows = Row::of(plan_wording::summary(plan, &name_of(&plan.source.path)), role).wrapped(cells);
    let mark = Row::of("! ", Role::Failure);
    rows.extend(
        plan.problem.iter().flat_map(|problem| Row::of(problem, Role::Failure).hanging(&mark, cells)),
    );
    rows
}

/// The areas of the heading, the moves, a divider and the selected move's details.
fn areas(plan: &Plan, area: Rect) -> [Rect; 4] {
    let (top, rest) = split(area, to_u16(heading(plan, inset(area).width.into()).len() + 1));
    if area.width >= SIDE_BY_SIDE {
        let [list, divider, details] = divided(rest, rest.width * 3 / 5);
        return [top, list, divider, details];
    }
    let shown = plan.moves.len().min(usize::from(rest.height) * 2 / 3 / ROWS).max(1);
    let (list, details) = split(rest, to_u16(shown * ROWS));
    [top, list, Rect::ZERO, details]
}

pub fn lay_out(view: &mut PlanView, ui: &UiConfig, area: Rect) {
    let (is_preview, Some(Ok(plan))) = (view.shows_preview(), &view.plan) else { return };
    let [_, list, _, details] = areas(plan, area);
    let text = if is_preview { area } else { split(details, 1).1 };
    let cells = usize::from(inset(text).width);
    let rows = match view.laid_out.take() {
        Some((width, rows)) if width == cells => rows,
        _ if is_preview => {
            [heading(plan, cells), overlays::change_rows(&plan.changeset, &plan.notes, ui, cells)].concat()
        }
        _ => {
            plan.moves.get(view.cursor).map(|planned| self::details(plan, planned, cells)).unwrap_or_default()
        }
    };
    view.scroll.follow(
        plan.moves.len(),
        usize::from(list.height) / ROWS,
        plan.moves.get(view.cursor).map(|_| view.cursor),
    );
    view.text_scroll.window(rows.len(), text.height.into());
    view.laid_out = Some((cells, rows));
}

fn details(plan: &Plan, planned: &PlannedMove, cells: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    if let Some(description) = plan_wording::description(planned) {
        rows.extend(Row::of(description, Role::Accent).wrapped(cells).into_iter().chain([Row::default()]));
    }
    let source = plain(plan.source.content());
    let text: String = planned
        .passages
        .iter()
        .flat_map(|passage| [source[passage.range.clone()].trim_start(), "\n"])
        .collect();
    rows.extend(markdown::render(&text[..text.floor_char_boundary(LONGEST)], cells));
    rows
}

pub fn draw(cx: Context<'_>, view: &PlanView, canvas: &mut Canvas<'_>, area: Rect) {
    let cells = usize::from(inset(area).width);
    let plan = match &view.plan {
        Some(Ok(plan)) => plan,
        Some(Err(reason)) => {
            return canvas.rows(
                inset(area),
                &Row::of(format!("There is no plan: {reason}"), Role::Failure).wrapped(cells),
            );
        }
        None => {
            return canvas
                .row(inset(area), &Row::of("Reading the project and its past sessions…", Role::Muted));
        }
    };
    let rows = view.laid_out.as_ref().map_or(&[][..], |(_, rows)| rows);
    if view.shows_preview() {
        return canvas.scrolled(area, rows, view.text_scroll);
    }
    let [top, list, divider, details] = areas(plan, area);
    let stale =
        || Row::of("The file has changed. A preview makes a new plan first.", Role::Attention).wrapped(cells);
    canvas.rows(inset(top), &if cx.screen.is_plan_stale() { stale() } else { heading(plan, cells) });
    canvas.row(
        inset(split(top, top.height.saturating_sub(1)).1),
        &Row::default().spread(view.scroll.arrows(), cells),
    );
    canvas.targets.add(list, Target::List);
    canvas.divider(divider);
    let mut rest = list;
    for at in view.scroll.shown() {
        let item = item(&plan.moves[at], at == view.cursor, usize::from(list.width).saturating_sub(2));
        canvas.item(&mut rest, &item, at == view.cursor, Some(Target::Row(at)));
    }
    if let Some(passage) = view.current().and_then(|planned| planned.passages.first()) {
        let line = line_at(&plain(plan.source.content()), passage.range.start);
        canvas.row(inset(details), &title_rule(&format!("line {line}"), inset(details).width.into()));
        canvas.scrolled(split(details, 1).1, rows, view.text_scroll);
    }
}

fn item(planned: &PlannedMove, is_selected: bool, cells: usize) -> [Row; ROWS] {
    let (mark, role) = if planned.choice.moves { ("[x] ", Role::Base) } else { ("[ ] ", Role::Muted) };
    let title = Row::blank(1)
        .text(mark, role)
        .text(&planned.title, if is_selected { Role::Accent } else { Role::Strong });
    let size = Row::of(format!("{:>8} ", thousands(planned.chars)), Role::Base);
    let destination = size.cell(plan_wording::destination(planned), (cells * 2 / 5).min(44), role);
    [title.spread(destination, cells), Row::blank(5).text(&planned.why, Role::Muted).clipped(cells)]
}
