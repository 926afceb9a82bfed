//! Splits output by the task that printed it, finds the lines that mean something, and drops those that tests printed.

use std::collections::BTreeMap;

use super::counts::Counts;
use crate::evidence::runners::{Meaning, Runner};

/// A longer line is data that a test printed.
const LONGEST_LINE: usize = 2_000;

/// One meaning of one line.
pub struct Sign {
    pub runner: &'static Runner,
    pub meaning: Meaning,
    /// The line's index in its stream.
    pub line: usize,
    pub name: Option<String>,
    pub counts: Counts,
    /// Whether the line belongs to a run that was already over, or to none, when the next summary came.
    is_settled: bool,
}

impl Sign {
    pub fn is_of(&self, runner: &Runner) -> bool {
        std::ptr::eq(self.runner, runner)
    }

    pub fn tells_of_failure(&self) -> bool {
        use Meaning::{Broken, Failed, FailedFile, FailedTask, FailedTest};
        matches!(self.meaning, Broken | Failed | FailedFile | FailedTask | FailedTest)
            || self.counts.failed > Some(0)
    }

    fn ends(&self, start: &Self) -> bool {
        (start.name.is_none() || start.name == self.name)
            && start.counts.total.is_none_or(|total| total == self.counts.sum())
    }
}

/// The lines of one task. A task runner mixes those of several, each after its own prefix.
#[derive(Default)]
pub struct Stream<'a> {
    pub lines: Vec<&'a str>,
    pub signs: Vec<Sign>,
    /// The indexes in `signs` of the starts that have no summary yet, outermost first.
    open: Vec<usize>,
    /// Whether a line about a failure was dropped, because it came within another run.
    pub quotes_failure: bool,
}

impl Stream<'_> {
    fn add(&mut self, mut sign: Sign) {
        let depth = self.open.iter().rposition(|start| self.signs[*start].is_of(sign.runner));
        match (sign.meaning, depth) {
            (Meaning::Start, Some(_)) if sign.runner.repeats_start => sign.meaning = Meaning::Heading,
            (Meaning::Start, _) => self.open.push(self.signs.len()),
            (Meaning::Summary, None) if sign.runner.needs_start => return,
            (Meaning::Summary | Meaning::End, Some(depth)) => {
                sign.is_settled = true;
                if sign.ends(&self.signs[self.open[depth]]) {
                    self.close(depth);
                }
            }
            _ => {}
        }
        self.signs.push(sign);
    }

    /// Ends an open run. Whatever else was said since its start was printed by its tests.
    fn close(&mut self, depth: usize) {
        let start = self.open[depth];
        self.open.truncate(depth);
        self.signs[start].meaning = Meaning::Heading;
        let runner = self.signs[start].runner;
        for sign in self.signs.split_off(start) {
            match sign.is_of(runner) && !sign.is_settled {
                true => self.signs.push(Sign { is_settled: true, ..sign }),
                false => self.quotes_failure |= sign.tells_of_failure(),
            }
        }
    }

    /// Drops all summaries but the last. If that alone hides a failure, the exit status must confirm the pass.
    pub fn keep_last_summary(&mut self, has_succeeded: bool) {
        let is_summary = |sign: &Sign| sign.meaning == Meaning::Summary;
        let Some(last) = self.signs.iter().rposition(is_summary) else { return };
        let Some(previous) = self.signs[..last].iter().rposition(is_summary) else { return };
        let fails = |signs: &[Sign]| signs.iter().any(Sign::tells_of_failure);
        if has_succeeded || !fails(&self.signs[..=previous]) || fails(&self.signs[previous + 1..]) {
            let printed = self.signs[..=previous].iter_mut();
            for sign in printed.filter(|sign| matches!(sign.meaning, Meaning::Summary | Meaning::Counts)) {
                (sign.meaning, sign.counts) = (Meaning::Heading, Counts::default());
            }
        }
    }
}

fn signs(runners: &[&'static Runner], line: &str) -> Vec<Sign> {
    let mut signs = Vec::new();
    for runner in runners.iter().filter(|_| !line.is_empty() && line.len() <= LONGEST_LINE) {
        signs.extend(runner.read(line).into_iter().map(|(meaning, captures)| Sign {
            runner,
            meaning,
            line: 0,
            name: captures.iter().find(|(key, _)| *key == "name").map(|(_, name)| (*name).to_owned()),
            counts: Counts::of(&captures),
            is_settled: false,
        }));
    }
    signs
}

pub fn split<'a>(output: &'a str, runners: &[&'static Runner]) -> Vec<Stream<'a>> {
    let mut streams: BTreeMap<&str, Stream<'a>> = BTreeMap::new();
    let mut tasks: Vec<String> = Vec::new();
    for whole in output.lines() {
        let known = || runners.iter().find_map(|runner| Some(runner.prefix.as_ref()?.find(whole)?.end()));
        let announced = || tasks.iter().find(|task| whole.starts_with(*task)).map(String::len);
        let (mut prefix, mut line, mut found) = ("", whole, signs(runners, whole));
        // Some summaries look like a prefix. A line that only has an error somewhere in it may still have one.
        if found.iter().all(|sign| matches!(sign.meaning, Meaning::BrokenIfAlone | Meaning::NotFound))
            && let Some(end) = known().or_else(announced)
        {
            (prefix, line) = whole.split_at(end);
            found = signs(runners, line);
        }
        let stream = streams.entry(prefix.trim_end()).or_default();
        for sign in found {
            tasks.extend(
                sign.name.iter().filter(|_| sign.meaning == Meaning::Task).map(|name| format!("{name}: ")),
            );
            stream.add(Sign { line: stream.lines.len(), ..sign });
        }
        stream.lines.push(line);
    }
    streams.into_values().collect()
}
