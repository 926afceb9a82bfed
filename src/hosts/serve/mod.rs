//! `ostler serve --stdio`: this machine's side of a connection. It ends when its client does, or falls silent.

pub mod command;
pub mod engine;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::changes::Encoder;
use super::lines::{Lines, NoLine};
use super::oneshot::listing::Listing;
use super::wire::{self, CLIENT_SILENCE, Caller, Envelope, FromHost, GREETING_MARK, Greeting, HOST_BEAT};
use super::wire::{LINE_LIMIT, Note, REQUEST_LIFETIME, ToHost, Version};
use crate::config::EngineConfig;
use crate::engine::oneshot;
use crate::protocol::Update;
use crate::system::clock;
use crate::system::mutex::lock;

const QUEUED_MESSAGES: usize = 16;

/// Makes a config fit for work on a caller's behalf.
pub fn adapt(config: &mut EngineConfig, caller: &Caller) {
    // Two machines may list each other.
    config.hosts.clear();
    // The caller gives the alerts, and a terminal here may still want its own.
    config.alerts.rules.channels.clear();
    let here = &mut config.terminal_info;
    (here.server, here.has_desktop) = (None, false);
    if caller.is_agent {
        here.agent_variable = Some("an agent's mark on the calling machine");
    }
}

enum Incoming {
    Message(Envelope),
    /// The client has gone, or has sent something that ends the connection.
    End(Result<(), String>),
}

#[derive(Clone)]
struct Output(Arc<Mutex<File>>);

impl Output {
    fn write(&self, line: &[u8]) -> io::Result<()> {
        lock(&self.0).write_all(line)
    }

    fn note(&self, note: Note) -> io::Result<()> {
        self.write(&wire::line(&FromHost::Note(note))?)
    }
}

/// The connection to the client.
pub struct Server {
    incoming: Receiver<Incoming>,
    output: Output,
    /// Notes for the heartbeat's thread to write, so that a full pipe never holds up the engine.
    notes: mpsc::Sender<Note>,
    began: Instant,
}

impl Server {
    /// Greets the client, and starts the heartbeat.
    pub fn start(config: &EngineConfig) -> Result<Self> {
        let (arrivals, incoming) = channel(QUEUED_MESSAGES);
        let (mut signals, on_signal) = (Signals::new([SIGHUP, SIGINT, SIGTERM])?, arrivals.clone());
        thread::spawn(move || {
            signals.forever().for_each(|_| drop(on_signal.blocking_send(Incoming::End(Ok(())))))
        });
        let output = Output(Arc::new(Mutex::new(io::stdout().as_fd().try_clone_to_owned()?.into())));
        let greeting =
            Greeting { version: Version::own(), now: clock::now(), user_home: config.user_home.clone() };
        let began = Instant::now();
        // The first newline ends whatever the shell has printed.
        output.write(&[format!("\n{GREETING_MARK}").into_bytes(), wire::line(&greeting)?].concat())?;
        thread::spawn(move || read(&arrivals));
        let ((notes, queued), beats) = (mpsc::channel(), output.clone());
        thread::spawn(move || beat(&beats, began, &queued));
        Ok(Self { incoming, output, notes, began })
    }

    pub fn run(mut self, config: EngineConfig) -> Result<()> {
        let served = self.serve(config);
        if let Err(error) = &served {
            let (output, reason, (written, waited)) =
                (self.output.clone(), format!("{error:#}"), mpsc::channel());
            // The pipe may be full or closed, and that must not keep this process alive.
            thread::spawn(move || written.send(output.note(Note::Failed(reason))).is_ok());
            let _ = waited.recv_timeout(HOST_BEAT);
        }
        served
    }

    fn serve(&mut self, mut config: EngineConfig) -> Result<()> {
        while let Some(envelope) = message(self.incoming.blocking_recv())? {
            ensure!(!is_late(&envelope, self.began.elapsed()), "the connection stalled, so nothing was done");
            match envelope.message {
                ToHost::Survey => {
                    let snapshot = Update::Snapshot(oneshot::survey(config.clone()));
                    self.output.write(&Encoder::default().encode(&snapshot)?)?;
                }
                ToHost::List(topic) => {
                    let Listing { snapshot, rows } = Listing::for_caller(&config, &topic)?;
                    self.output.note(Note::Listed(Box::new(rows)))?;
                    self.output.write(&Encoder::default().encode(&Update::Snapshot(snapshot))?)?;
                }
                ToHost::Follow { is_dashboard, caller } => {
                    adapt(&mut config, &caller);
                    return engine::follow(self, config, is_dashboard);
                }
                ToHost::Run(line) => return command::run(self, &config, &line),
                ToHost::Request(_) | ToHost::Check(_) | ToHost::Consent(_) => bail!("no engine was started"),
            }
        }
        Ok(())
    }
}

/// `age` is the time since the greeting.
fn is_late(envelope: &Envelope, age: Duration) -> bool {
    age > HOST_BEAT * envelope.heard + REQUEST_LIFETIME
}

/// `None` once the client has gone.
fn message(incoming: Option<Incoming>) -> Result<Option<Envelope>> {
    match incoming {
        Some(Incoming::Message(envelope)) => Ok(Some(envelope)),
        Some(Incoming::End(Err(reason))) => bail!(reason),
        Some(Incoming::End(Ok(()))) | None => Ok(None),
    }
}

fn read(arrivals: &Sender<Incoming>) {
    let mut lines = Lines::new(io::stdin(), LINE_LIMIT);
    loop {
        let incoming = match lines.next(CLIENT_SILENCE) {
            Ok(line) if line.is_empty() => continue,
            Ok(line) => serde_json::from_slice(&line).map_or_else(
                |error| Incoming::End(Err(format!("cannot read the client's message: {error}"))),
                Incoming::Message,
            ),
            Err(NoLine::TooLong) => Incoming::End(Err(format!("a message is over {LINE_LIMIT} bytes"))),
            Err(NoLine::Ended | NoLine::Silent) => Incoming::End(Ok(())),
        };
        let is_last = matches!(incoming, Incoming::End(_));
        if arrivals.blocking_send(incoming).is_err() || is_last {
            return;
        }
    }
}

/// No heartbeat is skipped or early, so their count tells the time since the greeting.
fn beat(output: &Output, began: Instant, notes: &mpsc::Receiver<Note>) -> io::Result<()> {
    let mut next = began + HOST_BEAT;
    loop {
        if Instant::now() >= next {
            output.write(b"\n")?;
            next += HOST_BEAT;
        }
        match notes.recv_timeout(next.saturating_duration_since(Instant::now())) {
            Ok(note) => output.note(note)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}
