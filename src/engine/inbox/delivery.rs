//! Tracks answers and messages in flight. Each counts as delivered only when the agent confirms receipt.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::TimeDelta;

use super::plan_dialogs::left_open;
use super::unsent_messages::{Author, Unsent};
use crate::agents::records::Records;
use crate::agents::{Receipt, storage};
use crate::domain::Time;
use crate::domain::comment::Comment;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::Message;
use crate::domain::inbox::decision::Decision;
use crate::domain::session::Session;
use crate::domain::session::event::Event;
use crate::domain::session::state::{State, Wait};
use crate::domain::snapshot::Snapshot;
use crate::engine::sessions::tracked::Tracked;
use crate::engine::store_handle::StoreHandle;
use crate::engine::{Context, Effect};
use crate::protocol::{Failure, Outcome, Reply, RequestId};
use crate::store::answers::CONFIRMATION_TIMEOUT;
use crate::system::tail::Tail;

/// After a wait ends, the record that says who ended it may take this long to appear.
const ATTRIBUTION_DELAY: TimeDelta = TimeDelta::milliseconds(400);

pub struct Delivery {
    /// The id of the answer's row in the store.
    pub claim: Option<i64>,
    pub request: Option<RequestId>,
    session: SessionKey,
    pub project: String,
    /// The text to show the user once delivery is confirmed.
    pub report: String,
    /// The user's own text, which stays a draft until delivery is confirmed.
    pub words: Vec<String>,
    /// The attached comments, which count as unsent until delivery is confirmed.
    pub comments: Vec<Comment>,
    /// `None` if a refusal leaves nothing to keep or release.
    pub unsent: Option<Unsent>,
    began: Time,
    confirmation: Confirmation,
}

/// The event that confirms a delivery.
enum Confirmation {
    WaitEnds { reference: String, ended: Option<Time> },
    Recorded { message: Message, from: Option<(PathBuf, u64)>, records: Option<Box<Records>> },
}

/// The session's transcript and its length now. A message that is sent next is recorded after that.
pub fn transcript_end(session: &Session) -> Option<(PathBuf, u64)> {
    let path = session.transcript.as_ref()?;
    Some((path.clone(), storage::stamp(path)?.len))
}

impl Delivery {
    pub fn answering(decision: &Decision, cx: &Context) -> Self {
        Self {
            claim: None,
            request: cx.request,
            session: decision.session.clone(),
            project: cx.snapshot().project(&decision.session),
            report: String::new(),
            words: Vec::new(),
            comments: Vec::new(),
            unsent: None,
            began: cx.now,
            confirmation: Confirmation::WaitEnds { reference: decision.reference.clone(), ended: None },
        }
    }

    pub fn sending(session: &Session, message: &Message, author: &Author, cx: &Context) -> Self {
        let from = transcript_end(session);
        Self {
            claim: None,
            request: cx.request,
            session: session.key.clone(),
            project: session.place.project(),
            report: "Message delivered".to_owned(),
            words: vec![message.text().to_owned()],
            comments: Vec::new(),
            unsent: Some(Unsent::new(&session.key, author, message.text())),
            began: cx.now,
            confirmation: Confirmation::Recorded { message: message.clone(), from, records: None },
        }
    }

    /// Rereads which call the answer belongs to, because the inbox may have reassigned it to an identical call.
    fn follow_duplicate(&mut self, store: &StoreHandle) {
        let Confirmation::WaitEnds { reference, .. } = &mut self.confirmation else { return };
        let answers = store.read(|store| store.answers(&self.session.stored()));
        if let Some(given) = answers.into_iter().find(|given| Some(given.number) == self.claim) {
            *reference = given.reference;
        }
    }

    fn check(
        &mut self,
        receipt: Receipt,
        tracked: Option<&Tracked>,
        snapshot: &Snapshot,
        now: Time,
    ) -> Option<Reply> {
        let (project, session) = (&self.project, snapshot.session(&self.session));
        let mut is_queued = receipt == Receipt::Queued;
        let has_arrived = match (&mut self.confirmation, tracked) {
            (Confirmation::Recorded { message, .. }, None) if message.is_command() => true,
            (_, None) => {
                return Some(Err(Failure::unconfirmed(format!(
                    "{project} ended before it confirmed the delivery"
                ))));
            }
            (Confirmation::WaitEnds { reference, ended, .. }, Some(tracked)) => {
                let sources = tracked.sources();
                if sources.was_answered_in_terminal(reference) {
                    return Some(Err(Failure::refused(
                        "the request was answered in the agent's terminal first",
                    )));
                }
                let waits = snapshot
                    .decisions
                    .iter()
                    .any(|open| open.session == self.session && open.reference == *reference);
                let is_running = sources.open_calls().iter().any(|open| open.call.id == *reference);
                !waits && (!is_running || now - *ended.get_or_insert(now) >= ATTRIBUTION_DELAY)
            }
            (Confirmation::Recorded { message, from, records }, Some(_)) => {
                if let (None, Some(path)) =
                    (&records, session.and_then(|session| session.transcript.as_ref()))
                {
                    let offset =
                        from.as_ref().filter(|(known, _)| known == path).map_or(0, |(_, length)| *length);
                    *records = Some(Box::new(Records::new(
                        self.session.home.agent,
                        Tail::from_line_after(path, offset),
                    )));
                }
                let mut is_there = message.is_command()
                    && session.is_some_and(|session| session.status.state == State::Waiting(Wait::Dialog));
                let mut visit = |event, _| match event {
                    Event::Prompt(text) => is_there |= message.is_in(&text),
                    Event::Queued(text) => is_queued |= message.is_in(&text),
                    Event::Commanded(_) => is_there |= message.is_command(),
                    _ => {}
                };
                // A transcript that cannot be read confirms nothing.
                let _ = records.as_mut().map(|records| records.read(u64::MAX, &mut visit));
                is_queued &= !is_there;
                is_there
            }
        };
        let report = match receipt {
            _ if is_queued => "Queued, until its running step ends".to_owned(),
            Receipt::DialogLeftOpen if has_arrived => {
                format!(
                    "{}; press Esc in its terminal, where the plan's dialog may still be open",
                    self.report
                )
            }
            _ if has_arrived => self.report.clone(),
            _ if (now - self.began).abs() < CONFIRMATION_TIMEOUT => return None,
            _ => {
                let failure = Failure::unconfirmed(format!("sent, but {project} has not confirmed it"));
                return Some(Err(failure.hint("look at its pane before sending again")));
            }
        };
        Some(Ok(Outcome::Done(format!("{project}: {report}"))))
    }
}

#[derive(Default)]
pub struct Deliveries {
    /// The pending deliveries, each with its receipt once it has been sent.
    open: BTreeMap<u64, (Delivery, Option<Receipt>)>,
    last: u64,
}

impl Deliveries {
    pub fn add(&mut self, delivery: Delivery, receipt: Option<Receipt>) -> u64 {
        self.last += 1;
        self.open.insert(self.last, (delivery, receipt));
        self.last
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn has_text_in_flight(&self) -> bool {
        self.open.values().any(|(delivery, _)| !delivery.words.is_empty() || !delivery.comments.is_empty())
    }

    pub fn has_comments_in_flight(&self, session: &SessionKey) -> bool {
        self.open.values().any(|(delivery, _)| delivery.session == *session && !delivery.comments.is_empty())
    }

    /// Whether the message that the store records under this name is still being sent.
    pub fn is_sending(&self, wanted: &str) -> bool {
        let leaving = self.open.values().filter(|(_, receipt)| receipt.is_none());
        let mut unsent = leaving.filter_map(|(delivery, _)| delivery.unsent.as_ref());
        unsent.any(|unsent| matches!(&unsent.author, Author::Ostler { name, .. } if name == wanted))
    }

    pub fn delivered(&mut self, delivery: u64, receipt: Receipt, cx: &mut Context) {
        let Some((delivery, known)) = self.open.get_mut(&delivery) else { return };
        *known = Some(receipt);
        if let (Receipt::DialogLeftOpen, Confirmation::WaitEnds { reference, .. }) =
            (receipt, &delivery.confirmation)
        {
            let name = left_open(&delivery.session, reference);
            cx.store.write_if_healthy(|store| store.claim_once(&name, cx.now));
        }
    }

    pub fn remove(&mut self, delivery: u64) -> Option<Delivery> {
        self.open.remove(&delivery).map(|(delivery, _)| delivery)
    }

    pub fn settle(&mut self, cx: &mut Context, snapshot: &Snapshot) -> Vec<Effect> {
        let Context { sessions, store, unstored, now, .. } = cx;
        let mut replies = Vec::new();
        self.open.retain(|_, (delivery, receipt)| {
            delivery.follow_duplicate(store);
            let reply = receipt
                .and_then(|receipt| delivery.check(receipt, sessions.get(&delivery.session), snapshot, *now));
            if let Some(Ok(_)) = reply {
                unstored.remove_from_draft(store, &delivery.session, &delivery.words);
                if !delivery.comments.is_empty() {
                    unstored.mark_sent(store, &delivery.session, std::mem::take(&mut delivery.comments));
                }
            }
            reply.map(|reply| replies.push(Effect::reply(delivery.request, reply))).is_none()
        });
        replies
    }
}
