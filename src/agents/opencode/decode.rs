//! Turns OpenCode's events into items. Each event holds a whole session, message or part, most of them several times.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::database::{Database, is_title, model_of};
use super::launch::fresh_tokens;
use super::tools;
use crate::agents::items::{Item, ItemReader};
use crate::agents::json::{Json, Latest, Object};
use crate::domain::Time;
use crate::domain::prose::{headline, words};
use crate::domain::session::event::{Compaction, Ending, Event};
use crate::domain::session::rewind::POINTS;
use crate::system::git::Checkout;

pub const PLAN_MODE: &str = "plan";
/// The message with which ostler approves a plan that was given in prose.
pub const ACCEPTANCE: &str = "Implement the plan.";
/// The most open calls that are remembered, as a killed agent never ends its calls.
const OPEN_CALLS: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub struct Reader {
    transcript: PathBuf,
    folder: String,
    seen: Seen,
    /// The user's messages on the present branch, oldest first.
    prompts: Vec<String>,
    prompted: Option<Time>,
    is_planning: bool,
    reply: Reply,
    /// What the user sent during `reply`. The model reads it with its next request.
    queued: Vec<Event>,
    open_calls: Vec<String>,
    compacts_by_itself: bool,
    is_undone: bool,
}

/// The values that later events repeat.
#[derive(Default, Serialize, Deserialize)]
struct Seen {
    id: Latest,
    folder: Latest,
    title: Latest,
    text: Latest,
}

/// The latest request to the model.
#[derive(Default, Serialize, Deserialize)]
struct Reply {
    id: String,
    began: Option<Time>,
    is_open: bool,
    is_summary: bool,
    has_calls: bool,
    was_refused: bool,
    ending: Option<Ending>,
}

impl ItemReader for Reader {
    fn read(&mut self, record: &Object<'_>, items: &mut Vec<Item>) {
        let (kind, data) = (record.str("type"), record.object("data"));
        // The type ends with the version of its format.
        match kind.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "session.created" | "session.updated" => self.session(&data.object("info"), items),
            "message.updated" => match data.object("info") {
                message if message.str("role") == "user" => self.user_message(&message, items),
                message => self.assistant_message(&message, items),
            },
            "message.part.updated" => self.part(&data.object("part"), items),
            "message.removed" => self.remove(&data.str("messageID"), items),
            _ => {}
        }
    }

    fn folder(&self) -> &str {
        &self.folder
    }
}

impl Reader {
    pub fn new(transcript: &Path) -> Self {
        Self { transcript: transcript.to_owned(), ..Self::default() }
    }

    fn session(&mut self, session: &Object<'_>, items: &mut Vec<Item>) {
        items.extend(self.seen.id.changed(session.get("id")).map(|id| Event::Identified(id).into()));
        self.move_to(session.get("directory"), items);
        let title = self.seen.title.changed(session.get("title")).filter(|title| is_title(title));
        items.extend(title.map(|title| Event::Titled { title: headline(&title), by_user: false }.into()));
        let is_undone = session.object("revert").get("messageID").exists();
        if std::mem::replace(&mut self.is_undone, is_undone) != is_undone {
            items.push(if is_undone { Event::Undone } else { Event::Redone }.into());
        }
    }

    fn move_to(&mut self, folder: Json<'_>, items: &mut Vec<Item>) {
        if let Some(folder) = self.seen.folder.changed(folder) {
            items.push(Event::MovedTo(folder.clone().into()).into());
            self.folder = folder;
        }
    }

    /// Adds an event of the user's, at the place where the model gets it.
    fn add_from_user(&mut self, event: Event, items: &mut Vec<Item>) {
        if self.reply.is_open { self.queued.push(event) } else { items.push(event.into()) }
    }

    fn user_message(&mut self, message: &Object<'_>, items: &mut Vec<Item>) {
        let (id, created) = (message.str("id"), message.object("time").get("created").epoch_millis());
        if created < self.prompted.max(self.reply.began)
            || self.prompts.last().is_some_and(|last| *last == id)
        {
            return;
        }
        self.prompts.drain(..self.prompts.len().saturating_sub(POINTS - 1));
        self.prompts.push(id.into_owned());
        self.prompted = created;
        self.add_from_user(Event::RewindPoint, items);
        let mode = message.str("agent");
        let was_planning = std::mem::replace(&mut self.is_planning, mode == PLAN_MODE);
        let event =
            if self.is_planning && !was_planning { Event::PlanModeEntered } else { Event::Mode(mode.into()) };
        self.add_from_user(event, items);
    }

    fn assistant_message(&mut self, message: &Object<'_>, items: &mut Vec<Item>) {
        let (id, time) = (message.str("id"), message.object("time"));
        let began = time.get("created").epoch_millis();
        if id != self.reply.id && began >= self.reply.began {
            items.extend(self.queued.drain(..).map(Item::from));
            let is_summary = message.get("summary").is_true();
            self.reply = Reply { id: id.to_string(), began, is_open: true, is_summary, ..Reply::default() };
            self.move_to(message.object("path").get("cwd"), items);
            items.extend([Event::TurnBegan.into(), Event::Model(model_of(message)).into()]);
        }
        if id != self.reply.id || !self.reply.is_open {
            return;
        }
        let (is_complete, error) = (time.get("completed").exists(), message.object("error"));
        let has_failed = error.get("name").exists();
        if self.reply.is_summary && is_complete && !has_failed {
            let automatic = self.compacts_by_itself;
            items.push(Event::Compacted(Compaction { automatic, ..Compaction::default() }).into());
        }
        if is_complete || !self.reply.is_summary {
            items.extend(used(&message.object("tokens")).map(|tokens| Event::Used(tokens).into()));
        }
        if !is_complete {
            return;
        }
        let Reply { has_calls, was_refused, .. } = self.reply;
        let ending = match &*message.str("finish") {
            _ if error.str("name") == "MessageAbortedError" => Some(Ending::Interrupted),
            _ if has_failed => {
                let reason =
                    error.object("data").string("message").unwrap_or_else(|| error.str("name").into());
                Some(Ending::Failed(headline(&reason)))
            }
            _ if was_refused => Some(Ending::Interrupted),
            // A command that the user ran with `!` has a call, and no reason for its end.
            "" => Some(if has_calls { Ending::Finished } else { Ending::Interrupted }),
            "tool-calls" | "unknown" => None,
            _ => (!has_calls).then_some(Ending::Finished),
        };
        if ending == Some(Ending::Finished) && message.str("agent") == PLAN_MODE {
            items.extend(self.plan_in(&id).map(|plan| Event::PlanProposed(plan).into()));
        }
        items.extend(ending.clone().map(|ending| Event::TurnEnded(ending).into()));
        (self.reply.is_open, self.reply.ending) = (false, ending);
    }

    /// The reply's text, if it is a plan. It comes from the database, so that this one record is enough to find it.
    fn plan_in(&self, reply: &str) -> Option<String> {
        let (database, _) = Database::of_transcript(&self.transcript)?;
        let parts = database.parts(reply, "text");
        Some(parts.iter().map(|part| Object::of(part).str("text").into_owned()).join("\n\n"))
            .filter(|text| is_plan(text))
    }

    fn part(&mut self, part: &Object<'_>, items: &mut Vec<Item>) {
        let before = items.len();
        match &*part.str("type") {
            "text" => self.text(part, items),
            "tool" => self.tool(part, items),
            "compaction" => self.compacts_by_itself = part.get("auto").is_true(),
            _ => {}
        }
        // A fork copies each message before its parts, which must not leave the turn open.
        if items.len() > before && part.str("messageID") == self.reply.id && self.reply.ending.is_some() {
            let ending = self.reply.ending.clone().filter(|ending| !matches!(ending, Ending::Failed(_)));
            items.push(Event::TurnEnded(ending.unwrap_or(Ending::Interrupted)).into());
        }
    }

    fn text(&mut self, part: &Object<'_>, items: &mut Vec<Item>) {
        let is_from_user =
            !part.get("time").exists() || self.prompts.last().is_some_and(|id| *id == part.str("messageID"));
        let is_whole = is_from_user || part.object("time").get("end").exists();
        let is_hidden = part.get("synthetic").is_true() || part.get("ignored").is_true();
        let text = part.str("text").trim().to_owned();
        if !is_whole || is_hidden || text.is_empty() || self.seen.text.changed(part.get("id")).is_none() {
            return;
        }
        if !is_from_user {
            return items.extend((!self.reply.is_summary).then(|| Event::Said(text).into()));
        }
        items.extend(self.reply.is_open.then(|| Event::Queued(text.clone()).into()));
        // This changes nothing unless a plan is pending.
        let answer = match () {
            () if self.is_planning => Event::PlanRejected,
            () if text.lines().next() == Some(ACCEPTANCE) => Event::PlanApproved(None),
            () => Event::PlanAnswered,
        };
        self.add_from_user(answer, items);
        self.add_from_user(Event::Prompt(text), items);
    }

    fn tool(&mut self, part: &Object<'_>, items: &mut Vec<Item>) {
        let (id, state) = (part.str("callID"), part.object("state"));
        let status = state.str("status");
        // OpenCode writes an old call again when it drops the call's output from the context.
        if status == "pending" || state.object("time").get("compacted").exists() {
            return;
        }
        self.reply.has_calls = true;
        let call = || tools::call(part, || self.plan_file());
        let known = self.open_calls.iter().position(|open| *open == id);
        match (known, tools::subagent(part)) {
            (None, _) => items.push(Item::Began(call())),
            (_, Some(own)) => items.push(Event::SubagentDetached { call: id.to_string(), id: own }.into()),
            _ => {}
        }
        if status != "running" {
            items.push(Item::Ended(call(), tools::result(part)));
            self.reply.was_refused |= tools::ends_turn(part);
            self.open_calls.retain(|open| *open != id);
        } else if known.is_none() {
            self.open_calls.truncate(OPEN_CALLS - 1);
            self.open_calls.insert(0, id.into_owned());
        }
    }

    /// The file of the experimental plan mode, which is in the home for a folder that is in no repository.
    fn plan_file(&self) -> Option<PathBuf> {
        let (database, id) = Database::of_transcript(&self.transcript)?;
        let session = database.session(id)?;
        let folder = match Checkout::containing(&session.folder) {
            Some(checkout) => checkout.root.join(super::PROFILE.folder),
            None => database.path().parent()?.to_owned(),
        };
        Some(folder.join("plans").join(Path::new(&session.plan_name).file_name()?))
    }

    /// After `/undo`, the next prompt removes the messages that were taken back.
    fn remove(&mut self, message: &str, items: &mut Vec<Item>) {
        self.is_undone = false;
        let Some(first) = self.prompts.iter().position(|id| id == message) else { return };
        items.extend(self.queued.drain(..).map(Item::from));
        items.push(Event::Rewound { points: self.prompts.drain(first..).count() }.into());
        self.reply.is_open = false;
    }
}

/// The tokens in the context, as OpenCode's own meter counts them.
fn used(tokens: &Object<'_>) -> Option<u64> {
    tokens.get("output").count().filter(|output| *output > 0)?;
    Some(fresh_tokens(tokens) + tokens.object("cache").get("read").count().unwrap_or(0))
}

/// Whether a reply in plan mode is a plan: it calls itself one, and lists steps that are not questions.
fn is_plan(text: &str) -> bool {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_step = |line: &&str| {
        let marker = line.trim_start_matches(['#', ' ', '*']).split(' ').next().unwrap_or_default();
        let is_number = marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
        (is_number || line.starts_with("- ") || line.starts_with("* ")) && !line.contains('?')
    };
    let mut titles =
        lines().take(1).chain(lines().filter(|line| line.starts_with('#') || line.ends_with(':')));
    titles.any(|line| words(line).any(|word| word == "plan")) && lines().filter(is_step).count() >= 2
}
