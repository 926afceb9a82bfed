//! Runs fresh reviewers for sessions, and adds their rounds and results to the snapshot.
//!
//! The store holds all that two processes must agree on, so any dashboard or `watch` can take a loop's next step.

mod commands;
mod freshness;
mod made_up;
mod material;
mod round;
mod until_clean;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::sessions::headless_pid;
use super::{Context, Effect};
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::{Decision, Route};
use crate::domain::inbox::request::Request;
use crate::domain::review::fresh::{FreshReviews, FreshRound, RoundStatus, Runner};
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::system::process;
use freshness::Freshness;
use round::{Finished, RoundJob};

const INTERRUPTED: &str = "the ostler that ran it has ended";

#[derive(Default)]
pub struct Reviews {
    /// The stored reviews of live sessions, each with its revision.
    known: BTreeMap<SessionKey, (i64, FreshReviews)>,
    freshness: Freshness,
    /// How many reviewers this process runs.
    running: usize,
}

pub enum ReviewTask {
    Round(Box<RoundJob>),
    CheckTree(SessionKey, Box<FreshRound>),
}

pub enum ReviewDone {
    Round(Box<Finished>),
    TreeChecked { session: SessionKey, round: usize, has_changed: bool },
}

impl ReviewTask {
    pub(super) fn run(&self, cx: &mut Context) -> ReviewDone {
        match self {
            Self::Round(job) => ReviewDone::Round(Box::new(job.run(cx))),
            Self::CheckTree(session, round) => freshness::check_tree(session, round),
        }
    }

    pub(super) fn failed(&self, reason: String) -> ReviewDone {
        match self {
            Self::Round(job) => ReviewDone::Round(Box::new(job.failed(reason))),
            Self::CheckTree(session, round) => {
                ReviewDone::TreeChecked { session: session.clone(), round: round.id, has_changed: true }
            }
        }
    }

    pub(super) fn timeout_seconds(&self) -> u64 {
        match self {
            Self::Round(_) => round::TIMEOUT.as_secs() + 600,
            Self::CheckTree(..) => 600,
        }
    }
}

fn this_process() -> Result<Runner> {
    let pid = std::process::id();
    Ok(Runner { pid, birth: process::running(pid).context("ostler cannot read its own start time")?.birth() })
}

fn has_ended(runner: Runner) -> bool {
    !process::is_running(runner.pid, runner.birth)
}

fn runner_of(reviews: &FreshReviews) -> Option<Runner> {
    if let RoundStatus::Running(runner) = reviews.running()?.status { Some(runner) } else { None }
}

fn is_orphaned(reviews: &FreshReviews) -> bool {
    runner_of(reviews).or_else(|| reviews.until_clean.as_ref()?.runner).is_some_and(has_ended)
}

/// The name under which the store records that a round's findings were sent.
fn claim_name(session: &SessionKey, round: usize) -> String {
    format!("findings {} {round}", session.stored())
}

/// The session's reviews as the last snapshot shows them.
fn shown(session: &Session) -> Option<&Arc<FreshReviews>> {
    session.progress.as_ref()?.fresh.as_ref()
}

impl Reviews {
    /// Adds each session's rounds to its progress, and removes the sessions of the reviewers themselves.
    pub fn update(&mut self, cx: &mut Context, sessions: &mut Vec<Session>) {
        let revisions = cx.store.read(|store| store.review_revisions());
        let mut known = std::mem::take(&mut self.known);
        for session in sessions.iter_mut() {
            let Some(revision) = revisions.get(&session.key.stored()) else { continue };
            let cached = known.remove(&session.key).filter(|(own, _)| own == revision);
            let read = || cx.store.read(|store| store.fresh_reviews(&session.key.stored()));
            let mut reviews = cached.map_or_else(read, |(_, reviews)| reviews);
            self.bring_up_to_date(cx, &session.key, &mut reviews);
            add_to_progress(cx, session, reviews.clone());
            self.known.insert(session.key.clone(), (*revision, reviews));
        }
        let runners: Vec<u32> =
            self.known.values().filter_map(|(_, own)| Some(runner_of(own)?.pid)).collect();
        let is_reviewer = |session: &Session| {
            headless_pid(session)
                .is_some_and(|own| process::ancestors(own).any(|above| runners.contains(&above)))
        };
        sessions.retain(|session| runners.is_empty() || !is_reviewer(session));
    }

    /// Records what has happened to the reviews from outside: their runner has died, or their subject has changed.
    fn bring_up_to_date(&mut self, cx: &mut Context, session: &SessionKey, reviews: &mut FreshReviews) {
        let (outdated, now) = (self.freshness.outdated_rounds(cx, session, reviews), cx.now);
        if outdated.is_empty() && !is_orphaned(reviews) {
            return;
        }
        let change = |reviews: &mut FreshReviews| {
            outdated.iter().for_each(|id| reviews.outdate(*id, now));
            if is_orphaned(reviews) {
                reviews.abort(RoundStatus::Void(INTERRUPTED.to_owned()), now);
                reviews.stop_loop(INTERRUPTED, now);
            }
        };
        change(reviews);
        cx.store.write_if_healthy(|store| store.change_reviews(&session.stored(), now, change));
    }

    pub fn on_done(&mut self, cx: &mut Context, done: ReviewDone) -> Option<Effect> {
        match done {
            ReviewDone::Round(finished) => {
                self.running = self.running.saturating_sub(1);
                finished.record(cx).err().map(|error| Effect::reply(None, Err(error.into())))
            }
            ReviewDone::TreeChecked { session, round, has_changed } => {
                self.freshness.on_checked(cx, &session, round, has_changed);
                None
            }
        }
    }
}

fn add_to_progress(cx: &Context, session: &mut Session, mut reviews: FreshReviews) -> Option<()> {
    let transcript = &cx.reader(&session.key)?.fold().transcript;
    reviews.drop_rewound(&transcript.abandoned);
    if let Some(id) = reviews.standing().filter(|round| !round.findings.is_empty()).map(|round| round.id) {
        reviews.round_mut(id)?.sent = cx.store.read(|store| store.claimed_at(&claim_name(&session.key, id)));
    }
    session.progress.as_mut()?.add_fresh_reviews(reviews, transcript.activity.opened_pull_request);
    Some(())
}

/// Adds a card for each review that has ended with something to tell.
pub fn add_results(cx: &Context, snapshot: &mut Snapshot) {
    let card = |session: &Session| {
        let (reference, at, result) = shown(session)?.result()?;
        let request = Arc::new(Request::Review(result));
        cx.marked(Decision::new(&session.key, &reference, request, Some(at), Route::Here)).map(Arc::new)
    };
    let cards: Vec<_> = snapshot.sessions.iter().filter_map(card).collect();
    snapshot.decisions.extend(cards);
}
