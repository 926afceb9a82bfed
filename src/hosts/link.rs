//! One connection to a host, from its greeting to its end. Reading blocks, and writing has a thread of its own.

use std::io::Write;
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use chrono::TimeDelta;

use super::changes::{Decoder, Received};
use super::lines::{Lines, NoLine};
use super::process::{Process, Stopper};
use super::wire::{self, CLIENT_BEAT, Envelope, GREETING_MARK, Greeting, HOST_SILENCE, LINE_LIMIT};
use super::wire::{Note, ToHost, Version};
use super::{faults, transport, vetting};
use crate::config::hosts::HostConfig;
use crate::domain::Time;
use crate::domain::host_status::Fault;
use crate::domain::machine::Machine;
use crate::protocol::Update;
use crate::system::clock;

/// ssh gets ten seconds to connect, and the login takes the rest.
const GREETING_TIMEOUT: Duration = Duration::from_secs(20);
const NOISE_LIMIT: usize = 64 * 1024;
/// A smaller difference between the clocks cannot be told from the greeting's time in transit.
const CLOCK_TOLERANCE: TimeDelta = TimeDelta::seconds(2);

/// What the start of a connection showed about the host.
#[derive(Clone, Debug)]
pub struct Introduction {
    pub user_home: PathBuf,
    /// How far the host's clock is ahead of this machine's.
    pub clock_lead: TimeDelta,
    pub noise: Option<String>,
}

/// Sends messages to the host without waiting.
#[derive(Clone)]
pub struct Outbox {
    queue: Sender<Envelope>,
    heard: Arc<AtomicU32>,
}

impl Outbox {
    pub fn send(&self, message: ToHost) {
        // If the writer has ended, so has the connection, and the reader reports that.
        let heard = self.heard.load(Ordering::Relaxed);
        let _ = self.queue.send(Envelope { heard, sent: clock::now(), message });
    }
}

/// Returns the host's next line, and waits at most this long for a byte.
pub type NextLine = Box<dyn FnMut(Duration) -> Result<Vec<u8>, NoLine> + Send>;

pub struct Link {
    pub host: HostConfig,
    pub introduction: Introduction,
    pub outbox: Outbox,
    pub last_heard: Time,
    next_line: NextLine,
    decoder: Decoder,
    _process: Option<Process>,
}

impl Link {
    /// A link to a host that has greeted. The caller carries the returned messages to the host.
    pub fn new(
        host: &HostConfig,
        introduction: Introduction,
        next_line: NextLine,
    ) -> (Self, Receiver<Envelope>) {
        let (queue, queued) = mpsc::channel();
        let link = Self {
            host: host.clone(),
            introduction,
            outbox: Outbox { queue, heard: Arc::default() },
            last_heard: clock::now(),
            next_line,
            decoder: Decoder::new(host.machine.clone()),
            _process: None,
        };
        (link, queued)
    }

    pub fn open(host: &HostConfig, stopper: &Stopper) -> Result<Self, Fault> {
        Self::attempt(host, stopper, false)
    }

    fn attempt(host: &HostConfig, stopper: &Stopper, is_old_ssh: bool) -> Result<Self, Fault> {
        let (process, input, output) =
            Process::start(&transport::serve_command(&host.transport, is_old_ssh), stopper)
                .map_err(|error| faults::cannot_run(host, &error))?;
        let (mut lines, mut noise) = (Lines::new(output, NOISE_LIMIT), None);
        let greeting = match find_greeting(&mut lines, &mut noise) {
            Ok(line) => read_greeting(&line)?,
            Err(NoLine::Silent | NoLine::TooLong) => return Err(faults::no_greeting(host, noise.as_deref())),
            Err(NoLine::Ended) => {
                let ending = process.ending();
                if !is_old_ssh && ending.errors.contains("Bad configuration option: stdinnull") {
                    drop(process);
                    return Self::attempt(host, stopper, true);
                }
                return Err(faults::not_started(host, &ending));
            }
        };
        transport::note_success(&host.transport, is_old_ssh);
        lines.limit = LINE_LIMIT;
        let clock_lead = Some(greeting.now - clock::now()).filter(|lead| lead.abs() > CLOCK_TOLERANCE);
        let introduction =
            Introduction { user_home: greeting.user_home, clock_lead: clock_lead.unwrap_or_default(), noise };
        let (link, queued) = Self::new(host, introduction, Box::new(move |silence| lines.next(silence)));
        let machine = host.machine.clone();
        thread::spawn(move || write(input, &queued, &machine));
        Ok(Self { _process: Some(process), ..link })
    }

    /// Waits for the next message. `None` is a heartbeat.
    pub fn receive(&mut self) -> Result<Option<Received>, Fault> {
        let line = (self.next_line)(HOST_SILENCE).map_err(|reason| match reason {
            NoLine::Ended => faults::closed(&self.host),
            NoLine::Silent => faults::silent(&self.host),
            NoLine::TooLong => faults::too_large(format!("a line of over {LINE_LIMIT} bytes")),
        })?;
        self.last_heard = clock::now();
        if line.is_empty() {
            self.outbox.heard.fetch_add(1, Ordering::Relaxed);
            return Ok(None);
        }
        let mut received = self.decoder.decode(&line).map_err(|error| faults::unreadable(&line, error))?;
        match &mut received {
            Received::Note(Note::Failed(reason)) => return Err(faults::failed(&self.host, reason)),
            Received::Update(Update::Snapshot(snapshot)) => {
                vetting::snapshot(Arc::make_mut(snapshot), self.introduction.clock_lead)?
            }
            _ => {}
        }
        Ok(Some(received))
    }

    /// Counts the heartbeats that arrived while nobody read, so that the next message does not seem late.
    pub fn catch_up(&mut self) {
        while (self.next_line)(Duration::ZERO).is_ok_and(|line| line.is_empty()) {
            self.outbox.heard.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// Nothing is sent before the greeting, because a shell's start-up files could read it.
fn find_greeting(lines: &mut Lines<ChildStdout>, noise: &mut Option<String>) -> Result<Vec<u8>, NoLine> {
    let (deadline, mut skipped) = (Instant::now() + GREETING_TIMEOUT, 0);
    while skipped <= NOISE_LIMIT {
        let line = lines.next(deadline.saturating_duration_since(Instant::now()));
        let text = line.as_deref().unwrap_or(lines.partial());
        if let Some(greeting) = text.strip_prefix(GREETING_MARK.as_bytes()).filter(|_| line.is_ok()) {
            return Ok(greeting.to_vec());
        }
        if noise.is_none() {
            *noise = Some(faults::quote(&String::from_utf8_lossy(text))).filter(|text| !text.is_empty());
        }
        skipped += line?.len() + 1;
    }
    Err(NoLine::TooLong)
}

fn read_greeting(line: &[u8]) -> Result<Greeting, Fault> {
    let unreadable = |error| faults::unreadable(line, error);
    match serde_json::from_slice::<Version>(line).map_err(unreadable)? {
        _ if line.ends_with(b"\r") => Err(faults::has_terminal()),
        version if version != Version::own() => Err(faults::other_version(&version)),
        _ => serde_json::from_slice(line).map_err(unreadable),
    }
}

/// Runs until the outbox is gone or the pipe breaks. Closing the pipe ends `serve`.
fn write(mut input: ChildStdin, queued: &Receiver<Envelope>, machine: &Machine) -> std::io::Result<()> {
    loop {
        let mut batch = match queued.recv_timeout(CLIENT_BEAT) {
            Ok(first) => vec![first],
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {
                input.write_all(b"\n")?;
                continue;
            }
        };
        // On a slow connection, only the newest form of the text that is being typed is sent.
        for next in queued.try_iter() {
            batch.pop_if(|last| match (&next.message, &last.message) {
                (ToHost::Request(next), ToHost::Request(last)) => next.command.supersedes(&last.command),
                _ => false,
            });
            batch.push(next);
        }
        for envelope in batch {
            input.write_all(&machine.as_peer(|| wire::line(&envelope))?)?;
        }
    }
}
