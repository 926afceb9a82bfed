//! A conversation as the user reads it: messages, and calls with their results. It is loaded one page at a time.

pub mod builder;
pub mod search;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::identity::SessionKey;
use search::Search;

/// The part of a conversation that a client wants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Query {
    pub session: SessionKey,
    /// The subagent whose conversation is wanted, in place of the session's own.
    pub subagent: Option<SubagentRef>,
    /// The entry in the middle of the page. With `None`, the page follows the end of the conversation.
    pub around: Option<EntryId>,
    pub search: Option<Search>,
}

impl Query {
    pub fn latest(session: SessionKey) -> Self {
        Self { session, subagent: None, around: None, search: None }
    }

    pub fn has_same_source(&self, other: &Self) -> bool {
        (&self.session, &self.subagent) == (&other.session, &other.subagent)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    pub query: Query,
    pub entries: Vec<Arc<Entry>>,
    pub has_earlier: bool,
    pub has_later: bool,
    /// The entries of the whole conversation that match the search, in order.
    pub matches: Vec<EntryId>,
    /// Why the conversation cannot be read.
    pub fault: Option<String>,
}

impl Page {
    pub fn empty(query: Query, fault: Option<String>) -> Self {
        Self { query, entries: Vec::new(), has_earlier: false, has_later: false, matches: Vec::new(), fault }
    }
}

/// The offset of the record that began an entry, and the entry's place among those that the record began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryId {
    pub offset: u64,
    pub index: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: EntryId,
    pub at: Option<Time>,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Prompt(Excerpt),
    Reply(Excerpt),
    Call(Box<Call>),
    /// Something that happened between messages, such as a compaction.
    Note(String),
    /// The error that ended a turn.
    Failure(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub kind: CallKind,
    /// What is done, such as `Read`. It is empty for a command.
    pub name: String,
    /// What it is done to, on one line.
    pub subject: String,
    /// The whole command, or the arguments of a tool.
    pub input: Excerpt,
    pub diffs: Vec<FileDiff>,
    pub output: Excerpt,
    pub outcome: Outcome,
    pub subagent: Option<SubagentRef>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallKind {
    #[default]
    Tool,
    Command,
    /// A command that the user typed, for the agent's program or its shell.
    UserCommand,
    /// The output is a message in Markdown, such as a subagent's report or the answer to a question.
    Report,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    #[default]
    Running,
    /// The call has returned, and what it started goes on.
    Background,
    Succeeded,
    /// A command ended with this status, which is not zero.
    Exited(i64),
    Failed,
    Refused,
    Interrupted,
    /// The call has returned, and the transcript does not say how its command ended.
    Unknown,
    /// The turn ended before the call did.
    NoResult,
}

impl Outcome {
    pub fn of_status(status: i64) -> Self {
        if status == 0 { Self::Succeeded } else { Self::Exited(status) }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Running | Self::Background)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Exited(_) | Self::Failed)
    }
}

/// What is needed to find a subagent's transcript.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubagentRef {
    pub call: String,
    pub id: Option<String>,
    pub began: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: String,
    /// Lines that start with `+`, `-` or a space. A line that starts with `@@` begins a hunk.
    pub lines: Excerpt,
    pub added: usize,
    pub removed: usize,
}

impl FileDiff {
    pub fn new(path: String, lines: String) -> Self {
        let count = |sign| lines.lines().filter(|line| line.starts_with(sign)).count();
        Self { path, added: count('+'), removed: count('-'), lines: lines.into() }
    }

    /// The diff that adds (`+`) or removes (`-`) a whole file.
    pub fn whole(path: String, sign: char, content: &str) -> Self {
        Self::new(path, content.lines().map(|line| format!("{sign}{line}\n")).collect())
    }
}

/// A text, or the part of a long text that is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub text: String,
    /// The number of bytes that were left out before `text`.
    pub before: usize,
    pub after: usize,
}

impl From<String> for Excerpt {
    fn from(text: String) -> Self {
        Self { text, before: 0, after: 0 }
    }
}

impl Excerpt {
    pub fn is_whole(&self) -> bool {
        self.before + self.after == 0
    }

    /// Keeps at most `limit` bytes, centred on the byte at `middle` as far as the text allows.
    fn cut(&mut self, limit: usize, middle: usize) {
        let start = middle.saturating_sub(limit / 2).min(self.text.len().saturating_sub(limit));
        let kept = self.text.ceil_char_boundary(start)..self.text.floor_char_boundary(start + limit);
        self.before += kept.start;
        self.after += self.text.len().saturating_sub(kept.end);
        self.text = self.text.get(kept).unwrap_or_default().to_owned();
    }
}

impl Call {
    pub fn command(script: String) -> Self {
        let subject = crate::domain::prose::first_line(&script);
        Self { kind: CallKind::Command, subject, input: script.into(), ..Self::default() }
    }

    pub fn tool(name: &str, subject: &str) -> Self {
        Self { name: name.to_owned(), subject: crate::domain::prose::headline(subject), ..Self::default() }
    }

    /// A message from a subagent or a background task, which is complete when it arrives.
    pub fn report(name: &str, subject: &str, text: String, outcome: Outcome) -> Self {
        Self { kind: CallKind::Report, output: text.into(), outcome, ..Self::tool(name, subject) }
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.subject).trim().to_owned()
    }
}

impl Content {
    pub fn call(&self) -> Option<&Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}

impl From<Call> for Content {
    fn from(call: Call) -> Self {
        Self::Call(Box::new(call))
    }
}
