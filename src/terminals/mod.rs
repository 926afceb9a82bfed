//! The terminals whose panes ostler can start, show, read and type into, and their registry.

mod device;
mod hidden;
pub mod kitty;
pub mod launch;
mod placement;
mod screen;
mod tmux;
mod wezterm;
mod zellij;

use std::ffi::OsString;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::domain::launch::PaneAddress;
use crate::system::process::{self, StartInfo};
use crate::system::run;
pub use device::is_raw;
pub use hidden::HiddenTerminal;
pub use placement::{Placement, Window, may_have_pane, pane_of};
pub use screen::{Cell, PaneScreen, ScreenRow};
pub use tmux::wrapper;

/// The registry. A terminal is named nowhere else outside its folder.
pub const ALL: [&dyn Terminal; 4] = [&tmux::Tmux, &kitty::Kitty, &zellij::Zellij, &wezterm::WezTerm];
pub const MULTIPLEXERS: [&dyn Multiplexer; 1] = [&tmux::Tmux];
/// The terminals that give a [`Pane`], as in "not in A or B".
pub const TYPED_INTO: &str = "tmux or a kitty with remote control";

/// A terminal program. A `socket` identifies one of its servers.
pub trait Terminal: Debug + Sync {
    /// The name of the program.
    fn name(&self) -> &'static str;

    /// The environment variables that the terminal sets for its programs.
    fn variables(&self) -> &'static [&'static str];

    /// The socket and the pane's id in those variables. A popup or a key binding has no pane.
    fn locate(&self, process: &StartInfo) -> Option<(PathBuf, Option<String>)>;

    /// `None` if the id is not valid, or if ostler does not type into this terminal. The terminal is not asked.
    fn pane(&self, _socket: &Path, _id: &str) -> Option<Box<dyn Pane>> {
        None
    }

    /// Brings a pane to the front. If this process's terminal cannot show it, returns arguments for `env` that attach.
    fn show(&self, socket: &Path, id: &str) -> Result<Option<Vec<OsString>>> {
        self.pane(socket, id).context("there is no such pane")?.show(Server::of_this_process().as_ref())
    }

    /// Why a program in this terminal has no [`Pane`], and what the user can do about that.
    fn why_no_pane(&self) -> String {
        format!("ostler does not read or type into {}", self.name())
    }

    /// Describes a pane, as an agent records it, for the user. `None` if it is not this terminal's.
    fn describe(&self, _recorded: &str) -> Option<String> {
        None
    }
}

/// A terminal in which ostler can also start programs.
pub trait Multiplexer: Terminal {
    fn version(&self) -> Result<String>;

    /// Fails, and says what to install, if that version lacks something that ostler uses.
    fn ensure_supported(&self, version: &str) -> Result<()>;

    fn managed_pane(&self, socket: &Path, id: &str) -> Option<Box<dyn ManagedPane>>;

    /// Whether the process is known to run in another terminal, such as `script`, and not in the pane that it names.
    fn is_nested(&self, pid: u32) -> bool;

    /// Runs a program in a new background window, and returns its pane and pid. A server is started if needed.
    fn start(&self, socket: Option<&Path>, name: &str, words: &[OsString]) -> Result<(PaneAddress, u32)>;

    /// Runs `env` with these arguments in a new window, in front.
    fn open_window(&self, socket: &Path, arguments: &[OsString]) -> Result<()>;

    /// The device and the `TERM` name of each attached client.
    fn clients(&self, socket: &Path) -> Result<Vec<(PathBuf, String)>>;

    /// Copies text to the terminal's buffer, and to the clipboard if that is allowed.
    fn copy(&self, socket: &Path, text: &str) -> Result<()>;
}

/// The screen and the keyboard of one program.
pub trait Console: Send + Sync {
    /// The terminal device that the program reads.
    fn device(&self) -> Result<PathBuf>;

    /// Whether this is the active pane of an attached client.
    fn is_in_front(&self) -> bool;

    /// Fails if keys would not reach this pane, or would reach others too.
    fn ensure_takes_keys(&self) -> Result<()>;

    /// Sends the bytes of one key, and waits until the program has read them.
    fn press(&self, key: &str) -> Result<()>;

    /// Like [`Self::press`], after a bracketed paste. No dialog can open between the two. `key` may be empty.
    fn paste(&self, text: &str, key: &str) -> Result<()>;

    /// The screen with its styles and its cursor, all from one moment. The pane is not resized or attached to.
    fn capture(&self) -> Result<PaneScreen>;
}

pub trait Pane: Console {
    fn address(&self) -> PaneAddress;

    /// Whether the process's controlling terminal is this pane, and not another one that was started from it.
    fn runs(&self, pid: u32) -> Result<bool> {
        Ok(process::is_on_terminal(pid, &self.device()?))
    }

    fn title(&self) -> Result<String>;

    /// Whether a client shows this pane and has had a recent key press. An idle client is assumed to be unattended.
    fn is_in_use(&self, now: SystemTime) -> bool;

    /// Brings the pane to the front. If the user's server cannot show it, returns arguments for `env` that attach to it.
    fn show(&self, from: Option<&Server>) -> Result<Option<Vec<OsString>>>;
}

/// A pane of a [`Multiplexer`].
pub trait ManagedPane: Pane {
    /// What the program has printed, with some scrollback. Wrapped lines are joined.
    fn all_text(&self) -> Result<String>;

    /// Sets whether the pane stays open, showing its last output, after its program exits.
    fn set_remain_on_exit(&self, stays: bool) -> Result<()>;

    fn close(&self) -> Result<()>;

    /// A command that the user can type to go to the pane.
    fn command_to_show(&self, from: Option<&Server>) -> Vec<String>;
}

impl PartialEq for dyn Multiplexer {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for dyn Multiplexer {}

/// The server under which a process runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    pub terminal: &'static dyn Multiplexer,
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
        MULTIPLEXERS.into_iter().find_map(|terminal| {
            let (socket, pane) = terminal.locate(&read(terminal.variables()))?;
            Some(Self { terminal, socket, pane })
        })
    }

    fn own_pane(self) -> Option<Box<dyn ManagedPane>> {
        self.terminal.managed_pane(&self.socket, &self.pane?)
    }
}

/// The names of the terminals in which ostler can start programs, as in "A or B".
pub fn names() -> String {
    MULTIPLEXERS.map(|terminal| terminal.name()).join(" or ")
}

/// The terminal in which to start a program: the user's own, or else the first that is installed.
pub fn for_start(here: Option<&Server>) -> Option<&'static dyn Multiplexer> {
    here.map(|server| server.terminal)
        .into_iter()
        .chain(MULTIPLEXERS)
        .find(|terminal| run::find(terminal.name()).is_some())
}

pub fn pane_at(address: &PaneAddress) -> Result<Box<dyn ManagedPane>> {
    let terminal = MULTIPLEXERS.into_iter().find(|terminal| terminal.name() == address.terminal);
    let pane = terminal.and_then(|terminal| terminal.managed_pane(&address.socket, &address.id));
    pane.context("there is no such pane")
}

/// Like the check in [`pane_of`], but no terminal is asked, so it is quick.
pub fn is_nested(pid: u32) -> bool {
    MULTIPLEXERS.iter().any(|terminal| terminal.is_nested(pid))
}
