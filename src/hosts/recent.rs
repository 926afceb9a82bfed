//! The last snapshot of each connected host, kept in the cache so that `status` needs no connection of its own.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};

use super::merge::{self, Part};
use super::wire::HOST_SILENCE;
use crate::config::EngineConfig;
use crate::domain::host_status::{Connection, HostStatus};
use crate::domain::machine::Machine;
use crate::domain::snapshot::Snapshot;

const WRITE_INTERVAL: Duration = Duration::from_secs(1);

fn path(cache: &Path, machine: &Machine) -> PathBuf {
    cache.join("hosts").join(format!("{machine}.json"))
}

/// Keeps a host's file current. The file is deleted when this is dropped, and its age shows that a killed process left it.
pub(super) struct Recorder {
    machine: Machine,
    path: PathBuf,
    snapshot: Option<Arc<Snapshot>>,
    is_written: bool,
    last_write: Option<Instant>,
}

impl Recorder {
    pub fn new(cache: &Path, machine: &Machine) -> Self {
        let (path, machine) = (path(cache, machine), machine.clone());
        Self { machine, path, snapshot: None, is_written: false, last_write: None }
    }

    pub fn set(&mut self, snapshot: Arc<Snapshot>) {
        (self.snapshot, self.is_written) = (Some(snapshot), false);
    }

    /// Call this whenever the host has been heard.
    pub fn refresh(&mut self) {
        if self.snapshot.is_none() || self.last_write.is_some_and(|last| last.elapsed() < WRITE_INTERVAL) {
            return;
        }
        self.last_write = Some(Instant::now());
        let touch = || File::open(&self.path)?.set_modified(SystemTime::now());
        // If the cache cannot be written, `status` says that the host is not connected.
        self.is_written = (self.is_written && touch().is_ok()) || self.write().is_ok();
    }

    fn write(&self) -> Result<()> {
        let folder = self.path.parent().context("the cache has no folder")?;
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&self.machine.as_peer(|| serde_json::to_vec(&self.snapshot))?)?;
        draft.persist(&self.path)?;
        Ok(())
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if self.last_write.is_some() {
            forget_file(&self.path);
        }
    }
}

fn forget_file(path: &Path) {
    // Another process may have deleted it. One that is still connected writes it again.
    let _ = fs::remove_file(path);
}

pub(super) fn forget(cache: &Path, machine: &Machine) {
    forget_file(&path(cache, machine));
}

/// Adds the hosts that a running dashboard or `watch` is connected to.
pub fn add_to(local: Arc<Snapshot>, config: &EngineConfig) -> Arc<Snapshot> {
    if config.hosts.is_empty() {
        return local;
    }
    let read = |machine: &Machine| {
        let path = path(&config.cache, machine);
        let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let bytes = (age < HOST_SILENCE).then(|| fs::read(path).ok())??;
        machine.as_peer(|| serde_json::from_slice::<Snapshot>(&bytes)).ok()
    };
    let known = Vec::from_iter(config.hosts.iter().map(|host| {
        let snapshot = read(&host.machine);
        let connection = if snapshot.is_some() { Connection::Connected } else { Connection::Connecting };
        (
            HostStatus { machine: host.machine.clone(), connection, ..HostStatus::default() },
            snapshot.unwrap_or_default(),
        )
    }));
    let parts = known.iter().map(|(status, snapshot)| Part { status, snapshot, in_doubt: Vec::new() });
    Arc::new(merge::snapshots(&local, parts))
}
