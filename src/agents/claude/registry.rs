//! `sessions/<pid>.json`, in which each process says what it is doing.

use std::path::PathBuf;

use chrono::TimeDelta;

use crate::agents::is_plain_id;
use crate::agents::json::Object;
use crate::domain::Time;
use crate::domain::identity::Host;
use crate::domain::state::{Reported, Wait};
use crate::system::process::Running;

/// How far a process's start time, which is derived from the boot time, may be out.
const START_TOLERANCE: TimeDelta = TimeDelta::seconds(5);

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub pid: u32,
    pub session: String,
    pub cwd: Option<PathBuf>,
    pub name: Option<String>,
    pub host: Host,
    pub tmux: Option<String>,
    pub job: Option<String>,
    /// The background job that its session was moved to, of which it is now only a view.
    pub parked: Option<String>,
    /// Started ahead of time, with no session of the user's.
    pub is_spare: bool,
    /// Whether it is the agent's own terminal interface, and no editor or app.
    pub is_cli: bool,
    pub reported: Reported,
    pub since: Option<Time>,
    pub started: Option<Time>,
    start_ticks: Option<u64>,
}

impl Entry {
    pub fn parse(text: &str) -> Result<Self, String> {
        let fields = Object::parse(text).map_err(|error| format!("not a session record: {error}"))?;
        let host = match (&*fields.str("kind"), fields.str("entrypoint").starts_with("sdk")) {
            ("bg", _) => Host::Background,
            (_, true) => Host::Headless,
            _ => Host::Terminal,
        };
        Ok(Self {
            pid: fields.get("pid").count().and_then(|pid| pid.try_into().ok()).ok_or("has no pid")?,
            session: fields
                .string("sessionId")
                .filter(|id| is_plain_id(id))
                .ok_or("has no usable sessionId")?,
            cwd: fields.string("cwd").map(PathBuf::from),
            // A derived name is the folder's with two random characters.
            name: fields.string("name").filter(|_| fields.str("nameSource") != "derived"),
            host,
            tmux: fields.string("tmux"),
            job: fields.string("jobId").filter(|id| is_plain_id(id) && !id.starts_with('-')),
            parked: fields.string("parkedJobId"),
            is_spare: fields.get("spare").is_true(),
            is_cli: fields.str("entrypoint") == "cli",
            reported: reported(&fields),
            since: fields.get("statusUpdatedAt").epoch_millis(),
            started: fields.get("startedAt").epoch_millis(),
            start_ticks: fields.get("procStart").raw().trim_matches('"').parse().ok(),
        })
    }

    /// Whether `process` is the one that wrote this. The file outlives `kill -9`, and pids are reused.
    pub fn belongs_to(&self, process: &Running) -> bool {
        match (self.start_ticks, process.start_ticks) {
            (Some(recorded), Some(actual)) => recorded == actual,
            _ => self.started.is_none_or(|registered| process.started - START_TOLERANCE <= registered),
        }
    }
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
