//! Lists the worktrees of the known repositories, each with the sessions and processes that use it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::inspection::{self, Contents};
use super::merges::MergedHead;
use crate::agents::{Contact, vendor};
use crate::domain::identity::{Agent, SessionKey};
use crate::domain::problem::Problem;
use crate::domain::pull_request::{PullRequest, PullState};
use crate::domain::session::Session;
use crate::domain::worktree::{Obstacle, SessionUse, Worktree, WorktreeSession};
use crate::engine::Context;
use crate::engine::lifecycle::restoration::known_repositories;
use crate::engine::lifecycle::worktree_locks;
use crate::index::IndexSnapshot;
use crate::system::git::Checkout;
use crate::system::git_branches::branch_of;
use crate::system::git_plumbing::Git;
use crate::system::worktrees::Linked;
use crate::system::{parallel, process};

/// How to reach each live session. A job has no other way to know.
pub type Contacts = BTreeMap<SessionKey, Contact>;

pub fn contacts(cx: &Context) -> Contacts {
    cx.sessions.keys().filter_map(|key| Some((key.clone(), cx.contact(key).ok()?))).collect()
}

pub fn known_worktrees(cx: &Context, index: &IndexSnapshot) -> (Vec<Linked>, Vec<Problem>) {
    let list = |checkout: Checkout| {
        checkout.linked_worktrees().map_err(|error| {
            Problem::new(&checkout.repository, format!("its worktrees cannot be listed: {error}"))
        })
    };
    let (lists, problems): (Vec<_>, Vec<_>) =
        known_repositories(cx, index).into_iter().map(list).partition_result();
    let order = |linked: &Linked| (linked.repository.file_name().map(ToOwned::to_owned), linked.root.clone());
    (lists.into_iter().flatten().sorted_by_key(order).collect(), problems)
}

/// Reads the worktrees in parallel, without their [`Contents`].
pub fn describe(cx: &Context, all: &[Linked], index: &IndexSnapshot, contacts: &Contacts) -> Vec<Worktree> {
    let users = Users::find(cx, contacts);
    let merged = all.iter().map(|linked| (linked, merged_head(cx, linked))).collect_vec();
    let mut worktrees =
        parallel::map(&merged, |(linked, merged)| inspection::inspect(linked, merged.as_ref()).0);
    for worktree in &mut worktrees {
        users.add_to(worktree);
        let mut past = index.entries.iter().map(|entry| &entry.past).filter(|past| {
            is_in(past.place.cwd.as_deref(), &worktree.path)
                && worktree.sessions.iter().all(|live| live.key != past.key)
        });
        let latest = past.next().map(|past| WorktreeSession {
            key: past.key.clone(),
            name: past.title.clone(),
            state: SessionUse::Ended,
        });
        worktree.sessions.extend(latest);
    }
    worktrees
}

/// Like [`describe`], with their [`Contents`].
pub fn describe_in_full(
    cx: &Context,
    all: &[Linked],
    index: &IndexSnapshot,
    contacts: &Contacts,
) -> Vec<Worktree> {
    let contents = parallel::map(all, Contents::read);
    let mut worktrees = describe(cx, all, index, contacts);
    contents.iter().zip(&mut worktrees).for_each(|(contents, worktree)| contents.add_to(worktree));
    worktrees
}

/// The last known pull request of the worktree's branch, if that is merged.
pub fn merged_head(cx: &Context, linked: &Linked) -> Option<MergedHead> {
    let branch = branch_of(&Git::for_names(&linked.git_dir))?;
    let pull_request = cx.store.read(|store| store.pull_request(&linked.repository, &branch))?;
    // The id came from a server, and is passed to git.
    let is_id =
        pull_request.head.len() >= 40 && pull_request.head.bytes().all(|byte| byte.is_ascii_hexdigit());
    let PullRequest { number, head: commit, state, .. } = pull_request;
    (state == PullState::Merged && is_id).then_some(MergedHead { branch, number, commit })
}

/// Whether `folder` belongs to the worktree at `root`, and not to another one inside it.
fn is_in(folder: Option<&Path>, root: &Path) -> bool {
    folder.is_some_and(|folder| {
        let is_nested = |at: &Path| Checkout::at(at).is_some_and(|own| own.is_linked_worktree());
        folder.starts_with(root) && !folder.ancestors().take_while(|at| *at != root).any(is_nested)
    })
}

/// The live sessions and the processes, at one moment.
pub struct Users<'a> {
    /// Each session with its real folder.
    sessions: Vec<(Session, Option<PathBuf>)>,
    contacts: &'a Contacts,
    processes: Vec<(u32, Vec<PathBuf>)>,
}

impl<'a> Users<'a> {
    pub fn find(cx: &Context, contacts: &'a Contacts) -> Self {
        let placed = |session: &Session| {
            let folder =
                session.place.cwd.as_ref().map(|cwd| cwd.canonicalize().unwrap_or_else(|_| cwd.clone()));
            (session.clone(), folder)
        };
        let sessions = cx.snapshot().sessions.iter().map(placed).collect();
        Self { sessions, contacts, processes: process::paths_in_use() }
    }

    pub fn add_to(&self, worktree: &mut Worktree) {
        let sessions = self.sessions.iter().filter(|(_, folder)| is_in(folder.as_deref(), &worktree.path));
        let sessions = sessions.map(|(session, _)| session).collect_vec();
        worktree.sessions.extend(sessions.iter().map(|session| WorktreeSession {
            key: session.key.clone(),
            name: session.name.clone(),
            state: if session.is_under_way() { SessionUse::Busy } else { SessionUse::Idle },
        }));
        let agents = sessions.iter().flat_map(|session| {
            let contact = self.contacts.get(&session.key);
            let client = contact.and_then(|to| vendor(session.key.home.agent).own_process(to).ok());
            client.into_iter().chain(session.process.as_ref().and_then(|process| process.pid))
        });
        let agents = agents.collect_vec();
        let is_own_lock =
            |reason: &str| worktree_locks::holder(reason).is_some_and(|(pid, _)| agents.contains(&pid));
        worktree
            .found
            .retain(|obstacle| !matches!(obstacle, Obstacle::Locked(reason) if is_own_lock(reason)));
        let ends_with_session = |pid: u32| {
            let is_wrapper = |agent: &u32| {
                process::ancestors(*agent).contains(&pid) && process::group(pid) == process::group(*agent)
            };
            agents.contains(&pid)
                || process::ancestors(pid).any(|above| agents.contains(&above))
                || agents.iter().any(is_wrapper)
        };
        worktree.found.extend(processes_in(&self.processes, &worktree.path, ends_with_session));
    }
}

pub fn processes_in(
    all: &[(u32, Vec<PathBuf>)],
    root: &Path,
    is_excused: impl Fn(u32) -> bool,
) -> Option<Obstacle> {
    let named = |(pid, _): &(u32, _)| {
        let (parent, start) = (process::running(*pid)?.parent, process::launch(*pid, &[]));
        let name = start.program().to_owned();
        let is_server = Agent::ALL.into_iter().any(|agent| vendor(agent).is_shared_server(&start.arguments));
        // ostler itself reads worktrees all the time, and so does the git that it runs.
        let own = std::process::id();
        let is_own = *pid == own || (parent == own && name == "git");
        (!is_own && !is_server && !is_excused(*pid)).then_some((name, *pid))
    };
    let inside = all.iter().filter(|(_, paths)| paths.iter().any(|path| path.starts_with(root)));
    Some(inside.filter_map(named).collect_vec()).filter(|found| !found.is_empty()).map(Obstacle::Processes)
}
