//! Follows the pull requests of the sessions' branches. Jobs write to the store, and every process reads from there.

mod cards;
mod commands;
mod ended_sessions;
mod fetching;
mod hand_over;
mod merging;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use chrono::TimeDelta;

use super::{Context, Done, Effect, RunMode, Task};
use crate::domain::Time;
use crate::domain::history::PastSession;
use crate::domain::identity::{Host, SessionKey};
use crate::domain::plan::work::Phase;
use crate::domain::pull_request::followed::{BranchKey, FollowedBranch, Following};
use crate::domain::pull_request::pacing::{Pacing, is_due};
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::github::{self, Gh};
use crate::protocol::pull_requests::Merge;
use crate::protocol::{Failure, Outcome};
use crate::system::git::Checkout;
use fetching::Target;
pub(super) use fetching::fetch_now;
pub use hand_over::Resumption;

/// How often the branches are checked for a push, which reads a few files for each.
const CHECK_INTERVAL: TimeDelta = TimeDelta::seconds(3);

#[derive(Default)]
pub struct PullRequests {
    /// The store's revision at which `branches`, `consent` and `pacing` were read.
    revision: Option<i64>,
    branches: BTreeMap<BranchKey, FollowedBranch>,
    consent: Option<bool>,
    pacing: Pacing,
    /// The repository of each live session's folder.
    repositories: HashMap<PathBuf, PathBuf>,
    has_gh: Option<bool>,
    checked_at: Option<Time>,
    has_read_history: bool,
    waiting: Vec<hand_over::Waiting>,
}

pub enum PullTask {
    /// A round of fetching that the pacing has allowed.
    Follow(Vec<Target>),
    /// A fetch that the user asked for.
    Fetch(Target),
    Merge(Target, Merge),
    ProposeResuming(PastSession),
    RememberEndedSessions,
}

impl PullTask {
    pub fn is_background(&self) -> bool {
        matches!(self, Self::Follow(_) | Self::Fetch(_) | Self::RememberEndedSessions)
    }

    pub(super) fn run(&self, cx: &mut Context) -> Done {
        cx.store.refresh_connection(cx.now);
        let report = match self {
            Self::Follow(targets) => {
                let notice = fetching::follow(cx, targets).map(|fault| format!("Pull requests: {fault}"));
                return Done::PullRequestsFetched(notice);
            }
            Self::RememberEndedSessions => {
                ended_sessions::remember(cx);
                return Done::PullRequestsFetched(None);
            }
            Self::ProposeResuming(past) => return hand_over::propose(cx, past),
            Self::Fetch(target) => {
                fetching::fetch_one(cx, target).map(|pull| format!("#{} is up to date here", pull.number))
            }
            Self::Merge(target, merge) => merging::merge(cx, target, merge),
        };
        Done::Reply(cx.request, report.map(Outcome::Done).map_err(Failure::from))
    }
}

fn job(cx: &Context, task: PullTask) -> Effect {
    cx.job(Task::PullRequests(Box::new(task)))
}

/// A headless run, such as a reviewer's, works on somebody else's branch and takes no messages.
fn is_attended(session: &&Session) -> bool {
    session.process.as_ref().is_some_and(|process| process.host != Host::Headless)
}

/// The session as it is remembered for after its end.
fn as_past(session: &Session) -> Option<PastSession> {
    Some(PastSession {
        key: session.key.clone(),
        transcript: session.transcript.clone()?,
        title: session.name.clone(),
        place: session.place.clone(),
        last: session.status.since,
    })
}

/// The address of the pull request that the session has opened, unless it has gone on to other work.
fn opened_by(session: &Session) -> Option<String> {
    session.progress.as_ref().filter(|progress| progress.phase == Phase::PullRequest)?.pull_request.clone()
}

impl PullRequests {
    /// Reads what any process has stored since the last call.
    pub fn update(&mut self, cx: &Context, sessions: &[Session]) {
        let revision = cx.store.read(|store| store.github_revision());
        if std::mem::replace(&mut self.revision, revision) != revision {
            (self.branches, self.consent, self.pacing) = cx
                .store
                .read(|store| Ok((store.followed_branches()?, store.github_consent()?, store.pacing()?)));
        }
        if cx.mode == RunMode::Dashboard {
            self.has_gh.get_or_insert_with(|| Gh::find(&cx.config).is_ok());
        }
        if self.branches.is_empty() && self.following(cx) != Following::On {
            return;
        }
        let mut known = std::mem::take(&mut self.repositories);
        let in_git = sessions.iter().map(|session| &session.place).filter(|place| place.repo.is_some());
        for folder in in_git.filter_map(|place| place.cwd.as_ref()) {
            if !self.repositories.contains_key(folder) {
                let repository =
                    known.remove(folder).or_else(|| Some(Checkout::containing(folder)?.repository));
                self.repositories.extend(repository.map(|repository| (folder.clone(), repository)));
            }
        }
    }

    fn following(&self, cx: &Context) -> Following {
        match cx.config.github.watch.or(self.consent) {
            _ if cx.config.mailboxes.is_some() => Following::On,
            Some(true) => Following::On,
            None if self.has_gh == Some(true) => Following::Undecided,
            Some(false) | None => Following::Off,
        }
    }

    fn branch_of(&self, session: &Session) -> Option<BranchKey> {
        let repository = self.repositories.get(session.place.cwd.as_ref()?)?.clone();
        Some(BranchKey { repository, name: session.place.branch.clone()? })
    }

    /// The session that gets a branch's cards, if it is live. One that works on the branch now comes first.
    fn live_owner<'a>(&self, key: &BranchKey, sessions: &'a [Session]) -> Option<&'a Session> {
        let branch = self.branches.get(key)?;
        let is_stored =
            |session: &Session| branch.session.as_ref().is_some_and(|past| past.key == session.key);
        let has_opened = |session: &Session| {
            let url = session.progress.as_ref().and_then(|progress| progress.pull_request.as_ref());
            url.is_some() && url == branch.pull_request.as_ref().map(|pull| &pull.url)
        };
        let is_on_branch = |session: &&Session| {
            session.place.branch.as_ref() == Some(&key.name) && self.branch_of(session).as_ref() == Some(key)
        };
        let on_branch = sessions.iter().filter(is_on_branch).filter(is_attended);
        on_branch
            .min_by_key(|session| (!has_opened(session), !is_stored(session)))
            .or_else(|| sessions.iter().find(|session| is_stored(session)))
    }

    /// The stored form of a session that has ended, and whose work is still in view.
    pub fn past(&self, session: &SessionKey) -> Option<&PastSession> {
        self.branches.values().filter_map(|branch| branch.session.as_ref()).find(|past| past.key == *session)
    }

    pub fn poll(&mut self, cx: &mut Context, snapshot: &Snapshot) -> Vec<Effect> {
        let round = self.begin_round(cx, snapshot);
        let is_following = self.following(cx) == Following::On && cx.config.mailboxes.is_none();
        let is_first = is_following && !std::mem::replace(&mut self.has_read_history, true);
        round.into_iter().chain(is_first.then(|| job(cx, PullTask::RememberEndedSessions))).collect()
    }

    /// Remembers each pull request's session, and starts a round of fetching if one is due.
    fn begin_round(&mut self, cx: &mut Context, snapshot: &Snapshot) -> Option<Effect> {
        let now = cx.now;
        if self.following(cx) != Following::On
            || self.checked_at.is_some_and(|at| (now - at).abs() < CHECK_INTERVAL)
        {
            return None;
        }
        self.checked_at = Some(now);
        self.remember_sessions(cx, snapshot);
        if cx.config.mailboxes.is_some() || !self.pacing.allows(now) {
            return None;
        }
        let keys = self.wanted(snapshot, now);
        let is_due = |key: &BranchKey| {
            self.branches.get(key).is_none_or(|branch| {
                is_due(branch.pull_request.as_deref(), branch.asked, github::last_push(key), now)
            })
        };
        if !keys.iter().any(is_due) {
            return None;
        }
        // The revision shows whether another process has finished a round since this one last read the branches.
        let begin = |store: &mut crate::store::Store| {
            Ok(store.github_revision()? == self.revision
                && store.change_pacing(|pacing| pacing.begin(now))?)
        };
        let targets = keys.into_iter().map(|key| self.target(key, snapshot)).collect();
        cx.store.write_if_healthy(begin)?.then(|| job(cx, PullTask::Follow(targets)))
    }

    fn remember_sessions(&self, cx: &mut Context, snapshot: &Snapshot) {
        for (key, branch) in self.branches.iter().filter(|(_, branch)| branch.pull_request.is_some()) {
            let Some(owner) = self.live_owner(key, &snapshot.sessions).and_then(as_past) else { continue };
            let is_same = |stored: &PastSession| (&stored.key, &stored.title) == (&owner.key, &owner.title);
            if branch.is_dismissed || !branch.session.as_ref().is_some_and(is_same) {
                cx.store.write_if_healthy(|store| store.set_branch_session(key, &owner, false));
            }
        }
    }

    /// The branches of live sessions, and those that have or may get an open pull request and are not dismissed.
    fn wanted(&self, snapshot: &Snapshot, now: Time) -> Vec<BranchKey> {
        let live = snapshot.sessions.iter().filter(is_attended).filter_map(|session| self.branch_of(session));
        let open =
            self.branches.iter().filter(|(key, branch)| match (&branch.session, &branch.pull_request) {
                _ if branch.is_dismissed => false,
                (Some(_), Some(pull)) => pull.is_open(),
                (Some(session), None) => ended_sessions::may_get_pull_request(key, session, now),
                (None, _) => false,
            });
        let mut keys: Vec<BranchKey> = live.chain(open.map(|(key, _)| key.clone())).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    fn target(&self, key: BranchKey, snapshot: &Snapshot) -> Target {
        let mut sessions = snapshot.sessions.iter().filter(is_attended);
        let on_branch = || sessions.find(|session| self.branch_of(session).as_ref() == Some(&key));
        let session = self.live_owner(&key, &snapshot.sessions).or_else(on_branch);
        Target { key, session: session.and_then(as_past), opened: session.and_then(opened_by) }
    }
}
