//! A verification: ostler's own run of a project's tests, and of the change's tests without the change.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::evidence::activity::{TestOutcome, TestRun};
use super::{Time, serialize};
use crate::text::escape::inert;
use crate::text::units::count;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCommand {
    /// Where the command runs, relative to the root of the working tree.
    #[serde(serialize_with = "serialize::path")]
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
    pub words: Vec<String>,
}

impl TestCommand {
    /// The command as a person would type it at the root of the working tree.
    pub fn display(&self) -> String {
        let quoted = |word: &str| {
            let is_plain =
                !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=./:,+@".contains(c));
            if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
        };
        let folder = self.folder.to_string_lossy();
        let moving = (!folder.is_empty()).then(|| format!("cd {} &&", quoted(&folder)));
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
        moving.into_iter().chain(variables).chain(self.words.iter().map(|word| quoted(word))).join(" ")
    }
}

/// What one of the change's tests did on the code from before the change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestResult {
    Passed,
    /// The test did not build or load.
    Broken,
    Unknown,
    Failed,
    /// The test is skipped, or the command does not select it.
    NotRun,
    /// The test cannot be separated from the code around it.
    OutOfReach,
}

impl TestResult {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Passed => "passes",
            Self::Broken => "does not build",
            Self::Unknown => "unknown",
            Self::Failed => "fails",
            Self::NotRun => "did not run",
            Self::OutOfReach => "out of reach",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckedTest {
    #[serde(serialize_with = "serialize::path")]
    pub path: PathBuf,
    pub line: usize,
    pub name: String,
    pub result: TestResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// The new tests fail without the change, as they should.
    Failed,
    /// At least one new test passes without the change.
    Passed,
    Broken,
    Unknown,
    /// The change has no new tests.
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WithoutChange {
    /// The commit that the change starts from.
    pub base: Option<String>,
    pub tests: Vec<CheckedTest>,
    /// Why some or all of the results are unknown.
    pub doubt: Option<String>,
    /// The start and the end of the output of a run that did not build.
    pub output: String,
}

impl WithoutChange {
    pub fn with_result(&self, result: TestResult) -> impl Iterator<Item = &CheckedTest> {
        self.tests.iter().filter(move |test| test.result == result)
    }

    pub fn verdict(&self) -> Verdict {
        match self.tests.iter().map(|test| test.result).min() {
            Some(TestResult::Passed) => Verdict::Passed,
            Some(TestResult::Broken) => Verdict::Broken,
            Some(TestResult::Failed) => Verdict::Failed,
            None if self.doubt.is_none() => Verdict::None,
            _ => Verdict::Unknown,
        }
    }

    /// One sentence, which names no test or file, because alerts include it.
    pub fn describe(&self) -> String {
        let counted = |result, noun, [one, many]: [&str; 2]| {
            let number = self.with_result(result).count();
            format!("{} {} without the change", count(number, noun), if number == 1 { one } else { many })
        };
        match self.verdict() {
            Verdict::Failed => counted(TestResult::Failed, "test", ["fails", "fail"]),
            Verdict::Passed => counted(TestResult::Passed, "new test", ["passes", "pass"]),
            Verdict::Broken => counted(TestResult::Broken, "new test", ["does not build", "do not build"]),
            Verdict::Unknown => "the result without the change is unknown".to_owned(),
            Verdict::None => "the change has no new tests".to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verification {
    /// The root of the working tree.
    #[serde(serialize_with = "serialize::path")]
    pub root: PathBuf,
    /// The id of the git tree that was tested. `None` outside git.
    pub tree: Option<String>,
    /// The run in the working tree itself.
    pub run: TestRun,
    /// The start and the end of that run's output, unless it passed.
    pub output: String,
    pub without_change: WithoutChange,
}

impl Verification {
    pub fn began(&self) -> Option<Time> {
        self.run.began.at
    }

    pub fn describe_run(&self) -> String {
        match self.run.score.outcome {
            TestOutcome::Unknown if self.run.has_failed() => "the command did not succeed".to_owned(),
            _ => self.run.score.describe(),
        }
    }

    /// What the agent has to fix, if anything.
    pub fn fault(&self) -> Option<String> {
        if self.run.has_failed() || self.run.score.outcome == TestOutcome::Empty {
            return Some(format!("Verification failed: {}", self.describe_run()));
        }
        (self.without_change.verdict() == Verdict::Passed).then(|| self.without_change.describe())
    }

    /// The message that tells the agent about the fault.
    pub fn message_for_agent(&self) -> Option<String> {
        self.fault()?;
        let command = &self.run.command;
        let passing: String = (self.without_change.with_result(TestResult::Passed).take(50))
            .map(|test| format!("\n- {} ({}:{})", test.name, test.path.display(), test.line))
            .collect();
        let message = if passing.is_empty() {
            let quoted = self.output.lines().map(|line| format!("    {line}")).join("\n");
            format!(
                "I ran `{command}`, and the result is: {}. This is its output:\n\n{quoted}\n\nFix the cause. Do not skip, remove or loosen a test.",
                self.describe_run()
            )
        } else {
            format!(
                "I ran `{command}` with your tests, on the code as it was before your change. These new tests pass there, so they prove nothing about the change:\n{passing}\n\nMake each one fail without the change, or tell me why it should pass."
            )
        };
        Some(inert(&message))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// Another verification has the working tree, or too many are running.
    Waiting,
    WithChange,
    WithoutChange,
    /// The tests run in the scratch copy with the change, to show that the copy did not cause their failure.
    Control,
}

impl Stage {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Waiting => "Waiting to run the tests",
            Self::WithChange => "Running the tests",
            Self::WithoutChange => "Running the new tests without the change",
            Self::Control => "Checking that they pass in the scratch copy with the change",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "verify 0/3",
            Self::WithChange => "verify 1/3",
            Self::WithoutChange => "verify 2/3",
            Self::Control => "verify 3/3",
        }
    }
}

/// A verification that has no result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Attempt {
    Running { stage: Stage, is_automatic: bool },
    Stopped { reason: String },
}

/// Whether the files are still those that were verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Freshness {
    #[default]
    Unknown,
    Fresh,
    Stale,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VerifyStatus {
    /// The attempt that followed `last`.
    pub attempt: Option<Attempt>,
    pub last: Option<Arc<Verification>>,
    pub freshness: Freshness,
}

impl VerifyStatus {
    pub fn is_empty(&self) -> bool {
        self.attempt.is_none() && self.last.is_none()
    }

    pub fn stage(&self) -> Option<Stage> {
        if let Some(Attempt::Running { stage, .. }) = self.attempt { Some(stage) } else { None }
    }

    /// The last verification, if it holds for the files as they are now.
    pub fn current(&self) -> Option<&Verification> {
        self.last.as_deref().filter(|_| self.freshness == Freshness::Fresh && self.stage().is_none())
    }

    pub fn summary(&self) -> Option<String> {
        Some(match (&self.attempt, &self.last) {
            (Some(Attempt::Running { stage, .. }), _) => stage.describe().to_lowercase(),
            (Some(Attempt::Stopped { reason }), _) => reason.clone(),
            (None, None) => return None,
            (None, Some(_)) if self.freshness == Freshness::Stale => "stale: edited since".to_owned(),
            (None, Some(last)) if last.run.has_failed() => last.describe_run(),
            (None, Some(last)) => last.without_change.describe(),
        })
    }
}
