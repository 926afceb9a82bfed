//! Takes the next step of each review loop.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::commands::{self, AlreadySent, MOST_REVIEWERS};
use super::material::Inputs;
use super::{Reviews, shown, this_process};
use crate::agents::headless_output::is_usage_limit;
use crate::domain::inbox::decision::{Decision, Kind, Standing};
use crate::domain::plan::work::Phase;
use crate::domain::prose::headline;
use crate::domain::review::Subject;
use crate::domain::review::fresh::FreshReviews;
use crate::domain::review::fresh::until_clean::{Author, Next, UntilClean};
use crate::domain::review::waiver::Waiver;
use crate::domain::session::Session;
use crate::domain::session::event::Ending;
use crate::domain::session::state::State;
use crate::domain::session::transcript::Turn;
use crate::domain::snapshot::Snapshot;
use crate::engine::inbox::Outbox;
use crate::engine::inbox::answering::Sender;
use crate::engine::{Context, Effect, RunMode};

impl Reviews {
    pub fn poll(
        &mut self,
        cx: &mut Context,
        outbox: &mut Outbox,
        snapshot: &Snapshot,
        effects: &mut Vec<Effect>,
    ) {
        effects.extend(self.freshness.poll(cx, snapshot));
        for session in &snapshot.sessions {
            let Some(reviews) = shown(session) else { continue };
            let is_ours = |own: &&UntilClean| match own.runner {
                Some(runner) => runner.pid == std::process::id(),
                None => cx.mode != RunMode::Once,
            };
            let Some(until_clean) = reviews.until_clean.as_ref().filter(is_ours) else { continue };
            let next = until_clean.next(reviews, author(cx, snapshot, session, reviews, until_clean), cx.now);
            if next == Next::Wait || (matches!(next, Next::Review { .. }) && self.running >= MOST_REVIEWERS) {
                continue;
            }
            match self.take_step(cx, outbox, session, reviews, until_clean, next) {
                Ok(own) => effects.extend(own),
                Err(error) if error.is::<AlreadySent>() => {}
                Err(error) => {
                    let now = cx.now;
                    // A store that cannot be written is shown as a problem, and the step is tried again.
                    let _ = change(cx, session, reviews, |own| own.stop_loop(format!("{error:#}"), now));
                }
            }
        }
    }

    fn take_step(
        &mut self,
        cx: &mut Context,
        outbox: &mut Outbox,
        session: &Session,
        reviews: &FreshReviews,
        until_clean: &UntilClean,
        next: Next,
    ) -> Result<Vec<Effect>> {
        let now = cx.now;
        match next {
            Next::Wait => {}
            Next::Finish => _ = change(cx, session, reviews, |own| own.until_clean = None),
            Next::Stop(reason) => _ = change(cx, session, reviews, |own| own.stop_loop(reason, now)),
            Next::Send => {
                let round = reviews.rounds.last().map_or(0, |round| round.id);
                let effects = commands::send(cx, outbox, session, round, Sender::Loop)?;
                change(cx, session, reviews, |own| {
                    own.until_clean.iter_mut().for_each(|own| own.offered = Some(round))
                });
                return Ok(effects);
            }
            Next::Review { unless } => {
                let UntilClean { of, reviewer, .. } = until_clean;
                let snapshot = cx.snapshot();
                let mut windows =
                    snapshot.quotas.iter().filter(|own| own.home == *reviewer).flat_map(|own| &own.windows);
                let is_spent = windows.any(|window| window.is_current(now) && window.used_percent >= 100.0);
                ensure!(!is_spent, "the quota of {} is spent", reviewer.agent.product());
                let (inputs, runner) = (Inputs::of(cx, session, *of)?, this_process()?);
                let begin = |own: &mut FreshReviews| {
                    own.begin(*of, reviewer.clone(), inputs.basis.clone(), runner, now).clone()
                };
                let round = change(cx, session, reviews, begin);
                return Ok(Vec::from_iter(
                    round.map(|round| self.run(cx, &session.key, round, inputs, unless)),
                ));
            }
        }
        Ok(Vec::new())
    }
}

/// Makes the change only if the loop is still where `seen` has it, because another process may have taken the step.
fn change<T>(
    cx: &mut Context,
    session: &Session,
    seen: &FreshReviews,
    step: impl FnOnce(&mut FreshReviews) -> T,
) -> Option<T> {
    let now = cx.now;
    let guarded = |own: &mut FreshReviews| {
        (own.until_clean == seen.until_clean && own.last_id == seen.last_id).then(|| step(own))
    };
    cx.store.write_if_healthy(|store| store.change_reviews(&session.key.stored(), now, guarded))?
}

fn author(
    cx: &Context,
    snapshot: &Snapshot,
    session: &Session,
    reviews: &FreshReviews,
    until_clean: &UntilClean,
) -> Author {
    let (Some(progress), Some(reader)) = (&session.progress, cx.reader(&session.key)) else {
        return Author::Busy;
    };
    let (transcript, last) = (&reader.fold().transcript, reviews.rounds.last());
    let lost = |reason: &str| Author::Lost(reason.to_owned());
    let mut open = progress.rulings.iter().filter(|request| request.ruling.is_none());
    if let Some(dispute) = open.find(|request| matches!(request.waiver, Waiver::Overrule { .. })) {
        return Author::Lost(format!("the author disputes a finding: {}", dispute.waiver.summary()));
    }
    if last.is_some_and(|last| transcript.abandoned.iter().any(|branch| branch.end >= last.basis.offset)) {
        return lost("the conversation was rewound");
    }
    if session.process.as_ref().is_some_and(|process| process.started > Some(until_clean.began)) {
        return lost("the session was restarted");
    }
    if until_clean.of == Subject::Plan && progress.phase >= Phase::Implementing {
        return lost("the work on the plan has begun");
    }
    let is_open_plan = |decision: &&Arc<Decision>| {
        decision.session == session.key && decision.kind() == Kind::Plan && decision.asker.is_none()
    };
    if let Some(plan) = snapshot.decisions.iter().find(is_open_plan) {
        // The hook that takes the answer starts a moment after the dialog opens.
        let is_ready = until_clean.of == Subject::Plan
            && plan.standing != Standing::Sent
            && (plan.why_unanswerable().is_none()
                || plan.since.is_some_and(|since| (cx.now - since).num_seconds() > 10));
        return if is_ready { Author::AtRest(plan.since) } else { Author::Busy };
    }
    let is_since_sending =
        last.and_then(|last| last.sent).is_some_and(|sent| transcript.turn_changed > Some(sent));
    match (session.status.state, &transcript.turn) {
        (State::Failed, _) => match session.status.activity.as_deref().map(headline).unwrap_or_default() {
            error if is_usage_limit(&error) => Author::Lost(format!("the author's quota is spent: {error}")),
            error => Author::Lost(format!("the author's turn failed: {error}")),
        },
        (State::Idle { .. }, Turn::Over(Ending::Interrupted)) if is_since_sending => {
            lost("the author was interrupted")
        }
        (State::Idle { .. }, Turn::Over(_)) => Author::AtRest(transcript.turn_changed),
        _ => Author::Busy,
    }
}
