//! Lets one ostler process wake another with a signal. File watchers are limited, and the agents need them.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::Signal;

use super::process::Handle;

/// This signal is ignored by default, so it does not harm a process that is not listening yet.
const WAKE: Signal = Signal::URG;

pub struct Sleeper(UnixStream);

impl Sleeper {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(WAKE.as_raw(), writer)?;
        Ok(Self(reader))
    }

    /// Sleeps for `span`. Returns early if this process has been woken since the last call.
    pub fn sleep(&mut self, span: Duration) -> io::Result<()> {
        self.0.set_read_timeout(Some(span))?;
        // The read fails on timeout, which is expected.
        let _ = self.0.read(&mut [0; 16]);
        Ok(())
    }
}

/// Wakes a process. Failure is ignored, because the process also wakes when its sleep ends.
pub fn wake(pid: u32, birth: i64) {
    let _ = Handle::open_if_started_at(pid, birth).map(|handle| handle.signal(WAKE));
}
