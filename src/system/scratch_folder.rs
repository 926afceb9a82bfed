//! A temporary folder that is removed even if this process is killed.
//!
//! A second ostler process creates the folder, and removes it when our pipe to that process closes.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{files, supervisor, temp_files};

pub const ARGUMENT: &str = "keep-folder";
const PREFIX: &str = "ostler-scratch-";
/// The folder's keeper locks this file, and then writes to it.
const KEEPER_LOCK: &str = "keeper.lock";
const USERS_LOCK: &str = "users.lock";
/// A git process of a killed owner may still be writing, so removal is tried for a while.
const ATTEMPTS: u32 = 100;
const RETRY_DELAY: Duration = Duration::from_millis(100);

pub struct ScratchFolder {
    path: PathBuf,
    keeper: Child,
}

impl ScratchFolder {
    pub fn new() -> Result<Self> {
        let mut command = supervisor::own_command()?;
        command.arg(ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let keeper = command.spawn().context("cannot start ostler again")?;
        let (mut folder, mut line) = (Self { path: PathBuf::new(), keeper }, String::new());
        BufReader::new(folder.keeper.stdout.take().context("the keeper has no pipe")?)
            .read_line(&mut line)?;
        match serde_json::from_str::<Result<PathBuf, String>>(&line)
            .context("cannot make a scratch folder")?
        {
            Ok(path) => folder.path = path,
            Err(reason) => bail!(reason),
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder stays for as long as a supervisor holds this lock.
    pub fn supervisor_lock(&self) -> PathBuf {
        self.path.join(USERS_LOCK)
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.keeper.wait();
    }
}

fn create() -> Result<(PathBuf, File)> {
    let folder = temp_files::folder_named(PREFIX)?;
    let mut lock = File::create(folder.path().join(KEEPER_LOCK))?;
    lock.lock()?;
    lock.write_all(b"\n")?;
    Ok((folder.keep().canonicalize()?, lock))
}

/// The main function of the keeper process.
pub fn keep() -> Result<ExitCode> {
    // A signal that also ends the owner must not prevent the removal.
    let _ignored = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let created = create();
    let answer = created.as_ref().map(|(path, _)| path).map_err(|error| format!("{error:#}"));
    // If the owner has already gone, the folder still has to be removed.
    let _ = serde_json::to_string(&answer).map(|line| writeln!(io::stdout(), "{line}"));
    let (path, _lock) = created?;
    remove_abandoned();
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    remove(&path);
    Ok(ExitCode::SUCCESS)
}

/// Removes the folders whose keeper was killed too, as by a power cut.
fn remove_abandoned() {
    let is_ours = |path: &PathBuf| {
        let user = rustix::process::geteuid().as_raw();
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
            && path.symlink_metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == user)
    };
    for folder in files::entries(&std::env::temp_dir()).into_iter().filter(is_ours) {
        if let Ok((lock, stamp)) = files::open(&folder.join(KEEPER_LOCK))
            && stamp.len > 0
            && lock.try_lock().is_ok()
        {
            remove(&folder);
        }
    }
}

fn remove(folder: &Path) {
    let _lock = File::open(folder.join(USERS_LOCK)).and_then(|lock| lock.lock().map(|()| lock));
    for _ in 0..ATTEMPTS {
        if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            return;
        }
        make_writable(folder);
        thread::sleep(RETRY_DELAY);
    }
}

/// Tests may leave read-only folders. Links are not followed.
fn make_writable(folder: &Path) {
    if folder.symlink_metadata().is_ok_and(|own| own.is_dir()) {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        files::entries(folder).iter().for_each(|entry| make_writable(entry));
    }
}
