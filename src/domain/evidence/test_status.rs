//! Whether a session's tests are green. The checklist, the session's `tests` and the claim check all use [`judge`].

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::activity::{ExitMeaning, Score, TestOutcome, TestRun};
use crate::domain::timeline::Mark;

/// A source file or folder of the working tree that was written, made, renamed or removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceChange {
    pub source: SourcePath,
    pub mark: Mark,
    /// Whether test runs are known to write such a file, as they do a lock file or a report.
    pub may_be_output: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourcePath {
    /// The path is relative to the root of the working tree.
    File(PathBuf),
    /// Something was removed from this folder, or the folder was renamed.
    Folder(PathBuf),
}

impl SourceChange {
    /// Whether the run may have tested the files as they were before this change.
    pub fn outdates(&self, run: &TestRun) -> bool {
        // A transcript has times only for the whole shell call. The runner's duration gives the latest time at which
        // the tests can have started. For a change before that time, the order of the script's commands decides.
        let under_way = run
            .at
            .and_then(|end| end.checked_sub_signed(run.score.duration))
            .filter(|at| Some(*at) > run.began.at && Some(*at) < run.at);
        let may_precede_tests = run.writes_before
            && under_way.is_none_or(|at| self.mark.at <= Some(at) || self.mark == run.ended());
        let is_during_tests = run.writes_after || !(may_precede_tests || self.may_be_output);
        self.mark > run.ended() || (self.mark > run.began && is_during_tests)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestStatus {
    #[default]
    NotRun,
    /// No run executed any test.
    NoTests,
    Passed(Score),
    Failed(Score),
    Stale(Score, Staleness),
    Unknown(Doubt),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Staleness {
    FilesChanged,
    PlanChanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    CommandFailed,
    NoSummary,
    /// A pass followed a failure, but the counts suggest that the failed test may not have run again.
    FewerTests,
    /// A run that a rewind left may have failed, and its tests have not passed since.
    RewoundFailure,
    /// The transcript or the working tree has not been read, or cannot be.
    NotChecked,
}

/// `runs` are those in the working tree, oldest first. `changes` is `None` if the disk was not read.
///
/// Green needs a run that passed, no change since, and every failure superseded by a pass at least as wide.
pub fn judge(runs: &[TestRun], changes: Option<&[SourceChange]>) -> TestStatus {
    if !runs.iter().any(|run| run.is_rewound) {
        return judge_branch(runs, changes);
    }
    let is_open = |(at, run): (usize, &TestRun)| {
        let later = &runs[at + 1..];
        run.is_rewound
            && if run.has_failed() { rerun(run, later) != Rerun::Passed } else { last_pass(later).is_none() }
    };
    let present: Vec<TestRun> = runs.iter().filter(|run| !run.is_rewound).cloned().collect();
    match judge_branch(&present, changes) {
        TestStatus::Passed(_) if runs.iter().enumerate().any(is_open) => {
            TestStatus::Unknown(Doubt::RewoundFailure)
        }
        status => status,
    }
}

/// Judges the runs on the conversation's present branch.
fn judge_branch(runs: &[TestRun], changes: Option<&[SourceChange]>) -> TestStatus {
    let failures = runs.iter().enumerate().filter(|(_, run)| run.has_failed());
    let reruns = Vec::from_iter(failures.map(|(at, run)| (run, rerun(run, &runs[at + 1..]))));
    let open =
        Vec::from_iter(reruns.iter().filter(|(_, rerun)| *rerun == Rerun::Missing).map(|(run, _)| *run));
    if let Some(failure) = worst(&open) {
        return TestStatus::Failed(failure.score.clone());
    }
    if !open.is_empty() {
        let last = runs.iter().rfind(|run| run.score.outcome == TestOutcome::Unknown);
        // A runner whose summary is never read can still be seen to recover.
        let has_recovered =
            last.is_some_and(|last| !last.has_failed() && open.iter().all(|run| includes([last], run)));
        return TestStatus::Unknown(if has_recovered { Doubt::NoSummary } else { Doubt::CommandFailed });
    }
    let last =
        runs.iter().rfind(|run| matches!(run.score.outcome, TestOutcome::Passed | TestOutcome::Unknown));
    match (last, changes) {
        (None, _) if runs.is_empty() => TestStatus::NotRun,
        (None, _) => TestStatus::NoTests,
        (Some(run), _) if !run.has_passed() => TestStatus::Unknown(Doubt::NoSummary),
        _ if reruns.iter().any(|(_, rerun)| *rerun == Rerun::Doubtful) => {
            TestStatus::Unknown(Doubt::FewerTests)
        }
        (Some(run), _) if run.stale => TestStatus::Stale(run.score.clone(), Staleness::PlanChanged),
        (Some(_), None) => TestStatus::Unknown(Doubt::NotChecked),
        (Some(run), Some(changes)) if changes.iter().any(|change| change.outdates(run)) => {
            TestStatus::Stale(run.score.clone(), Staleness::FilesChanged)
        }
        (Some(run), Some(_)) => TestStatus::Passed(run.score.clone()),
    }
}

/// The last run that passed. Changes on disk are compared with its time.
pub fn last_pass(runs: &[TestRun]) -> Option<&TestRun> {
    runs.iter().rfind(|run| run.has_passed())
}

/// Whether the tests of a failed run have passed since.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rerun {
    Missing,
    Doubtful,
    Passed,
}

fn rerun(failure: &TestRun, later: &[TestRun]) -> Rerun {
    let passes = |least: Rerun| {
        later.iter().filter(move |run| run.has_passed() && rerun_by_counts(failure, run) >= least)
    };
    let is_reached = |least: &Rerun| match failure.exit {
        ExitMeaning::FailedMaybeTests | ExitMeaning::NotStarted => passes(*least).next().is_some(),
        ExitMeaning::Failed | ExitMeaning::Other => includes(passes(*least), failure),
    };
    [Rerun::Passed, Rerun::Doubtful].into_iter().find(is_reached).unwrap_or(Rerun::Missing)
}

/// The best result that the two summaries support. A variable or a config file can narrow a run without changing
/// its command. Fewer tests alone prove nothing, since a fix may delete or merge some.
fn rerun_by_counts(failure: &TestRun, pass: &TestRun) -> Rerun {
    let (old, new) = (failure.score.selection, pass.score.selection);
    let is_same_command = || includes([failure], pass);
    // The counts of several test commands are summed, so they cannot be compared with a rerun of one command.
    let is_comparable = failure.scopes.len() == 1 || failure.scopes == pass.scopes;
    if failure.score.outcome != TestOutcome::Failed || failure.score.failed.is_none() || !is_comparable {
        return Rerun::Passed;
    }
    let are_counted_alike = !old.is_incomplete
        && !new.is_incomplete
        && failure.score.summaries == pass.score.summaries
        && failure.score.passed.is_some();
    let names_tests = pass.scopes.iter().any(|scope| {
        !scope.filters.is_empty() || (scope.language.as_deref() == Some("rust") && !scope.targets.is_empty())
    });
    let has_new_filter = old.filtered == 0 && new.filtered > 0 && !names_tests;
    let skips_more = are_counted_alike && new.skipped + new.filtered > old.skipped + old.filtered;
    let ran_fewer = pass.score.passed.is_some() && !new.is_incomplete && new.ran < old.ran;
    match (ran_fewer, has_new_filter || skips_more) {
        (true, true) => Rerun::Missing,
        (true, false) => Rerun::Doubtful,
        (false, true) if is_same_command() => Rerun::Doubtful,
        (false, _) => Rerun::Passed,
    }
}

/// Whether the runs in `wider` together ran every test that `run` did.
fn includes<'a>(wider: impl IntoIterator<Item = &'a TestRun> + Clone, run: &TestRun) -> bool {
    let total = run.score.passed.unwrap_or(0) + run.score.failed.unwrap_or(0);
    run.scopes.iter().all(|scope| {
        wider.clone().into_iter().any(|other| {
            let ran_as_many = other.score.passed.unwrap_or(0) >= total;
            other.scopes.iter().any(|own| own.includes(scope, ran_as_many))
        })
    })
}

/// The run with the most failures, ignoring runs whose tests were all run again by later failed runs.
fn worst<'a>(open: &[&'a TestRun]) -> Option<&'a TestRun> {
    let mut current: Vec<&TestRun> = Vec::new();
    // A run that never started says nothing about the tests.
    let has_result =
        |run: &TestRun| run.score.outcome != TestOutcome::Unknown && run.exit != ExitMeaning::NotStarted;
    for run in open.iter().rev().filter(|run| has_result(run)) {
        if current.is_empty() || !includes(current.iter().copied(), run) {
            current.insert(0, run);
        }
    }
    current.into_iter().max_by_key(|run| run.score.failed)
}

impl TestStatus {
    pub fn name(&self) -> &'static str {
        match self {
            Self::NotRun | Self::NoTests => "none",
            Self::Passed(_) => "passed",
            Self::Failed(_) => "failed",
            Self::Stale(..) => "stale",
            Self::Unknown(_) => "unknown",
        }
    }

    pub fn score(&self) -> Option<&Score> {
        match self {
            Self::Passed(score) | Self::Failed(score) | Self::Stale(score, _) => Some(score),
            Self::NotRun | Self::NoTests | Self::Unknown(_) => None,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::NotRun => "no test run was seen",
            Self::NoTests => "no test ran",
            Self::Passed(score) | Self::Failed(score) => return score.describe(),
            Self::Stale(_, Staleness::FilesChanged) => "edited since the last run",
            Self::Stale(_, Staleness::PlanChanged) => "run under a plan that changed",
            Self::Unknown(Doubt::CommandFailed) => "a test command failed",
            Self::Unknown(Doubt::NoSummary) => "no readable summary",
            Self::Unknown(Doubt::FewerTests) => "a test that failed may be left out",
            Self::Unknown(Doubt::RewoundFailure) => "a run before the rewind did not pass",
            Self::Unknown(Doubt::NotChecked) => "the files are not checked",
        }
        .to_owned()
    }

    /// The status and its reason, for a session's details. `None` if no run was seen.
    pub fn summary(&self) -> Option<String> {
        match self {
            Self::NotRun => None,
            Self::NoTests | Self::Passed(_) | Self::Failed(_) => Some(self.describe()),
            Self::Stale(..) | Self::Unknown(_) => Some(format!("{}: {}", self.name(), self.describe())),
        }
    }

    /// The warning for a claim that the tests pass, if this status contradicts it. Alerts include the text, so
    /// it names no command or file.
    pub fn contradiction(&self) -> Option<String> {
        let fact = match self {
            Self::Failed(Score { outcome: TestOutcome::Broken, .. }) => {
                "they did not build or start".to_owned()
            }
            Self::Failed(Score { failed: Some(failed), .. }) => format!("{failed} failed"),
            Self::Failed(_) => "they failed".to_owned(),
            Self::Stale(_, Staleness::FilesChanged) => "files changed after they ran".to_owned(),
            Self::NoTests | Self::Unknown(Doubt::CommandFailed) => self.describe(),
            Self::NotRun | Self::Passed(_) | Self::Stale(_, Staleness::PlanChanged) | Self::Unknown(_) => {
                return None;
            }
        };
        Some(format!("Says the tests pass, but {fact}"))
    }
}
