//! Follows the branches of sessions that ended before their pull request was seen, or before it was opened.

use chrono::TimeDelta;
use itertools::Itertools;

use super::fetching::branch_on_disk;
use crate::domain::Time;
use crate::domain::history::{Milestone, PastSession};
use crate::domain::pull_request::followed::{BranchKey, MAIN_BRANCHES};
use crate::engine::Context;
use crate::engine::lifecycle::restoration::known_index;
use crate::github;

/// A pull request is expected for this long after a session's last activity, which covers a weekend.
const WAITING_TIME: TimeDelta = TimeDelta::days(3);

fn is_recent(session: &PastSession, now: Time) -> bool {
    session.last.is_some_and(|last| now - last < WAITING_TIME)
}

/// Whether a branch with no known pull request is still worth asking about.
pub fn may_get_pull_request(key: &BranchKey, session: &PastSession, now: Time) -> bool {
    is_recent(session, now) && !MAIN_BRANCHES.contains(&&*key.name) && github::last_push(key).is_some()
}

/// Stores the sessions that ended while nothing followed them. Call this in a job.
pub fn remember(cx: &mut Context) {
    // The History screen reports an index that cannot be read.
    let (index, _) = known_index(cx);
    let (known, snapshot, now) = (cx.store.read(|store| store.followed_branches()), cx.snapshot(), cx.now);
    // The session that opened a pull request comes before a later one, which may only have reviewed it.
    let openers = index.milestones.iter().rev().filter(|(_, kind, ..)| *kind == Milestone::PullRequest);
    let sessions = openers.map(|(past, ..)| past).chain(index.entries.iter().map(|entry| &entry.past));
    let ended = sessions.filter(|past| is_recent(past, now) && snapshot.session(&past.key).is_none());
    let branches = ended.filter_map(|past| Some((branch_on_disk(&past.place).ok()?, past)));
    for (key, past) in branches.unique_by(|(key, _)| (key.repository.clone(), key.name.clone())) {
        let has_session = known.get(&key).is_some_and(|branch| branch.session.is_some());
        if !has_session && may_get_pull_request(&key, past, now) {
            cx.store.write_if_healthy(|store| store.add_branch_session(&key, past, now));
        }
    }
}
