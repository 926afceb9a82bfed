//! What a terminal device says about the program that reads it, whichever terminal owns the device.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, QueueSelector, tcflush, tcgetattr};

use crate::system::{files, process};

/// For this long after a key press, the user is assumed to be at the terminal.
pub const ACTIVITY_WINDOW: Duration = Duration::from_secs(120);
const READ_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a terminal may take to hand a key to the device.
const KEY_DELAY: Duration = Duration::from_millis(20);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

fn open(device: &Path) -> Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::open(device, flags, Mode::empty())
        .with_context(|| format!("cannot open {}", device.display()))
}

/// Waits until the program has read its input, because it would treat keys that it reads together as a paste.
///
/// If the program gives up the terminal first, the input is discarded, because the shell would read it.
pub fn wait_until_read(device: &Path) -> Result<()> {
    let (terminal, began) = (open(device)?, Instant::now());
    loop {
        let is_read = rustix::io::ioctl_fionread(&terminal)? == 0;
        if is_read && began.elapsed() >= KEY_DELAY {
            return Ok(());
        } else if !is_read && !reads_single_keys(&terminal)? {
            tcflush(&terminal, QueueSelector::IFlush)?;
            bail!("the agent has left its terminal");
        }
        ensure!(began.elapsed() < READ_TIMEOUT, "the agent is not reading its keyboard");
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn reads_single_keys(terminal: &OwnedFd) -> Result<bool> {
    Ok(!tcgetattr(terminal)?.local_modes.contains(LocalModes::ICANON))
}

/// Whether the program reads single keys. An agent stops doing so before it exits or suspends itself.
pub fn is_raw(device: &Path) -> Result<bool> {
    reads_single_keys(&open(device)?)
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

#[test]
fn input_that_a_program_left_unread_is_not_left_for_the_shell() {
    use std::io::Write;

    let pair = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
    let (device, mut keyboard) = (pair.master.tty_name().unwrap(), pair.master.take_writer().unwrap());
    let unread = || rustix::io::ioctl_fionread(open(&device).unwrap()).unwrap();
    keyboard.write_all(b"astray\n").unwrap();
    while unread() == 0 {
        std::thread::yield_now();
    }
    assert!(wait_until_read(&device).is_err());
    assert_eq!(unread(), 0);
}
