//! The identifiers of agents, their home folders, sessions and drafts.

use std::path::PathBuf;

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use crate::agents::Agent;
use crate::domain::machine::Machine;

/// The folder in which an agent keeps its state, such as `~/.claude`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Home {
    pub agent: Agent,
    pub path: PathBuf,
    #[serde(skip, default = "Machine::peer")]
    pub machine: Machine,
}

impl Home {
    pub fn local(agent: Agent, path: PathBuf) -> Self {
        Self { agent, path, machine: Machine::LOCAL }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionKey {
    /// The agent's own id, unique within the home.
    pub id: String,
    pub home: Home,
}

impl SessionKey {
    pub fn stored(&self) -> String {
        self.machine().qualify(&stored_name(self.home.agent, &self.id))
    }

    pub fn machine(&self) -> &Machine {
        &self.home.machine
    }
}

/// Identifies a draft by what it is written for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DraftKey {
    Reply(SessionKey),
    /// The task of a session that has yet to start in this home.
    Task(Home),
    /// A new text for the queued message with this number.
    Edit(SessionKey, i64),
    /// A message to several sessions.
    Broadcast,
    /// A principle, by the digest of the message that it comes from.
    Principle(String),
}

impl DraftKey {
    /// The draft's key in the store.
    pub fn stored(&self) -> String {
        match self {
            Self::Reply(session) => session.stored(),
            Self::Task(home) => home.machine.qualify(&stored_name(home.agent, "new task")),
            Self::Edit(session, number) => format!("edit/{}#{number}", session.stored()),
            Self::Broadcast => "broadcast".to_owned(),
            Self::Principle(message) => format!("principle/{message}"),
        }
    }
}

/// A session's key in the store. It omits the home folder, because a hook may know that by another path.
pub fn stored_name(agent: Agent, id: &str) -> String {
    format!("{}/{id}", agent.name())
}

/// How a live session is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Host {
    /// In the process that owns its terminal.
    Terminal,
    /// In a server that it shares with other sessions.
    Daemon,
    /// Detached from any terminal, to be attached later.
    Background,
    /// In an editor or desktop app, which shows its dialogs.
    Editor,
    /// Driven by a script or another program, with no dialogs.
    Headless,
}

/// SHA-256, in hexadecimal.
pub fn digest(text: &str) -> String {
    HEXLOWER.encode(&Sha256::digest(text))
}
