//! Draws the full-screen pages: Help, Problems, Usage and Recap.

use ratatui::layout::Rect;

use super::state::{OpenPage, Page};
use super::{help, usage};
use crate::config::theme::Role;
use crate::text::units::tilde;
use crate::tui::app::App;
use crate::tui::history::recap;
use crate::tui::widgets::{Canvas, Row, Target, inset};

pub fn lay_out(app: &mut App, area: Rect) -> Vec<Row> {
    let rows = app.page().map(|page| rows(app, page, inset(area).width.into())).unwrap_or_default();
    app.scroll().window(rows.len(), area.height.into());
    rows
}

pub fn draw(app: &App, rows: &[Row], canvas: &mut Canvas<'_>, area: Rect) {
    let Some(OpenPage { scroll, .. }) = app.layers.get() else { return };
    canvas.scrolled(area, rows, *scroll);
    canvas.targets.add(area, Target::Text);
}

fn rows(app: &App, page: Page, cells: usize) -> Vec<Row> {
    match page {
        Page::Help => help::rows(app, cells),
        Page::Problems => problems(app, cells),
        Page::Usage => {
            let findings = app.search.findings.clone().unwrap_or_default();
            let progress = (findings.indexed < 1.0).then(|| {
                Row::of(format!("Reading transcripts, {:.0}%", findings.indexed * 100.0), Role::Base)
            });
            let rows = usage::rows(&app.list.snapshot, &findings.spending, app.now, cells);
            rows.into_iter().chain(progress).collect()
        }
        Page::Recap => app.recap().map(|(recap, until)| recap::rows(recap, until, cells)).unwrap_or_default(),
    }
}

fn problems(app: &App, cells: usize) -> Vec<Row> {
    let mut rows = vec![Row::of("COULD NOT BE READ", Role::Muted)];
    for problem in &app.list.snapshot.problems {
        rows.push(Row::default());
        rows.extend(Row::of(tilde(&problem.path, &app.ui.user_home), Role::Strong).wrapped(cells));
        rows.extend(Row::of(&problem.message, Role::Base).hanging(&Row::blank(2), cells));
    }
    if app.list.snapshot.problems.is_empty() {
        rows.extend([Row::default(), Row::of("No problems are left.", Role::Base)]);
    }
    rows
}
