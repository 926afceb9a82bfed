//! Renders a verification, for the Verify view and for the command's output.

use crate::config::theme::Role;
use crate::domain::evidence::activity::TestOutcome;
use crate::domain::verification::{
    Attempt, CheckedTest, Freshness, TestResult, Verdict, Verification, VerifyStatus,
};
use crate::text::escape::visible;
use crate::text::units::capitalized;
use crate::tui::widgets::{Row, Text};

pub fn render(status: &VerifyStatus, cells: usize) -> Text {
    let mut rows = match &status.attempt {
        Some(Attempt::Running { stage, .. }) => {
            Row::of(format!("{}…", stage.describe()), Role::Working).wrapped(cells)
        }
        Some(Attempt::Stopped { reason }) => {
            Row::of(visible(&capitalized(reason)), Role::Base).hanging(&Row::of("✗ ", Role::Failure), cells)
        }
        None => Vec::new(),
    };
    if let Some(last) = status.last.as_ref().filter(|_| status.stage().is_none()) {
        rows.extend((!rows.is_empty()).then(Row::default));
        rows.extend(result(last, status.freshness, cells));
    }
    Text { rows, ..Text::default() }
}

pub fn lines(verification: &Verification, freshness: Freshness) -> Vec<String> {
    result(verification, freshness, 300).iter().map(Row::plain).collect()
}

fn result(verification: &Verification, freshness: Freshness, cells: usize) -> Vec<Row> {
    let Verification { run, output, without_change, .. } = verification;
    // Green is a claim about the files as they are now.
    let good = if freshness == Freshness::Fresh {
        Row::of("✓ ", Role::Success)
    } else {
        Row::of("○ ", Role::Muted)
    };
    let (bad, unknown, indent) = (Row::of("✗ ", Role::Failure), Row::of("? ", Role::Base), Row::blank(2));
    let mut rows = Vec::new();
    if freshness == Freshness::Stale {
        let note =
            Row::of("This result is stale, because files have changed since the run began.", Role::Attention);
        rows.extend(note.hanging(&Row::of("▲ ", Role::Attention), cells));
    }
    let mark = match run.score.outcome {
        TestOutcome::Passed => &good,
        _ if run.has_failed() || run.score.outcome == TestOutcome::Empty => &bad,
        _ => &unknown,
    };
    let summary = Row::of(capitalized(&verification.describe_run()), Role::Base).text(" · ", Role::Muted);
    rows.extend(summary.text(visible(&run.command), Role::Muted).hanging(mark, cells));
    rows.extend(quoted(output, cells));
    if run.has_failed() {
        return rows;
    }
    let (mark, meaning) = match without_change.verdict() {
        Verdict::Failed => (good, None),
        Verdict::Passed => (
            Row::of("▲ ", Role::Attention),
            Some("A test that passes there proves nothing about the change."),
        ),
        Verdict::Broken => (unknown, Some("A build error does not show that a test can catch a fault.")),
        Verdict::Unknown => (unknown, None),
        Verdict::None => (Row::of("- ", Role::Muted), None),
    };
    rows.extend(Row::of(capitalized(&without_change.describe()), Role::Base).hanging(&mark, cells));
    let doubt = without_change.doubt.as_ref().map(|doubt| format!("{}.", capitalized(doubt)));
    for note in meaning.map(str::to_owned).into_iter().chain(doubt) {
        rows.extend(Row::of(visible(&note), Role::Muted).hanging(&indent, cells));
    }
    let widest = without_change.tests.iter().map(|test| test.result.describe().len()).max().unwrap_or(0);
    rows.extend(without_change.tests.iter().flat_map(|test| test_rows(test, widest, cells)));
    rows.extend(quoted(&without_change.output, cells));
    rows
}

fn test_rows(test: &CheckedTest, widest: usize, cells: usize) -> Vec<Row> {
    let role = if test.result == TestResult::Passed { Role::Attention } else { Role::Muted };
    let place = format!("  {}:{}", test.path.display(), test.line);
    let row = Row::of(visible(&test.name), Role::Strong).text(visible(&place), Role::Muted);
    row.hanging(&Row::blank(2).cell(test.result.describe(), widest + 2, role), cells)
}

fn quoted(output: &str, cells: usize) -> Vec<Row> {
    let bar = Row::blank(2).text("│ ", Role::Faint);
    Row::quoted(output.lines().map(|line| Row::of(line, Role::Base)), &bar, cells)
}
