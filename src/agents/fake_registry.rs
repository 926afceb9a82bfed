//! Lists the demo's sessions of an agent that is found by its processes, because the demo starts no such process.

use std::io::Result;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Agent, LiveSession, Scan};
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

/// `None` if no session of the agent was added to this folder.
pub fn scan(folder: &Path, agent: Agent) -> Option<Scan> {
    let live = |Entry { id, cwd, transcript, started, window }| {
        let (pid, started) = (Some(std::process::id()), Some(started));
        LiveSession {
            cwd: Some(cwd),
            transcript: Some(transcript),
            limits: Limits { model_window: window, ..Limits::default() },
            ..LiveSession::new(
                id,
                Process { pid, started, host: Host::Terminal, pane: None, is_guess: false },
            )
        }
    };
    let text = files::read_text(&file(folder, agent)).ok()?;
    let entries = text.lines().filter_map(|line| serde_json::from_str::<Entry>(line).ok());
    Some(Scan { live_sessions: entries.map(live).collect(), ..Scan::default() })
}
