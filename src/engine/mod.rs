//! The engine: reads the agents' state, publishes snapshots and runs commands.
//!
//! [`Engine::step`] is synchronous and takes the time as an argument. [`driver`] runs it on a thread with watchers
//! and timers, and [`oneshot`] runs it to completion for one-shot commands.

mod alerts;
mod commands;
mod cycles;
pub mod driver;
mod evidence;
mod history;
mod inbox;
pub mod instructions;
mod lifecycle;
mod maintenance;
pub mod oneshot;
mod plan;
mod sessions;
mod store_handle;
mod unsaved_text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use chrono::TimeDelta;

pub use crate::agents::claude::plugin::RELOAD as RELOAD_PLUGINS;
use crate::agents::{self, Feed, LiveSession, Receipt, Source};
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::alert::{Channel, Schedule};
use crate::domain::command::{Command, Outcome};
use crate::domain::decision::DecisionId;
use crate::domain::detail::Detail;
use crate::domain::evidence::Evidence;
use crate::domain::history::{Findings, PastSession};
use crate::domain::identity::{Home, SessionKey};
use crate::domain::quota::Quota;
use crate::domain::session::{Session, drop_superseded};
use crate::domain::snapshot::{Problem, Snapshot};
use crate::domain::state::Reported;
use crate::index::IndexSnapshot;
use crate::setup;
use crate::store::Folder;
use crate::store::requests::Row;
use crate::system::files::MB;
pub use alerts::Alert;
pub use evidence::EvidenceQuery;
use inbox::delivery::Deliveries;
use instructions::{InstructionFiles, InstructionsCommand, InstructionsUpdate};
use sessions::detail::Selection;
use sessions::tracked::Tracked;
use store_handle::StoreHandle;

/// The bytes of backlog read in one step. The limit keeps updates of other sessions from being delayed.
const SLICE: u64 = 8 * MB;

/// How often a pending delivery is checked, in addition to whenever a file changes.
const DELIVERY_INTERVAL: TimeDelta = TimeDelta::milliseconds(200);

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

/// The result of an [`Effect::Run`] job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Done {
    Delivered { delivery: u64, receipt: Receipt },
    Undelivered { delivery: u64, is_certain: bool, reason: String },
    Alerted { channel: Channel, fault: Option<String>, fallback: Option<Alert> },
    Purged,
    CheckedDialog { card: DecisionId, may_be_open: bool },
    Outcome(Outcome),
    Indexed(Result<IndexSnapshot, String>),
    Lost(Vec<PastSession>),
    EvidenceGathered(SessionKey, Arc<Evidence>),
    SourcesChecked(Vec<evidence::source_checks::Checked>),
    Branch(PathBuf, Option<String>),
    LaunchProgress(u64, lifecycle::launches::Progress),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// Poll everything.
    Tick,
    Changed(Vec<PathBuf>),
    /// Read more of the transcripts that have a backlog.
    Continue,
    /// Keep the detail of this session up to date.
    Select(Option<SessionKey>),
    Command(Command),
    Instructions(InstructionsCommand),
    /// Keep the results of this history search up to date.
    Browse(Option<String>),
    ReadEvidence(EvidenceQuery),
    /// Whether another program is using the dashboard's terminal.
    Away(bool),
    Done(Done),
}

pub enum Effect {
    /// Publish this snapshot, which differs from the previous one.
    Publish(Arc<Snapshot>),
    Describe(Arc<Detail>),
    /// Send [`Input::Changed`] for files in these folders.
    Watch(BTreeSet<PathBuf>),
    /// Run this feed, and send [`Input::Tick`] whenever it has an update.
    Listen(Box<dyn Feed>),
    /// Send [`Input::Continue`] when there is nothing else to do.
    Continue,
    /// Send [`Input::Tick`] no later than this.
    WakeAt(Time),
    /// Run this job without blocking the engine, and send [`Input::Done`].
    Run(Box<dyn FnOnce() -> Done + Send>),
    Tell(Outcome),
    Alert(Alert),
    Instructions(InstructionsUpdate),
    Found(Arc<Findings>),
}

pub struct Engine {
    config: EngineConfig,
    sources: Vec<(Home, Box<dyn Source>)>,
    sessions: BTreeMap<SessionKey, Tracked>,
    scan_problems: Vec<Problem>,
    /// Quotas belong to the account, so they are kept after their sessions end.
    quotas: Vec<Quota>,
    selection: Option<Selection>,
    published: Option<Arc<Snapshot>>,
    mode: RunMode,
    store: StoreHandle,
    presence: inbox::presence::Presence,
    gates: plan::gates::Gates,
    plans: plan::Plans,
    last_purge: Option<Time>,
    /// When the plugin was installed in each home that has it.
    installed: BTreeMap<Home, Time>,
    setup_offer: Option<Vec<String>>,
    last_maintenance: Option<Time>,
    deliveries: Deliveries,
    retries: inbox::retries::Retries,
    dialog_checks: inbox::plan_dialogs::Checks,
    unstored: unsaved_text::Unstored,
    instructions: InstructionFiles,
    history: history::HistoryIndex,
    launches: lifecycle::launches::Launches,
    lost_sessions: lifecycle::lost_sessions::LostSessions,
    cycles: cycles::Cycles,
    evidence_reader: evidence::EvidenceReader,
    tests: evidence::test_status::TestTracker,
    branches: sessions::branches::Branches,
    /// The names of the budget and quota alerts that this process has already handled.
    alerted: BTreeSet<String>,
    schedule: Schedule,
    alert_faults: BTreeMap<Channel, String>,
}

impl Engine {
    pub fn new(config: EngineConfig, mode: RunMode) -> Self {
        let sources =
            config.homes.iter().map(|home| (home.clone(), agents::vendor(home.agent).source(home))).collect();
        Self {
            store: StoreHandle::new(Folder(config.state.clone())),
            config,
            sources,
            sessions: BTreeMap::new(),
            scan_problems: Vec::new(),
            quotas: Vec::new(),
            selection: None,
            published: None,
            mode,
            presence: Default::default(),
            gates: Default::default(),
            plans: Default::default(),
            last_purge: None,
            installed: BTreeMap::new(),
            setup_offer: None,
            last_maintenance: None,
            deliveries: Deliveries::default(),
            retries: Default::default(),
            dialog_checks: Default::default(),
            unstored: Default::default(),
            instructions: InstructionFiles::default(),
            history: Default::default(),
            launches: Default::default(),
            lost_sessions: Default::default(),
            cycles: Default::default(),
            evidence_reader: Default::default(),
            tests: Default::default(),
            branches: Default::default(),
            alerted: BTreeSet::new(),
            schedule: Schedule::default(),
            alert_faults: BTreeMap::new(),
        }
    }

    pub fn step(&mut self, input: Input, now: Time) -> Vec<Effect> {
        let mut effects = Vec::new();
        let is_followed = |path: &PathBuf| self.sessions.values().any(|session| session.follows(path));
        let runs_background_polls =
            matches!(input, Input::Tick | Input::Instructions(_) | Input::Browse(_) | Input::Done(_));
        match input {
            Input::Changed(paths) if !paths.is_empty() && paths.iter().all(is_followed) => {
                let touched = self
                    .sessions
                    .values_mut()
                    .filter(|session| paths.iter().any(|path| session.follows(path)));
                touched.for_each(Tracked::follow);
            }
            Input::Tick | Input::Changed(_) => self.poll(now, &mut effects),
            Input::Continue => self.read_backlog(),
            Input::Select(key) => self.selection = key.map(Selection::new),
            Input::Command(
                command @ (Command::KeepDraft { .. }
                | Command::Comment { .. }
                | Command::ReadPlan { .. }
                | Command::Present),
            ) => effects.extend(self.run_command(command, now)),
            Input::Command(command) => {
                // Store pending text first, because an answer includes the stored comments.
                self.unstored.store_now(&mut self.store);
                // Check the command against the files as they are now, not as they were at the last event.
                self.poll(now, &mut effects);
                self.publish(now, &mut effects);
                effects.extend(self.run_command(command, now));
            }
            Input::Browse(query) => self.history.browse(query),
            Input::ReadEvidence(evidence_query) => {
                self.evidence_reader
                    .shown
                    .take_if(|(key, _)| evidence_query.as_ref().is_none_or(|(wanted, _)| wanted != key));
                self.evidence_reader.evidence_query = evidence_query;
            }
            Input::Instructions(order) => effects.extend(self.serve(order, now)),
            Input::Away(is_away) => self.set_away(is_away),
            Input::Done(done) => {
                if let Done::Alerted { fallback: Some(alert), .. } = &done {
                    effects.push(Effect::Alert(alert.clone()));
                }
                effects.extend(self.note(done, now).map(Effect::Tell));
            }
        }
        // These polls are skipped before the first snapshot, so that they do not delay it.
        if self.mode != RunMode::Once && self.published.is_some() && runs_background_polls {
            self.poll_instructions(now, &mut effects);
            self.poll_lost_sessions(now, &mut effects);
            self.poll_history(now, &mut effects);
        }
        let snapshot = self.publish(now, &mut effects);
        let outcomes =
            self.deliveries.settle(&self.sessions, &snapshot, &mut self.store, &mut self.unstored, now);
        // Publish again, because a confirmed delivery clears its draft and marks its comments as sent.
        if !outcomes.is_empty() {
            self.publish(now, &mut effects);
        }
        effects.extend(outcomes.into_iter().map(Effect::Tell));
        if !self.deliveries.is_empty() {
            effects.push(Effect::WakeAt(now + DELIVERY_INTERVAL));
        }
        self.settle_launches(&snapshot, now, &mut effects);
        if self.mode != RunMode::Once {
            self.start_source_checks(now, &mut effects);
            self.poll_handoffs(&snapshot, now, &mut effects);
            effects.extend(self.check_plan_dialogs(&snapshot, now));
            self.alert(&snapshot, now, &mut effects);
        }
        if self.mode == RunMode::Dashboard {
            self.poll_evidence(&snapshot, now, &mut effects);
        }
        if self.sessions.values().any(|session| session.backlog() > 0)
            || self.selection.as_ref().is_some_and(Selection::is_behind)
        {
            effects.push(Effect::Continue);
        }
        effects
    }

    fn note(&mut self, done: Done, now: Time) -> Option<Outcome> {
        match done {
            Done::Outcome(outcome) => return Some(outcome),
            Done::Undelivered { delivery, is_certain, reason } => {
                return self.undelivered(delivery, is_certain, &reason, now);
            }
            Done::Indexed(tally) => self.on_indexed(tally, now),
            Done::EvidenceGathered(key, evidence) => self.on_evidence(key, evidence),
            Done::SourcesChecked(results) => self.on_source_checks(results),
            Done::Branch(folder, name) => self.branches.take(folder, name),
            Done::Lost(lost) => self.lost_sessions.lost = lost,
            Done::LaunchProgress(id, progress) => return self.advance(id, progress, now),
            Done::Alerted { channel, fault: Some(fault), .. } => {
                self.alert_faults.insert(channel, fault);
            }
            Done::Alerted { channel, fault: None, .. } => drop(self.alert_faults.remove(&channel)),
            Done::Purged => {}
            Done::Delivered { delivery, receipt } => {
                self.deliveries.delivered(delivery, receipt, &mut self.store, now)
            }
            Done::CheckedDialog { card, may_be_open } => self.on_dialog_check(card, may_be_open, now),
        }
        None
    }

    fn poll(&mut self, now: Time, effects: &mut Vec<Effect>) {
        self.store.refresh_connection(now);
        if self.store.take_upgrade() {
            // The hook's old copy of the program would reject the upgraded store. `doctor` reports a failure.
            let _ = setup::follow_upgrade(&self.config);
        }
        self.unstored.store(&mut self.store);
        self.follow_config(now, effects);
        if self.mode != RunMode::Once {
            self.run_maintenance(now, effects);
        }
        self.installed = self
            .config
            .homes
            .iter()
            .filter_map(|home| Some((home.clone(), setup::installed_at(&home.path)?)))
            .collect();
        self.scan(now, effects);
        self.ask_for_branches(effects);
        self.remember_flags(now);
        self.sessions.values_mut().for_each(Tracked::follow);
        self.check_dialog_panes(now);
        effects.push(Effect::Watch(self.folders()));
    }

    fn scan(&mut self, now: Time, effects: &mut Vec<Effect>) {
        let mut seen = BTreeMap::<SessionKey, LiveSession>::new();
        self.scan_problems.clear();
        for (home, source) in &mut self.sources {
            let mut scan = source.scan(now);
            self.scan_problems.append(&mut scan.problems);
            effects.extend(scan.feed.map(Effect::Listen));
            // A session that is open in two terminals gets one row, from the more active terminal.
            scan.live_sessions.sort_by_key(|live| match live.reported {
                Reported::Waiting(_) => (2, live.reported_since),
                Reported::Busy | Reported::Background => (1, live.reported_since),
                _ => (0, live.reported_since),
            });
            seen.extend(
                scan.live_sessions
                    .into_iter()
                    .map(|one| (SessionKey { id: one.id.clone(), home: home.clone() }, one)),
            );
        }
        let mut before = std::mem::take(&mut self.sessions);
        for (key, live) in seen {
            let mut tracked = before.remove(&key).unwrap_or_else(|| Tracked::new(key.clone(), live.clone()));
            tracked.see(live, now);
            self.sessions.insert(key, tracked);
        }
    }

    /// Reads the shortest backlog first, so that one huge transcript delays only its own row.
    fn read_backlog(&mut self) {
        let mut behind: Vec<&mut Tracked> =
            self.sessions.values_mut().filter(|session| session.backlog() > 0).collect();
        behind.sort_by_key(|session| session.backlog());
        let mut budget = SLICE;
        for session in behind {
            let share = session.backlog().min(budget);
            if share > 0 {
                session.catch_up(share);
                budget -= share;
            }
        }
    }

    fn folders(&self) -> BTreeSet<PathBuf> {
        let of_sources = self.sources.iter().flat_map(|(_, source)| source.folders());
        of_sources
            .chain(self.sessions.values().flat_map(Tracked::folders))
            .chain([self.store.folder.signals()])
            .chain(self.config_folders())
            .collect()
    }

    fn publish(&mut self, now: Time, effects: &mut Vec<Effect>) -> Arc<Snapshot> {
        let mut selected_changed = false;
        for (key, tracked) in &mut self.sessions {
            if tracked.summarise(&self.config, now) {
                selected_changed |= self.selection.as_ref().is_some_and(|selection| selection.key == *key);
                self.history.is_behind = true;
                if let Some(quota) = tracked.quota().filter(|quota| remember(&mut self.quotas, quota))
                    && self.mode != RunMode::Once
                {
                    self.store.write_if_healthy(|store| {
                        store.note_quota(&quota.home.path, &quota.windows, quota.as_of.unwrap_or(now))
                    });
                }
            }
            effects.extend(tracked.held_until().map(Effect::WakeAt));
        }
        let mut sessions: Vec<_> = self.sessions.values().filter_map(Tracked::session).cloned().collect();
        drop_superseded(&mut sessions);
        self.drop_lingering(&mut sessions, now);
        let cycles = self.cycle_rows(&mut sessions, now);
        // These two updates make all the writes that a snapshot depends on.
        let hooks = self.update_hooks(&sessions);
        self.update_plans(&sessions, now);
        let snapshot = self.compose(sessions, cycles, &hooks, now);
        effects.extend(self.sessions.values().filter_map(Tracked::settles_at).map(Effect::WakeAt));
        if self.published.as_deref() != Some(&snapshot) {
            if self.published.as_ref().is_none_or(|last| last.sessions.len() != snapshot.sessions.len()) {
                self.history.is_behind = true;
                self.history.invalidate_results();
            }
            effects.push(Effect::Publish(Arc::clone(self.published.insert(Arc::new(snapshot)))));
        }
        effects.extend(self.describe(selected_changed).map(Effect::Describe));
        self.snapshot()
    }

    fn compose(
        &mut self,
        mut sessions: Vec<Session>,
        cycles: Vec<Session>,
        hooks: &[Row],
        now: Time,
    ) -> Snapshot {
        self.branches.fill_in(&mut sessions);
        for session in &mut sessions {
            session.is_over_budget = session
                .place
                .cwd
                .as_ref()
                .is_some_and(|cwd| self.instructions.is_over_budget(&session.key.home, cwd));
        }
        sessions.sort_by_cached_key(|session| session.order());
        self.add_warnings(&mut sessions, now);
        let mut snapshot = Snapshot {
            sessions,
            quotas: self.quotas(now),
            lost: self
                .lost_sessions
                .lost
                .iter()
                .filter(|past| !self.sessions.contains_key(&past.key))
                .cloned()
                .collect(),
            looked_in: self.config.homes.clone(),
            ..Snapshot::default()
        };
        self.add_decisions(&mut snapshot, hooks, now);
        self.add_tests(&mut snapshot);
        self.add_plan_dialogs(&mut snapshot, now);
        self.add_cycles(cycles, &mut snapshot, now);
        snapshot.mark_sessions_needing_user();
        snapshot.recap = self.recap(&snapshot, now);
        let of_sessions = self.sessions.values().flat_map(Tracked::problems);
        let of_alerts = self
            .alert_faults
            .iter()
            .map(|(channel, fault)| Problem::new(format!("alerts.{}", channel.name()), fault));
        let problems = self
            .scan_problems
            .iter()
            .cloned()
            .chain(of_sessions)
            .chain(of_alerts)
            .chain(self.gates.config_problem.clone())
            .chain(self.retries.problems())
            .chain(self.store.problem());
        snapshot.problems = problems.collect::<BTreeSet<_>>().into_iter().collect();
        snapshot
    }

    /// Returns each home's newest quota, from the store or live sessions. One older than every window is dropped.
    fn quotas(&mut self, now: Time) -> Vec<Quota> {
        let latest = |home: &Home| {
            let (stored, heard) = (
                self.store.read(|store| store.quota(home)),
                self.quotas.iter().find(|quota| quota.home == *home).cloned(),
            );
            [stored, heard]
                .into_iter()
                .flatten()
                .max_by_key(|quota| quota.as_of)
                .filter(|quota| quota.age(now) < Some(TimeDelta::days(8)))
        };
        self.config.homes.iter().filter_map(latest).collect()
    }

    fn snapshot(&self) -> Arc<Snapshot> {
        self.published.clone().unwrap_or_default()
    }

    /// Whether a new wait is still hidden from the inbox, because more details of it may arrive.
    fn is_settling(&self) -> bool {
        let settles =
            |session: &Session| self.sessions.get(&session.key).and_then(Tracked::settles_at).is_some();
        self.snapshot().sessions.iter().any(settles)
    }
}

/// Keeps the newest quota for each home, and returns whether `quota` was an update.
fn remember(quotas: &mut Vec<Quota>, quota: &Quota) -> bool {
    let is_news =
        !quotas.iter().any(|known| known.home == quota.home && (known.as_of > quota.as_of || known == quota));
    if is_news {
        quotas.retain(|known| known.home != quota.home);
        quotas.push(quota.clone());
    }
    is_news
}
