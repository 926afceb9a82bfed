//! Draws the Instructions screen.

mod files;
mod outline;
pub mod overlays;
mod summary;

use std::path::Path;

use ratatui::layout::Rect;

use super::state::InstructionsScreen;
use super::wording;
use crate::config::theme::Role;
use crate::domain::plan::files::name_of;
use crate::instructions::stack::{Allowance, Load};
use crate::protocol::instructions::StackView;
use crate::text::units::thousands;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Row, Target, divided, fitting, inset, meter, narrow, split};

/// At this width or more, a file's summary is drawn beside the list.
const SIDE_BY_SIDE: u16 = 110;

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let Some(instructions) = app.layers.get::<InstructionsScreen>() else { return };
    canvas.targets.add(area, Target::Text);
    let Some(stack_view) = &instructions.stack_view else {
        return canvas.row(inset(area), &Row::of("Reading…", Role::Muted));
    };
    if instructions.overlay.is_some() {
        return overlays::draw(app, instructions, stack_view, canvas, area);
    }
    if let Some(pruning) = &instructions.pruning {
        return outline::draw(pruning, instructions.scroll, stack_view, &app.ui, canvas, area);
    }
    let heading = heading(stack_view, app.ui.budget_warn_at, inset(area).width.into());
    let (top, rest) = split(area, narrow(heading.len()));
    canvas.rows(inset(top), &heading);
    let (list, about) = if area.width >= SIDE_BY_SIDE {
        let [list, divider, about] = divided(rest, (area.width / 2).min(80));
        canvas.divider(divider);
        (list, about)
    } else {
        split(rest, narrow(instructions.entries().len() + 2).min(rest.height / 2))
    };
    files::draw(app, instructions, stack_view, canvas, list);
    if let Some(entry) = instructions.entry() {
        let about = inset(about);
        canvas.rows(about, &summary::rows(entry, stack_view, &app.ui, &app.keymap, about.width.into()));
    }
}

/// The line from which the agent no longer loads the file, if it is cut.
fn cut_line(stack_view: &StackView, path: &Path) -> Option<usize> {
    if let Load::Cut { line, .. } = stack_view.stack.layer(path)?.load { Some(line) } else { None }
}

fn role_of(allowance: Allowance, warn_at: u8) -> Role {
    match allowance.share() * 100.0 {
        _ if allowance.is_exceeded() => Role::Failure,
        percent if percent >= f64::from(warn_at) => Role::Attention,
        _ => Role::Meter,
    }
}

/// A budget meter. The tick marks the limit, and one cell after it fills when the limit is exceeded.
fn gauge(allowance: Allowance, warn_at: u8, cells: usize) -> Row {
    let tick = (cells.saturating_sub(2)) as f64 / cells.saturating_sub(1).max(1) as f64;
    let share = if allowance.is_exceeded() { 1.0 } else { allowance.share() * tick };
    meter::bar(share, Some(tick), cells, role_of(allowance, warn_at))
}

/// Usage against its limit, such as `43,120 of 40,000 characters !`.
fn against(allowance: Allowance, warn_at: u8) -> Row {
    let role = Some(role_of(allowance, warn_at)).filter(|role| *role != Role::Meter).unwrap_or(Role::Base);
    let over = if allowance.is_exceeded() { " !" } else { "" };
    Row::of(thousands(allowance.used), role)
        .text(format!(" of {} {}", thousands(allowance.limit), allowance.unit.name()), Role::Muted)
        .text(over, role)
}

fn heading(stack_view: &StackView, warn_at: u8, cells: usize) -> Vec<Row> {
    let stack = &stack_view.stack;
    let title = Row::of(name_of(&stack.folder), Role::Strong)
        .text(format!(" · as {} loads it", stack.agent.product()), Role::Muted);
    let total = Allowance {
        limit: stack.total.limit.min(stack.file_limit.map_or(u64::MAX, |_| stack_view.budget.total)),
        ..stack.total
    };
    let usage = |bar: usize| gauge(total, warn_at, bar).gap(1).then(against(total, warn_at));
    let room = cells.saturating_sub(title.width() + 2);
    let first = title.spread(fitting([usage(16), usage(8), against(total, warn_at)], room), cells);
    let weight = Row::of(format!("always loaded: {}", wording::weight(stack)), Role::Muted);
    vec![first, weight.clipped(cells), Row::default()]
}
