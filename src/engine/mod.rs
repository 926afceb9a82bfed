//! The engine: reads the agents' state, publishes snapshots and runs commands.
//!
//! [`Engine::step`] is synchronous and takes the time as an argument. `runtime/` runs it with watchers
//! and timers, and [`oneshot`] runs it to completion for one-shot commands.

mod alerts;
mod commands;
mod comments;
mod conversation;
mod cycles;
mod evidence;
mod history;
mod idle;
mod inbox;
mod instructions;
mod jobs;
mod lifecycle;
mod live;
mod maintenance;
pub mod oneshot;
mod plan;
mod pull_requests;
mod quota;
mod review;
mod reviewer_tokens;
mod sessions;
mod steering;
mod store_handle;
mod unsaved_text;
mod verify;
mod worktrees;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use chrono::TimeDelta;
use sessions::reader::Reader;

use crate::agents::Feed;
use crate::agents::flags::split_command;
use crate::config::{EngineConfig, Environment};
use crate::domain::Time;
use crate::domain::identity::{Agent, Home, SessionKey};
use crate::domain::problem::Problem;
use crate::domain::session::{Session, drop_superseded};
use crate::domain::snapshot::Snapshot;
use crate::protocol::{Failure, Outcome, Reply, Request, RequestId, Update};
use crate::setup;
use crate::store::Folder;
use crate::store::requests::RequestRow;
use crate::system::files::MB;
use crate::text::units::tilde;
pub use alerts::redaction::redact_problem;
pub use commands::agent_sign;
use instructions::InstructionFiles;
pub use jobs::{Done, Job, Task};
pub use lifecycle::takeover;
use sessions::detail::Selection;
use sessions::tracked::Tracked;
use store_handle::StoreHandle;
pub use verify::job::VerifyDone;

/// The bytes of backlog read in one step. The limit keeps updates of other sessions from being delayed.
const SLICE: u64 = 8 * MB;

/// How often a pending delivery is checked, in addition to whenever a file changes.
const DELIVERY_INTERVAL: TimeDelta = TimeDelta::milliseconds(200);

/// How long a failed job is shown as a problem.
const FAILURE_DURATION: TimeDelta = TimeDelta::minutes(10);

/// The kind of process that the engine runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunMode {
    /// A one-shot command, which sends no alerts.
    Once,
    Dashboard,
    Watch {
        has_terminal: bool,
    },
}

pub enum Input {
    /// Poll everything.
    Tick,
    /// Look only at what no watcher reports, and ask for a tick if one is needed.
    IdleCheck,
    Changed(Vec<PathBuf>),
    /// Read more of the transcripts that have a backlog.
    Continue,
    Request(Request),
    /// The decisions and quotas of the other machines, for their alerts.
    OnHosts(Arc<Snapshot>),
    Done(Done),
    /// The job panicked or missed its deadline, for this reason.
    Failed(Arc<Job>, String),
}

impl From<Request> for Input {
    fn from(request: Request) -> Self {
        Self::Request(request)
    }
}

pub enum Effect {
    Update(Update),
    /// Send [`Input::Changed`] for files in these folders.
    Watch(BTreeSet<PathBuf>),
    /// Run this feed, and send [`Input::Tick`] whenever it has an update.
    Listen(Box<dyn Feed>),
    /// Send [`Input::Continue`] when there is nothing else to do.
    Continue,
    /// Send [`Input::Tick`] no later than this.
    WakeAt(Time),
    /// Run this job without blocking the engine, and send [`Input::Done`] or [`Input::Failed`].
    Run(Box<Job>),
}

impl Effect {
    fn reply(request: Option<RequestId>, reply: Reply) -> Self {
        let failure = reply.as_ref().err().map(|failure| <&str>::from(&failure.kind));
        tracing::info!(request = request.map(|id| id.0), failure, "reply");
        Self::Update(Update::Reply(request, reply))
    }
}

/// What every feature is given. With a shared reference to it, a feature can read the store but not write.
pub(crate) struct Context {
    config: EngineConfig,
    mode: RunMode,
    wanted_tests: evidence::test_status::Wanted,
    store: StoreHandle,
    unstored: unsaved_text::Unstored,
    sessions: BTreeMap<SessionKey, Tracked>,
    /// When the plugin was installed in each home that has it.
    installed: BTreeMap<Home, Time>,
    published: Option<Arc<Snapshot>>,
    now: Time,
    /// The request whose command is being run.
    request: Option<RequestId>,
}

impl Context {
    fn new(config: EngineConfig, mode: RunMode, published: Option<Arc<Snapshot>>) -> Self {
        let store = StoreHandle::new(Folder(config.state.clone()));
        let (wanted_tests, unstored, sessions, installed, now, request) = Default::default();
        Self { config, mode, wanted_tests, store, unstored, sessions, installed, published, now, request }
    }

    fn done(&self, report: impl Into<String>) -> Result<Vec<Effect>> {
        Ok(vec![Effect::reply(self.request, Ok(Outcome::Done(report.into())))])
    }

    /// Runs a later step of a command, whose outcome goes to the same request.
    fn for_request(
        &mut self,
        request: Option<RequestId>,
        step: impl FnOnce(&mut Self) -> Result<Vec<Effect>>,
    ) -> Vec<Effect> {
        self.request = request;
        let effects = step(self).unwrap_or_else(|error| vec![Effect::reply(request, Err(error.into()))]);
        self.request = None;
        effects
    }

    /// The agent's configured program, with any wrapper but without the agent's options.
    fn agent_program(&self, agent: Agent) -> &[String] {
        self.config
            .commands
            .get(&agent)
            .map(|(command, _)| split_command(agent, command).0)
            .unwrap_or_default()
    }

    /// Whether the agent uses this home when no variable names one.
    fn is_default_home(&self, home: &Home) -> bool {
        home.path == Environment::at(&self.config.user_home).agent_home(home.agent)
    }

    /// A path for a message, with `~` for the user's home folder.
    fn display_path(&self, path: &Path) -> String {
        tilde(path, &self.config.user_home)
    }

    fn reader(&self, session: &SessionKey) -> Option<&Reader> {
        self.sessions.get(session)?.reader()
    }

    fn snapshot(&self) -> Arc<Snapshot> {
        self.published.clone().unwrap_or_default()
    }
}

pub struct Engine {
    cx: Context,
    features: Features,
}

/// Each feature owns its state and sees no other's, so these methods pass on what one needs from another.
#[derive(Default)]
struct Features {
    scanner: sessions::Scanner,
    branches: sessions::git_branch::Branches,
    pull_requests: pull_requests::PullRequests,
    selection: Option<Selection>,
    conversation: conversation::ConversationReader,
    live: live::Live,
    decisions: inbox::Decisions,
    outbox: inbox::Outbox,
    steering: steering::Steering,
    presence: inbox::dashboard_presence::Presence,
    dialog_checks: inbox::plan_dialogs::Checks,
    plans: plan::Plans,
    gates: plan::gate_status::Gates,
    reviews: review::Reviews,
    launches: lifecycle::launches::Launches,
    restarts: lifecycle::restarts::Restarts,
    reaches: lifecycle::reach::Reaches,
    lost_sessions: lifecycle::lost_sessions::LostSessions,
    instructions: InstructionFiles,
    evidence_reader: evidence::EvidenceReader,
    tests: evidence::test_status::TestTracker,
    verifications: verify::Verifications,
    history: history::HistoryIndex,
    worktrees: worktrees::Worktrees,
    alerts: alerts::Alerts,
    quotas: quota::Quotas,
    cycles: cycles::Cycles,
    maintenance: maintenance::Maintenance,
    missing_folders: idle::MissingFolders,
    /// The last failure of each kind of job, and its time.
    job_failures: BTreeMap<&'static str, (String, Time)>,
}

impl Engine {
    pub fn new(config: EngineConfig, mode: RunMode) -> Self {
        let features = Features { scanner: sessions::Scanner::new(&config), ..Features::default() };
        Self { cx: Context::new(config, mode, None), features }
    }

    pub fn step(&mut self, input: Input, now: Time) -> Vec<Effect> {
        self.cx.now = now;
        self.features.step(&mut self.cx, input)
    }
}

impl Features {
    fn step(&mut self, cx: &mut Context, input: Input) -> Vec<Effect> {
        let mut effects = Vec::new();
        let is_followed = |path: &PathBuf| cx.sessions.values().any(|session| session.follows(path));
        let runs_background_polls = !matches!(input, Input::Changed(_) | Input::Continue);
        let is_tick = matches!(input, Input::Tick);
        match input {
            Input::Changed(paths) if !paths.is_empty() && paths.iter().all(is_followed) => {
                let is_touched = |session: &&mut Tracked| paths.iter().any(|path| session.follows(path));
                cx.sessions.values_mut().filter(is_touched).for_each(Tracked::follow);
            }
            Input::Tick | Input::Changed(_) => self.poll(cx, &mut effects),
            Input::IdleCheck => return Vec::from_iter(self.needs_tick(cx).then_some(Effect::WakeAt(cx.now))),
            Input::Continue => sessions::read_backlog(cx),
            Input::OnHosts(snapshot) => self.alerts.on_hosts = snapshot,
            Input::Request(request) => self.serve(cx, request, &mut effects),
            Input::Done(done) => self.on_done(cx, done, &mut effects),
            Input::Failed(job, reason) => {
                tracing::warn!(job = job.name(), "job failed");
                self.job_failures.insert(job.name(), (reason.clone(), cx.now));
                self.on_done(cx, job.failed(reason), &mut effects);
            }
        }
        // These polls are skipped before the first snapshot, so that they do not delay it.
        if cx.mode != RunMode::Once && cx.published.is_some() && runs_background_polls {
            self.instructions.poll(cx, &mut effects);
            self.lost_sessions.poll(cx, &mut effects);
            self.worktrees.poll(cx, &mut effects);
            self.history.poll(cx, self.instructions.is_open(), &mut effects);
        }
        let snapshot = self.publish(cx, &mut effects);
        let replies = self.outbox.deliveries.settle(cx, &snapshot);
        let has_changed_queue = self.steering.advance(cx, &snapshot, is_tick, &mut effects);
        // Publish again, because a confirmed delivery clears its draft and marks its comments as sent.
        if !replies.is_empty() || has_changed_queue {
            self.publish(cx, &mut effects);
        }
        effects.extend(replies);
        effects.extend(self.steering.finished_reports(cx));
        if !self.outbox.deliveries.is_empty() {
            effects.push(Effect::WakeAt(cx.now + DELIVERY_INTERVAL));
        }
        self.launches.settle(cx, &snapshot, &mut effects);
        self.reviews.poll(cx, &mut self.outbox, &snapshot, &mut effects);
        if cx.mode != RunMode::Once {
            inbox::unreadable_dialogs::release_held_dialogs(cx, &snapshot, &mut effects);
            self.tests.start_source_checks(cx, &mut effects);
            self.verifications.poll(cx, &mut effects);
            effects.extend(self.pull_requests.poll(cx, &snapshot));
            self.outbox.poll_handoffs(cx, &snapshot, &mut effects);
            effects.extend(self.dialog_checks.poll(cx, &snapshot));
            self.alerts.alert(cx, &snapshot, &mut effects);
        }
        if cx.mode == RunMode::Dashboard {
            self.evidence_reader.poll(cx, &snapshot, self.selection.as_ref(), &mut effects);
            self.live.poll(cx, &mut effects);
            effects.extend(self.conversation.poll(cx, self.selection.as_ref()));
        }
        if cx.sessions.values().any(|session| session.backlog() > 0)
            || self.selection.as_ref().is_some_and(Selection::is_behind)
        {
            effects.push(Effect::Continue);
        }
        effects
    }

    fn on_done(&mut self, cx: &mut Context, done: Done, effects: &mut Vec<Effect>) {
        match done {
            Done::Reply(request, reply) => effects.extend(self.reply_or_hand_over(cx, request, reply)),
            Done::ResumeForPullRequest(resumption) => {
                effects.extend(self.resume_for_pull_request(cx, resumption))
            }
            Done::PullRequestsFetched(fault) => {
                effects.extend(fault.map(|fault| Effect::reply(None, Err(Failure::refused(fault)))))
            }
            Done::Alerted { channel, fault, fallback } => {
                self.alerts.on_alerted(channel, fault);
                effects.extend(fallback.map(Update::Alert).map(Effect::Update));
            }
            Done::Delivered(id, Ok(receipt)) => self.outbox.deliveries.delivered(id, receipt, cx),
            Done::Delivered(id, Err(failure)) => effects.extend(self.outbox.undelivered(cx, id, failure)),
            Done::Steered(done) => effects.extend(self.steering.on_done(cx, done)),
            Done::LaunchProgress(id, progress) => effects.extend(self.launches.advance(cx, id, progress)),
            Done::InstructionsChanged(updates) => self.instructions.on_changed(cx, updates, effects),
            Done::ProjectsMeasured(batch) => effects.push(self.instructions.projects.on_measured(cx, batch)),
            Done::InstructionsLoaded(key, loaded) => {
                effects.extend(self.instructions.on_loaded(cx, key, loaded))
            }
            Done::UserLocated(session, location) => cx.on_user_located(session, location),
            Done::CheckedDialog { card, may_be_open } => self.dialog_checks.on_check(cx, card, may_be_open),
            Done::Branch(folder, name) => self.branches.on_read(folder, name),
            Done::Review(done) => effects.extend(self.reviews.on_done(cx, done)),
            Done::EvidenceGathered(key, evidence) => self.evidence_reader.on_evidence(key, evidence),
            Done::SourcesChecked(results) => self.tests.on_source_checks(results),
            Done::Verify(done) => self.verifications.on_done(cx, done),
            Done::ConversationRead(loaded) => effects.extend(self.conversation.on_loaded(*loaded)),
            Done::ScreenCaptured(captured) => effects.extend(self.live.on_captured(cx, *captured)),
            Done::KeysPassed(result) => effects.extend(self.live.on_keys_passed(result)),
            Done::Indexed(index) => {
                if let Some(index) = self.history.on_indexed(cx, index) {
                    self.instructions.set_index(index);
                }
            }
            Done::Found { findings, is_index_stale } => {
                effects.extend(self.history.on_found(findings, is_index_stale))
            }
            Done::Lost(lost) => self.lost_sessions.lost = lost,
            Done::Worktrees(result) => effects.push(self.worktrees.on_done(cx, result)),
            Done::WorktreeRestored(request, launch) => {
                effects.extend(cx.for_request(request, |cx| Ok(vec![self.launches.launch(cx, *launch)?])))
            }
            Done::Nothing => {}
        }
    }

    fn poll(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) {
        cx.store.refresh_connection(cx.now);
        if cx.store.take_upgrade() {
            // The hook's old copy of the program would reject the upgraded store. `doctor` reports a failure.
            let _ = setup::follow_upgrade(&cx.config);
        }
        cx.unstored.store(&mut cx.store);
        self.gates.follow_config(cx, effects);
        if cx.mode != RunMode::Once {
            self.presence.announce(cx);
            self.maintenance.run(cx, effects);
        }
        let installed = |home: &Home| Some((home.clone(), setup::installed_at(&home.path)?));
        cx.installed = cx.config.homes.iter().filter_map(installed).collect();
        self.missing_folders = idle::MissingFolders::among(self.source_folders());
        self.scanner.scan(cx, effects);
        self.branches.poll(cx, effects);
        self.restarts.remember_flags(cx);
        for tracked in cx.sessions.values_mut() {
            tracked.follow();
            tracked.follow_window(&cx.store.folder);
        }
        inbox::unreadable_dialogs::check_dialog_panes(cx, effects);
        self.job_failures.retain(|_, (_, at)| (cx.now - *at).abs() < FAILURE_DURATION);
        effects.push(Effect::Watch(self.folders(cx)));
    }

    fn needs_tick(&self, cx: &Context) -> bool {
        let snapshot = cx.snapshot();
        let shows_unwatched_files = self.instructions.is_open() || self.evidence_reader.shows_lines();
        shows_unwatched_files
            || !snapshot.problems.is_empty()
            || idle::has_running_checks(&snapshot)
            || self.tests.is_source_check_due(cx.now)
            || self.missing_folders.has_any_appeared()
            || idle::has_session_to_poll(cx)
            || cx.sessions.values().any(Tracked::has_changed_branch)
            || self.branches.is_any_outdated()
    }

    fn source_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.scanner.sources.iter().flat_map(|(_, source)| source.folders())
    }

    fn folders(&self, cx: &Context) -> BTreeSet<PathBuf> {
        self.source_folders()
            .chain(cx.sessions.values().flat_map(Tracked::folders))
            .chain([cx.store.folder.signals()])
            .chain(plan::gate_status::config_folders(cx))
            .collect()
    }

    fn publish(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) -> Arc<Snapshot> {
        let (mut selected_changed, mut quotas) = (false, Vec::new());
        for (key, tracked) in &mut cx.sessions {
            if tracked.summarise(&cx.config, cx.now) {
                selected_changed |= self.selection.as_ref().is_some_and(|selection| selection.key == *key);
                self.history.is_behind = true;
                quotas.extend(tracked.quota());
            }
            effects.extend(tracked.held_until().map(Effect::WakeAt));
        }
        quotas.into_iter().for_each(|quota| self.quotas.note_quota(cx, quota));
        let mut sessions: Vec<_> = cx.sessions.values().filter_map(Tracked::session).cloned().collect();
        drop_superseded(&mut sessions);
        lifecycle::launches::drop_lingering(cx, &mut sessions);
        lifecycle::naming::apply_own_names(cx, &mut sessions);
        lifecycle::adoption::settle_replies(cx);
        let cycles = self.cycles.rows(cx, &mut sessions);
        // The writes that a snapshot depends on are made before it is composed.
        self.reviews.update(cx, &mut sessions);
        let hooks = inbox::update_hooks(cx, &sessions);
        self.plans.update(cx, &sessions);
        self.pull_requests.update(cx, &sessions);
        let snapshot = self.compose(cx, sessions, cycles, &hooks);
        let settling = cx.sessions.keys().filter_map(|key| self.decisions.settles_at(key));
        effects.extend(settling.map(Effect::WakeAt));
        if cx.published.as_deref() != Some(&snapshot) {
            if cx.published.as_ref().is_none_or(|last| last.sessions.len() != snapshot.sessions.len()) {
                self.history.is_behind = true;
                self.history.invalidate_results();
            }
            let new = snapshot.problems.iter().filter(|problem| !cx.snapshot().problems.contains(problem));
            for problem in new.filter(|_| cx.mode != RunMode::Once) {
                tracing::warn!(path = ?problem.path, "problem");
            }
            let published = cx.published.insert(Arc::new(snapshot));
            effects.push(Effect::Update(Update::Snapshot(Arc::clone(published))));
        }
        if let Some(selection) = &mut self.selection {
            let evidence = self.evidence_reader.shown_of(&selection.key);
            let ended =
                self.pull_requests.past(&selection.key).filter(|past| !cx.sessions.contains_key(&past.key));
            let ended = ended.cloned().map(Arc::new);
            let past = self.history.find(&selection.key).or(ended.as_ref());
            let detail = selection.describe(cx, evidence, past, selected_changed);
            effects.extend(detail.map(Update::Detail).map(Effect::Update));
        }
        cx.snapshot()
    }

    /// Features get the context by shared reference here, so they cannot write to the store.
    fn compose(
        &mut self,
        cx: &Context,
        mut sessions: Vec<Session>,
        cycles: Vec<Session>,
        hooks: &[RequestRow],
    ) -> Snapshot {
        self.branches.fill_in(&mut sessions);
        self.verifications.fill_in(cx, &mut sessions);
        for session in &mut sessions {
            let Session { key, place, is_over_budget, .. } = session;
            *is_over_budget =
                place.cwd.as_ref().is_some_and(|cwd| self.instructions.is_over_budget(&key.home, cwd));
        }
        sessions.sort_by_cached_key(|session| session.order());
        self.evidence_reader.add_warnings(cx, &mut sessions);
        sessions.iter_mut().for_each(|session| self.gates.set_guards(cx, session));
        let drifts = sessions.iter_mut().map(|session| self.plans.apply(session)).collect();
        let lost = self.lost_sessions.lost.iter().filter(|past| !cx.sessions.contains_key(&past.key));
        let mut snapshot = Snapshot {
            sessions,
            quotas: self.quotas.newest(cx),
            crossings: self.instructions.crossings.values().cloned().collect(),
            lost: lost.cloned().collect(),
            reaches: self.reaches.of_sessions(cx, &self.launches),
            looked_in: cx.config.homes.clone(),
            config_error: self.gates.config_error(),
            ..Snapshot::default()
        };
        self.decisions.add_to(cx, &mut snapshot, drifts, hooks);
        self.tests.add_to(cx, &mut snapshot);
        self.verifications.add_to(&mut snapshot);
        inbox::sleeping_sessions::add_wakeups(cx, &mut snapshot);
        inbox::plan_dialogs::add_plan_dialogs(cx, &mut snapshot);
        self.pull_requests.add_to(cx, &mut snapshot);
        review::add_results(cx, &mut snapshot);
        cycles::add_cycles(cx, cycles, &mut snapshot);
        snapshot.decisions.sort_by_cached_key(|decision| decision.sort_key());
        steering::add_to(cx, &mut snapshot, &self.tests);
        snapshot.mark_sessions_needing_user();
        snapshot.recap = self.history.recap(cx, &snapshot);
        let of_sessions = cx.sessions.values().flat_map(Tracked::problems);
        let of_jobs = self.job_failures.iter().map(|(job, (why, _))| Problem::new(format!("job {job}"), why));
        let problems = of_sessions
            .chain(self.scanner.problems.iter().cloned())
            .chain(self.alerts.problems())
            .chain(self.gates.config_problem.clone())
            .chain(self.outbox.retries.problems())
            .chain(steering::problems(&snapshot.stranded))
            .chain(of_jobs)
            .chain(cx.store.problem());
        snapshot.problems = problems.collect::<BTreeSet<_>>().into_iter().collect();
        snapshot
    }
}
