//! Finds the terminal in which a process runs.
//!
//! A terminal inherits the variables of the one that started it, so they only name candidates. The process table, and
//! then the terminal itself, say which one is the innermost.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};

use super::{ALL, Pane, TYPED_INTO, Terminal};
use crate::system::process;

/// Whether ostler expects to reach a session's terminal. [`pane_of`] checks that before any key is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    InPane,
    /// The process runs in another terminal, such as `script`, inside the pane that it names.
    Nested,
    #[default]
    Elsewhere,
}

/// The innermost terminal of a process, which ostler may be able only to bring to the front.
pub struct Window {
    pub terminal: &'static dyn Terminal,
    /// The socket and the pane's id. `None` if the terminal does not listen for commands.
    address: Option<(PathBuf, String)>,
}

impl Window {
    /// A terminal starts each of its programs as the leader of a new session, so it is that leader's parent.
    pub fn of(pid: u32) -> Option<Self> {
        let parent = process::launch(process::running(process::session_leader(pid)?)?.parent, &[]);
        // Nix runs a program as `.NAME-wrapped`.
        let program = parent.program().trim_start_matches('.');
        let terminal = ALL.into_iter().find(|terminal| program.starts_with(terminal.name()))?;
        Some(Self { terminal, address: address(terminal, pid) })
    }

    /// As [`Terminal::show`].
    pub fn show(&self) -> Result<Option<Vec<OsString>>> {
        let (socket, id) = self.address.as_ref().with_context(|| self.terminal.why_no_pane())?;
        self.terminal.show(socket, id)
    }
}

fn address(terminal: &dyn Terminal, pid: u32) -> Option<(PathBuf, String)> {
    let (socket, id) = terminal.locate(&process::launch(pid, terminal.variables()))?;
    Some((socket, id?))
}

fn named_pane(terminal: &dyn Terminal, pid: u32) -> Option<Box<dyn Pane>> {
    let (socket, id) = address(terminal, pid)?;
    terminal.pane(&socket, &id)
}

/// Whether the process's innermost terminal has panes that ostler types into. No terminal is asked, so it is quick.
pub fn may_have_pane(pid: u32) -> bool {
    Window::of(pid).is_some_and(|window| named_pane(window.terminal, pid).is_some())
}

/// The pane that is the process's controlling terminal. The error says why there is none.
pub fn pane_of(pid: u32) -> Result<Box<dyn Pane>> {
    let innermost = Window::of(pid).map(|window| window.terminal);
    let mut failure = None;
    for terminal in innermost.map_or(ALL.into(), |terminal| vec![terminal]) {
        let (Some(pane), name) = (named_pane(terminal, pid), terminal.name()) else { continue };
        let error = match pane.runs(pid) {
            Ok(true) => return Ok(pane),
            Ok(false) => {
                anyhow!("the session runs in a terminal inside its {name} pane, and not in the pane")
            }
            Err(error) => error.context(format!("the session's {name} pane cannot be reached")),
        };
        failure.get_or_insert(error);
    }
    match (failure, innermost) {
        (Some(error), _) => Err(error),
        (None, Some(terminal)) => bail!(terminal.why_no_pane()),
        (None, None) => bail!("the session is not in {TYPED_INTO}"),
    }
}
