//! Draws the Instructions screen.

mod files;
mod outline;
mod overlays;
mod summary;

use std::path::Path;

use ratatui::layout::Rect;

use super::state::InstructionsScreen;
use super::wording;
use crate::config::theme::Role;
use crate::domain::file_kinds::name_of;
use crate::instructions::stack::{Allowance, Load};
use crate::protocol::instructions::StackView;
use crate::text::units::{thousands, tilde};
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Row, Target, divided, fitting, inset, meter, narrow, split};

/// At this width or more, a file's summary is drawn beside the list.
const SIDE_BY_SIDE: u16 = 110;
const HEADING_ROWS: u16 = 3;

/// What every part of the screen is drawn from.
#[derive(Clone, Copy)]
struct Context<'a> {
    app: &'a App,
    screen: &'a InstructionsScreen,
    view: &'a StackView,
}

/// The areas of the file list, the divider and the summary.
fn areas(screen: &InstructionsScreen, area: Rect) -> [Rect; 3] {
    let area = split(area, HEADING_ROWS).1;
    if area.width >= SIDE_BY_SIDE {
        return divided(area, (area.width / 2).min(80));
    }
    let (list, summary) = split(area, narrow(screen.entries().len() + 2).min(area.height / 2));
    [list, Rect::ZERO, summary]
}

pub fn lay_out(app: &mut App, area: Rect) {
    let Some(screen) = app.layers.get_mut::<InstructionsScreen>() else { return };
    match &mut screen.pruning {
        _ if screen.overlay.is_some() => overlays::lay_out(screen, &app.ui, area),
        Some(pruning) => outline::lay_out(pruning, &mut screen.scroll, area),
        None => files::lay_out(screen, areas(screen, area)[0]),
    }
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    canvas.targets.add(area, Target::Text);
    let Some(screen @ InstructionsScreen { stack_view: Some(view), .. }) = app.instructions() else {
        return canvas.row(inset(area), &Row::of("Reading…", Role::Muted));
    };
    let cx = Context { app, screen, view };
    if screen.overlay.is_some() {
        return overlays::draw(cx, canvas, area);
    }
    if let Some(pruning) = &screen.pruning {
        return outline::draw(cx, pruning, canvas, area);
    }
    canvas.rows(inset(area), &heading(cx, inset(area).width.into()));
    let [list, divider, summary] = areas(screen, area);
    canvas.divider(divider);
    files::draw(cx, canvas, list);
    if let Some(entry) = screen.entry() {
        canvas.rows(inset(summary), &summary::rows(cx, entry, inset(summary).width.into()));
    }
}

impl Context<'_> {
    fn tilde(self, path: &Path) -> String {
        tilde(path, &self.app.ui.user_home)
    }

    /// The line from which the agent no longer loads the file, if it is cut.
    fn cut_line(self, path: &Path) -> Option<usize> {
        if let Load::Cut { line, .. } = self.view.stack.layer(path)?.load { Some(line) } else { None }
    }

    fn role_of(self, allowance: Allowance) -> Role {
        match allowance.share() * 100.0 {
            _ if allowance.is_exceeded() => Role::Failure,
            percent if percent >= f64::from(self.app.ui.budget_warn_at) => Role::Attention,
            _ => Role::Meter,
        }
    }

    /// A budget meter. The tick marks the limit, and one cell after it fills when the limit is exceeded.
    fn gauge(self, allowance: Allowance, cells: usize) -> Row {
        let tick = (cells.saturating_sub(2)) as f64 / cells.saturating_sub(1).max(1) as f64;
        let share = if allowance.is_exceeded() { 1.0 } else { allowance.share() * tick };
        meter::bar(share, Some(tick), cells, self.role_of(allowance))
    }

    /// Usage against its limit, such as `43,120 of 40,000 characters !`.
    fn figures(self, allowance: Allowance) -> Row {
        let role = Some(self.role_of(allowance)).filter(|role| *role != Role::Meter).unwrap_or(Role::Base);
        let over = if allowance.is_exceeded() { " !" } else { "" };
        Row::of(thousands(allowance.used), role)
            .text(format!(" of {} {}", thousands(allowance.limit), allowance.unit.name()), Role::Muted)
            .text(over, role)
    }

    fn gauge_with_figures(self, allowance: Allowance, cells: usize) -> Row {
        self.gauge(allowance, cells).gap(1).then(self.figures(allowance))
    }
}

fn heading(cx: Context<'_>, cells: usize) -> [Row; 2] {
    let stack = &cx.view.stack;
    let title = Row::of(name_of(&stack.folder), Role::Strong)
        .text(format!(" · as {} loads it", stack.agent.product()), Role::Muted);
    let total = Allowance {
        limit: stack.total.limit.min(stack.file_limit.map_or(u64::MAX, |_| cx.view.budget.total)),
        ..stack.total
    };
    let usage = [cx.gauge_with_figures(total, 16), cx.gauge_with_figures(total, 8), cx.figures(total)];
    let usage = fitting(usage, cells.saturating_sub(title.width() + 2));
    let size = Row::of(format!("always loaded: {}", wording::weight(stack)), Role::Muted);
    [title.spread(usage, cells), size.clipped(cells)]
}
