//! Reads a transcript as a conversation, from any offset. This is separate from the fold that builds a session's row,
//! so that the list never pays for outputs and diffs.

mod page;
pub mod tags;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use super::json::Object;
use super::records::InheritedPart;
use super::scanned_line::ScannedLine;
use super::{Journal, storage, vendor};
use crate::domain::conversation::builder::{CallUpdate, Step};
use crate::domain::conversation::{Call, CallKind, Content, Outcome, SubagentRef};
use crate::domain::identity::Agent;
use crate::domain::review::SubagentOutcome;
use crate::domain::session::event::{Ending, Event};
use crate::domain::timeline::Mark;
use crate::system::tail::{Piece, Reached, Tail};
pub use page::{PAGE, PageReader, Source, find_matches};

/// Turns the records of one transcript, in order, into the steps of a conversation.
pub trait ConversationDecoder: Send {
    fn decode(&mut self, record: &Object<'_>, steps: &mut Vec<Step>);
}

/// The steps for the events that every agent shows in the same way.
pub fn common_steps(event: &Event) -> Vec<Step> {
    match event {
        Event::TurnEnded(Ending::Finished) => vec![Step::EndTurn(Outcome::NoResult)],
        Event::TurnEnded(Ending::Interrupted) => {
            vec![Step::EndTurn(Outcome::Interrupted), Step::note("Interrupted")]
        }
        Event::TurnEnded(Ending::Failed(error)) => {
            vec![Step::EndTurn(Outcome::NoResult), Step::Add(Content::Failure(error.clone()))]
        }
        Event::Compacted(_) => vec![Step::note("Context compacted")],
        Event::PlanProposed(plan) => vec![Step::Add(Content::Reply(plan.clone().into()))],
        Event::SubagentDetached { call, id } => {
            let subagent = Some(SubagentRef { call: call.clone(), id: Some(id.clone()), began: None });
            let (outcome, task) = (Some(Outcome::Background), Some(id.clone()));
            vec![Step::Update(call.clone(), CallUpdate { outcome, task, subagent, ..CallUpdate::default() })]
        }
        _ => Vec::new(),
    }
}

/// A call that starts a subagent.
pub fn delegation(call: &str, label: &str, task: String) -> Call {
    let subagent = Some(SubagentRef { call: call.to_owned(), ..SubagentRef::default() });
    Call { kind: CallKind::Report, input: task.into(), subagent, ..Call::tool("Agent", label) }
}

/// A call that sets the agent's list of tasks, from the title and the status of each.
pub fn task_list<'a>(tasks: impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)>) -> Call {
    let (mut lines, mut current) = (String::new(), None);
    for (title, status) in tasks {
        lines.extend([if status == "completed" { "[x] " } else { "[ ] " }, &title, "\n"]);
        current = current.or((status == "in_progress").then_some(title));
    }
    Call { input: lines.into(), ..Call::tool("Update tasks", &current.unwrap_or_default()) }
}

/// A tool's arguments, each on a line of its own.
pub fn arguments(input: &Object<'_>) -> String {
    input.others(&[]).into_iter().map(|(name, value)| format!("{name}: {value}\n")).collect()
}

/// The path from the working folder, if the file is below it.
pub fn relative(path: &str, cwd: &str) -> String {
    let below = path.strip_prefix(cwd).and_then(|rest| rest.strip_prefix('/'));
    below.filter(|_| !cwd.is_empty()).unwrap_or(path).to_owned()
}

/// The agents of a workflow, as calls.
fn journal_steps(journal: &mut dyn Journal, mut each: impl FnMut(Step, Mark)) {
    for (event, at) in journal.read() {
        let steps = match event {
            Event::SubagentBegan(own) => {
                vec![Step::begin(&own.call, delegation(&own.call, &own.label, String::new()))]
            }
            Event::SubagentEnded { id, outcome: SubagentOutcome::Reported(report) } => {
                vec![Step::Update(id, CallUpdate::ended(Outcome::Succeeded, report))]
            }
            Event::SubagentEnded { id, .. } => {
                vec![Step::Update(id, CallUpdate::ended(Outcome::NoResult, String::new()))]
            }
            other => common_steps(&other),
        };
        steps.into_iter().for_each(|step| each(step, Mark { at, offset: 0 }));
    }
}

/// The steps of a transcript and of the files that it goes on from, starting with the first record at an offset.
struct Steps {
    /// Each file with the offset of its first byte in the conversation, and the position at which to leave it.
    files: VecDeque<(Tail, u64, u64)>,
    decoder: Box<dyn ConversationDecoder>,
}

/// The files of a conversation, each with the offset of its first byte and the position at which to leave it.
fn parts(agent: Agent, path: &Path) -> Vec<(PathBuf, u64, u64)> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for InheritedPart { path, bytes } in vendor(agent).inherited(path).unwrap_or_default() {
        parts.extend(path.map(|path| (path, start, bytes)));
        start += bytes;
    }
    parts.push((path.to_owned(), start, u64::MAX));
    parts
}

/// The offset of the conversation's end.
fn length(agent: Agent, path: &Path) -> u64 {
    parts(agent, path).pop().map_or(0, |(_, start, _)| start) + storage::length(path)
}

impl Steps {
    fn new(agent: Agent, path: &Path, from: u64) -> Self {
        let files = parts(agent, path).into_iter().filter_map(|(path, start, end)| {
            let within = from.saturating_sub(start);
            (within < end).then(|| (storage::attach(Tail::from_line_after(&path, within)), start, end))
        });
        Self { files: files.collect(), decoder: vendor(agent).conversation_decoder(path) }
    }

    fn position(&self) -> u64 {
        self.files.front().map_or(0, |(tail, start, _)| start + tail.position())
    }

    /// Decodes up to `budget` more bytes.
    fn read(&mut self, budget: u64, mut each: impl FnMut(Step, Mark)) -> io::Result<Reached> {
        let is_inherited = self.files.len() > 1;
        let Some((tail, start, end)) = self.files.front_mut() else { return Ok(Reached::End) };
        let mut steps = Vec::new();
        let mut decode = |offset: u64, bytes: &[u8]| {
            ScannedLine::of(bytes).each_record(*start + offset, |record, offset| {
                self.decoder.decode(record, &mut steps);
                let mark = Mark { at: record.get("timestamp").time(), offset };
                steps.drain(..).for_each(|step| each(step, mark));
            })
        };
        let reached = tail.read(budget.min(*end - tail.position()), |piece| {
            if let Piece::Line { offset, bytes, .. } = piece {
                decode(offset, bytes);
            }
        });
        // A complete record is decoded even if its newline has not been written yet.
        if matches!(reached, Ok(Reached::End)) {
            let (offset, bytes) = tail.unfinished();
            let decoded = decode(offset, bytes);
            tail.consume(decoded);
        }
        if !is_inherited {
            return reached;
        }
        // The session's row already reports an inherited file that cannot be read.
        if tail.position() == *end || !matches!(reached, Ok(Reached::Budget)) {
            self.files.pop_front();
        }
        Ok(Reached::Budget)
    }
}
