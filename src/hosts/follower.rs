//! The thread that keeps one host connected, and passes on what the host sends.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::Sender as EventSender;

use super::changes::Received;
use super::link::{Introduction, Link, Outbox};
use super::process::Stopper;
use super::recent::Recorder;
use super::wire::{Caller, ToHost};
use crate::config::hosts::HostConfig;
use crate::domain::Time;
use crate::domain::host_status::Fault;
use crate::domain::machine::Machine;
use crate::domain::snapshot::Snapshot;
use crate::protocol::Update;

/// The pause before a new attempt doubles from the first of these to the second.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A connection that lasted this long starts the pauses anew.
const STEADY_AFTER: Duration = Duration::from_secs(30);

pub enum Event {
    /// The host has sent its first snapshot.
    Connected(Outbox, Introduction, Arc<Snapshot>),
    Received(Received),
    /// The time is when the host was last heard, if this attempt got that far.
    Down(Fault, Option<Time>),
}

/// What all followers of one client share.
#[derive(Clone)]
pub struct FollowerConfig {
    pub is_dashboard: bool,
    pub caller: Caller,
    pub cache: PathBuf,
    pub events: EventSender<(Machine, Event)>,
}

/// Dropping this ends the connection and the thread.
pub struct Follower {
    retries: Sender<()>,
    stopper: Stopper,
}

impl Follower {
    pub fn start(host: HostConfig, config: FollowerConfig) -> Self {
        let (follower, retries) = Self::without_thread();
        let stopper = follower.stopper.clone();
        thread::spawn(move || keep_connected(&host, &config, &stopper, &retries));
        follower
    }

    /// The caller keeps the host connected, and receives the user's requests to try again.
    pub fn without_thread() -> (Self, Receiver<()>) {
        let (retries, asked) = mpsc::channel();
        (Self { retries, stopper: Stopper::default() }, asked)
    }

    pub fn retry(&self) {
        // The thread ends only when this is dropped.
        let _ = self.retries.send(());
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.stopper.stop();
    }
}

/// Returns once the client has gone.
fn keep_connected(
    host: &HostConfig,
    config: &FollowerConfig,
    stopper: &Stopper,
    retries: &Receiver<()>,
) -> Option<()> {
    let mut pause = FIRST_PAUSE;
    loop {
        let began = Instant::now();
        let (fault, last_heard) = match Link::open(host, stopper) {
            Ok(link) => follow(link, config)?,
            Err(fault) => (fault, None),
        };
        if last_heard.is_some() && began.elapsed() >= STEADY_AFTER {
            pause = FIRST_PAUSE;
        }
        let is_final = fault.is_final;
        tracing::info!(host = %host.machine, is_final, "not connected");
        // A retry that was asked for during this attempt must not repeat a login that has just failed.
        retries.try_iter().for_each(drop);
        config.events.blocking_send((host.machine.clone(), Event::Down(fault, last_heard))).ok()?;
        if is_final {
            retries.recv().ok()?;
        } else if retries.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
            return None;
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

fn follow(link: Link, config: &FollowerConfig) -> Option<(Fault, Option<Time>)> {
    let (machine, mut events) = (link.host.machine.clone(), Events::begin(link, config));
    loop {
        match events.receive() {
            Some(Event::Down(fault, last_heard)) => return Some((fault, last_heard)),
            Some(event) => config.events.blocking_send((machine.clone(), event)).ok()?,
            None => {}
        }
    }
}

/// Turns what one connection receives into events.
pub struct Events {
    link: Link,
    recorder: Recorder,
    is_connected: bool,
}

impl Events {
    /// Asks the host to start its engine.
    pub fn begin(link: Link, config: &FollowerConfig) -> Self {
        link.outbox.send(ToHost::Follow { is_dashboard: config.is_dashboard, caller: config.caller.clone() });
        Self { recorder: Recorder::new(&config.cache, &link.host.machine), link, is_connected: false }
    }

    /// Waits for the next line. Nothing follows [`Event::Down`].
    pub fn receive(&mut self) -> Option<Event> {
        let Self { link, recorder, is_connected } = self;
        let event = match link.receive() {
            Err(fault) => return Some(Event::Down(fault, is_connected.then_some(link.last_heard))),
            Ok(Some(Received::Update(Update::Snapshot(snapshot)))) => {
                recorder.set(Arc::clone(&snapshot));
                Some(match std::mem::replace(is_connected, true) {
                    true => Event::Received(Received::Update(Update::Snapshot(snapshot))),
                    false => Event::Connected(link.outbox.clone(), link.introduction.clone(), snapshot),
                })
            }
            Ok(received) => received.filter(|_| *is_connected).map(Event::Received),
        };
        recorder.refresh();
        event
    }
}
