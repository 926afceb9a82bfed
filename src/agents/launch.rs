//! How a session is started and stopped, and what is left of it afterwards.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::Contact;
use super::json::Object;
use crate::domain::Time;
use crate::domain::command::Start;
use crate::domain::identity::SessionKey;

pub trait Launcher: Sync {
    /// The variable that moves its home.
    fn home_variable(&self) -> &'static str;

    /// What follows its command. `None` if it is to run with no terminal, and cannot.
    fn arguments(&self, start: &Start, flags: &[String], has_terminal: bool) -> Option<Vec<String>>;

    /// What follows its command for one task, which it reads from its standard input.
    fn headless(&self, model: Option<&str>, flags: &[String]) -> Vec<String>;

    /// Takes in one record of what such a run printed.
    fn account(&self, record: &Object<'_>, account: &mut Account);

    /// The process that seems to exist for this session alone. [`super::OwnedProcess`] makes sure.
    fn own_process(&self, to: &Contact) -> Result<u32>;

    /// `command` is what starts the agent. No worktree or branch is touched.
    fn stop(&self, to: &Contact, command: &[String]) -> Result<Stopping>;

    /// Names a live session. An agent that takes a name on its command line needs nothing here.
    fn set_name(&self, _session: &SessionKey, _name: &str) -> Result<()> {
        Ok(())
    }

    /// The ids of sessions that never ended in order, each with when it last gave a sign. Live ones are among them.
    fn remains(&self, home: &Path) -> Vec<(String, Time)>;

    /// Titles that are kept outside the transcripts, by session.
    fn titles(&self, home: &Path) -> HashMap<String, String>;

    /// The session that a subagent's transcript belongs to.
    fn parent_of(&self, transcript: &Path) -> Option<String>;

    /// An id for one reply of the model, and the tokens that it took, less those read from the cache.
    fn spend(&self, record: &Object<'_>) -> Option<(String, u64)>;
}

/// What a headless run says of itself.
#[derive(Debug, Default)]
pub struct Account {
    pub session: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopping {
    /// Its process is on its way out.
    Ending,
    /// Its work and its terminal have ended. Its server lets go of it a minute later.
    Lingering,
    /// Its work has ended, and its terminal was not found.
    Interrupted,
}

/// One word alone would be taken for a subcommand, even after `--`.
pub fn task_arguments(text: &str) -> [String; 2] {
    ["--".to_owned(), if text.contains(char::is_whitespace) { text.to_owned() } else { format!("{text} ") }]
}
