//! The commands that views send to the engine, and their outcomes.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::domain::comment::Comment;
use crate::domain::evidence::gate::Gate;
use crate::domain::history::PastSession;
use crate::domain::identity::{DraftKey, Home, SessionKey};
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, DecisionId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Answers a request. The engine refuses if the request no longer matches `shown`.
    Answer {
        shown: Arc<Decision>,
        answer: Answer,
    },
    Send {
        session: SessionKey,
        message: Message,
    },
    Dismiss(DecisionId),
    /// Like `Dismiss`, but reports no outcome. It is for an update that the user has read.
    Seen(DecisionId),
    Snooze(DecisionId),
    /// Releases the hook that holds a request, so that the agent shows its own dialog.
    HandBack(DecisionId),
    Open(SessionKey),
    KeepDraft {
        key: DraftKey,
        text: String,
    },
    /// Sets the unsent comment on a block. Empty text deletes the comment.
    Comment {
        session: SessionKey,
        comment: Comment,
    },
    SendComments(SessionKey),
    ReadPlan {
        session: SessionKey,
        text: Arc<str>,
    },
    /// Locks the current plan. If `shown` is `None`, the plan must be unchanged since the user answered.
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
    /// Asks for a [`RestartProposal`] of a new session that starts from this one's handoff note, plan and rulings.
    Continue(SessionKey),
    /// Asks for a [`RestartProposal`] to resume each of these sessions.
    Resume(Vec<PastSession>),
    Launch(Launch),
    /// Stops a session. While it is in a turn, the engine refuses unless `is_sure` is set.
    Stop {
        session: SessionKey,
        is_sure: bool,
    },
    /// Removes a session from the list of lost sessions.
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
    /// The options from the config, followed by these.
    Added(Vec<String>),
    /// Only these options, so that the config cannot give a resumed or continued session more permissions.
    Exact(Vec<String>),
}

/// How a session would be resumed or continued. Nothing runs until its launch is sent as a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RestartProposal {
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
    /// The terminal program's name.
    pub terminal: String,
    pub socket: PathBuf,
    pub id: String,
}

/// The final result of a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done(String),
    Refused(String),
    /// The command was carried out or sent, but there is no confirmation that it took effect.
    Unconfirmed(String),
    /// There is no way to send `text`, so it should be copied to the clipboard.
    NoRoute {
        reason: String,
        text: String,
    },
    /// An agent was started, but has not created a session yet.
    Held {
        reason: String,
        pane: PaneAddress,
    },
    Proposed(Vec<RestartProposal>),
    /// The user's terminal now shows the pane.
    Switched,
    /// To reach the session, this program must be run in the current terminal.
    Attach(Program),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The program and its arguments, which are run without a shell.
    pub words: Vec<OsString>,
}
