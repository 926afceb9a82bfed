//! Fetches the pull requests of some branches, and stores the results. This runs in a job or a one-shot command.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow};

use super::{as_past, opened_by};
use crate::domain::history::PastSession;
use crate::domain::pull_request::PullRequest;
use crate::domain::pull_request::followed::{BranchKey, FollowedBranch, Upstream};
use crate::domain::session::Session;
use crate::domain::working_folder::Place;
use crate::engine::{Context, Engine, RunMode};
use crate::github::{self, Api, Gh, GhError, LocalBranch, Remotes, Wanted};
use crate::system::git::Checkout;

type Fetched = Result<Option<PullRequest>, GhError>;
type Known = BTreeMap<BranchKey, FollowedBranch>;

pub struct Target {
    pub key: BranchKey,
    /// The session that gets the cards. `None` leaves the stored one as it is.
    pub session: Option<PastSession>,
    /// The pull request that the session has opened, unless it has gone on to other work.
    pub opened: Option<String>,
}

/// Returns a fault that the user has not been told of yet.
pub fn follow(cx: &mut Context, targets: &[Target]) -> Option<String> {
    let known = cx.store.read(|store| store.followed_branches());
    let (results, general) = round(cx, targets, &known);
    let is_new = |fault: &String| known.values().all(|branch| branch.fault.as_ref() != Some(fault));
    // A repository with no remote at all is not worth a notice.
    let has_remote = |target: &Target| Remotes::read(&target.key.repository).is_ok_and(|all| !all.is_empty());
    let mut faults = results.iter().zip(targets).filter_map(|(result, target)| {
        let fault = result.as_ref().err().filter(|error| !error.is_general())?.to_string();
        (is_new(&fault) && has_remote(target)).then(|| format!("{}: {fault}", target.key.name))
    });
    let has_failed = cx.store.read(|store| store.pacing()).fault.is_some();
    if has_failed { general } else { faults.next() }
}

/// Fails if the branch has no pull request.
pub fn fetch_one(cx: &mut Context, target: &Target) -> Result<PullRequest> {
    let BranchKey { repository, name } = &target.key;
    let fetched = match cx.config.mailboxes {
        Some(_) => cx.store.read(|store| store.pull_request(repository, name)),
        None => {
            let known = cx.store.read(|store| store.followed_branches());
            round(cx, std::slice::from_ref(target), &known).0.pop().unwrap_or(Ok(None))?
        }
    };
    fetched.ok_or_else(|| anyhow!("the branch {name} has no pull request"))
}

/// Fetches the pull request of a live or past session for a one-shot command.
pub fn fetch_now(Engine { cx, features }: &mut Engine, session: &Session) -> Result<PullRequest> {
    let key = match features.pull_requests.shown_for(session) {
        Some((key, _)) => key.clone(),
        None => branch_on_disk(&session.place)?,
    };
    let is_first = features.pull_requests.branches.get(&key).is_none_or(|branch| branch.session.is_none());
    let mut target = features.pull_requests.target(key, &cx.snapshot());
    target.session = target.session.or_else(|| as_past(session).filter(|_| is_first));
    target.opened = target.opened.or_else(|| opened_by(session));
    fetch_one(cx, &target)
}

pub fn branch_on_disk(place: &Place) -> Result<BranchKey> {
    let checkout = place.cwd.as_deref().and_then(Checkout::containing);
    let checkout = checkout.context("the session's folder is in no git repository")?;
    // Claude Code does not record a branch whose name has unusual characters, but a worktree keeps its branch.
    let of_worktree = || checkout.branch_in_head_file().filter(|_| checkout.is_linked_worktree());
    let name = place.branch.clone().or_else(of_worktree).context("the session's branch is not known")?;
    Ok(BranchKey { repository: checkout.repository, name })
}

/// Returns a result for each target, and the round's fault if it is a new one.
fn round(cx: &mut Context, targets: &[Target], known: &Known) -> (Vec<Fetched>, Option<String>) {
    let now = cx.now;
    let (results, round) = match Gh::find(&cx.config) {
        Ok(gh) => {
            let mut api = Api::new(gh, now);
            (fetch(cx, &mut api, targets, known), api.round)
        }
        Err(error) => (vec![Err(error.clone()); targets.len()], error.into()),
    };
    for (Target { key, session, .. }, result) in targets.iter().zip(&results) {
        cx.store.write_if_healthy(|store| match result {
            Ok(pull) => {
                store.keep_pull_request(&key.repository, &key.name, pull.as_ref(), now)?;
                session.as_ref().map_or(Ok(()), |session| store.set_branch_session(key, session, false))
            }
            // The branch stays due, so it is fetched as soon as the pacing allows.
            Err(error) if round.fault == Some(error.to_string()) => Ok(()),
            Err(error) => store.keep_branch_fault(key, &error.to_string(), now),
        });
    }
    let fault = cx.store.write_if_healthy(|store| store.change_pacing(|pacing| pacing.finish(&round, now)));
    (results, fault.flatten())
}

fn fetch(cx: &mut Context, api: &mut Api, targets: &[Target], known: &Known) -> Vec<Fetched> {
    let (mut wanted, mut refusals, mut failure) = (Vec::new(), Vec::new(), None);
    for same in targets.chunk_by(|one, next| one.key.repository == next.key.repository) {
        let located = failure.clone().map_or_else(|| locate(cx, api, &same[0].key.repository), Err);
        failure = located.as_ref().err().filter(|error| error.is_general()).cloned();
        for Target { key, opened, .. } in same {
            refusals.push(located.as_ref().err().cloned());
            wanted.extend(located.as_ref().ok().map(|(remotes, upstream)| Wanted {
                branch: LocalBranch::read(key, remotes, &upstream.default_branch),
                upstream: upstream.clone(),
                opened: opened.clone(),
                earlier: known.get(key).and_then(|branch| branch.pull_request.clone()),
            }));
        }
    }
    if let Some(failure) = failure {
        api.note_failure(&failure);
        return vec![Err(failure); targets.len()];
    }
    let mut fetched = github::fetch(api, &wanted).into_iter();
    refusals
        .into_iter()
        .map(|refusal| refusal.map_or_else(|| fetched.next().unwrap_or(Ok(None)), Err))
        .collect()
}

fn locate(cx: &mut Context, api: &mut Api, repository: &Path) -> Result<(Remotes, Upstream), GhError> {
    let remotes = Remotes::read(repository).ok().filter(|all| !all.is_empty()).ok_or(GhError::NotOnGithub)?;
    let (digest, now) = (remotes.digest(), cx.now);
    let upstream = match cx.store.read(|store| store.upstream(repository, &digest, now)) {
        // A login to the repository's host changes the answer, so a user who asks is not given the stored "no".
        Some(stored) if stored.is_some() || (cx.request.is_none() && cx.mode != RunMode::Once) => stored,
        _ => {
            let found = match github::find_upstream(api, repository) {
                Err(GhError::NotOnGithub) => None,
                found => Some(found?),
            };
            cx.store.write_if_healthy(|store| store.keep_upstream(repository, &digest, found.as_ref(), now));
            found
        }
    };
    Ok((remotes, upstream.ok_or(GhError::NotOnGithub)?))
}
