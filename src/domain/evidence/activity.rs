//! A session's activity: the files that it wrote, the tests that it ran, and what it pushed.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::publication::Publication;
use super::test_scope::TestScope;
use crate::domain::timeline::Mark;
use crate::domain::{Time, compact_time};

const RUNS: usize = 500;
/// Only this many of the latest failed runs keep their tests' output, so that memory stays small.
const RUNS_WITH_OUTPUT: usize = 10;
const FILES: usize = 5_000;
/// A folder has only the time of its last change, so only the latest exits can explain one.
const SANDBOX_EXITS: usize = 8;
/// Records can be out of order by less than this without a change of the clock.
const CLOCK_JITTER: TimeDelta = TimeDelta::minutes(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    Passed,
    Failed,
    /// The tests did not build, load or start.
    Broken,
    Empty,
    Unknown,
}

/// The result of a test run, parsed from the test runner's summary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    pub outcome: TestOutcome,
    /// `None` where the runner gives no count.
    pub passed: Option<u64>,
    pub failed: Option<u64>,
    pub failures: Vec<FailedTest>,
    pub summaries: usize,
    /// The language of the runner that printed the last summary.
    pub language: Option<String>,
    /// The longest duration that any of the summaries reports.
    pub duration: TimeDelta,
    pub selection: TestCounts,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedTest {
    pub name: String,
    /// The first lines of what the runner printed about the failure. Empty if that was not kept.
    pub output: String,
}

/// How many tests a run included and left out, according to its summary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCounts {
    /// At least this many ran. A test can count as several failures, so this is not the sum of the results.
    pub ran: u64,
    /// Skipped, ignored or expected to fail.
    pub skipped: u64,
    /// Deselected or filtered out.
    pub filtered: u64,
    /// Whether the run stopped at a failure, or a part of its output was cut off.
    pub is_incomplete: bool,
}

impl Score {
    pub const UNKNOWN: Self = Self {
        outcome: TestOutcome::Unknown,
        passed: None,
        failed: None,
        failures: Vec::new(),
        summaries: 0,
        language: None,
        duration: TimeDelta::zero(),
        selection: TestCounts { ran: 0, skipped: 0, filtered: 0, is_incomplete: false },
    };

    pub fn broken() -> Self {
        Self { outcome: TestOutcome::Broken, passed: Some(0), failed: Some(0), ..Self::UNKNOWN }
    }

    pub fn describe(&self) -> String {
        match (self.outcome, self.passed, self.failed) {
            (TestOutcome::Passed, Some(passed), _) => format!("{passed} passed"),
            (TestOutcome::Passed, None, _) => "passed".to_owned(),
            (TestOutcome::Failed, Some(passed), Some(failed)) => format!("{failed} failed, {passed} passed"),
            (TestOutcome::Failed, None, Some(failed)) => format!("{failed} failed"),
            (TestOutcome::Failed, _, None) => "failed".to_owned(),
            (TestOutcome::Broken, ..) => "did not build or start".to_owned(),
            (TestOutcome::Empty, ..) => "no test ran".to_owned(),
            (TestOutcome::Unknown, ..) => "no readable summary".to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    pub command: String,
    /// The runner's own command and arguments. A rerun has the same ones, whatever its output is piped to.
    pub runner: String,
    /// One scope for each test command in the script.
    pub scopes: Vec<TestScope>,
    pub exit: ExitMeaning,
    /// Whether the script may have written source files before its first test command (`writes_after`: after it).
    pub writes_before: bool,
    pub writes_after: bool,
    /// The agent's id for a command that outlasted its call. The command's end replaces the record of its start.
    pub task: Option<String>,
    /// When the run's shell call began. `at` and `offset` mark the end of that call.
    pub began: Mark,
    pub score: Score,
    #[serde(default, with = "compact_time")]
    pub at: Option<Time>,
    pub offset: u64,
    /// Whether the tests ran under a plan that has since changed.
    pub stale: bool,
    /// Whether the run is on a branch of the conversation that a rewind left.
    #[serde(default)]
    pub is_rewound: bool,
}

impl TestRun {
    /// Marks a run that went on while the agent could edit, so that any change since `began` outdates it.
    pub fn in_background(self, task: &str, began: Option<Time>) -> Self {
        Self { task: Some(task.to_owned()), began: Mark { at: began, offset: 0 }, writes_after: true, ..self }
    }

    /// Places a run whose script started in `folder`.
    pub fn in_folder(mut self, folder: &Path) -> Self {
        self.scopes.iter_mut().for_each(|scope| scope.folder = folder.join(&scope.folder));
        self
    }

    pub fn ended(&self) -> Mark {
        Mark { at: self.at, offset: self.offset }
    }

    pub fn is_before(&self, time: Option<Time>) -> bool {
        time.is_some() && self.at < time
    }

    pub fn has_passed(&self) -> bool {
        self.score.outcome == TestOutcome::Passed
    }

    pub fn has_failed(&self) -> bool {
        match self.score.outcome {
            TestOutcome::Failed | TestOutcome::Broken => true,
            TestOutcome::Unknown => self.exit != ExitMeaning::Other,
            TestOutcome::Passed | TestOutcome::Empty => false,
        }
    }
}

/// What a script's exit status shows about a run with no readable summary. A successful exit proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExitMeaning {
    Failed,
    /// A command failed that may or may not have run tests.
    FailedMaybeTests,
    /// No test started, because the program or task does not exist, or an earlier step of the script failed.
    NotStarted,
    Other,
}

/// The end of a command whose sandbox kept mount points in `folder`. Their removal changes the folder's time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxExit {
    pub folder: PathBuf,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    pub began: Option<Time>,
    /// The time that [`Self::follow_clock`] last returned.
    pub clock: Option<Time>,
    /// Each edited file, with its last edit.
    pub edits: BTreeMap<PathBuf, Mark>,
    /// The paths that were passed to `rm` or `mv`.
    pub removals: BTreeMap<PathBuf, Mark>,
    pub sandbox_exits: Vec<SandboxExit>,
    pub opened_pull_request: Option<Time>,
    pub runs: VecDeque<TestRun>,
    /// The runs that a rewind left and that may have failed. They can only keep the tests from being green.
    pub rewound_runs: Vec<TestRun>,
    pub pushes: Vec<String>,
    /// The last attempt at each kind of publication, and whether it failed.
    pub attempts: BTreeMap<Publication, (Mark, bool)>,
}

impl Activity {
    pub fn edit(&mut self, path: PathBuf, mark: Mark) {
        if self.edits.len() >= FILES && !self.edits.contains_key(&path) {
            self.edits.pop_last();
        }
        let last = self.edits.entry(path).or_insert(mark);
        *last = if mark.at >= last.at { mark } else { *last };
    }

    pub fn remove(&mut self, path: PathBuf, mark: Mark) {
        if self.removals.len() < FILES {
            self.removals.insert(path, mark);
        }
    }

    pub fn exit_sandbox(&mut self, exit: SandboxExit) {
        let exits = &mut self.sandbox_exits;
        exits.insert(exits.partition_point(|earlier| earlier.at <= exit.at), exit);
        exits.drain(..exits.len().saturating_sub(SANDBOX_EXITS));
    }

    pub fn run(&mut self, run: TestRun) {
        if run.task.is_some() {
            self.runs.retain(|earlier| earlier.task != run.task || earlier.command != run.command);
        }
        if !run.score.failures.is_empty() {
            let failed = self.runs.iter_mut().rev().filter(|earlier| !earlier.score.failures.is_empty());
            let old = failed.skip(RUNS_WITH_OUTPUT - 1).flat_map(|earlier| &mut earlier.score.failures);
            old.for_each(|test| test.output = String::new());
        }
        self.runs.drain(..self.runs.len().saturating_sub(RUNS - 1));
        self.runs.insert(self.runs.partition_point(|earlier| earlier.at <= run.at), run);
    }

    /// Returns the mark with which a record comes after all that is known, even if the clock was set back.
    ///
    /// After a small step back, the record gets the latest time so far. After a large one, all else is dated before it.
    pub fn follow_clock(&mut self, mark: Mark) -> Mark {
        let Some(now) = mark.at else { return mark };
        let just_before = Some(now - TimeDelta::milliseconds(1));
        if self.clock.take_if(|clock| *clock > now + CLOCK_JITTER).is_some() {
            for run in &mut self.runs {
                (run.began.at, run.at) = (run.began.at.min(just_before), run.at.min(just_before));
            }
            let attempts = self.attempts.values_mut().map(|(mark, _)| mark);
            for earlier in self.edits.values_mut().chain(self.removals.values_mut()).chain(attempts) {
                earlier.at = earlier.at.min(just_before);
            }
        }
        self.clock = self.clock.max(mark.at);
        Mark { at: self.clock, ..mark }
    }

    /// Takes away the runs on a branch that was left. A rewind may keep the files, so their failures may still hold.
    pub fn rewind_runs(&mut self, is_left: impl Fn(Mark) -> bool) {
        let (left, kept): (VecDeque<_>, _) = self.runs.drain(..).partition(|run| is_left(run.ended()));
        self.runs = kept;
        for mut run in left {
            if run.has_failed() || run.score.outcome == TestOutcome::Unknown {
                run.score.failures.clear();
                self.rewound_runs.push(TestRun { is_rewound: true, ..run });
            }
        }
        self.rewound_runs.drain(..self.rewound_runs.len().saturating_sub(RUNS));
    }

    /// The last edit, removal or test run.
    pub fn last_activity(&self) -> Option<Mark> {
        let changes = self.edits.values().chain(self.removals.values());
        changes.copied().chain(self.runs.back().map(TestRun::ended)).max()
    }

    pub fn push(&mut self, command: String) {
        if self.pushes.len() < RUNS && !self.pushes.contains(&command) {
            self.pushes.push(command);
        }
    }

    pub fn attempt(&mut self, what: Publication, mark: Mark, has_failed: bool) {
        if self.attempts.get(&what).is_none_or(|(last, _)| *last <= mark) {
            self.attempts.insert(what, (mark, has_failed));
        }
    }

    /// Merges in the activity of a subagent, or of the session that this one took over from.
    pub fn join(&mut self, other: Self) {
        self.began = self.began.into_iter().chain(other.began).min();
        self.clock = self.clock.max(other.clock);
        other.edits.into_iter().for_each(|(path, mark)| self.edit(path, mark));
        other.removals.into_iter().for_each(|(path, mark)| self.remove(path, mark));
        other.sandbox_exits.into_iter().for_each(|exit| self.exit_sandbox(exit));
        other.runs.into_iter().for_each(|run| self.run(run));
        self.rewound_runs.extend(other.rewound_runs);
        other
            .attempts
            .into_iter()
            .for_each(|(what, (mark, has_failed))| self.attempt(what, mark, has_failed));
        other.pushes.into_iter().for_each(|command| self.push(command));
    }
}
