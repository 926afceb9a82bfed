//! Settings and paths, resolved once from the environment and the user's config file.

pub mod alerts;
pub mod environment;
pub mod for_hook;
pub mod github;
pub mod hosts;
pub mod keys;
pub mod projects;
pub mod test_settings;
pub mod theme;
pub mod toml_file;
pub mod worktree_setup;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use crate::domain::evidence::gate::Project;
use crate::domain::identity::{Agent, Home};
use alerts::Alerts;
pub use environment::{Environment, TerminalInfo};
use keys::{Action, Binding, Keymap};
use theme::Theme;
use theme::catalog::Catalog;
use toml_file::TomlSource;

const PROMPTS: [&str; 4] = [
    "What should we save to memory from this?",
    "Where are you, and what is left to do?",
    "Have a fresh reviewer read this, and fix what it finds.",
    "Run the tests, and show me their summary.",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub engine: EngineConfig,
    pub ui: UiConfig,
    pub keymap: Keymap,
    /// Saved prompts, which the user can send with one key.
    pub prompts: Vec<String>,
}

/// The settings that the engine needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EngineConfig {
    pub homes: Vec<Home>,
    pub hosts: Vec<hosts::HostConfig>,
    /// Whether listings leave out this machine, as `--host` asks.
    pub lists_only_hosts: bool,
    /// The context window size of each model, as configured by the user.
    pub windows: BTreeMap<String, u64>,
    pub user_home: PathBuf,
    pub state: PathBuf,
    /// The copy of this program that agents run.
    pub hook_program: PathBuf,
    pub cache: PathBuf,
    /// Used instead of `/` when looking for an administrator's instructions.
    pub system_root: PathBuf,
    pub budgets: Budgets,
    pub handoffs: Handoffs,
    /// Each agent's command, and its flags.
    pub commands: BTreeMap<Agent, (Vec<String>, Vec<String>)>,
    /// Folders that hold repositories.
    pub roots: Vec<PathBuf>,
    pub projects: Vec<Project>,
    pub test_settings: Vec<test_settings::TestSettings>,
    pub worktree_setups: Vec<worktree_setup::WorktreeSetup>,
    /// The file may not exist.
    pub config_file: PathBuf,
    /// The value of `XDG_CONFIG_HOME`, which is searched for themes.
    pub config_home: Option<PathBuf>,
    pub alerts: Alerts,
    pub github: github::Github,
    pub terminal_info: TerminalInfo,
    /// Fake sessions have no terminal, so they read their messages from files in this folder.
    pub mailboxes: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handoffs {
    /// The percentage of the compaction threshold at which a handoff is due.
    pub due_at: u8,
    pub is_automatic: bool,
}

/// The size budgets for instructions, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budgets {
    pub file: u64,
    pub total: u64,
}

/// The settings that the views need.
#[derive(Clone, Debug, PartialEq)]
pub struct UiConfig {
    pub theme: Theme,
    pub themes: Catalog,
    pub ascii: bool,
    pub mouse: bool,
    /// The percentage of the compaction threshold at which a context meter warns.
    pub warn_at: u8,
    /// The percentage of a file's budget at which its meter warns.
    pub budget_warn_at: u8,
    /// The user's home folder, which is shown as `~`.
    pub user_home: PathBuf,
}

/// Each agent's table is a field, because `serde(flatten)` would lose line numbers and accept unknown keys.
macro_rules! config_file {
    ($($agent:ident in $table:ident),*) => {
        /// The config file as parsed, before it is resolved. `config.example.toml` shows every key.
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct File {
            theme: Option<Spanned<String>>,
            ascii: bool,
            mouse: Option<bool>,
            prompts: Option<Vec<String>>,
            roots: Vec<Spanned<PathBuf>>,
            alerts: alerts::AlertsTable,
            github: github::Github,
            $($table: AgentTable,)*
            context: ContextTable,
            instructions: InstructionsTable,
            projects: projects::Tables,
            hosts: hosts::Tables,
            keys: BTreeMap<Action, Spanned<Binding>>,
        }

        impl File {
            fn table(&self, agent: Agent) -> &AgentTable {
                match agent { $(Agent::$agent => &self.$table),* }
            }
        }
    };
}
crate::agents::registry!(config_file);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct AgentTable {
    homes: Vec<Spanned<PathBuf>>,
    command: Vec<String>,
    flags: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct ContextTable {
    warn_at: Option<Within<1, 100>>,
    auto_handoff: bool,
    windows: BTreeMap<String, Within<50_000, 100_000_000>>,
}

impl ContextTable {
    fn handoffs(&self) -> Handoffs {
        Handoffs {
            due_at: self.warn_at.map_or(85, |percent| percent.0 as u8),
            is_automatic: self.auto_handoff,
        }
    }

    fn windows(&self) -> BTreeMap<String, u64> {
        self.windows.iter().map(|(model, window)| (model.clone(), window.0)).collect()
    }
}

impl AgentTable {
    fn command(&self, agent: Agent, environment: &Environment) -> (Vec<String>, Vec<String>) {
        let words =
            if self.command.is_empty() { vec![agent.name().to_owned()] } else { self.command.clone() };
        (environment.expand_program(words), self.flags.clone())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct InstructionsTable {
    file_budget: Option<Within<1, 100_000_000>>,
    total_budget: Option<Within<1, 100_000_000>>,
    warn_at: Option<Within<1, 100>>,
}

/// An integer from `LOW` to `HIGH`. The parse error states the range.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Within<const LOW: u64, const HIGH: u64>(u64);

impl<const LOW: u64, const HIGH: u64> TryFrom<toml::Value> for Within<LOW, HIGH> {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let number = value.as_integer().and_then(|number| u64::try_from(number).ok());
        let within = number.filter(|number| (LOW..=HIGH).contains(number));
        within.map(Self).ok_or_else(|| format!("expected a whole number from {LOW} to {HIGH}, found {value}"))
    }
}

impl EngineConfig {
    pub fn config_home(&self) -> PathBuf {
        self.config_home.clone().unwrap_or_else(|| self.user_home.join(".config"))
    }

    /// The agents that are installed or always listed. No other is looked for or mentioned.
    pub fn agents(&self) -> impl Iterator<Item = Agent> {
        self.homes.iter().map(|home| home.agent).dedup()
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("ostler.log")
    }

    /// Reads each project's settings again, apart from its gates.
    ///
    /// Fails if the file would stop ostler from starting. The last good settings then stay.
    pub fn reload_project_settings(&mut self) -> Result<()> {
        let environment =
            Environment { config_home: self.config_home.clone(), ..Environment::at(&self.user_home) };
        let new = Config::resolve(&environment, TomlSource::read_or_empty(&self.config_file)?)?.engine;
        (self.test_settings, self.worktree_setups) = (new.test_settings, new.worktree_setups);
        Ok(())
    }
}

impl Config {
    /// If `file` is `None`, the default config file is read if it exists.
    pub fn load(environment: &Environment, file: Option<&Path>) -> Result<Self> {
        let source = match file {
            Some(path) => TomlSource::read(path)?,
            None => TomlSource::read_or_empty(&environment.config_folder().join("config.toml"))?,
        };
        Self::resolve(environment, source)
    }

    fn resolve(environment: &Environment, source: TomlSource) -> Result<Self> {
        let file: File = source.parse()?;
        let themes = Catalog::new(&source.path, environment);
        let theme = themes.load_setting(file.theme.as_ref(), &source)?;
        let command = |agent| (agent, file.table(agent).command(agent, environment));
        Ok(Self {
            engine: EngineConfig {
                homes: homes(&file, &source, environment)?,
                hosts: hosts::resolve(&file.hosts, &source, environment)?,
                lists_only_hosts: false,
                windows: file.context.windows(),
                handoffs: file.context.handoffs(),
                commands: Agent::ALL.map(command).into(),
                roots: file.roots.iter().map(|path| source.folder(path, environment)).try_collect()?,
                projects: projects::resolve(&file.projects, &source, environment)?,
                test_settings: test_settings::resolve(&file.projects, &source, environment)?,
                worktree_setups: worktree_setup::resolve(&file.projects, &source, environment)?,
                config_file: std::path::absolute(&source.path)?,
                config_home: environment.config_home.clone(),
                user_home: environment.home.clone(),
                state: environment.state_folder(),
                hook_program: environment.data_folder().join("ostler"),
                cache: environment.cache_folder(),
                system_root: PathBuf::from("/"),
                budgets: Budgets {
                    file: file.instructions.file_budget.map_or(40_000, |chars| chars.0),
                    total: file.instructions.total_budget.map_or(120_000, |chars| chars.0),
                },
                alerts: file.alerts.resolve(&source, environment)?,
                github: file.github.clone().resolve(environment),
                terminal_info: environment.terminal_info.clone(),
                mailboxes: None,
            },
            ui: UiConfig {
                theme,
                themes,
                ascii: file.ascii,
                mouse: file.mouse.unwrap_or(true),
                budget_warn_at: file.instructions.warn_at.map_or(80, |percent| percent.0 as u8),
                warn_at: file.context.handoffs().due_at,
                user_home: environment.home.clone(),
            },
            prompts: file.prompts.unwrap_or_else(|| PROMPTS.map(str::to_owned).into()),
            keymap: Keymap::with(file.keys, &source)?,
        })
    }
}

/// Lists each agent's folder once, even if several paths or symlinks lead to it.
fn homes(file: &File, source: &TomlSource, environment: &Environment) -> Result<Vec<Home>> {
    let mut homes = Vec::new();
    for agent in Agent::ALL {
        if agent.profile().is_always_listed
            || environment.has_agent(agent)
            || file.table(agent).command.iter().any(|word| word != agent.name())
        {
            homes.push(Home::local(agent, environment.agent_home(agent)));
        }
        for path in &file.table(agent).homes {
            homes.push(Home::local(agent, source.folder(path, environment)?));
        }
    }
    let real = |home: &Home| (home.agent, home.path.canonicalize().unwrap_or_else(|_| home.path.clone()));
    Ok(homes.into_iter().unique_by(real).collect())
}
