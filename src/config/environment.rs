//! The environment variables that ostler reads, and the folders that they select.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::BaseDirs;

use crate::domain::identity::Agent;
use crate::terminals::Server;

#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub home: PathBuf,
    pub config_home: Option<PathBuf>,
    /// The homes that environment variables set.
    pub agent_homes: BTreeMap<Agent, PathBuf>,
    pub state_home: Option<PathBuf>,
    pub data_home: Option<PathBuf>,
    pub cache_home: Option<PathBuf>,
    pub no_color: bool,
    pub terminal_info: TerminalInfo,
}

/// The terminal and surroundings in which this process runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TerminalInfo {
    /// The name of the environment variable that shows that an agent started this process.
    pub agent_variable: Option<&'static str>,
    pub server: Option<Server>,
    pub term: String,
    /// Whether the user sits at this machine's desktop.
    pub has_desktop: bool,
    /// The editor's command line, from `$VISUAL` or `$EDITOR`.
    pub editor: Option<String>,
    pub path: Option<String>,
    /// The working directory, unless it has been deleted.
    pub folder: Option<PathBuf>,
}

impl TerminalInfo {
    pub fn is_popup(&self) -> bool {
        self.server.as_ref().is_some_and(|server| server.pane.is_none())
    }
}

impl Environment {
    pub fn of_this_process() -> Result<Self> {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty());
        let path = |name| set(name).and_then(|value| std::path::absolute(value).ok());
        let text = |name| set(name).and_then(|value| value.into_string().ok());
        let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(|name| set(name).is_some());
        let base = BaseDirs::new().context("cannot tell where your home folder is; set HOME")?;
        // On macOS, `directories` has no state folder and picks `~/Library`. ostler follows XDG there too.
        let xdg =
            |name, folder: &Path| base.state_dir().map_or_else(|| path(name), |_| Some(folder.to_owned()));
        Ok(Self {
            terminal_info: TerminalInfo {
                agent_variable: Agent::profiles()
                    .flat_map(|agent| agent.session_variables)
                    .copied()
                    .find(|name| set(name).is_some()),
                folder: env::current_dir().ok(),
                server: Server::of_this_process(),
                path: text("PATH"),
                term: text("TERM").unwrap_or_default(),
                has_desktop: (has_display || env::consts::OS == "macos") && set("SSH_CONNECTION").is_none(),
                editor: text("VISUAL").or_else(|| text("EDITOR")),
            },
            cache_home: xdg("XDG_CACHE_HOME", base.cache_dir()),
            state_home: base.state_dir().map(Path::to_owned).or_else(|| path("XDG_STATE_HOME")),
            data_home: xdg("XDG_DATA_HOME", base.data_dir()),
            home: base.home_dir().to_owned(),
            config_home: xdg("XDG_CONFIG_HOME", base.config_dir()),
            agent_homes: Agent::ALL
                .into_iter()
                .filter_map(|agent| {
                    Some((agent, agent.profile().home_at(&path(agent.profile().home_variable)?)))
                })
                .collect(),
            no_color: set("NO_COLOR").is_some(),
        })
    }

    /// An environment in which only `HOME` is set.
    pub fn at(home: &Path) -> Self {
        Self { home: home.to_owned(), ..Self::default() }
    }

    pub fn config_folder(&self) -> PathBuf {
        self.config_home.clone().unwrap_or_else(|| self.home.join(".config")).join("ostler")
    }

    pub fn state_folder(&self) -> PathBuf {
        self.state_home.clone().unwrap_or_else(|| self.home.join(".local/state")).join("ostler")
    }

    pub fn cache_folder(&self) -> PathBuf {
        self.cache_home.clone().unwrap_or_else(|| self.home.join(".cache")).join("ostler")
    }

    pub fn data_folder(&self) -> PathBuf {
        self.data_home.clone().unwrap_or_else(|| self.home.join(".local/share")).join("ostler")
    }

    /// The folder in which the agent would keep its state if it were started in this environment.
    pub fn agent_home(&self, agent: Agent) -> PathBuf {
        self.agent_homes.get(&agent).cloned().unwrap_or_else(|| self.home.join(agent.profile().usual_home))
    }

    /// Whether the agent has run in this environment, or is on its `PATH`.
    pub fn has_agent(&self, agent: Agent) -> bool {
        let mut folders = self.terminal_info.path.iter().flat_map(env::split_paths);
        self.agent_home(agent).is_dir() || folders.any(|folder| folder.join(agent.name()).is_file())
    }

    /// Expands `~` in a command's first word, because no shell runs the command.
    pub fn expand_program(&self, mut words: Vec<String>) -> Vec<String> {
        if let Some(path) = words.first().and_then(|program| self.expand(program.as_ref())) {
            words[0] = path.to_string_lossy().into_owned();
        }
        words
    }

    /// Expands `~`. Returns `None` for a relative path, whose meaning would depend on the working directory.
    pub fn expand(&self, path: &Path) -> Option<PathBuf> {
        match path.strip_prefix("~") {
            Ok(rest) => Some(self.home.join(rest)),
            Err(_) => path.is_absolute().then(|| path.to_owned()),
        }
    }
}
