//! One decoder for both a session's row and its conversation, for an agent whose records repeat a whole tool call.
//!
//! The vendor only turns its records into [`Item`]s. What each kind of tool means is decided here.

mod events;
mod requests;
mod steps;

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Decoder;
use super::conversation::ConversationDecoder;
use super::json::Object;
use crate::domain::Time;
use crate::domain::conversation::Outcome;
use crate::domain::conversation::builder::Step;
use crate::domain::inbox::request::{Question, Request};
use crate::domain::session::event::Event;
pub use requests::{file_write, hunks, plan_request, questions};

pub enum Item {
    Event(Event),
    Began(ToolCall),
    Ended(ToolCall, CallResult),
}

impl From<Event> for Item {
    fn from(event: Event) -> Self {
        Self::Event(event)
    }
}

#[derive(Clone)]
pub struct ToolCall {
    pub id: String,
    /// The id of the reply that made the call.
    pub reply: String,
    pub tool: Tool,
    /// Whether the call may be waiting for a permission, while its record is the same as if it ran.
    pub may_be_waiting: bool,
}

#[derive(Clone)]
pub enum Tool {
    Shell {
        script: String,
        folder: Option<String>,
    },
    Write {
        path: String,
        content: String,
    },
    Edit {
        path: String,
        old: String,
        new: String,
    },
    /// A patch in the `*** Update File: path` format.
    Patch(String),
    Read(String),
    Ask(Vec<Question>),
    /// The whole list of tasks, each as its title and its status.
    Tasks(Vec<(String, String)>),
    /// `id` is the subagent's own, if it is known from the start.
    Subagent {
        label: String,
        kind: String,
        prompt: String,
        id: Option<String>,
    },
    Skill(String),
    EnterPlanMode,
    /// Puts the plan in this file to the user.
    Plan(PathBuf),
    Other {
        name: String,
        arguments: Vec<(String, String)>,
    },
}

#[derive(Default)]
pub struct CallResult {
    pub outcome: Outcome,
    pub output: String,
    /// Whether part of a command's output is missing.
    pub is_cut: bool,
    /// The unified diff that an edit made.
    pub diff: Option<String>,
    pub subagent: Option<String>,
}

/// Turns the records of one transcript, in order, into items. Reading may start at any record.
pub trait ItemReader: Send {
    fn read(&mut self, record: &Object<'_>, items: &mut Vec<Item>);

    /// As [`Decoder::at_end`].
    fn at_end(&mut self, _is_quiet: &dyn Fn() -> bool, _items: &mut Vec<Item>) -> Option<Time> {
        None
    }

    /// The session's working folder, or an empty text if it is not known.
    fn folder(&self) -> &str;
}

#[derive(Serialize, Deserialize)]
pub struct ItemDecoder<R>(pub R);

impl<R: ItemReader> ItemDecoder<R> {
    fn items(&mut self, record: &Object<'_>) -> Vec<Item> {
        let mut items = Vec::new();
        self.0.read(record, &mut items);
        items
    }
}

impl<R: ItemReader + Serialize + DeserializeOwned> Decoder for ItemDecoder<R> {
    fn decode(&mut self, record: &Object<'_>, events: &mut Vec<Event>) {
        self.items(record).into_iter().for_each(|item| events::add(item, events));
    }

    fn at_end(&mut self, is_quiet: &dyn Fn() -> bool, events: &mut Vec<Event>) -> Option<Time> {
        let mut items = Vec::new();
        let at = self.0.at_end(is_quiet, &mut items);
        items.into_iter().for_each(|item| events::add(item, events));
        at
    }

    fn request(&mut self, record: &Object<'_>, call: &str) -> Option<Request> {
        let found = self.items(record).into_iter().find_map(|item| match item {
            Item::Began(began) if began.id == call => Some(began.tool),
            _ => None,
        })?;
        Some(requests::of(found, self.0.folder()))
    }
}

impl<R: ItemReader> ConversationDecoder for ItemDecoder<R> {
    fn decode(&mut self, record: &Object<'_>, steps: &mut Vec<Step>) {
        for item in self.items(record) {
            steps::add(item, self.0.folder(), steps);
        }
    }
}

/// The text of a plan's file, or a sentence that says why there is none.
fn plan_text(file: &std::path::Path) -> String {
    crate::system::files::read_text(file)
        .unwrap_or_else(|error| format!("The plan's file cannot be read: {error}"))
}

/// The argument that says best what a call is about.
fn subject(arguments: &[(String, String)]) -> &str {
    let named = |wanted: &str| arguments.iter().find(|(name, _)| name == wanted);
    ["pattern", "url", "query", "name", "description"]
        .into_iter()
        .find_map(named)
        .or(arguments.first())
        .map_or("", |(_, value)| value)
}

fn questions_label(questions: &[Question]) -> String {
    crate::domain::prose::headline(&Vec::from_iter(questions.iter().map(|one| one.text.as_str())).join(" "))
}
