//! Keeps the list of worktrees up to date while it is on screen, and starts the jobs that clean them.

pub mod cleaning;
mod inspection;
pub mod listing;
mod local_changes;
mod merges;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::TimeDelta;
use inspection::Contents;
use listing::Contacts;

use super::lifecycle::restoration::known_index;
use super::{Context, Done, Effect, Task};
use crate::domain::Time;
use crate::domain::problem::Problem;
use crate::domain::worktree::{CleanProposal, Worktree, WorktreeList};
use crate::protocol::worktrees::{CleanTarget, WorktreeCommand, WorktreeUpdate};
use crate::protocol::{Failure, Outcome, Reply, RequestId, Update};
use crate::system::worktrees::Linked;

/// How often the list is read again. Sizes are measured only once each time that it is opened.
const LIST_INTERVAL: TimeDelta = TimeDelta::seconds(30);

#[derive(Default)]
pub struct Worktrees {
    is_watched: bool,
    is_listing: bool,
    is_measuring: bool,
    /// When the last listing ended. `None` if another is due.
    listed_at: Option<Time>,
    linked: Vec<Linked>,
    list: WorktreeList,
    contents: BTreeMap<PathBuf, Contents>,
}

pub enum WorktreeTask {
    List(Contacts),
    Measure(Linked),
    Propose(CleanTarget, Contacts),
    Clean(Vec<Worktree>, Contacts),
}

pub enum WorktreeResult {
    Listed(Vec<Linked>, WorktreeList),
    Measured(PathBuf, Contents),
    Proposed(CleanProposal),
    Replied(Option<RequestId>, Reply),
}

impl WorktreeTask {
    pub(super) fn run(&self, cx: &mut Context) -> Done {
        cx.store.refresh_connection(cx.now);
        Done::Worktrees(match self {
            Self::List(contacts) => {
                let (index, problem) = known_index(cx);
                let (linked, mut problems) = listing::known_worktrees(cx, &index);
                problems.extend(problem);
                let worktrees = listing::describe(cx, &linked, &index, contacts);
                WorktreeResult::Listed(linked, WorktreeList { worktrees, problems })
            }
            Self::Measure(linked) => WorktreeResult::Measured(linked.root.clone(), Contents::read(linked)),
            Self::Propose(target, contacts) => match cleaning::propose(cx, target, contacts) {
                Ok(proposal) => WorktreeResult::Proposed(proposal),
                Err(error) => WorktreeResult::Replied(cx.request, Err(error.into())),
            },
            Self::Clean(confirmed, contacts) => WorktreeResult::Replied(
                cx.request,
                cleaning::clean(cx, confirmed, contacts).map(Outcome::Done),
            ),
        })
    }

    pub(super) fn failed(&self, request: Option<RequestId>, reason: String) -> Done {
        Done::Worktrees(match self {
            Self::List(_) => {
                let problems = vec![Problem::new("worktrees", reason)];
                WorktreeResult::Listed(Vec::new(), WorktreeList { worktrees: Vec::new(), problems })
            }
            Self::Measure(linked) => {
                WorktreeResult::Measured(linked.root.clone(), Contents::unreadable(reason))
            }
            Self::Propose(..) | Self::Clean(..) => {
                WorktreeResult::Replied(request, Err(Failure::unconfirmed(reason)))
            }
        })
    }
}

impl Worktrees {
    pub(super) fn serve(&mut self, cx: &Context, command: WorktreeCommand) -> Option<Effect> {
        let task = match command {
            WorktreeCommand::Watch(is_watched) => {
                (self.is_watched, self.listed_at) = (is_watched, None);
                self.contents.clear();
                return None;
            }
            WorktreeCommand::Propose(target) => WorktreeTask::Propose(target, listing::contacts(cx)),
            WorktreeCommand::Clean(confirmed) => WorktreeTask::Clean(confirmed, listing::contacts(cx)),
        };
        Some(cx.job(Task::Worktrees(task)))
    }

    pub(super) fn poll(&mut self, cx: &Context, effects: &mut Vec<Effect>) {
        if !self.is_watched {
            return;
        }
        if !self.is_listing && self.listed_at.is_none_or(|at| (cx.now - at).abs() >= LIST_INTERVAL) {
            (self.is_listing, self.listed_at) = (true, Some(cx.now));
            effects.push(cx.job(Task::Worktrees(WorktreeTask::List(listing::contacts(cx)))));
        }
        let unmeasured = self.linked.iter().find(|linked| !self.contents.contains_key(&linked.root));
        if let Some(linked) = unmeasured.filter(|_| !self.is_measuring && !self.is_listing) {
            self.is_measuring = true;
            effects.push(cx.job(Task::Worktrees(WorktreeTask::Measure(linked.clone()))));
        }
    }

    pub(super) fn on_done(&mut self, cx: &Context, result: WorktreeResult) -> Effect {
        match result {
            WorktreeResult::Listed(linked, list) => {
                (self.linked, self.list, self.is_listing) = (linked, list, false);
                self.contents.retain(|root, _| self.linked.iter().any(|linked| linked.root == *root));
                self.listed_at = self.listed_at.map(|_| cx.now);
            }
            WorktreeResult::Measured(root, contents) => {
                self.contents.insert(root, contents);
                self.is_measuring = false;
            }
            WorktreeResult::Proposed(proposal) => {
                return Effect::Update(Update::Worktrees(WorktreeUpdate::Proposed(proposal)));
            }
            WorktreeResult::Replied(request, reply) => {
                self.listed_at = None;
                return Effect::reply(request, reply);
            }
        }
        let mut list = self.list.clone();
        for worktree in &mut list.worktrees {
            if let Some(contents) = self.contents.get(&worktree.path) {
                contents.add_to(worktree);
            }
        }
        Effect::Update(Update::Worktrees(WorktreeUpdate::Listed(Arc::new(list))))
    }
}
