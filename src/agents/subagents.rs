//! Follows the transcripts of a session's subagents, and adds their work to the session's own.

use std::collections::VecDeque;
use std::mem::take;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agents::records::Records;
use crate::agents::saved::{JournalOf, Saved};
use crate::agents::vendor;
use crate::domain::Time;
use crate::domain::file_kinds;
use crate::domain::identity::Agent;
use crate::domain::problem::Problem;
use crate::domain::review::SubagentOutcome;
use crate::domain::session::event::{Edit, Ending, Event, Subagent, SubagentRole};
use crate::domain::session::transcript::{RunningSubagent, Transcript, Turn};
use crate::domain::timeline::Mark;
use crate::system::tail::{Reached, Tail};

/// The most edited files that are remembered for one subagent.
const EDITS: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Subagents {
    agent: Agent,
    parent: PathBuf,
    /// The running subagents that have a transcript, and the teammates that may run again.
    pub folds: Vec<SubagentFold>,
    workflows: Vec<Workflow>,
    /// The offset of the parent's latest record.
    offset: u64,
}

/// A subagent's transcript, read for what it adds to its parent's. Its own subagents and predecessor are not read.
#[derive(Serialize, Deserialize)]
pub struct SubagentFold {
    pub transcript: Transcript,
    pub edits: Vec<Edit>,
    subagent: RunningSubagent,
    /// Set for a teammate that has reported to the parent at least once.
    last_report: Option<Mark>,
    records: Records,
    /// The events that were read, but are later than the parent's latest record.
    later: VecDeque<(Event, Mark)>,
    fault: Option<String>,
}

/// A background task that starts subagents. Only its journal records when they start and end.
#[derive(Serialize, Deserialize)]
struct Workflow {
    /// The task, which is known by its call when it is resumed.
    task: RunningSubagent,
    journal: Saved<JournalOf>,
    /// The journal's events that are later than the parent's latest record.
    later: VecDeque<(Event, Option<Time>)>,
    is_running: bool,
}

impl SubagentFold {
    pub fn path(&self) -> &Path {
        self.records.path()
    }

    pub fn is_of(&self, subagent: &RunningSubagent) -> bool {
        self.subagent.subagent.call == subagent.subagent.call
    }

    /// Applies the new records up to `until`, or all of them. Returns whether there is anything new.
    fn read(&mut self, until: Option<Time>) -> bool {
        let Self { transcript, edits, records, later, .. } = self;
        let is_due = |mark: &Mark| until.is_none() || mark.at <= until;
        let mut apply = |event: Event, mark| {
            if let Event::Edited(edit) = &event {
                let path = file_kinds::resolve(&edit.path, transcript.cwd.as_deref());
                if edits.len() < EDITS && edits.iter().all(|known| known.path != path) {
                    edits.push(Edit { path, change: edit.change.clone() });
                }
            }
            transcript.apply(event, mark);
        };
        let due = later.iter().take_while(|(_, mark)| is_due(mark)).count();
        later.drain(..due).for_each(|(event, mark)| apply(event, mark));
        let reached = records.read(u64::MAX, |event, mark| match later.is_empty() && is_due(&mark) {
            true => apply(event, mark),
            false => later.push_back((event, mark)),
        });
        self.fault = reached.as_ref().err().map(|error| format!("cannot be read: {error}"));
        due > 0 || matches!(reached, Ok(Reached::End))
    }

    /// Whether a teammate has work that is not in a report. Its parent does not record who wakes it.
    fn has_resumed(&self) -> bool {
        self.last_report.is_some_and(|report| self.transcript.last_record > report.at)
            && (self.transcript.turn == Turn::Open || !self.edits.is_empty())
    }

    /// Moves what only this transcript records to the parent: edits, test runs or the report.
    fn merge_into(&mut self, parent: &mut Transcript, outcome: &mut SubagentOutcome, mark: Mark) {
        let (edits, activity) = (take(&mut self.edits), take(&mut self.transcript.activity));
        for call in self.transcript.answered_in_terminal.drain(..) {
            parent.apply(Event::AnsweredInTerminal(call), mark);
        }
        if self.subagent.subagent.role == SubagentRole::Subagent {
            // The edit times come from the subagent's activity, because `mark` has only the time when it ended.
            let mut joined = take(&mut parent.activity);
            edits.into_iter().for_each(|edit| parent.apply(Event::Edited(edit), mark));
            joined.join(activity);
            parent.activity = joined;
            parent.changes.extend(take(&mut self.transcript.changes));
            return;
        }
        activity.runs.into_iter().for_each(|run| parent.activity.run(run));
        let is_silent = match &*outcome {
            SubagentOutcome::Reported(report) => report.is_empty(),
            other => *other == SubagentOutcome::Silent,
        };
        if let (true, Turn::Over(Ending::Finished), Some(message)) =
            (is_silent, &self.transcript.turn, &self.transcript.last_message)
        {
            *outcome = SubagentOutcome::Reported(message.text.clone());
        }
    }
}

impl Subagents {
    pub fn new(agent: Agent, parent: &Path) -> Self {
        Self { agent, parent: parent.to_owned(), folds: Vec::new(), workflows: Vec::new(), offset: 0 }
    }

    pub fn read_journals(&mut self) {
        self.workflows.iter_mut().filter(|workflow| workflow.is_running).for_each(Workflow::read);
    }

    /// Applies one of the parent's events, after what its workflows did before it.
    pub fn apply(&mut self, parent: &mut Transcript, event: Event, mark: Mark) {
        self.offset = mark.offset;
        for index in 0..self.workflows.len() {
            self.apply_journal(parent, index, mark, |at| at <= mark.at);
        }
        self.apply_in_order(parent, event, mark);
    }

    fn apply_in_order(&mut self, parent: &mut Transcript, mut event: Event, mark: Mark) {
        match &mut event {
            Event::SubagentEnded { id, outcome } => {
                self.end_workflow(parent, id, mark);
                self.end_subagent(parent, id, outcome, mark);
            }
            Event::SubagentDetached { call, id } => self.begin_workflow(parent, call, id),
            _ => {}
        }
        parent.apply(event, mark);
    }

    /// Applies the rest of the journals, reads the subagents' new records, and returns whether there were any.
    pub fn follow(&mut self, parent: &mut Transcript) -> bool {
        let mut has_changed = self.workflows.iter().any(|workflow| !workflow.later.is_empty());
        for index in 0..self.workflows.len() {
            self.apply_journal(parent, index, Mark { at: None, offset: self.offset }, |_| true);
        }
        self.open_running(parent, |_| true);
        for fold in &mut self.folds {
            has_changed |= fold.read(None);
            if fold.last_report.is_some() {
                parent.subagents.retain(|subagent| !fold.is_of(subagent));
                parent.subagents.extend(fold.has_resumed().then(|| fold.subagent.clone()));
            }
        }
        has_changed
    }

    /// The part of [`Self::follow`] that the parent's next records cannot change. They say where a teammate's work is cut.
    pub fn read_running(&mut self, parent: &Transcript) -> bool {
        let vendor = vendor(self.agent);
        let reports_once =
            |subagent: &RunningSubagent| !subagent.id.as_ref().is_some_and(|id| vendor.is_teammate(id));
        self.open_running(parent, reports_once);
        let running = self.folds.iter_mut().filter(|fold| reports_once(&fold.subagent));
        running.fold(false, |has_changed, fold| fold.read(None) | has_changed)
    }

    fn open_running(&mut self, parent: &Transcript, is_wanted: impl Fn(&RunningSubagent) -> bool) {
        self.folds
            .retain(|fold| fold.last_report.is_some() || parent.subagents.iter().any(|one| fold.is_of(one)));
        for subagent in parent.subagents.iter().filter(|subagent| is_wanted(subagent)) {
            if !self.folds.iter().any(|fold| fold.is_of(subagent)) {
                self.folds.extend(self.open(subagent));
            }
        }
    }

    pub fn has_idle_teammates(&self) -> bool {
        self.folds.iter().any(|fold| fold.last_report.is_some() && !fold.has_resumed())
    }

    pub fn tails(&self) -> impl Iterator<Item = &Tail> {
        let running = self.workflows.iter().filter(|workflow| workflow.is_running);
        let transcripts = self.folds.iter().flat_map(|fold| fold.records.tails());
        transcripts.chain(running.map(|workflow| workflow.journal.tail()))
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.folds.iter().flat_map(|fold| {
            fold.records.problems().chain(fold.fault.iter().map(|fault| Problem::new(fold.path(), fault)))
        })
    }

    fn open(&self, subagent: &RunningSubagent) -> Option<SubagentFold> {
        subagent.subagent.role.is_agent().then_some(())?;
        let path = vendor(self.agent).subagent_transcript(&self.parent, subagent)?;
        Some(SubagentFold {
            transcript: Transcript::default(),
            edits: Vec::new(),
            subagent: subagent.clone(),
            last_report: None,
            records: Records::new(self.agent, Tail::new(&path)),
            later: VecDeque::new(),
            fault: None,
        })
    }

    fn end_subagent(&mut self, parent: &mut Transcript, id: &str, outcome: &mut SubagentOutcome, mark: Mark) {
        let running = parent.subagents.iter().find(|subagent| subagent.is(id));
        let is_wanted = |fold: &SubagentFold| running.map_or(fold.subagent.is(id), |one| fold.is_of(one));
        let followed = self.folds.iter().position(is_wanted).map(|index| self.folds.remove(index));
        let Some(mut fold) = followed.or_else(|| self.open(running?)) else { return };
        let goes_on = vendor(self.agent).is_teammate(id) && matches!(outcome, SubagentOutcome::Reported(_));
        fold.read(mark.at.filter(|_| goes_on));
        fold.merge_into(parent, outcome, mark);
        if goes_on {
            // What a reviewer is asked next is not known, so it is no review, and its edits count.
            let subagent = Subagent { role: SubagentRole::Subagent, ..fold.subagent.subagent };
            fold.subagent = RunningSubagent { subagent, id: Some(id.to_owned()), began: mark.at };
            self.folds.push(SubagentFold { last_report: Some(mark), ..fold });
        }
    }

    fn begin_workflow(&mut self, parent: &Transcript, call: &str, id: &str) {
        let Some(task) = parent.subagents.iter().rfind(|task| task.subagent.call == call) else { return };
        let earlier = self.workflows.iter().position(|workflow| workflow.task.subagent.call == call);
        let earlier = earlier.map(|index| self.workflows.remove(index).journal);
        let open = || Saved::new(JournalOf(self.agent, self.parent.clone(), task.subagent.clone()));
        if let Some(journal) = earlier.or_else(open) {
            let task = RunningSubagent { id: Some(id.to_owned()), ..task.clone() };
            let mut workflow = Workflow { task, journal, later: VecDeque::new(), is_running: true };
            workflow.read();
            self.workflows.push(workflow);
        }
    }

    fn end_workflow(&mut self, parent: &mut Transcript, id: &str, mark: Mark) {
        let is_ending = |workflow: &Workflow| workflow.is_running && workflow.task.is(id);
        let Some(index) = self.workflows.iter().position(is_ending) else { return };
        let workflow = &mut self.workflows[index];
        workflow.read();
        workflow.is_running = false;
        workflow.later.extend(workflow.journal.end_running().into_iter().map(|event| (event, mark.at)));
        self.apply_journal(parent, index, mark, |_| true);
    }

    /// No event is dated before its workflow began, or after `now`, the parent's record that is being applied.
    fn apply_journal(
        &mut self,
        parent: &mut Transcript,
        index: usize,
        now: Mark,
        is_due: impl Fn(Option<Time>) -> bool,
    ) {
        while let Some((event, at)) = self.workflows[index].later.pop_front_if(|(_, at)| is_due(*at)) {
            let at = at.max(self.workflows[index].task.began);
            self.apply_in_order(
                parent,
                event,
                Mark { at: now.at.map_or(at, |now| at.min(Some(now))), ..now },
            );
        }
    }
}

impl Workflow {
    fn read(&mut self) {
        self.later.extend(self.journal.read());
    }
}
