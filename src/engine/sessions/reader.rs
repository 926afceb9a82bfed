//! Reads one transcript incrementally: its end at once, and the whole file in slices.

use std::io;
use std::path::{Path, PathBuf};

use crate::agents::fold::Fold;
use crate::agents::fold_cache::FoldCache;
use crate::agents::{plan_takeover, storage};
use crate::domain::identity::Agent;
use crate::domain::problem::Problem;
use crate::system::files::MB;
use crate::system::tail::{LINE_LIMIT, Reached, Tail};

/// How many bytes of a file's end are read first for the context meter. The range grows until its data is found.
const INITIAL_TAIL_BYTES: u64 = 16 * 1024;
/// The most new bytes that one `follow` reads. Any more become backlog.
const FOLLOW_LIMIT: u64 = MB;

pub struct Reader {
    pub agent: Agent,
    pub path: PathBuf,
    /// Incremented when the file is replaced, which invalidates all offsets into it.
    pub generation: u32,
    whole: Fold,
    /// The end of the file, which is used instead of `whole` until that has caught up.
    ending: Option<Fold>,
    backlog: u64,
    fault: Option<String>,
    /// Where `whole` is saved when it first reaches the file's end. `None` after that.
    cache: Option<FoldCache>,
}

impl Reader {
    pub fn open(agent: Agent, path: &Path) -> Self {
        Self::new(agent, path, None, None)
    }

    /// Goes on from where an earlier process stopped, and saves its own progress. `cache` is ostler's cache folder.
    pub fn resume(agent: Agent, path: &Path, cache: &Path) -> Self {
        let cache = FoldCache::new(cache);
        Self::new(agent, path, cache.load(path), Some(cache))
    }

    fn new(agent: Agent, path: &Path, saved: Option<Fold>, cache: Option<FoldCache>) -> Self {
        let whole = saved.unwrap_or_else(|| Fold::new(agent, Tail::new(path)));
        let mut reader = Self {
            agent,
            path: path.to_owned(),
            generation: 0,
            whole,
            ending: None,
            backlog: 0,
            fault: None,
            cache,
        };
        let len = storage::length(path);
        let unread = len.saturating_sub(reader.whole.position());
        let mut reach = INITIAL_TAIL_BYTES;
        while reach < unread {
            let mut ending = Fold::of_ending(agent, path, len - reach);
            if ending.read(u64::MAX).is_err() {
                break;
            }
            if ending.transcript.has_enough_for_row() || reach >= LINE_LIMIT {
                ending.follow_subagents();
                (reader.ending, reader.backlog) = (Some(ending), unread);
                return reader;
            }
            reach *= 4;
        }
        reader.catch_up(u64::MAX);
        reader
    }

    /// Returns the most complete state read so far.
    pub fn fold(&self) -> &Fold {
        self.ending.as_ref().unwrap_or(&self.whole)
    }

    /// Whether [`Self::fold`] began at the file's first byte.
    pub fn is_whole(&self) -> bool {
        self.ending.is_none()
    }

    pub fn backlog(&self) -> u64 {
        self.backlog
    }

    /// Reads what was appended, and returns whether anything changed.
    pub fn follow(&mut self) -> bool {
        match &mut self.ending {
            Some(ending) => {
                let reached = ending.read(FOLLOW_LIMIT);
                ending.follow_subagents() | self.note(reached)
            }
            None => self.catch_up(FOLLOW_LIMIT),
        }
    }

    pub fn catch_up(&mut self, budget: u64) -> bool {
        let reached = match &self.cache {
            Some(cache) => self.whole.read_and_save(budget, |fold| cache.save(fold)),
            None => self.whole.read(budget),
        };
        self.backlog = match reached {
            Ok(Reached::Budget) => storage::length(&self.path).saturating_sub(self.whole.position()).max(1),
            _ => 0,
        };
        let caught_up = matches!(reached, Ok(Reached::End | Reached::Unchanged));
        self.cache.take_if(|_| caught_up);
        let revealed = caught_up && self.ending.take().is_some();
        let subagents_moved = caught_up && self.whole.follow_subagents();
        self.note(reached) | revealed | subagents_moved
    }

    /// Like [`Self::catch_up`], for a session that has ended. Its last plan may have been accepted in another session.
    pub fn catch_up_ended(&mut self, budget: u64) {
        self.catch_up(budget);
        if self.backlog == 0 {
            plan_takeover::apply(self.agent, &self.path, &mut self.whole.transcript);
        }
    }

    fn note(&mut self, reached: io::Result<Reached>) -> bool {
        let fault = reached.as_ref().err().map(|error| format!("cannot be read: {error}"));
        let recovered = self.fault.is_some() && fault.is_none();
        if matches!(reached, Ok(Reached::Replaced)) || (recovered && self.ending.is_some()) {
            *self = Self {
                generation: self.generation + 1,
                ..Self::new(self.agent, &self.path, None, self.cache.take())
            };
            return true;
        }
        let changed = fault != self.fault || matches!(reached, Ok(Reached::End | Reached::Budget));
        self.fault = fault;
        changed
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        // Reading only the end gives no line numbers, so damage is reported once the full read reaches it.
        self.whole.problems().chain(self.fault.iter().map(|fault| Problem::new(&self.path, fault)))
    }
}
