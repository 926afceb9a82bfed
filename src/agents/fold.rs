//! Builds a [`Transcript`] from a session's file, its subagents' files and the files of the sessions it continues.

use std::io;
use std::path::Path;

use crate::agents::records::Records;
use crate::agents::subagents::{SubagentFold, Subagents};
use crate::agents::vendor;
use crate::domain::evidence::activity::Activity;
use crate::domain::identity::Agent;
use crate::domain::plan::checkpoint::Ask;
use crate::domain::problem::Problem;
use crate::domain::session::event::{Edit, Event};
use crate::domain::session::transcript::{RunningSubagent, Transcript};
use crate::domain::{Time, file_kinds, prose};
use crate::system::files::read_text;
use crate::system::tail::{Reached, Tail};

/// The most handoffs that are followed back. The limit is needed because the chain could be a loop.
const MAX_HANDOFFS: u8 = 16;

pub struct Fold {
    pub transcript: Transcript,
    agent: Agent,
    records: Records,
    subagents: Subagents,
    /// Set when reading a predecessor session: the time of its handoff, and how many sessions back it is.
    until: Option<Time>,
    generation: u8,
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
        }
    }

    pub fn position(&self) -> u64 {
        self.records.position()
    }

    pub fn read(&mut self, budget: u64) -> io::Result<Reached> {
        let Self { transcript, agent, records, subagents, until, generation } = self;
        let path = records.path().to_owned();
        subagents.read_journals();
        records.read(budget, |mut event, mark| {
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
        })
    }

    /// Reads the new records of the running subagents, and returns whether any of their files changed.
    pub fn follow_subagents(&mut self) -> bool {
        self.subagents.follow(&mut self.transcript)
    }

    pub fn subagent_fold(&self, subagent: &RunningSubagent) -> Option<&SubagentFold> {
        self.subagents.folds.iter().find(|side| side.is_of(subagent))
    }

    pub fn has_idle_teammates(&self) -> bool {
        self.subagents.has_idle_teammates()
    }

    /// The session's activity, joined with that of its running subagents.
    pub fn activity(&self) -> Activity {
        let mut activity = self.transcript.activity.clone();
        self.subagents.folds.iter().for_each(|side| activity.join(side.transcript.activity.clone()));
        activity
    }

    /// The parts of [`Self::activity`], borrowed instead of copied.
    pub fn each_activity(&self) -> impl Iterator<Item = &Activity> {
        self.subagents.folds.iter().map(|side| &side.transcript.activity).chain([&self.transcript.activity])
    }

    pub fn subagent_edits(&self) -> impl Iterator<Item = Edit> {
        self.subagents.folds.iter().flat_map(|side| side.edits.iter().cloned())
    }

    pub fn subagent_paths(&self) -> impl Iterator<Item = &Path> {
        self.subagents.paths()
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.records.problems().chain(self.subagents.problems())
    }
}
