//! Sends answers and messages to a live session, and finds its terminal.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::LiveSession;
use super::json::Object;
use crate::domain::Time;
use crate::domain::identity::Host;
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, Unanswerable};
use crate::domain::inbox::request::Request;
use crate::terminals::{self, Pane};

/// The message that rejects a plan, if the user gave no reason.
pub const PLAN_REJECTION: &str = "Do not implement this plan. Ask me what should change.";

pub trait Messaging: Sync {
    /// The request that tool call `call` makes in this transcript record.
    fn request(&self, _record: &Object<'_>, _call: &str) -> Option<Request> {
        None
    }

    /// The reason why the session cannot receive messages from ostler, if there is one.
    fn unanswerable(&self, live: &LiveSession) -> Option<Unanswerable>;

    /// Sends a message. On failure nothing was sent, unless the error is [`MaybeDelivered`].
    fn send(&self, to: &Contact, message: &Message) -> Result<Receipt>;

    /// Sends an answer that is neither a plain message nor a reply to a hook. It fails as [`Self::send`] does.
    fn answer(&self, to: &Contact, decision: &Decision, answer: &Answer) -> Result<Receipt>;

    /// Stops the running turn, keeps the session, and returns once the agent's own state shows that.
    ///
    /// The caller holds the keyboard lock. On failure nothing was done, unless the error is [`MaybeDelivered`].
    fn interrupt(&self, _: &Contact) -> Result<Interruption> {
        bail!("ostler cannot interrupt this agent; do that in its terminal")
    }

    /// Whether the session's terminal may still show the dialog of a plan that was answered through ostler.
    fn may_show_plan_dialog(&self, _: &Contact) -> bool {
        false
    }

    fn pane(&self, to: &Contact) -> Option<Box<dyn Pane>> {
        terminals::pane_of(to.live.process.pid?).ok()
    }

    /// The process that draws this session, and no other, in a terminal. The error says why there is none.
    fn terminal_process(&self, to: &Contact) -> Result<u32> {
        to.process_in_terminal()
    }

    /// Arguments for `env` that show the session in another terminal.
    fn attach(&self, _: &Contact) -> Option<Vec<OsString>> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct Contact {
    pub home: PathBuf,
    /// Whether `home` is the agent's default, which needs no environment variable.
    pub is_default_home: bool,
    pub live: LiveSession,
    /// The names of the agent's other sessions in the same folder.
    pub neighbours: Vec<Option<String>>,
}

impl Contact {
    pub(super) fn pid(&self) -> Result<u32> {
        self.live.process.pid.context("the session's process is not known")
    }

    /// The session's own process, if that draws it. Any other may share a terminal with the program that started it.
    pub(super) fn process_in_terminal(&self) -> Result<u32> {
        match self.live.process.host {
            Host::Terminal => self.pid(),
            Host::Background => bail!("a background session has a screen only while you are attached to it"),
            Host::Daemon => bail!("no terminal that ostler can read has a title that fits only this session"),
            Host::Headless => bail!("a headless run has no screen"),
            Host::Editor => bail!("the session runs in an editor or desktop app, and not in a terminal"),
        }
    }

    /// Arguments for `env` that run `words` with this session's home. `variable` is the one that sets the home.
    pub(super) fn at_home(&self, variable: &str, words: &[&str]) -> Vec<OsString> {
        let mut setting = OsString::from(format!("{variable}="));
        setting.push(&self.home);
        let before = if self.is_default_home { vec!["-u".into(), variable.into()] } else { vec![setting] };
        before.into_iter().chain(words.iter().map(OsString::from)).collect()
    }
}

/// A request that is waiting for an answer on the agent's server.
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
    /// The agent has received the message, and will read it when its running tool call ends.
    Queued,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    Stopped,
    /// The agent had not replied yet, so it put the user's prompt back into its input box.
    PromptReturned,
}

/// Marks a failure after which the agent may still have received the message.
#[derive(Debug)]
pub struct MaybeDelivered;

impl fmt::Display for MaybeDelivered {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the message may or may not have arrived")
    }
}
