//! Finds the processes of an agent that keeps no registry of its sessions.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use chrono::TimeDelta;

use super::flags::{Flags, program_length};
use super::{Agent, Contact, LiveSession};
use crate::domain::Time;
use crate::domain::identity::Host;
use crate::domain::session::Process;
use crate::domain::session::state::Reported;
use crate::system::files::Stamp;
use crate::system::process::{self, Running, StartInfo};
use crate::terminals::{self, Server};

/// A search reads the whole process table, so searches are this far apart even if the agent's files keep changing.
const SHORTEST_INTERVAL: TimeDelta = TimeDelta::milliseconds(900);
const LONGEST_INTERVAL: TimeDelta = TimeDelta::seconds(15);
/// A process's start time may be wrong by this much.
pub const START_TOLERANCE: TimeDelta = TimeDelta::seconds(2);
/// How long an agent may take from its start to its first record.
pub const START_TIMEOUT: TimeDelta = TimeDelta::seconds(60);
/// How far back a session that was cut off is looked for.
pub const UNFINISHED_AGE: TimeDelta = TimeDelta::days(7);

/// How to recognise the processes that run an agent's sessions.
pub struct ProcessKind {
    pub agent: Agent,
    /// The names that the system may give the agent's process.
    pub names: &'static [&'static str],
    /// The environment variables that the vendor wants to read.
    pub variables: &'static [&'static str],
    /// `None` for a process that runs no session. It must not read the process's `host`, which it decides.
    pub host_of: fn(&AgentProcess) -> Option<Host>,
}

#[derive(Clone, Debug)]
pub struct AgentProcess {
    pub pid: u32,
    pub running: Running,
    /// Its arguments begin with the agent's program, and not with an interpreter.
    pub launch: StartInfo,
    pub host: Host,
    flags: Option<Flags>,
    pane: Option<String>,
}

pub struct Processes {
    kind: &'static ProcessKind,
    home: PathBuf,
    found: Vec<AgentProcess>,
    searched: Option<(Time, Vec<Option<Stamp>>)>,
}

impl Processes {
    pub fn new(kind: &'static ProcessKind, home: &Path) -> Self {
        Self { kind, home: home.to_owned(), found: Vec::new(), searched: None }
    }

    /// The processes that run sessions of this home, oldest first. A starting agent changes one of the paths in `signs`.
    pub fn list(&mut self, signs: &[PathBuf], now: Time) -> Vec<AgentProcess> {
        let stamps: Vec<_> = signs.iter().map(|path| Stamp::of(path)).collect();
        let is_due = self.searched.as_ref().is_none_or(|(at, known)| {
            (now - *at).abs() >= if *known == stamps { LONGEST_INTERVAL } else { SHORTEST_INTERVAL }
        });
        if is_due {
            self.found = self.search();
            self.searched = Some((now, stamps));
        } else {
            self.found.retain_mut(|known| {
                let now = process::running(known.pid).filter(|now| now.birth() == known.running.birth());
                now.inspect(|now| known.running = *now).is_some()
            });
        }
        self.found.clone()
    }

    fn search(&self) -> Vec<AgentProcess> {
        let Ok(home) = self.home.canonicalize() else { return Vec::new() };
        let pids = process::named_any(self.kind.names).into_iter();
        let mut found: Vec<AgentProcess> = pids.filter_map(|pid| self.inspect(pid, &home)).collect();
        // A launcher starts the agent again, as its child.
        let parents: Vec<u32> = found.iter().map(|one| one.running.parent).collect();
        let is_launcher = |one: &AgentProcess| {
            parents.contains(&one.pid)
                && found.iter().any(|child| {
                    child.running.parent == one.pid
                        && child.launch.arguments[1..] == one.launch.arguments[1..]
                })
        };
        let launchers: Vec<u32> = found.iter().filter(|one| is_launcher(one)).map(|one| one.pid).collect();
        found.retain(|one| !launchers.contains(&one.pid));
        found.sort_by_key(|one| (one.running.birth(), one.pid));
        found
    }

    fn inspect(&self, pid: u32, home: &Path) -> Option<AgentProcess> {
        let &ProcessKind { agent, variables, host_of, .. } = self.kind;
        let arguments = from_program(agent, process::launch(pid, &[]).arguments)?;
        let profile = agent.profile();
        let launch = process::launch(pid, &[&["HOME", profile.home_variable], variables].concat());
        let own_home = match launch.variable(profile.home_variable).filter(|value| !value.is_empty()) {
            Some(value) => profile.home_at(&launch.cwd.as_ref()?.join(value)),
            None => Path::new(launch.variable("HOME")?).join(profile.usual_home),
        };
        (own_home.canonicalize().ok()? == home).then_some(())?;
        let mut found = AgentProcess {
            pid,
            running: process::running(pid)?,
            flags: Flags::of_process(agent, &arguments),
            launch: StartInfo { arguments, ..launch },
            host: Host::Terminal,
            pane: None,
        };
        found.host = host_of(&found)?;
        if found.host == Host::Terminal && !terminals::is_nested(pid) {
            found.pane = Server::of_process(pid).and_then(|server| server.pane);
        }
        Some(found)
    }
}

/// As [`super::Launcher::own_process`].
pub fn own_process(to: &Contact) -> Result<u32> {
    ensure!(
        to.live.process.host != Host::Editor,
        "the session runs for an editor or another program, so it was not stopped; end it there"
    );
    to.pid()
}

/// The arguments without an interpreter and its options. `None` if they do not run the agent.
fn from_program(agent: Agent, mut arguments: Vec<String>) -> Option<Vec<String>> {
    if program_length(agent, &arguments) != Some(1) {
        let script = arguments.iter().skip(1).position(|word| !word.starts_with('-'))?;
        arguments.drain(..=script);
    }
    let program = Path::new(arguments.first()?).file_stem()?.to_str()?;
    program
        .trim_start_matches('.')
        .split('-')
        .next()
        .is_some_and(|name| name == agent.name())
        .then_some(arguments)
}

impl AgentProcess {
    /// The arguments after the program.
    pub fn words(&self) -> &[String] {
        &self.launch.arguments[1..]
    }

    pub fn has_option(&self, names: &[&str]) -> bool {
        let mut options = self.words().iter().take_while(|word| *word != "--");
        options.any(|word| names.contains(&word.split('=').next().unwrap_or_default()))
    }

    pub fn option(&self, names: &[&str]) -> Option<&str> {
        let words = self.words();
        words.iter().enumerate().rev().find_map(|(at, word)| match word.split_once('=') {
            Some((name, value)) if names.contains(&name) => Some(value),
            _ if names.contains(&word.as_str()) => {
                words.get(at + 1).map(String::as_str).filter(|value| !value.starts_with('-'))
            }
            _ => None,
        })
    }

    /// The earliest time at which this process can have written anything.
    pub fn earliest(&self) -> Time {
        self.running.started - START_TOLERANCE
    }

    /// The process's row, before anything is known about its session.
    pub fn without_session(&self) -> LiveSession {
        let process = Process {
            pid: Some(self.pid),
            started: Some(self.running.started),
            host: self.host,
            pane: self.pane.clone(),
            is_guess: false,
        };
        LiveSession {
            reported: if self.running.stopped { Reported::Suspended } else { Reported::Nothing },
            cwd: self.launch.cwd.clone(),
            model: self.option(&["--model", "-m"]).map(str::to_owned),
            flags: self.flags.clone(),
            ..LiveSession::new(format!("new-{}", self.pid), process)
        }
    }

    pub fn with_session(&self, id: &str, transcript: PathBuf, is_guess: bool) -> LiveSession {
        let mut live = self.without_session();
        (live.id, live.transcript, live.process.is_guess) = (id.to_owned(), Some(transcript), is_guess);
        live
    }
}
