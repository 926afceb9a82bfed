//! What the views ask of the engine, and what comes of it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use super::answer::{Answer, Message};
use super::comment::Comment;
use super::decision::{Decision, DecisionId};
use super::gate::Gate;
use super::history::Past;
use super::identity::{DraftKey, Home, SessionKey};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// It is refused unless the request is still as it was `shown`.
    Answer {
        shown: Arc<Decision>,
        answer: Answer,
    },
    Send {
        session: SessionKey,
        message: Message,
    },
    Dismiss(DecisionId),
    /// The same, for news that the user has read, with no report.
    Seen(DecisionId),
    Snooze(DecisionId),
    /// Lets the agent show its own dialog for a request that a hook holds.
    HandBack(DecisionId),
    Open(SessionKey),
    KeepDraft {
        key: DraftKey,
        text: String,
    },
    /// Sets the unsent comment on its block, or with no text deletes it.
    Comment {
        session: SessionKey,
        comment: Comment,
    },
    SendComments(SessionKey),
    ReadPlan {
        session: SessionKey,
        text: Arc<str>,
    },
    /// Locks the plan in force. With nothing `shown`, only if it is as it was when the user answered.
    Lock {
        session: SessionKey,
        shown: Option<Arc<str>>,
    },
    Lift {
        session: SessionKey,
        gate: Gate,
        is_lifted: bool,
    },
    AskForHandoff(SessionKey),
    /// Asks for a [`Proposal`] of a fresh session from this one's note, plan and rulings.
    Continue(SessionKey),
    /// Asks for a [`Proposal`] for each of these.
    Resume(Vec<Past>),
    Launch(Launch),
    /// Unless the user `is_sure`, it is refused while work is under way.
    Stop {
        session: SessionKey,
        is_sure: bool,
    },
    /// Takes a session off the list of those that were lost.
    Forget(SessionKey),
    OpenPane(PaneAddress),
    /// The user is at the keyboard.
    Present,
    SetUp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub home: Home,
    pub folder: PathBuf,
    pub start: Start,
    pub options: Options,
}

/// The options on the agent's command line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Options {
    /// Those in config, and then these.
    Added(Vec<String>),
    /// Only these, so that config cannot loosen a session that is resumed or continued.
    Exact(Vec<String>),
}

/// How a session would be resumed or continued. Nothing runs until its launch is sent as a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub session: SessionKey,
    pub title: String,
    /// The program and its options, for display.
    pub command: String,
    /// What is not known about the session, or will differ.
    pub notes: Vec<String>,
    pub launch: Launch,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    Fresh { task: Option<Message>, worktree: Option<String> },
    Resume(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PaneAddress {
    pub socket: PathBuf,
    pub id: String,
}

/// The last word on a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done(String),
    Refused(String),
    /// It left, and the agent has given no sign of it.
    Unconfirmed(String),
    /// There is no way to send `text`, which is for the clipboard.
    NoRoute {
        reason: String,
        text: String,
    },
    /// An agent was started, and has not got as far as a session.
    Held {
        reason: String,
        pane: PaneAddress,
    },
    Proposed(Vec<Proposal>),
    /// The user's tmux client now shows the pane.
    Switched,
    /// The way to the session is a program that needs this terminal.
    Attach(Program),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// Run without a shell.
    pub words: Vec<OsString>,
}
