//! Reaches the hosts for a one-shot command.

pub mod listing;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::TimeDelta;

use super::changes::Received;
use super::faults;
use super::link::Link;
use super::merge::{self, Part};
use super::process::Stopper;
use super::wire::{CommandLine, Note, ToHost};
use crate::config::EngineConfig;
use crate::config::hosts::HostConfig;
use crate::domain::host_status::{Connection, Fault, HostStatus};
use crate::domain::snapshot::Snapshot;
use crate::protocol::Update;
use listing::Rows;

/// How long a command waits for the hosts' snapshots.
pub const SURVEY_TIMEOUT: Duration = Duration::from_secs(30);

/// A host that has sent its snapshot, and can still run a command.
pub struct Visit {
    pub snapshot: Arc<Snapshot>,
    rows: Rows,
    link: Link,
}

impl Visit {
    pub fn clock_lead(&self) -> TimeDelta {
        self.link.introduction.clock_lead
    }

    pub fn into_connection(mut self) -> CommandLink {
        self.link.catch_up();
        CommandLink(self.link)
    }
}

pub struct Surveyed {
    pub status: HostStatus,
    /// `None` if the host could not be reached, which its status explains.
    pub visit: Option<Visit>,
}

/// Asks all hosts for their snapshots at once, while the caller does its own work.
pub struct Survey {
    hosts: Vec<(HostConfig, Stopper)>,
    results: mpsc::Receiver<(usize, Result<Visit, Fault>)>,
}

impl Survey {
    pub fn start(hosts: &[HostConfig]) -> Self {
        Self::asking(hosts, || ToHost::Survey)
    }

    fn asking(hosts: &[HostConfig], question: impl Fn() -> ToHost) -> Self {
        let (done, results) = mpsc::channel();
        let hosts = Vec::from_iter(hosts.iter().map(|host| (host.clone(), Stopper::default())));
        for (index, (host, stopper)) in hosts.iter().cloned().enumerate() {
            let (done, question) = (done.clone(), question());
            thread::spawn(move || done.send((index, visit(&host, &stopper, question))).is_ok());
        }
        Self { hosts, results }
    }

    pub fn finish(self, limit: Duration) -> Vec<Surveyed> {
        let deadline = Instant::now() + limit;
        let mut results = Vec::from_iter(self.hosts.iter().map(|_| None));
        while let Ok((index, result)) =
            self.results.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            results[index] = Some(result);
        }
        let surveyed = |((host, stopper), result): ((HostConfig, Stopper), Option<Result<Visit, Fault>>)| {
            let status = HostStatus { machine: host.machine.clone(), ..HostStatus::default() };
            let late = || {
                stopper.stop();
                Err(faults::no_greeting(&host, None))
            };
            match result.unwrap_or_else(late) {
                Ok(visit) => {
                    let (connection, noise) = (Connection::Connected, visit.link.introduction.noise.clone());
                    Surveyed { status: HostStatus { connection, noise, ..status }, visit: Some(visit) }
                }
                Err(fault) => Surveyed {
                    status: HostStatus { connection: Connection::Down(fault), ..status },
                    visit: None,
                },
            }
        };
        self.hosts.into_iter().zip(results).map(surveyed).collect()
    }
}

fn visit(host: &HostConfig, stopper: &Stopper, question: ToHost) -> Result<Visit, Fault> {
    let (mut link, mut rows) = (Link::open(host, stopper)?, Rows::default());
    link.outbox.send(question);
    loop {
        match link.receive()? {
            Some(Received::Note(Note::Listed(listed))) => rows = *listed,
            Some(Received::Update(Update::Snapshot(snapshot))) => return Ok(Visit { snapshot, rows, link }),
            _ => {}
        }
    }
}

pub fn merged(local: &Snapshot, hosts: &[Surveyed]) -> Snapshot {
    let empty = Snapshot::default();
    let parts = hosts.iter().map(|Surveyed { status, visit }| Part {
        status,
        snapshot: visit.as_ref().map_or(&empty, |visit| &visit.snapshot),
        in_doubt: Vec::new(),
    });
    merge::snapshots(local, parts)
}

/// The sessions of all machines. `local` reads this machine's while the hosts read theirs.
pub fn survey(config: &EngineConfig, local: impl FnOnce() -> Arc<Snapshot>) -> Arc<Snapshot> {
    if config.hosts.is_empty() {
        return local();
    }
    let survey = Survey::start(&config.hosts);
    let local = if config.lists_only_hosts { Arc::default() } else { local() };
    Arc::new(merged(&local, &survey.finish(SURVEY_TIMEOUT)))
}

/// The terminal of a command that runs on a host. The text that it is given is the host's, and is not yet safe to print.
pub trait Console {
    fn print(&mut self, line: &str, is_error: bool) -> Result<()>;
    fn ask(&mut self, question: &str) -> Result<bool>;
}

/// A connection on which one command can be run.
pub struct CommandLink(Link);

impl CommandLink {
    pub fn open(host: &HostConfig) -> Result<Self, Fault> {
        Link::open(host, &Stopper::default()).map(Self)
    }

    pub fn user_home(&self) -> &Path {
        &self.0.introduction.user_home
    }

    /// Returns the command's exit status, or the fault that ended the connection first. It is never sent twice.
    pub fn run(self, command: CommandLine, console: &mut impl Console) -> Result<Result<u8, Fault>> {
        let Self(mut link) = self;
        link.outbox.send(ToHost::Run(command));
        loop {
            match link.receive() {
                Ok(Some(Received::Note(Note::Printed { is_error, line }))) => {
                    console.print(&line, is_error)?
                }
                Ok(Some(Received::Note(Note::Question(question)))) => {
                    link.outbox.send(ToHost::Consent(console.ask(&question)?))
                }
                Ok(Some(Received::Note(Note::Exited(status)))) => return Ok(Ok(status)),
                Ok(_) => {}
                Err(fault) => return Ok(Err(fault)),
            }
        }
    }
}
