//! Lists the demo's sessions of an agent that is found by its processes, because the demo starts no such process.

use std::io::Result;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Agent, LiveSession, Scan, Source};
use crate::domain::Time;
use crate::domain::identity::Host;
use crate::domain::session::Process;
use crate::domain::session::context::Limits;
use crate::system::{files, save};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub cwd: PathBuf,
    pub transcript: PathBuf,
    pub started: Time,
    /// The model's window, for an agent that has it in its settings.
    pub window: Option<u64>,
}

fn file(folder: &Path, agent: Agent) -> PathBuf {
    folder.join(agent.name()).with_extension("sessions")
}

pub fn add(folder: &Path, agent: Agent, entry: &Entry) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    save::append_line(&file(folder, agent), &serde_json::to_string(entry)?)
}

/// Lists the sessions that were added for an agent. If there are none, the agent's own source finds the demo's.
pub struct DemoSource {
    own: Box<dyn Source>,
    file: PathBuf,
}

impl DemoSource {
    pub fn new(own: Box<dyn Source>, folder: &Path, agent: Agent) -> Self {
        Self { own, file: file(folder, agent) }
    }
}

impl Source for DemoSource {
    fn scan(&mut self, now: Time) -> Scan {
        let Ok(text) = files::read_text(&self.file) else { return self.own.scan(now) };
        let entries = text.lines().filter_map(|line| serde_json::from_str(line).ok());
        Scan { live_sessions: entries.map(live_session).collect(), ..Scan::default() }
    }

    fn folders(&self) -> Vec<PathBuf> {
        self.own.folders()
    }
}

fn live_session(Entry { id, cwd, transcript, started, window }: Entry) -> LiveSession {
    let (pid, started) = (Some(std::process::id()), Some(started));
    LiveSession {
        cwd: Some(cwd),
        transcript: Some(transcript),
        limits: Limits { model_window: window, ..Limits::default() },
        ..LiveSession::new(id, Process { pid, started, host: Host::Terminal, pane: None, is_guess: false })
    }
}
