//! Adds pull requests to the snapshot: to the rows of live sessions, as rows of ended ones, and as cards.

use std::path::PathBuf;
use std::sync::Arc;

use chrono::TimeDelta;

use super::PullRequests;
use crate::domain::history::PastSession;
use crate::domain::identity::digest;
use crate::domain::inbox::decision::{Decision, DecisionId, Route};
use crate::domain::inbox::request::Request;
use crate::domain::pull_request::PullRequest;
use crate::domain::pull_request::card::PullCard;
use crate::domain::pull_request::followed::{BranchKey, FollowedBranch, Following, GithubStatus};
use crate::domain::pull_request::news::{PullTopic, Raised};
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::engine::Context;
use crate::engine::inbox::message_route;
use crate::engine::sessions::summary::{self, Parts};
use crate::system::git::Checkout;

/// Where nothing keeps the facts up to date, a single fetch raises cards only for this long.
const UNFOLLOWED_LIFETIME: TimeDelta = TimeDelta::hours(1);
/// A merge that is older than this is no longer news.
const MERGED_LIFETIME: TimeDelta = TimeDelta::days(14);

impl PullRequests {
    pub fn add_to(&self, cx: &Context, snapshot: &mut Snapshot) {
        let following = self.following(cx);
        let fault = self.pacing.fault.clone().filter(|_| following == Following::On);
        snapshot.github = GithubStatus { following, fault };
        if self.branches.is_empty() {
            return;
        }
        for (key, branch) in &self.branches {
            let is_current = |pull: &&Arc<PullRequest>| {
                following == Following::On || cx.now - pull.as_of < UNFOLLOWED_LIFETIME
            };
            let Some(pull) = branch.pull_request.as_ref().filter(is_current) else { continue };
            if let Some(session) = self.live_owner(key, &snapshot.sessions) {
                let route = cx.sessions.get(&session.key).map_or(Route::Message, |tracked| {
                    message_route(&cx.config, session.key.home.agent, tracked.live())
                });
                snapshot.decisions.extend(cards(cx, pull, session, route, key));
            } else if let Some(past) = branch.session.as_ref().filter(|_| !branch.is_dismissed) {
                add_ended(cx, snapshot, key, past, pull);
            }
        }
        for session in &mut snapshot.sessions {
            let shown = self.shown_for(session).and_then(|(_, branch)| branch.pull_request.clone());
            shown.into_iter().for_each(|pull| session.set_pull_request(pull));
        }
    }

    /// The session's branch, if that has a pull request, or else a branch that the session has left.
    pub(super) fn shown_for(&self, session: &Session) -> Option<(&BranchKey, &FollowedBranch)> {
        let own = self.branch_of(session).and_then(|key| self.branches.get_key_value(&key));
        let opened = session.progress.as_ref().and_then(|progress| progress.pull_request.as_ref());
        let is_left = |(_, branch): &(&BranchKey, &FollowedBranch)| {
            branch.session.as_ref().is_some_and(|past| past.key == session.key)
                && branch
                    .pull_request
                    .as_ref()
                    .is_some_and(|pull| pull.is_open() || Some(&pull.url) == opened)
        };
        own.filter(|(_, branch)| branch.pull_request.is_some()).or_else(|| self.branches.iter().find(is_left))
    }
}

/// Merged work stays only while its card offers to remove its worktree.
fn add_ended(
    cx: &Context,
    snapshot: &mut Snapshot,
    key: &BranchKey,
    past: &PastSession,
    pull: &Arc<PullRequest>,
) {
    let is_left_over = past.place.worktree.is_some() && is_recent(cx, pull);
    if pull.is_merged() && !is_left_over {
        return;
    }
    let parts = Parts { key: past.key.clone(), place: past.place.clone(), live: None, reader: None };
    let mut row = summary::session(parts, &cx.config);
    (row.name, row.transcript, row.status.since) =
        (past.title.clone(), Some(past.transcript.clone()), past.last);
    row.set_pull_request(Arc::clone(pull));
    let cards = cards(cx, pull, &row, Route::Here, key);
    if pull.is_merged() && (cards.is_empty() || worktree_of(&row, key).is_none()) {
        return;
    }
    let needs_you = cards.iter().any(|card| card.needs_user());
    snapshot.decisions.extend(cards);
    match snapshot.ended.iter_mut().find(|other| other.key == row.key) {
        Some(other) => other.needs_you |= needs_you,
        None => snapshot.ended.push(Session { needs_you, ..row }),
    }
}

fn is_recent(cx: &Context, pull: &PullRequest) -> bool {
    pull.raised().any(|raised| cx.now - raised.at < MERGED_LIFETIME)
}

/// The session's worktree, if it still exists and is on this branch.
fn worktree_of(session: &Session, key: &BranchKey) -> Option<PathBuf> {
    let folder =
        session.place.cwd.as_ref().filter(|folder| session.place.worktree.is_some() && folder.exists())?;
    let checkout = Checkout::containing(folder).filter(Checkout::is_linked_worktree)?;
    checkout.branch_in_head_file().is_none_or(|branch| branch == key.name).then_some(checkout.root)
}

fn has_left_branch(session: &Session, key: &BranchKey) -> bool {
    let checkout =
        session.place.cwd.as_deref().filter(|folder| folder.exists()).and_then(Checkout::containing);
    checkout.and_then(|checkout| checkout.branch_in_head_file()).is_some_and(|branch| branch != key.name)
}

fn cards(
    cx: &Context,
    pull: &PullRequest,
    session: &Session,
    route: Route,
    key: &BranchKey,
) -> Vec<Arc<Decision>> {
    let card = |raised: &Raised| {
        // The id does not depend on the session, so a card is not raised again when another session takes the branch.
        let id = DecisionId(digest(&raised.reference)[..12].to_owned());
        if cx.store.read(|store| store.is_answered_or_dismissed(&id)) {
            return None;
        }
        let worktree = pull.is_merged().then(|| worktree_of(session, key)).flatten();
        let card = PullCard::new(pull, raised.topic, worktree);
        let card = if has_left_branch(session, key) { card.away_from(&key.name) } else { card };
        let route = if card.message().is_some() { route.clone() } else { Route::Here };
        let request = Arc::new(Request::PullRequest(card));
        let decision = Decision::new(&session.key, &raised.reference, request, Some(raised.at), route);
        cx.marked(Decision { id, ..decision }).map(Arc::new)
    };
    pull.raised()
        .filter(|raised| raised.topic != PullTopic::Merged || is_recent(cx, pull))
        .filter_map(card)
        .collect()
}
