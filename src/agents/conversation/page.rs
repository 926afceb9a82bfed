//! Loads a bounded page of a conversation and keeps it up to date, and searches all of a conversation.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Steps, journal_steps, length};
use crate::agents::{Journal, vendor};
use crate::domain::conversation::builder::{Builder, Step};
use crate::domain::conversation::search::{Matcher, Matches};
use crate::domain::conversation::{Entry, EntryId, SubagentRef};
use crate::domain::identity::Agent;
use crate::domain::session::event::{Subagent, SubagentRole};
use crate::domain::session::transcript::RunningSubagent;
use crate::domain::timeline::Mark;
use crate::system::files::MB;
use crate::system::tail::Reached;

/// The number of entries that are loaded before a page's middle, and after it.
pub const PAGE: usize = 120;
/// The first entries after an arbitrary offset may lack their context, so this many more are read and dropped.
const MARGIN: usize = 8;
/// How many bytes before the page's middle are read first. The range grows until it has enough entries.
const INITIAL_BYTES: u64 = 512 * 1024;
/// How far beyond a page the results of its calls are looked for.
const RESULT_DISTANCE: u64 = 8 * MB;
const SLICE: u64 = 256 * 1024;

/// The file that holds a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub agent: Agent,
    pub path: PathBuf,
    /// The offsets that are not part of the conversation: branches left by a rewind, or a copy of a parent's records.
    pub excluded: Vec<Range<u64>>,
    /// Set if `path` is a workflow's journal: the session's transcript, and the workflow.
    workflow: Option<(PathBuf, Subagent)>,
}

impl Source {
    pub fn session(agent: Agent, path: PathBuf, excluded: Vec<Range<u64>>) -> Self {
        Self { agent, path, excluded, workflow: None }
    }

    /// The conversation of a subagent of this session. `None` if its transcript cannot be found.
    pub fn subagent(&self, own: &SubagentRef) -> Option<Self> {
        let (agent, vendor) = (self.agent, vendor(self.agent));
        let subagent =
            Subagent { call: own.call.clone(), label: String::new(), role: SubagentRole::Subagent };
        if let Some(journal) = vendor.journal(&self.path, &subagent) {
            let workflow = Some((self.path.clone(), subagent));
            return Some(Self {
                workflow,
                ..Self::session(agent, journal.tail().path().to_owned(), Vec::new())
            });
        }
        let running = RunningSubagent { subagent, id: own.id.clone(), began: own.began };
        let path = vendor.subagent_transcript(&self.path, &running)?;
        let copy = 0..vendor.copied_length(&path);
        Some(Self::session(agent, path, vec![copy]))
    }

    pub fn includes(&self, offset: u64) -> bool {
        !self.excluded.iter().any(|range| range.contains(&offset))
    }

    fn journal(&self) -> Option<Box<dyn Journal>> {
        let (transcript, task) = self.workflow.as_ref()?;
        vendor(self.agent).journal(transcript, task)
    }
}

pub struct PageReader {
    source: Source,
    steps: Steps,
    journal: Option<Box<dyn Journal>>,
    builder: Builder,
    around: Option<EntryId>,
    /// How many entries before `around` have been dropped again.
    dropped: usize,
    /// The offset of the first entry that did not fit.
    overflow: Option<u64>,
}

impl PageReader {
    pub fn open(source: &Source, around: Option<EntryId>, matcher: Option<&Matcher>) -> io::Result<Self> {
        let end = length(source.agent, &source.path);
        let (middle, mut reach) = (around.map_or(end, |id| id.offset.min(end)), INITIAL_BYTES);
        loop {
            let from = middle.saturating_sub(reach);
            let mut reader = Self {
                source: source.clone(),
                steps: Steps::new(source.agent, &source.path, from),
                journal: source.journal(),
                builder: Builder::new(matcher.cloned()),
                around,
                dropped: 0,
                overflow: None,
            };
            reader.follow()?;
            if from == 0 || reader.dropped >= MARGIN {
                return Ok(reader);
            }
            reach = reach.saturating_mul(4);
        }
    }

    /// Reads what was appended. Returns false if the file was replaced, so that the page has to be opened again.
    pub fn follow(&mut self) -> io::Result<bool> {
        let Self { source, steps, journal, builder, around, dropped, overflow } = self;
        loop {
            let is_complete = |end| !builder.has_open_calls() || steps.position() > end + RESULT_DISTANCE;
            if overflow.is_some_and(is_complete) {
                return Ok(true);
            }
            let apply = |step: Step, mark: Mark| {
                let before =
                    |builder: &Builder| around.map_or(builder.entries().len(), |id| builder.count_before(id));
                let is_full = builder.entries().len() - before(builder) >= PAGE;
                match step {
                    _ if !source.includes(mark.offset) => {}
                    Step::Add(_) | Step::Begin(..) if is_full => drop(overflow.get_or_insert(mark.offset)),
                    step => builder.apply(step, mark),
                }
                if before(builder) > PAGE {
                    builder.pop_first();
                    *dropped += 1;
                }
            };
            if let Some(journal) = journal {
                journal_steps(&mut **journal, apply);
                return Ok(true);
            }
            match steps.read(SLICE, apply)? {
                Reached::Budget => {}
                reached => return Ok(reached != Reached::Replaced),
            }
        }
    }

    pub fn entries(&self) -> Vec<Arc<Entry>> {
        self.builder.entries().cloned().collect()
    }

    pub fn has_earlier(&self) -> bool {
        self.dropped > 0
    }

    pub fn has_later(&self) -> bool {
        self.overflow.is_some()
    }
}

/// Searches the whole conversation, and holds no more than a page of it. Stops early once `is_cancelled` is set.
pub fn find_matches(source: &Source, matcher: &Matcher, is_cancelled: &AtomicBool) -> io::Result<Matches> {
    let (mut builder, mut matches) = (Builder::new(Some(matcher.clone())), Matches::new(matcher.clone()));
    let mut apply = |step, mark| {
        builder.apply(step, mark);
        if builder.entries().len() > PAGE {
            builder.pop_first().inspect(|entry| matches.consider(entry));
        }
    };
    if let Some(mut journal) = source.journal() {
        journal_steps(&mut *journal, apply);
    } else {
        let mut steps = Steps::new(source.agent, &source.path, 0);
        while !is_cancelled.load(Ordering::Relaxed) && steps.read(MB, &mut apply)? == Reached::Budget {}
    }
    builder.entries().for_each(|entry| matches.consider(entry));
    Ok(matches)
}
