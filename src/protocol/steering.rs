//! The commands that interrupt a session, or send it a message later or together with other sessions.

use serde::{Deserialize, Serialize};

use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::Message;
use crate::domain::session::queue::MessageId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SteeringCommand {
    /// Stops the turn, and then sends the message.
    Interrupt {
        session: SessionKey,
        message: Option<Message>,
    },
    Queue {
        session: SessionKey,
        message: Message,
    },
    Change {
        session: SessionKey,
        id: MessageId,
        change: QueueChange,
    },
    /// Sends a message to each session, or queues it for each.
    Broadcast {
        sessions: Vec<SessionKey>,
        message: Message,
        is_queued: bool,
    },
    /// Has each session go on when the usage limit that stopped it resets.
    RetryAtReset(Vec<SessionKey>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum QueueChange {
    Edit(Message),
    MoveToFront,
    SendNow,
    Delete,
}

impl SteeringCommand {
    /// A session that the command acts on. All of them are on one machine.
    pub fn session(&self) -> Option<&SessionKey> {
        match self {
            Self::Interrupt { session, .. } | Self::Queue { session, .. } | Self::Change { session, .. } => {
                Some(session)
            }
            Self::Broadcast { sessions, .. } | Self::RetryAtReset(sessions) => sessions.first(),
        }
    }
}
