//! What an agent declares about itself: its names, its files and what it can do.

use std::path::{Path, PathBuf};

use super::Agent;
use super::hook::{Hook, StatusLine};

pub struct Profile {
    /// The program, and the agent's name in the config, `--agent`, JSON and the store.
    pub name: &'static str,
    pub product: &'static str,
    pub tested_version: &'static str,
    /// Whether the agent is shown even on a machine that does not have it.
    pub is_always_listed: bool,
    /// The agent's folder in a project, such as `.claude`.
    pub folder: &'static str,
    /// The agent's home, from the user's home, if no variable sets it.
    pub usual_home: &'static str,
    /// The environment variable that sets the agent's home.
    pub home_variable: &'static str,
    /// Set if that variable names the folder above the home: the home's own name.
    pub home_name: Option<&'static str>,
    /// Set if the user's settings and instructions are not in the home: their folder in `XDG_CONFIG_HOME`.
    pub config_folder: Option<&'static str>,
    /// The environment variables that show that a command runs inside a session.
    pub session_variables: &'static [&'static str],
    /// The environment variable in which the agent's commands find the project's root.
    pub project_variable: Option<&'static str>,
    /// The arguments for a cycle's run of one task, which is on standard input. Empty if no cycle can use the agent.
    pub headless: &'static [&'static str],
    pub instruction_file: &'static str,
    /// Says when the agent loads the instruction file of a subfolder.
    pub folder_file_timing: &'static str,
    /// An instruction file that users keep out of git.
    pub private_file: Option<&'static str>,
    /// The subfolder of `folder` for rules, which load only with certain files.
    pub rules_folder: Option<&'static str>,
    /// Whether an `@path` in an instruction file loads that file.
    pub has_imports: bool,
    /// The subfolders of `folder` that hold skills.
    pub skill_folders: &'static [&'static str],
    /// How many tokens of a skill outlast a compaction.
    pub skill_tokens: Option<u64>,
    pub needs_skill_description: bool,
    /// How the variables that the agent substitutes in a skill begin, and the one for the skill's folder.
    pub skill_variables: Option<(&'static str, &'static str)>,
    /// Strings for filtering records: a record that contains none of them has no skill use.
    pub skill_markers: &'static [&'static str],
    pub hook: Option<&'static dyn Hook>,
    pub status_line: Option<&'static dyn StatusLine>,
    /// Says when the quota becomes known. `None` if the agent reports none.
    pub quota_timing: Option<&'static str>,
    /// Says why a session in a terminal cannot be sent a message.
    pub why_unreachable: fn() -> String,
}

impl Profile {
    /// The home that this value of `home_variable` selects.
    pub fn home_at(&self, value: &Path) -> PathBuf {
        self.home_name.map_or_else(|| value.to_owned(), |name| value.join(name))
    }

    /// The value of `home_variable` that selects this home.
    pub fn variable_for<'a>(&self, home: &'a Path) -> &'a Path {
        self.home_name.and(home.parent()).unwrap_or(home)
    }

    /// The folder with the user's own settings, instructions and skills.
    pub fn settings_folder(&self, home: &Path, config_home: &Path) -> PathBuf {
        self.config_folder.map_or_else(|| home.to_owned(), |name| config_home.join(name))
    }
}

impl Default for Agent {
    fn default() -> Self {
        Self::ALL[0]
    }
}

impl Agent {
    pub fn name(self) -> &'static str {
        self.profile().name
    }

    pub fn product(self) -> &'static str {
        self.profile().product
    }

    pub fn profiles() -> impl Iterator<Item = &'static Profile> {
        Self::ALL.into_iter().map(Self::profile)
    }

    pub fn always_listed() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|agent| agent.profile().is_always_listed)
    }

    /// The products that are always listed and satisfy `is_wanted`, as in "A or B".
    pub fn products(is_wanted: impl Fn(&Profile) -> bool) -> String {
        Vec::from_iter(
            Self::profiles().filter(|own| own.is_always_listed && is_wanted(own)).map(|own| own.product),
        )
        .join(" or ")
    }

    /// The command that makes a running session load the hook. It is empty if the agent has no hook.
    pub fn reload_command(self) -> &'static str {
        self.profile().hook.map_or("", Hook::reload_command)
    }
}
