//! Switches or attaches the user's terminal to a session's pane.

use std::ffi::OsString;

use anyhow::{Context, Result};

use crate::agents::{Contact, vendor};
use crate::config::TerminalInfo;
use crate::domain::command::{Outcome, PaneAddress, Program};
use crate::domain::session::identity::Agent;
use crate::system::tmux::{Pane, Server};

pub fn go(agent: Agent, to: &Contact, here: &TerminalInfo) -> Outcome {
    let elsewhere = || {
        vendor(agent).attach(to).with_context(|| {
            let process = to.live.process.pid.map(|pid| format!(", of pid {pid}")).unwrap_or_default();
            format!("it is in no tmux pane; go to its own terminal{process}")
        })
    };
    try_open_pane(vendor(agent).pane(to), elsewhere, here)
        .unwrap_or_else(|error| Outcome::Refused(format!("{error:#}")))
}

pub fn go_to_pane(address: &PaneAddress, here: &TerminalInfo) -> Outcome {
    let pane = Pane::at(Server(address.socket.clone()), &address.id);
    try_open_pane(pane, || anyhow::bail!("there is no such pane"), here)
        .unwrap_or_else(|error| Outcome::Refused(format!("{error:#}")))
}

fn try_open_pane(
    pane: Option<Pane>,
    elsewhere: impl FnOnce() -> Result<Vec<OsString>>,
    here: &TerminalInfo,
) -> Result<Outcome> {
    let own_server = here.tmux.as_deref().and_then(Server::named_by);
    let arguments = match pane {
        Some(pane) => {
            pane.select()?;
            if own_server.as_ref() == Some(&pane.server) {
                pane.switch_to()?;
                return Ok(Outcome::Switched);
            }
            pane.attach()
        }
        None => elsewhere()?,
    };
    match own_server {
        Some(server) => server.open_window(&arguments).map(|()| Outcome::Switched),
        None => Ok(Outcome::Attach(Program {
            words: [OsString::from("env")].into_iter().chain(arguments).collect(),
        })),
    }
}
