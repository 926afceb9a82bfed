//! Bars that show how full something is.

use super::Row;
use crate::config::theme::Role;
use crate::domain::cycle::Run;

/// A bar filled to `share`. `tick` takes a cell of its own, and the fill reaches it only when `share` does.
pub fn bar(share: f64, tick: Option<f64>, cells: usize, role: Role) -> Row {
    let run = |length: usize, share: f64| {
        let filled = (share.clamp(0.0, 1.0) * length as f64).round() as usize;
        Row::of(super::symbols::FULL.repeat(filled), role).text("─".repeat(length - filled), Role::Faint)
    };
    let Some(tick) = tick.filter(|tick| *tick > 0.0 && cells > 1) else { return run(cells, share) };
    let before = ((tick * (cells - 1) as f64).round() as usize).clamp(1, cells - 1);
    let approach = (share / tick).min(if share < tick { (before as f64 - 1.0) / before as f64 } else { 1.0 });
    let beyond = (share - tick) / (1.0 - tick).max(f64::EPSILON);
    let mark = if share < tick { Row::of("┼", Role::Faint) } else { Row::of("┿", role) };
    run(before, approach).then(mark).then(run(cells - 1 - before, beyond))
}

/// The share of a cycle's scenarios that are green.
pub fn cycle(run: &Run, cells: usize) -> Row {
    bar(run.done() as f64 / run.total.max(1) as f64, None, cells, Role::Meter)
}

/// The roles of a bar and of its figure.
pub fn roles(is_high: bool) -> (Role, Role) {
    if is_high { (Role::Attention, Role::Attention) } else { (Role::Meter, Role::Base) }
}
