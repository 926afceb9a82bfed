//! Asks agents for handoff notes, and sends a note back after a compaction when no hook does.

use std::sync::Arc;

use anyhow::{Context as _, Error, Result};
use chrono::TimeDelta;

use super::Outbox;
use super::answering::AnswerRecord;
use super::pending::Inbox;
use super::unsent_messages::{Author, Unsent};
use crate::domain::handoff::Occasion;
use crate::domain::identity::Host;
use crate::domain::inbox::answer::Message;
use crate::domain::inbox::decision::{Decision, LastAct, Route, Standing};
use crate::domain::inbox::request::Request;
use crate::domain::session::Session;
use crate::domain::session::state::State;
use crate::domain::snapshot::Snapshot;
use crate::engine::{Context, Effect};
use crate::hook::handoffs::{is_fresh, recall, request, request_claim_name};
use crate::protocol::Failure;
use crate::system::files::{self, Stamp};

/// After this long, an agent has carried on by itself and no longer needs a reminder.
const REMINDER_TIMEOUT: TimeDelta = TimeDelta::minutes(30);

const SETTLE_DELAY: TimeDelta = TimeDelta::seconds(2);

/// A message that ostler sends by itself.
#[derive(Clone, Copy)]
enum Notice {
    /// Asks for a handoff note.
    Request,
    /// Sends the note back to the agent after a compaction.
    Recall,
}

struct Due {
    notice: Notice,
    /// The name under which the store records that it was sent.
    name: String,
    is_ready: bool,
}

impl Inbox<'_> {
    pub(super) fn is_near_compaction(&self) -> bool {
        self.session.context.compacts_at.is_some()
            && self.session.context.is_near_limit(self.cx.config.handoffs.due_at)
            && self.sources.live.process.host != Host::Headless
    }

    /// Returns the context warning. There is one per compaction, and it shows the handoff note once that is written.
    pub(super) fn near_compaction(&mut self) -> Option<Decision> {
        let progress = self.session.progress.as_ref().filter(|_| self.is_near_compaction())?;
        let fresh = progress.handoff.as_ref().filter(|handoff| is_fresh(handoff, &self.session.context));
        let note = fresh.and_then(|handoff| {
            self.cache.request(format!("note {:?}", Stamp::of(&handoff.file)), || {
                Some(Request::Context { note: Some(files::read_text(&handoff.file).ok()?) })
            })
        });
        let limit = self.session.context.compacts_at? / 100 * u64::from(self.cx.config.handoffs.due_at);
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
        let name = request_claim_name(&self.session.key.stored(), progress.compactions);
        let asked = self.cx.store.read(|store| store.claimed_at(&name));
        let is_writing = note.is_none()
            && asked.is_some_and(|at| {
                self.session.status.state.is_in_turn()
                    && fresh.is_none()
                    && self.cx.now - at < REMINDER_TIMEOUT
            });
        let request = note.unwrap_or_else(|| Arc::new(Request::Context { note: None }));
        let decision = self.new_decision(
            &format!("context {}", progress.compactions),
            request,
            since,
            self.messages.clone(),
        );
        let done = asked.map(|at| LastAct { what: "Asked for a note".to_owned(), at });
        Some(Decision {
            standing: if is_writing { Standing::Sent } else { Standing::Open },
            done,
            ..decision
        })
    }
}

impl Outbox {
    pub fn ask_for_handoff(
        &mut self,
        cx: &mut Context,
        session: &Session,
        record: AnswerRecord<'_>,
    ) -> Result<Vec<Effect>> {
        let message = handoff_request(session)?;
        let name = request_claim_name(
            &session.key.stored(),
            session.progress.as_ref().map_or(0, |progress| progress.compactions),
        );
        let is_first = try_claim(cx, &name);
        let author = if is_first { Author::Ostler { name, purpose: None } } else { Author::Composed(None) };
        self.send(cx, &session.key, message, record.by(author))
    }

    /// Sends the due notices. A session that waits for the user gets none, as it would take one as the answer.
    pub fn poll_handoffs(&mut self, cx: &mut Context, snapshot: &Snapshot, effects: &mut Vec<Effect>) {
        let mut wanted = Vec::new();
        for session in &snapshot.sessions {
            let is_free = matches!(session.status.state, State::Working | State::Idle { asks: false });
            for Due { notice, name, is_ready } in due_notices(cx, snapshot, session) {
                if is_free && is_ready && self.retries.is_due(&name, cx.now) && try_claim(cx, &name) {
                    effects.extend(self.send_notice(cx, session, notice, &name));
                }
                wanted.push(name);
            }
        }
        self.retries.retain(|name| {
            wanted.iter().any(|wanted| wanted == name)
                && (self.deliveries.is_sending(name)
                    || cx.store.read(|store| store.claimed_at(name)).is_none())
        });
    }

    fn send_notice(
        &mut self,
        cx: &mut Context,
        session: &Session,
        notice: Notice,
        name: &str,
    ) -> Vec<Effect> {
        let (purpose, message) = match notice {
            Notice::Request => ("ask for a handoff note", Some(handoff_request(session))),
            Notice::Recall => {
                ("give the handoff note back", recall_message(cx, Occasion::Compaction, session).map(Ok))
            }
        };
        let (key, author) = (&session.key, Author::Ostler { name: name.to_owned(), purpose: Some(purpose) });
        let complaint = match message {
            None => None,
            Some(Err(error)) => self.refused(cx, Unsent::new(key, &author, ""), format!("{error:#}")),
            Some(Ok(message)) => match self.send(cx, key, message, AnswerRecord::default().by(author)) {
                Ok(effects) => return effects,
                Err(error) => Some(format!("{error:#}")),
            },
        };
        Vec::from_iter(complaint.map(|text| Effect::reply(None, Err(Failure::refused(text)))))
    }
}

pub fn recall_message(cx: &Context, occasion: Occasion<'_>, session: &Session) -> Option<Message> {
    let (transcript, folder) =
        (cx.sessions.get(&session.key)?.sources().transcript(), cx.store.folder.clone());
    let compose = |store: Option<&_>| {
        recall(occasion, (session.key.home.agent, &session.key.id), transcript, &folder, store)
    };
    Message::words(&cx.store.read(|store| Ok(compose(Some(store)))).or_else(|| compose(None))?).ok()
}

fn due_notices(cx: &Context, snapshot: &Snapshot, session: &Session) -> Vec<Due> {
    let (Some(progress), Some(tracked)) = (&session.progress, cx.sessions.get(&session.key)) else {
        return Vec::new();
    };
    let is_working = session.status.state == State::Working;
    let mut due = Vec::new();
    if tracked.live().process.host == Host::Daemon
        && let Some(at) =
            tracked.sources().transcript().trace.compacted.filter(|at| cx.now - *at < REMINDER_TIMEOUT)
    {
        let name = format!("recall {} {}", session.key.stored(), progress.compactions);
        // A turn that only compacts accepts no message, and ends at once.
        due.push(Due { notice: Notice::Recall, name, is_ready: !is_working || cx.now - at >= SETTLE_DELAY });
    }
    let lacks_note = |decision: &Arc<Decision>| {
        decision.session == session.key
            && *decision.request == Request::Context { note: None }
            && decision.route == Route::Message
    };
    if cx.config.handoffs.is_automatic && snapshot.decisions.iter().any(lacks_note) {
        // During a turn, the hook asks for the note instead.
        let is_ready = session.key.home.agent.profile().hook.is_none()
            || !is_working
            || session.watch_only
            || !cx.installed.contains_key(&session.key.home);
        let name = request_claim_name(&session.key.stored(), progress.compactions);
        due.push(Due { notice: Notice::Request, name, is_ready });
    }
    due
}

fn try_claim(cx: &mut Context, name: &str) -> bool {
    cx.store.read(|store| store.claimed_at(name)).is_none()
        && cx.store.write_if_healthy(|store| store.claim_once(name, cx.now)) == Some(true)
}

fn handoff_request(session: &Session) -> Result<Message> {
    let project = session.place.cwd.as_deref().context("the session's folder is not known")?;
    let words = request(project, &session.key.id)
        .with_context(|| format!("cannot make a folder for the note in {}", project.display()))?;
    Message::words(&words).map_err(Error::msg)
}
