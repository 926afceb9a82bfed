//! A linked git worktree: what it holds, and whether it can be removed without losing work.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::domain::file_kinds::name_of;
use crate::domain::identity::SessionKey;
use crate::domain::machine::Machine;
use crate::domain::problem::Problem;
use crate::text::units::count;

/// A sentence names this many files or processes, and counts the rest.
const NAMED: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    #[serde(serialize_with = "super::serialize::path")]
    pub path: PathBuf,
    #[serde(serialize_with = "super::serialize::path")]
    pub repository: PathBuf,
    #[serde(skip, default = "Machine::peer")]
    pub machine: Machine,
    /// `None` if HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub head: Option<String>,
    /// Whether the folder has been deleted, while git still lists it.
    pub is_missing: bool,
    pub commits: Commits,
    /// Live sessions come first, and then the latest past one.
    pub sessions: Vec<WorktreeSession>,
    pub uncommitted: Vec<String>,
    pub untracked: Vec<String>,
    /// A folder that is ignored as a whole is one entry, which ends with `/`.
    pub ignored: Vec<String>,
    /// The obstacles that the other fields do not show.
    pub found: Vec<Obstacle>,
    /// The bytes on disk. `None` until every folder has been visited.
    pub size: Option<u64>,
}

/// Where the commits of a worktree are, apart from its own branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Commits {
    /// Nothing was committed here, and the default branch has all that is checked out.
    None,
    Merged {
        pull_request: Option<u64>,
    },
    /// A remote had them when it was last fetched. It may have lost them since, so the local branch must stay.
    Pushed,
    /// HEAD is detached, and a local branch or a tag has them.
    OnOtherBranch,
    Unpushed(usize),
    /// HEAD is detached, and no local branch or tag has this many commits.
    OnNoBranch(usize),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorktreeSession {
    pub key: SessionKey,
    pub name: String,
    pub state: SessionUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SessionUse {
    Busy,
    Idle,
    Ended,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    /// The lock's reason, which may be empty.
    Locked(String),
    /// An operation of git, such as `rebase`, has not been finished.
    Unfinished(String),
    /// The worktree has a ref of its own, which would be deleted with it.
    OwnRef(String),
    /// Each program that is using the folder, with its pid.
    Processes(Vec<(String, u32)>),
    NestedWork(String),
    NestedWorktree(String),
    Mounted(String),
    Unreadable(String),
}

impl Obstacle {
    fn describe(&self) -> String {
        match self {
            Self::Locked(reason) if reason.is_empty() => "it is locked".to_owned(),
            Self::Locked(reason) => format!("it is locked ({reason})"),
            Self::Unfinished(operation) => format!("a {operation} is in progress"),
            Self::OwnRef(name) => format!("it has its own ref, {name}"),
            Self::Processes(all) => {
                let names = all.iter().map(|(name, pid)| format!("{name} (pid {pid})")).collect_vec();
                format!("it is in use by {}", some_of(&names))
            }
            Self::NestedWork(path) => format!("the repository {path} in it has work that is not pushed"),
            Self::NestedWorktree(path) => format!("it holds another worktree, {path}"),
            Self::Mounted(path) => format!("another file system is mounted at {path}"),
            Self::Unreadable(why) => format!("it could not be checked: {why}"),
        }
    }
}

impl Commits {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "no_commits",
            Self::Merged { .. } => "merged",
            Self::Pushed => "pushed",
            Self::OnOtherBranch => "detached",
            Self::Unpushed(_) | Self::OnNoBranch(_) => "unpushed",
            Self::Unknown => "unknown",
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Merged { pull_request: Some(number) } => format!("#{number} merged"),
            Self::Unpushed(commits) => format!("{commits} unpushed"),
            Self::OnNoBranch(commits) => format!("{commits} on no branch"),
            _ => self.name().replace('_', " "),
        }
    }
}

impl Worktree {
    /// The branch, or else the folder.
    pub fn name(&self) -> String {
        self.branch.clone().unwrap_or_else(|| name_of(&self.path))
    }

    pub fn project(&self) -> String {
        self.machine.qualify(&name_of(&self.repository))
    }

    pub fn is_merged(&self) -> bool {
        matches!(self.commits, Commits::Merged { .. })
    }

    pub fn live_sessions(&self) -> impl Iterator<Item = &WorktreeSession> {
        self.sessions.iter().filter(|session| session.state != SessionUse::Ended)
    }

    /// The local branch, if it is deleted together with the worktree.
    pub fn branch_to_delete(&self) -> Option<&str> {
        let is_redundant = self.head.is_some() && (self.is_merged() || self.commits == Commits::None);
        self.branch.as_deref().filter(|_| is_redundant)
    }

    /// Every reason not to remove the worktree. The list is complete only once `size` is known.
    pub fn refusals(&self) -> Vec<String> {
        let files = |kind: &str, names: &[String]| {
            let number = count(names.len(), &format!("{kind} file"));
            (!names.is_empty()).then(|| format!("it has {number}: {}", some_of(names)))
        };
        let commits = match self.commits {
            Commits::Unpushed(commits) => Some(format!("it has {}", count(commits, "unpushed commit"))),
            Commits::OnNoBranch(commits) => {
                Some(format!("it has {} on no local branch", count(commits, "commit")))
            }
            _ => None,
        };
        let sessions = self.live_sessions().filter_map(|WorktreeSession { name, state, .. }| match state {
            SessionUse::Idle if self.is_merged() => None,
            SessionUse::Idle => Some(format!("the session \"{name}\" runs in it, and it is not merged")),
            _ => Some(format!("the session \"{name}\" is still at work in it")),
        });
        let changes = [files("uncommitted", &self.uncommitted), files("untracked", &self.untracked), commits];
        changes
            .into_iter()
            .flatten()
            .chain(sessions)
            .chain(self.found.iter().map(Obstacle::describe))
            .collect()
    }

    /// A summary of the files that differ from HEAD.
    pub fn changes(&self) -> String {
        let parts = [(self.uncommitted.len(), "uncommitted"), (self.untracked.len(), "untracked")];
        let parts = parts.into_iter().filter(|(files, _)| *files > 0);
        match parts.map(|(files, kind)| format!("{files} {kind}")).join(", ") {
            none if none.is_empty() && self.is_missing => "folder is gone".to_owned(),
            changes => changes,
        }
    }

    /// Whether removing this worktree would do only what the user was told about `shown`.
    pub fn is_covered_by(&self, shown: &Self) -> bool {
        let ignored: std::collections::HashSet<&String> = shown.ignored.iter().collect();
        (&self.path, &self.branch, &self.head, self.is_missing)
            == (&shown.path, &shown.branch, &shown.head, shown.is_missing)
            && self.branch_to_delete() == shown.branch_to_delete()
            && self.ignored.iter().all(|entry| ignored.contains(entry))
            && self.live_sessions().all(|own| shown.live_sessions().any(|other| other.key == own.key))
    }

    /// The ignored entries in few words. Many of one name or extension become a pattern, so that they hide no other.
    pub fn ignored_in_brief(&self) -> Vec<String> {
        const MANY: usize = 5;
        let pattern = |entry: &String| match Path::new(entry) {
            path if entry.ends_with('/') => format!("**/{}/", name_of(path)),
            path => path.extension().map_or_else(
                || format!("**/{}", name_of(path)),
                |extension| format!("*.{}", extension.display()),
            ),
        };
        let groups = self.ignored.iter().into_group_map_by(|entry| pattern(entry));
        let brief = |(pattern, entries): (String, Vec<&String>)| match entries.len() {
            many @ MANY.. => vec![format!("{pattern} ({many})")],
            _ => entries.into_iter().cloned().collect(),
        };
        groups.into_iter().flat_map(brief).sorted().collect()
    }

    /// What happens to the sessions and the branch, in sentences.
    pub fn consequences(&self) -> Vec<String> {
        let stops =
            self.live_sessions().map(|session| format!("The session \"{}\" is stopped.", session.name));
        let branch = self.branch.as_ref().filter(|_| self.head.is_some()).map(|branch| match self.commits {
            Commits::None => format!("The local branch {branch} has no commits of its own, and is deleted."),
            Commits::Merged { .. } => format!("The local branch {branch} is merged, and is deleted."),
            _ => format!("The local branch {branch} is kept."),
        });
        stops.chain(branch).collect()
    }
}

fn some_of(names: &[String]) -> String {
    match names.split_at_checked(NAMED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// The worktrees of all known repositories.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorktreeList {
    pub worktrees: Vec<Worktree>,
    pub problems: Vec<Problem>,
}

/// What a clean-up would do. Nothing is removed until the user has confirmed it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CleanProposal {
    pub removals: Vec<Worktree>,
    /// One sentence for each merged worktree that has to stay.
    pub kept: Vec<String>,
}
