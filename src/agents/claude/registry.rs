//! Parses Claude Code's registry files, `sessions/<pid>.json`, in which each process reports its status.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use chrono::{NaiveDateTime, TimeDelta};

use crate::agents::is_plain_id;
use crate::agents::json::{Object, Record};
use crate::domain::Time;
use crate::domain::identity::Host;
use crate::domain::session::state::{Reported, Wait};
use crate::system::files;
use crate::system::process::{self, Running, StartInfo};

/// The allowed error in a process's start time, which is derived from the boot time.
const START_TOLERANCE: TimeDelta = TimeDelta::seconds(5);
/// The longest expected delay between the start of a process and its registration.
const START_TIMEOUT: TimeDelta = TimeDelta::seconds(30);

/// Whether an entry's process still runs. The file survives `kill -9`, and pids are reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// The process with that pid wrote the entry.
    Running(Running),
    Ended,
    /// The pid is from a container or another machine, or the start times are inconclusive.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RegistryEntry {
    pub pid: u32,
    pub session: String,
    pub cwd: Option<PathBuf>,
    pub name: Option<String>,
    pub host: Host,
    pub pane: Option<String>,
    pub job: Option<String>,
    /// The background job that the session was moved to. This process now only displays that job.
    pub parked: Option<String>,
    /// Whether the process was started in advance and has no user session yet.
    pub is_spare: bool,
    /// Whether the process is Claude Code's own terminal interface, and not an editor or app.
    pub is_cli: bool,
    pub reported: Reported,
    pub since: Option<Time>,
    pub started: Option<Time>,
    start_ticks: Option<u64>,
    /// The process's start time as `ps` prints it, on systems that do not give it in clock ticks.
    start_time: Option<Time>,
    /// The system, machine and namespace in which `pid` is valid. Older versions record none.
    domain: Option<String>,
}

impl RegistryEntry {
    fn parse(text: &str) -> Result<Self, String> {
        // Claude Code overwrites the file before it truncates it, so old bytes may follow a shorter record.
        let text = Record::leading(text).map_or(text, |(_, length)| &text[..length]);
        let fields = Object::parse(text).map_err(|error| format!("not a session record: {error}"))?;
        let host = match &*fields.str("entrypoint") {
            _ if fields.str("kind") == "bg" => Host::Background,
            entrypoint if entrypoint.starts_with("sdk") => Host::Headless,
            entrypoint if is_editor(entrypoint) => Host::Editor,
            _ => Host::Terminal,
        };
        Ok(Self {
            pid: fields.get("pid").count().and_then(|pid| pid.try_into().ok()).ok_or("has no pid")?,
            session: fields
                .string("sessionId")
                .filter(|id| is_plain_id(id))
                .ok_or("has no usable sessionId")?,
            cwd: fields.string("cwd").map(PathBuf::from),
            // A derived name is ignored: it is only the folder's name and two random characters.
            name: fields.string("name").filter(|_| fields.str("nameSource") != "derived"),
            host,
            pane: fields.string("tmux"),
            job: fields.string("jobId").filter(|id| is_plain_id(id) && !id.starts_with('-')),
            parked: fields.string("parkedJobId"),
            is_spare: fields.get("spare").is_true(),
            is_cli: fields.str("entrypoint") == "cli",
            reported: reported(&fields),
            since: fields.get("statusUpdatedAt").epoch_millis(),
            started: fields.get("startedAt").epoch_millis(),
            start_ticks: fields.get("procStart").raw().trim_matches('"').parse().ok(),
            start_time: NaiveDateTime::parse_from_str(fields.str("procStart").trim(), "%a %b %e %T %Y")
                .map(|time| time.and_utc())
                .ok(),
            domain: fields.string("pidDomain").filter(|domain| !domain.is_empty()),
        })
    }

    pub fn liveness(&self) -> Liveness {
        if self.pid == 0 || !self.is_local() {
            return Liveness::Unknown;
        }
        process::running(self.pid).map_or(Liveness::Ended, |process| self.compare(process))
    }

    pub fn is_running(&self) -> bool {
        matches!(self.liveness(), Liveness::Running(_))
    }

    /// The host's pid for the process that wrote this entry in a container, if the container shares this kernel.
    pub fn pid_outside_container(&self) -> Option<u32> {
        let domain = self.domain.as_deref()?;
        process::started_at(self.start_ticks?).into_iter().find(|pid| process::is_in_namespace(*pid, domain))
    }

    fn is_local(&self) -> bool {
        self.domain.as_deref().is_none_or(|domain| match process::namespace() {
            Some((machine, pids)) => {
                domain.starts_with(&format!("linux:{machine}")) && domain.ends_with(pids)
            }
            None => !domain.starts_with("linux") && !domain.starts_with("win"),
        })
    }

    fn compare(&self, process: Running) -> Liveness {
        if let Some((recorded, actual)) = self.start_ticks.zip(process.start_ticks) {
            return if recorded == actual { Liveness::Running(process) } else { Liveness::Ended };
        }
        let is_exact = self.start_time.is_some_and(|time| (time - process.started).num_seconds().abs() <= 1);
        match self.started.map(|registered| registered - process.started) {
            _ if is_exact => Liveness::Running(process),
            Some(delay) if delay < -START_TOLERANCE => Liveness::Ended,
            Some(delay) if delay <= START_TIMEOUT => Liveness::Running(process),
            _ => Liveness::Unknown,
        }
    }
}

/// Tries three times, because the file is rewritten in place, which takes microseconds.
pub fn load(path: &Path) -> Result<RegistryEntry, String> {
    let attempt = || match files::read_text(path) {
        Ok(text) => RegistryEntry::parse(&text),
        Err(error) if error.kind() == ErrorKind::NotFound => Err("is a link to nothing".to_owned()),
        Err(error) => Err(format!("cannot be read: {error}")),
    };
    attempt().or_else(|_| attempt()).or_else(|_| attempt())
}

/// The readable entries of a home, live or not, each with its path.
pub fn entries(home: &Path) -> impl Iterator<Item = (PathBuf, RegistryEntry)> {
    let paths = files::entries(&home.join("sessions")).into_iter();
    paths
        .filter(|path| path.extension() == Some("json".as_ref()))
        .filter_map(|path| Some((path.clone(), load(&path).ok()?)))
}

pub fn is_editor(entrypoint: &str) -> bool {
    entrypoint == "claude-vscode" || entrypoint.starts_with("claude-desktop")
}

/// Whether a process is a `claude -p` with no app to ask. Run from an editor's session, it inherits that entrypoint.
pub fn is_scripted(launch: &StartInfo) -> bool {
    launch.arguments.iter().any(|word| word == "-p" || word == "--print")
        && super::settings::flag(launch, "--permission-prompt-tool").is_none()
}

fn reported(fields: &Object<'_>) -> Reported {
    match (&*fields.str("status"), &*fields.str("waitingFor")) {
        ("", _) => Reported::Nothing,
        ("idle", _) => Reported::Idle,
        ("busy", _) => Reported::Busy,
        ("shell", _) => Reported::Background,
        ("waiting", "input needed") => Reported::Waiting(Wait::Question),
        ("waiting", "dialog open") => Reported::Waiting(Wait::Dialog),
        ("waiting", _) => Reported::Waiting(Wait::Permission),
        (other, _) => Reported::Unrecognised(other.to_owned()),
    }
}
