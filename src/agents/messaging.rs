//! How a live session is answered, spoken to and visited.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::LiveSession;
use super::json::Object;
use crate::domain::Time;
use crate::domain::answer::{Answer, Message};
use crate::domain::decision::{Decision, Unanswerable};
use crate::domain::request::Request;
use crate::system::tmux::Pane;

pub trait Messaging: Sync {
    /// What the call in this transcript record asks.
    fn request(&self, record: &Object<'_>, call: &str) -> Option<Request>;

    /// Why the session takes no message from outside, if it takes none.
    fn unanswerable(&self, live: &LiveSession) -> Option<Unanswerable>;

    /// Nothing was sent if it fails, unless the error is [`MaybeDelivered`].
    fn send(&self, to: &Contact, message: &Message) -> Result<Receipt>;

    /// For an answer that is neither a plain message nor for a hook. It fails as [`Self::send`] does.
    fn answer(&self, to: &Contact, decision: &Decision, answer: &Answer) -> Result<Receipt>;

    /// Whether the dialog of a plan that was answered from outside may still be open in its terminal.
    fn may_show_plan_dialog(&self, _: &Contact) -> bool {
        false
    }

    fn pane(&self, to: &Contact) -> Option<Pane>;

    /// Arguments for `env` that show the session in another terminal.
    fn attach(&self, to: &Contact) -> Option<Vec<OsString>>;
}

#[derive(Clone, Debug)]
pub struct Contact {
    pub home: PathBuf,
    /// Whether the agent finds that home with no variable set.
    pub is_usual_home: bool,
    pub live: LiveSession,
    /// The names of the agent's other sessions in the same folder.
    pub neighbours: Vec<Option<String>>,
}

impl Contact {
    /// Arguments for `env` that run `words` in this session's home, which `variable` moves.
    pub(super) fn at_home(&self, variable: &str, words: &[&str]) -> Vec<OsString> {
        let mut setting = OsString::from(format!("{variable}="));
        setting.push(&self.home);
        let before = if self.is_usual_home { vec!["-u".into(), variable.into()] } else { vec![setting] };
        before.into_iter().chain(words.iter().map(OsString::from)).collect()
    }
}

/// A request that the agent's server holds open.
#[derive(Clone, Debug, PartialEq)]
pub struct Asked {
    /// The session's own id, or that of a subagent.
    pub thread: String,
    pub reference: String,
    pub request: Arc<Request>,
    pub since: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    Sent,
    /// A plan's answer was sent, but the agent's terminal may still show its dialog.
    DialogLeftOpen,
    /// The agent has it, and reads it when its running call ends.
    Queued,
}

/// Marks a failure after which the agent may have the message all the same.
#[derive(Debug)]
pub struct MaybeDelivered;

impl fmt::Display for MaybeDelivered {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it may or may not have arrived")
    }
}
