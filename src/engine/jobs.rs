//! The slow work that a step hands to its caller: other programs, whole trees and waits for locks.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use strum::IntoStaticStr;

use super::alerts::{self, redaction::Outgoing};
use super::evidence::EvidenceInputs;
use super::evidence::source_checks::{Checked, SourceCheck};
use super::inbox::answering::Outbound;
use super::instructions::{self, LoadedStack, projects};
use super::lifecycle::launches::{LaunchEnd, LaunchStep, Progress};
use super::lifecycle::{lost_sessions, naming, new_session, restarts, restoration};
use super::pull_requests::{PullTask, Resumption};
use super::review::{ReviewDone, ReviewTask};
use super::sessions::open_pane;
use super::sessions::user_location::{self, UserLocation};
use super::verify::job::{VerifyDone, VerifyTask};
use super::worktrees::{WorktreeResult, WorktreeTask};
use super::{Context, Effect, RunMode, conversation, history, live, maintenance};
use crate::agents::{Contact, Receipt, vendor};
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::evidence::Evidence;
use crate::domain::history::{PastSession, SearchResults};
use crate::domain::identity::{Agent, SessionKey};
use crate::domain::inbox::alert::Channel;
use crate::domain::inbox::decision::DecisionId;
use crate::domain::launch::{Launch, PaneAddress, Start};
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::index::IndexSnapshot;
use crate::instructions::stack::Stack;
use crate::protocol::instructions::{InstructionsCommand, StackKey};
use crate::protocol::{Alert, Failure, Outcome, Reply, RequestId, Update};
use crate::setup;
use crate::system::git::Checkout;

/// A task, with a copy of what the engine knew when it started the task.
pub struct Job {
    pub task: Task,
    request: Option<RequestId>,
    config: EngineConfig,
    mode: RunMode,
    now: Time,
    snapshot: Option<Arc<Snapshot>>,
}

#[derive(IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Task {
    RunAlertCommand(Outgoing),
    Notify(Outgoing),
    Deliver(u64, Outbound),
    Steer(super::steering::Task),
    Launch(u64, LaunchStep),
    FinishLaunch(LaunchEnd),
    Rename(Box<naming::Rename>),
    ReadIssues(new_session::IssueQuery),
    ProposeResuming(Vec<PastSession>),
    ProposeContinuing(Box<Session>, Contact, Start),
    OpenSession(Agent, Contact),
    OpenPane(PaneAddress),
    SetUp,
    ChangeInstructions(InstructionsCommand, Option<StackKey>),
    Recover,
    LoadInstructions(StackKey, Option<Arc<IndexSnapshot>>),
    MeasureProjects(projects::Measurements, Option<Arc<IndexSnapshot>>),
    LocateUser(SessionKey, Contact),
    CheckPlanDialog(DecisionId, Agent, Contact),
    ReadBranch(PathBuf),
    PullRequests(Box<PullTask>),
    Review(ReviewTask),
    GatherEvidence(SessionKey, Box<EvidenceInputs>),
    CheckSources(SourceCheck),
    Verify(VerifyTask),
    ReadConversation(Box<conversation::Read>),
    CaptureScreen(Box<live::Capture>),
    PassKeys(Box<live::Passing>),
    IndexHistory,
    SearchHistory(history::Search),
    Worktrees(WorktreeTask),
    RestoreWorktree(Box<Launch>),
    FindLostSessions(lost_sessions::Suspects),
    Purge,
}

pub enum Done {
    Reply(Option<RequestId>, Reply),
    Alerted {
        channel: Channel,
        fault: Option<String>,
        fallback: Option<Alert>,
    },
    Delivered(u64, Result<Receipt, Failure>),
    Steered(super::steering::Done),
    LaunchProgress(u64, Progress),
    InstructionsChanged(Vec<Update>),
    InstructionsLoaded(StackKey, Option<Box<(Stack, LoadedStack)>>),
    ProjectsMeasured(Result<Box<projects::Batch>, String>),
    UserLocated(SessionKey, UserLocation),
    CheckedDialog {
        card: DecisionId,
        may_be_open: bool,
    },
    Branch(PathBuf, Option<String>),
    /// A round of fetching has ended. It holds a fault if the user has not been told of that yet.
    PullRequestsFetched(Option<String>),
    ResumeForPullRequest(Resumption),
    Review(ReviewDone),
    EvidenceGathered(SessionKey, Arc<Evidence>),
    SourcesChecked(Vec<Checked>),
    Verify(VerifyDone),
    ConversationRead(Box<conversation::Loaded>),
    ScreenCaptured(Box<live::Captured>),
    KeysPassed(Result<(), Failure>),
    Indexed(Result<IndexSnapshot, String>),
    Found {
        findings: SearchResults,
        is_index_stale: bool,
    },
    Lost(Vec<PastSession>),
    Worktrees(WorktreeResult),
    WorktreeRestored(Option<RequestId>, Box<Launch>),
    Nothing,
}

impl Context {
    pub fn job(&self, task: Task) -> Effect {
        let Self { request, mode, now, .. } = *self;
        let (config, snapshot) = (self.config.clone(), self.published.clone());
        Effect::Run(Box::new(Job { task, request, config, mode, now, snapshot }))
    }
}

impl Job {
    pub fn name(&self) -> &'static str {
        (&self.task).into()
    }

    /// Whether the job only gathers what is shown, so that it can be cancelled at any moment.
    pub fn is_background(&self) -> bool {
        use Task::*;
        if let PullRequests(task) = &self.task {
            return task.is_background();
        }
        matches!(
            self.task,
            LoadInstructions(..)
                | MeasureProjects(..)
                | LocateUser(..)
                | CheckPlanDialog(..)
                | ReadBranch(_)
                | Review(_)
                | GatherEvidence(..)
                | CheckSources(_)
                | Verify(_)
                | ReadConversation(_)
                | CaptureScreen(_)
                | IndexHistory
                | SearchHistory(_)
                | Worktrees(WorktreeTask::List(_) | WorktreeTask::Measure(_) | WorktreeTask::Propose(..))
                | ReadIssues(_)
                | FindLostSessions(_)
                | Purge
        )
    }

    /// This is longer than the timeouts of the programs that the job runs, which give a better message.
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(match self.task {
            Task::Verify(ref task) => task.timeout().as_secs(),
            Task::Review(ref task) => task.timeout_seconds(),
            Task::LocateUser(..) | Task::CheckPlanDialog(..) | Task::ReadBranch(_) => 10,
            Task::PullRequests(_) => 600,
            Task::Launch(..) | Task::GatherEvidence(..) | Task::IndexHistory | Task::Purge => 600,
            Task::Worktrees(_) | Task::RestoreWorktree(_) => 3_600,
            _ => 90,
        })
    }

    pub fn run(&self) -> Done {
        let cx = &mut Context::new(self.config.clone(), self.mode, self.snapshot.clone());
        (cx.request, cx.now) = (self.request, self.now);
        let (here, request) = (&self.config.terminal_info, self.request);
        let reply = |result: anyhow::Result<Outcome>| Done::Reply(request, result.map_err(Failure::from));
        match &self.task {
            Task::RunAlertCommand(alert) => alerts::run_command(cx, alert),
            Task::Notify(alert) => alerts::notify(cx, alert),
            Task::Deliver(id, outbound) => Done::Delivered(*id, outbound.deliver(cx)),
            Task::Steer(task) => Done::Steered(task.run(cx)),
            Task::Launch(id, step) => {
                Done::LaunchProgress(*id, step.run(cx).unwrap_or_else(|error| Progress::Failed(error.into())))
            }
            Task::FinishLaunch(end) => end.run(cx),
            Task::Rename(rename) => reply(Ok(rename.run(cx))),
            Task::ReadIssues(query) => reply(Ok(query.run(&self.config))),
            Task::ProposeResuming(sessions) => reply(Ok(restarts::propose_for_past(cx, sessions))),
            Task::ProposeContinuing(session, to, start) => {
                let proposal =
                    restarts::propose(session, Some(to), to.live.flags.clone(), start.clone(), &cx.config);
                reply(Ok(Outcome::Proposed(vec![proposal])))
            }
            Task::OpenSession(agent, to) => reply(open_pane::go(*agent, to, here)),
            Task::OpenPane(address) => reply(open_pane::go_to_pane(address, here)),
            Task::SetUp => reply(set_up(&cx.config)),
            Task::PullRequests(task) => task.run(cx),
            Task::ChangeInstructions(command, shown) => {
                Done::InstructionsChanged(instructions::change(cx, command, shown.as_ref()))
            }
            Task::Recover => maintenance::recover(cx),
            Task::LoadInstructions(key, index) => {
                let loaded = instructions::loading::load_for_display(cx, key, index.as_deref());
                Done::InstructionsLoaded(key.clone(), Some(Box::new(loaded)))
            }
            Task::MeasureProjects(known, index) => {
                cx.store.refresh_connection(cx.now);
                Done::ProjectsMeasured(Ok(Box::new(projects::measure_batch(cx, known, index.as_deref()))))
            }
            Task::LocateUser(key, to) => {
                Done::UserLocated(key.clone(), user_location::locate(key, to, self.now))
            }
            Task::CheckPlanDialog(card, agent, to) => Done::CheckedDialog {
                card: card.clone(),
                may_be_open: vendor(*agent).may_show_plan_dialog(to),
            },
            Task::ReadBranch(folder) => Done::Branch(
                folder.clone(),
                Checkout::containing(folder).and_then(|checkout| checkout.branch()),
            ),
            Task::GatherEvidence(key, inputs) => {
                Done::EvidenceGathered(key.clone(), Arc::new(inputs.gather()))
            }
            Task::Review(task) => Done::Review(task.run(cx)),
            Task::CheckSources(check) => Done::SourcesChecked(check.run()),
            Task::Verify(task) => Done::Verify(task.run(cx)),
            Task::ReadConversation(read) => Done::ConversationRead(Box::new(read.run())),
            Task::CaptureScreen(capture) => Done::ScreenCaptured(Box::new(capture.run())),
            Task::PassKeys(passing) => Done::KeysPassed(passing.run(cx).map_err(Failure::from)),
            Task::IndexHistory => {
                Done::Indexed(history::index_slice(cx).map_err(|error| format!("{error:#}")))
            }
            Task::SearchHistory(search) => search.run(cx),
            Task::Worktrees(task) => task.run(cx),
            Task::RestoreWorktree(launch) => restoration::run(cx, launch),
            Task::FindLostSessions(suspects) => Done::Lost(lost_sessions::search(suspects)),
            Task::Purge => maintenance::purge(cx),
        }
    }

    /// The result to assume when the job has panicked or missed its deadline. What it did is then unknown.
    pub(super) fn failed(&self, reason: String) -> Done {
        let (failure, fault) = (Failure::unconfirmed(&reason), Some(reason.clone()));
        match &self.task {
            Task::RunAlertCommand(_) => Done::Alerted { channel: Channel::Command, fault, fallback: None },
            Task::Notify(_) => Done::Alerted { channel: Channel::Notify, fault, fallback: None },
            Task::Deliver(id, _) => Done::Delivered(*id, Err(failure)),
            Task::Steer(task) => Done::Steered(task.failed(failure)),
            Task::Launch(id, _) => Done::LaunchProgress(*id, Progress::Failed(failure)),
            Task::FinishLaunch(end) => Done::Reply(end.request, Err(failure)),
            Task::ReadIssues(query) => Done::Reply(self.request, Ok(query.failed(reason))),
            Task::ProposeResuming(_)
            | Task::ProposeContinuing(..)
            | Task::OpenSession(..)
            | Task::OpenPane(_)
            | Task::Rename(_)
            | Task::PullRequests(_)
            | Task::RestoreWorktree(_)
            | Task::SetUp => Done::Reply(self.request, Err(failure)),
            Task::ChangeInstructions(..) => {
                Done::InstructionsChanged(vec![Update::Reply(self.request, Err(failure))])
            }
            Task::LoadInstructions(key, _) => Done::InstructionsLoaded(key.clone(), None),
            Task::MeasureProjects(..) => Done::ProjectsMeasured(Err(reason)),
            Task::LocateUser(key, _) => Done::UserLocated(key.clone(), UserLocation::Elsewhere),
            Task::CheckPlanDialog(card, ..) => Done::CheckedDialog { card: card.clone(), may_be_open: true },
            Task::ReadBranch(folder) => Done::Branch(folder.clone(), None),
            Task::GatherEvidence(key, inputs) => {
                Done::EvidenceGathered(key.clone(), Arc::new(inputs.failed(reason)))
            }
            Task::Review(task) => Done::Review(task.failed(reason)),
            Task::CheckSources(check) => Done::SourcesChecked(check.failed()),
            Task::Verify(task) => Done::Verify(task.failed(reason)),
            Task::ReadConversation(read) => Done::ConversationRead(Box::new(read.failed(&reason))),
            Task::CaptureScreen(capture) => Done::ScreenCaptured(Box::new(capture.failed(reason))),
            Task::PassKeys(_) => Done::KeysPassed(Err(failure)),
            Task::IndexHistory => Done::Indexed(Err(reason)),
            Task::Worktrees(task) => task.failed(self.request, reason),
            Task::SearchHistory(search) => Done::Found {
                findings: SearchResults { query: search.query.clone(), fault, ..SearchResults::default() },
                is_index_stale: false,
            },
            Task::FindLostSessions(_) | Task::Recover | Task::Purge => Done::Nothing,
        }
    }
}

fn set_up(config: &EngineConfig) -> anyhow::Result<Outcome> {
    setup::apply(&setup::installation(config)?, &config.user_home)?;
    Ok(Outcome::Done("Set up. Sessions that start from now on can be answered here".to_owned()))
}
