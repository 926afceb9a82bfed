//! Sends an answer or a message to an agent, through the route that the request supports.

use std::io::Write;

use anyhow::{Context, Error, Result, bail, ensure};

use super::delivery::Delivery;
use super::message_route;
use super::refusals::{Author, Unsent};
use crate::agents::claude::asking;
use crate::agents::json::Object;
use crate::agents::{MaybeDelivered, Receipt, vendor};
use crate::domain::Time;
use crate::domain::answer::{Answer, Message};
use crate::domain::command::Outcome;
use crate::domain::comment::{Comment, with_comments};
use crate::domain::decision::{Decision, Route};
use crate::domain::identity::SessionKey;
use crate::domain::request::{Drift, Request};
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::domain::state::State;
use crate::domain::timeline::{Kind, Timeline};
use crate::domain::work::Phase;
use crate::engine::plan::comments::work_of;
use crate::engine::{Done, Effect, Engine};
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
    pub(crate) fn by(self, author: Author) -> Self {
        Self { author, ..self }
    }
}

impl Engine {
    pub(crate) fn answer(
        &mut self,
        snapshot: &Snapshot,
        shown: &Decision,
        answer: Answer,
        now: Time,
    ) -> Result<Vec<Effect>> {
        let decision = self.find(snapshot, &shown.id)?;
        let session = snapshot.session(&decision.session).context("the session has ended")?;
        let author = Author::Composed(answer.words().map(str::to_owned));
        let is_ready_made = !matches!(answer, Answer::Reply(_));
        let answer = answer.adapt_to(&decision.request).map_err(Error::msg)?;
        let is_yes = matches!(answer, Answer::Yes { .. });
        let mut answer_record = AnswerRecord {
            decision: Some(&decision),
            description: answer.describe(&decision.request),
            words: answer.texts(),
            author,
            ..AnswerRecord::default()
        };
        let answer = self.with_comments(session, &decision, answer, &mut answer_record)?;
        if let Answer::Reply(message) = &answer {
            let prompts = if is_ready_made { self.prompts_of(&decision.session) } else { Vec::new() };
            let message = message.clone().after_prompts(prompts);
            return self.send(snapshot, &decision.session, message, answer_record, now);
        }
        if let Some(why_unanswerable) = decision.why_unanswerable() {
            bail!(
                self.store.problem().map_or_else(|| why_unanswerable.to_owned(), |problem| problem.message)
            );
        }
        ensure!(decision.asks_the_same(shown), "the request has changed since it was shown");
        answer_record.hooks.note =
            answer.words().filter(|_| is_yes && matches!(decision.route, Route::Hook { .. }));
        match &*decision.request {
            Request::Context { .. } => {
                return self.ask_for_handoff(
                    snapshot,
                    session,
                    AnswerRecord { description: "Asked for a handoff note".to_owned(), ..answer_record },
                    now,
                );
            }
            Request::Drift(drift) => {
                return self.settle_drift(snapshot, session, drift, &answer, answer_record, now);
            }
            Request::Plan(plan) if decision.asker.is_none() => {
                ensure!(
                    !(is_yes && plan.is_checkpoint && plan.text.is_empty()),
                    "there is no plan to approve; send it back"
                );
                let (name, work) = work_of(session);
                self.store.write_if_healthy(|store| store.note_read((&name, work), &plan.text, now));
                answer_record.hooks.grant = is_yes.then_some(&plan.text);
            }
            Request::Waiver(_) => answer_record.hooks.grant = is_yes.then_some(""),
            _ => {}
        }
        let mut delivery = Delivery::answering(&decision, snapshot, now);
        let Route::Hook { requests, .. } = &decision.route else {
            if decision.request.is_checkpoint() {
                let message = Message::words(&answer.settlement(&decision)).map_err(Error::msg)?;
                return self.send(snapshot, &decision.session, message, answer_record, now);
            }
            let to = self.contact(&decision.session)?;
            self.claim(&mut delivery, answer_record, now)?;
            return Ok(self.dispatch(delivery, move || {
                vendor(decision.session.home.agent).answer(&to, &decision, &answer)
            }));
        };
        answer_record.hooks.duplicates = self.duplicates_of(&decision, snapshot);
        for request in requests {
            let payload = self
                .store
                .read(|store| store.payload(*request))
                .context("it was answered in the agent's terminal")?;
            let reply = asking::reply(&Object::of(&payload), &decision, &answer);
            answer_record.hooks.replies.push((
                *request,
                reply.context("the request cannot be repeated to the agent; answer it in its terminal")?,
            ));
        }
        self.claim(&mut delivery, answer_record, now)?;
        self.wake_hooks(requests);
        self.deliveries.add(delivery, Some(Receipt::Sent));
        Ok(Vec::new())
    }

    fn prompts_of(&self, session: &SessionKey) -> Vec<String> {
        let timeline = self.sessions.get(session).map(|tracked| &tracked.sources().transcript().timeline);
        let entries = timeline.into_iter().flat_map(Timeline::moments);
        entries.filter(|entry| entry.kind == Kind::Prompt).map(|entry| entry.text.clone()).collect()
    }

    /// Adds the unsent comments to any answer to a plan.
    fn with_comments(
        &mut self,
        session: &Session,
        decision: &Decision,
        answer: Answer,
        answer_record: &mut AnswerRecord<'_>,
    ) -> Result<Answer> {
        let is_plan_in_prose =
            || session.progress.as_ref().is_some_and(|progress| progress.phase == Phase::Approval);
        if !(matches!(*decision.request, Request::Plan(_))
            || (matches!(*decision.request, Request::Turn { .. }) && is_plan_in_prose()))
        {
            return Ok(answer);
        }
        self.ensure_comments_are_settled(&session.key)?;
        answer_record.comments = self.store.read(|store| store.unsent_on_plan(&session.key.stored()));
        if !answer_record.comments.is_empty() {
            answer_record
                .description
                .push_str(&format!(", with {}", count(answer_record.comments.len(), "comment")));
        }
        let changed = decision
            .replaces
            .as_ref()
            .map(|_| "The plan's file has changed since you asked, so read it again.");
        let note = [changed, answer.words()].into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        answer
            .with_words(with_comments(Some(&*note).filter(|note| !note.is_empty()), &answer_record.comments))
            .map_err(Error::msg)
    }

    /// Fails while comments are in flight or not yet stored. They count as unsent until the agent confirms them.
    fn ensure_comments_are_settled(&self, session: &SessionKey) -> Result<()> {
        ensure!(
            !self.deliveries.has_comments_in_flight(session),
            "your comments are still being delivered, so nothing more was sent"
        );
        self.unstored.ensure_no_comment(session)
    }

    pub(crate) fn send_comments(
        &mut self,
        snapshot: &Snapshot,
        session: &SessionKey,
        now: Time,
    ) -> Result<Vec<Effect>> {
        self.ensure_comments_are_settled(session)?;
        let comments = self.store.read(|store| store.unsent_comments(&session.stored()));
        let text = with_comments(None, &comments).context("there is no unsent comment")?;
        self.send(
            snapshot,
            session,
            Message::words(&text).map_err(Error::msg)?,
            AnswerRecord { comments, author: Author::Composed(None), ..AnswerRecord::default() },
            now,
        )
    }

    fn settle_drift(
        &mut self,
        snapshot: &Snapshot,
        session: &Session,
        drift: &Drift,
        answer: &Answer,
        answer_record: AnswerRecord<'_>,
        now: Time,
    ) -> Result<Vec<Effect>> {
        if let (Answer::Yes { note, .. }, Some(decision)) = (answer, answer_record.decision) {
            ensure!(
                note.is_none(),
                "locking tells the agent nothing, so it takes no note; use `ostler send`"
            );
            let report = self.lock(session, Some(&drift.text), now)?;
            let entry = self.log_entry(decision, &answer_record.description);
            self.store.write_if_healthy(|store| store.claim(decision, &entry, &answer_record.hooks, now));
            return Ok(vec![Effect::Tell(Outcome::Done(report))]);
        }
        let copy = self.store.folder.approved_plan(&session.key.stored());
        save::replace(&copy, drift.approved.as_bytes(), 0o600)
            .with_context(|| format!("cannot write {}", copy.display()))?;
        let text = format!(
            "You changed {} after I approved it. Restore it from {}, which has the approved text, and keep your ticks. Undo any work that follows only from the change.\n\n{}",
            drift.file.display(),
            copy.display(),
            answer.words().unwrap_or_default(),
        );
        self.send(snapshot, &session.key, Message::words(&text).map_err(Error::msg)?, answer_record, now)
    }

    /// Stores the answer before it is sent, which prevents a second answer to the same decision.
    fn claim(&mut self, delivery: &mut Delivery, answer_record: AnswerRecord<'_>, now: Time) -> Result<()> {
        if let Some(decision) = answer_record.decision {
            let entry = self.log_entry(decision, &answer_record.description);
            let claimed =
                self.store.write(|store| store.claim(decision, &entry, &answer_record.hooks, now))?;
            (delivery.claim, delivery.words) =
                (Some(claimed.context("it has already been answered")?), answer_record.words);
            if !matches!(*decision.request, Request::Turn { .. } | Request::Failure { .. }) {
                delivery.report = answer_record.description;
            }
        }
        delivery.comments = answer_record.comments;
        Ok(())
    }

    pub(crate) fn send(
        &mut self,
        snapshot: &Snapshot,
        key: &SessionKey,
        message: Message,
        answer_record: AnswerRecord<'_>,
        now: Time,
    ) -> Result<Vec<Effect>> {
        let unsent = Unsent::new(key, &answer_record.author, message.text());
        let to = self.contact(key)?;
        if let Route::Closed(unanswerable) = message_route(&self.config, key.home.agent, &to.live) {
            let reason = self.refused(unsent, unanswerable.explain().to_owned(), now);
            let text = message.text().to_owned();
            return Ok(Vec::from_iter(reason.map(|reason| Effect::Tell(Outcome::NoRoute { reason, text }))));
        }
        self.start_sending(snapshot, key, message, answer_record, now).or_else(|error| {
            self.refused(unsent, format!("{error:#}"), now).map_or(Ok(Vec::new()), |reason| bail!(reason))
        })
    }

    fn start_sending(
        &mut self,
        snapshot: &Snapshot,
        key: &SessionKey,
        message: Message,
        answer_record: AnswerRecord<'_>,
        now: Time,
    ) -> Result<Vec<Effect>> {
        let (to, session) = (self.contact(key)?, snapshot.session(key).context("the session has ended")?);
        let agent = key.home.agent;
        let awaits_it = self.sessions.get(key).is_some_and(|tracked| tracked.sources().awaits_a_message());
        ensure!(
            awaits_it || !matches!(session.status.state, State::Waiting(_)),
            "a dialog is open in it; answer that first"
        );
        let mut delivery = Delivery::sending(session, &message, &answer_record.author, now);
        self.claim(&mut delivery, answer_record, now)?;
        self.note_message(snapshot, key, &message, now);
        let (folder, mailbox) =
            (self.store.folder.clone(), self.config.mailboxes.as_ref().map(|folder| folder.join(&key.id)));
        Ok(self.dispatch(delivery, move || {
            if let Some(mailbox) = mailbox {
                let mut file = std::fs::File::options().create(true).append(true).open(mailbox)?;
                file.write_all(format!("{}\n", serde_json::json!(message.text())).as_bytes())?;
                return Ok(Receipt::Sent);
            }
            // If the state folder is missing, the lock fails, but then there is no other sender to wait for.
            let _keyboard = folder.lock_keyboard();
            vendor(agent).send(&to, &message)
        }))
    }

    fn dispatch(
        &mut self,
        delivery: Delivery,
        deliver: impl FnOnce() -> Result<Receipt> + Send + 'static,
    ) -> Vec<Effect> {
        let delivery = self.deliveries.add(delivery, None);
        vec![Effect::Run(Box::new(move || match deliver() {
            Ok(receipt) => Done::Delivered { delivery, receipt },
            Err(error) => Done::Undelivered {
                delivery,
                is_certain: !error.is::<MaybeDelivered>(),
                reason: format!("{error:#}"),
            },
        }))]
    }
}
