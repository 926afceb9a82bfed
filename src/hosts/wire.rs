//! What a client and `ostler serve` say to each other: one JSON value a line. An empty line is a heartbeat.

use std::path::PathBuf;
use std::time::Duration;

use json_patch::Patch;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::oneshot::listing::{Rows, Topic};
use crate::domain::Time;
use crate::domain::inbox::decision::DecisionId;
use crate::domain::launch::PaneAddress;
use crate::protocol::{self, Request, RequestId};
use crate::system::files::MB;

/// Starts the host's first line. A shell may have printed other lines before it.
pub const GREETING_MARK: &str = "ostler-serve ";
pub const LINE_LIMIT: usize = 16 * MB as usize;

/// Over a second shorter than ssh's keep-alive interval, which ssh counts in whole seconds, so that ssh adds no traffic.
pub const HOST_BEAT: Duration = Duration::from_millis(3_500);
/// After this long without a byte, the client gives the connection up.
pub const HOST_SILENCE: Duration = Duration::from_secs(12);
pub const CLIENT_BEAT: Duration = Duration::from_secs(10);
/// After this long without a byte, `serve` ends.
pub const CLIENT_SILENCE: Duration = Duration::from_secs(35);
/// The host ignores a request this long after the last heartbeat that its sender had heard. This is less than
/// `HOST_SILENCE`, so a request that was stuck in a frozen connection is never run after the client has given up.
pub const REQUEST_LIFETIME: Duration = Duration::from_secs(11);

/// Every release can read this part of the greeting.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub version: String,
    pub protocol: u32,
}

impl Version {
    pub fn own() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").to_owned(), protocol: protocol::VERSION }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Greeting {
    #[serde(flatten)]
    pub version: Version,
    pub now: Time,
    pub user_home: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope {
    /// How many heartbeats the client had heard. That dates the message without comparing two clocks.
    pub heard: u32,
    /// The client's own time, which puts typed text in order across connections.
    pub sent: Time,
    pub message: ToHost,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToHost {
    /// Asks for one snapshot, with all transcripts read.
    Survey,
    /// Asks for [`Note::Listed`], and then a snapshot with the rest of the listing.
    List(Topic),
    /// Starts an engine, which sends updates and takes requests until the connection ends.
    Follow {
        is_dashboard: bool,
        caller: Caller,
    },
    Request(Box<Request>),
    /// Asks whether the store has an answer to this decision.
    Check(DecisionId),
    /// Runs one of ostler's commands, after which `serve` ends.
    Run(CommandLine),
    /// The user's answer to [`Note::Question`].
    Consent(bool),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Caller {
    /// Whether the client runs inside an agent's session, which may look but not answer.
    pub is_agent: bool,
    pub has_terminal: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CommandLine {
    /// The arguments, with the program's name first.
    pub words: Vec<String>,
    pub caller: Caller,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromHost {
    /// A serialised update.
    Whole(Value),
    /// An update as its difference from the last one of the same kind.
    Patch {
        kind: String,
        patch: Patch,
    },
    Note(Note),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Note {
    /// The engine has the text of this request.
    Taken(RequestId),
    /// The request outlived `REQUEST_LIFETIME`, and was not run.
    Late(RequestId),
    /// The description of the answer, if the store has one.
    Checked(DecisionId, Option<String>),
    Listed(Box<Rows>),
    /// A line of a command's output.
    Printed {
        is_error: bool,
        line: String,
    },
    Question(String),
    Exited(u8),
    /// Why `serve` is about to end.
    Failed(String),
}

/// What `ostler serve --attach` shows in its terminal.
#[derive(Debug, Serialize, Deserialize)]
pub enum AttachTarget {
    /// A session's id or name.
    Session(String),
    Pane(PaneAddress),
}

impl AttachTarget {
    /// Hexadecimal, because ssh hands its arguments to a shell.
    pub fn encode(&self) -> serde_json::Result<String> {
        Ok(data_encoding::HEXLOWER.encode(&serde_json::to_vec(self)?))
    }

    pub fn decode(text: &str) -> anyhow::Result<Self> {
        Ok(serde_json::from_slice(&data_encoding::HEXLOWER.decode(text.as_bytes())?)?)
    }
}

/// Serialises a message, with the newline that ends it.
pub fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
