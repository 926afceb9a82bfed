//! Checks the commands that add to a queue or change it, and stores their messages.

use anyhow::{Context as _, Result, bail, ensure};
use chrono::TimeDelta;

use super::Steering;
use super::queues::recipient;
use super::reports::{Entry, Form, Progress, Report};
use crate::domain::identity::{DraftKey, SessionKey};
use crate::domain::inbox::decision::{Kind, Route, Unanswerable};
use crate::domain::session::Session;
use crate::domain::session::queue::{MessageId, QueuedMessage, Stage, Timing, turn_id};
use crate::domain::session::state::State;
use crate::engine::inbox::message_route;
use crate::engine::inbox::unsent_messages::add_to_draft;
use crate::engine::{Context, Effect, RunMode};
use crate::protocol::Failure;
use crate::protocol::steering::{QueueChange, SteeringCommand};
use crate::store::InboxMark;

const QUEUE_LIMIT: usize = 50;
const GO_ON: &str = "The usage limit has reset. Please go on where you stopped.";
/// Agents round the time of a reset down to the minute, and clocks differ a little.
const RESET_MARGIN: TimeDelta = TimeDelta::minutes(1);

impl Steering {
    pub(in crate::engine) fn serve(
        &mut self,
        cx: &mut Context,
        command: SteeringCommand,
    ) -> Result<Vec<Effect>> {
        match command {
            SteeringCommand::Interrupt { session, message } => return self.interrupt(cx, &session, message),
            SteeringCommand::Change { session, id, change } => return self.change(cx, &session, id, change),
            SteeringCommand::Queue { session, message } => {
                let sessions = std::slice::from_ref(&session);
                if self.add(cx, sessions, message.text(), Form::One(""), |_, _| Ok(Timing::TurnEnd))? {
                    cx.unstored.remove_from_draft(&mut cx.store, &session, &[message.text().to_owned()]);
                }
            }
            SteeringCommand::Broadcast { sessions, message, is_queued } => {
                let timing = |cx: &Context, session: &Session| match is_queued {
                    true => Ok(Timing::TurnEnd),
                    false => ensure_no_dialog(session).map(|()| Timing::Now { asked: cx.now }),
                };
                let form = Form::Each { is_urgent: !is_queued };
                if self.add(cx, &sessions, message.text(), form, timing)? && cx.mode == RunMode::Dashboard {
                    cx.unstored.clear_draft(&mut cx.store, &DraftKey::Broadcast);
                }
            }
            SteeringCommand::RetryAtReset(sessions) => {
                let form = if sessions.len() == 1 { Form::One("") } else { Form::Each { is_urgent: false } };
                self.add(cx, &sessions, GO_ON, form, at_reset)?;
            }
        }
        Ok(Vec::new())
    }

    /// Queues the text for each session that can take it, and starts the report. Returns whether any could.
    fn add(
        &mut self,
        cx: &mut Context,
        sessions: &[SessionKey],
        text: &str,
        form: Form,
        timing: impl Fn(&Context, &Session) -> Result<Timing>,
    ) -> Result<bool> {
        let snapshot = cx.snapshot();
        let accept = |key: &SessionKey| {
            let session = snapshot.session(key).context("the session has ended")?;
            ensure_takes_more(cx, session)?;
            anyhow::Ok((recipient(session), timing(cx, session)?))
        };
        let checked: Vec<_> = sessions.iter().map(accept).collect();
        let accepted: Vec<_> = checked.iter().flatten().cloned().collect();
        let mut ids = cx.store.write(|store| store.enqueue(text, &accepted, cx.now))?.into_iter();
        let mut entries = Vec::new();
        for (key, checked) in sessions.iter().zip(checked) {
            if let Ok((_, Timing::Reset { due, .. })) = &checked {
                // The failure needs the user again only if the session has not gone on by then.
                let until = InboxMark::SnoozedUntil(*due + RESET_MARGIN);
                for card in
                    snapshot.decisions.iter().filter(|one| one.session == *key && one.kind() == Kind::Failure)
                {
                    cx.store.write_if_healthy(|store| store.set_mark(&card.id, until, cx.now));
                }
            }
            let progress = match checked {
                Ok(_) => Progress::Pending(ids.next().context("the store did not take the message")?),
                Err(error) => {
                    // The dashboard clears the broadcast's own draft as soon as one session takes the text.
                    let is_typed = cx.mode == RunMode::Dashboard && text != GO_ON;
                    if is_typed && !accepted.is_empty() && snapshot.session(key).is_some() {
                        add_to_draft(cx, key, text);
                    }
                    Progress::Ended(Err(error.into()))
                }
            };
            let title = snapshot.session(key).map_or_else(|| key.id.clone(), Session::title);
            entries.push(Entry { session: key.clone(), title, progress });
        }
        self.reports.push(Report { request: cx.request, form, entries, began: cx.now });
        Ok(!accepted.is_empty())
    }

    fn change(
        &mut self,
        cx: &mut Context,
        key: &SessionKey,
        id: MessageId,
        change: QueueChange,
    ) -> Result<Vec<Effect>> {
        const GONE: &str = "that message has been sent or deleted";
        let snapshot = cx.snapshot();
        let session = snapshot.session(key);
        let stranded = snapshot.stranded.iter().filter(|queue| queue.session == *key);
        let mut messages =
            session.iter().flat_map(|own| &own.queue.messages).chain(stranded.flat_map(|own| &own.messages));
        let old = messages.find(|message| message.id == id && !message.stage.is_in_flight());
        // The user has looked at a message that was unconfirmed, so its attempt no longer counts.
        let replace = |cx: &mut Context, new: Option<QueuedMessage>| {
            let old = old.context(GONE)?;
            ensure!(cx.store.write(|store| store.retract_attempt(old, new.as_ref()))?, GONE);
            anyhow::Ok(())
        };
        match change {
            QueueChange::Delete => {
                replace(cx, None)?;
                self.note_deletion(id);
                cx.done("Deleted the queued message")
            }
            QueueChange::MoveToFront => {
                ensure!(old.is_some(), GONE);
                cx.store.write(|store| store.move_to_front(id))?;
                cx.done("That message now goes first")
            }
            QueueChange::Edit(message) => {
                let edited = old.map(|old| QueuedMessage { text: message.text().to_owned(), ..old.clone() });
                if let Err(error) = replace(cx, edited) {
                    ensure!(add_to_draft(cx, key, message.text()), error);
                    bail!("{error:#} (your text is kept as the session's draft)");
                }
                cx.done("Changed the queued message")
            }
            QueueChange::SendNow => {
                let session =
                    session.ok_or(Failure::refused("the session has ended").hint("resume it first"))?;
                ensure_no_dialog(session)?;
                let timing = Timing::Now { asked: cx.now };
                replace(cx, old.map(|old| QueuedMessage { timing, stage: Stage::Waiting, ..old.clone() }))?;
                // This tells ostler that the queue is meant for the session as it is now.
                let ids: Vec<MessageId> = session.queue.messages.iter().map(|message| message.id).collect();
                cx.store.write(|store| store.readdress(&ids, &recipient(session)))?;
                let entry =
                    Entry { session: key.clone(), title: session.title(), progress: Progress::Pending(id) };
                let (request, began) = (cx.request, cx.now);
                self.reports.push(Report { request, form: Form::One(""), entries: vec![entry], began });
                Ok(Vec::new())
            }
        }
    }
}

/// A suspended session takes messages again after `fg`, so its queue does too.
pub(super) fn ensure_takes_more(cx: &Context, session: &Session) -> Result<()> {
    let agent = session.key.home.agent;
    if let Route::Closed(why) = message_route(&cx.config, agent, &cx.contact(&session.key)?.live) {
        ensure!(why == Unanswerable::Suspended, why.explain(agent));
    }
    ensure!(
        session.queue.messages.len() < QUEUE_LIMIT,
        Failure::refused(format!("its queue is full, at {QUEUE_LIMIT} messages")).hint("delete some")
    );
    Ok(())
}

pub(super) fn ensure_no_dialog(session: &Session) -> Result<()> {
    let refusal = Failure::refused("it waits for your answer to a request").hint("answer that first");
    ensure!(!matches!(session.status.state, State::Waiting(_)), refusal);
    Ok(())
}

fn at_reset(cx: &Context, session: &Session) -> Result<Timing> {
    let limit = session.usage_limit.context("no usage limit has stopped it")?;
    let reset = limit.resets_at.context("the agent does not say when its limit resets")?;
    ensure!(!session.queue.waits_for_reset(), "it is already set to go on");
    let tracked = cx.sessions.get(&session.key).context("the session has ended")?;
    Ok(Timing::Reset { due: reset + RESET_MARGIN, turn: turn_id(tracked.sources().transcript()) })
}
