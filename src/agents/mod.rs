//! All that knows a vendor. Each agent is one folder that implements [`Vendor`].

pub mod checkpoint;
pub mod claude;
pub mod codex;
pub mod effects;
pub mod flags;
pub mod fold;
mod instruction_loader;
pub mod json;
mod launch;
mod messaging;
mod ownership;
pub mod records;
mod secrets;
pub mod stream;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::domain::Time;
use crate::domain::context::{Context, Limits, Usage};
use crate::domain::event::Event;
use crate::domain::identity::{Agent, Home};
use crate::domain::session::Process;
use crate::domain::snapshot::Problem;
use crate::domain::state::Reported;
use crate::domain::transcript::RunningSubagent;
pub use instruction_loader::{InstructionLoader, Place};
use json::Object;
pub use launch::{Account, Launcher, Stopping};
pub use messaging::{Asked, Contact, MaybeDelivered, Messaging, Receipt};
pub use ownership::OwnedProcess;

pub trait Vendor: Messaging + InstructionLoader + Launcher + stream::Stream + flags::CommandLine {
    fn tested_version(&self) -> &'static str;

    fn source(&self, home: &Home) -> Box<dyn Source>;

    fn decoder(&self) -> Box<dyn Decoder>;

    /// Whether only this agent writes such a record.
    fn wrote(&self, record: &Object<'_>) -> bool;

    fn context(&self, usage: &Usage, limits: &Limits) -> Context;

    /// Where a subagent of the session in `transcript` writes, if it has begun to.
    fn subagent_transcript(&self, transcript: &Path, subagent: &RunningSubagent) -> Option<PathBuf>;

    /// Whether two transcripts are of one home. A path in a message is trusted no further.
    fn are_neighbours(&self, one: &Path, other: &Path) -> bool;

    /// Every transcript in a home, live or not, with its session's id. None is opened.
    fn transcripts(&self, home: &Path) -> Vec<(String, PathBuf)>;

    /// The files that its session wrote before it went on in this one, oldest first.
    fn superseded(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The conversation that other files hold before this one's, oldest first. `None` if that cannot be told yet.
    fn inherited(&self, _transcript: &Path) -> Option<Vec<records::Inherited>> {
        Some(Vec::new())
    }
}

pub fn vendor(agent: Agent) -> &'static dyn Vendor {
    match agent {
        Agent::Claude => &claude::Claude,
        Agent::Codex => &codex::Codex,
    }
}

/// The user's own word on a model's window stands where the agent has given none.
pub fn meter(agent: Agent, usage: &Usage, limits: &Limits, windows: &BTreeMap<String, u64>) -> Context {
    let context = vendor(agent).context(usage, limits);
    match usage.model.as_ref().and_then(|model| windows.get(model)) {
        Some(window) if !context.window_known => {
            vendor(agent).context(&Usage { stated_window: Some(*window), ..usage.clone() }, limits)
        }
        _ => context,
    }
}

/// Turns the records of one transcript, in order, into events.
pub trait Decoder: Send {
    fn decode(&mut self, record: &Object<'_>, events: &mut Vec<Event>);
}

/// Finds the live sessions of one home.
pub trait Source: Send {
    fn scan(&mut self, now: Time) -> Scan;

    /// Folders in which a change may mean that a session has come, gone or changed state.
    fn folders(&self) -> Vec<PathBuf>;
}

/// A connection through which an agent's server keeps its [`Source`] informed.
pub trait Feed: Send {
    /// Blocks, and calls `changed` whenever the source has news, until that returns false.
    fn run(self: Box<Self>, changed: &mut dyn FnMut() -> bool);
}

#[derive(Default)]
pub struct Scan {
    pub live_sessions: Vec<LiveSession>,
    pub problems: Vec<Problem>,
    /// To be run by the caller.
    pub feed: Option<Box<dyn Feed>>,
}

/// A live session, as seen without reading its transcript.
#[derive(Clone, Debug, PartialEq)]
pub struct LiveSession {
    pub id: String,
    pub process: Process,
    pub reported: Reported,
    pub reported_since: Option<Time>,
    pub name: Option<String>,
    pub cwd: Option<PathBuf>,
    /// As it was started.
    pub model: Option<String>,
    pub mode: Option<String>,
    /// `None` where its command line cannot be read.
    pub flags: Option<flags::Flags>,
    /// `None` until the first prompt creates it.
    pub transcript: Option<PathBuf>,
    pub limits: Limits,
    pub asked: Vec<Asked>,
    /// By which a background session is attached.
    pub job: Option<String>,
}

/// Whether an id from an agent's file is safe to use as part of a file name.
fn is_plain_id(id: &str) -> bool {
    !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}
