//! Hands a card's text to its agent. A session that has ended is resumed first.

use std::sync::Arc;

use anyhow::{Context as _, Error, Result, ensure};
use chrono::TimeDelta;

use super::{PullTask, job};
use crate::domain::Time;
use crate::domain::history::PastSession;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::Answer;
use crate::domain::inbox::decision::Decision;
use crate::domain::launch::RestartProposal;
use crate::engine::lifecycle::restarts;
use crate::engine::{Context, Done, Effect, Features, RunMode};
use crate::protocol::{Failure, Outcome, Reply, RequestId};

/// A session that is resumed later than this is not sent the text, because the user may have changed their mind.
const WAIT_LIMIT: TimeDelta = TimeDelta::minutes(2);

/// An answer that waits for its session to be resumed.
pub struct Waiting {
    shown: Arc<Decision>,
    answer: Answer,
    since: Time,
}

pub struct Resumption(Option<RequestId>, Vec<RestartProposal>);

pub(super) fn propose(cx: &mut Context, past: &PastSession) -> Done {
    match restarts::propose_for_past(cx, std::slice::from_ref(past)) {
        Outcome::Proposed(proposals) => Done::ResumeForPullRequest(Resumption(cx.request, proposals)),
        other => Done::Reply(cx.request, Ok(other)),
    }
}

impl Features {
    pub(in crate::engine) fn answer_pull_card(
        &mut self,
        cx: &mut Context,
        shown: Arc<Decision>,
        answer: Answer,
    ) -> Result<Vec<Effect>> {
        let current = cx.find(&shown.id)?;
        let refusal = Failure::refused("the card has changed since it was shown").hint("read it again");
        // The card keeps its id when another session takes over the branch.
        ensure!(current.asks_the_same(&shown) && current.session == shown.session, refusal);
        if cx.snapshot().session(&current.session).is_some() {
            return self.outbox.answer(cx, &shown, answer);
        }
        answer.clone().adapt_to(&current.request).map_err(Error::msg)?;
        let past = self.pull_requests.past(&current.session).context("the session has ended")?.clone();
        self.pull_requests.waiting.retain(|waiting| waiting.shown.session != past.key);
        self.pull_requests.waiting.push(Waiting { shown: current, answer, since: cx.now });
        Ok(vec![job(cx, PullTask::ProposeResuming(past))])
    }

    /// The dashboard asks first if the session would not start just as it was.
    pub(in crate::engine) fn resume_for_pull_request(
        &mut self,
        cx: &mut Context,
        Resumption(request, proposals): Resumption,
    ) -> Vec<Effect> {
        cx.for_request(request, |cx| match &proposals[..] {
            [only] if only.notes.is_empty() || cx.mode == RunMode::Once => {
                Ok(vec![self.launches.restore_and_launch(cx, only.launch.clone())?])
            }
            _ => Ok(vec![Effect::reply(request, Ok(Outcome::Proposed(proposals.clone())))]),
        })
    }

    /// Passes a job's reply on, unless it says that a session has started for which an answer waits.
    pub(in crate::engine) fn reply_or_hand_over(
        &mut self,
        cx: &mut Context,
        request: Option<RequestId>,
        reply: Reply,
    ) -> Vec<Effect> {
        let mut take = |session: &SessionKey| {
            let waiting = &mut self.pull_requests.waiting;
            waiting.retain(|one| (cx.now - one.since).abs() < WAIT_LIMIT);
            waiting.extract_if(.., |one| one.shown.session == *session).next()
        };
        match &reply {
            Ok(Outcome::Started { session, .. })
                if let Some(Waiting { shown, answer, .. }) = take(session) =>
            {
                cx.for_request(request, |cx| {
                    self.answer_pull_card(cx, shown, answer)
                        .context("the session is resumed, but was sent nothing")
                })
            }
            _ => vec![Effect::reply(request, reply)],
        }
    }
}
