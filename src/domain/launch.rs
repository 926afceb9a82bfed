//! How a session is started or resumed, and how its pane is reached.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::identity::{Home, SessionKey};
use crate::domain::inbox::answer::Message;
use crate::domain::inbox::decision::Unanswerable;
use crate::domain::machine::Machine;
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
    /// The options from the config, followed by these.
    Added(Vec<String>),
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
    pub idle_since: Option<Time>,
    /// The reply is confirmed by a record after this offset.
    pub transcript_length: u64,
    pub reply: Option<Message>,
    /// The program and its options, for display.
    pub command: String,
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
}

impl Reach {
    pub fn why_not_adoptable(&self, session: &Session) -> Option<String> {
        Some(match self.obstacle {
            None => "ostler reaches this session already".to_owned(),
            Some(_) if self.can_adopt && !session.is_under_way() => return None,
            Some(_) if self.can_adopt => {
                format!("the session is {}, and can be adopted once it is idle", session.status.state.name())
            }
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
