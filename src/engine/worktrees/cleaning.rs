//! Proposes a clean-up, and carries it out. A worktree is read again just before it is removed.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;

use super::inspection::{Contents, inspect};
use super::listing::{self, Contacts, Users};
use crate::agents::{Stopping, vendor};
use crate::domain::worktree::{CleanProposal, Obstacle, Worktree, WorktreeSession};
use crate::engine::Context;
use crate::engine::lifecycle::restoration::known_index;
use crate::engine::lifecycle::worktree_locks;
use crate::index::IndexSnapshot;
use crate::protocol::Failure;
use crate::protocol::worktrees::CleanTarget;
use crate::system::git::Checkout;
use crate::system::git_branches::lines;
use crate::system::git_plumbing::Git;
use crate::system::worktrees::{self, Linked};
use crate::system::{clock, process};
use crate::text::units::{count, disk_size};

/// How long the processes of a stopped session get to exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub fn propose(cx: &Context, target: &CleanTarget, contacts: &Contacts) -> Result<CleanProposal> {
    let linked = match target {
        CleanTarget::Merged => return Ok(propose_merged(cx, contacts)),
        CleanTarget::Folder(root) => at(cx, root)?,
        CleanTarget::Session(key) => {
            let folder = cx.snapshot().session(key).context("the session has ended")?.place.cwd.clone();
            let checkout = folder.and_then(|folder| Checkout::containing(&folder));
            at(cx, &checkout.context("the session runs in no worktree")?.root)?
        }
    };
    let removals = listing::describe_in_full(cx, &[linked], &IndexSnapshot::default(), contacts);
    removals.iter().try_for_each(|worktree| ensure_removable(cx, worktree))?;
    Ok(CleanProposal { removals, kept: Vec::new() })
}

fn propose_merged(cx: &Context, contacts: &Contacts) -> CleanProposal {
    let (index, problem) = known_index(cx);
    let (all, problems) = listing::known_worktrees(cx, &index);
    let described = listing::describe(cx, &all, &index, contacts);
    let mut proposal = CleanProposal::default();
    for (linked, mut worktree) in all.iter().zip(described).filter(|(_, worktree)| worktree.is_merged()) {
        Contents::read(linked).add_to(&mut worktree);
        let running = worktree.live_sessions().next().map(|session| session.name.clone());
        match (ensure_removable(cx, &worktree), running) {
            (Err(refusal), _) => proposal.kept.push(refusal.to_string()),
            (Ok(()), Some(name)) => proposal.kept.push(format!(
                "{} is kept: the session \"{name}\" runs in it; clean it by itself to stop the session too",
                cx.display_path(&worktree.path)
            )),
            (Ok(()), None) => proposal.removals.push(worktree),
        }
    }
    let unread = problem.into_iter().chain(problems);
    proposal
        .kept
        .extend(unread.map(|problem| format!("{}: {}", cx.display_path(&problem.path), problem.message)));
    proposal
}

/// The linked worktree whose top is `root`.
fn at(cx: &Context, root: &Path) -> Result<Linked> {
    let (root, name) = (root.canonicalize().unwrap_or_else(|_| root.to_owned()), cx.display_path(root));
    let (all, checkout) = match Checkout::at(&root) {
        Some(checkout) => (checkout.linked_worktrees()?, Some(checkout)),
        None => (listing::known_worktrees(cx, &known_index(cx).0).0, None),
    };
    match (all.into_iter().find(|linked| linked.root == root), checkout) {
        (Some(linked), _) => Ok(linked),
        (None, Some(own)) if own.is_linked_worktree() => {
            bail!("{name} was moved or copied, so git does not list it; try `git worktree repair` in it")
        }
        (None, Some(_)) => bail!("{name} is the main worktree of its repository, which is never removed"),
        (None, None) => bail!("{name} is not a worktree; `ostler worktrees` lists them"),
    }
}

fn ensure_removable(cx: &Context, worktree: &Worktree) -> Result<()> {
    let refusals = worktree.refusals();
    ensure!(refusals.is_empty(), "{} is kept: {}", cx.display_path(&worktree.path), refusals.join("; "));
    Ok(())
}

/// Goes on after a worktree that is refused, and then fails with all the reports.
pub fn clean(cx: &mut Context, confirmed: &[Worktree], contacts: &Contacts) -> Result<String, Failure> {
    let results = confirmed.iter().map(|worktree| clean_one(cx, worktree, contacts));
    let (removals, refusals): (Vec<Removal>, Vec<_>) = results.partition_result();
    let reports = match removals.len() {
        0 | 1 => removals.into_iter().map(|removal| removal.report).collect_vec(),
        several => {
            let size = disk_size(removals.iter().map(|removal| removal.size).sum());
            let summary = format!("Removed {}, which held {size}", count(several, "worktree"));
            let surprises = removals.into_iter().filter(|removal| !removal.is_as_shown);
            [summary].into_iter().chain(surprises.map(|removal| removal.report)).collect()
        }
    };
    let text = refusals.iter().map(|error| format!("{error:#}")).chain(reports).join(".\n");
    if refusals.is_empty() { Ok(text) } else { Err(Failure::refused(text)) }
}

struct Removal {
    report: String,
    size: u64,
    /// False if a branch that was to be deleted had to stay.
    is_as_shown: bool,
}

fn clean_one(cx: &mut Context, confirmed: &Worktree, contacts: &Contacts) -> Result<Removal> {
    let (root, name) = (&confirmed.path, cx.display_path(&confirmed.path));
    let checkout = Checkout::at(root).or_else(|| Checkout::at(&confirmed.repository));
    let listed = checkout.and_then(|checkout| checkout.linked_worktrees().ok());
    let linked = listed.into_iter().flatten().find(|linked| linked.root == *root);
    let linked = linked.map_or_else(|| at(cx, root), Ok)?;
    let (worktree, mut has_submodules) = recheck(cx, &linked, confirmed, Some(contacts))?;
    let sessions = worktree.live_sessions().collect_vec();
    let mut stopped = String::new();
    if !sessions.is_empty() {
        stop(cx, &sessions, contacts, root)?;
        stopped = format!("Stopped {}. ", sessions.iter().map(|session| &session.name).join(", "));
        (_, has_submodules) = recheck(cx, &linked, confirmed, None).context("the session was stopped")?;
    }
    let now = cx.now;
    cx.store.write_if_healthy(|store| store.note_removed_worktree(&worktree, now));
    if linked.lock().is_some_and(|reason| !worktree_locks::is_in_force(&reason)) {
        worktrees::change(&linked.common, [Path::new("worktree"), Path::new("unlock"), root])?;
    }
    linked.remove(has_submodules).with_context(|| format!("{stopped}Cannot remove {name}"))?;
    let (of_branch, is_as_shown) = match worktree.branch_to_delete().zip(worktree.head.as_deref()) {
        Some((branch, head)) => match delete_branch(&linked.common, branch, head) {
            Ok(()) => (format!(" and the branch {branch} (was {head:.8})"), true),
            Err(error) => (format!(", but kept the branch {branch}: {error:#}"), false),
        },
        None => {
            (worktree.branch.iter().map(|branch| format!(", and kept the branch {branch}")).join(""), true)
        }
    };
    let report = format!("{stopped}Removed {name}{of_branch}");
    Ok(Removal { report, size: worktree.size.unwrap_or_default(), is_as_shown })
}

/// Reads the worktree again, and fails unless it can go as confirmed. `contacts` is `None` once its sessions are stopped.
fn recheck(
    cx: &Context,
    linked: &Linked,
    confirmed: &Worktree,
    contacts: Option<&Contacts>,
) -> Result<(Worktree, bool)> {
    let contents = Contents::read(linked);
    let (mut worktree, has_submodules) = inspect(linked, listing::merged_head(cx, linked).as_ref());
    contents.add_to(&mut worktree);
    match contacts {
        Some(contacts) => Users::find(cx, contacts).add_to(&mut worktree),
        None => worktree.found.extend(processes_in(&linked.root)),
    }
    ensure_removable(cx, &worktree)?;
    let name = cx.display_path(&linked.root);
    ensure!(
        worktree.is_covered_by(confirmed),
        "{name} is kept: it has changed since it was shown; look again"
    );
    Ok((worktree, has_submodules))
}

fn processes_in(root: &Path) -> Option<Obstacle> {
    listing::processes_in(&process::paths_in_use(), root, |_| false)
}

/// Stops the sessions, and waits until their processes have left the folder.
fn stop(cx: &mut Context, sessions: &[&WorktreeSession], contacts: &Contacts, root: &Path) -> Result<()> {
    ensure!(cx.config.mailboxes.is_none(), "the demo's sessions cannot be stopped");
    for WorktreeSession { key, name, .. } in sessions {
        let cannot_stop = || format!("nothing was removed, because the session \"{name}\" was not stopped");
        let (to, agent) = (contacts.get(key).with_context(cannot_stop)?, key.home.agent);
        let how = vendor(agent).stop(to, cx.agent_program(agent)).with_context(cannot_stop)?;
        ensure!(how != Stopping::Interrupted, "{}; quit it in its own terminal", cannot_stop());
        cx.store.write_if_healthy(|store| {
            store.set_ended(&key.stored(), clock::now(), how == Stopping::Lingering)
        });
    }
    let began = Instant::now();
    while processes_in(root).is_some() && began.elapsed() < EXIT_TIMEOUT {
        thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

/// Deletes the branch only if it is still at `head`, which git checks in the same step.
fn delete_branch(common: &Path, branch: &str, head: &str) -> Result<()> {
    let name = format!("refs/heads/{branch}");
    let holders = lines(&Git::for_names(common), &["for-each-ref", "--format=%(worktreepath)", &name])?;
    ensure!(holders.iter().all(String::is_empty), "another worktree has it checked out");
    worktrees::change(common, ["update-ref", "--no-deref", "-d", &name, head])?;
    // This fails if the branch had no settings.
    let _ = worktrees::change(common, ["config", "--remove-section", &format!("branch.{branch}")]);
    Ok(())
}
