//! The rules for queued messages: each is sent once, in order and between turns, and none is lost.

use ostler::domain::identity::SessionKey;
use ostler::domain::inbox::answer::Message;
use ostler::domain::snapshot::Snapshot;
use ostler::protocol::Command;
use ostler::protocol::steering::{QueueChange, SteeringCommand};
use ostler::store::Store;

use super::actor::Actor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Requested,
    Stored,
    Sent,
    Received,
}

#[derive(Debug)]
struct Item {
    session: SessionKey,
    /// No other message has this text.
    text: String,
    /// The store's id, which counts up in the order in which the messages were accepted.
    id: i64,
    fate: Fate,
    /// The user has moved, edited, deleted or sent it, so the rules no longer apply.
    is_changed: bool,
}

#[derive(Default)]
pub struct Queues(Vec<Item>);

impl Queues {
    /// Returns the command that queues a new message.
    pub fn add(&mut self, session: SessionKey) -> Command {
        let text = format!("Task {} is next.", self.0.len());
        let message = Message::words(&text).unwrap();
        self.0.push(Item { session: session.clone(), text, id: 0, fate: Fate::Requested, is_changed: false });
        Command::Steer(SteeringCommand::Queue { session, message })
    }

    /// `shown` is the snapshot that the user saw. Returns how many messages the command may move to its session.
    pub fn note(&mut self, command: &Command, shown: &Snapshot) -> usize {
        let (mut ids, session) = match command {
            Command::Steer(SteeringCommand::Change { session, id, .. }) => (vec![*id], session),
            Command::KeepDraft { text, .. } => {
                self.0.iter_mut().for_each(|item| item.is_changed |= text.contains(&item.text));
                return 0;
            }
            _ => return 0,
        };
        // Sending one message now also hands the session those that were queued for its predecessor.
        if let Command::Steer(SteeringCommand::Change { change: QueueChange::SendNow, .. }) = command {
            let messages = shown.session(session).into_iter().flat_map(|own| &own.queue.messages);
            ids.extend(messages.filter(|message| message.is_outdated).map(|message| message.id));
        }
        for item in self.0.iter_mut().filter(|item| item.session.machine() == session.machine()) {
            item.is_changed |= ids.contains(&item.id);
        }
        ids.len() - 1
    }

    /// Returns whether the text is that of a queued message.
    pub fn on_received(&mut self, session: &str, text: &str) -> bool {
        let Some(item) = self.0.iter().find(|item| item.text == text && !item.is_changed) else {
            return false;
        };
        assert!(item.fate != Fate::Received, "a queued message is sent once: {item:?}");
        assert!(
            item.session.id == session,
            "a queued message goes to its own session: {session} got {item:?}"
        );
        let is_passed = |other: &&Item| {
            other.session == item.session
                && other.id < item.id
                && other.fate == Fate::Stored
                && !other.is_changed
        };
        let passed = self.0.iter().find(is_passed);
        assert!(passed.is_none(), "queued messages keep their order: {item:?} came before {passed:?}");
        self.0.iter_mut().filter(|item| item.text == text).for_each(|item| item.fate = Fate::Received);
        true
    }

    /// Compares the messages for one machine with its store. Call this before the actors move again.
    pub fn check(&mut self, is_local: bool, store: &Store, actors: &[Option<Actor>]) {
        let is_open = |item: &&mut Item| {
            item.session.machine().is_local() == is_local && item.fate != Fate::Received && !item.is_changed
        };
        let stored = std::cell::LazyCell::new(|| store.queued().unwrap());
        for item in self.0.iter_mut().filter(is_open) {
            let Some((_, message)) = stored.iter().find(|(_, message)| message.text == item.text) else {
                assert!(item.fate == Fate::Requested, "no queued message is lost: {item:?}");
                continue;
            };
            let fate = if message.stage.attempt().is_some() { Fate::Sent } else { Fate::Stored };
            if fate == Fate::Sent && item.fate != Fate::Sent {
                let actor = actors.iter().flatten().find(|actor| actor.session.id() == item.session.id);
                let is_free = actor.is_some_and(|own| own.is_unblocked() && !own.reports_busy());
                assert!(is_free, "a queued message waits for the end of the turn: {item:?}");
            }
            (item.id, item.fate) = (message.id, item.fate.max(fate));
        }
    }
}
