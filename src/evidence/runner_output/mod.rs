//! Reads the result of a test run from its output, by the patterns in `runners.toml`.

mod counts;
mod failures;
mod streams;
mod totals;

use chrono::TimeDelta;
use itertools::Itertools;

use super::runners::{Meaning, Runner};
use crate::domain::evidence::activity::{Score, TestCounts, TestOutcome};
use crate::text::escape::sanitize;
use streams::Stream;
use totals::Totals;

/// What is known about an output apart from its text. It decides whether a line may be put down to a test.
#[derive(Clone, Copy, Default)]
pub struct Source {
    /// The runner, if the script started it once and ran no other tests.
    pub runner: Option<&'static Runner>,
    /// Whether an exit status of zero came from the tests.
    pub has_succeeded: bool,
}

pub struct Reading {
    /// The score by the runners' own words. It may be a pass although a task failed.
    pub score: Score,
    /// The tasks that a task runner reported as failed, by name where it gives one.
    pub failed_tasks: Vec<Option<String>>,
    /// How many lines say that a program or task does not exist.
    pub not_found: usize,
    /// Whether a runner started, or reported on any test.
    pub has_started: bool,
    /// Whether each summary has a number for failures.
    pub states_failures: bool,
    /// Whether a runner's `header` line is missing.
    pub lacks_header: bool,
    /// Whether the runners print one summary for a command, and did.
    pub is_single: bool,
}

fn outcome(all_totals: &[&Totals], has_error: bool, is_doubtful: bool) -> TestOutcome {
    let any = |has: fn(&Totals) -> bool| all_totals.iter().any(|totals| has(totals));
    match () {
        () if any(|totals| totals.is_broken) => TestOutcome::Broken,
        () if any(|totals| totals.has_failed) => TestOutcome::Failed,
        () if has_error && !any(|totals| totals.summaries > 0 || totals.passed > Some(0)) => {
            TestOutcome::Broken
        }
        () if is_doubtful || !any(|totals| totals.summaries > 0) || any(|totals| totals.is_cut_short) => {
            TestOutcome::Unknown
        }
        () if any(|totals| totals.has_passed) => TestOutcome::Passed,
        () => TestOutcome::Empty,
    }
}

fn score(outcome: TestOutcome, all_totals: &[&Totals]) -> Score {
    let sum = |count: fn(&Totals) -> u64| all_totals.iter().map(|totals| count(totals)).sum::<u64>();
    let (passed, failed) = (sum(|totals| totals.passed.unwrap_or(0)), sum(|totals| totals.failed));
    let is_counted = all_totals
        .iter()
        .all(|totals| totals.passed.is_some() || totals.states_failures || totals.failed == 0);
    let (passed, failed) = match outcome {
        TestOutcome::Unknown => return Score::UNKNOWN,
        TestOutcome::Failed if failed == 0 => (None, None),
        TestOutcome::Failed => (is_counted.then_some(passed), Some(failed)),
        TestOutcome::Passed => ((passed > 0).then_some(passed), Some(0)),
        TestOutcome::Broken | TestOutcome::Empty => (Some(passed), Some(0)),
    };
    let seconds = all_totals.iter().map(|totals| totals.seconds).fold(0.0, f32::max).min(86_400.0);
    Score {
        outcome,
        passed,
        failed,
        failures: Vec::new(),
        summaries: all_totals.iter().map(|totals| totals.summaries).sum(),
        language: all_totals
            .iter()
            .rfind(|totals| totals.summaries > 0)
            .and_then(|totals| totals.runner.language.clone()),
        duration: TimeDelta::milliseconds((seconds * 1000.0) as i64),
        selection: TestCounts {
            ran: sum(|totals| totals.selection.ran),
            skipped: sum(|totals| totals.selection.skipped),
            filtered: sum(|totals| totals.selection.filtered),
            is_incomplete: all_totals.iter().any(|totals| totals.selection.is_incomplete),
        },
    }
}

/// Splits the output. Where the command names its runner, the summaries of other languages were printed by tests.
fn streams(text: &str, source: Source) -> Vec<Stream<'_>> {
    let language = source.runner.and_then(|runner| runner.language.as_ref());
    let fits_language =
        |runner: &Runner| language.zip(runner.language.as_ref()).is_none_or(|(one, other)| one == other);
    let runners = Runner::all()
        .iter()
        .filter(|runner| fits_language(runner) && runner.is_marked_in(text))
        .collect_vec();
    let mut streams = streams::split(text, &runners);
    if source.runner.is_some_and(|runner| runner.one_summary) {
        streams.iter_mut().for_each(|stream| stream.keep_last_summary(source.has_succeeded));
    }
    streams
}

impl Reading {
    pub fn of(output: &str, source: Source) -> Self {
        let mut text = String::from("\n");
        output.lines().for_each(|line| text.extend([sanitize(line).trim_end(), "\n"]));
        let streams = streams(&text, source);
        let by_stream = streams.iter().map(|stream| (stream, Totals::all(stream))).collect_vec();
        let all_totals = by_stream.iter().flat_map(|(_, all_totals)| all_totals).collect_vec();
        let signs = || streams.iter().flat_map(|stream| &stream.signs);
        let with = |meaning: Meaning| signs().filter(move |sign| sign.meaning == meaning);
        // Without prefixes, the lines of two runners that work at once look like those of a runner and its test.
        let is_doubtful = source.runner.is_none()
            && (all_totals.iter().any(|totals| totals.is_contradicted)
                || (!source.has_succeeded && streams.iter().any(|stream| stream.quotes_failure)));
        let has_error = with(Meaning::BrokenIfAlone).next().is_some();
        let mut score = score(outcome(&all_totals, has_error, is_doubtful), &all_totals);
        if score.outcome == TestOutcome::Failed {
            let all = by_stream
                .iter()
                .flat_map(|(stream, all_totals)| all_totals.iter().map(|totals| (*stream, totals)));
            // A runner that another one includes has no count of its own, and its tests are named there.
            let failing = all.filter(|(_, totals)| totals.failed > 0);
            score.failures = failures::collect(failing.map(|(stream, totals)| (stream, totals.runner)));
        }
        let summed = || all_totals.iter().filter(|totals| totals.summaries > 0);
        Self {
            failed_tasks: with(Meaning::FailedTask).map(|sign| sign.name.clone()).collect(),
            not_found: with(Meaning::NotFound).dedup_by(|one, next| one.line == next.line).count(),
            has_started: signs()
                .any(|sign| sign.runner.language.is_some() && sign.meaning != Meaning::Heading),
            states_failures: summed().all(|totals| totals.states_failures),
            lacks_header: summed()
                .flat_map(|totals| &totals.runner.header)
                .any(|header| !header.is_match(&text)),
            is_single: score.summaries == 1 && summed().all(|totals| totals.runner.one_summary),
            score,
        }
    }
}

/// Reads the whole output of a command about which nothing else is known.
pub fn read(output: &str) -> Score {
    read_with_status(output, false)
}

/// Like [`read`], for a test command whose own exit status is known.
pub fn read_with_status(output: &str, has_succeeded: bool) -> Score {
    let reading = Reading::of(output, Source { runner: None, has_succeeded });
    match reading.score.outcome {
        TestOutcome::Passed if !reading.failed_tasks.is_empty() => Score::UNKNOWN,
        TestOutcome::Unknown if reading.not_found > 0 && !reading.has_started => Score::broken(),
        _ => reading.score,
    }
}
