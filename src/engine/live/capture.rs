//! The job that reads a session's screen.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;

use crate::agents::{Contact, vendor};
use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::domain::session::screen::Screen;
use crate::system::process;
use crate::terminals::{self, Pane};

/// Finding a pane costs more than reading it, so that is done again only after this long.
const SEARCH_INTERVAL: TimeDelta = TimeDelta::seconds(2);

pub struct Capture {
    pub(super) session: SessionKey,
    pub(super) to: Contact,
    pub(super) found: Option<Found>,
    pub(super) now: Time,
}

pub struct Captured {
    pub(super) session: SessionKey,
    pub(super) screen: Result<Screen, String>,
    pub(super) found: Option<Found>,
}

#[derive(Clone)]
pub(super) struct Found {
    pid: u32,
    pane: Arc<dyn Pane>,
    at: Time,
}

/// Fails if the process has left its terminal to the shell.
pub(super) fn ensure_running(pid: u32) -> Result<()> {
    let running = process::running(pid).context("the agent has exited")?;
    ensure!(!running.stopped, "the agent is suspended, and its terminal belongs to the shell");
    Ok(())
}

impl Capture {
    pub(in crate::engine) fn run(&self) -> Captured {
        match self.capture() {
            Ok((screen, found)) => {
                Captured { session: self.session.clone(), screen: Ok(screen), found: Some(found) }
            }
            Err(error) => self.failed(format!("{error:#}")),
        }
    }

    pub(in crate::engine) fn failed(&self, reason: String) -> Captured {
        Captured { session: self.session.clone(), screen: Err(reason), found: None }
    }

    fn capture(&self) -> Result<(Screen, Found)> {
        let found = match self.found.clone().filter(|found| (self.now - found.at).abs() < SEARCH_INTERVAL) {
            Some(found) => found,
            None => {
                let pid = vendor(self.session.home.agent).terminal_process(&self.to)?;
                Found { pid, pane: terminals::pane_of(pid)?.into(), at: self.now }
            }
        };
        let screen = found.pane.capture();
        ensure_running(found.pid)?;
        Ok((screen?.styled, found))
    }
}
