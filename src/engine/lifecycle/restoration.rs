//! Makes a worktree again, so that a session that ran in it can be resumed.
//!
//! The worktree gets its old path, because the agents find a conversation by its folder, and the conversation
//! names files by their full paths.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use itertools::Itertools;

use crate::domain::file_kinds::name_of;
use crate::domain::launch::{Launch, Start};
use crate::domain::problem::Problem;
use crate::engine::{Context, Done, history};
use crate::index::IndexSnapshot;
use crate::system::git::{Checkout, WORKTREES};
use crate::system::git_branches::DefaultBranches;
use crate::system::git_plumbing::Git;
use crate::system::worktrees::{self, Linked};

enum Restoration {
    /// Only the folder was deleted. Git still has the worktree's HEAD and index.
    Folder(Linked),
    Worktree {
        root: PathBuf,
        common: PathBuf,
        checkout: Target,
    },
}

enum Target {
    Branch(String),
    /// A branch that was deleted starts again at this commit of the default branch.
    NewBranch(String, String),
    /// A branch that was deleted before it was merged starts again at this ref, its copy on a remote.
    RemoteBranch(String, String),
    Detached(String),
}

/// The index of all transcripts. If it cannot be read, it is empty and the problem says why.
pub fn known_index(cx: &Context) -> (Arc<IndexSnapshot>, Option<Problem>) {
    match history::index_all(cx, &mut |_| {}) {
        Ok((_, index)) => (index, None),
        Err(error) => (Arc::default(), Some(Problem::new(&cx.config.cache, format!("{error:#}")))),
    }
}

/// One checkout of each repository that a session ran in, that is under `roots`, or that ostler was started in.
pub fn known_repositories(cx: &Context, index: &IndexSnapshot) -> Vec<Checkout> {
    let folders = history::known_folders(cx, index, cx.config.terminal_info.folder.clone());
    let past = index.entries.iter().filter_map(|entry| entry.past.place.cwd.as_deref()).unique();
    let former = past.filter_map(by_layout).map(|(_, checkout)| checkout);
    let checkouts = folders.iter().filter_map(|folder| Checkout::containing(folder)).chain(former);
    checkouts.unique_by(Checkout::common_folder).collect()
}

/// The top and the repository of a worktree in `REPOSITORY.worktrees/`, or in a folder of worktrees in its repository.
fn by_layout(folder: &Path) -> Option<(&Path, Checkout)> {
    folder.ancestors().find_map(|root| {
        let holder = root.parent()?;
        let checkout = match &*name_of(holder) {
            // The home folder may be a repository of dotfiles, which has nothing to do with the worktree.
            "worktrees" | WORKTREES => holder.ancestors().skip(1).take(2).find_map(Checkout::at)?,
            name => Checkout::at(&holder.with_file_name(name.strip_suffix(WORKTREES)?))?,
        };
        Some((root, checkout))
    })
}

pub fn is_needed(cx: &Context, launch: &Launch) -> bool {
    matches!(launch.start, Start::Resume(_)) && cx.config.mailboxes.is_none() && !launch.folder.exists()
}

/// Says what resuming will do about a worktree that is gone. Call this in a job.
pub fn note(cx: &Context, launch: &Launch) -> Option<String> {
    let (root, how) = match plan(cx, launch)? {
        Restoration::Folder(linked) => (linked.root, "with the files that git has for it".to_owned()),
        Restoration::Worktree { root, checkout, .. } => match checkout {
            Target::Branch(name) => (root, format!("on the branch {name}")),
            Target::NewBranch(name, _) => (root, format!("on a new branch {name} from the default branch")),
            Target::RemoteBranch(name, _) => (root, format!("on the branch {name} as it was last pushed")),
            Target::Detached(commit) => (root, format!("on no branch, at {commit:.8}")),
        },
    };
    Some(format!("The worktree {} is gone. It is made again, {how}.", cx.display_path(&root)))
}

/// Gives the launch back, to be started. If its folder was no worktree, the launch then reports that it is gone.
pub fn run(cx: &mut Context, launch: &Launch) -> Done {
    cx.store.refresh_connection(cx.now);
    let restored = plan(cx, launch).map_or(Ok(()), |plan| restore(cx, plan, &launch.folder));
    match restored.with_context(|| format!("cannot make the worktree for {} again", launch.folder.display()))
    {
        Ok(()) => Done::WorktreeRestored(cx.request, Box::new(launch.clone())),
        Err(error) => Done::Reply(cx.request, Err(error.into())),
    }
}

fn restore(cx: &Context, plan: Restoration, folder: &Path) -> Result<()> {
    match plan {
        Restoration::Folder(linked) => linked.restore()?,
        Restoration::Worktree { root, common, checkout } => {
            let (options, start) = match &checkout {
                Target::Branch(name) => (vec![], name),
                Target::NewBranch(name, start) | Target::RemoteBranch(name, start) => {
                    (vec!["-b", name.as_str()], start)
                }
                Target::Detached(commit) => (vec!["--detach"], commit),
            };
            let words =
                ["worktree", "add", "--quiet"].into_iter().chain(options).chain(["--"]).map(OsStr::new);
            worktrees::change(&common, words.chain([root.as_os_str(), OsStr::new(start)]))?;
        }
    }
    // The session may have run in a subfolder that the branch no longer has.
    std::fs::create_dir_all(folder)?;
    let checkout = Checkout::containing(folder).context("git made no worktree")?;
    super::new_worktree::set_up(&cx.config, &checkout, &checkout.root)
        .context("its files are back, and resuming again skips its setup, which failed")
        .map(drop)
}

fn plan(cx: &Context, launch: &Launch) -> Option<Restoration> {
    let (Start::Resume(id), folder, true) = (&launch.start, &launch.folder, is_needed(cx, launch)) else {
        return None;
    };
    let (index, _) = known_index(cx);
    let repositories = known_repositories(cx, &index);
    let listed = repositories.iter().flat_map(|checkout| checkout.linked_worktrees().unwrap_or_default());
    if let Some(linked) = listed.filter(Linked::is_missing).find(|linked| folder.starts_with(&linked.root)) {
        // A locked worktree may be on a drive that is not mounted.
        let is_locked = linked.lock().is_some_and(|reason| super::worktree_locks::is_in_force(&reason));
        return (!is_locked).then_some(Restoration::Folder(linked));
    }
    let mut past = index.entries.iter().map(|entry| &entry.past);
    let place = past.find(|past| past.key.id == *id && past.key.home == launch.home).map(|past| &past.place);
    let branch = place.and_then(|place| place.branch.clone());
    let recorded = || {
        let removed = cx.store.read(|store| store.removed_worktrees());
        let own = removed
            .into_iter()
            .filter(|own| folder.starts_with(&own.path))
            .max_by_key(|own| own.path.clone())?;
        Some((own.path, Checkout::at(&own.repository)?, own.branch))
    };
    let laid_out = || by_layout(folder).map(|(root, checkout)| (root.to_owned(), checkout, branch.clone()));
    // A worktree in any other place is known by the name of its repository, which the index has kept.
    let named = || {
        let name = place?.repo.as_ref().filter(|_| Checkout::containing(folder).is_none())?;
        let checkout =
            repositories.iter().filter(|own| name_of(&own.repository) == *name).exactly_one().ok()?;
        Some((folder.clone(), checkout.clone(), branch.clone()))
    };
    let cleaned = recorded();
    let was_cleaned = cleaned.is_some();
    let (root, checkout, branch) =
        cleaned.or_else(laid_out).or_else(named).filter(|(root, ..)| !root.exists())?;
    let common = checkout.common_folder();
    let git = Git::for_names(&common);
    // Claude Code does not record a branch whose name has unusual characters, but a worktree is named after it.
    let is_branch =
        |name: &String| git.line(&["show-ref", "--verify", &format!("refs/heads/{name}")]).is_some();
    let branch = branch.or_else(|| Some(name_of(&root)).filter(is_branch));
    let pull = branch
        .as_ref()
        .and_then(|name| cx.store.read(|store| store.pull_request(&checkout.repository, name)));
    let is_merged = pull.map_or(was_cleaned, |pull| pull.is_merged());
    Some(Restoration::Worktree { checkout: target(&git, branch, is_merged)?, root, common })
}

fn target(git: &Git, branch: Option<String>, is_merged: bool) -> Option<Target> {
    let default = || DefaultBranches::read(git).ok()?.tips.into_iter().next();
    let is_valid = |name: &String| git.line(&["check-ref-format", "--branch", name]).as_ref() == Some(name);
    let Some(name) = branch.filter(is_valid) else { return default().map(Target::Detached) };
    let full = format!("refs/heads/{name}");
    let holder = || git.line(&["for-each-ref", "--format=%(worktreepath)", &full]);
    let pushed = || {
        let copies = format!("refs/remotes/*/{name}");
        git.line(&["for-each-ref", "--count=1", "--sort=-committerdate", "--format=%(refname)", &copies])
    };
    Some(match git.line(&["rev-parse", "--quiet", "--verify", &full]) {
        // Git allows a branch in only one worktree.
        Some(commit) if holder().is_some() => Target::Detached(commit),
        Some(_) => Target::Branch(name),
        None if !is_merged && let Some(copy) = pushed() => Target::RemoteBranch(name, copy),
        None => Target::NewBranch(name, default()?),
    })
}
