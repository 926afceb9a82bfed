//! Interrupts, queues, broadcasts and usage limits.
//!
//! Every message here is stored in its session's queue before anything is sent, even one that is to go at once. So one
//! path sends each exactly once, and a process that is killed leaves its messages for the next.

mod commands;
mod interrupt;
mod limits;
mod queues;
mod reports;
mod senders;
mod sending;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Error;

use super::inbox::answering::Outbound;
use super::{Context, Effect};
use crate::agents::{Interruption, Receipt};
use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::Message;
use crate::domain::session::queue::{MessageId, QueuedMessage};
use crate::protocol::Failure;
pub use queues::{add_to, problems};

#[derive(Default)]
pub struct Steering {
    /// The messages that this process is sending.
    sending: BTreeMap<MessageId, sending::Sending>,
    /// The messages that someone has tried to send, and that their transcripts do not have yet.
    unconfirmed: BTreeMap<MessageId, sending::Search>,
    interrupting: BTreeSet<SessionKey>,
    reports: Vec<reports::Report>,
    presence: senders::Presence,
}

pub enum Task {
    Send(MessageId, Box<Outbound>),
    Interrupt(Box<interrupt::Interrupt>),
}

pub enum Done {
    Sent(MessageId, Result<Receipt, Failure>),
    Interrupted(Box<interrupt::Request>, Result<Interruption, Failure>),
}

impl Task {
    pub(super) fn run(&self, cx: &mut Context) -> Done {
        match self {
            Self::Send(id, outbound) => Done::Sent(*id, outbound.deliver(cx)),
            Self::Interrupt(interrupt) => {
                Done::Interrupted(Box::new(interrupt.request.clone()), interrupt.run(cx))
            }
        }
    }

    pub(super) fn failed(&self, failure: Failure) -> Done {
        match self {
            Self::Send(id, _) => Done::Sent(*id, Err(failure)),
            Self::Interrupt(interrupt) => {
                Done::Interrupted(Box::new(interrupt.request.clone()), Err(failure))
            }
        }
    }
}

impl Steering {
    pub(super) fn on_done(&mut self, cx: &mut Context, done: Done) -> Option<Effect> {
        match done {
            Done::Sent(id, result) => {
                self.on_sent(cx, id, result);
                None
            }
            Done::Interrupted(request, result) => self.on_interrupted(cx, *request, result),
        }
    }
}

fn message_of(queued: &QueuedMessage) -> anyhow::Result<Message> {
    Message::words(&queued.text).map_err(Error::msg)
}

fn stored(cx: &Context, id: MessageId) -> Option<QueuedMessage> {
    cx.store
        .read(|store| store.queued())
        .into_iter()
        .map(|(_, message)| message)
        .find(|message| message.id == id)
}
