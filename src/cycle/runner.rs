//! Runs a cycle's commands and agents, and parses their output.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

use super::agent_commits::AGENT_COMMITTER;
use super::expected_writes::{Write, WriteTarget, Writes};
use super::file::{AgentSpec, CycleSpec, fill};
use super::ownership::Ownership;
use super::prompts::{Failure, excerpt};
use crate::agents::json::Object;
use crate::agents::{HeadlessReport, vendor};
use crate::config::EngineConfig;
use crate::domain::evidence::activity::{Score, TestOutcome};
use crate::domain::inbox::prose::headline;
use crate::domain::session::identity::Agent;
use crate::evidence::runner_output;
use crate::system::run;
use crate::system::supervisor::{Ran, Supervised};

/// In an agent's error, these strings indicate a usage limit, so an immediate retry would fail too.
const USAGE_LIMIT_MARKERS: [&str; 10] = [
    "usage limit",
    "rate limit",
    "rate_limit",
    "hit your",
    "out of usage",
    "out of extra usage",
    "limit reached",
    "quota",
    "credit balance",
    "429",
];

pub struct Runner<'a> {
    pub spec: &'a CycleSpec,
    pub engine_config: &'a EngineConfig,
    pub ownership: &'a Ownership<'a>,
    pub lock: PathBuf,
    pub must_stop: Arc<AtomicBool>,
}

enum Job<'a> {
    Agent(Agent),
    Prepare { scenario: &'a str },
    Test,
}

/// The error that propagates the user's request to stop.
#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub fn is_usage_limit(error: &str) -> bool {
    USAGE_LIMIT_MARKERS.iter().any(|sign| error.to_lowercase().contains(sign))
}

impl Runner<'_> {
    fn command(&self, agent: &AgentSpec) -> Vec<String> {
        self.engine_config.commands.get(&agent.agent).map(|(command, _)| command.clone()).unwrap_or_default()
    }

    /// Checks that the cycle's programs are on the `PATH`, before any work starts.
    pub fn check(&self) -> Result<()> {
        let agents =
            [&self.spec.green].into_iter().chain(self.spec.refactor.as_ref().map(|(agent, _)| agent));
        let commands = agents
            .map(|agent| self.command(agent))
            .chain([&self.spec.prepare, &self.spec.test, &self.spec.suite].map(Vec::clone));
        // A program that is given by a path is not checked, because the cycle may build it later.
        let mut programs =
            commands.filter_map(|words| words.into_iter().next()).filter(|program| !program.contains('/'));
        programs.try_for_each(|program| {
            run::find(&program).map(drop).with_context(|| format!("{program} is not on the PATH"))
        })
    }

    fn run(&self, job: Job<'_>, words: Vec<String>, input: String) -> Result<Ran> {
        let must_stop = || self.must_stop.load(Ordering::Relaxed);
        let script = shlex::try_join(words.iter().map(String::as_str))?;
        let (agent, mut writes) = match job {
            Job::Agent(agent) => (Some(agent), Writes::default()),
            Job::Prepare { .. } | Job::Test => (None, Writes::of_script(&script, &self.spec.folder)),
        };
        if let Job::Prepare { scenario } = job {
            writes.list.push(Write::computed(WriteTarget::TestOf(scenario.to_owned())));
        }
        let committer = ("GIT_COMMITTER_NAME".to_owned(), AGENT_COMMITTER.to_owned());
        let supervised = Supervised {
            words,
            input,
            folder: self.spec.folder.clone(),
            lock: self.lock.clone(),
            variables: agent.map(|_| committer).into_iter().collect(),
            // A server that `prepare` starts may be meant for the tests.
            ends_daemons: agent.is_some(),
        };
        let ran = self.ownership.run(&supervised, agent, writes, must_stop)?;
        if must_stop() { Err(Interrupted.into()) } else { Ok(ran) }
    }

    /// Runs the `prepare` command, and returns a description of its failure, if any.
    pub fn prepare(&self, feature: &str, scenario: &str) -> Result<Option<String>> {
        let words: Vec<String> = self.spec.prepare.iter().map(|word| fill(word, feature, scenario)).collect();
        let ran = (!words.is_empty())
            .then(|| self.run(Job::Prepare { scenario }, words.clone(), String::new()))
            .transpose()?;
        Ok(ran
            .filter(|ran| !ran.succeeded)
            .map(|ran| format!("`{}` failed:\n{}", words.join(" "), excerpt(&ran.output, 5))))
    }

    fn judge(&self, words: Vec<String>, scenario: &str) -> Result<(TestOutcome, bool, Failure)> {
        let command = shlex::try_join(words.iter().map(String::as_str))?;
        let ran = self.run(Job::Test, words, String::new())?;
        let score = if ran.was_terminated { Score::UNKNOWN } else { runner_output::read(&ran.output) };
        let summary = if ran.was_terminated { "it ran past the limit".to_owned() } else { score.describe() };
        Ok((
            score.outcome,
            ran.succeeded,
            Failure { scenario: scenario.to_owned(), command, summary, output: ran.output },
        ))
    }

    pub fn test(&self, feature: &str, scenario: &str) -> Result<(TestOutcome, Failure)> {
        let (outcome, _, failure) =
            self.judge(self.spec.test.iter().map(|word| fill(word, feature, scenario)).collect(), scenario)?;
        Ok((outcome, failure))
    }

    /// Tests each `(feature, scenario)` in turn, and returns the first failure.
    pub fn first_failure(&self, scenarios: &[(String, String)]) -> Result<Option<Failure>> {
        for (feature, scenario) in scenarios {
            match self.test(feature, scenario)? {
                (TestOutcome::Passed, _) => {}
                (_, failure) => return Ok(Some(failure)),
            }
        }
        Ok(None)
    }

    /// Runs the suite. It may also run linters, so a non-zero exit status is a failure even if the tests pass.
    pub fn suite_failure(&self) -> Result<Option<Failure>> {
        let judged = (!self.spec.suite.is_empty())
            .then(|| self.judge(self.spec.suite.clone(), "the suite"))
            .transpose()?;
        Ok(judged.and_then(|(outcome, succeeded, failure)| match outcome {
            TestOutcome::Passed => {
                (!succeeded).then(|| Failure { summary: "it exited with an error".to_owned(), ..failure })
            }
            _ => Some(failure),
        }))
    }

    /// Runs an agent. Because it is unattended, it gets only the flags in the cycle file, not those in the config.
    pub fn agent(&self, agent: &AgentSpec, prompt: String) -> Result<HeadlessReport> {
        let ran = self.run(
            Job::Agent(agent.agent),
            [self.command(agent), vendor(agent.agent).headless(agent.model.as_deref(), &agent.flags)]
                .concat(),
            prompt,
        )?;
        let mut account = HeadlessReport::default();
        ran.output.lines().for_each(|line| vendor(agent.agent).account(&Object::of(line), &mut account));
        let said = || ran.output.lines().filter(|line| !line.starts_with('{')).collect::<Vec<_>>().join(" ");
        account.error = match () {
            () if ran.was_terminated => Some("it ran out of time".to_owned()),
            () => account.error.or_else(|| (!ran.succeeded).then(said)).map(|error| headline(&error)),
        };
        Ok(account)
    }
}
