//! The state of a session, built by applying its transcript's events in order.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::context::Usage;
use super::context_history::Trace;
use super::event::{Call, CallKind, Compaction, Edit, Ending, Event, Subagent, SubagentRole};
use super::name::Name;
use super::quota::QuotaWindow;
use super::rewind::RewindPoints;
use super::state::State;
use crate::domain::Time;
use crate::domain::evidence::activity::{Activity, SandboxExit, TestRun};
use crate::domain::evidence::publication::Publication;
use crate::domain::file_kinds::{self, FileKind};
use crate::domain::handoff::{self, Handoff};
use crate::domain::inbox::request::Question;
use crate::domain::plan::change_size::Changes;
use crate::domain::plan::checkpoint::{Ask, Settlement};
use crate::domain::plan::progress::Progress;
use crate::domain::plan::work::Works;
use crate::domain::plan::{End, Plan, PlanSource, PlanStatus};
use crate::domain::prose::{self, headline};
use crate::domain::review::SubagentOutcome;
use crate::domain::timeline::{EntryKind, Mark, Timeline};

/// How many offsets of conversation records are kept, so that the last one is known after a rewind.
const RECENT: usize = 300;
/// The most open calls or subagents that are tracked, since the end of some is never recorded.
const OPEN: usize = 128;
/// The most edited files that are counted.
const CODE_FILES: usize = 5_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Turn {
    #[default]
    NoneYet,
    Open,
    Over(Ending),
}

/// The agent's latest message, while nothing has followed it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastMessage {
    pub text: String,
    pub mark: Mark,
    /// Found when it is first wanted, because most messages are replaced before that.
    #[serde(skip)]
    question: OnceLock<Option<String>>,
}

impl PartialEq for LastMessage {
    fn eq(&self, other: &Self) -> bool {
        (&self.text, self.mark) == (&other.text, other.mark)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunningSubagent {
    pub subagent: Subagent,
    /// Set once the subagent has moved to the background.
    pub id: Option<String>,
    pub began: Option<Time>,
}

impl RunningSubagent {
    pub fn is(&self, id: &str) -> bool {
        self.id.as_deref().unwrap_or(&self.subagent.call) == id
    }
}

/// Questions that the agent asked without waiting for the answer, each with its id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NonBlockingQuestions {
    pub open: Vec<(String, Vec<Question>, Mark)>,
    /// Whether the next prompt replies to one of the open questions. Any other prompt closes them all.
    is_replying: bool,
}

/// When and where calls began. An agent records several calls at once, and then runs them one after another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallStarts {
    /// The start of the call that has just ended.
    ended: (Mark, Option<PathBuf>),
    /// The start of the call that is running, or that runs next.
    current: (Mark, Option<PathBuf>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub id: Option<String>,
    /// Where the session started. `cwd` changes with the session's shell.
    pub project: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    pub name: Name,
    pub mode: Option<String>,
    pub model_named: Option<Time>,

    pub turn: Turn,
    /// When the turn last began or ended.
    pub turn_changed: Option<Time>,
    /// When the conversation last went on in a new file. After a rewind, the earlier part ends with an old turn.
    pub branched: Option<Time>,
    pub last_record: Option<Time>,
    pub last_message: Option<LastMessage>,
    /// A question that was open when ostler sent the agent a notice. The notice does not answer it.
    pub unanswered: Option<LastMessage>,
    pub open_calls: Vec<(Call, Mark)>,
    /// The requests of the open calls that are checkpoint commands, by call id.
    pub asking: Vec<(String, Ask)>,
    pub aside: NonBlockingQuestions,
    /// The latest calls for which the user answered the agent's own dialog.
    pub answered_in_terminal: VecDeque<String>,
    pub plugins_reloaded: Option<Time>,
    /// When the agent will start a turn by itself, and when it scheduled that.
    pub wakeup: Option<(Time, Option<Time>)>,
    pub subagents: Vec<RunningSubagent>,
    /// Whether the last turn ended with subagents running. Their reports will start another turn.
    pub expects_subagents: bool,

    pub usage: Usage,
    pub trace: Trace,
    pub activity: Activity,
    pub changes: Changes,
    pub code_files: BTreeSet<PathBuf>,
    pub call_starts: CallStarts,
    pub handoff: Option<Handoff>,
    pub quota: Option<(Vec<QuotaWindow>, Option<Time>)>,
    pub works: Works,
    pub rewind_points: RewindPoints,
    /// How the turn that was undone had ended, and its last message.
    pub undone: Option<(Ending, Option<LastMessage>)>,
    pub timeline: Timeline,
    /// Offsets of the latest records that hold conversation.
    pub recent: VecDeque<u64>,
    /// The offsets of the branches that were left by a rewind.
    pub abandoned: Vec<std::ops::Range<u64>>,
}

impl Transcript {
    pub fn apply(&mut self, event: Event, mark: Mark) {
        self.last_record = self.last_record.max(mark.at);
        self.activity.began = self.activity.began.or(mark.at);
        self.name.apply(&event);
        let (works, timeline) = (&mut self.works, &mut self.timeline);
        match event {
            Event::Identified(id) => self.branched = self.id.replace(id).and(mark.at),
            Event::MovedTo(cwd) => {
                self.project.get_or_insert_with(|| cwd.clone());
                self.cwd = Some(cwd);
            }
            Event::OnBranch(branch) => {
                works.current.left_its_branch = works.current.opened_pull_request;
                self.handoff.take_if(|_| works.current.left_its_branch);
                self.branch = Some(branch);
            }

            Event::Model(model) => {
                self.usage.set_model(model);
                self.model_named = mark.at;
            }
            Event::Mode(mode) => self.mode = Some(mode),

            Event::Prompt(text) => self.prompt(&text, mark),
            Event::Queued(_) | Event::Commanded(_) | Event::Titled { .. } => {}
            Event::PluginsReloaded => self.plugins_reloaded = mark.at,
            Event::WakesAt(due) => self.wakeup = due.map(|due| (due, mark.at)),
            Event::Asked { id, questions } => {
                self.aside.open.truncate(OPEN);
                self.aside.open.insert(0, (id, questions, mark));
            }
            Event::Replied(id) => {
                self.aside.open.retain(|(asked, ..)| *asked != id);
                self.aside.is_replying = true;
            }
            Event::AnsweredInTerminal(call) => {
                self.answered_in_terminal.truncate(OPEN);
                self.answered_in_terminal.push_front(call);
            }
            Event::TurnBegan => {
                self.last_message = None;
                self.open_turn(mark);
            }
            Event::Said(text) => {
                works.on_message(&text);
                self.record_conversation(mark);
                self.last_message = Some(LastMessage { text, mark, question: OnceLock::new() });
            }
            Event::CallBegan(call) => self.begin_call(call, mark),
            Event::CallEnded { id, bytes } => {
                self.call_starts.ended =
                    std::mem::replace(&mut self.call_starts.current, (mark, self.cwd.clone()));
                if let Some(index) = self.open_calls.iter().position(|(call, _)| call.id == id) {
                    self.trace.record_result_size(self.open_calls.remove(index).0.label, bytes);
                }
            }
            Event::TurnEnded(ending) => self.end_turn(ending, mark),
            Event::RewindPoint => self.add_rewind_point(mark),
            Event::Rewound { points } => self.rewind(points, mark),
            Event::Undone => self.undo(),
            Event::Redone => self.redo(),

            Event::Used(tokens) => {
                let before = self.trace.grown;
                self.usage.set_used(tokens);
                self.trace.note(tokens, mark.at);
                self.handoff.iter_mut().for_each(|handoff| handoff.tokens_old += self.trace.grown - before);
            }
            Event::HandedOff(file) => {
                timeline.add(
                    mark,
                    EntryKind::Compaction,
                    format!("Left a handoff note in {}", file_kinds::name_of(&file)),
                );
                self.handoff = Some(Handoff {
                    file: file_kinds::resolve(&file, self.cwd.as_deref()),
                    at: mark.at,
                    tokens_old: 0,
                    compactions_since: 0,
                });
            }
            Event::Window(tokens) => self.usage.stated_window = Some(tokens),
            Event::Compacted(compaction) => self.compact(compaction, mark),
            Event::Cleared => {
                (self.usage.used, self.handoff) = (None, None);
                self.last_message = None;
                works.end_approval(End::Dropped);
                works.begin_next();
            }
            Event::Quota(windows) => self.quota = Some((windows, mark.at)),

            Event::SubagentBegan(subagent) => self.begin_subagent(subagent, mark),
            Event::SubagentDetached { call, id } => {
                works.current.rounds.detach(&call, &id);
                if let Some(running) = self
                    .subagents
                    .iter_mut()
                    .find(|running| running.id.is_none() && running.subagent.call == call)
                {
                    running.id = Some(id);
                }
            }
            Event::SubagentEnded { id, outcome } => self.end_subagent(&id, &outcome, mark),

            Event::PlanModeEntered => {
                self.mode = Some("plan".to_owned());
                works.enter_plan_mode(mark, timeline);
            }
            Event::PlanModeLeft => self.mode = self.mode.take().filter(|mode| mode != "plan"),
            Event::PlanProposed(text) => {
                let call = self
                    .open_calls
                    .last()
                    .filter(|(call, _)| call.kind == CallKind::Plan)
                    .map(|(call, _)| call.id.clone());
                works.propose_plan(
                    Plan::pending(prose::title(&text), PlanSource::Record(mark.offset), call, mark),
                    mark,
                    timeline,
                );
                self.record_conversation(mark);
            }
            Event::PlanKeptIn(path) => {
                works.current.plans.last_mut().into_iter().for_each(|plan| plan.file = Some(path.clone()))
            }
            Event::PlanAllowedByHook => works.allow_plan_by_hook(),
            Event::Asking { call, ask } => {
                self.asking
                    .retain(|(earlier, _)| self.open_calls.iter().any(|(open, _)| open.id == *earlier));
                self.asking.push((call, ask.resolved(self.cwd.as_deref())));
            }
            Event::Submitted { call, ask } => {
                works.submit(call, ask.resolved(self.cwd.as_deref()), mark, timeline)
            }
            Event::Settled(settlement) => works.settle(settlement, mark, timeline),
            Event::Reported(report) => works.report(&report, mark, timeline),
            // These events come from the agent's own plan dialog, so they do not apply to a checkpoint command's plan.
            Event::PlanApproved(None) | Event::PlanRejected | Event::PlanAnswered
                if works.open_checkpoint().is_some() => {}
            Event::PlanApproved(Some(text)) => {
                works.approve_text(prose::title(&text), PlanSource::Record(mark.offset), mark, timeline)
            }
            Event::PlanFileApproved { path, title } => {
                works.approve_text(
                    title.unwrap_or_else(|| file_kinds::name_of(&path)),
                    PlanSource::File(path),
                    mark,
                    timeline,
                );
            }
            Event::PlanApproved(None) => works.answer_plan(PlanStatus::Approved, mark, timeline),
            Event::PlanRejected => works.answer_plan(PlanStatus::Rejected, mark, timeline),
            Event::PlanAnswered => works.answer_plan(PlanStatus::Answered, mark, timeline),
            // The code that reads the files loads the earlier transcript and calls `inherit`.
            Event::ContinuedFrom(_) => {}
            Event::ReviewRequested(name) => works.request_review(&name, mark, timeline),
            Event::Edited(edit) => self.edit(edit, mark),
            Event::SkillLoaded(text) => works.on_skill_text(&text, timeline),
            Event::TasksChanged(change) => works.tasks.apply(change),
            Event::LinesChanged { path, added, removed } => {
                if self.kind_of(&file_kinds::resolve(&path, self.cwd.as_deref())) == FileKind::Code {
                    self.changes.extend(Changes { added, removed, ..Changes::default() });
                }
            }
            Event::Committed(commits) => {
                self.changes.extend(Changes { commits, is_committed: true, ..Changes::default() })
            }
            Event::Tested(run) => self.record_test_run(*run, mark),
            Event::Removed(path) => {
                let mark = self.activity.follow_clock(mark);
                self.activity.remove(file_kinds::resolve(&path, self.cwd.as_deref()), mark)
            }
            Event::SandboxExited => {
                if let Some((folder, at)) = self.cwd.clone().zip(mark.at) {
                    self.activity.exit_sandbox(SandboxExit { folder, at })
                }
            }
            Event::Pushed(command) => self.activity.push(command),
            Event::PublishAttempted { what, has_failed } => self.activity.attempt(what, mark, has_failed),
            Event::PullRequestOpened { url } => {
                self.activity.attempt(Publication::PullRequest, mark, false);
                works.open_pull_request(url, mark, timeline);
                self.activity.opened_pull_request = mark.at;
            }
        }
    }

    /// Takes over the work that `earlier` had planned.
    pub fn inherit(&mut self, earlier: Self) {
        if self.works == Works::default() {
            (self.works.current, self.handoff) = (earlier.works.current, earlier.handoff);
            self.works
                .current
                .plans
                .iter_mut()
                .for_each(|plan| plan.origin = plan.origin.take().or(earlier.id.clone()));
            self.handoff.iter_mut().for_each(|handoff| handoff.compactions_since += 1);
            self.name.inherit(earlier.name);
            (self.works.tasks, self.changes) = (earlier.works.tasks, earlier.changes);
            self.code_files = earlier.code_files;
            self.works.give_up_reviews(None);
            self.activity.join(earlier.activity);
        }
    }

    /// The plan that the session ended on, if its dialog was closed with no approval and nothing followed.
    pub fn plan_left_open(&self) -> Option<&Plan> {
        let plan = self.works.current.plans.last()?;
        let last = self.timeline.entries().rfind(|entry| entry.kind != EntryKind::Interrupt)?;
        let is_open = matches!(plan.status, PlanStatus::Pending | PlanStatus::Rejected);
        (is_open && matches!(plan.source, PlanSource::Record(_)) && last.kind == EntryKind::Approval)
            .then_some(plan)
    }

    /// What the last message asks of the user, if nothing has followed it.
    pub fn question(&self) -> Option<String> {
        let LastMessage { text, question, .. } = self.last_message.as_ref()?;
        question.get_or_init(|| prose::question(text)).clone()
    }

    /// The subagents that can still be running in a process that began at `since`.
    pub fn subagents_since(&self, since: Option<Time>) -> impl Iterator<Item = &RunningSubagent> {
        self.subagents.iter().filter(move |subagent| subagent.began >= since)
    }

    /// The work's progress, given the state and what running subagents have edited so far.
    pub fn progress(
        &self,
        state: State,
        process_began: Option<Time>,
        edits: impl Iterator<Item = Edit>,
    ) -> Progress {
        let mut now = Self {
            works: self.works.clone(),
            project: self.project.clone(),
            mode: self.mode.clone(),
            ..Self::default()
        };
        if state.is_in_turn() {
            if process_began.is_some() {
                now.works.give_up_reviews(process_began);
            }
            edits.for_each(|edit| now.edit(edit, Mark::default()));
            for (call, ask) in self.open_asks() {
                now.works.submit(call.clone(), ask.clone(), Mark::default(), &mut now.timeline);
            }
        } else {
            if self.turn == Turn::Open {
                now.last_message.clone_from(&self.last_message);
                now.record_last_message(Mark::default());
            }
            now.works.give_up_reviews(None);
        }
        let mut progress =
            Progress::of(&now.works, self.usage.compactions, self.handoff.clone(), state.is_in_turn());
        progress.has_run_tests = !self.activity.runs.is_empty();
        progress.changes = Changes { files: self.code_files.len(), ..self.changes };
        progress
    }

    /// The checkpoint commands that have been called and have no result yet.
    pub fn open_asks(&self) -> impl Iterator<Item = &(String, Ask)> {
        self.asking.iter().filter(|(call, _)| self.open_calls.iter().any(|(open, _)| open.id == *call))
    }

    pub fn in_plan_mode(&self) -> bool {
        self.mode.as_deref() == Some("plan")
    }

    /// Whether the part of the file read so far is enough for a row, which needs context usage and the turn's state.
    pub fn has_enough_for_row(&self) -> bool {
        (self.usage.used.is_some() || self.usage.compactions > 0) && self.turn != Turn::NoneYet
    }

    fn open_turn(&mut self, mark: Mark) {
        if self.turn != Turn::Open {
            (self.turn, self.turn_changed, self.undone) = (Turn::Open, mark.at, None);
        }
    }

    fn record_conversation(&mut self, mark: Mark) {
        self.open_turn(mark);
        if self.recent.back() != Some(&mark.offset) {
            if self.recent.len() == RECENT {
                self.recent.pop_front();
            }
            self.recent.push_back(mark.offset);
        }
    }

    fn prompt(&mut self, text: &str, mark: Mark) {
        // Older agent versions do not record the end of a turn.
        if let Some(last) = &self.last_message {
            self.end_turn(Ending::Finished, last.mark);
        }
        if !std::mem::take(&mut self.aside.is_replying) {
            self.aside.open.clear();
        }
        let is_notice = text.trim_start().starts_with(handoff::NOTICE);
        let open = self.last_message.as_ref().filter(|_| is_notice && self.question().is_some()).cloned();
        self.unanswered = open.or(self.unanswered.take()).filter(|_| is_notice);
        match Settlement::opening(text) {
            Some(settlement) => self.works.settle(settlement, mark, &mut self.timeline),
            None if let Some(notice) = text.trim_start().strip_prefix(handoff::NOTICE) => {
                self.timeline.add(mark, EntryKind::Compaction, headline(notice))
            }
            None => {
                self.timeline.add(mark, EntryKind::Prompt, headline(text));
                self.works.answer_in_prose(text, mark, &mut self.timeline);
            }
        }
        self.works.close_round(None, mark, &mut self.timeline);
        self.works.on_prompt(text, mark);
        self.last_message = None;
        self.open_calls.clear();
        self.record_conversation(mark);
    }

    fn begin_call(&mut self, call: Call, mark: Mark) {
        if call.kind == CallKind::Question {
            self.timeline.add(mark, EntryKind::Question, call.label.clone());
        }
        self.record_conversation(mark);
        self.last_message = None;
        if self.open_calls.is_empty() {
            self.call_starts.current = (mark, self.cwd.clone());
        }
        if self.open_calls.len() == OPEN {
            self.open_calls.remove(0);
        }
        self.open_calls.push((call, mark));
    }

    /// Uses the folder in which the call began, because its result's record has the folder after the call's `cd`.
    fn record_test_run(&mut self, mut run: TestRun, mark: Mark) {
        let (began, cwd) = match &self.call_starts {
            CallStarts { ended, current } if current.0 == mark => ended.clone(),
            CallStarts { current, .. } if !self.open_calls.is_empty() => current.clone(),
            _ => (mark, self.cwd.clone()),
        };
        for scope in &mut run.scopes {
            scope.folder = file_kinds::resolve(&scope.folder, cwd.as_deref().or(self.cwd.as_deref()));
        }
        let began = if run.began.at.is_some() { run.began } else { began };
        let in_order = if run.task.is_none() { self.activity.follow_clock(mark) } else { mark };
        // A pass keeps its own time, because a later one would let it outrank a change or a failure.
        let mark = if run.has_passed() { mark } else { in_order };
        self.activity.run(TestRun { began, at: mark.at, offset: mark.offset, ..run });
    }

    fn end_turn(&mut self, ending: Ending, mark: Mark) {
        // A failed or interrupted turn is often followed by the ordinary closing record.
        if ending == Ending::Finished && matches!(self.turn, Turn::Over(_)) {
            return;
        }
        match &ending {
            Ending::Finished => {
                self.record_last_message(mark);
                self.last_message =
                    self.unanswered.take().filter(|_| self.question().is_none()).or(self.last_message.take());
            }
            Ending::Interrupted => self.timeline.add(mark, EntryKind::Interrupt, "Interrupted"),
            Ending::Failed(message) => {
                self.timeline.add(mark, EntryKind::Failure, message.clone());
                self.record_conversation(mark);
            }
        }
        if ending != Ending::Finished {
            self.last_message = None;
            self.works.close_round(None, mark, &mut self.timeline);
        }
        let in_foreground: Vec<String> = self
            .subagents
            .iter()
            .filter(|one| one.id.is_none())
            .map(|one| one.subagent.call.clone())
            .collect();
        for call in in_foreground {
            self.end_subagent(&call, &SubagentOutcome::Silent, mark);
        }
        self.expects_subagents = !self.subagents.is_empty();
        self.open_calls.clear();
        (self.turn, self.turn_changed) = (Turn::Over(ending), mark.at.or(self.last_record));
    }

    fn record_last_message(&mut self, mark: Mark) {
        // A turn may end with a record that has no time, and the timeline is ordered by time.
        let mark = Mark { at: mark.at.or(self.last_record), ..mark };
        let text = self.last_message.as_ref().map_or("", |last| &last.text);
        // The agent may answer a request for a review only once its subagents have reported.
        let has_delegated = self.subagents.iter().any(|running| running.subagent.role.is_agent());
        if !(has_delegated && self.works.awaits_informal_review()) {
            self.works.close_round(Some(text), mark, &mut self.timeline);
        }
        if let Some(question) = self.question()
            && (self.in_plan_mode() || !self.works.ask_in_prose(mark, &mut self.timeline))
        {
            self.timeline.add_once(mark, EntryKind::Question, question);
        }
    }

    fn compact(&mut self, compaction: Compaction, mark: Mark) {
        let text = match compaction.before.or(self.usage.used) {
            Some(before) => format!("Compacted at {}k tokens", before / 1000),
            None => "Compacted".to_owned(),
        };
        self.timeline.add(mark, EntryKind::Compaction, text);
        self.usage.compact(compaction);
        self.trace.compact(compaction.after, mark.at);
        self.handoff.iter_mut().for_each(|handoff| handoff.compactions_since += 1);
    }

    fn begin_subagent(&mut self, subagent: Subagent, mark: Mark) {
        match &subagent.role {
            SubagentRole::Reviewer { batch } => {
                self.works.launch_reviewer(batch, &subagent.call, &subagent.label, mark, &mut self.timeline);
            }
            SubagentRole::Subagent => {
                self.timeline.add(mark, EntryKind::Subagent, subagent.label.clone());
                if !self.in_plan_mode() {
                    self.works.on_subagent(&subagent.label);
                }
            }
            SubagentRole::Command | SubagentRole::Terminal => {}
        }
        if self.subagents.len() == OPEN {
            self.subagents.remove(0);
        }
        self.subagents.push(RunningSubagent { subagent, id: None, began: mark.at });
    }

    fn end_subagent(&mut self, id: &str, outcome: &SubagentOutcome, mark: Mark) {
        if let Some(index) = self.subagents.iter().position(|subagent| subagent.is(id)) {
            self.subagents.remove(index);
        }
        self.works.end_reviewer(id, outcome, mark, &mut self.timeline);
    }

    fn kind_of(&self, path: &Path) -> FileKind {
        match self.works.is_plan_file(path) {
            true => FileKind::Plan,
            false => file_kinds::classify(path, self.project.as_deref(), self.in_plan_mode()),
        }
    }

    fn edit(&mut self, edit: Edit, mark: Mark) {
        let path = file_kinds::resolve(&edit.path, self.cwd.as_deref());
        let in_order = self.activity.follow_clock(mark);
        self.activity.edit(path.clone(), in_order);
        match self.kind_of(&path) {
            FileKind::Plan => self.works.edit_plan(path, edit.change, mark, &mut self.timeline),
            FileKind::Code => {
                self.works.edit_code(&path, mark, &mut self.timeline);
                self.changes.is_committed = false;
                if self.code_files.len() < CODE_FILES {
                    self.code_files.insert(path);
                }
            }
            FileKind::Scratch => {}
        }
    }
}
