//! Asks for handoff notes, and gives them back where no hook does.

use std::sync::Arc;

use anyhow::{Context, Error, Result};
use chrono::TimeDelta;

use super::answering::Purport;
use super::inbox::Inbox;
use super::{Effect, Engine};
use crate::domain::Time;
use crate::domain::answer::Message;
use crate::domain::decision::{Decision, Route, Standing};
use crate::domain::handoff::Occasion;
use crate::domain::identity::{Agent, Host};
use crate::domain::request::Request;
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::domain::state::State;
use crate::hook::handoffs::{asking, is_fresh, recall, request};
use crate::system::files::{self, Stamp};

/// After this long, an agent has found its feet without a reminder.
const STILL_USEFUL: TimeDelta = TimeDelta::minutes(30);

const SETTLING: TimeDelta = TimeDelta::seconds(2);

impl Inbox<'_> {
    pub(super) fn is_near_compaction(&self) -> bool {
        self.session.context.compacts_at.is_some()
            && self.session.context.is_near_limit(self.handoff_due_at)
            && self.sources.live.process.host != Host::Headless
    }

    /// One between each two compactions. It becomes the note once there is one.
    pub(super) fn near_compaction(&mut self) -> Option<Decision> {
        let progress = self.session.progress.as_ref().filter(|_| self.is_near_compaction())?;
        let fresh = progress.handoff.as_ref().filter(|handoff| is_fresh(handoff, &self.session.context));
        let note = fresh.and_then(|handoff| {
            self.memory.request(format!("note {:?}", Stamp::of(&handoff.file)), || {
                Some(Request::Context { note: Some(files::read_text(&handoff.file).ok()?) })
            })
        });
        let limit = self.session.context.compacts_at? / 100 * u64::from(self.handoff_due_at);
        let since = self
            .sources
            .transcript()
            .trace
            .samples
            .iter()
            .rev()
            .take_while(|sample| sample.used >= limit)
            .last()
            .map(|sample| sample.at);
        let asked =
            self.books.read(|store| store.deed(&asking(&self.session.key.stored(), progress.compactions)));
        let is_writing = note.is_none()
            && asked.is_some_and(|at| {
                self.session.status.state.is_in_turn() && fresh.is_none() && self.now - at < STILL_USEFUL
            });
        let request = note.unwrap_or_else(|| Arc::new(Request::Context { note: None }));
        let decision = self.new_decision(
            &format!("context {}", progress.compactions),
            request,
            since,
            self.messages.clone(),
        );
        Some(Decision { standing: if is_writing { Standing::Sent } else { Standing::Open }, ..decision })
    }
}

impl Engine {
    pub(super) fn ask_for_handoff(
        &mut self,
        snapshot: &Snapshot,
        session: &Session,
        purport: Purport<'_>,
        now: Time,
    ) -> Result<Vec<Effect>> {
        let project = session.place.cwd.as_deref().context("its folder is not known")?;
        let words = request(project, &session.key.id)
            .with_context(|| format!("cannot make a folder for the note in {}", project.display()))?;
        let effects =
            self.send(snapshot, &session.key, Message::words(&words).map_err(Error::msg)?, purport, now)?;
        if matches!(effects[..], [Effect::Run(_)]) {
            let name = asking(
                &session.key.stored(),
                session.progress.as_ref().map_or(0, |progress| progress.compactions),
            );
            self.books.write_if_sound(|store| store.claim_deed(&name, now));
        }
        Ok(effects)
    }

    pub(super) fn recall(&mut self, occasion: Occasion<'_>, session: &Session) -> Option<Message> {
        let (transcript, folder) =
            (self.sessions.get(&session.key)?.sources().transcript(), self.books.folder.clone());
        let compose = |store: Option<&_>| {
            recall(occasion, (session.key.home.agent, &session.key.id), transcript, &folder, store)
        };
        Message::words(&self.books.read(|store| Ok(compose(Some(store)))).or_else(|| compose(None))?).ok()
    }

    /// Nothing is sent to a session that waits for the user, as it would take that for their answer.
    pub(super) fn tend_handoffs(&mut self, snapshot: &Snapshot, now: Time, effects: &mut Vec<Effect>) {
        for session in snapshot
            .sessions
            .iter()
            .filter(|session| matches!(session.status.state, State::Working | State::Idle { asks: false }))
        {
            let (Some(progress), Some(tracked)) = (&session.progress, self.sessions.get(&session.key)) else {
                continue;
            };
            let is_codex = session.key.home.agent == Agent::Codex;
            let is_on_daemon = tracked.sighting().process.host == Host::Daemon;
            // A turn that only compacts takes no message, and ends at once.
            let has_settled = |at: Time| session.status.state != State::Working || now - at >= SETTLING;
            if is_on_daemon
                && tracked
                    .sources()
                    .transcript()
                    .trace
                    .compacted
                    .is_some_and(|at| now - at < STILL_USEFUL && has_settled(at))
            {
                let name = format!("recall {} {}", session.key.stored(), progress.compactions);
                if self.claims(&name, now)
                    && let Some(message) = self.recall(Occasion::Compaction, session)
                {
                    effects.extend(
                        self.send(snapshot, &session.key, message, Purport::default(), now)
                            .unwrap_or_default(),
                    );
                }
            }
            let is_due = |decision: &Arc<Decision>| {
                decision.session == session.key
                    && *decision.request == Request::Context { note: None }
                    && decision.route == Route::Message
            };
            // In mid-turn, Claude Code's hook asks.
            let is_ours = is_codex
                || session.status.state != State::Working
                || session.watch_only
                || !self.installed.contains_key(&session.key.home);
            if self.watching.handoffs.is_automatic
                && is_ours
                && snapshot.decisions.iter().any(is_due)
                && self.claims(&asking(&session.key.stored(), progress.compactions), now)
            {
                effects.extend(
                    self.ask_for_handoff(snapshot, session, Purport::default(), now).unwrap_or_default(),
                );
            }
        }
    }

    fn claims(&mut self, deed: &str, now: Time) -> bool {
        self.books.read(|store| store.deed(deed)).is_none()
            && self.books.write_if_sound(|store| store.claim_deed(deed, now)) == Some(true)
    }
}
