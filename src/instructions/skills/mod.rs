//! Upkeep of skills: disabling, deleting and renaming them.

pub mod installation;
pub mod pointers;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::frontmatter::Frontmatter;
use super::line_endings::{line_at, plain};
use super::stack::{LayerScope, Load, Skill};
use super::subfolders::SHARED_FOLDER;
use super::warnings::{Warning, WarningCode};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;

pub const SKILL_FILE: &str = "SKILL.md";
/// A skill is disabled by adding this extension to its file, because no agent reads a file with that name.
const DISABLED: &str = "disabled";

pub fn is_disabled(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == DISABLED)
}

/// The path that a skill's file has while the skill is enabled.
pub fn enabled(file: &Path) -> PathBuf {
    if is_disabled(file) { file.with_extension("") } else { file.to_owned() }
}

fn disabled(file: &Path) -> PathBuf {
    enabled(file).with_added_extension(DISABLED)
}

/// The name that a skill's file has now. `file` is its name while the skill is enabled.
pub fn existing(file: &Path) -> PathBuf {
    if !file.exists() && disabled(file).exists() { disabled(file) } else { file.to_owned() }
}

/// The file of the skill in `folder`, whether it is enabled or not.
pub fn file_in(folder: &Path) -> PathBuf {
    existing(&folder.join(SKILL_FILE))
}

/// The folder of a skill's file. A command has none.
pub fn folder_of(file: &Path) -> Option<&Path> {
    file.parent().filter(|_| enabled(file).ends_with(SKILL_FILE))
}

/// How the file loads, if it is that of a disabled skill.
pub fn load_if_disabled(file: &Path) -> Option<Load> {
    is_disabled(file).then(|| Load::Shadowed(DISABLED.to_owned()))
}

/// The folder that has the agent's folder in which `file` is.
pub fn owner_of(file: &Path) -> Option<PathBuf> {
    let is_agents = |folder: &&Path| {
        folder.ends_with(SHARED_FOLDER) || Agent::profiles().any(|agent| folder.ends_with(agent.folder))
    };
    file.ancestors().find(is_agents)?.parent().map(Path::to_owned)
}

/// Fails, with the reason, if the skill is not the user's to change.
pub fn check_ownership(Skill { name, scope, .. }: &Skill) -> Result<()> {
    ensure!(
        *scope != LayerScope::Plugin,
        "{name} belongs to a plugin, whose updates would undo the change; turn the plugin off in the agent instead"
    );
    ensure!(scope.is_user_owned(), "{name} comes with the agent, whose updates would undo the change");
    Ok(())
}

/// Warns if the frontmatter's name is not the folder's, because agents differ in which of the two they use.
pub fn name_mismatch(skill: &Skill) -> Option<Warning> {
    let (path, text) = (&skill.source.path, plain(skill.source.content()));
    let (folder, name) = (name_of(folder_of(path)?), Frontmatter::of(&text)?.text("name")?);
    let line = text.find("\nname:").map(|at| line_at(&text, at + 1));
    let message = format!(
        "the name \"{name}\" is not the folder's, \"{folder}\", and agents differ in which they use; rename the skill"
    );
    (name != folder).then(|| Warning::new(WarningCode::NameMismatch, path, line, message).as_hint())
}
