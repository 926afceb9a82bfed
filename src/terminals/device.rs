//! What a terminal device says about the program that reads it, whichever terminal owns the device.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, getsid};
use rustix::termios::{LocalModes, tcgetattr};

use crate::system::{files, process};

/// For this long after a key press, the user is assumed to be at the terminal.
pub const ACTIVITY_WINDOW: Duration = Duration::from_secs(120);
const READ_TIMEOUT: Duration = Duration::from_secs(3);
const KEY_DELAY: Duration = Duration::from_millis(20);

fn open(device: &Path) -> Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::open(device, flags, Mode::empty())
        .with_context(|| format!("cannot open {}", device.display()))
}

/// Waits until the program has read its input, because it would treat keys that it reads together as a paste.
pub fn wait_until_read(device: &Path) -> Result<()> {
    let (terminal, deadline) = (open(device)?, Instant::now() + READ_TIMEOUT);
    loop {
        std::thread::sleep(KEY_DELAY);
        if rustix::io::ioctl_fionread(&terminal)? == 0 {
            return Ok(());
        }
        ensure!(Instant::now() < deadline, "the agent is not reading its keyboard");
    }
}

/// Whether the program reads single keys. An agent stops doing so before it exits or suspends itself.
pub fn is_raw(device: &Path) -> Result<bool> {
    Ok(!tcgetattr(open(device)?)?.local_modes.contains(LocalModes::ICANON))
}

pub fn session_leader(pid: u32) -> Option<u32> {
    let leader = getsid(Some(Pid::from_raw(pid.try_into().ok()?)?)).ok()?;
    Some(leader.as_raw_pid().cast_unsigned())
}

/// The controlling terminal of a process, for a terminal program that reports only pids.
pub fn of_process(pid: u32) -> Option<PathBuf> {
    let is_pseudo_terminal = |path: &PathBuf| path.to_string_lossy().starts_with("/dev/ttys");
    let others = || files::entries("/dev".as_ref()).into_iter().filter(is_pseudo_terminal);
    let devices = files::list("/dev/pts".as_ref()).ok().filter(|devices| !devices.is_empty());
    devices.unwrap_or_else(|| others().collect()).into_iter().find(|path| process::is_on_terminal(pid, path))
}

/// The bytes of a bracketed paste and then a key. Without its escapes, the text cannot end the paste early.
pub fn paste_bytes(text: &str, key: &str) -> String {
    format!("\x1b[200~{}\x1b[201~{key}", text.replace('\x1b', ""))
}
