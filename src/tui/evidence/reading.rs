//! Which files the user has read and seen, and which of them the Changes view lists.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::domain::evidence::reading::Look;
use crate::domain::evidence::{Evidence, FileDiff};
use crate::domain::identity::SessionKey;
use crate::protocol::Command;

/// The evidence has the marks and looks too, but only from its next reading.
#[derive(Default)]
pub struct Progress {
    /// The version of each file that was marked as read, or `None` where the mark was removed.
    marks: HashMap<PathBuf, Option<String>>,
    seen_versions: HashMap<PathBuf, String>,
    /// The open file, if its last changes were new to the user when it was opened.
    newly_seen: Option<PathBuf>,
    /// Set while only the changes since the last look are shown. These files stay listed although they were seen.
    kept: Option<HashSet<PathBuf>>,
}

impl Progress {
    pub fn is_read(&self, file: &FileDiff) -> bool {
        let is_marked = |marked: &Option<String>| marked.as_ref() == Some(&file.reading.version);
        self.marks.get(&file.path).map_or(file.reading.is_read, is_marked)
    }

    fn is_seen(&self, file: &FileDiff) -> bool {
        self.seen_versions.get(&file.path).map_or(file.reading.is_seen, |seen| *seen == file.reading.version)
    }

    pub fn is_since_look(&self) -> bool {
        self.kept.is_some()
    }

    pub fn set_since_look(&mut self, is_on: bool) {
        self.kept = is_on.then(|| self.newly_seen.iter().cloned().collect());
    }

    pub fn listed<'a>(&self, evidence: &'a Evidence) -> Vec<&'a FileDiff> {
        let Some(kept) = &self.kept else { return evidence.files.iter().collect() };
        let files = evidence.files.iter().chain(&evidence.reverted);
        files.filter(|file| !self.is_seen(file) || kept.contains(&file.path)).collect()
    }

    /// The diff to show for a listed file.
    pub fn shown<'a>(&self, file: &'a FileDiff) -> &'a FileDiff {
        file.reading.since_look.as_deref().filter(|_| self.is_since_look()).unwrap_or(file)
    }

    /// Says how many of `files` are read, such as "3 of 12 read".
    pub fn tally(&self, files: &[&FileDiff]) -> String {
        format!("{} of {} read", files.iter().filter(|file| self.is_read(file)).count(), files.len())
    }

    pub fn toggle_mark(&mut self, session: SessionKey, file: &FileDiff) -> Command {
        let version = (!self.is_read(file)).then(|| file.reading.version.clone());
        self.marks.insert(file.path.clone(), version.clone());
        Command::MarkFileRead { session, path: file.path.to_string_lossy().into_owned(), version }
    }

    pub fn on_file_open(&mut self, open: Option<&Path>) {
        self.newly_seen.take_if(|path| Some(path.as_path()) != open);
    }

    /// Returns the command that stores the look, unless the user had seen this version before.
    pub fn see(&mut self, session: SessionKey, file: &FileDiff) -> Option<Command> {
        if self.is_seen(file) {
            return None;
        }
        self.seen_versions.insert(file.path.clone(), file.reading.version.clone());
        self.newly_seen = file.reading.since_look.as_ref().map(|_| file.path.clone());
        self.kept.iter_mut().for_each(|kept| _ = kept.insert(file.path.clone()));
        Some(Command::SawFile {
            session,
            path: file.path.to_string_lossy().into_owned(),
            look: Look::at(file),
        })
    }
}
