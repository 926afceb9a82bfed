//! Switches or attaches the user's terminal to a session's pane.

use std::ffi::OsString;

use anyhow::{Context, Result};

use crate::agents::{Contact, vendor};
use crate::config::TerminalInfo;
use crate::domain::identity::{Agent, Host};
use crate::domain::launch::{PaneAddress, Program};
use crate::protocol::{Failure, Outcome};
use crate::system::process;
use crate::terminals::{self, Window};

pub fn go(agent: Agent, to: &Contact, here: &TerminalInfo) -> Result<Outcome> {
    // A daemon, an editor or a background job only inherits the variables of the terminal that started it.
    let is_own_terminal = !matches!(to.live.process.host, Host::Daemon | Host::Background | Host::Editor);
    let whereabouts = || match to.live.process.pid.map(|pid| (pid, process::describe_terminal(pid))) {
        Some((_, Some(terminal))) => format!("it runs in {terminal}"),
        Some((pid, None)) => format!("go to its own terminal, of pid {pid}"),
        None => "go to its own terminal".to_owned(),
    };
    match vendor(agent).pane(to) {
        Some(pane) => attach(here, pane.show(here.server.as_ref())),
        None if let Some(window) = to.live.process.pid.filter(|_| is_own_terminal).and_then(Window::of) => {
            attach(here, window.show().map_err(|error| Failure::from(error).hint(whereabouts()).into()))
        }
        None => attach(
            here,
            vendor(agent).attach(to).map(Some).with_context(|| {
                Failure::refused(format!("the session is in no {} pane", terminals::names()))
                    .hint(whereabouts())
            }),
        ),
    }
}

pub fn go_to_pane(address: &PaneAddress, here: &TerminalInfo) -> Result<Outcome> {
    attach(here, terminals::pane_at(address).and_then(|pane| pane.show(here.server.as_ref())))
}

/// Runs `env` with the arguments in a new window, or else leaves that to the caller. `None` means that nothing is left to do.
fn attach(here: &TerminalInfo, arguments: Result<Option<Vec<OsString>>>) -> Result<Outcome> {
    match (arguments?, &here.server) {
        (None, _) => Ok(Outcome::Switched),
        (Some(arguments), Some(server)) => {
            server.terminal.open_window(&server.socket, &arguments).map(|()| Outcome::Switched)
        }
        (Some(arguments), None) => {
            Ok(Outcome::Attach(Program { words: [vec!["env".into()], arguments].concat() }))
        }
    }
}
