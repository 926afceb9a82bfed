//! A handle to one process, which never refers to a later process with the same pid.

use std::io;

use rustix::process::{Pid, Signal};

use super::{is_running, running};

/// On Linux the handle is a pidfd. Elsewhere the process's start time is checked before each signal.
#[derive(Debug)]
pub struct Handle {
    pid: u32,
    birth: i64,
    /// `None` where the kernel is too old or a sandbox forbids it.
    #[cfg(target_os = "linux")]
    descriptor: Option<rustix::fd::OwnedFd>,
}

impl Handle {
    /// Opens the process that has this pid now. Check the process's identity after this call, not before.
    pub fn open(pid: u32) -> Option<Self> {
        Self::open_if_started_at(pid, running(pid)?.birth())
    }

    /// `birth` is from [`super::Running::birth`].
    pub fn open_if_started_at(pid: u32, birth: i64) -> Option<Self> {
        let handle = Self {
            pid,
            birth,
            #[cfg(target_os = "linux")]
            descriptor: rustix::process::pidfd_open(raw(pid)?, rustix::process::PidfdFlags::empty()).ok(),
        };
        is_running(pid, birth).then_some(handle)
    }

    /// Asks the process to end, as closing its terminal would.
    pub fn terminate(&self) -> io::Result<()> {
        self.signal(Signal::TERM)?;
        // A suspended process handles the signal only when it runs. It may have ended already.
        let _ = self.signal(Signal::CONT);
        Ok(())
    }

    pub(in crate::system) fn signal(&self, signal: Signal) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if let Some(descriptor) = &self.descriptor {
            return Ok(rustix::process::pidfd_send_signal(descriptor, signal)?);
        }
        let pid =
            raw(self.pid).filter(|_| is_running(self.pid, self.birth)).ok_or(rustix::io::Errno::SRCH)?;
        Ok(rustix::process::kill_process(pid, signal)?)
    }
}

/// `None` for 0 and for values that would be negative, because the system reads those as process groups.
fn raw(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}
