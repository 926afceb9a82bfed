//! The words for a session's state, progress, tests and context, as its row shows them.

use crate::config::theme::Role;
use crate::domain::Time;
use crate::domain::evidence::activity::{Score, TestOutcome};
use crate::domain::evidence::test_status::TestStatus;
use crate::domain::plan::work::Phase;
use crate::domain::session::Session;
use crate::domain::session::context::Context;
use crate::domain::session::state::State;
use crate::domain::verification::Verdict;
use crate::text::escape::visible;
use crate::text::markdown::without_marks;
use crate::text::units::{count, elapsed, thousands};
use crate::tui::widgets::{Row, fitting, meter, symbols};

/// The width of `~100%`.
const FIGURE: usize = 5;
const LONGEST_BAR: usize = 12;

pub fn state_word(session: &Session) -> &'static str {
    match session.status.state {
        State::Failed => "failed",
        State::Idle { .. } | State::Waiting(_) if session.needs_you => "needs you",
        State::Idle { asks: true } => "waiting",
        state => state.name(),
    }
}

/// The inbox has the age of a request, so the row does not repeat it.
pub fn state(session: &Session, now: Time, cells: usize) -> Row {
    if let Some(since) = session.stale_since {
        return Row::of(format!("? stale {}", elapsed(now - since)), Role::Attention);
    }
    let (mark, role) = symbols::session(session);
    let guess = if session.is_guess() { "~" } else { " " };
    let word = Row::of(format!("{mark}{guess}{}", state_word(session)), role);
    let age = session.status.since.filter(|_| state_word(session) != "needs you");
    let with_age = age.map(|since| word.clone().gap(1).text(elapsed(now - since), Role::Muted));
    fitting(with_age.into_iter().chain([word]), cells)
}

/// If the row `has_changes` elsewhere, small work is given in files instead of lines.
pub fn progress(session: &Session, has_changes: bool) -> Row {
    if let Some(run) = session.cycle.as_ref().map(|cycle| &cycle.run) {
        return Row::of(format!("{}/{} green", run.done(), run.total), Role::Base);
    }
    let Some(progress) = &session.progress else { return Row::of("reading…", Role::Muted) };
    let (label, files) = (progress.label(), progress.changes.files);
    let number = progress.pull_request.as_ref().and_then(|url| url.rsplit('/').next()?.parse::<u32>().ok());
    let (text, role) = match (progress.phase, number) {
        _ if let Some(concern) = progress.concerns.iter().map(|concern| concern.kind).min() => {
            (concern.label().to_owned(), Role::Attention)
        }
        (Phase::PullRequest, Some(number)) => (format!("PR #{number}"), Role::Base),
        _ if has_changes && files > 0 && changes(session).as_ref() == Some(&label) => {
            (count(files, "file"), Role::Base)
        }
        (Phase::Exploring, _) => (label, Role::Muted),
        _ => (label, Role::Base),
    };
    Row::of(text, role)
}

/// The lines that the session added and removed.
pub fn changes(session: &Session) -> Option<String> {
    session.progress.as_ref()?.changes.lines()
}

/// The words for the Tests column, if the verification has more to say than the test status.
pub fn verification(session: &Session) -> Option<Row> {
    if let Some(stage) = session.verify.stage() {
        return Some(Row::of(stage.label(), Role::Working));
    }
    let current = session.verify.current().filter(|_| matches!(session.tests, TestStatus::Passed(_)))?;
    match current.without_change.verdict() {
        Verdict::Failed => Some(Row::of("✓ verified", Role::Success)),
        Verdict::Passed => Some(Row::of("▲ unproven", Role::Attention)),
        Verdict::Broken | Verdict::Unknown | Verdict::None => None,
    }
}

pub fn tests(status: &TestStatus, cells: usize) -> Row {
    let counted = |mark: &str, number: Option<u64>, [long, short]: [&str; 2], role| {
        let number = number.filter(|number| *number > 0).map(thousands);
        let with_number =
            number.iter().flat_map(|number| [format!("{number} {long}"), format!("{number} {short}")]);
        fitting(
            with_number.chain([long.to_owned()]).map(|text| Row::of(format!("{mark} {text}"), role)),
            cells,
        )
    };
    match status {
        TestStatus::NotRun => Row::default(),
        TestStatus::NoTests => Row::of("none ran", Role::Muted),
        TestStatus::Passed(score) => counted("✓", score.passed, ["passed", "pass"], Role::Success),
        TestStatus::Failed(Score { outcome: TestOutcome::Broken, .. }) => Row::of("✗ broken", Role::Failure),
        TestStatus::Failed(score) => counted("✗", score.failed, ["failed", "fail"], Role::Failure),
        TestStatus::Stale(..) | TestStatus::Unknown(_) => Row::of(status.name(), Role::Muted),
    }
}

/// A bar and its percentage, right-aligned. Words replace the bar when a compaction is near.
pub fn context(context: &Context, warn_at: u8, cells: usize) -> Row {
    let figure = symbols::percent(context);
    let row = if context.is_near_limit(warn_at) {
        let soon =
            context.compacts_at.map(|_| [format!("compacts soon {figure:>4}"), "compacts soon".to_owned()]);
        let choices =
            soon.into_iter().flatten().chain([format!("{figure} full"), format!("▲{figure}"), figure]);
        fitting(choices.map(|text| Row::of(text, Role::Attention)), cells)
    } else {
        let length = cells.saturating_sub(FIGURE).min(LONGEST_BAR);
        let bar = context.used.map(|used| meter::bar(context.share(used), None, length, Role::Meter));
        bar.unwrap_or_default().text(format!("{figure:>FIGURE$}"), Role::Muted)
    };
    Row::default().spread(row, cells)
}

/// What the session is doing. A request is left to the inbox, which shows it.
pub fn activity(session: &Session) -> Option<String> {
    let text = session.status.activity.as_deref().filter(|_| !session.status.state.is_blocked())?;
    Some(if session.is_under_way() { visible(text).into_owned() } else { without_marks(&visible(text)) })
}

/// Why the session cannot be answered like the others.
pub fn limitation(session: &Session) -> Option<&'static str> {
    symbols::is_headless(session).then_some("headless").or(session.watch_only.then_some("watch-only"))
}
