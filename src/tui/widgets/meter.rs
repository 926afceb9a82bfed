//! Bars that show how full something is.

use super::{Row, symbols};
use crate::config::theme::Role;
use crate::domain::cycle::Run;
use crate::domain::session::context::Context;

/// The width of the longest figure, `~100% !`.
pub const FIGURE_WIDTH: usize = 7;

/// A bar filled to `share`. `tick` takes a cell of its own, and the fill reaches it only when `share` does.
pub fn bar(share: f64, tick: Option<f64>, cells: usize, role: Role) -> Row {
    let run = |length: usize, share: f64| {
        let filled = (share.clamp(0.0, 1.0) * length as f64).round() as usize;
        Row::of(symbols::FULL.repeat(filled), role).text(symbols::EMPTY.repeat(length - filled), Role::Faint)
    };
    let Some(tick) = tick.filter(|tick| *tick > 0.0 && cells > 1) else { return run(cells, share) };
    let before = ((tick * (cells - 1) as f64).round() as usize).clamp(1, cells - 1);
    let approach = (share / tick).min(if share < tick { (before as f64 - 1.0) / before as f64 } else { 1.0 });
    let beyond = (share - tick) / (1.0 - tick).max(f64::EPSILON);
    run(before, approach).text(symbols::TICK, Role::Muted).then(run(cells - 1 - before, beyond))
}

/// The share of a cycle's scenarios that are green.
pub fn cycle(run: &Run, cells: usize) -> Row {
    bar(run.done() as f64 / run.total.max(1) as f64, None, cells, Role::Meter)
}

/// The roles of a bar and of its figure.
pub fn roles(is_high: bool) -> (Role, Role) {
    if is_high { (Role::Attention, Role::Attention) } else { (Role::Meter, Role::Base) }
}

/// The context meter and its percentage. If `cells` is 0, only the percentage is shown.
pub fn context(context: &Context, warn_at: u8, cells: usize) -> Row {
    let near = context.is_near_limit(warn_at);
    let (fill, figure) = roles(near);
    let share = context.share(context.used.unwrap_or(0));
    bar(share, context.compacts_at.map(|tokens| context.share(tokens)), cells, fill)
        .text(format!("{:>5}", symbols::percent(context)), figure)
        .text(if near { " !" } else { "  " }, figure)
}
