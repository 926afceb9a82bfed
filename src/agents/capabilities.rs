//! What an agent declares about itself: its names, its files and what it can do.

use super::Agent;
use super::hook::{Hook, StatusLine};

pub struct Profile {
    /// The program, and the agent's name in the config, `--agent`, JSON and the store.
    pub name: &'static str,
    pub product: &'static str,
    pub tested_version: &'static str,
    /// The agent's folder in the user's home and in a project, such as `.claude`.
    pub folder: &'static str,
    /// The environment variable that sets the agent's home.
    pub home_variable: &'static str,
    /// The environment variables that show that a command runs inside a session.
    pub session_variables: &'static [&'static str],
    /// The environment variable in which the agent's commands find the project's root.
    pub project_variable: Option<&'static str>,
    /// The arguments for a headless run of one task, which the agent reads from standard input.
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
    /// Says when the quota becomes known.
    pub quota_timing: &'static str,
    /// Says why a session in a terminal cannot be sent a message.
    pub why_unreachable: fn() -> String,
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

    /// The products that satisfy `is_wanted`, as in "A or B".
    pub fn products(is_wanted: impl Fn(&Profile) -> bool) -> String {
        Vec::from_iter(Self::profiles().filter(|own| is_wanted(own)).map(|own| own.product)).join(" or ")
    }

    /// The command that makes a running session load the hook. It is empty if the agent has no hook.
    pub fn reload_command(self) -> &'static str {
        self.profile().hook.map_or("", Hook::reload_command)
    }
}
