//! Makes the worktree of a new session, copies the project's files into it, and runs its setup command.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;

use crate::config::EngineConfig;
use crate::config::worktree_setup::WorktreeSetup;
use crate::protocol::Failure;
use crate::system::git::{Checkout, WORKTREES};
use crate::system::supervisor::{self, Supervised};
use crate::system::{files, run};
use crate::text::escape::printable;
use crate::text::units::tilde;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(8 * 60);
/// This file is in a worktree's git folder until its setup has succeeded, so that the next start tries again.
const UNFINISHED: &str = "ostler-setup-unfinished";
/// How many of a failed command's last lines are reported.
const LAST_LINES: usize = 3;

pub struct Prepared {
    /// The place in the worktree that matches the folder that was asked for.
    pub folder: PathBuf,
    /// Listed files that the project does not have.
    pub missing: Vec<PathBuf>,
}

pub fn prepare(config: &EngineConfig, folder: &Path, name: &str) -> Result<Prepared> {
    let checkout = Checkout::containing(folder).with_context(|| {
        format!("{} is in no git repository, so it can have no worktree", folder.display())
    })?;
    let mut parent = checkout.repository.clone().into_os_string();
    parent.push(WORKTREES);
    let earlier = files::entries(parent.as_ref());
    let tree = checkout.add_worktree(name)?;
    let marker = Checkout::at(&tree).context("git made no worktree")?.git_dir.join(UNFINISHED);
    let mut missing = Vec::new();
    if !earlier.contains(&tree) || marker.exists() {
        fs::write(&marker, "")?;
        missing = set_up(config, &checkout, &tree).map_err(|error| {
            let place = tilde(&tree, &config.user_home);
            Failure::refused(format!(
                "no session was started, because the worktree's setup failed: {error:#}"
            ))
            .hint(format!("{place} is kept: start again to retry, or start in that folder to skip the setup"))
        })?;
        fs::remove_file(marker)?;
    }
    let folder = tree.join(folder.strip_prefix(&checkout.root)?).canonicalize().unwrap_or(tree);
    Ok(Prepared { folder, missing })
}

/// Copies the files and runs the commands of the repository's projects. Returns the listed files that are missing.
pub fn set_up(config: &EngineConfig, checkout: &Checkout, tree: &Path) -> Result<Vec<PathBuf>> {
    config.worktree_setups.iter().map(|setup| set_up_project(setup, checkout, tree)).flatten_ok().collect()
}

/// Does nothing for a project of another repository.
fn set_up_project(setup: &WorktreeSetup, checkout: &Checkout, tree: &Path) -> Result<Vec<PathBuf>> {
    let Ok(project) = setup.project.canonicalize() else { return Ok(Vec::new()) };
    let Some(own) = Checkout::containing(&project).filter(|own| own.repository == checkout.repository) else {
        return Ok(Vec::new());
    };
    let (tree, inside) = (tree.canonicalize()?, project.strip_prefix(&own.root)?);
    let (present, missing): (Vec<_>, Vec<_>) =
        setup.copy.iter().cloned().partition(|path| project.join(path).exists());
    for path in present {
        let copy_one = || {
            let to = inside.join(&path);
            make_folders(&tree, to.parent().unwrap_or(inside))?;
            copy(&project.join(&path).canonicalize()?, &tree.join(to))
        };
        copy_one().with_context(|| format!("cannot copy {}", path.display()))?;
    }
    if !setup.command.is_empty() {
        run_command(&setup.command, &tree.join(inside))?;
    }
    Ok(missing)
}

/// Refuses a link on the way, because a branch could use one to have the copy written elsewhere.
fn make_folders(tree: &Path, relative: &Path) -> Result<()> {
    let mut folder = tree.to_owned();
    for part in relative {
        folder.push(part);
        match folder.symlink_metadata() {
            Ok(found) => ensure!(found.is_dir(), "{} is not a folder", folder.display()),
            Err(_) => fs::create_dir(&folder)?,
        }
    }
    Ok(())
}

/// Never replaces a file. Links inside a folder stay links, and a file appears only once it is whole.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let (source, existing) = (from.symlink_metadata()?, to.symlink_metadata().ok());
    if source.is_dir() && existing.as_ref().is_none_or(fs::Metadata::is_dir) {
        if existing.is_none() {
            fs::create_dir(to)?;
        }
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))?;
        }
        if existing.is_none() {
            fs::set_permissions(to, source.permissions())?;
        }
    } else if existing.is_none() && source.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)?;
    } else if existing.is_none() && source.is_file() {
        let partial = tempfile::NamedTempFile::new_in(to.parent().context("it has no folder")?)?;
        fs::copy(from, partial.path())?;
        partial.persist_noclobber(to)?;
    }
    Ok(())
}

fn run_command(words: &[String], folder: &Path) -> Result<()> {
    let name = &words[0];
    ensure!(name.contains('/') || run::find(name).is_some(), "{name} is not on the PATH");
    let program = Supervised { words: words.to_vec(), folder: folder.to_owned(), ..Supervised::default() };
    let ran = supervisor::capture(&program, COMMAND_TIMEOUT).with_context(|| format!("cannot run {name}"))?;
    if ran.succeeded {
        return Ok(());
    }
    let output = printable(&ran.output);
    let last = output.lines().map(str::trim).filter(|line| !line.is_empty()).tail(LAST_LINES).join(" ");
    let how = if ran.was_terminated { "was stopped" } else { "failed" };
    bail!("`{}` {how}{}{last}", words.join(" "), if last.is_empty() { "" } else { ": " })
}
