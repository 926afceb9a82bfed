//! Builds a [`Transcript`] from a session's file, its subagents' files and the files of the sessions it continues.

use std::io;
use std::path::{Path, PathBuf};

use crate::agents::records::Records;
use crate::agents::vendor;
use crate::domain::Time;
use crate::domain::evidence::activity::Activity;
use crate::domain::inbox::prose;
use crate::domain::plan::checkpoint::Ask;
use crate::domain::plan::files;
use crate::domain::session::event::{Edit, Ending, Event, Mark, SubagentOutcome, SubagentRole};
use crate::domain::session::identity::Agent;
use crate::domain::session::transcript::{RunningSubagent, Transcript, Turn};
use crate::domain::snapshot::Problem;
use crate::system::files::read_text;
use crate::system::tail::{Reached, Tail};

/// The most edited files that are remembered for one subagent.
const EDITS: usize = 200;

/// The most handoffs that are followed back. The limit is needed because the chain could be a loop.
const MAX_HANDOFFS: u8 = 16;

pub struct Fold {
    pub transcript: Transcript,
    agent: Agent,
    records: Records,
    /// The transcripts of the running subagents, each with the id of the call that started it.
    subagents: Vec<(String, SubagentFold)>,
    /// Set when reading a predecessor session: the time of its handoff, and how many sessions back it is.
    until: Option<Time>,
    generation: u8,
}

/// A subagent's transcript, read for what it adds to its parent's. Its own subagents and predecessor are not read.
pub struct SubagentFold {
    pub transcript: Transcript,
    pub edits: Vec<Edit>,
    records: Records,
    fault: Option<String>,
}

impl SubagentFold {
    fn new(agent: Agent, path: &Path) -> Self {
        Self {
            transcript: Transcript::default(),
            edits: Vec::new(),
            records: Records::new(agent, Tail::new(path)),
            fault: None,
        }
    }

    pub fn path(&self) -> &Path {
        self.records.path()
    }

    /// Reads the new records, and returns whether the file changed.
    fn read(&mut self) -> bool {
        let reached = self.records.read(u64::MAX, |event, mark| {
            if let Event::Edited(edit) = &event {
                let path = files::resolve(&edit.path, self.transcript.cwd.as_deref());
                if self.edits.len() < EDITS && self.edits.iter().all(|known| known.path != path) {
                    self.edits.push(Edit { path, change: edit.change.clone() });
                }
            }
            self.transcript.apply(event, mark);
        });
        self.fault = reached.as_ref().err().map(|error| format!("cannot be read: {error}"));
        matches!(reached, Ok(Reached::End))
    }

    fn problems(&self) -> impl Iterator<Item = Problem> {
        self.records.problems().chain(self.fault.iter().map(|fault| Problem::new(self.records.path(), fault)))
    }
}

impl Fold {
    pub fn new(agent: Agent, tail: Tail) -> Self {
        Self {
            transcript: Transcript::default(),
            agent,
            records: Records::with_inherited(agent, tail),
            subagents: Vec::new(),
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
        records.read(budget, |mut event, mark| {
            match &mut event {
                _ if until.is_some() && mark.at > *until => return,
                Event::SubagentEnded { id, outcome } => {
                    if let Some(subagent) =
                        transcript.subagents.iter().find(|subagent| subagent.is(id)).cloned()
                    {
                        let followed = subagents
                            .iter()
                            .position(|(call, _)| *call == subagent.subagent.call)
                            .map(|index| subagents.remove(index).1);
                        let side = || followed.or_else(|| open_subagent(*agent, &path, &subagent));
                        merge_subagent(transcript, &subagent, side, outcome, mark);
                    }
                }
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
                    *title = read_text(&files::resolve(file, transcript.cwd.as_deref()))
                        .ok()
                        .map(|text| prose::title(&text))
                }
                _ => {}
            }
            transcript.apply(event, mark);
        })
    }

    /// Reads the new records of the running subagents, and returns whether any of their files changed.
    pub fn follow_subagents(&mut self) -> bool {
        let running = &self.transcript.subagents;
        self.subagents.retain(|(call, _)| running.iter().any(|subagent| subagent.subagent.call == *call));
        for subagent in running.iter().filter(|subagent| subagent.subagent.role.is_agent()) {
            if self.subagent_fold(subagent).is_none()
                && let Some(side) = open_subagent(self.agent, self.records.path(), subagent)
            {
                self.subagents.push((subagent.subagent.call.clone(), side));
            }
        }
        self.subagents.iter_mut().fold(false, |changed, (_, side)| side.read() | changed)
    }

    pub fn subagent_fold(&self, subagent: &RunningSubagent) -> Option<&SubagentFold> {
        self.subagents.iter().find(|(call, _)| *call == subagent.subagent.call).map(|(_, side)| side)
    }

    /// The session's activity, joined with that of its running subagents.
    pub fn activity(&self) -> Activity {
        let mut activity = self.transcript.activity.clone();
        self.subagents.iter().for_each(|(_, side)| activity.join(side.transcript.activity.clone()));
        activity
    }

    /// The parts of [`Self::activity`], borrowed instead of copied.
    pub fn each_activity(&self) -> impl Iterator<Item = &Activity> {
        self.subagents.iter().map(|(_, side)| &side.transcript.activity).chain([&self.transcript.activity])
    }

    pub fn subagent_edits(&self) -> impl Iterator<Item = Edit> {
        self.subagents.iter().flat_map(|(_, side)| side.edits.iter().cloned())
    }

    pub fn subagent_paths(&self) -> impl Iterator<Item = &Path> {
        self.subagents.iter().map(|(_, side)| side.records.path())
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.records.problems().chain(self.subagents.iter().flat_map(|(_, side)| side.problems()))
    }
}

fn open_subagent(agent: Agent, parent: &Path, subagent: &RunningSubagent) -> Option<SubagentFold> {
    vendor(agent).subagent_transcript(parent, subagent).map(|path: PathBuf| SubagentFold::new(agent, &path))
}

/// Adds what only a finished subagent's transcript records to its parent: edits, test runs or the report.
fn merge_subagent(
    parent: &mut Transcript,
    subagent: &RunningSubagent,
    side: impl FnOnce() -> Option<SubagentFold>,
    outcome: &mut SubagentOutcome,
    mark: Mark,
) {
    let is_reviewer = matches!(subagent.subagent.role, SubagentRole::Reviewer { .. });
    let Some(mut side) = subagent.subagent.role.is_agent().then(side).flatten() else { return };
    side.read();
    for call in side.transcript.answered_in_terminal.drain(..) {
        parent.apply(Event::AnsweredInTerminal(call), mark);
    }
    if !is_reviewer {
        // The edit times come from the subagent's activity, because `mark` has only the time when it ended.
        let mut activity = std::mem::take(&mut parent.activity);
        side.edits.into_iter().for_each(|edit| parent.apply(Event::Edited(edit), mark));
        activity.join(side.transcript.activity);
        parent.activity = activity;
        parent.changes.extend(side.transcript.changes);
        return;
    }
    side.transcript.activity.runs.into_iter().for_each(|run| parent.activity.run(run));
    if let (SubagentOutcome::Silent, Turn::Over(Ending::Finished), Some(word)) =
        (&outcome, side.transcript.turn, side.transcript.last_message)
    {
        *outcome = SubagentOutcome::Reported(word.text);
    }
}
