//! The state folder: the paths of the database, marker files, lock files and copies.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempPath;

use crate::domain::identity::digest;

const EDITS_TIMEOUT: Duration = Duration::from_secs(3);
const KEYBOARD_TIMEOUT: Duration = Duration::from_secs(20);
const LOCK_INTERVAL: Duration = Duration::from_millis(5);

/// A dashboard that has registered itself as running. Its process may have been suspended or died since.
pub struct DashboardMarker {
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

    /// A file in this folder is written after a commit. The database's own files change before a commit is visible.
    pub fn signals(&self) -> PathBuf {
        self.0.join("signals")
    }

    /// The path of a copy of the approved plan, from which the agent can restore it.
    pub fn approved_plan(&self, session: &str) -> PathBuf {
        self.copies().join(format!("approved-{}.md", short_digest(session)))
    }

    pub fn long_message(&self, text: &str) -> PathBuf {
        self.copies().join(format!("message-{}.md", short_digest(text)))
    }

    /// Lets the hook, which runs after every call, avoid opening the store if the session never had a note.
    pub fn may_have_notes(&self, session: &str) -> bool {
        self.notes_flag(session).exists()
    }

    pub(super) fn flag_notes(&self, session: &str) -> io::Result<()> {
        self.write_marker(&self.notes_flag(session), "\n")
    }

    fn notes_flag(&self, session: &str) -> PathBuf {
        self.copies().join(format!("noted-{}", short_digest(session)))
    }

    /// The folder for copies of texts that agents are told to read. It also holds small marker files.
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

    pub fn hook_run_marker(&self, name: &str) -> PathBuf {
        self.copies().join(format!("heard-{}", short_digest(name)))
    }

    /// The file that says when the newest text that was typed on another machine was sent.
    pub fn last_typed(&self) -> PathBuf {
        self.0.join("last-typed")
    }

    /// The file that names the process which is taking the session over.
    pub fn takeover_marker(&self, session: &str) -> PathBuf {
        self.copies().join(format!("takeover-{}", short_digest(session)))
    }

    /// The file in which the hook keeps the size of the session's context window.
    pub fn window(&self, session: &str) -> PathBuf {
        self.copies().join(format!("window-{}", short_digest(session)))
    }

    /// The file that holds an MCP server's form while the agent's own dialog shows it.
    pub fn form(&self, session: &str, server: &str) -> PathBuf {
        self.copies().join(form_prefix(session) + &short_digest(server))
    }

    pub fn forms(&self, session: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let (entries, prefix) =
            (fs::read_dir(self.copies()).into_iter().flatten().flatten(), form_prefix(session));
        entries
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(&prefix))
            .map(|entry| entry.path())
    }

    /// The path of the last valid gates. Each config file has its own copy.
    pub fn last_good_gates(&self, config: &Path) -> PathBuf {
        self.0.join(format!("gates-{}.json", short_digest(&config.to_string_lossy())))
    }

    fn dashboard_markers(&self) -> PathBuf {
        self.0.join("dashboards")
    }

    /// Registers a running dashboard until the result is dropped.
    pub fn add_dashboard(&self, pid: u32, birth: i64) -> io::Result<TempPath> {
        self.create()?;
        let prefix = format!("{pid}-{birth}-");
        Ok(tempfile::Builder::new().prefix(&prefix).tempfile_in(self.dashboard_markers())?.into_temp_path())
    }

    pub fn dashboards(&self) -> impl Iterator<Item = DashboardMarker> + use<> {
        fs::read_dir(self.dashboard_markers()).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name();
            let mut parts = name.to_str()?.split('-');
            Some(DashboardMarker {
                pid: parts.next()?.parse().ok()?,
                birth: parts.next()?.parse().ok()?,
                marker: entry.path(),
            })
        })
    }

    /// A temporary file that passes data to a program that is about to start.
    pub fn scratch(&self) -> io::Result<tempfile::NamedTempFile> {
        self.create()?;
        tempfile::Builder::new().prefix("launch-").tempfile_in(self.copies())
    }

    /// Locks until the file is closed, so that two senders cannot mix their keystrokes.
    pub fn lock_keyboard(&self) -> io::Result<File> {
        self.wait_for_lock("keyboard.lock", KEYBOARD_TIMEOUT)
    }

    /// The lock is held while instruction files are edited, so its holder knows that a partial change was interrupted.
    pub fn lock_edits(&self) -> io::Result<File> {
        self.wait_for_lock("changes.lock", EDITS_TIMEOUT)
    }

    /// Takes a named lock, which is held until the file is closed. Returns `None` if it is already taken.
    pub fn try_to_claim(&self, what: &str) -> io::Result<Option<File>> {
        let file = self.file(&format!("copies/{}.lock", short_digest(what)))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    /// Fails with `WouldBlock` if another process holds the lock for all of `timeout`.
    fn wait_for_lock(&self, name: &str, timeout: Duration) -> io::Result<File> {
        let (file, began) = (self.file(name)?, Instant::now());
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if began.elapsed() < timeout => thread::sleep(LOCK_INTERVAL),
                taken => return Ok(taken.map(|()| file)?),
            }
        }
    }
}

/// Stands for a text of any length in a file's name.
fn short_digest(text: &str) -> String {
    digest(text)[..12].to_owned()
}

fn form_prefix(session: &str) -> String {
    format!("form-{}-", short_digest(session))
}

impl From<&Path> for Folder {
    fn from(path: &Path) -> Self {
        Self(path.to_owned())
    }
}
