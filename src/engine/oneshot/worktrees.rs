//! Access to worktrees for one-shot commands.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::config::EngineConfig;
use crate::domain::file_kinds::name_of;
use crate::domain::worktree::{CleanProposal, WorktreeList};
use crate::engine::Context;
use crate::engine::lifecycle::restoration::known_index;
use crate::engine::worktrees::{cleaning, listing};
use crate::protocol::worktrees::CleanTarget;
use crate::system::git::Checkout;
use crate::system::git_branches::branch_of;
use crate::system::git_plumbing::Git;
use crate::system::worktrees::Linked;

pub fn list(config: EngineConfig) -> WorktreeList {
    let cx = &super::read_whole(super::poll(config)).cx;
    let (index, problem) = known_index(cx);
    let (linked, mut problems) = listing::known_worktrees(cx, &index);
    problems.extend(problem);
    WorktreeList {
        worktrees: listing::describe_in_full(cx, &linked, &index, &listing::contacts(cx)),
        problems,
    }
}

/// `query` is a worktree's path, its branch, its folder's name, or a live session in it. `None` means all merged ones.
pub fn propose(config: EngineConfig, query: Option<&Path>) -> Result<CleanProposal> {
    let cx = &super::read_whole(super::poll(config)).cx;
    let target = query.map_or(Ok(CleanTarget::Merged), |query| named(cx, query))?;
    cleaning::propose(cx, &target, &listing::contacts(cx))
}

fn named(cx: &Context, query: &Path) -> Result<CleanTarget> {
    let text = query.to_string_lossy();
    let Ok(path) = std::path::absolute(query) else { bail!("no worktree has an empty name") };
    if Checkout::at(&path).is_some() {
        return Ok(CleanTarget::Folder(path));
    }
    let (all, _) = listing::known_worktrees(cx, &known_index(cx).0);
    let is_named = |linked: &&Linked| {
        linked.root == path
            || name_of(&linked.root) == text
            || branch_of(&Git::for_names(&linked.git_dir)).is_some_and(|branch| branch == text)
    };
    let roots: Vec<PathBuf> = all.iter().filter(is_named).map(|linked| linked.root.clone()).collect();
    match (&roots[..], &cx.snapshot().named(&text)[..]) {
        ([root], _) => Ok(CleanTarget::Folder(root.clone())),
        ([], [session]) => Ok(CleanTarget::Session(session.key.clone())),
        ([], _) => {
            bail!("no worktree has the path, branch or name \"{text}\"; `ostler worktrees` lists them")
        }
        (several, _) => {
            let paths = several.iter().map(|root| cx.display_path(root)).join(", ");
            bail!("\"{text}\" fits {} worktrees; give the path of one: {paths}", several.len())
        }
    }
}
