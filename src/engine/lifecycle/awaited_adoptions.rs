//! Holds the adoptions of sessions that are in a turn, until each session is idle.
//!
//! Nothing is ended before then, so quitting ostler only cancels the wait.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use chrono::TimeDelta;

use super::adoption;
use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::domain::launch::{Adoption, Launch, Options};
use crate::domain::session::state::State;
use crate::domain::snapshot::Snapshot;
use crate::engine::inbox::unsent_messages::add_to_draft;
use crate::engine::{Context, Effect, RunMode};
use crate::protocol::{Failure, Outcome, RequestId};
use crate::system::process;

/// An agent is idle for a moment between a turn and a message that was queued behind it.
const IDLE_PERIOD: TimeDelta = TimeDelta::seconds(1);

struct Awaited {
    launch: Launch,
    adoption: Adoption,
    /// Set for a command that waits for the result.
    request: Option<RequestId>,
    idle_from: Option<Time>,
}

#[derive(Default)]
pub struct AwaitedAdoptions(BTreeMap<SessionKey, Awaited>);

impl AwaitedAdoptions {
    pub fn has(&self, session: &SessionKey) -> bool {
        self.0.contains_key(session)
    }

    pub fn add(&mut self, cx: &mut Context, key: SessionKey, launch: Launch, adoption: Adoption) -> Effect {
        if let Some(reply) = &adoption.reply {
            add_to_draft(cx, &key, reply.text());
        }
        let report = format!(
            "{} will be adopted once it is idle, if ostler is still open",
            cx.snapshot().project(&key)
        );
        let request = cx.request.filter(|_| cx.mode == RunMode::Once);
        self.0.insert(key, Awaited { launch, adoption, request, idle_from: None });
        match request {
            Some(_) => Effect::WakeAt(cx.now + IDLE_PERIOD),
            None => Effect::reply(cx.request, Ok(Outcome::Done(report))),
        }
    }

    pub fn cancel(&mut self, cx: &Context, session: &SessionKey) -> Result<Effect> {
        self.0.remove(session).context("the session no longer waits to be adopted")?;
        let report = format!("{} stays where it is", cx.snapshot().project(session));
        Ok(Effect::reply(cx.request, Ok(Outcome::Done(report))))
    }

    /// Returns the launches that can begin now, each with its request.
    pub fn take_due(
        &mut self,
        cx: &Context,
        snapshot: &Snapshot,
        effects: &mut Vec<Effect>,
    ) -> Vec<(Option<RequestId>, Launch)> {
        let mut due = Vec::new();
        self.0.retain(|key, awaited| {
            match awaited.poll(cx, snapshot, key, effects) {
                Ok(None) => return true,
                Ok(Some(launch)) => due.push((awaited.request, launch)),
                Err(error) => effects
                    .push(Effect::reply(awaited.request, Err(Failure::from(error.context("not adopted"))))),
            }
            false
        });
        due
    }
}

impl Awaited {
    fn poll(
        &mut self,
        cx: &Context,
        snapshot: &Snapshot,
        key: &SessionKey,
        effects: &mut Vec<Effect>,
    ) -> Result<Option<Launch>> {
        ensure!(process::is_running(self.adoption.pid, self.adoption.birth), "the session has ended");
        let session =
            snapshot.session(key).context("the session's process has moved on to another session")?;
        if session.is_under_way() {
            self.idle_from = None;
            return Ok(None);
        }
        let due_at = *self.idle_from.get_or_insert(cx.now) + IDLE_PERIOD;
        if cx.now < due_at {
            effects.push(Effect::WakeAt(due_at));
            return Ok(None);
        }
        // The user has not seen a question or a failure that ended the turn, so their reply is no answer to it.
        let asks = matches!(session.status.state, State::Idle { asks: true } | State::Failed);
        let adoption = Adoption {
            idle: Some(adoption::idle_state(cx, key)?),
            reply: self.adoption.reply.clone().filter(|_| !asks),
            has_withheld_reply: asks && self.adoption.reply.is_some(),
            ..self.adoption.clone()
        };
        Ok(Some(Launch { options: Options::Adopted(Box::new(adoption)), ..self.launch.clone() }))
    }
}
