//! Turns Gemini CLI's transcript into items. It is a log of changes: a message with a known id replaces the earlier one.
//!
//! A patch removes refused calls and failed prompts from the model's history. They did happen, so patches are ignored.

use std::mem::take;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{chats, tools};
use crate::agents::items::{Item, ItemReader};
use crate::agents::json::{Json, Object};
use crate::domain::Time;
use crate::domain::prose::headline;
use crate::domain::session::event::{Compaction, Ending, Event};
use crate::domain::session::rewind::POINTS;

/// The reply that Gemini CLI makes up after the summary of a compression.
const SUMMARY_REPLY: &str = "Got it. Thanks for the additional context!";
const OPENING: &str = "<session_context>";
/// The starts of the user messages that Gemini CLI writes itself, and that begin no turn.
const NOT_PROMPTS: [&str; 4] = [OPENING, "<hook_context>", "System: ", "I ran the following shell command"];
/// The starts of the notices with which Gemini CLI gives up a turn.
const STOPS: [&str; 4] = [
    "A potential loop was detected",
    "The session has reached the maximum number of turns",
    "Sending this message (",
    "Agent execution stopped",
];

#[derive(Default, Serialize, Deserialize)]
pub struct Reader {
    transcript: PathBuf,
    folder: String,
    phase: Phase,
    /// The id and the first characters of each prompt on the present branch, oldest first.
    prompts: Vec<(String, String)>,
    reply: String,
    /// The calls of `reply`, each with whether it has ended.
    calls: Vec<(String, bool)>,
    /// The time of the last reply, while it has no call. Its calls would come in a second record, a moment later.
    may_have_ended: Option<Time>,
    stage: Stage,
    /// Whether the model is next to speak. Only then is an error the turn's, and not that of a command or a server.
    awaits_reply: bool,
    /// The id of the message that opens the session. `/rewind` offers it as if it were the first prompt.
    opening: Option<String>,
    /// The id of the last compression's summary, which `/rewind` also offers.
    summary: Option<String>,
}

/// How far the last prompt has come. Gemini CLI takes back a prompt that fails, with the same record as `/rewind`.
#[derive(Default, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    /// Only the user can take it back.
    #[default]
    Settled,
    Unanswered,
    Calling,
}

#[derive(Default, Serialize, Deserialize)]
enum Phase {
    #[default]
    Usual,
    /// The session was opened again, for a resume or for a compression.
    Reopened,
    /// The message that followed is a prompt, unless the next one shows it to be a summary.
    Undecided { id: String, text: String, at: Option<Time> },
    /// The messages that a compression keeps are being written again, under new ids. These are its prompts so far.
    Copying(Vec<(String, String)>),
}

impl ItemReader for Reader {
    fn read(&mut self, record: &Object<'_>, items: &mut Vec<Item>) {
        let set = record.object("$set");
        items.extend(
            set.string("summary")
                .map(|title| Event::Titled { title: headline(&title), by_user: false }.into()),
        );
        if record.get("type").exists() {
            self.message(record, items);
        } else if let Some(id) = record.string("sessionId") {
            items.push(Event::Identified(id).into());
            items.extend(self.place());
        } else if set.get("sessionId").exists() {
            self.decide(items);
            items.extend(self.may_have_ended.take().map(|_| Event::TurnEnded(Ending::Finished).into()));
            self.phase = Phase::Reopened;
            self.stop_calling();
        } else if record.get("$patch").exists() {
            self.decide(items);
        } else if let Some(id) = record.string("$rewindTo") {
            self.rewind(&id, items);
        }
    }

    fn at_end(&mut self, is_quiet: &dyn Fn() -> bool, items: &mut Vec<Item>) -> Option<Time> {
        if let Phase::Undecided { at, .. } = self.phase {
            return is_quiet().then(|| self.decide(items)).and(at);
        }
        self.may_have_ended
            .take_if(|_| is_quiet())
            .inspect(|_| items.push(Event::TurnEnded(Ending::Finished).into()))
    }

    fn folder(&self) -> &str {
        &self.folder
    }
}

impl Reader {
    pub fn new(transcript: &Path) -> Self {
        let folder = chats::working_folder(transcript).unwrap_or_default();
        Self { transcript: transcript.to_owned(), folder, ..Self::default() }
    }

    fn place(&self) -> Option<Item> {
        (!self.folder.is_empty()).then(|| Event::MovedTo(self.folder.clone().into()).into())
    }

    /// Returns to the usual phase. A message that was undecided is a prompt.
    fn decide(&mut self, items: &mut Vec<Item>) {
        match take(&mut self.phase) {
            Phase::Undecided { id, text, .. } => self.prompt(id, text, items),
            Phase::Copying(copies) => self.rename(copies),
            Phase::Usual | Phase::Reopened => {}
        }
    }

    /// Gives prompts the ids of their copies, as `/rewind` names those. A prompt that failed has no copy.
    fn rename(&mut self, copies: Vec<(String, String)>) {
        let mut end = self.prompts.len();
        for (id, start) in copies.into_iter().rev() {
            let same = self.prompts[..end].iter().rposition(|(_, own)| *own == start);
            let Some(index) = same.or(end.checked_sub(1)) else { return };
            (self.prompts[index].0, end) = (id, index);
        }
    }

    fn rewind(&mut self, id: &str, items: &mut Vec<Item>) {
        if matches!(self.phase, Phase::Undecided { .. }) {
            self.decide(items);
        }
        let is_start = [&self.opening, &self.summary].iter().any(|own| own.as_deref() == Some(id));
        let first = match is_start && !self.prompts.is_empty() {
            true => Some(0),
            false => self.prompts.iter().position(|(own, _)| own == id),
        };
        let Some(first) = first else { return };
        let is_by_agent = take(&mut self.stage) != Stage::Settled && first + 1 == self.prompts.len();
        if !is_by_agent {
            self.awaits_reply = false;
            items.push(Event::Rewound { points: self.prompts.drain(first..).count() }.into());
        }
    }

    fn stop_calling(&mut self) {
        if self.stage == Stage::Calling {
            self.stage = Stage::Settled;
        }
    }

    fn prompt(&mut self, id: String, text: String, items: &mut Vec<Item>) {
        self.prompts.drain(..self.prompts.len().saturating_sub(POINTS - 1));
        self.prompts.push((id, start_of(&text)));
        (self.may_have_ended, self.stage, self.awaits_reply) = (None, Stage::Unanswered, true);
        items.extend([Event::RewindPoint.into(), Event::Prompt(text).into()]);
    }

    fn message(&mut self, message: &Object<'_>, items: &mut Vec<Item>) {
        let (id, kind, at) =
            (message.str("id").into_owned(), message.str("type"), message.get("timestamp").time());
        let text = text_of(message);
        let is_real_reply = kind == "gemini" && is_from_model(message);
        let is_new = self.prompts.last().is_none_or(|(last, _)| *last != id);
        let is_prompt = kind == "user" && is_new && is_prompt(message);
        let is_opening = kind == "user" && text.starts_with(OPENING);
        match &mut self.phase {
            Phase::Undecided { id, .. } if text == SUMMARY_REPLY && !is_real_reply => {
                (self.summary, self.phase) = (Some(take(id)), Phase::Copying(Vec::new()));
                return items.push(Event::Compacted(Compaction::default()).into());
            }
            Phase::Copying(copies) if !is_real_reply => {
                let is_kept = is_prompt && copies.len() < POINTS;
                return copies.extend(is_kept.then(|| (id, start_of(&text))));
            }
            // A rewind removes the opening message, and the next compression writes it again before the summary.
            Phase::Reopened if is_opening => {}
            Phase::Reopened if is_prompt => return self.phase = Phase::Undecided { id, text, at },
            _ => self.decide(items),
        }
        match &*kind {
            _ if is_prompt => self.prompt(id, text, items),
            _ if is_opening && self.opening.is_none() => {
                self.opening = Some(id);
                // The first line has no timestamp, so this event is what dates a session with no prompt.
                items.extend(self.place());
            }
            "gemini" if is_real_reply || id == self.reply => self.reply(message, id, text, items),
            "info" if matches!(&*text, "Request cancelled." | "User cancelled the request.") => {
                self.end_turn(Ending::Interrupted, items)
            }
            "error" if let Some(error) = text.strip_prefix("[API Error: ") => {
                self.end_turn(Ending::Failed(reason(error)), items)
            }
            "error" if self.awaits_reply => self.end_turn(Ending::Failed(headline(&text)), items),
            "info" if STOPS.iter().any(|start| text.starts_with(start)) => {
                self.end_turn(Ending::Failed(headline(&text)), items)
            }
            _ => {}
        }
    }

    fn end_turn(&mut self, ending: Ending, items: &mut Vec<Item>) {
        (self.may_have_ended, self.awaits_reply) = (None, false);
        self.stop_calling();
        items.push(Event::TurnEnded(ending).into());
    }

    fn reply(&mut self, message: &Object<'_>, id: String, text: String, items: &mut Vec<Item>) {
        if id != self.reply {
            (self.reply, self.calls, self.may_have_ended) = (id, Vec::new(), message.get("timestamp").time());
            (self.stage, self.awaits_reply) = (Stage::Settled, false);
            let used = message.object("tokens").get("input").count().map(Event::Used);
            let said = (!text.is_empty()).then_some(Event::Said(text));
            items.extend(
                [message.string("model").map(Event::Model), used, said].into_iter().flatten().map(Item::from),
            );
        }
        for record in message.get("toolCalls").items().map(Json::object) {
            self.may_have_ended = None;
            let (id, call) = (record.str("id"), || tools::call(&record, &self.reply, &self.transcript));
            let index = self.calls.iter().position(|(known, _)| *known == id).unwrap_or_else(|| {
                items.push(Item::Began(call()));
                self.stage = Stage::Calling;
                self.calls.push((id.into_owned(), false));
                self.calls.len() - 1
            });
            if !tools::is_open(&record) && !std::mem::replace(&mut self.calls[index].1, true) {
                items.push(Item::Ended(call(), tools::result(&record)));
                self.awaits_reply =
                    self.stage == Stage::Calling && self.calls.iter().all(|(_, has_ended)| *has_ended);
            }
        }
    }
}

/// Enough of a prompt to recognise its copy.
fn start_of(prompt: &str) -> String {
    prompt.chars().take(32).collect()
}

/// What the user typed is kept apart if the content also has the files that it names.
fn text_of(message: &Object<'_>) -> String {
    let shown = Some(message.get("displayContent")).filter(|shown| shown.exists());
    shown.unwrap_or(message.get("content")).prose().trim().to_owned()
}

/// Whether a reply is real. Gemini CLI also makes up replies, and copies them.
pub fn is_from_model(reply: &Object<'_>) -> bool {
    reply.get("tokens").exists() || reply.get("model").exists()
}

/// Whether a user message has the results of calls.
pub fn is_result(message: &Object<'_>) -> bool {
    message.get("content").items().any(|part| part.object().get("functionResponse").exists())
}

/// Whether a user message begins a turn.
pub fn is_prompt(message: &Object<'_>) -> bool {
    let text = text_of(message);
    !text.is_empty() && !NOT_PROMPTS.iter().any(|start| text.starts_with(start)) && !is_result(message)
}

/// The message in an API error, which may be the server's JSON.
fn reason(error: &str) -> String {
    let message = Object::leading(error).object("error").string("message");
    headline(message.as_deref().unwrap_or(error.lines().next().unwrap_or_default().trim_end_matches(']')))
}
