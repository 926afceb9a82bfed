//! Sends an answer or a message to an agent, through the route that the request supports.

use std::io::ErrorKind;
use std::sync::Arc;

use anyhow::{Context as _, Error, Result, bail, ensure};

use super::answer_log::log_entry;
use super::delivery::Delivery;
use super::duplicate_calls::duplicates_of;
use super::plan_dialogs::note_message;
use super::unsent_messages::{Author, Unsent};
use super::{Outbox, message_route};
use crate::agents::{Contact, MaybeDelivered, Receipt, vendor};
use crate::domain::comment::{Comment, with_comments};
use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, Route};
use crate::domain::inbox::request::{Drift, Request};
use crate::domain::plan::work::Phase;
use crate::domain::session::Session;
use crate::domain::session::state::State;
use crate::domain::timeline::{EntryKind, Timeline};
use crate::engine::comments::work_of;
use crate::engine::plan::lock;
use crate::engine::{Context, Effect, Task};
use crate::protocol::{Failure, FailureKind};
use crate::store::answers::ForHooks;
use crate::system::save;
use crate::text::units::count;

/// What to record about an answer or a message when it is sent.
#[derive(Default)]
pub struct AnswerRecord<'a> {
    decision: Option<&'a Decision>,
    description: String,
    /// The user's texts, exactly as typed.
    words: Vec<String>,
    comments: Vec<Comment>,
    hooks: ForHooks<'a>,
    author: Author,
}

impl AnswerRecord<'_> {
    /// For a message that ostler wrote at the user's request. It leaves their draft alone.
    pub fn composed() -> Self {
        Self::default().by(Author::Composed(None))
    }

    pub(super) fn by(self, author: Author) -> Self {
        Self { author, ..self }
    }
}

/// Who decided to send an answer. Only the user's takes their comments along, and shows that they have read a plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    User,
    Loop,
}

impl Outbox {
    pub fn answer(&mut self, cx: &mut Context, shown: &Decision, answer: Answer) -> Result<Vec<Effect>> {
        let author = Author::Composed(answer.words().map(str::to_owned));
        self.answer_as(cx, shown, answer, author, Sender::User)
    }

    /// Sends a reviewer's findings, which the store has claimed under `name`. Those on a waiting plan send it back.
    pub fn send_findings(
        &mut self,
        cx: &mut Context,
        session: &Session,
        text: &str,
        name: String,
        sender: Sender,
        is_on_plan: bool,
    ) -> Result<Vec<Effect>> {
        let (author, snapshot) = (Author::Ostler { name, purpose: None }, cx.snapshot());
        let mut own =
            snapshot.decisions.iter().filter(|own| own.session == session.key && own.asker.is_none());
        if let Some(plan) = own.find(|own| is_on_plan && matches!(*own.request, Request::Plan(_))) {
            return self.answer_as(cx, plan, Answer::No { reason: Some(text.to_owned()) }, author, sender);
        }
        let mut comments = Vec::new();
        if sender == Sender::User {
            self.ensure_comments_are_settled(cx, &session.key)?;
            comments = cx.store.read(|store| store.unsent_comments(&session.key.stored()));
        }
        let message =
            Message::words(&with_comments(Some(text), &comments).unwrap_or_default()).map_err(Error::msg)?;
        self.send(cx, &session.key, message, AnswerRecord { comments, author, ..AnswerRecord::default() })
    }

    fn answer_as(
        &mut self,
        cx: &mut Context,
        shown: &Decision,
        answer: Answer,
        author: Author,
        sender: Sender,
    ) -> Result<Vec<Effect>> {
        let (decision, snapshot) = (cx.find(&shown.id)?, &cx.snapshot());
        let session = snapshot.session(&decision.session).context("the session has ended")?;
        let is_ready_made = !matches!(answer, Answer::Reply(_));
        let answer = answer.adapt_to(&decision.request).map_err(Error::msg)?;
        let is_yes = matches!(answer, Answer::Yes { .. });
        let mut record = AnswerRecord {
            decision: Some(&decision),
            description: answer.describe(&decision.request),
            words: answer.texts(),
            author,
            ..AnswerRecord::default()
        };
        let answer = match sender {
            Sender::User => self.with_comments(cx, session, &decision, answer, &mut record)?,
            Sender::Loop => answer,
        };
        if let Answer::Reply(message) = &answer {
            let prompts = if is_ready_made { prompts_of(cx, &decision.session) } else { Vec::new() };
            let message = message.clone().after_prompts(prompts);
            return self.send(cx, &decision.session, message, record);
        }
        if let Some(why_unanswerable) = decision.why_unanswerable() {
            bail!(cx.store.problem().map_or(why_unanswerable, |problem| problem.message));
        }
        ensure!(decision.asks_the_same(shown), "the request has changed since it was shown");
        record.hooks.note = answer.words().filter(|_| is_yes && matches!(decision.route, Route::Hook { .. }));
        match &*decision.request {
            Request::Context { .. } => {
                let record = AnswerRecord { description: "Asked for a handoff note".to_owned(), ..record };
                return self.ask_for_handoff(cx, session, record);
            }
            Request::Drift(drift) => {
                return self.settle_drift(cx, session, drift, &answer, record);
            }
            Request::Plan(plan) if decision.asker.is_none() && sender == Sender::User => {
                ensure!(
                    !(is_yes && plan.is_checkpoint && plan.text.is_empty()),
                    Failure::refused("there is no plan to approve").hint("send it back")
                );
                let (name, work) = work_of(session);
                cx.store.write_if_healthy(|store| store.note_read((&name, work), &plan.text, cx.now));
                record.hooks.grant = is_yes.then_some(&plan.text);
            }
            Request::Waiver(_) => record.hooks.grant = is_yes.then_some(""),
            _ => {}
        }
        let mut delivery = Delivery::answering(&decision, cx);
        let Route::Hook { requests, .. } = &decision.route else {
            if decision.request.is_checkpoint() {
                let message = Message::words(&answer.settlement(&decision)).map_err(Error::msg)?;
                return self.send(cx, &decision.session, message, record);
            }
            let to = cx.contact(&decision.session)?;
            delivery.unsent = matches!(record.author, Author::Ostler { .. })
                .then(|| Unsent::new(&decision.session, &record.author, ""));
            claim(cx, &mut delivery, record)?;
            return Ok(self.dispatch(cx, delivery, Outbound::Answer(to, decision, answer)));
        };
        record.hooks.duplicates = duplicates_of(cx, &decision, snapshot);
        for request in requests {
            let payload = cx
                .store
                .read(|store| store.payload(*request))
                .context("the request was answered in the agent's terminal")?;
            let hook = decision.session.home.agent.profile().hook;
            let reply = hook.and_then(|hook| hook.parse(&payload)?.0.with_answer(&decision, &answer));
            record.hooks.replies.push((
                *request,
                reply.context("the request cannot be repeated to the agent; answer it in its terminal")?,
            ));
        }
        claim(cx, &mut delivery, record)?;
        cx.wake_hooks(requests);
        self.deliveries.add(delivery, Some(Receipt::Sent));
        Ok(Vec::new())
    }

    /// Adds the unsent comments to any answer to a plan.
    fn with_comments(
        &self,
        cx: &Context,
        session: &Session,
        decision: &Decision,
        answer: Answer,
        record: &mut AnswerRecord<'_>,
    ) -> Result<Answer> {
        let is_plan_in_prose =
            || session.progress.as_ref().is_some_and(|progress| progress.phase == Phase::Approval);
        if !(matches!(*decision.request, Request::Plan(_))
            || (matches!(*decision.request, Request::Turn { .. }) && is_plan_in_prose()))
        {
            return Ok(answer);
        }
        self.ensure_comments_are_settled(cx, &session.key)?;
        record.comments = cx.store.read(|store| store.unsent_on_plan(&session.key.stored()));
        if !record.comments.is_empty() {
            record.description.push_str(&format!(", with {}", count(record.comments.len(), "comment")));
        }
        let changed = decision
            .replaces
            .as_ref()
            .map(|_| "The plan's file has changed since you asked, so read it again.");
        let note = [changed, answer.words()].into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        answer
            .with_words(with_comments(Some(&*note).filter(|note| !note.is_empty()), &record.comments))
            .map_err(Error::msg)
    }

    /// Fails while comments are in flight or not yet stored. They count as unsent until the agent confirms them.
    fn ensure_comments_are_settled(&self, cx: &Context, session: &SessionKey) -> Result<()> {
        ensure!(
            !self.deliveries.has_comments_in_flight(session),
            "your comments are still being delivered, so nothing more was sent"
        );
        cx.unstored.ensure_no_comment(session)
    }

    pub fn send_comments(&mut self, cx: &mut Context, session: &SessionKey) -> Result<Vec<Effect>> {
        self.ensure_comments_are_settled(cx, session)?;
        let comments = cx.store.read(|store| store.unsent_comments(&session.stored()));
        let text = with_comments(None, &comments).context("there is no unsent comment")?;
        let record = AnswerRecord { comments, author: Author::Composed(None), ..AnswerRecord::default() };
        self.send(cx, session, Message::words(&text).map_err(Error::msg)?, record)
    }

    fn settle_drift(
        &mut self,
        cx: &mut Context,
        session: &Session,
        drift: &Drift,
        answer: &Answer,
        record: AnswerRecord<'_>,
    ) -> Result<Vec<Effect>> {
        if let (Answer::Yes { note, .. }, Some(decision)) = (answer, record.decision) {
            ensure!(
                note.is_none(),
                Failure::refused("locking tells the agent nothing, so it takes no note")
                    .hint("use `ostler send`")
            );
            let report = lock(cx, session, Some(&drift.text))?;
            let entry = log_entry(cx, decision, &record.description);
            cx.store.write_if_healthy(|store| store.claim(decision, &entry, &record.hooks, cx.now));
            return cx.done(report);
        }
        let copy = cx.store.folder.approved_plan(&session.key.stored());
        save::replace(&copy, drift.approved.as_bytes(), 0o600)
            .with_context(|| format!("cannot write {}", copy.display()))?;
        let text = format!(
            "You changed {} after I approved it. Restore it from {}, which has the approved text, and keep your ticks. Undo any work that follows only from the change.\n\n{}",
            drift.file.display(),
            copy.display(),
            answer.words().unwrap_or_default(),
        );
        self.send(cx, &session.key, Message::words(&text).map_err(Error::msg)?, record)
    }

    pub fn send(
        &mut self,
        cx: &mut Context,
        key: &SessionKey,
        message: Message,
        record: AnswerRecord<'_>,
    ) -> Result<Vec<Effect>> {
        let unsent = Unsent::new(key, &record.author, message.text());
        let to = cx.contact(key)?;
        if let Route::Closed(unanswerable) = message_route(&cx.config, key.home.agent, &to.live) {
            let reason = self.refused(cx, unsent, unanswerable.explain(key.home.agent));
            let kind = FailureKind::NoRoute { text: message.text().to_owned() };
            return Ok(Vec::from_iter(
                reason.map(|reason| Effect::reply(cx.request, Err(Failure::new(kind, reason)))),
            ));
        }
        self.start_sending(cx, key, to, message, record).or_else(|error| {
            self.refused(cx, unsent, format!("{error:#}")).map_or(Ok(Vec::new()), |reason| bail!(reason))
        })
    }

    fn start_sending(
        &mut self,
        cx: &mut Context,
        key: &SessionKey,
        to: Contact,
        message: Message,
        record: AnswerRecord<'_>,
    ) -> Result<Vec<Effect>> {
        let snapshot = cx.snapshot();
        let session = snapshot.session(key).context("the session has ended")?;
        let awaits_it = cx.sessions.get(key).is_some_and(|tracked| tracked.sources().awaits_a_message());
        ensure!(
            awaits_it || !matches!(session.status.state, State::Waiting(_)),
            Failure::refused("a dialog is open in it").hint("answer that first")
        );
        let mut delivery = Delivery::sending(session, &message, &record.author, cx);
        claim(cx, &mut delivery, record)?;
        note_message(cx, key, &message);
        Ok(self.dispatch(cx, delivery, Outbound::Message(to, key.clone(), message)))
    }

    fn dispatch(&mut self, cx: &Context, delivery: Delivery, outbound: Outbound) -> Vec<Effect> {
        vec![cx.job(Task::Deliver(self.deliveries.add(delivery, None), outbound))]
    }
}

pub enum Outbound {
    Message(Contact, SessionKey, Message),
    Answer(Contact, Arc<Decision>, Answer),
}

impl Outbound {
    pub(crate) fn deliver(&self, cx: &Context) -> Result<Receipt, Failure> {
        let sent = match self {
            Self::Message(to, session, message) => send_message(cx, to, session, message),
            Self::Answer(to, decision, answer) => {
                vendor(decision.session.home.agent).answer(to, decision, answer)
            }
        };
        sent.map_err(|error| match error.is::<MaybeDelivered>() {
            true => Failure::unconfirmed(format!("{error:#}")),
            false => error.into(),
        })
    }
}

fn send_message(cx: &Context, to: &Contact, session: &SessionKey, message: &Message) -> Result<Receipt> {
    if let Some(mailboxes) = &cx.config.mailboxes {
        save::append_line(&mailboxes.join(&session.id), &serde_json::json!(message.text()))?;
        return Ok(Receipt::Sent);
    }
    let _keyboard = cx.lock_keyboard()?;
    vendor(session.home.agent).send(to, message)
}

impl Context {
    /// Keeps every other sender from typing into a terminal while the result lives.
    pub fn lock_keyboard(&self) -> Result<Option<std::fs::File>> {
        // If the state folder is missing, the lock fails in another way, and there is no other sender to wait for.
        let keyboard = self.store.folder.lock_keyboard();
        ensure!(
            !keyboard.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock),
            Failure::refused("another ostler is still typing into a terminal")
                .hint("end it if it is suspended")
        );
        Ok(keyboard.ok())
    }
}

fn prompts_of(cx: &Context, session: &SessionKey) -> Vec<String> {
    let timeline = cx.sessions.get(session).map(|tracked| &tracked.sources().transcript().timeline);
    let entries = timeline.into_iter().flat_map(Timeline::entries);
    entries.filter(|entry| entry.kind == EntryKind::Prompt).map(|entry| entry.text.clone()).collect()
}

/// Stores the answer before it is sent, which prevents a second answer to the same decision.
fn claim(cx: &mut Context, delivery: &mut Delivery, record: AnswerRecord<'_>) -> Result<()> {
    if let Some(decision) = record.decision {
        let entry = log_entry(cx, decision, &record.description);
        let claimed = cx.store.write(|store| store.claim(decision, &entry, &record.hooks, cx.now))?;
        (delivery.claim, delivery.words) =
            (Some(claimed.context("the request has already been answered")?), record.words);
        if !matches!(*decision.request, Request::Turn { .. } | Request::Failure { .. }) {
            delivery.report = record.description;
        }
    }
    delivery.comments = record.comments;
    Ok(())
}
