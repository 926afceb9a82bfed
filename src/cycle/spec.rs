//! Parses and validates the TOML file that describes a cycle.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use crate::config::toml_file::TomlSource;
use crate::config::{Environment, projects};
use crate::domain::identity::Agent;

const SCENARIO: &str = "{scenario}";
const GREEN: &str = "Make {scenario} pass, with the least change that is right.";
const REFACTOR: &str = "Refactor the code that was just changed for {feature}: remove duplication and make it clear. If it is good already, change nothing.";

pub struct CycleSpec {
    pub file: PathBuf,
    pub folder: PathBuf,
    pub prepare: Vec<String>,
    pub test: Vec<String>,
    pub suite: Vec<String>,
    pub off_limits: Vec<String>,
    pub attempts: u32,
    /// The timeout for one run of an agent or a command.
    pub timeout: Duration,
    pub build_errors_are_red: bool,
    pub green: AgentSpec,
    pub refactor: Option<(AgentSpec, Every)>,
    pub features: Vec<Feature>,
}

#[derive(Clone)]
pub struct AgentSpec {
    pub agent: Agent,
    pub model: Option<String>,
    pub flags: Vec<String>,
    pub prompt: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Every {
    #[default]
    Feature,
    Scenario,
}

pub struct Feature {
    pub name: String,
    pub scenarios: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SpecTable {
    #[serde(default)]
    dir: PathBuf,
    #[serde(default)]
    prepare: Vec<String>,
    test: Spanned<Vec<String>>,
    #[serde(default)]
    suite: Vec<String>,
    #[serde(default)]
    off_limits: Vec<Spanned<String>>,
    attempts: Option<std::num::NonZeroU32>,
    minutes: Option<Spanned<f64>>,
    #[serde(default)]
    build_errors_are_red: bool,
    #[serde(default)]
    green: StepTable,
    refactor: Option<StepTable>,
    feature: Vec<FeatureTable>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StepTable {
    agent: Option<Agent>,
    model: Option<String>,
    flags: Option<Vec<String>>,
    prompt: Option<String>,
    every: Option<Spanned<Every>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FeatureTable {
    name: Spanned<String>,
    scenarios: Vec<Spanned<String>>,
}

impl StepTable {
    /// Builds the spec. The agent defaults to that of `other`, and so do the model and flags if the agents match.
    fn agent(self, other: Option<&AgentSpec>, prompt: &str) -> AgentSpec {
        let agent = self.agent.or(other.map(|other| other.agent)).unwrap_or_default();
        let other = other.filter(|other| other.agent == agent);
        AgentSpec {
            agent,
            model: self.model.or_else(|| other?.model.clone()),
            flags: self.flags.or_else(|| Some(other?.flags.clone())).unwrap_or_default(),
            prompt: self.prompt.unwrap_or_else(|| prompt.to_owned()),
        }
    }
}

impl FeatureTable {
    fn feature(self) -> Feature {
        let scenarios = self.scenarios.into_iter().map(Spanned::into_inner).collect();
        Feature { name: self.name.into_inner(), scenarios }
    }
}

impl AgentSpec {
    pub fn label(&self) -> String {
        format!("{} {}", self.agent.name(), self.model.as_deref().unwrap_or("default"))
    }
}

/// Replaces `{feature}` and `{scenario}` in `text`. Placeholders inside the inserted values are not expanded.
pub fn fill(text: &str, feature: &str, scenario: &str) -> String {
    text.split(SCENARIO).map(|part| part.replace("{feature}", feature)).join(scenario)
}

impl CycleSpec {
    pub fn read(path: &Path, user_home: &Path) -> Result<Self> {
        let source = TomlSource::read(path)?;
        let file: SpecTable = source.parse()?;
        ensure!(
            file.test.get_ref().iter().any(|word| word.contains(SCENARIO)),
            source.error(file.test.span(), format!("expected a command with {SCENARIO} in it"))
        );
        if let Some(every) = &file.green.every {
            return Err(source.error(every.span(), "`every` belongs under [refactor]"));
        }
        let mut seen = HashSet::new();
        let names = file.feature.iter().flat_map(|feature| {
            feature.scenarios.iter().map(|name| (name, "scenario")).chain([(&feature.name, "feature")])
        });
        for (name, what) in names {
            let text = name.get_ref();
            ensure!(
                !text.trim().is_empty() && !text.starts_with('-'),
                source.error(name.span(), format!("a {what} needs a name that does not start with -"))
            );
            ensure!(
                seen.insert((text, what)),
                source.error(name.span(), format!("this {what} is listed twice"))
            );
        }
        ensure!(seen.iter().any(|(_, what)| *what == "scenario"), "{} lists no scenario", path.display());
        let timeout = |minutes: &Spanned<f64>| {
            Duration::try_from_secs_f64(minutes.get_ref() * 60.0)
                .ok()
                .filter(|span| !span.is_zero())
                .ok_or_else(|| source.error(minutes.span(), "expected a number above 0"))
        };
        let whole = path.canonicalize()?;
        let folder = Environment::at(user_home).expand(&file.dir).unwrap_or_else(|| {
            std::path::absolute(path).unwrap_or_default().with_file_name("").join(&file.dir)
        });
        let mut named =
            [file.green.agent, file.refactor.as_ref().and_then(|table| table.agent)].into_iter().flatten();
        if let Some(agent) = named.find(|agent| agent.profile().headless.is_empty()) {
            let others = Agent::products(|other| !other.headless.is_empty());
            anyhow::bail!(
                "{}: a cycle cannot follow the edits of {}; use {others}",
                path.display(),
                agent.product()
            );
        }
        let green = file.green.agent(None, GREEN);
        Ok(Self {
            folder: folder.canonicalize().with_context(|| {
                format!("{}: `dir` is {}, which cannot be read", path.display(), folder.display())
            })?,
            file: whole,
            off_limits: file.off_limits.iter().map(|one| projects::pattern(one, &source)).try_collect()?,
            attempts: file.attempts.map_or(3, Into::into),
            timeout: file.minutes.as_ref().map_or(Ok(Duration::from_secs(30 * 60)), timeout)?,
            build_errors_are_red: file.build_errors_are_red,
            refactor: file.refactor.map(|mut table| {
                let every = table.every.take().map(Spanned::into_inner).unwrap_or_default();
                (table.agent(Some(&green), REFACTOR), every)
            }),
            features: file.feature.into_iter().map(FeatureTable::feature).collect(),
            prepare: file.prepare,
            test: file.test.into_inner(),
            suite: file.suite,
            green,
        })
    }
}
