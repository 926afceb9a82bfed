//! The steps of a cycle. Progress is saved before each step, and an error in any step stops the cycle.

use std::time::Instant;

use anyhow::{Result, anyhow, bail};

use super::agent_commits::AgentMove;
use super::change_attribution::{OutsideChange, Ownership};
use super::git::Tree;
use super::prompts::{self, TestFailure, excerpt};
use super::resume_point::ResumePoint;
use super::spec::{AgentSpec, CycleSpec, Every, Feature, fill};
use super::subprocesses::Runner;
use super::tampering_checks::Baseline;
use crate::agents::HeadlessReport;
use crate::agents::headless_output::is_usage_limit;
use crate::domain::cycle::{Refactor, Run, RunStatus, Scenario, ScenarioOutcome};
use crate::domain::evidence::activity::TestOutcome;
use crate::store::Store;
use crate::system::clock;
use crate::system::process;
use crate::text::units::count;

pub struct Steps<'a> {
    pub spec: &'a CycleSpec,
    pub tree: &'a Tree,
    pub ownership: &'a Ownership<'a>,
    pub runner: Runner<'a>,
    pub store: Store,
    pub run: Run,
    pub resume_point: ResumePoint,
    pub on_progress: &'a dyn Fn(&Run, &str),
}

/// A scenario's outcome, with the reason if it is not green.
type ScenarioEnd = (ScenarioOutcome, Option<String>);

fn quoted(failure: &TestFailure) -> String {
    format!("{}: {}\n{}", failure.command, failure.summary, excerpt(&failure.output, 6))
}

impl Steps<'_> {
    pub fn save(&mut self) -> Result<()> {
        self.store.keep_run(&self.run, &serde_json::to_string(&self.resume_point)?, clock::now())
    }

    fn begin(&mut self, doing: String) -> Result<()> {
        (self.on_progress)(&self.run, &doing);
        let pid = std::process::id();
        let birth = process::running(pid).map_or(0, |own| own.birth());
        (self.run.status, self.run.since) = (RunStatus::Running { pid, birth, doing }, clock::now());
        self.save()
    }

    pub fn all(&mut self) -> Result<()> {
        self.revert_unfinished_refactor()?;
        self.reopen_broken_scenarios()?;
        for feature in &self.spec.features {
            let mut is_open = !self.run.closed.contains(&feature.name);
            for name in &feature.scenarios {
                if !self.outcome_of(name).is_some_and(ScenarioOutcome::is_green) {
                    self.run.closed.retain(|closed| *closed != feature.name);
                    is_open = true;
                    self.scenario(feature, name)?;
                }
                if is_open
                    && self.outcome_of(name) == Some(ScenarioOutcome::Green)
                    && self.resume_point.red.is_none()
                {
                    self.refactor(Every::Scenario, feature, name)?;
                }
            }
            if is_open {
                self.close(feature)?;
            }
        }
        Ok(())
    }

    fn revert_unfinished_refactor(&mut self) -> Result<()> {
        let Some(baseline) = &self.resume_point.green else { return Ok(()) };
        let kept = self.ownership.revert(&baseline.snapshot)?;
        self.resume_point.green = None;
        kept.map_or(Ok(()), |kept| {
            self.begin(format!("reverted a refactor that was cut short; `git show {kept}` has it"))
        })
    }

    /// Retests uncommitted scenarios, because the user may have stashed or undone some work since the last stop.
    fn reopen_broken_scenarios(&mut self) -> Result<()> {
        // The agent of an unfinished scenario has to make the earlier ones pass too.
        if self.resume_point.red.is_some() {
            return Ok(());
        }
        for (feature, name) in self.greens(None) {
            if !self.run.closed.contains(&feature) {
                self.begin(format!("{name}: checking that it still passes"))?;
                if self.runner.test(&feature, &name)?.0 != TestOutcome::Passed {
                    self.run.scenarios.retain(|scenario| scenario.name != name);
                }
            }
        }
        Ok(())
    }

    fn outcome_of(&self, name: &str) -> Option<ScenarioOutcome> {
        self.run.scenarios.iter().find(|scenario| scenario.name == name).map(|scenario| scenario.outcome)
    }

    /// Returns the green scenarios as `(feature, scenario)`, latest first.
    fn greens(&self, of: Option<&Feature>) -> Vec<(String, String)> {
        let greens = self.run.scenarios.iter().rev().filter(|one| one.outcome.is_green());
        let wanted = greens.filter(|one| of.is_none_or(|feature| feature.name == one.feature));
        wanted.map(|one| (one.feature.clone(), one.name.clone())).collect()
    }

    fn scenario(&mut self, feature: &Feature, name: &str) -> Result<()> {
        let earlier = self.run.scenarios.extract_if(.., |scenario| scenario.name == name).last();
        self.resume_point.red.take_if(|_| earlier.is_none());
        let (seconds, attempts, sessions) =
            earlier.map(|one| (one.seconds, one.attempts, one.sessions)).unwrap_or_default();
        let (at, began) = (self.run.scenarios.len(), Instant::now());
        self.run.scenarios.push(Scenario {
            name: name.to_owned(),
            feature: feature.name.clone(),
            outcome: ScenarioOutcome::Interrupted,
            seconds,
            attempts,
            model: self.spec.green.label(),
            sessions,
        });
        let ending = self.red_and_green(feature, name, at);
        self.run.scenarios[at].seconds += began.elapsed().as_millis() as f64 / 1000.0;
        let (outcome, why) = ending?;
        why.is_none().then(|| self.ownership.stage()).transpose()?;
        self.run.scenarios[at].outcome = outcome;
        self.resume_point.red.take_if(|_| outcome.is_green());
        why.map_or(Ok(()), |why| Err(anyhow!("{name}: {}: {why}", outcome.name())))?;
        self.begin(format!("{name}: {}", outcome.name()))
    }

    fn red_and_green(&mut self, feature: &Feature, name: &str, at: usize) -> Result<ScenarioEnd> {
        self.begin(format!("{name}: checking that it fails"))?;
        let ours = [vec![(feature.name.clone(), name.to_owned())], self.greens(Some(feature))].concat();
        let mut failure = match self.resume_point.red.clone() {
            Some(baseline) => match baseline.breach(self.spec, self.tree)? {
                Some(breach) => return Ok((ScenarioOutcome::OffLimits, Some(breach))),
                None => self.runner.first_failure(&ours)?,
            },
            None => match self.red(feature, name)? {
                Ok(failure) => Some(failure),
                Err(ending) => return Ok(ending),
            },
        };
        let mut agent_error = None;
        for attempt in 1..=self.spec.attempts {
            let Some(last) = &failure else { break };
            self.run.scenarios[at].attempts += 1;
            // Each attempt gets a new baseline, so that the agent is not blamed for files that our test runs write.
            let before = self.resume_point.red.insert(Baseline::take(self.spec, self.tree)?).clone();
            self.begin(format!("{name}: making it pass, attempt {attempt} of {}", self.spec.attempts))?;
            let task = fill(&self.spec.green.prompt, &feature.name, name);
            let report = self
                .work(&self.spec.green, prompts::green(self.spec, &task, name, last, &self.run.scenarios))?;
            self.run.scenarios[at].sessions.extend(report.session);
            if let Some(breach) = self.breach(&before)? {
                return Ok((ScenarioOutcome::OffLimits, Some(breach)));
            }
            (failure, agent_error) = (self.runner.first_failure(&ours)?, report.error);
            if let Some(error) =
                agent_error.as_ref().filter(|error| failure.is_some() && is_usage_limit(error))
            {
                self.run.scenarios[at].attempts -= 1;
                let why = format!("the agent is at a usage limit: {error}");
                return Ok((ScenarioOutcome::Interrupted, Some(why)));
            }
        }
        let Some(failure) = failure else { return Ok((ScenarioOutcome::Green, None)) };
        let said = agent_error.map(|error| format!("the agent failed ({error}), and ")).unwrap_or_default();
        let attempts = count(self.spec.attempts as usize, "attempt");
        let why = format!("{said}the test still fails after {attempts}\n{}", quoted(&failure));
        Ok((ScenarioOutcome::Failed, Some(why)))
    }

    /// Runs the red step. Returns the failure for the agent to fix, or the outcome if the scenario ends here.
    fn red(&self, feature: &Feature, name: &str) -> Result<Result<TestFailure, ScenarioEnd>> {
        if let Some(why) = self.runner.prepare(&feature.name, name)? {
            return Ok(Err((ScenarioOutcome::InvalidRed, Some(why))));
        }
        Ok(match self.runner.test(&feature.name, name)? {
            (TestOutcome::Passed, _) => Err((ScenarioOutcome::AlreadyGreen, None)),
            (TestOutcome::Failed, failure) => Ok(failure),
            (TestOutcome::Broken, failure) if self.spec.build_errors_are_red => Ok(failure),
            (_, failure) => Err((ScenarioOutcome::InvalidRed, Some(quoted(&failure)))),
        })
    }

    fn work(&mut self, agent: &AgentSpec, prompt: String) -> Result<HeadlessReport> {
        let report = self.runner.agent(agent, prompt);
        if let Some(left @ AgentMove::LeftBranch) =
            report.as_ref().err().and_then(|error| error.downcast_ref())
        {
            // The cycle must not revert anything on another branch.
            let baseline = self.resume_point.green.take().or_else(|| self.resume_point.red.clone());
            let breach = baseline.map(|baseline| self.breach(&baseline)).transpose()?.flatten();
            self.resume_point.strayed_to = self.tree.branch();
            bail!("{left}{}", breach.map(|breach| format!(", and {breach}")).unwrap_or_default());
        }
        report
    }

    fn breach(&self, baseline: &Baseline) -> Result<Option<String>> {
        if self.resume_point.has_same_file(self.spec) {
            baseline.breach(self.spec, self.tree)
        } else {
            Ok(Some("the cycle's own file was changed".to_owned()))
        }
    }

    fn refactor(&mut self, occasion: Every, feature: &Feature, after: &str) -> Result<()> {
        let is_done = self.run.refactors.iter().any(|refactor| refactor.after == after);
        let Some((agent, _)) =
            self.spec.refactor.as_ref().filter(|(_, every)| *every == occasion && !is_done)
        else {
            return Ok(());
        };
        self.begin(format!("{}: refactor", feature.name))?;
        // In the middle of a feature the suite may still fail, and then it cannot be used to check the refactor.
        let has_suite = !self.spec.suite.is_empty() && self.runner.suite_failure()?.is_none();
        let baseline = Baseline::take(self.spec, self.tree)?;
        self.resume_point.green = Some(baseline.clone());
        self.save()?;
        let report =
            self.work(agent, prompts::refactor(self.spec, &fill(&agent.prompt, &feature.name, after)));
        let session = report.as_ref().ok().and_then(|report| report.session.clone());
        let verdict = report.and_then(|report| self.rejection_reason(report, &baseline, feature, has_suite));
        let fault = match verdict {
            Ok(fault) => fault,
            // The next run reverts the refactor, once the user has put their own work aside.
            Err(error) if error.is::<OutsideChange>() || error.is::<AgentMove>() => return Err(error),
            Err(error) => return self.revert_unfinished_refactor().and(Err(error)),
        };
        let taken_back = match fault {
            None => self.ownership.stage().map(|_| None)?,
            Some(why) => {
                let kept = self.ownership.revert(&baseline.snapshot)?;
                Some(why + &kept.map(|kept| format!("; `git show {kept}` has it")).unwrap_or_default())
            }
        };
        self.resume_point.green = None;
        // Files that git ignores cannot be restored.
        if let Some(breach) = self.breach(&baseline)?.filter(|_| taken_back.is_some()) {
            bail!("{}: in the refactor, {breach}", feature.name);
        }
        let result = taken_back
            .as_ref()
            .map_or_else(|| "refactor kept".to_owned(), |why| format!("refactor reverted: {why}"));
        self.run.refactors.push(Refactor { after: after.to_owned(), taken_back, session });
        self.begin(format!("{}: {result}", feature.name))
    }

    /// Returns the reason why a refactor cannot be kept, if there is one.
    fn rejection_reason(
        &self,
        report: HeadlessReport,
        baseline: &Baseline,
        feature: &Feature,
        has_suite: bool,
    ) -> Result<Option<String>> {
        match report.error {
            Some(error) if is_usage_limit(&error) => {
                bail!("{}: the agent is at a usage limit: {error}", feature.name)
            }
            Some(error) => return Ok(Some(format!("the agent failed: {error}"))),
            None => {}
        }
        let breach = self.breach(baseline)?;
        if breach.is_some() || self.tree.snapshot()? == baseline.snapshot {
            return Ok(breach);
        }
        let broken = self.first_failure(has_suite.then_some(feature), has_suite)?;
        Ok(broken.map(|failure| format!("the refactor broke {}", failure.scenario)))
    }

    /// Tests the green scenarios of one feature or of all, and then the suite.
    fn first_failure(&self, of: Option<&Feature>, with_suite: bool) -> Result<Option<TestFailure>> {
        match self.runner.first_failure(&self.greens(of))? {
            None if with_suite => self.runner.suite_failure(),
            failure => Ok(failure),
        }
    }

    fn has_staged_work(&self) -> Result<bool> {
        let (snapshot, _) = self.ownership.stage()?;
        Ok(!self.tree.uncommitted_in(&snapshot)?.is_empty())
    }

    fn close(&mut self, feature: &Feature) -> Result<()> {
        let has_work =
            feature.scenarios.iter().any(|name| self.outcome_of(name) == Some(ScenarioOutcome::Green));
        if let Some(last) = feature.scenarios.last().filter(|_| has_work) {
            self.refactor(Every::Feature, feature, last)?;
        }
        // The work is tested even if the user has committed it, as they may have committed only a part.
        if has_work || self.has_staged_work()? {
            self.begin(format!("{}: testing before the commit", feature.name))?;
            if let Some(failure) = self.first_failure(Some(feature), true)? {
                bail!("{} was not committed: {}", feature.name, quoted(&failure));
            }
        }
        if self.has_staged_work()? {
            let list: String = feature.scenarios.iter().map(|name| format!("- {name}\n")).collect();
            let head = self.ownership.commit(&format!("{}\n\n{list}", feature.name))?;
            (self.on_progress)(&self.run, &format!("{}: committed as {head:.8}", feature.name));
            self.resume_point.head = head;
        }
        self.run.closed.push(feature.name.clone());
        self.save()
    }
}
