//! Sends each queued message once, however many processes run and whenever one is killed.
//!
//! The attempt is stored before anything is sent, and the sender holds a file lock meanwhile. A message leaves the queue
//! when its transcript has it. If the lock is free and the attempt has no result, the sender was killed: the message is
//! then sent again only if the agent has not moved at all, and is otherwise left to the user.

use std::fs::File;

use super::{Steering, Task, message_of};
use crate::agents::Receipt;
use crate::agents::records::Records;
use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::domain::prose::without_whitespace;
use crate::domain::session::Session;
use crate::domain::session::event::Event;
use crate::domain::session::queue::{Attempt, Hold, MessageId, QueuedMessage, Stage, Timing, turn_id};
use crate::domain::session::state::Reported;
use crate::domain::snapshot::Snapshot;
use crate::engine::inbox::answering::Outbound;
use crate::engine::inbox::delivery::transcript_end;
use crate::engine::inbox::plan_dialogs::note_message;
use crate::engine::inbox::unsent_messages::add_to_draft;
use crate::engine::{self, Context, DELIVERY_INTERVAL, Effect, RunMode};
use crate::protocol::{Failure, FailureKind};
use crate::store::answers::CONFIRMATION_TIMEOUT;
use crate::system::tail::Tail;

/// Senders take turns at the keyboard, so more than this at once would only wait for each other.
const PARALLEL_SENDS: usize = 3;
/// A text of this many bytes is not part of another prompt by chance.
const DISTINCT_LENGTH: usize = 100;

pub struct Sending {
    session: SessionKey,
    /// The message as it is stored during the attempt.
    message: QueuedMessage,
    earlier_refusals: u32,
    _lock: File,
}

/// The search of a transcript for one attempt's message.
pub struct Search {
    attempt: Attempt,
    records: Option<Records>,
    /// Since when no process has been sending the message.
    abandoned: Option<Time>,
}

fn lock(cx: &Context, session: &SessionKey) -> Option<File> {
    cx.store.folder.try_to_claim(&format!("queue {}", session.stored())).ok().flatten()
}

fn turn_of(cx: &Context, session: &SessionKey) -> Option<String> {
    cx.sessions.get(session).map(|tracked| turn_id(tracked.sources().transcript()))
}

impl Steering {
    /// Confirms what was sent, and sends what is due. Returns whether a queue has changed.
    ///
    /// Only a step that `has_polled` sends, because any other may not know of the latest turn.
    pub(in crate::engine) fn advance(
        &mut self,
        cx: &mut Context,
        snapshot: &Snapshot,
        has_polled: bool,
        effects: &mut Vec<Effect>,
    ) -> bool {
        if has_polled {
            self.presence.announce(cx);
        }
        let mut searches = std::mem::take(&mut self.unconfirmed);
        let live = snapshot.sessions.iter().map(|own| (&own.key, Some(own), &own.queue.messages));
        let ended = snapshot.stranded.iter().map(|own| (&own.session, None, &own.messages));
        let mut has_changed = false;
        for (key, session, messages) in live.chain(ended) {
            for message in messages {
                let search = searches.remove(&message.id);
                has_changed |= self.follow(cx, key, session, message, search, has_polled);
            }
        }
        if has_polled && !has_changed {
            for session in snapshot.sessions.iter().filter(|session| session.queue.hold.is_none()) {
                let job = self.send_next(cx, session);
                has_changed |= job.is_some();
                effects.extend(job);
            }
        }
        let is_moving = |session: &Session| {
            !session.queue.messages.is_empty() && session.queue.hold.as_ref().is_none_or(Hold::is_brief)
        };
        if has_changed || snapshot.sessions.iter().any(is_moving) {
            effects.push(Effect::WakeAt(cx.now + DELIVERY_INTERVAL));
        }
        has_changed
    }

    fn send_next(&mut self, cx: &mut Context, session: &Session) -> Option<Effect> {
        let next = session.queue.next(cx.now)?;
        // A command sends only its own messages, because it would not stay to see the others arrive.
        if self.sending.len() >= PARALLEL_SENDS || (cx.mode == RunMode::Once && !self.is_awaited(next.id)) {
            return None;
        }
        let (to, words) = (cx.contact(&session.key).ok()?, message_of(next).ok()?);
        let held = lock(cx, &session.key)?;
        let transcript = transcript_end(session);
        let attempt = Attempt { at: cx.now, turn: turn_of(cx, &session.key)?, transcript };
        let message = cx
            .store
            .write_if_healthy(|store| store.begin_attempt(&session.key.stored(), next, attempt))??;
        self.sending.insert(
            next.id,
            Sending {
                session: session.key.clone(),
                message,
                earlier_refusals: next.stage.refusals(),
                _lock: held,
            },
        );
        note_message(cx, &session.key, &words);
        let outbound = Box::new(Outbound::Message(to, session.key.clone(), words));
        Some(cx.job(engine::Task::Steer(Task::Send(next.id, outbound))))
    }

    /// If the result cannot be stored, the attempt is settled later like that of a process that was killed.
    pub(super) fn on_sent(&mut self, cx: &mut Context, id: MessageId, result: Result<Receipt, Failure>) {
        let Some(Sending { session, message, earlier_refusals, _lock }) = self.sending.remove(&id) else {
            return;
        };
        let Some(attempt) = message.stage.attempt() else { return };
        let attempt = Attempt { at: cx.now, ..attempt.clone() };
        let _ = match result {
            Ok(Receipt::Queued) => cx.store.write(|store| store.change_queued(&message, None)),
            Err(failure) if failure.kind != FailureKind::Unconfirmed => {
                let is_withdrawn =
                    self.note_refusal(id, &failure) && add_to_draft(cx, &session, &message.text);
                let stage =
                    Stage::Refused { reason: failure.to_string(), count: earlier_refusals + 1, at: cx.now };
                let refused = (!is_withdrawn).then(|| QueuedMessage { stage, ..message.clone() });
                cx.store.write(|store| store.retract_attempt(&message, refused.as_ref()))
            }
            Ok(_) | Err(_) => {
                let sent = QueuedMessage { stage: Stage::Sent(attempt), ..message.clone() };
                cx.store.write(|store| store.change_queued(&message, Some(&sent)))
            }
        };
    }

    /// Settles a message whose fate has become known. Returns whether it did.
    fn follow(
        &mut self,
        cx: &mut Context,
        key: &SessionKey,
        session: Option<&Session>,
        message: &QueuedMessage,
        search: Option<Search>,
        has_polled: bool,
    ) -> bool {
        let change = |cx: &mut Context, new: Option<QueuedMessage>| {
            cx.store.write_if_healthy(|store| store.change_queued(message, new.as_ref())) == Some(true)
        };
        let at_stage = |stage| Some(QueuedMessage { stage, ..message.clone() });
        let Some(attempt) = message.stage.attempt() else {
            // The user has had the session go on in another way, or has ended it.
            let is_needless = matches!(&message.timing, Timing::Reset { turn, .. }
                if session.is_none_or(|own| !own.is_being_read() && turn_of(cx, key).as_ref() != Some(turn)));
            return has_polled && is_needless && change(cx, None);
        };
        if self.sending.contains_key(&message.id) {
            return false;
        }
        let mut search = search.filter(|search| search.attempt == *attempt).unwrap_or_else(|| Search {
            attempt: attempt.clone(),
            records: None,
            abandoned: None,
        });
        if search.finds(key, session, message) {
            return change(cx, None);
        }
        if matches!(message.stage, Stage::Sending(_)) && search.abandoned.is_none() && lock(cx, key).is_some()
        {
            search.abandoned = Some(cx.now);
        }
        let is_late = |since: Time| has_polled && (cx.now - since).abs() >= CONFIRMATION_TIMEOUT;
        let (is_overdue, is_abandoned) = (is_late(attempt.at), search.abandoned.is_some_and(is_late));
        self.unconfirmed.insert(message.id, search);
        match message.stage {
            Stage::Sending(_)
                if is_abandoned && session.is_some_and(|own| is_untouched(cx, own, attempt)) =>
            {
                let again = at_stage(Stage::Waiting);
                cx.store.write_if_healthy(|store| store.retract_attempt(message, again.as_ref()))
                    == Some(true)
            }
            Stage::Sending(_) if is_abandoned => change(cx, at_stage(Stage::Unconfirmed(attempt.clone()))),
            Stage::Sent(_) if is_overdue => change(cx, at_stage(Stage::Unconfirmed(attempt.clone()))),
            _ => false,
        }
    }
}

/// Whether the agent has been idle since before the attempt, which it would not be if it had got the message.
fn is_untouched(cx: &Context, session: &Session, attempt: &Attempt) -> bool {
    cx.sessions.get(&session.key).is_some_and(|tracked| {
        let live = tracked.live();
        matches!(live.reported, Reported::Idle | Reported::Background | Reported::Failed)
            && live.reported_since.is_none_or(|since| since <= attempt.at)
            && turn_id(tracked.sources().transcript()) == attempt.turn
    })
}

impl Search {
    fn finds(&mut self, key: &SessionKey, session: Option<&Session>, message: &QueuedMessage) -> bool {
        let (before, present) =
            (self.attempt.transcript.as_ref(), session.and_then(|own| own.transcript.as_ref()));
        // A first prompt creates the transcript. Any other file may hold older prompts with the same text.
        let start = before.map(|(path, length)| (path, *length)).or(present.map(|path| (path, 0)));
        if let (None, Some((path, offset))) = (&self.records, start) {
            self.records = Some(Records::new(key.home.agent, Tail::from_line_after(path, offset)));
        }
        let Some(records) = &mut self.records else { return false };
        let wanted = without_whitespace(&message.text);
        // An agent may wrap the text. But a short text counts as part of a prompt only if it was just handed over.
        let may_be_part = matches!(message.stage, Stage::Sent(_)) || wanted.len() >= DISTINCT_LENGTH;
        let mut is_there = false;
        // A transcript that cannot be read confirms nothing.
        let _ = records.read(u64::MAX, |event, _| {
            if let Event::Prompt(text) | Event::Queued(text) = event {
                let text = without_whitespace(&text);
                is_there |=
                    text.strip_suffix(&wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with(':'))
                        || (may_be_part && text.contains(&wanted));
            }
        });
        is_there
    }
}
