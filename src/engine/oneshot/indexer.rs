//! Finishes the index in a process of its own, so that a command need not wait for it.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::time::Duration;
use std::{io, thread};

use anyhow::{Context, Result};

use crate::config::EngineConfig;
use crate::domain::identity::{Agent, Home};
use crate::engine::history;
use crate::index::{Index, IndexSnapshot};
use crate::system::files::MB;
use crate::system::supervisor;

pub const ARGUMENT: &str = "index-in-background";
/// The indexer holds a lock on this file in the cache for as long as it runs.
const LOCK: &str = "indexer.lock";
/// The most unread bytes that a command indexes itself.
const FOREGROUND_LIMIT: u64 = 32 * MB;
/// Longer than SQLite's sleep between two tries for a lock, so that other processes get their turn between slices.
const PAUSE: Duration = Duration::from_millis(120);
const NICENESS: i32 = 10;

pub(super) enum Attempt {
    Complete(IndexSnapshot),
    InBackground,
    /// Much is unread, and no other process can be left to index it.
    NeedsWaiting,
}

/// Brings the index up to date if that is quick, and otherwise leaves it to the indexer.
pub(super) fn attempt(config: &EngineConfig) -> Result<Attempt> {
    let is_held = |lock: File| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
    if File::open(config.cache.join(LOCK)).is_ok_and(is_held) {
        return Ok(Attempt::InBackground);
    }
    let mut index = Index::open(&config.cache)?;
    let indexed = index.finish_within(&config.homes, FOREGROUND_LIMIT);
    Ok(match indexed.with_context(|| history::advice_on_failure(&config.cache))? {
        indexed if indexed.is_complete() => Attempt::Complete(indexed),
        _ if !index.is_in_memory && start(config).is_ok() => Attempt::InBackground,
        _ => Attempt::NeedsWaiting,
    })
}

fn start(config: &EngineConfig) -> io::Result<()> {
    let lock = File::options().create(true).append(true).mode(0o600).open(config.cache.join(LOCK))?;
    match lock.try_lock() {
        // Another command has started the indexer, or is about to.
        Err(TryLockError::WouldBlock) => return Ok(()),
        locked => locked?,
    }
    let mut command = supervisor::own_command()?;
    command.arg(ARGUMENT).arg(&config.cache);
    for home in &config.homes {
        command.arg(home.agent.name()).arg(&home.path);
    }
    // The indexer inherits the lock with its input.
    command.stdin(lock).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// `words` are the cache's folder, and then each home's agent and path.
pub fn main(words: &[OsString]) -> Result<ExitCode> {
    let (cache, homes) = words.split_first().context("the cache's folder is missing")?;
    let home = |[name, path]: &[OsString; 2]| {
        let agent = Agent::ALL.into_iter().find(|agent| name == agent.name());
        Ok(Home::local(agent.with_context(|| format!("there is no agent {}", name.display()))?, path.into()))
    };
    let homes = homes.as_chunks().0.iter().map(home).collect::<Result<Vec<_>>>()?;
    // The work is the same at any priority.
    let _ = rustix::process::nice(NICENESS);
    history::index_homes(Path::new(cache), &homes, &mut |_| thread::sleep(PAUSE))?;
    Ok(ExitCode::SUCCESS)
}
