//! The state folder, and what is in it beside the database.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::domain::decision::digest;

/// A dashboard that has said that it is on screen. Its process may have stopped or died since.
pub struct Dashboard {
    pub pid: u32,
    pub birth: i64,
    pub marker: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn database(&self) -> PathBuf {
        self.0.join("ostler.db")
    }

    /// A file in here is written after each change. The database's own files change before a commit shows.
    pub fn signals(&self) -> PathBuf {
        self.0.join("signals")
    }

    /// A copy for the agent to restore its plan from.
    pub fn approved_plan(&self, session: &str) -> PathBuf {
        self.copies().join(format!("approved-{}.md", &digest(session)[..12]))
    }

    pub fn long_message(&self, text: &str) -> PathBuf {
        self.copies().join(format!("message-{}.md", &digest(text)[..12]))
    }

    /// The hook runs after every call, and this spares it the store in a session that was never given a note.
    pub fn may_have_notes(&self, session: &str) -> bool {
        self.notes_flag(session).exists()
    }

    pub(super) fn flag_notes(&self, session: &str) -> io::Result<()> {
        self.write_marker(&self.notes_flag(session), "\n")
    }

    fn notes_flag(&self, session: &str) -> PathBuf {
        self.copies().join(format!("noted-{}", &digest(session)[..12]))
    }

    /// Of texts that agents are pointed to.
    pub(super) fn copies(&self) -> PathBuf {
        self.0.join("copies")
    }

    pub fn create(&self) -> io::Result<()> {
        [self.signals(), self.copies(), self.dashboard_markers()]
            .iter()
            .try_for_each(|folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))
    }

    fn file(&self, name: &str) -> io::Result<File> {
        self.create()?;
        File::options().create(true).append(true).mode(0o600).open(self.0.join(name))
    }

    pub fn write_marker(&self, marker: &Path, text: &str) -> io::Result<()> {
        self.create()?;
        File::options()
            .create(true)
            .write(true)
            .truncate(true)
            .mode(0o600)
            .open(marker)?
            .write_all(text.as_bytes())
    }

    pub fn heard_marker(&self, name: &str) -> PathBuf {
        self.copies().join(format!("heard-{}", &digest(name)[..12]))
    }

    /// Each config file has a copy of its own.
    pub fn last_good_gates(&self, config: &Path) -> PathBuf {
        self.0.join(format!("gates-{}.json", &digest(&config.to_string_lossy())[..12]))
    }

    fn dashboard_markers(&self) -> PathBuf {
        self.0.join("dashboards")
    }

    /// The dashboard is listed until the result is dropped.
    pub fn add_dashboard(&self, pid: u32, birth: i64) -> io::Result<TempPath> {
        self.create()?;
        let prefix = format!("{pid}-{birth}-");
        Ok(tempfile::Builder::new().prefix(&prefix).tempfile_in(self.dashboard_markers())?.into_temp_path())
    }

    pub fn dashboards(&self) -> impl Iterator<Item = Dashboard> + use<> {
        fs::read_dir(self.dashboard_markers()).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name();
            let mut parts = name.to_str()?.split('-');
            Some(Dashboard {
                pid: parts.next()?.parse().ok()?,
                birth: parts.next()?.parse().ok()?,
                marker: entry.path(),
            })
        })
    }

    /// For a file that only passes something on to a program that is about to start.
    pub fn scratch(&self) -> io::Result<tempfile::NamedTempFile> {
        self.create()?;
        tempfile::Builder::new().prefix("launch-").tempfile_in(self.copies())
    }

    /// Keeps two senders from typing into one another's messages, until the file is closed.
    pub fn take_keyboard(&self) -> io::Result<File> {
        self.take("keyboard.lock")
    }

    /// Held while instruction files are changed, so a change that is found half made has been cut short.
    pub fn lock_edits(&self) -> io::Result<File> {
        self.take("changes.lock")
    }

    /// `None` if another has it. It is held until the file is closed.
    pub fn try_to_claim(&self, what: &str) -> io::Result<Option<File>> {
        let file = self.file(&format!("copies/{}.lock", &digest(what)[..12]))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    fn take(&self, name: &str) -> io::Result<File> {
        let file = self.file(name)?;
        file.lock().map(|()| file)
    }
}

impl From<&Path> for Folder {
    fn from(path: &Path) -> Self {
        Self(path.to_owned())
    }
}
