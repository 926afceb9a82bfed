//! The trait that each agent implements, and how its live sessions are found.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::conversation::ConversationDecoder;
use super::json::Object;
use super::plugin::Setup;
use super::saved::SavedState;
use super::{Asked, InstructionLoader, Launcher, Messaging, flags, records, vendor};
use crate::domain::Time;
use crate::domain::doctor_check::DoctorCheck;
use crate::domain::identity::{Agent, Home};
use crate::domain::inbox::request::Request;
use crate::domain::problem::Problem;
use crate::domain::session::Process;
use crate::domain::session::context::{Context, Limits, Usage};
use crate::domain::session::event::{Event, Subagent};
use crate::domain::session::state::Reported;
use crate::domain::session::transcript::RunningSubagent;
use crate::domain::snapshot::Snapshot;
use crate::system::table::Table;
use crate::system::tail::Tail;

pub trait Vendor: Messaging + InstructionLoader + Launcher + flags::CommandLine {
    fn source(&self, home: &Home) -> Box<dyn Source>;

    /// The database that holds the transcripts, if they are not files. [`super::storage`] reads both kinds.
    fn table(&self) -> Option<&'static dyn Table> {
        None
    }

    fn setup(&self) -> Setup {
        Setup::Skill
    }

    fn decoder(&self, transcript: &Path) -> Box<dyn Decoder>;

    fn conversation_decoder(&self, transcript: &Path) -> Box<dyn ConversationDecoder>;

    /// `None` if the agent cannot be run so that it only reads.
    fn reviewer(&self) -> Option<&'static dyn super::Reviewer> {
        None
    }

    /// Whether the record is of a kind that only this agent writes.
    fn wrote(&self, record: &Object<'_>) -> bool;

    fn context(&self, usage: &Usage, limits: &Limits) -> Context;

    /// The transcript of a subagent of the session in `transcript`. `None` if the subagent has not written one yet.
    fn subagent_transcript(&self, transcript: &Path, subagent: &RunningSubagent) -> Option<PathBuf>;

    /// The transcripts of all the session's subagents that [`Self::transcripts`] does not list.
    fn subagent_transcripts(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether the subagent with this id may work again after it has reported.
    fn is_teammate(&self, _id: &str) -> bool {
        false
    }

    /// The journal of a background task, if that task starts subagents.
    fn journal(&self, _transcript: &Path, _task: &Subagent) -> Option<Box<dyn Journal>> {
        None
    }

    /// Whether two transcripts are in the same agent home. A path from a message is followed only if they are.
    fn in_same_home(&self, one: &Path, other: &Path) -> bool;

    /// Lists every transcript in a home, live or not, with its session's id. At most its first line is read.
    fn transcripts(&self, home: &Path) -> Vec<(String, PathBuf)>;

    /// The earlier transcript files of the same session, which this file replaces, oldest first.
    fn superseded(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The parts of other files that start this conversation, oldest first. `None` if they are not known yet.
    fn inherited(&self, _transcript: &Path) -> Option<Vec<records::InheritedPart>> {
        Some(Vec::new())
    }

    /// A check of the home that `doctor` makes for this agent only.
    fn diagnose(&self, _home: &Home, _snapshot: &Snapshot) -> Option<DoctorCheck> {
        None
    }
}

/// Measures context use. The user's configured window for a model applies only if the agent reports none.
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
pub trait Decoder: Send + SavedState {
    fn decode(&mut self, record: &Object<'_>, events: &mut Vec<Event>);

    /// Says that no test run is wanted, so that the decoder may save the time to read commands' output.
    fn skip_test_runs(&mut self) {}

    /// Adds the events that hold only because no record follows, and returns their time.
    ///
    /// `is_quiet` says whether the transcript has been unchanged for long enough to be sure of that.
    fn at_end(&mut self, _is_quiet: &dyn Fn() -> bool, _events: &mut Vec<Event>) -> Option<Time> {
        None
    }

    /// As [`Messaging::request`], for an agent whose records mean nothing without their transcript's path.
    fn request(&mut self, _record: &Object<'_>, _call: &str) -> Option<Request> {
        None
    }
}

/// The record of a workflow's subagents, which the session's transcript does not name.
pub trait Journal: Send + SavedState {
    fn tail(&self) -> &Tail;

    /// The new starts and ends of subagents, in order, each with its time if that is known.
    fn read(&mut self) -> Vec<(Event, Option<Time>)>;

    /// Ends the subagents that still run, because the workflow has ended.
    fn end_running(&mut self) -> Vec<Event>;
}

/// Finds the live sessions of one home.
pub trait Source: Send {
    fn scan(&mut self, now: Time) -> Scan;

    /// The folders to watch: a change in them may mean that a session has started, ended or changed state.
    fn folders(&self) -> Vec<PathBuf>;
}

/// A connection through which an agent's server sends updates to its [`Source`].
pub trait Feed: Send {
    /// Blocks, and calls `changed` after each update to the source, until `changed` returns false.
    fn run(self: Box<Self>, changed: &mut dyn FnMut() -> bool);
}

#[derive(Default)]
pub struct Scan {
    pub live_sessions: Vec<LiveSession>,
    pub problems: Vec<Problem>,
    /// A new feed, which the caller must run.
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
    /// The model that the session was started with.
    pub model: Option<String>,
    pub mode: Option<String>,
    /// `None` if the session's command line cannot be read.
    pub flags: Option<flags::Flags>,
    /// `None` until the first prompt creates the file.
    pub transcript: Option<PathBuf>,
    pub limits: Limits,
    pub asked: Vec<Asked>,
    /// The job id that is used to attach to a background session.
    pub job: Option<String>,
    /// The socket of ostler's plugin, if that runs in the session's process.
    pub socket: Option<PathBuf>,
    pub placement: crate::terminals::Placement,
}

impl LiveSession {
    /// A session of which only the id and the process are known.
    pub fn new(id: String, process: Process) -> Self {
        Self {
            id,
            process,
            reported: Reported::Nothing,
            reported_since: None,
            name: None,
            cwd: None,
            model: None,
            mode: None,
            flags: None,
            transcript: None,
            limits: Limits::default(),
            asked: Vec::new(),
            job: None,
            socket: None,
            placement: Default::default(),
        }
    }
}

/// Whether an id from an agent's file is safe to use as part of a file name.
pub(super) fn is_plain_id(id: &str) -> bool {
    !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}
