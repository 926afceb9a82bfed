//! A second machine, the real hub in front of it, and a network between them that fails. Their timers run on a
//! clock that moves only when the simulation says so.

use std::sync::mpsc;
use std::time::Duration;

use chrono::TimeDelta;
use ostler::config::EngineConfig;
use ostler::config::hosts::{HostConfig, Transport};
use ostler::domain::machine::Machine;
use ostler::domain::snapshot::Snapshot;
use ostler::engine::{Engine, Input, RunMode};
use ostler::hosts::follower::{Follower, FollowerConfig};
use ostler::hosts::hub;
use ostler::protocol::Update;
use ostler::runtime::{Client, Runtime};
use tokio::sync::mpsc::{Receiver, Sender, UnboundedReceiver, channel};
use tokio::time::{Instant, sleep};

use super::connection::{Connection, client};
use super::dashboard::run;
use super::home::Home;
use super::host_rules::{self, SentCommands};

pub const NAME: &str = "far";
/// By this time every timeout has passed, so a longer wait changes nothing.
const LONGEST_WAIT: i64 = 40;
const PAUSE_BEFORE_CONNECTING: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub enum Network {
    FreezesToHost,
    FreezesToClient,
    Freezes,
    /// The client sees its connection end.
    Drops,
    /// No new connection can be made.
    GoesDown,
    /// All that was stuck arrives, even on a connection that the client has given up.
    Recovers,
}

/// The hub's channels.
struct Hub {
    client: Client,
    updates: Receiver<Update>,
    to_own_engine: UnboundedReceiver<Input>,
    from_own_engine: Sender<Update>,
    plans: mpsc::Receiver<FollowerConfig>,
    plan: Option<FollowerConfig>,
}

pub struct Host {
    pub config: HostConfig,
    hub: Option<Hub>,
    /// Only the last can have a client.
    connections: Vec<Connection>,
    is_down: bool,
    last_connected: Option<Instant>,
    /// When a message last had no way through.
    last_blocked: Instant,
    sent: SentCommands,
    runtime: Runtime,
    pub home: Home,
}

fn now(runtime: &Runtime) -> Instant {
    let _context = runtime.enter();
    Instant::now()
}

impl Host {
    pub fn new() -> Self {
        let runtime = Runtime::new().unwrap();
        runtime.block_on(async { tokio::time::pause() });
        let transport = Transport::Command { serve: Vec::new(), attach: None };
        Self {
            config: HostConfig { machine: Machine::host(NAME).unwrap(), transport },
            hub: None,
            connections: Vec::new(),
            is_down: false,
            last_connected: None,
            last_blocked: now(&runtime),
            sent: SentCommands::default(),
            runtime,
            home: Home::new(""),
        }
    }

    /// Quits the hub of an earlier dashboard first.
    pub fn start_hub(&mut self, config: &EngineConfig) {
        if let Some(hub) = self.hub.take() {
            let unstored = self.runtime.block_on(hub.client.stop()).unstored;
            assert!(!unstored.concat().contains("could not store"), "no saved text is lost: {unstored:?}");
            self.connections.iter_mut().for_each(Connection::close);
            self.sent.on_quit();
        }
        let ((engine, to_own_engine), (from_own_engine, own_updates)) = (client(&self.runtime), channel(16));
        let (started, plans) = mpsc::channel();
        let start = Box::new(move |_: HostConfig, plan: FollowerConfig| {
            started.send(plan).unwrap();
            Follower::without_thread().0
        });
        let (client, updates) = Client::spawn(&self.runtime, |inputs, publish| {
            hub::run(config.clone(), RunMode::Dashboard, start, (engine, own_updates), inputs, publish)
        });
        self.hub = Some(Hub { client, updates, to_own_engine, from_own_engine, plans, plan: None });
        self.last_connected = None;
    }

    pub fn change(&mut self, change: Network) {
        let present = self.connections.last_mut();
        match (change, present) {
            (Network::FreezesToHost, Some(own)) => own.to_host.is_frozen = true,
            (Network::FreezesToClient, Some(own)) => own.to_client.is_frozen = true,
            (Network::Freezes, Some(own)) => (own.to_host.is_frozen, own.to_client.is_frozen) = (true, true),
            (Network::Drops, Some(own)) => own.is_cut = true,
            (Network::GoesDown, _) => self.is_down = true,
            (Network::Recovers, _) => {
                self.is_down = false;
                for own in &mut self.connections {
                    (own.to_host.is_frozen, own.to_client.is_frozen) = (false, false);
                }
            }
            (_, None) => {}
        }
    }

    fn connection(&self) -> Option<&Connection> {
        self.connections.last().filter(|own| own.is_connected)
    }

    /// Whether messages pass in both directions, so that the dashboard knows all that the host does.
    pub fn is_in_touch(&self) -> bool {
        self.connection().is_some_and(|own| !own.to_host.is_frozen && !own.to_client.is_frozen)
    }

    /// Has each of the host's engines read the files. That of a connection which was given up may still run.
    pub fn poll(&mut self, ahead: TimeDelta) {
        self.connections.iter_mut().for_each(|connection| connection.step(Input::Tick, ahead));
    }

    /// Gives the hub an input, and returns the updates for the app. `engine` is that of the dashboard's machine.
    pub fn send(&mut self, input: Input, engine: &mut Engine, ahead: TimeDelta) -> Vec<Update> {
        if let Input::Request(request) = &input {
            let connection = self.connection().map(|own| own.began);
            self.sent.on_sent(request, connection, now(&self.runtime));
        }
        self.hub.as_mut().unwrap().client.forward(input);
        self.exchange(Duration::from_millis(1), engine, ahead)
    }

    pub fn wait(&mut self, seconds: i64, engine: &mut Engine, ahead: TimeDelta) -> Vec<Update> {
        let seconds = 0..seconds.min(LONGEST_WAIT);
        seconds.flat_map(|_| self.exchange(Duration::from_secs(1), engine, ahead)).collect()
    }

    /// Waits, and then carries messages until none is left that can move.
    fn exchange(&mut self, mut wait: Duration, engine: &mut Engine, ahead: TimeDelta) -> Vec<Update> {
        let mut updates = Vec::new();
        loop {
            // The paused clock moves only once the hub has nothing to do.
            self.runtime.block_on(async { sleep(wait).await });
            wait = Duration::from_millis(1);
            let (hub, known) = (self.hub.as_mut().unwrap(), updates.len());
            while let Ok(update) = hub.updates.try_recv() {
                self.sent.on_update(&update);
                updates.push(update);
            }
            let mut has_moved = updates.len() > known;
            while let Ok(input) = hub.to_own_engine.try_recv() {
                for update in run(engine, input, ahead) {
                    assert!(
                        self.runtime.block_on(hub.from_own_engine.send(update)).is_ok(),
                        "the hub has ended"
                    );
                    has_moved = true;
                }
            }
            if !(self.carry(ahead) || has_moved) {
                return updates;
            }
        }
    }

    /// Connects if it is time to, and empties the pipes. Returns whether the hub has got an event.
    fn carry(&mut self, ahead: TimeDelta) -> bool {
        let (hub, config, now) = (self.hub.as_mut().unwrap(), &self.home.config.engine, now(&self.runtime));
        hub.plan = hub.plan.take().or_else(|| hub.plans.try_recv().ok());
        let Some(plan) = &hub.plan else { return false };
        self.connections.retain(|connection| !connection.is_over());
        if self.connections.iter().any(Connection::has_client) {
            self.last_connected = Some(now);
        } else if !self.is_down && self.last_connected.is_none_or(|at| now - at >= PAUSE_BEFORE_CONNECTING) {
            self.connections.push(Connection::open(&self.config, config, plan, &self.runtime, now));
        }
        let mut has_event = false;
        for connection in &mut self.connections {
            for command in connection.serve(config, &self.runtime, now, ahead) {
                self.sent.on_run(&command, connection.began, now);
            }
            while let Ok(permit) = plan.events.try_reserve()
                && let Some(event) = connection.receive(now)
            {
                permit.send((self.config.machine.clone(), event));
                has_event = true;
            }
        }
        if !self.is_in_touch() {
            self.last_blocked = now;
        }
        has_event
    }

    pub fn check(&mut self, snapshot: &Snapshot) {
        let is_connected = self.connection().is_some();
        host_rules::check_rows(snapshot, is_connected);
        host_rules::check_doubts(snapshot, now(&self.runtime) - self.last_blocked);
        self.sent.check(snapshot, is_connected && !self.is_in_touch());
    }
}
