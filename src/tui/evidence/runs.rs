//! Renders test runs. A failed run opens to its failing tests and their output.

use chrono::{DateTime, FixedOffset};

use crate::config::theme::Role;
use crate::domain::evidence::activity::{TestOutcome, TestRun};
use crate::text::units::count;
use crate::tui::widgets::document::Link;
use crate::tui::widgets::{Row, Text};

/// The failing tests start under their run's result.
const INDENT: usize = 8;

pub fn has_failed(run: &TestRun) -> bool {
    matches!(run.score.outcome, TestOutcome::Failed | TestOutcome::Broken)
}

/// Adds the run at `index`. `is_open` is `None` where runs cannot be opened.
pub fn add(
    text: &mut Text,
    (index, run): (usize, &TestRun),
    is_open: Option<bool>,
    now: DateTime<FixedOffset>,
    cells: usize,
) {
    let (mark, role) = match run.score.outcome {
        TestOutcome::Passed if !run.stale => ("✓", Role::Success),
        TestOutcome::Failed | TestOutcome::Broken => ("✗", Role::Failure),
        TestOutcome::Passed | TestOutcome::Empty => ("○", Role::Attention),
        TestOutcome::Unknown => ("?", Role::Base),
    };
    let is_open = is_open.filter(|_| has_failed(run));
    let time =
        run.at.map(|at| at.with_timezone(now.offset()).format("%H:%M").to_string()).unwrap_or_default();
    let row = Row::default()
        .cell(time, 6, Role::Muted)
        .cell(format!("{mark} {}{}", run.score.describe(), if run.stale { ", stale" } else { "" }), 25, role)
        .text(is_open.map_or("", |is_open| if is_open { "▾ " } else { "▸ " }), Role::Accent)
        .text(&run.command, Role::Base);
    text.add_stop(vec![row.clipped(cells)], is_open.map(|_| Link::Run(index)));
    if is_open == Some(true) {
        add_failures(text, run, cells);
    }
}

fn add_failures(text: &mut Text, run: &TestRun, cells: usize) {
    let (indent, bar) = (Row::blank(INDENT), Row::blank(INDENT).text("│ ", Role::Faint));
    for test in &run.score.failures {
        let mut rows = Row::of(&test.name, Role::Strong).hanging(&indent, cells);
        rows.extend(Row::quoted(test.output.lines().map(|line| Row::of(line, Role::Base)), &bar, cells));
        text.add_stop(rows, None);
    }
    let named = run.score.failures.len();
    let unnamed = run.score.failed.and_then(|failed| usize::try_from(failed).ok()?.checked_sub(named));
    let gap = match unnamed {
        _ if named == 0 => "The output names no failing test.".to_owned(),
        Some(more @ 1..) => format!("The output does not name {}.", count(more, "more failure")),
        _ if run.score.failures.iter().all(|test| test.output.is_empty()) => {
            "No output of these tests was kept.".to_owned()
        }
        _ => return,
    };
    let note = Row::of(format!("{gap} The Conversation view has what the command printed."), Role::Muted);
    text.add_stop(note.hanging(&indent, cells), None);
}
