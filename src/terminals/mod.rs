//! The terminals whose panes ostler can start, show, read and type into, and their registry.

pub mod launch;
mod screen;
mod tmux;

use std::ffi::OsString;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use crate::domain::launch::PaneAddress;
use crate::system::process::{self, StartInfo};
use crate::system::run;
pub use screen::{Cell, PaneScreen, ScreenRow};

/// The registry. A terminal is named nowhere else outside its folder.
pub const ALL: [&dyn Terminal; 1] = [&tmux::Tmux];

/// A terminal program. A `socket` identifies one of its servers.
pub trait Terminal: Debug + Sync {
    /// The name of the program.
    fn name(&self) -> &'static str;

    fn version(&self) -> Result<String>;

    /// Fails, and says what to install, if that version lacks something that ostler uses.
    fn ensure_supported(&self, version: &str) -> Result<()>;

    /// The environment variables that the terminal sets for its programs.
    fn variables(&self) -> &'static [&'static str];

    /// The socket and the pane's id in those variables. A popup or a key binding has no pane.
    fn locate(&self, process: &StartInfo) -> Option<(PathBuf, Option<String>)>;

    fn pane(&self, socket: &Path, id: &str) -> Option<Box<dyn Pane>>;

    /// Whether the process is known to run in another terminal, such as `script`, and not in the pane that it names.
    fn is_nested(&self, pid: u32) -> bool;

    /// Describes a pane, as an agent records it, for the user. `None` if it is not this terminal's.
    fn describe(&self, recorded: &str) -> Option<String>;

    /// Runs a program in a new background window, and returns its pane and pid. A server is started if needed.
    fn start(&self, socket: Option<&Path>, name: &str, words: &[OsString]) -> Result<(PaneAddress, u32)>;

    /// Runs `env` with these arguments in a new window, in front.
    fn open_window(&self, socket: &Path, arguments: &[OsString]) -> Result<()>;

    /// The device and the `TERM` name of each attached client.
    fn clients(&self, socket: &Path) -> Result<Vec<(PathBuf, String)>>;

    /// Copies text to the terminal's buffer, and to the clipboard if that is allowed.
    fn copy(&self, socket: &Path, text: &str) -> Result<()>;
}

pub trait Pane {
    fn address(&self) -> PaneAddress;

    fn device(&self) -> Result<PathBuf>;

    fn title(&self) -> Result<String>;

    /// Whether this is the active pane of an attached client.
    fn is_in_front(&self) -> bool;

    /// Whether a client shows this pane and has had a recent key press. An idle client is assumed to be unattended.
    fn is_in_use(&self, now: SystemTime) -> bool;

    /// Fails if keys would not reach this pane, or would reach others too.
    fn ensure_takes_keys(&self) -> Result<()>;

    /// Sends the bytes of one key, and waits until the program has read them.
    fn press(&self, key: &str) -> Result<()>;

    /// Like [`Self::press`], after a bracketed paste. No dialog can open between the two.
    fn paste(&self, text: &str, key: &str) -> Result<()>;

    /// The screen with its styles and its cursor, all from one moment.
    fn capture(&self) -> Result<PaneScreen>;

    /// What the program has printed, with some scrollback. Wrapped lines are joined.
    fn all_text(&self) -> Result<String>;

    /// Sets whether the pane stays open, showing its last output, after its program exits.
    fn set_remain_on_exit(&self, stays: bool) -> Result<()>;

    fn close(&self) -> Result<()>;

    /// Brings the pane to the front. If the user's server cannot show it, returns arguments for `env` that attach to it.
    fn show(&self, from: Option<&Server>) -> Result<Option<Vec<OsString>>>;

    /// A command that the user can type to go to the pane.
    fn command_to_show(&self, from: Option<&Server>) -> Vec<String>;
}

impl PartialEq for dyn Terminal {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for dyn Terminal {}

/// The server under which a process runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    pub terminal: &'static dyn Terminal,
    pub socket: PathBuf,
    /// The pane in the process's environment. The process may no longer run in it.
    pub pane: Option<String>,
}

impl Server {
    pub fn of_process(pid: u32) -> Option<Self> {
        Self::find(|variables| process::launch(pid, variables))
    }

    pub fn of_this_process() -> Option<Self> {
        let read =
            |name: &&str| Some((name.to_string(), std::env::var(name).ok().filter(|set| !set.is_empty())?));
        Self::find(|names| StartInfo {
            variables: names.iter().filter_map(read).collect(),
            ..StartInfo::default()
        })
    }

    fn find(read: impl Fn(&[&str]) -> StartInfo) -> Option<Self> {
        ALL.into_iter().find_map(|terminal| {
            let (socket, pane) = terminal.locate(&read(terminal.variables()))?;
            Some(Self { terminal, socket, pane })
        })
    }

    fn own_pane(self) -> Option<Box<dyn Pane>> {
        self.terminal.pane(&self.socket, &self.pane?)
    }
}

/// The names of all terminals, as in "A or B".
pub fn names() -> String {
    ALL.map(Terminal::name).join(" or ")
}

/// The terminal in which to start a program: the user's own, or else the first that is installed.
pub fn for_start(here: Option<&Server>) -> Option<&'static dyn Terminal> {
    here.map(|server| server.terminal)
        .into_iter()
        .chain(ALL)
        .find(|terminal| run::find(terminal.name()).is_some())
}

pub fn pane_at(address: &PaneAddress) -> Result<Box<dyn Pane>> {
    let terminal = ALL.into_iter().find(|terminal| terminal.name() == address.terminal);
    terminal.and_then(|terminal| terminal.pane(&address.socket, &address.id)).context("there is no such pane")
}

/// Like the check in [`pane_of`], but no terminal is asked, so it is quick.
pub fn is_nested(pid: u32) -> bool {
    ALL.iter().any(|terminal| terminal.is_nested(pid))
}

/// The pane whose device is the process's controlling terminal.
pub fn pane_of(pid: u32) -> Result<Box<dyn Pane>> {
    let pane = Server::of_process(pid).and_then(Server::own_pane);
    let pane = pane.with_context(|| format!("the session is not in {}", names()))?;
    let name = pane.address().terminal;
    let device = pane.device().with_context(|| format!("the session's {name} pane cannot be reached"))?;
    ensure!(
        process::is_on_terminal(pid, &device),
        "the session runs in a terminal inside its {name} pane, and not in the pane"
    );
    Ok(pane)
}
