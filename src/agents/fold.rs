//! Builds a [`Transcript`] from a session's file, its subagents' files and the files of the sessions it continues.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::agents::records::Records;
use crate::agents::subagents::{SubagentFold, Subagents};
use crate::agents::vendor;
use crate::domain::evidence::activity::Activity;
use crate::domain::identity::Agent;
use crate::domain::plan::checkpoint::Ask;
use crate::domain::problem::Problem;
use crate::domain::session::event::{Edit, Event};
use crate::domain::session::transcript::{RunningSubagent, Transcript};
use crate::domain::timeline::Mark;
use crate::domain::{Time, file_kinds, prose};
use crate::system::file_reads::{self, FileReads};
use crate::system::files::{Stamp, read_text};
use crate::system::tail::{Reached, Tail};

/// The most handoffs that are followed back. The limit is needed because the chain could be a loop.
const MAX_HANDOFFS: u8 = 16;

#[derive(Serialize, Deserialize)]
pub struct Fold {
    pub transcript: Transcript,
    agent: Agent,
    records: Records,
    subagents: Subagents,
    /// Set when reading a predecessor session: the time of its handoff, and how many sessions back it is.
    until: Option<Time>,
    generation: u8,
    /// Every file that has gone into the fold, such as a plan or the saved output of a command.
    reads: FileReads,
}

impl Fold {
    pub fn new(agent: Agent, tail: Tail) -> Self {
        Self {
            transcript: Transcript::default(),
            agent,
            subagents: Subagents::new(agent, tail.path()),
            records: Records::with_inherited(agent, tail),
            until: None,
            generation: 0,
            reads: FileReads::new(),
        }
    }

    /// Reads only the lines after `offset`, to show a row early. Test runs need all lines, so they may be skipped.
    pub fn of_ending(agent: Agent, path: &Path, offset: u64) -> Self {
        let mut fold = Self::new(agent, Tail::from_line_after(path, offset));
        fold.records.skip_test_runs();
        fold
    }

    pub fn path(&self) -> &Path {
        self.records.path()
    }

    /// Whether reading on gives the same result as reading from the start, because its files have at most grown.
    pub fn can_continue(&self) -> bool {
        let tails = || self.records.tails().chain(self.subagents.tails());
        let is_followed = |path: &Path| tails().any(|tail| tail.path() == path);
        !self.records.lacks_inherited()
            && tails().all(Tail::is_unchanged_or_longer)
            && self.reads.iter().all(|(path, stamp)| is_followed(path) || Stamp::of(path) == *stamp)
    }

    pub fn position(&self) -> u64 {
        self.records.position()
    }

    pub fn read(&mut self, budget: u64) -> io::Result<Reached> {
        self.apply(|records, each| records.read(budget, each))
    }

    /// Like [`Self::read`]. At the file's end it calls `save` if anything was new, before it adds what holds only there.
    pub fn read_and_save(&mut self, budget: u64, save: impl FnOnce(&Self)) -> io::Result<Reached> {
        let reached = self.apply(|records, each| records.read_records(budget, each))?;
        if matches!(reached, Reached::End | Reached::Unchanged) {
            let has_subagent_news =
                file_reads::record(&mut self.reads, || self.subagents.read_running(&self.transcript));
            if reached == Reached::End || has_subagent_news {
                save(self);
            }
        }
        Ok(self.apply(|records, each| records.finish(reached, each)))
    }

    /// Applies the events that `read` passes on.
    fn apply<T>(&mut self, read: impl FnOnce(&mut Records, &mut dyn FnMut(Event, Mark)) -> T) -> T {
        let Self { transcript, agent, records, subagents, until, generation, reads } = self;
        let path = records.path().to_owned();
        file_reads::record(reads, || subagents.read_journals());
        let mut each = |mut event: Event, mark: Mark| {
            match &mut event {
                _ if until.is_some() && mark.at > *until => return,
                Event::ContinuedFrom(earlier)
                    if vendor(*agent).in_same_home(earlier, &path) && *generation < MAX_HANDOFFS =>
                {
                    let mut before = Self {
                        until: mark.at,
                        generation: *generation + 1,
                        ..Self::new(*agent, Tail::new(earlier))
                    };
                    // The error is ignored, because a deleted transcript has nothing to inherit.
                    let _ = before.read(u64::MAX);
                    transcript.inherit(before.transcript);
                }
                Event::PlanFileApproved { path, title } => {
                    *title = read_text(path).ok().map(|text| prose::title(&text))
                }
                Event::Asking { ask: Ask::Plan { file, title: title @ None, .. }, .. }
                | Event::Submitted { ask: Ask::Plan { file, title: title @ None, .. }, .. } => {
                    *title = read_text(&file_kinds::resolve(file, transcript.cwd.as_deref()))
                        .ok()
                        .map(|text| prose::title(&text))
                }
                _ => {}
            }
            subagents.apply(transcript, event, mark);
        };
        file_reads::record(reads, || read(records, &mut each))
    }

    /// Reads the new records of the running subagents, and returns whether any of their files changed.
    pub fn follow_subagents(&mut self) -> bool {
        self.subagents.follow(&mut self.transcript)
    }

    pub fn subagent_fold(&self, subagent: &RunningSubagent) -> Option<&SubagentFold> {
        self.subagents.folds.iter().find(|fold| fold.is_of(subagent))
    }

    pub fn has_idle_teammates(&self) -> bool {
        self.subagents.has_idle_teammates()
    }

    /// The session's activity, joined with that of its running subagents.
    pub fn activity(&self) -> Activity {
        let mut activity = self.transcript.activity.clone();
        self.subagents.folds.iter().for_each(|fold| activity.join(fold.transcript.activity.clone()));
        activity
    }

    /// The parts of [`Self::activity`], borrowed instead of copied.
    pub fn each_activity(&self) -> impl Iterator<Item = &Activity> {
        self.subagents.folds.iter().map(|fold| &fold.transcript.activity).chain([&self.transcript.activity])
    }

    pub fn subagent_edits(&self) -> impl Iterator<Item = Edit> {
        self.subagents.folds.iter().flat_map(|fold| fold.edits.iter().cloned())
    }

    pub fn subagent_paths(&self) -> impl Iterator<Item = &Path> {
        self.subagents.tails().map(Tail::path)
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.records.problems().chain(self.subagents.problems())
    }
}
