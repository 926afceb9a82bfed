//! Finds the agents that load a file, and where each of them looks for skills and rules.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;

use super::{for_stack, load};
use crate::agents::vendor;
use crate::domain::identity::{Agent, Home};
use crate::engine::Context;
use crate::instructions::changeset::real;
use crate::instructions::stack::{FileText, LayerScope, Skill, Stack};
use crate::protocol::instructions::StackKey;
use crate::system::git::Checkout;
use crate::system::git_plumbing::Git;

/// An agent that currently loads the text.
pub struct LoadingAgent {
    pub stack_key: StackKey,
    pub stack: Stack,
    /// The folder whose sessions load the text. `None` means all folders.
    pub owner: Option<PathBuf>,
    pub is_shadowed: bool,
}

fn owner_of(skill: &Skill) -> Option<PathBuf> {
    crate::instructions::skills::owner_of(&skill.source.path).filter(|_| skill.scope == LayerScope::Project)
}

pub fn stack_in(cx: &Context, home: &Home, folder: &Path) -> (StackKey, Stack) {
    let stack_key = StackKey { home: home.clone(), folder: folder.to_owned() };
    (stack_key.clone(), load(cx, &stack_key, None, true).0)
}

/// The agent of `home`, if its sessions in `folder` know the file.
fn reader_in(cx: &Context, home: &Home, folder: &Path, file: &FileText) -> Result<Option<LoadingAgent>> {
    let (stack_key, stack) = stack_in(cx, home, folder);
    let (scope, owner, is_shadowed) = match (stack.layer(&file.real), stack.skill(&file.real)) {
        (Some(layer), _) => (layer.scope, layer.owner.clone(), layer.load.is_shadowed()),
        (None, Some(skill)) => (skill.scope, owner_of(skill), skill.load.is_shadowed()),
        (None, None) => return Ok(None),
    };
    let (path, kind) = (file.path.display(), scope.name());
    ensure!(scope.is_user_owned(), "{path} is a {kind} file, and an update would undo the change");
    Ok(Some(LoadingAgent { stack_key, stack, owner, is_shadowed }))
}

/// The agents that load the file, in `folder` or in the file's own folder. The list may be empty.
pub fn find(cx: &Context, folder: &Path, file: &FileText) -> Result<Vec<LoadingAgent>> {
    // An agent may load a subfolder's file only in sessions that start there.
    let own_folders = [&file.path, &file.real].into_iter().filter_map(|path| path.parent());
    let folders = [folder].into_iter().chain(own_folders).unique_by(|folder| real(folder)).collect_vec();
    let mut readers = Vec::new();
    for home in &cx.config.homes {
        let mut best = None;
        for folder in &folders {
            best = reader_in(cx, home, folder, file)?.or(best);
            if best.as_ref().is_some_and(|reader| !reader.is_shadowed) {
                break;
            }
        }
        readers.extend(best);
    }
    // A global file is also a project file in the repository that contains it. Prefer the global role.
    for counts in
        [|reader: &LoadingAgent| !reader.is_shadowed, |reader: &LoadingAgent| reader.owner.is_none()]
    {
        if readers.iter().any(counts) {
            readers.retain(counts);
        }
    }
    Ok(readers)
}

pub fn require_any(readers: &[LoadingAgent], file: &FileText) -> Result<()> {
    let path = file.path.display();
    ensure!(!readers.is_empty(), "no agent loads {path}; `ostler instructions list` shows what they do");
    Ok(())
}

/// Whether the text is the user's own, and not a project's.
pub fn is_personal(readers: &[LoadingAgent]) -> bool {
    readers.iter().all(|reader| reader.owner.is_none())
}

/// Whether the file is the user's own addition to a project. A file that a private file imports is not, if the project
/// has committed it or an agent also loads it as the project's.
pub fn is_local(readers: &[LoadingAgent], file: &Path) -> bool {
    let layers = readers.iter().filter_map(|reader| reader.stack.layer(file)).collect_vec();
    let Some(local) = layers.iter().find(|layer| layer.scope == LayerScope::Local) else { return false };
    let is_committed = || {
        let root = Checkout::containing(local.owner.as_deref()?)?.root;
        let name = format!(":(literal){}", file.strip_prefix(&root).ok()?.to_str()?);
        Git::for_names(&root).bytes(&["ls-files", "--error-unmatch", "--", &name], &[]).ok()
    };
    has_private_name(file)
        || (layers.iter().all(|layer| layer.scope != LayerScope::Project) && is_committed().is_none())
}

pub fn has_private_name(file: &Path) -> bool {
    Agent::profiles().filter_map(|agent| agent.private_file).any(|name| file.ends_with(name))
}

pub fn skills(readers: &[LoadingAgent]) -> impl Iterator<Item = &Skill> {
    readers.iter().flat_map(|reader| &reader.stack.skills)
}

impl LoadingAgent {
    pub fn skill_home(&self, cx: &Context) -> Result<PathBuf> {
        let (agent, owner) = (self.stack_key.home.agent, self.owner.as_deref());
        let home = for_stack(cx, &self.stack_key, false, |place| vendor(agent).skill_home(place, owner));
        let remedy = "move the text to another layer first";
        home.with_context(|| format!("{} finds no skill above the repository; {remedy}", agent.product()))
    }

    pub fn rules_folder(&self, cx: &Context) -> Option<PathBuf> {
        let agent = self.stack.agent.profile();
        let own =
            for_stack(cx, &self.stack_key, false, |place| place.agent_folder(agent, self.owner.as_deref()));
        Some(own.join(agent.rules_folder?))
    }
}

pub fn skill_homes(cx: &Context, readers: &[LoadingAgent], name: &str) -> Result<Vec<PathBuf>> {
    if let Some(taken) = skills(readers).find(|skill| skill.name == name) {
        bail!("the name \"{name}\" is taken by {}", cx.display_path(&taken.source.path));
    }
    let mut homes = Vec::new();
    for reader in readers {
        let (agent, owner) = (reader.stack_key.home.agent, reader.owner.as_deref());
        let others =
            for_stack(cx, &reader.stack_key, false, |place| vendor(agent).other_skill_homes(place, owner));
        if !others.iter().any(|other| homes.contains(other)) {
            homes.push(reader.skill_home(cx)?);
        }
    }
    Ok(homes.into_iter().unique().collect())
}
