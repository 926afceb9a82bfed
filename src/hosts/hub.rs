//! Stands between a client and the engines of all machines: it routes the requests and merges the updates.

use std::collections::{BTreeMap, VecDeque};
use std::mem::discriminant;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{self, Receiver, Sender, UnboundedReceiver};
use tokio::time::{Instant, MissedTickBehavior, interval, timeout_at};

use super::changes::Received;
use super::follower::{Event, Follower, FollowerConfig};
use super::host::Host;
use super::route::{self, Route};
use super::wire::{Caller, Note};
use super::{merge, recent};
use crate::config::EngineConfig;
use crate::config::hosts::HostConfig;
use crate::domain::conversation::Page;
use crate::domain::history::SearchResults;
use crate::domain::host_status::Connection;
use crate::domain::machine::Machine;
use crate::domain::snapshot::Snapshot;
use crate::domain::worktree::WorktreeList;
use crate::engine::{self, Input, RunMode};
use crate::protocol::hosts::HostCommand;
use crate::protocol::instructions::{InstructionsCommand, InstructionsUpdate};
use crate::protocol::live::LiveScreen;
use crate::protocol::worktrees::{WorktreeCommand, WorktreeUpdate};
use crate::protocol::{Command, Failure, Request, RequestId, Update};
use crate::runtime::Client;
use crate::runtime::driver::Stopped;

const QUEUED_EVENTS: usize = 32;
/// While the client has this many updates to take, the hosts have to wait.
const QUEUED_UPDATES: usize = 64;
const TICK: Duration = Duration::from_secs(1);
/// How long quitting waits for the hosts to confirm the last commands.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// A command that a machine's engine keeps following until it gets `off`.
struct View {
    machine: Machine,
    command: Command,
    off: Command,
}

/// Starts to keep a host connected. The simulation has its own, which needs no thread or process.
pub type StartFollower = Box<dyn Fn(HostConfig, FollowerConfig) -> Follower + Send>;

struct Hub {
    config: EngineConfig,
    mode: RunMode,
    start_follower: StartFollower,
    engine: Client,
    hosts: BTreeMap<Machine, Host>,
    events: Sender<(Machine, Event)>,
    /// `None` until this machine's first snapshot. Nothing connects before that, so the first frame waits for no host.
    local: Option<Arc<Snapshot>>,
    local_findings: Option<Arc<SearchResults>>,
    worktrees: BTreeMap<Machine, Arc<WorktreeList>>,
    /// The machine that has been asked what a clean-up would remove. No other may open that dialog.
    cleaning: Option<Machine>,
    /// Whether the merged snapshot is out of date.
    is_changed: bool,
    alerted: Arc<Snapshot>,
    /// The machine whose instruction files are on screen, or last were.
    files: Machine,
    views: Vec<View>,
    /// The last of each kind of command that every machine gets when it connects.
    settings: Vec<Command>,
    updates: VecDeque<Update>,
}

pub async fn run(
    config: EngineConfig,
    mode: RunMode,
    start_follower: StartFollower,
    (engine, mut own_updates): (Client, Receiver<Update>),
    mut inputs: UnboundedReceiver<Input>,
    publish: Sender<Update>,
) -> Stopped {
    let (sender, mut events) = mpsc::channel(QUEUED_EVENTS);
    let mut hub = Hub::new(config, mode, start_follower, engine, sender);
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let mut batch = Vec::new();
        tokio::select! {
            biased;
            input = inputs.recv() => match input {
                Some(input) => hub.on_input(input),
                None => break,
            },
            Ok(permit) = publish.reserve(), if hub.is_changed || !hub.updates.is_empty() => {
                hub.merge();
                if let Some(update) = hub.updates.pop_front() {
                    permit.send(update);
                }
            }
            update = own_updates.recv() => match update {
                Some(update) => hub.on_own_update(update),
                None => break,
            },
            _ = ticks.tick(), if hub.hosts.values().any(Host::needs_ticks) => hub.hosts.values_mut().for_each(Host::tick),
            _ = events.recv_many(&mut batch, QUEUED_EVENTS), if hub.updates.len() < QUEUED_UPDATES => {
                batch.into_iter().for_each(|(machine, event)| hub.on_event(&machine, event));
                // Alerts must go on while the client takes no updates, as when an editor has its terminal.
                hub.merge();
                // A busy host must not keep the keys waiting, which share this thread.
                tokio::task::yield_now().await;
            }
        }
    }
    // After a failure of the engine, the user may type more before the client notices.
    drop(publish);
    while let Some(input) = inputs.recv().await {
        hub.on_input(input);
    }
    let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
    while hub.hosts.values().any(Host::is_busy)
        && let Ok(Some((machine, event))) = timeout_at(deadline, events.recv()).await
    {
        hub.on_event(&machine, event);
    }
    hub.hosts.keys().for_each(|machine| recent::forget(&hub.config.cache, machine));
    let reports = Vec::from_iter(hub.hosts.into_values().flat_map(Host::close));
    let mut stopped = hub.engine.stop().await;
    stopped.unstored.extend(reports);
    stopped
}

impl Hub {
    fn new(
        config: EngineConfig,
        mode: RunMode,
        start_follower: StartFollower,
        engine: Client,
        events: Sender<(Machine, Event)>,
    ) -> Self {
        let hosts =
            config.hosts.iter().map(|host| (host.machine.clone(), Host::new(host.clone(), &config.state)));
        Self {
            hosts: hosts.collect(),
            config,
            mode,
            start_follower,
            engine,
            events,
            local: None,
            local_findings: None,
            worktrees: BTreeMap::new(),
            cleaning: None,
            is_changed: false,
            alerted: Arc::default(),
            files: Machine::LOCAL,
            views: Vec::new(),
            settings: Vec::new(),
            updates: VecDeque::new(),
        }
    }

    fn on_input(&mut self, input: Input) {
        let Input::Request(Request { id, command }) = input else { return self.engine.forward(input) };
        if let Command::Instructions(InstructionsCommand::Show(Some(stack))) = &command {
            self.files = stack.home.machine.clone();
        }
        let sent = match command {
            Command::Host(HostCommand::Connect(machine)) => self.retry(&machine),
            Command::Host(HostCommand::On(machine, command)) => self.send(id, *command, &machine),
            command @ Command::Instructions(_) => self.send(id, command, &self.files.clone()),
            command => self.send(id, command, &Machine::LOCAL),
        };
        if let Err(failure) = sent {
            self.publish(Update::Reply(Some(id), Err(failure)));
        }
    }

    fn send(&mut self, id: RequestId, command: Command, paths: &Machine) -> Result<(), Failure> {
        match route::route(&command, paths) {
            Route::To(machine, delivery) => {
                if matches!(command, Command::Worktrees(WorktreeCommand::Propose(_))) {
                    self.cleaning = Some(machine.clone());
                }
                let request = Request { id, command: route::part_for(&machine, command) };
                if !machine.is_local() {
                    return self.host(&machine)?.send(request, delivery);
                }
                self.engine.forward(request.into());
            }
            Route::View { machine, off } => {
                let earlier = self.views.extract_if(.., |view| view.off == *off).next();
                if let Some(earlier) = earlier.filter(|earlier| Some(&earlier.machine) != machine.as_ref()) {
                    self.post(&earlier.machine, id, earlier.off);
                }
                let Some(machine) = machine else { return Ok(()) };
                self.views.push(View { machine: machine.clone(), command: command.clone(), off: *off });
                if !self.post(&machine, id, command.clone()) {
                    let update = offline_view(self.host(&machine)?, command);
                    update.into_iter().for_each(|update| self.publish(update));
                }
            }
            Route::Everywhere { is_repeated_on_connection } => {
                self.hosts.values_mut().for_each(|host| _ = host.post(command.clone()));
                self.settings.retain(|earlier| discriminant(earlier) != discriminant(&command));
                self.settings.extend(is_repeated_on_connection.then(|| command.clone()));
                self.engine.forward(Request { id, command }.into());
            }
        }
        Ok(())
    }

    /// Sends a command that needs no reply. Returns whether the machine is connected.
    fn post(&mut self, machine: &Machine, id: RequestId, command: Command) -> bool {
        if machine.is_local() {
            self.engine.forward(Request { id, command }.into());
            return true;
        }
        self.hosts.get_mut(machine).and_then(|host| host.post(command)).is_some()
    }

    fn host(&mut self, machine: &Machine) -> Result<&mut Host, Failure> {
        self.hosts.get_mut(machine).ok_or_else(|| Failure::refused(format!("no host is called {machine}")))
    }

    fn retry(&mut self, machine: &Machine) -> Result<(), Failure> {
        let host = self.host(machine)?;
        if host.status.fault().is_some() {
            host.status.connection = Connection::Connecting;
            host.follower.iter().for_each(Follower::retry);
            self.is_changed = true;
        }
        Ok(())
    }

    fn on_own_update(&mut self, update: Update) {
        match update {
            Update::Snapshot(snapshot) => {
                if self.local.is_none() {
                    self.connect(&snapshot);
                }
                (self.local, self.is_changed) = (Some(snapshot), true);
            }
            Update::Found(findings) => {
                self.local_findings = Some(findings);
                self.publish_findings();
            }
            Update::Worktrees(update) => self.on_worktrees(&Machine::LOCAL, update),
            other => self.publish(other),
        }
    }

    fn connect(&mut self, local: &Snapshot) {
        let plan = FollowerConfig {
            is_dashboard: self.mode == RunMode::Dashboard,
            caller: Caller {
                is_agent: engine::agent_sign(&self.config, local).is_some(),
                has_terminal: false,
            },
            cache: self.config.cache.clone(),
            events: self.events.clone(),
        };
        for host in self.hosts.values_mut() {
            host.follower = Some((self.start_follower)(host.config.clone(), plan.clone()));
        }
    }

    fn on_event(&mut self, machine: &Machine, event: Event) {
        let Some(host) = self.hosts.get_mut(machine) else { return };
        let views = self.views.iter().filter(|view| view.machine == *machine).map(|view| &view.command);
        let mut updates = Vec::new();
        match event {
            Event::Connected(outbox, introduction, snapshot) => {
                host.on_connected(outbox, introduction, snapshot);
                self.settings.iter().chain(views).for_each(|command| _ = host.post(command.clone()));
                self.is_changed = true;
            }
            Event::Down(fault, last_heard) => {
                updates = host.on_down(fault, last_heard);
                let screens = views.filter(|command| matches!(command, Command::WatchScreen(_)));
                updates.extend(screens.filter_map(|command| offline_view(host, command.clone())));
                self.is_changed = true;
            }
            Event::Received(Received::Note(Note::Taken(id))) => host.unsent.confirm(id),
            Event::Received(Received::Note(Note::Late(id))) => updates.extend(host.on_late(id)),
            Event::Received(Received::Note(Note::Checked(decision, answer))) => {
                updates.extend(host.on_checked(&decision, answer.as_deref()));
                self.is_changed = true;
            }
            Event::Received(Received::Note(_)) => {}
            Event::Received(Received::Update(update)) => return self.on_host_update(machine, update),
        }
        updates.into_iter().for_each(|update| self.publish(update));
    }

    fn on_host_update(&mut self, machine: &Machine, update: Update) {
        let is_viewed = self.views.iter().any(|view| view.machine == *machine);
        let Some(host) = self.hosts.get_mut(machine) else { return };
        match update {
            Update::Snapshot(snapshot) => (host.snapshot, self.is_changed) = (snapshot, true),
            Update::Found(findings) => {
                host.findings = Some(findings);
                self.publish_findings();
            }
            Update::Worktrees(update) => self.on_worktrees(machine, update),
            Update::Reply(id, reply) => {
                let update = host.on_reply(id, reply);
                self.publish(update);
            }
            // The dashboard checks the machine again, because it may have turned to another one meanwhile.
            Update::Instructions(update) if is_viewed => {
                self.publish(InstructionsUpdate::OnHost(machine.clone(), Box::new(update)).into())
            }
            Update::Detail(_) | Update::Conversation(_) | Update::Screen(_) if is_viewed => {
                self.publish(update)
            }
            Update::Instructions(_) | Update::Detail(_) | Update::Conversation(_) | Update::Screen(_) => {}
            // An alert holds escapes for the terminal. This machine's engine makes its own from the host's decisions.
            Update::Alert(_) => {}
        }
    }

    fn on_worktrees(&mut self, machine: &Machine, update: WorktreeUpdate) {
        match update {
            WorktreeUpdate::Listed(list) => {
                self.worktrees.insert(machine.clone(), list);
                self.publish(Update::Worktrees(WorktreeUpdate::Listed(Arc::new(merge::worktrees(
                    &self.worktrees,
                )))));
            }
            WorktreeUpdate::Proposed(_) if self.cleaning.take_if(|asked| asked == machine).is_some() => {
                self.publish(Update::Worktrees(update))
            }
            WorktreeUpdate::Proposed(_) => {}
        }
    }

    fn publish_findings(&mut self) {
        let Some(local) = &self.local_findings else { return };
        let hosts = self.hosts.values().filter_map(|host| Some((&host.status, host.findings.as_deref()?)));
        self.publish(Update::Found(Arc::new(merge::findings(local, hosts))));
    }

    /// A snapshot goes first, because a reply may name a session that has just started.
    fn publish(&mut self, update: Update) {
        self.merge();
        self.queue(update);
    }

    fn merge(&mut self) {
        let is_changed = std::mem::take(&mut self.is_changed);
        let Some(local) = self.local.as_ref().filter(|_| is_changed) else { return };
        let all = merge::snapshots(local, self.hosts.values().map(Host::part));
        let wanted = merge::for_alerts(&all);
        if merge::differ_for_alerts(&wanted, &self.alerted) {
            self.alerted = Arc::new(wanted);
            self.engine.forward(Input::OnHosts(Arc::clone(&self.alerted)));
        }
        self.queue(Update::Snapshot(Arc::new(all)));
    }

    /// A newer update takes the place of the one that it supersedes, so that it stays ahead of later replies.
    fn queue(&mut self, update: Update) {
        match self.updates.iter_mut().find(|earlier| update.supersedes(earlier)) {
            Some(earlier) => *earlier = update,
            None => self.updates.push_back(update),
        }
    }
}

/// What a view shows in place of the host's answer.
fn offline_view(host: &Host, command: Command) -> Option<Update> {
    let why = format!("{} is not connected", host.config.machine);
    Some(match command {
        Command::WatchScreen(Some(session)) => {
            Update::Screen(Arc::new(LiveScreen { session, screen: Err(why) }))
        }
        Command::ReadConversation(Some(query)) => {
            Update::Conversation(Arc::new(Page::empty(query, Some(why))))
        }
        Command::Instructions(_) => Update::Reply(None, Err(host.not_connected())),
        _ => return None,
    })
}
