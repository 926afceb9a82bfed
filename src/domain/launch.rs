//! How a session is started or resumed, and how its pane is reached.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::identity::{Home, SessionKey};
use crate::domain::inbox::answer::Message;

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
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// The program and its arguments, which are run without a shell.
    pub words: Vec<OsString>,
}
