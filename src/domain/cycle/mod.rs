//! The stored state and statistics of a red, green, refactor cycle.

pub mod control_chart;

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::TimeDelta;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::identity::Agent;
use control_chart::ControlLimits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScenarioOutcome {
    Green,
    AlreadyGreen,
    InvalidRed,
    Failed,
    OffLimits,
    /// The scenario is still running, or was cut short by a signal, a crash or a usage limit.
    Interrupted,
}

impl ScenarioOutcome {
    pub fn is_green(self) -> bool {
        matches!(self, Self::Green | Self::AlreadyGreen)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Green => "green",
            Self::AlreadyGreen => "already green",
            Self::InvalidRed => "invalid red",
            Self::Failed => "failed",
            Self::OffLimits => "off limits",
            Self::Interrupted => "unfinished",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub name: String,
    pub feature: String,
    pub outcome: ScenarioOutcome,
    pub seconds: f64,
    pub attempts: u32,
    pub model: String,
    /// The id of each attempt's session.
    pub sessions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refactor {
    /// The scenario that this refactoring followed.
    pub after: String,
    /// Why the refactoring was reverted, if it was.
    pub taken_back: Option<String>,
    pub session: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "state")]
pub enum RunStatus {
    /// The cycle runs in the process with this pid and start time.
    Running {
        pid: u32,
        birth: i64,
        doing: String,
    },
    Stopped {
        reason: String,
    },
    /// The user interrupted the cycle, so no alert is needed.
    Interrupted,
    Finished,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub file: PathBuf,
    pub folder: PathBuf,
    pub agent: Agent,
    /// The start time and `file` together identify a run.
    pub began: Time,
    /// When `status` last changed.
    pub since: Time,
    pub status: RunStatus,
    pub total: usize,
    /// The scenarios that the run has reached so far.
    pub scenarios: Vec<Scenario>,
    pub refactors: Vec<Refactor>,
    /// The features that have been committed, or needed no commit.
    pub closed: Vec<String>,
}

impl Run {
    pub fn done(&self) -> usize {
        self.scenarios.iter().filter(|scenario| scenario.outcome.is_green()).count()
    }

    /// Estimates from the mean time of the green scenarios so far, including those that were already green.
    pub fn time_left(&self) -> Option<TimeDelta> {
        let times: Vec<f64> =
            self.scenarios.iter().filter(|one| one.outcome.is_green()).map(|one| one.seconds).collect();
        let seconds = control_chart::mean(&times)? * self.total.saturating_sub(times.len()) as f64;
        TimeDelta::try_seconds(seconds as i64).filter(|_| !self.charted().is_empty())
    }

    /// The scenarios on the control chart. Those that were already green are left out, as the agent did no work.
    fn charted(&self) -> Vec<&Scenario> {
        self.scenarios.iter().filter(|scenario| scenario.outcome == ScenarioOutcome::Green).collect()
    }

    pub fn times(&self) -> Vec<f64> {
        self.charted().iter().map(|scenario| scenario.seconds).collect()
    }

    /// The scenarios whose time, or whose difference from the previous time, is outside the control limits.
    pub fn beyond(&self) -> Vec<&Scenario> {
        let times = self.times();
        let Some(limits) = ControlLimits::of(&times) else { return Vec::new() };
        let is_beyond = |at: usize| {
            limits.excludes(times[at]) || (at > 0 && limits.excludes_range((times[at] - times[at - 1]).abs()))
        };
        let charted = self.charted();
        (0..times.len()).filter(|at| is_beyond(*at)).map(|at| charted[at]).collect()
    }
}

/// One model's results over all runs of a cycle file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelRecord {
    pub model: String,
    pub runs: usize,
    pub greens: usize,
    /// The number of scenarios in which the model failed or changed an off-limits file.
    pub stops: usize,
    pub mean_seconds: Option<f64>,
    pub mean_attempts: Option<f64>,
    pub upper_limit: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    #[serde(flatten)]
    pub run: Run,
    pub limits: Option<ControlLimits>,
    pub beyond_limits: Vec<String>,
    pub models: Vec<ModelRecord>,
}

impl Cycle {
    /// `runs` all belong to one cycle file, and the last is the one to show.
    pub fn of(runs: &[Run]) -> Option<Self> {
        let mut by_model = BTreeMap::<&str, Vec<(Time, &Scenario)>>::new();
        for run in runs {
            for scenario in run.scenarios.iter().filter(|one| one.attempts > 0) {
                by_model.entry(&scenario.model).or_default().push((run.began, scenario));
            }
        }
        let record = |(model, own): (&str, Vec<(Time, &Scenario)>)| {
            let greens = own.iter().map(|(_, one)| one).filter(|one| one.outcome == ScenarioOutcome::Green);
            let (times, attempts): (Vec<f64>, Vec<f64>) =
                greens.map(|one| (one.seconds, f64::from(one.attempts))).unzip();
            let count = |outcome| own.iter().filter(|(_, one)| one.outcome == outcome).count();
            ModelRecord {
                model: model.to_owned(),
                runs: own.iter().map(|(began, _)| began).dedup().count(),
                greens: times.len(),
                stops: count(ScenarioOutcome::Failed) + count(ScenarioOutcome::OffLimits),
                mean_seconds: control_chart::mean(&times),
                mean_attempts: control_chart::mean(&attempts),
                upper_limit: ControlLimits::of(&times).map(|limits| limits.upper),
            }
        };
        let run = runs.last()?;
        Some(Self {
            limits: ControlLimits::of(&run.times()),
            beyond_limits: run.beyond().iter().map(|scenario| scenario.name.clone()).collect(),
            models: by_model.into_iter().map(record).collect(),
            run: run.clone(),
        })
    }
}
