//! Typed text that a host has yet to confirm. It is sent again after a reconnection, and outlives this process in a file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::domain::machine::Machine;
use crate::protocol::instructions::InstructionsCommand;
use crate::protocol::{Command, RequestId};
use crate::system::{files, process, save};

pub struct Unsent {
    machine: Machine,
    /// Holds one file for each process, named by its pid.
    folder: PathBuf,
    /// Each command has the id under which it was last sent.
    pub commands: Vec<(Option<RequestId>, Command)>,
    /// Whether the commands differ from the file.
    pub is_changed: bool,
    has_file: bool,
}

impl Unsent {
    pub fn new(state: &Path, machine: &Machine) -> Self {
        let folder = state.join("unsent").join(machine.to_string());
        Self { machine: machine.clone(), folder, commands: Vec::new(), is_changed: false, has_file: false }
    }

    pub fn keep(&mut self, id: Option<RequestId>, command: Command) {
        self.commands.retain(|(_, earlier)| !command.supersedes(earlier));
        self.commands.push((id, command));
        self.is_changed = true;
    }

    pub fn confirm(&mut self, id: RequestId) {
        self.commands.retain(|(own, _)| *own != Some(id));
        if self.commands.is_empty() && self.has_file {
            // If the file stays, its text is sent once more, which does no harm.
            let _ = self.store();
        }
    }

    /// Takes over the text that ended processes have left.
    pub fn recover(&mut self) {
        let own_pid = std::process::id();
        let is_left = |path: &PathBuf| {
            let pid = path.file_name().and_then(|name| name.to_str()?.parse::<u32>().ok());
            pid.is_some_and(
                |pid| if pid == own_pid { !self.has_file } else { process::running(pid).is_none() },
            )
        };
        let mut left = Vec::from_iter(files::entries(&self.folder).into_iter().filter(is_left));
        left.sort_by_key(|path| files::modified(path));
        let read = |path: PathBuf| {
            let bytes = fs::read(&path).ok()?;
            Some((self.machine.as_peer(|| serde_json::from_slice::<Vec<Command>>(&bytes)).ok()?, path))
        };
        let (commands, paths): (Vec<_>, Vec<_>) = left.into_iter().filter_map(read).unzip();
        if paths.is_empty() {
            return;
        }
        let newer = std::mem::take(&mut self.commands).into_iter().map(|(_, command)| command);
        for command in commands.into_iter().flatten().chain(newer).filter(Command::is_typing) {
            self.keep(None, command);
        }
        if self.store().is_ok() {
            paths
                .into_iter()
                .filter(|path| *path != self.file())
                .for_each(|path| drop(fs::remove_file(path)));
        }
    }

    pub fn store(&mut self) -> Result<()> {
        self.is_changed = false;
        if self.commands.is_empty() {
            if std::mem::take(&mut self.has_file) {
                fs::remove_file(self.file())?;
            }
            return Ok(());
        }
        let commands = Vec::from_iter(self.commands.iter().map(|(_, command)| command));
        fs::create_dir_all(&self.folder)?;
        save::replace(&self.file(), &self.machine.as_peer(|| serde_json::to_vec(&commands))?, 0o600)?;
        self.has_file = true;
        Ok(())
    }

    /// The text itself, for printing if it cannot be stored.
    pub fn loss_reports(&self) -> Vec<String> {
        let report = |(_, command): &(_, Command)| {
            let text = match command {
                Command::KeepDraft { text, .. }
                | Command::Instructions(InstructionsCommand::KeepUnsaved { text: Some(text), .. }) => text,
                Command::Comment { comment, .. } => &comment.text,
                _ => return None,
            };
            (!text.is_empty())
                .then(|| format!("ostler could not store your text for {}:\n{text}", self.machine))
        };
        self.commands.iter().filter_map(report).collect()
    }

    fn file(&self) -> PathBuf {
        self.folder.join(std::process::id().to_string())
    }
}
