//! How a session is started or resumed, and how its pane is reached.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::identity::{Home, SessionKey};
use crate::domain::inbox::answer::Message;
use crate::domain::inbox::decision::Unanswerable;
use crate::domain::machine::Machine;
use crate::domain::new_session::Choices;
use crate::domain::session::Session;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub home: Home,
    pub folder: PathBuf,
    pub start: Start,
    pub options: Options,
}

/// The options on the agent's command line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Options {
    /// The user's choices, and the options from the config that they do not replace.
    Chosen(Choices),
    /// Only these options, so that the config cannot give a resumed or continued session more permissions.
    Exact(Vec<String>),
    /// The options and the environment of the process that runs the session now, which is ended first.
    Adopted(Box<Adoption>),
}

/// The session's process as it was when the user was asked. It is ended only if that still holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Adoption {
    pub pid: u32,
    pub birth: i64,
    /// `None` while the session is in a turn. The adoption then waits.
    pub idle: Option<IdleState>,
    pub reply: Option<Message>,
    /// Whether a reply stays a draft, because the turn that was waited for ended with a question or a failure.
    pub has_withheld_reply: bool,
    /// The program and its options, for display.
    pub command: String,
}

/// Tells one idle period of a session from a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdleState {
    /// When the agent reported it, or else when the transcript's last turn ended.
    pub since: Option<Time>,
    pub transcript_length: u64,
}

/// A reply that an adoption sends. A prompt after `offset` in the transcript confirms it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AdoptionReply {
    pub session: SessionKey,
    pub message: Message,
    pub transcript: PathBuf,
    pub offset: u64,
}

/// Whether ostler's messages reach a live session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    pub session: SessionKey,
    /// `None` if they do.
    pub obstacle: Option<Unanswerable>,
    /// The terminal program and its device, if the session has no pane.
    pub terminal: Option<String>,
    /// Whether moving the session to a pane, once it is idle, would remove the obstacle.
    pub can_adopt: bool,
    /// Whether the session will be adopted once it is idle.
    pub awaits_adoption: bool,
}

impl Reach {
    pub fn why_not_adoptable(&self, session: &Session) -> Option<String> {
        Some(match self.obstacle {
            None => "ostler reaches this session already".to_owned(),
            Some(_) if self.can_adopt => return None,
            Some(Unanswerable::NoPane | Unanswerable::Nested) if session.transcript.is_none() => {
                "the session has no conversation to resume; quit it, and start it with `ostler run`"
                    .to_owned()
            }
            Some(Unanswerable::NoPane | Unanswerable::Nested) => {
                "ostler cannot tell how the session was started, so its options could not be kept".to_owned()
            }
            Some(obstacle) => {
                format!("moving would not help, as {}", obstacle.explain(self.session.home.agent))
            }
        })
    }
}

/// How a session would be resumed or continued. Nothing runs until its launch is sent as a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RestartProposal {
    pub session: SessionKey,
    pub title: String,
    /// The program and its options, for display.
    pub command: String,
    /// What is not known about the session, or will differ.
    pub notes: Vec<String>,
    pub launch: Launch,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    Fresh { task: Option<Message>, worktree: Option<String> },
    Resume(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PaneAddress {
    /// The terminal program's name.
    pub terminal: String,
    pub socket: PathBuf,
    pub id: String,
    #[serde(skip, default = "Machine::peer")]
    pub machine: Machine,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// The program and its arguments, which are run without a shell.
    pub words: Vec<OsString>,
}
