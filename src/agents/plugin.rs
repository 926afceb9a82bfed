//! What `ostler setup` installs for an agent.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub enum Setup {
    /// ostler's skill, with the hook if the agent has one.
    Skill,
    /// A plugin, which is installed only when the user names the agent.
    OnRequest(&'static Plugin),
    Nothing,
}

/// A plugin that is one file.
pub struct Plugin {
    /// The file's path in the agent's folder of settings.
    pub file: &'static str,
    /// Its first line marks a file as ostler's, and so must never change.
    pub text: &'static str,
    /// The folder in the agent's home in which the running plugin keeps its files.
    pub state_folder: &'static str,
    /// Says what the plugin costs, and so why it is not installed unasked.
    pub drawback: &'static str,
}

impl Plugin {
    pub fn path(&self, settings_folder: &Path) -> PathBuf {
        settings_folder.join(self.file)
    }

    /// Whether `text` is this plugin, in any version.
    pub fn is_version(&self, text: &str) -> bool {
        text.lines().next() == self.text.lines().next()
    }
}
