//! Runs a cycle's commands and agents, and parses their output.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::agent_commits::AGENT_COMMITTER;
use super::change_attribution::Ownership;
use super::expected_writes::{Write, WriteTarget, Writes};
use super::prompts::{TestFailure, excerpt};
use super::spec::{AgentSpec, CycleSpec, fill};
use crate::agents::json::Object;
use crate::agents::{HeadlessReport, vendor};
use crate::config::EngineConfig;
use crate::domain::evidence::activity::{Score, TestOutcome};
use crate::domain::identity::Agent;
use crate::domain::prose::headline;
use crate::evidence::runner_output;
use crate::system::run;
use crate::system::supervisor::{Ran, Supervised};

pub struct Runner<'a> {
    pub spec: &'a CycleSpec,
    pub engine_config: &'a EngineConfig,
    pub ownership: &'a Ownership<'a>,
    pub lock: PathBuf,
    pub must_stop: Arc<AtomicBool>,
}

enum RunKind<'a> {
    Agent(Agent),
    Prepare { scenario: &'a str },
    Test,
}

/// The error that propagates the user's request to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

impl Runner<'_> {
    fn command(&self, agent: &AgentSpec) -> Vec<String> {
        self.engine_config.commands.get(&agent.agent).map(|(command, _)| command.clone()).unwrap_or_default()
    }

    /// Checks that the cycle's programs are on the `PATH`, before any work starts.
    pub fn check(&self) -> Result<()> {
        let spec = self.spec;
        let (green, refactor) =
            (self.command(&spec.green), spec.refactor.as_ref().map(|(agent, _)| self.command(agent)));
        let commands = [&green, &refactor.unwrap_or_default(), &spec.prepare, &spec.test, &spec.suite];
        // A program that is given by a path is not checked, because the cycle may build it later.
        for program in commands.iter().filter_map(|words| words.first()).filter(|name| !name.contains('/')) {
            run::find(program).with_context(|| format!("{program} is not on the PATH"))?;
        }
        Ok(())
    }

    fn run(&self, kind: RunKind<'_>, words: Vec<String>, input: String) -> Result<Ran> {
        let must_stop = || self.must_stop.load(Ordering::Relaxed);
        let script = shlex::try_join(words.iter().map(String::as_str))?;
        let (agent, mut writes) = match kind {
            RunKind::Agent(agent) => (Some(agent), Writes::default()),
            RunKind::Prepare { .. } | RunKind::Test => (None, Writes::of_script(&script, &self.spec.folder)),
        };
        if let RunKind::Prepare { scenario } = kind {
            writes.list.push(Write::computed(WriteTarget::TestOf(scenario.to_owned())));
        }
        let committer = ("GIT_COMMITTER_NAME".to_owned(), AGENT_COMMITTER.to_owned());
        let supervised = Supervised {
            words,
            input,
            folder: self.spec.folder.clone(),
            lock: Some(self.lock.clone()),
            variables: agent.map(|_| committer).into_iter().collect(),
            // A server that `prepare` starts may be meant for the tests.
            ends_daemons: agent.is_some(),
            ..Supervised::default()
        };
        let ran = self.ownership.run(&supervised, agent, writes, must_stop)?;
        if must_stop() { Err(Interrupted.into()) } else { Ok(ran) }
    }

    /// Runs the `prepare` command, and returns a description of its failure, if any.
    pub fn prepare(&self, feature: &str, scenario: &str) -> Result<Option<String>> {
        let words: Vec<String> = self.spec.prepare.iter().map(|word| fill(word, feature, scenario)).collect();
        if words.is_empty() {
            return Ok(None);
        }
        let ran = self.run(RunKind::Prepare { scenario }, words.clone(), String::new())?;
        Ok((!ran.succeeded).then(|| format!("`{}` failed:\n{}", words.join(" "), excerpt(&ran.output, 5))))
    }

    fn judge(&self, words: Vec<String>, scenario: &str) -> Result<(TestOutcome, bool, TestFailure)> {
        let command = shlex::try_join(words.iter().map(String::as_str))?;
        let ran = self.run(RunKind::Test, words, String::new())?;
        let score = if ran.was_terminated {
            Score::UNKNOWN
        } else {
            runner_output::read_with_status(&ran.output, ran.succeeded)
        };
        let summary = if ran.was_terminated { "the test timed out".to_owned() } else { score.describe() };
        let failure = TestFailure { scenario: scenario.to_owned(), command, summary, output: ran.output };
        Ok((score.outcome, ran.succeeded, failure))
    }

    pub fn test(&self, feature: &str, scenario: &str) -> Result<(TestOutcome, TestFailure)> {
        let (outcome, _, failure) =
            self.judge(self.spec.test.iter().map(|word| fill(word, feature, scenario)).collect(), scenario)?;
        Ok((outcome, failure))
    }

    /// Tests each `(feature, scenario)` in turn, and returns the first failure.
    pub fn first_failure(&self, scenarios: &[(String, String)]) -> Result<Option<TestFailure>> {
        for (feature, scenario) in scenarios {
            match self.test(feature, scenario)? {
                (TestOutcome::Passed, _) => {}
                (_, failure) => return Ok(Some(failure)),
            }
        }
        Ok(None)
    }

    /// Runs the suite. It may also run linters, so a non-zero exit status is a failure even if the tests pass.
    pub fn suite_failure(&self) -> Result<Option<TestFailure>> {
        if self.spec.suite.is_empty() {
            return Ok(None);
        }
        Ok(match self.judge(self.spec.suite.clone(), "the suite")? {
            (TestOutcome::Passed, true, _) => None,
            (TestOutcome::Passed, false, failure) => {
                Some(TestFailure { summary: "the command exited with an error".to_owned(), ..failure })
            }
            (.., failure) => Some(failure),
        })
    }

    /// Runs an agent. Because it is unattended, it gets only the flags in the cycle file, not those in the config.
    pub fn agent(&self, agent: &AgentSpec, prompt: String) -> Result<HeadlessReport> {
        let mut words = self.command(agent);
        words.extend(agent.agent.profile().headless.iter().copied().map(str::to_owned));
        words.extend(agent.model.iter().flat_map(|model| ["--model".to_owned(), model.clone()]));
        let ran = self.run(RunKind::Agent(agent.agent), [words, agent.flags.clone()].concat(), prompt)?;
        let mut report = HeadlessReport::default();
        ran.output.lines().for_each(|line| vendor(agent.agent).update_report(&Object::of(line), &mut report));
        let said = || ran.output.lines().filter(|line| !line.starts_with('{')).join(" ");
        report.error = match ran.was_terminated {
            true => Some("the run timed out".to_owned()),
            false => report.error.or_else(|| (!ran.succeeded).then(said)).map(|error| headline(&error)),
        };
        Ok(report)
    }
}
