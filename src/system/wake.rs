//! Lets one of our processes wake another, with no watcher: those are few, and the agents need them.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::Signal;

use super::process::Handle;

/// Ignored by default, so it does no harm to a process that is not listening yet.
const WAKE: Signal = Signal::URG;

pub struct Sleeper(UnixStream);

impl Sleeper {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(WAKE.as_raw(), writer)?;
        Ok(Self(reader))
    }

    /// Returns early if this process was woken since the last time.
    pub fn sleep(&mut self, span: Duration) -> io::Result<()> {
        self.0.set_read_timeout(Some(span))?;
        // It fails when the time is up.
        let _ = self.0.read(&mut [0; 16]);
        Ok(())
    }
}

/// A process that misses this finds out when its sleep ends.
pub fn wake(pid: u32, birth: i64) {
    let _ = Handle::open_if_born(pid, birth).map(|handle| handle.signal(WAKE));
}
