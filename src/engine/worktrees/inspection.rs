//! Reads what a worktree holds. Whatever cannot be read becomes an obstacle to removing it.

use std::path::Path;

use anyhow::{Result, ensure};

use super::local_changes::LocalChanges;
use super::merges::{self, MergedHead};
use crate::domain::file_kinds::name_of;
use crate::domain::worktree::{Commits, Obstacle, Worktree};
use crate::engine::lifecycle::worktree_locks;
use crate::system::folder_scan::{self, FolderScan};
use crate::system::git::Checkout;
use crate::system::git_branches::{DefaultBranches, branch_of, lines};
use crate::system::git_plumbing::Git;
use crate::system::worktrees::Linked;

/// The files in a worktree's git folder that show an unfinished operation.
const OPERATIONS: [(&str, &str); 8] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
    ("index.lock", "git command"),
];

/// What only a visit to every folder shows.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    size: u64,
    obstacles: Vec<Obstacle>,
    /// The ignored files of submodules.
    ignored: Vec<String>,
}

/// The worktree without its sessions, processes and [`Contents`], and whether it has submodules.
pub fn inspect(linked: &Linked, merged: Option<&MergedHead>) -> (Worktree, bool) {
    let mut worktree = Worktree {
        path: linked.root.clone(),
        repository: linked.repository.clone(),
        machine: Default::default(),
        branch: None,
        head: None,
        is_missing: linked.is_missing(),
        commits: Commits::Unknown,
        sessions: Vec::new(),
        uncommitted: Vec::new(),
        untracked: Vec::new(),
        ignored: Vec::new(),
        found: Vec::from_iter(
            linked.lock().filter(|reason| worktree_locks::is_in_force(reason)).map(Obstacle::Locked),
        ),
        size: None,
    };
    let operation = OPERATIONS.iter().find(|(file, _)| linked.git_dir.join(file).exists());
    worktree.found.extend(operation.map(|(_, name)| Obstacle::Unfinished((*name).to_owned())));
    let has_submodules = read_git(linked, &mut worktree, merged).unwrap_or_else(|error| {
        worktree.found.push(Obstacle::Unreadable(format!("{error:#}")));
        false
    });
    (worktree, has_submodules || linked.git_dir.join("modules").exists())
}

fn read_git(linked: &Linked, worktree: &mut Worktree, merged: Option<&MergedHead>) -> Result<bool> {
    ensure!(linked.root.to_str().is_some(), "its path is not UTF-8");
    ensure!(
        worktree.is_missing || linked.is_intact(),
        "the folder is no longer linked to its repository; try `git worktree repair`"
    );
    let git = Git::open(if worktree.is_missing { &linked.git_dir } else { &linked.root })?;
    worktree.branch = branch_of(&git);
    worktree.head = git.line(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]);
    let branch = worktree.branch.as_deref();
    worktree.commits = match &worktree.head {
        Some(head) => {
            let defaults = DefaultBranches::read(&Git::for_names(&linked.common))?;
            merges::judge(
                &git,
                head,
                branch,
                &defaults,
                merged.filter(|merged| Some(&*merged.branch) == branch),
            )?
        }
        None => {
            ensure!(branch.is_some(), "its HEAD names no commit");
            Commits::None
        }
    };
    let own_refs = lines(&git, &["for-each-ref", "--count=1", "--format=%(refname)", "refs/worktree"])?;
    worktree.found.extend(own_refs.into_iter().map(Obstacle::OwnRef));
    // The files are read last, so that little time passes between this and a removal.
    let LocalChanges { uncommitted, untracked, ignored, has_submodules } = match worktree.is_missing {
        true => LocalChanges::staged(&git)?,
        false => LocalChanges::read(&git, &linked.root)?,
    };
    (worktree.uncommitted, worktree.untracked, worktree.ignored) = (uncommitted, untracked, ignored);
    Ok(has_submodules)
}

impl Contents {
    pub fn read(linked: &Linked) -> Self {
        let mut contents = Self::default();
        if let Err(error) = contents.visit(linked) {
            contents.obstacles.push(Obstacle::Unreadable(format!("{error:#}")));
        }
        contents
    }

    pub fn unreadable(reason: String) -> Self {
        Self { obstacles: vec![Obstacle::Unreadable(reason)], ..Self::default() }
    }

    fn visit(&mut self, linked: &Linked) -> Result<()> {
        let scan = if linked.is_missing() { FolderScan::default() } else { folder_scan::scan(&linked.root)? };
        // The repositories of submodules are kept in the worktree's git folder, and are deleted with it.
        let modules = folder_scan::scan(&linked.git_dir)?;
        self.size = scan.size + modules.size;
        let shown = |path: &Path| {
            path.strip_prefix(&linked.root).map_or_else(|_| name_of(path), |path| path.display().to_string())
        };
        self.obstacles.extend(scan.mounts.iter().map(|path| Obstacle::Mounted(shown(path))));
        let mut with_work = Vec::new();
        for checkout in scan.checkouts.iter().filter_map(|root| Checkout::at(root)) {
            let name = shown(&checkout.root);
            if checkout.is_linked_worktree() {
                self.obstacles.push(Obstacle::NestedWorktree(name));
                continue;
            }
            let git = Git::open(&checkout.root)?;
            let changes = LocalChanges::read(&git, &checkout.root)?;
            self.ignored.extend(changes.ignored.iter().map(|entry| format!("{name}/{entry}")));
            let is_changed = !changes.uncommitted.is_empty() || !changes.untracked.is_empty();
            if is_changed || has_own_commits(&git, &checkout.git_dir)? {
                with_work.push(name);
            }
        }
        for folder in scan.git_folders.iter().chain(&modules.git_folders).filter(|at| **at != linked.git_dir)
        {
            if !is_committed(folder) && has_own_commits(&Git::for_names(folder), folder)? {
                with_work.push(shown(folder));
            }
        }
        with_work.sort();
        with_work.dedup();
        self.obstacles.extend(with_work.into_iter().map(Obstacle::NestedWork));
        Ok(())
    }

    pub fn add_to(&self, worktree: &mut Worktree) {
        let is_named = |entry: &&String| {
            worktree.ignored.iter().any(|folder| folder.ends_with('/') && entry.starts_with(folder))
        };
        let others: Vec<String> = self.ignored.iter().filter(|entry| !is_named(entry)).cloned().collect();
        worktree.ignored.extend(others);
        worktree.found.extend(self.obstacles.iter().cloned());
        worktree.size = Some(self.size);
    }
}

/// Whether a git folder is part of a project's own files, as a fixture for its tests may be.
fn is_committed(git_dir: &Path) -> bool {
    let head = git_dir.join("HEAD");
    let words = ["--literal-pathspecs", "ls-files", "--", &head.to_string_lossy()];
    Checkout::containing(git_dir).is_some_and(|own| Git::for_names(&own.root).line(&words).is_some())
}

/// Whether a nested repository has a commit or a stash that no remote has, or worktrees that depend on it.
fn has_own_commits(git: &Git, git_dir: &Path) -> Result<bool> {
    // The working tree is named too, because git fails if the one in a submodule's config is gone.
    let folder = format!("--git-dir={}", git_dir.display());
    let words = [&*folder, "--work-tree=.", "rev-list", "--max-count=1", "--all", "--not", "--remotes", "--"];
    Ok(git_dir.join("worktrees").exists() || !lines(git, &words)?.is_empty())
}
