//! Draws the full-screen pages: Help, Problems, Usage and Recap.

use ratatui::layout::Rect;

use super::state::{OpenPage, Page};
use super::usage;
use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::plan::progress::StepStatus;
use crate::domain::session::state::{State, Wait};
use crate::text::units::tilde;
use crate::text::width::width;
use crate::tui::app::App;
use crate::tui::history::recap;
use crate::tui::widgets::{Canvas, Row, Target, meter, scrolled, symbols};

const LEAD: usize = 12;
const HELP_COLUMN: usize = 72;

pub fn draw(app: &App, rows: &[Row], canvas: &mut Canvas<'_>, area: Rect) {
    let Some(OpenPage { scroll, .. }) = app.layers.get() else { return };
    scrolled(canvas, area, rows, *scroll);
    canvas.targets.add(area, Target::Text);
}

pub fn rows(app: &App, page: Page, cells: usize) -> Vec<Row> {
    match page {
        Page::Help => help(app, cells),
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
        rows.extend(Row::of(&problem.message, Role::Base).hanging(&Row::default().gap(2), cells));
    }
    if app.list.snapshot.problems.is_empty() {
        rows.extend([Row::default(), Row::of("Nothing any more.", Role::Base)]);
    }
    rows
}

fn help(app: &App, cells: usize) -> Vec<Row> {
    if cells < 2 * HELP_COLUMN {
        return [keys(app, cells), vec![Row::default()], legend(cells)].concat();
    }
    let (left, right) = (keys(app, HELP_COLUMN), legend(HELP_COLUMN));
    let at = |rows: &[Row], index: usize| rows.get(index).cloned().unwrap_or_default();
    (0..left.len().max(right.len()))
        .map(|index| at(&left, index).fitted(HELP_COLUMN + 2).then(at(&right, index)))
        .collect()
}

fn keys(app: &App, cells: usize) -> Vec<Row> {
    let topic = |(topic, actions): &(&str, &[Action])| {
        let labels =
            |action: &Action| app.keymap.keys(*action).map(|key| key.label()).collect::<Vec<_>>().join(" ");
        let own = actions.iter().filter(|action| action.screen().overlaps(app.screen()));
        let bound: Vec<_> =
            own.map(|action| (labels(action), action.help())).filter(|(keys, _)| !keys.is_empty()).collect();
        let column = (bound.iter().map(|(keys, _)| width(keys)).max()? + 2).max(LEAD).min(cells / 2);
        let rows = bound.into_iter().flat_map(|(keys, help)| {
            Row::of(help, Role::Base).hanging(&Row::default().cell(keys, column, Role::Key), cells)
        });
        let heading = Row::of(format!("KEYS: {}", topic.to_uppercase()), Role::Muted);
        Some([heading].into_iter().chain(rows).collect())
    };
    Action::TOPICS.iter().filter_map(topic).collect::<Vec<Vec<Row>>>().join(&Row::default())
}

fn legend(cells: usize) -> Vec<Row> {
    let entry = |mark: Row, meaning: &str| Row::of(meaning, Role::Base).hanging(&mark.fitted(LEAD), cells);
    let state = |(state, meaning): (State, &str)| {
        let (mark, role) = symbols::state(state);
        entry(Row::of(format!("{mark} {}", state.name()), role), meaning)
    };
    let step = |(standing, meaning): (StepStatus, &str)| {
        let (mark, role) = symbols::step(standing);
        entry(Row::of(mark, role), meaning)
    };
    let heading = |text| vec![Row::default(), Row::of(text, Role::Muted)];
    let states = [
        (State::Working, "The agent, a subagent or a background command is busy"),
        (State::Waiting(Wait::Permission), "Blocked on you; the row says for what"),
        (State::Idle { asks: true }, "Its turn ended with a question"),
        (State::Idle { asks: false }, "Its turn is over"),
        (State::Failed, "Its turn ended with an error"),
        (State::Unknown, "The agent's files do not say"),
    ];
    let steps = [
        (StepStatus::Done, "Done"),
        (StepStatus::Active, "Under way"),
        (StepStatus::Waiting, "Waiting for you"),
        (StepStatus::Skipped, "Skipped"),
        (StepStatus::Ahead, "Still ahead"),
    ];
    [
        vec![Row::of("STATES", Role::Muted)],
        states.map(state).concat(),
        heading("CHECKPOINTS"),
        Row::of("Plan, its review, approval, implement, code review, pull request", Role::Base)
            .wrapped(cells),
        steps.map(step).concat(),
        heading("CONTEXT"),
        entry(
            meter::bar(0.4, Some(0.83), 10, Role::Meter),
            "How full the context is; the agent compacts at the tick",
        ),
        entry(Row::of("~", Role::Base), "The size of the window is a guess"),
        entry(Row::of("!", Role::Attention), "A compaction is near"),
        heading("INSTRUCTIONS"),
        entry(Row::of("§", Role::Attention), "What the session always loads is over its budget"),
        entry(Row::of("!", Role::Attention), "The file has a warning"),
        entry(Row::of("+", Role::Accent), "The file has changed since you last looked"),
        entry(Row::of("*", Role::Accent), "You have unsaved text for the file"),
    ]
    .concat()
}
