//! Reads the result of a test run from its output, by the patterns in `runners.toml`.

mod counts;
mod failures;
mod streams;
mod tally;

use chrono::TimeDelta;
use itertools::Itertools;

use super::runners::{Meaning, Runner};
use crate::domain::evidence::activity::{Score, TestCounts, TestOutcome};
use crate::text::escape::sanitize;
use streams::Stream;
use tally::Tally;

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

fn outcome(tallies: &[&Tally], has_error: bool, is_doubtful: bool) -> TestOutcome {
    let any = |has: fn(&Tally) -> bool| tallies.iter().any(|tally| has(tally));
    match () {
        () if any(|tally| tally.is_broken) => TestOutcome::Broken,
        () if any(|tally| tally.has_failed) => TestOutcome::Failed,
        () if has_error && !any(|tally| tally.summaries > 0 || tally.passed > Some(0)) => TestOutcome::Broken,
        () if is_doubtful || !any(|tally| tally.summaries > 0) || any(|tally| tally.is_cut_short) => {
            TestOutcome::Unknown
        }
        () if any(|tally| tally.has_passed) => TestOutcome::Passed,
        () => TestOutcome::Empty,
    }
}

fn score(outcome: TestOutcome, tallies: &[&Tally]) -> Score {
    let sum = |count: fn(&Tally) -> u64| tallies.iter().map(|tally| count(tally)).sum::<u64>();
    let (passed, failed) = (sum(|tally| tally.passed.unwrap_or(0)), sum(|tally| tally.failed));
    let is_counted =
        tallies.iter().all(|tally| tally.passed.is_some() || tally.states_failures || tally.failed == 0);
    let (passed, failed) = match outcome {
        TestOutcome::Unknown => return Score::UNKNOWN,
        TestOutcome::Failed if failed == 0 => (None, None),
        TestOutcome::Failed => (is_counted.then_some(passed), Some(failed)),
        TestOutcome::Passed => ((passed > 0).then_some(passed), Some(0)),
        TestOutcome::Broken | TestOutcome::Empty => (Some(passed), Some(0)),
    };
    let seconds = tallies.iter().map(|tally| tally.seconds).fold(0.0, f32::max).min(86_400.0);
    Score {
        outcome,
        passed,
        failed,
        failures: Vec::new(),
        summaries: tallies.iter().map(|tally| tally.summaries).sum(),
        language: tallies
            .iter()
            .rfind(|tally| tally.summaries > 0)
            .and_then(|tally| tally.runner.language.clone()),
        duration: TimeDelta::milliseconds((seconds * 1000.0) as i64),
        selection: TestCounts {
            ran: sum(|tally| tally.selection.ran),
            skipped: sum(|tally| tally.selection.skipped),
            filtered: sum(|tally| tally.selection.filtered),
            is_incomplete: tallies.iter().any(|tally| tally.selection.is_incomplete),
        },
    }
}

/// Splits the output. Where the command names its runner, the summaries of other languages were printed by tests.
fn streams(text: &str, source: Source) -> Vec<Stream<'_>> {
    let language = source.runner.and_then(|runner| runner.language.as_ref());
    let may_speak =
        |runner: &Runner| language.zip(runner.language.as_ref()).is_none_or(|(one, other)| one == other);
    let runners =
        Runner::all().iter().filter(|runner| may_speak(runner) && runner.is_marked_in(text)).collect_vec();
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
        let by_stream = streams.iter().map(|stream| (stream, Tally::all(stream))).collect_vec();
        let tallies = by_stream.iter().flat_map(|(_, tallies)| tallies).collect_vec();
        let signs = || streams.iter().flat_map(|stream| &stream.signs);
        let with = |meaning: Meaning| signs().filter(move |sign| sign.meaning == meaning);
        // Without prefixes, the lines of two runners that work at once look like those of a runner and its test.
        let is_doubtful = source.runner.is_none()
            && (tallies.iter().any(|tally| tally.is_contradicted)
                || (!source.has_succeeded && streams.iter().any(|stream| stream.quotes_failure)));
        let has_error = with(Meaning::BrokenIfAlone).next().is_some();
        let mut score = score(outcome(&tallies, has_error, is_doubtful), &tallies);
        if score.outcome == TestOutcome::Failed {
            let all =
                by_stream.iter().flat_map(|(stream, tallies)| tallies.iter().map(|tally| (*stream, tally)));
            // A runner that another one includes has no count of its own, and its tests are named there.
            let failing = all.filter(|(_, tally)| tally.failed > 0);
            score.failures = failures::collect(failing.map(|(stream, tally)| (stream, tally.runner)));
        }
        let summed = || tallies.iter().filter(|tally| tally.summaries > 0);
        Self {
            failed_tasks: with(Meaning::FailedTask).map(|sign| sign.name.clone()).collect(),
            not_found: with(Meaning::NotFound).dedup_by(|one, next| one.line == next.line).count(),
            has_started: signs()
                .any(|sign| sign.runner.language.is_some() && sign.meaning != Meaning::Heading),
            states_failures: summed().all(|tally| tally.states_failures),
            lacks_header: summed()
                .flat_map(|tally| &tally.runner.header)
                .any(|header| !header.is_match(&text)),
            is_single: score.summaries == 1 && summed().all(|tally| tally.runner.one_summary),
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
