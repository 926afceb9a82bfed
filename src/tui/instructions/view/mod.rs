//! Draws the Instructions screen.

mod files;
mod outline;
mod overlays;
mod panels;
mod plan;
mod projects;
mod summary;
mod upkeep;
mod warnings;

use std::path::Path;

use ratatui::layout::Rect;

use super::projects::PanelName;
use super::state::{InstructionsScreen, Overlay};
use super::wording;
use crate::config::theme::Role;
use crate::domain::file_kinds::name_of;
use crate::instructions::stack::{Allowance, Load};
use crate::protocol::instructions::StackView;
use crate::text::units::{thousands, tilde};
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Panel, Row, Target, inset, meter};
use panels::Areas;

/// The share of a meter that lies before the mark for the limit.
const LIMIT_MARK: f64 = 0.8;

/// What every part of the screen is drawn from.
#[derive(Clone, Copy)]
struct Context<'a> {
    app: &'a App,
    screen: &'a InstructionsScreen,
    view: &'a StackView,
}

pub fn lay_out(app: &mut App, area: Rect) {
    let Some(screen) = app.layers.get_mut::<InstructionsScreen>() else { return };
    if screen.shows_upkeep() {
        return upkeep::lay_out(&mut screen.upkeep, &app.ui, area);
    }
    let inside = if has_border(screen) { Panel::inner(area) } else { area };
    match &mut screen.pruning {
        _ if screen.overlay.is_some() => overlays::lay_out(screen, &app.ui, inside),
        Some(pruning) => outline::lay_out(pruning, &mut screen.scroll, &app.ui, inside),
        None => {
            let areas = Areas::of(screen, app.split, area);
            projects::lay_out(screen, areas.projects);
            files::lay_out(screen, &areas);
        }
    }
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    canvas.targets.add(area, Target::Text);
    let Some(screen) = app.instructions() else { return };
    if screen.shows_upkeep() {
        return upkeep::draw(app, canvas, area);
    }
    let cx = screen.stack_view.as_deref().map(|view| Context { app, screen, view });
    let Some(cx) = cx.filter(|_| screen.overlay.is_some() || screen.pruning.is_some()) else {
        return draw_panels(app, screen, cx, canvas, area);
    };
    let area = if has_border(screen) { canvas.panel(area, Panel::titled(title(screen), true)) } else { area };
    if screen.overlay.is_some() {
        return overlays::draw(cx, canvas, area);
    }
    if let Some(pruning) = &screen.pruning {
        outline::draw(cx, pruning, canvas, area);
    }
}

/// The editor has none, so that the terminal's own selection copies only the file's text.
fn has_border(screen: &InstructionsScreen) -> bool {
    !matches!(screen.overlay, Some(Overlay::Editor(_)))
}

/// `cx` is `None` while the selected project's files are being read.
fn draw_panels(
    app: &App,
    screen: &InstructionsScreen,
    cx: Option<Context<'_>>,
    canvas: &mut Canvas<'_>,
    area: Rect,
) {
    let (areas, focus) = (Areas::of(screen, app.split, area), screen.focused_panel());
    // A panel's bottom edge would cover the title of the one below, so they are drawn from the top.
    projects::draw(app, screen, canvas, areas.projects);
    if let Some(cx) = cx {
        files::draw_files(cx, canvas, areas.files);
        files::draw_skills(cx, canvas, areas.skills);
    } else {
        let panel = Panel::titled(title(screen), focus == PanelName::Files);
        let inside = canvas.panel(areas.files.union(areas.skills), panel);
        canvas.row(inset(inside), &Row::of("Reading…", Role::Muted));
    }
    match cx.zip(screen.entry()) {
        _ if focus == PanelName::Projects => projects::draw_detail(app, screen, canvas, areas.detail),
        Some((cx, entry)) => summary::draw(cx, entry, canvas, areas.detail),
        None => drop(canvas.panel(areas.detail, Panel::default())),
    }
}

fn title(screen: &InstructionsScreen) -> String {
    let name = if screen.projects.is_global {
        wording::GLOBAL.to_owned()
    } else {
        name_of(&screen.stack_key.folder)
    };
    let name = screen.stack_key.home.machine.qualify(&name);
    format!("{name}, as {} loads it", screen.stack_key.home.agent.product())
}

impl Context<'_> {
    fn tilde(self, path: &Path) -> String {
        tilde(path, self.app.user_home_on(&self.view.stack_key.home.machine))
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

    /// How much of its strictest limit the file `real` uses, when it has the text `raw`.
    fn allowance(self, real: &Path, raw: &str) -> Allowance {
        let of_budget = || self.view.budget.file_limit().measure(raw);
        self.view.stack.readers.get(real).map_or_else(of_budget, |readers| readers.allowance(raw))
    }

    /// A meter with a mark at the limit.
    fn gauge(self, allowance: Allowance, cells: usize) -> Row {
        meter::bar(allowance.share() * LIMIT_MARK, Some(LIMIT_MARK), cells, self.role_of(allowance))
    }

    fn figure_role(self, allowance: Allowance) -> Role {
        Some(self.role_of(allowance)).filter(|role| *role != Role::Meter).unwrap_or(Role::Base)
    }

    /// Usage against its limit, such as `43,120 of 40,000 characters !`.
    fn figures(self, allowance: Allowance) -> Row {
        if allowance.limit == Allowance::NO_LIMIT {
            return Row::of(format!("{} {}", thousands(allowance.used), allowance.unit.name()), Role::Muted);
        }
        let role = self.figure_role(allowance);
        let over = if allowance.is_exceeded() { " !" } else { "" };
        Row::of(thousands(allowance.used), role)
            .text(format!(" of {} {}", thousands(allowance.limit), allowance.unit.name()), Role::Muted)
            .text(over, role)
    }

    fn gauge_with_figures(self, allowance: Allowance, cells: usize) -> Row {
        self.gauge(allowance, cells).gap(1).then(self.figures(allowance))
    }
}
