//! Checks process ownership: ostler signals a process only if it certainly belongs to exactly one session.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Contact, LiveSession, vendor};
use crate::domain::identity::{Agent, Home};
use crate::system::clock;
use crate::system::process::Handle;

/// A process that belongs to one session. Only [`OwnedProcess::verify`] makes one; nothing else signals an agent.
#[derive(Debug)]
pub struct OwnedProcess(Handle);

impl OwnedProcess {
    /// Finds the process that serves only this session. `to` may be out of date, so the sessions are scanned again.
    pub fn verify(agent: Agent, to: &Contact) -> Result<Self> {
        ensure!(
            !to.live.process.is_guess,
            "ostler can only guess which process runs this session, so it was not stopped; quit it in its terminal"
        );
        let pid = vendor(agent).own_process(to)?;
        // The handle is opened before the checks, so if the pid is reused after them, no process gets the signal.
        let handle = Handle::open(pid).context("the session's process has ended")?;
        let live = live_sessions(agent, &to.home);
        let is_same = |now: &LiveSession| {
            now.id == to.live.id && now.process.pid == to.live.process.pid && !now.process.is_guess
        };
        ensure!(
            live.iter().any(is_same) && vendor(agent).own_process(to)? == pid,
            "the session has ended, or its process has moved on to another session"
        );
        ensure!(
            live.iter().all(|other| other.process.pid != Some(pid) || other.id == to.live.id),
            "the session's process (pid {pid}) also runs other sessions, so it was not stopped; end it where it runs"
        );
        Ok(Self(handle))
    }

    pub fn terminate(self) -> Result<()> {
        self.0.terminate().context("the session's process could not be ended")
    }
}

fn live_sessions(agent: Agent, home: &Path) -> Vec<LiveSession> {
    vendor(agent).source(&Home::local(agent, home.to_owned())).scan(clock::now()).live_sessions
}
