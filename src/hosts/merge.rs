//! Combines the snapshots and search results of several machines.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::domain::Time;
use crate::domain::evidence::test_status::{Doubt, TestStatus};
use crate::domain::history::{Recap, SearchResults};
use crate::domain::host_status::HostStatus;
use crate::domain::inbox::decision::{DecisionId, Route, Standing, Unanswerable};
use crate::domain::machine::Machine;
use crate::domain::problem::Problem;
use crate::domain::session::Session;
use crate::domain::session::quota::{Quota, QuotaWindow};
use crate::domain::snapshot::Snapshot;
use crate::domain::worktree::WorktreeList;

/// Reports of one account's reset time can differ by this many seconds.
const RESET_TOLERANCE: i64 = 60;

/// What is known of one host.
pub struct Part<'a> {
    pub status: &'a HostStatus,
    pub snapshot: &'a Snapshot,
    /// The decisions whose answers may or may not have arrived.
    pub in_doubt: Vec<&'a DecisionId>,
}

pub fn snapshots<'a>(local: &Snapshot, parts: impl IntoIterator<Item = Part<'a>>) -> Snapshot {
    let mut all = local.clone();
    parts.into_iter().for_each(|part| add(&mut all, &part));
    all.sessions.sort_by_cached_key(Session::order);
    all.decisions.sort_by_cached_key(|decision| decision.sort_key());
    all
}

fn add(all: &mut Snapshot, Part { status, snapshot, in_doubt }: &Part<'_>) {
    // Every field is named, so that a new one cannot be forgotten here.
    let Snapshot {
        sessions,
        ended,
        reaches,
        problems,
        quotas,
        crossings,
        looked_in,
        decisions,
        drafts,
        lost,
        stranded,
        recap,
        github,
        setup_offer,
        config_error: _,
        hosts: _,
    } = snapshot;
    let (machine, stale_since) = (&status.machine, status.stale_since);
    let (homes, github) = (looked_in.clone(), github.clone());
    let setup_offer = if status.is_connected() { setup_offer.clone() } else { Vec::new() };
    all.hosts.push(HostStatus { homes, github, setup_offer, ..HostStatus::clone(status) });
    all.sessions.extend(sessions.iter().map(|session| row(session, stale_since)));
    all.ended.extend(ended.iter().map(|session| row(session, stale_since)));
    all.reaches.extend(reaches.iter().cloned());
    all.looked_in.extend(looked_in.iter().cloned());
    all.drafts.extend(drafts.iter().map(|(key, text)| (machine.qualify(key), text.clone())));
    all.problems.extend(status.problem());
    for mut decision in decisions.iter().cloned() {
        if in_doubt.contains(&&decision.id) && decision.standing != Standing::Sent {
            Arc::make_mut(&mut decision).route = Route::Closed(Unanswerable::AnswerInDoubt);
        } else if !status.is_connected() {
            Arc::make_mut(&mut decision).route = Route::Closed(Unanswerable::Disconnected);
        }
        all.decisions.push(decision);
    }
    quotas.iter().for_each(|quota| add_quota(&mut all.quotas, quota));
    if !status.is_connected() {
        return;
    }
    all.problems.extend(problems.iter().map(|problem| problem_on(machine, problem)));
    all.crossings.extend(crossings.iter().cloned());
    all.stranded.extend(stranded.iter().cloned());
    all.lost.extend(lost.iter().cloned());
    if let Some(Recap { since, projects }) = recap {
        let merged = all.recap.get_or_insert_with(|| Recap { since: *since, projects: Default::default() });
        merged.projects.extend(projects.iter().map(|(name, own)| (machine.qualify(name), own.clone())));
    }
}

/// Green is a claim about the files as they are now, which nobody can check while their host is not connected.
fn row(session: &Session, stale_since: Option<Time>) -> Session {
    let mut row = Session { stale_since, ..session.clone() };
    if stale_since.is_some() && matches!(row.tests, TestStatus::Passed(_)) {
        row.tests = TestStatus::Unknown(Doubt::NotChecked);
    }
    row
}

fn problem_on(machine: &Machine, problem: &Problem) -> Problem {
    Problem::new(machine.qualify(&problem.path.to_string_lossy()), machine.readdress(&problem.message))
}

pub fn worktrees(lists: &BTreeMap<Machine, Arc<WorktreeList>>) -> WorktreeList {
    let mut all = WorktreeList::default();
    for (machine, list) in lists {
        all.worktrees.extend(list.worktrees.iter().cloned());
        all.problems.extend(list.problems.iter().map(|problem| problem_on(machine, problem)));
    }
    all
}

/// Machines that share an account report the same reset times. Such a quota is shown once, with the newest figures.
fn add_quota(all: &mut Vec<Quota>, quota: &Quota) {
    let is_same_window = |one: &QuotaWindow, other: &QuotaWindow| {
        let resets = one.resets_at.zip(other.resets_at);
        one.minutes == other.minutes
            && resets.is_some_and(|(one, other)| (one - other).num_seconds().abs() <= RESET_TOLERANCE)
    };
    let is_same_account = |known: &&mut Quota| {
        known.home.agent == quota.home.agent
            && known.home.machine != quota.home.machine
            && known.windows.iter().any(|one| quota.windows.iter().any(|other| is_same_window(one, other)))
    };
    match all.iter_mut().find(is_same_account) {
        Some(known) if known.as_of < quota.as_of => {
            *known = Quota { home: known.home.clone(), ..quota.clone() }
        }
        Some(_) => {}
        None => all.push(quota.clone()),
    }
}

/// The part of a merged snapshot that this machine's engine needs in order to give the hosts' alerts.
pub fn for_alerts(all: &Snapshot) -> Snapshot {
    let decisions = all.decisions.iter().filter(|decision| !decision.session.machine().is_local());
    let decisions = Vec::from_iter(decisions.cloned());
    let asks = |session: &&Session| decisions.iter().any(|decision| decision.session == session.key);
    Snapshot {
        sessions: all.sessions.iter().chain(&all.ended).filter(asks).cloned().collect(),
        quotas: all.quotas.iter().filter(|quota| !quota.home.machine.is_local()).cloned().collect(),
        crossings: all.crossings.iter().filter(|crossing| !crossing.machine.is_local()).cloned().collect(),
        decisions,
        ..Snapshot::default()
    }
}

/// Compares two results of [`for_alerts`]. Their sessions only name the projects, and change far more often.
pub fn differ_for_alerts(one: &Snapshot, other: &Snapshot) -> bool {
    one.decisions != other.decisions || one.quotas != other.quotas || one.crossings != other.crossings
}

/// A host's results count only once they are for the same search as this machine's.
pub fn findings<'a>(
    local: &SearchResults,
    hosts: impl Iterator<Item = (&'a HostStatus, &'a SearchResults)>,
) -> SearchResults {
    let mut all = local.clone();
    for (status, own) in hosts.filter(|(_, own)| own.query == local.query) {
        all.hits.extend(own.hits.iter().cloned());
        all.spending.extend(own.spending.iter().cloned());
        all.host_repositories
            .extend(own.repositories.iter().map(|path| (status.machine.clone(), path.clone())));
        all.indexed = all.indexed.min(own.indexed);
        all.fault =
            all.fault.take().or(own.fault.as_ref().map(|fault| format!("{}: {fault}", status.machine)));
    }
    all.hits.sort_by_key(|past| Reverse(past.last));
    all.spending.sort_by_key(|spend| Reverse(spend.week));
    all
}
