//! Finds a folder's repository and branch, and adds worktrees. Queries take no lock, and avoid running git if they can.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::files::{Stamp, read_text};
use super::git_plumbing::{Git, git_in};
use super::run;

/// Appended to a repository's path, this names the folder that holds the worktrees that ostler creates.
pub const WORKTREES: &str = ".worktrees";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    /// The top of this working tree.
    pub root: PathBuf,
    /// The top of the repository's main working tree.
    pub repository: PathBuf,
    pub git_dir: PathBuf,
}

impl Checkout {
    pub fn containing(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    /// Like [`Self::containing`], but passes over a repository that ignores the folder, as one of dotfiles may.
    pub fn tracking(folder: &Path) -> Option<Self> {
        Self::containing(folder).filter(|own| own.root == folder || !own.ignores(folder))
    }

    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = if dot_git.is_dir() {
            dot_git
        } else {
            root.join(read_text(&dot_git).ok()?.strip_prefix("gitdir:")?.trim())
        };
        if !git_dir.join("HEAD").exists() {
            return None;
        }
        // Only a linked worktree has a common folder. A submodule is a repository of its own.
        let common = read_text(&git_dir.join("commondir"))
            .ok()
            .and_then(|path| fs::canonicalize(git_dir.join(path.trim())).ok());
        let repository = common.map_or_else(|| root.to_owned(), |common| main_tree(&common));
        Some(Self { root: root.to_owned(), repository, git_dir })
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.root != self.repository
    }

    /// Whether git would leave this file out of a commit. The repository's own programs are not run.
    pub fn ignores(&self, path: &Path) -> bool {
        let words = ["-c", "core.fsmonitor=false", "--no-optional-locks", "check-ignore", "--quiet", "--"];
        run::output(git_in(&self.root).args(words).arg(path), &[], Duration::from_secs(5)).is_ok()
    }

    /// Adds a worktree beside the repository, on branch `name`. A missing branch is created at this checkout's commit.
    pub fn add_worktree(&self, name: &str) -> Result<PathBuf> {
        let git =
            |words: &[&OsStr]| run::output(git_in(&self.root).args(words), &[], Duration::from_secs(300));
        Git::for_names(&self.root).ensure_accepts_repository()?;
        let (branch, word) = (format!("refs/heads/{name}"), OsStr::new);
        ensure!(
            !name.starts_with('-') && git(&["check-ref-format", &branch].map(word)).is_ok(),
            "\"{name}\" is not a valid branch name"
        );
        let mut folder = self.repository.clone().into_os_string();
        folder.push(WORKTREES);
        let path = Path::new(&folder).join(name.replace('/', "-"));
        if Self::at(&path).is_some_and(|there| {
            there.repository == self.repository && there.branch().as_deref() == Some(name)
        }) {
            return Ok(path);
        }
        ensure!(
            path.symlink_metadata().is_err(),
            "{} is there already; start the session in it, or choose another name",
            path.display()
        );
        let is_there = git(&["show-ref", "--verify", "--quiet", &branch].map(word)).is_ok();
        let rest: &[&OsStr] =
            if is_there { &[path.as_ref(), word(name)] } else { &[word("-b"), word(name), path.as_ref()] };
        git(&[&["worktree", "add", "--quiet"].map(word), rest].concat())?;
        Ok(path)
    }

    /// The branch, or the abbreviated commit hash if HEAD is detached. This runs git.
    pub fn branch(&self) -> Option<String> {
        let git = Git::for_names(&self.root);
        match git.line(&["symbolic-ref", "--quiet", "HEAD"]) {
            Some(name) => Some(name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned()),
            None => git.line(&["rev-parse", "--short=8", "HEAD"]),
        }
    }

    /// For a repository in the reftable format, a stamp that changes whenever the branch may have changed.
    pub fn reftable_stamp(&self) -> Option<Stamp> {
        Stamp::of(&self.git_dir.join("reftable/tables.list"))
    }

    /// Like [`Self::branch`], but reads the `HEAD` file instead of running git. `None` if that file does not say.
    pub fn branch_in_head_file(&self) -> Option<String> {
        let head = read_text(&self.git_dir.join("HEAD")).ok()?;
        match head.trim().strip_prefix("ref: refs/heads/") {
            // A repository in the reftable format keeps its real HEAD elsewhere.
            Some(".invalid") => None,
            Some(branch) => Some(branch.to_owned()),
            None => {
                head.get(..8).filter(|hash| hash.chars().all(|c| c.is_ascii_hexdigit())).map(str::to_owned)
            }
        }
    }
}

/// The repository's path for a common git folder: `name/.git`, `name/.bare` and a bare `name.git` all give `name`.
fn main_tree(common: &Path) -> PathBuf {
    let hidden = common.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    match common.parent() {
        Some(parent) if hidden => parent.to_owned(),
        _ if common.extension().is_some_and(|extension| extension == "git") => common.with_extension(""),
        _ => common.to_owned(),
    }
}
