//! Builds entries from the steps that a transcript records. It joins each result to its call, and cuts long texts.

use std::collections::VecDeque;
use std::sync::Arc;

use super::search::Matcher;
use super::{Call, CallKind, Content, Entry, EntryId, Excerpt, FileDiff, Outcome, SubagentRef};
use crate::domain::timeline::Mark;
use crate::text::escape::printable;

/// The most bytes kept of a message, an output, or the diffs of one call. A longer text is usually a log.
pub const LONGEST: usize = 64 * 1024;
const EARLY_RESULTS: usize = 8;

/// What one record adds to a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Add(Content),
    /// A call begins. Later steps name it by this id.
    Begin(String, Box<Call>),
    /// News of the call, or of the background task, with this id.
    Update(String, CallUpdate),
    /// The turn is over, so the calls that are still running end in this way.
    EndTurn(Outcome),
}

impl Step {
    pub fn begin(id: &str, call: Call) -> Self {
        Self::Begin(id.to_owned(), Box::new(call))
    }

    pub fn note(text: &str) -> Self {
        Self::Add(Content::Note(text.to_owned()))
    }
}

/// What is `None` or empty leaves the call as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallUpdate {
    pub outcome: Option<Outcome>,
    pub output: String,
    /// Whether `output` follows the call's earlier output. Otherwise it replaces that.
    pub appends: bool,
    pub diffs: Vec<FileDiff>,
    /// The id under which the call's work goes on in the background.
    pub task: Option<String>,
    pub subagent: Option<SubagentRef>,
}

impl CallUpdate {
    pub fn ended(outcome: Outcome, output: String) -> Self {
        Self { outcome: Some(outcome), output, ..Self::default() }
    }
}

struct Slot {
    entry: Arc<Entry>,
    /// The ids by which steps name the call.
    names: Vec<String>,
}

impl Slot {
    fn outcome(&self) -> Option<Outcome> {
        self.entry.content.call().map(|call| call.outcome)
    }

    fn call_mut(&mut self) -> Option<&mut Call> {
        if let Content::Call(call) = &mut Arc::make_mut(&mut self.entry).content { Some(call) } else { None }
    }
}

#[derive(Default)]
pub struct Builder {
    slots: VecDeque<Slot>,
    /// The latest results that named no call. A quick call's result is sometimes recorded before the call.
    early_results: VecDeque<(String, CallUpdate)>,
    last_id: Option<EntryId>,
    /// A long text is cut around its first match.
    matcher: Option<Matcher>,
}

impl Builder {
    pub fn new(matcher: Option<Matcher>) -> Self {
        Self { matcher, ..Self::default() }
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Arc<Entry>> {
        self.slots.iter().map(|slot| &slot.entry)
    }

    pub fn count_before(&self, id: EntryId) -> usize {
        self.slots.partition_point(|slot| slot.entry.id < id)
    }

    pub fn has_open_calls(&self) -> bool {
        self.slots.iter().any(|slot| slot.outcome().is_some_and(Outcome::is_open))
    }

    pub fn pop_first(&mut self) -> Option<Arc<Entry>> {
        self.slots.pop_front().map(|slot| slot.entry)
    }

    pub fn apply(&mut self, step: Step, mark: Mark) {
        match step {
            Step::Add(content) => self.add(content, Vec::new(), mark),
            Step::Begin(id, call) => {
                let early = self.early_results.iter().position(|(own, _)| *own == id);
                self.add(Content::Call(call), vec![id], mark);
                if let Some((id, update)) = early.and_then(|index| self.early_results.remove(index)) {
                    self.apply(Step::Update(id, update), mark);
                }
            }
            Step::Update(id, update) => match self.position_of(&id) {
                Some(index) => _ = self.update(index, update),
                None if update.outcome.is_some() => {
                    self.early_results.truncate(EARLY_RESULTS - 1);
                    self.early_results.push_front((id, update));
                }
                None => {}
            },
            Step::EndTurn(outcome) => {
                self.early_results.clear();
                let running = self.slots.iter_mut().filter(|slot| slot.outcome() == Some(Outcome::Running));
                running.filter_map(Slot::call_mut).for_each(|call| call.outcome = outcome);
            }
        }
    }

    fn add(&mut self, mut content: Content, names: Vec<String>, mark: Mark) {
        let matcher = self.matcher.as_ref();
        match &mut content {
            Content::Prompt(text) | Content::Reply(text) => shorten(text, LONGEST, 0, matcher),
            Content::Call(call) => {
                call.output.text = printable(&call.output.text);
                call.subagent.iter_mut().for_each(|subagent| subagent.began = mark.at);
                shorten_call(call, matcher);
            }
            Content::Note(_) | Content::Failure(_) => {}
        }
        let index = self.last_id.filter(|last| last.offset == mark.offset).map_or(0, |last| last.index + 1);
        let id = *self.last_id.insert(EntryId { offset: mark.offset, index });
        self.slots.push_back(Slot { entry: Arc::new(Entry { id, at: mark.at, content }), names });
    }

    fn position_of(&self, id: &str) -> Option<usize> {
        let is_named = |slot: &Slot| slot.names.iter().any(|name| name == id);
        // Published transcripts repeat ids, so the oldest running call takes the result.
        let running = |slot: &Slot| is_named(slot) && slot.outcome() == Some(Outcome::Running);
        self.slots.iter().position(running).or_else(|| self.slots.iter().rposition(is_named))
    }

    fn update(&mut self, index: usize, update: CallUpdate) -> Option<()> {
        let slot = &mut self.slots[index];
        slot.names.extend(update.task.filter(|task| !slot.names.contains(task)));
        let began = slot.entry.at;
        let call = slot.call_mut()?;
        call.outcome = update.outcome.unwrap_or(call.outcome);
        match printable(&update.output) {
            output if output.is_empty() => {}
            output if !update.appends || call.output.text.is_empty() => call.output = output.into(),
            output if call.output.after > 0 => call.output.after += output.len(),
            output => call.output.text.extend(["\n", &output]),
        }
        if !update.diffs.is_empty() {
            call.diffs = update.diffs;
        }
        call.subagent = update.subagent.map(|own| SubagentRef { began, ..own }).or(call.subagent.take());
        shorten_call(call, self.matcher.as_ref());
        Some(())
    }
}

/// A command's output says at its end how the command ended, so that is the part to keep.
fn shorten_call(call: &mut Call, matcher: Option<&Matcher>) {
    shorten(&mut call.input, LONGEST, 0, matcher);
    shorten(&mut call.output, LONGEST, if call.kind == CallKind::Command { usize::MAX } else { 0 }, matcher);
    let total: usize = call.diffs.iter().map(|diff| diff.lines.text.len()).sum();
    let share = LONGEST / call.diffs.len().max(1);
    for diff in call.diffs.iter_mut().filter(|_| total > LONGEST) {
        shorten(&mut diff.lines, share, 0, matcher);
    }
}

fn shorten(excerpt: &mut Excerpt, limit: usize, middle: usize, matcher: Option<&Matcher>) {
    if excerpt.text.len() > limit {
        excerpt.cut(limit, matcher.and_then(|matcher| matcher.position(&excerpt.text)).unwrap_or(middle));
    }
}
