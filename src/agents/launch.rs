//! Starts and stops sessions, and reads what ended sessions leave on disk.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};

use super::Contact;
use super::headless_output::{CallEvent, HeadlessReport};
use super::json::Object;
use super::start_options::StartOptions;
use crate::domain::Time;
use crate::domain::inbox::answer::Message;
use crate::domain::launch::Start;

pub trait Launcher: Sync {
    /// The arguments that start a session. `None` if there is no terminal and this kind of start needs one.
    fn arguments(&self, start: &Start, flags: &[String], has_terminal: bool) -> Option<Vec<String>>;

    /// The calls that start or end in one record. Tools that cannot change a file are left out.
    fn calls(&self, record: &Object<'_>) -> Vec<CallEvent>;

    fn update_report(&self, record: &Object<'_>, report: &mut HeadlessReport);

    /// The pid of the process that seems to serve only this session. [`super::OwnedProcess`] verifies that.
    fn own_process(&self, to: &Contact) -> Result<u32>;

    /// Stops a session. `command` is the command that starts the agent. No worktree or branch is touched.
    fn stop(&self, to: &Contact, command: &[String]) -> Result<Stopping>;

    /// The agent's modes, and the options that take a model and a name.
    fn start_options(&self) -> &'static StartOptions {
        &StartOptions::NONE
    }

    /// Gives a live session a name. `command` is the command that starts the agent. The error says why it cannot.
    fn rename(&self, _to: &Contact, _name: &str, _command: &[String]) -> Result<()> {
        bail!("the agent takes a name only in its own terminal")
    }

    /// The ids of sessions that have not exited cleanly, including live ones, each with when it was last active.
    fn unfinished_sessions(&self, home: &Path) -> Vec<(String, Time)>;

    /// The titles that are stored outside the transcripts, by session id.
    fn titles(&self, _home: &Path) -> HashMap<String, String> {
        HashMap::new()
    }

    /// If the agent gave this reason for locking a worktree, its process's pid and start time in ticks.
    fn worktree_lock_holder(&self, _reason: &str) -> Option<(u32, Option<u64>)> {
        None
    }

    /// Whether a process with these arguments serves all sessions, so that its own folder means nothing.
    fn is_shared_server(&self, _arguments: &[String]) -> bool {
        false
    }

    /// The session that a subagent's transcript belongs to.
    fn parent_of(&self, transcript: &Path) -> Option<String>;

    /// The length of the transcript's start, if that is a copy of another session's records, where they are counted.
    fn copied_length(&self, _transcript: &Path) -> u64 {
        0
    }

    /// The id of the model's reply in this record, and the tokens that it used, not counting cache reads.
    fn spend(&self, record: &Object<'_>) -> Option<(String, u64)>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopping {
    /// The session's process is exiting.
    Ending,
    /// The session's work and terminal have ended. The agent's server unloads the session a minute later.
    Lingering,
    /// The session's work has ended, but its terminal was not found.
    Interrupted,
}

/// The arguments that pass a task, after the `prefix` that keeps the agent from reading it as a command.
pub fn task_arguments(task: Option<&Message>, prefix: fn(&str) -> &str) -> Vec<String> {
    let Some(text) = task.map(|task| format!("{}{}", prefix(task.text()), task.text())) else {
        return Vec::new();
    };
    // A lone word gets a space, or it would be read as a subcommand, even after `--`.
    vec!["--".to_owned(), if text.contains(char::is_whitespace) { text } else { text + " " }]
}
