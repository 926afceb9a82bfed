//! Draws the full-screen pages, apart from Worktrees, which has its own view.

use ratatui::layout::Rect;

use super::state::{OpenPage, Page};
use super::usage;
use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::text::units::{elapsed, tilde};
use crate::tui::app::App;
use crate::tui::history::recap;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::{Canvas, Panel, Row, Target, inset};

pub fn lay_out(app: &mut App, area: Rect) -> Vec<Row> {
    let inner = Panel::inner(area);
    let rows = app.layers.get().map(|open| rows(app, open, inset(inner).width.into())).unwrap_or_default();
    app.scroll().window(rows.len(), inner.height.into());
    rows
}

pub fn draw(app: &App, rows: &[Row], canvas: &mut Canvas<'_>, area: Rect) {
    let Some(open) = app.layers.get::<OpenPage>() else { return };
    let inner = canvas.panel(area, panel(app, open));
    canvas.scrolled(inner, rows, open.scroll);
    canvas.targets.add(area, Target::Text);
}

fn panel(app: &App, open: &OpenPage) -> Panel {
    let titled = |title: &str| Panel::titled(title, app.layers.top() == UiLayer::Page);
    match open.page {
        Page::Help => {
            titled("Help").with_note(match (open.help.query(app), app.keymap.label(Action::Filter)) {
                _ if app.layers.has(UiLayer::Dialog) => Row::default(),
                ("", key) => {
                    key.map(|key| Row::of(key, Role::Key).text(" search", Role::Muted)).unwrap_or_default()
                }
                (query, _) => Row::of("search: ", Role::Muted).text(query, Role::Strong),
            })
        }
        Page::Problems => titled("Could not be read"),
        Page::Worktrees => Panel::default(),
        Page::Usage => titled("Usage"),
        Page::PullRequest => titled("Pull request"),
        Page::Recap => {
            let age = app.recap().map(|(recap, until)| format!(", {} ago", elapsed(until - recap.since)));
            titled(&format!("Since you left{}", age.unwrap_or_default()))
        }
    }
}

fn rows(app: &App, open: &OpenPage, cells: usize) -> Vec<Row> {
    match open.page {
        Page::Help => open.help.rows(app, cells),
        Page::Problems => problems(app, cells),
        Page::PullRequest => app.pull_request_rows(cells),
        Page::Worktrees => Vec::new(),
        Page::Usage => {
            let findings = app.search.findings.clone().unwrap_or_default();
            let progress = (findings.indexed < 1.0).then(|| {
                Row::of(format!("Reading transcripts, {:.0}%", findings.indexed * 100.0), Role::Base)
            });
            let rows = usage::rows(&app.list.snapshot, &findings.spending, app.now, cells, str::to_owned);
            rows.into_iter().chain(progress).collect()
        }
        Page::Recap => app.recap().map(|(recap, until)| recap::rows(recap, until, cells)).unwrap_or_default(),
    }
}

fn problems(app: &App, cells: usize) -> Vec<Row> {
    let problems = &app.list.snapshot.problems;
    if problems.is_empty() {
        return vec![Row::of("No problems are left.", Role::Base)];
    }
    let blocks = problems.iter().map(|problem| {
        let path = Row::of(tilde(&problem.path, &app.ui.user_home), Role::Strong).wrapped(cells);
        [path, Row::of(&problem.message, Role::Base).hanging(&Row::blank(2), cells)].concat()
    });
    blocks.collect::<Vec<_>>().join(&Row::default())
}
