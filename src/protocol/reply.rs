//! The result of a request.

use serde::{Deserialize, Serialize};

use super::new_session::NewSessionReply;
use crate::domain::identity::SessionKey;
use crate::domain::launch::{PaneAddress, Program, RestartProposal};
use crate::domain::verification::TestCommand;

pub type Reply = Result<Outcome, Failure>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Done(String),
    /// The result for each of several sessions, with the session's project and name.
    Each(Vec<(String, Result<String, Failure>)>),
    /// A session was started or resumed, and is in the snapshot.
    Started {
        session: SessionKey,
        report: String,
    },
    Proposed(Vec<RestartProposal>),
    /// The project has no test command, and the session ran this one.
    TestCommandOffered(SessionKey, TestCommand),
    NewSession(NewSessionReply),
    /// The user's terminal now shows the pane.
    Switched,
    /// To reach the session, this program must be run in the current terminal.
    Attach(Program),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}{}", hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default())]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// What the user can try.
    pub hint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum FailureKind {
    /// The command had no effect, so it is safe to give again.
    Refused,
    /// The command was carried out or sent, but there is no confirmation that it took effect.
    Unconfirmed,
    /// There is no way to send `text`, so it should be copied to the clipboard.
    NoRoute { text: String },
    /// An agent was started, but has not created a session yet.
    Held { pane: Box<PaneAddress> },
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Refused, message)
    }

    pub fn unconfirmed(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Unconfirmed, message)
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// An error is a refusal, unless a [`Failure`] in its chain gives a kind and a hint.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let text = format!("{error:#}");
        match error.downcast_ref::<Self>() {
            Some(own) => Self { message: text.replacen(&own.to_string(), &own.message, 1), ..own.clone() },
            None => Self::refused(text),
        }
    }
}
