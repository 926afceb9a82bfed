//! Reads lines from a pipe, with a limit on their length and on the wait.

use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, read};

const CHUNK: usize = 32 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoLine {
    Ended,
    Silent,
    TooLong,
}

pub struct Lines<Pipe> {
    pipe: Pipe,
    /// The most bytes in a line.
    pub limit: usize,
    buffer: Vec<u8>,
    /// The length of the start of the buffer that is known to have no newline.
    scanned: usize,
}

impl<Pipe: AsFd> Lines<Pipe> {
    pub fn new(pipe: Pipe, limit: usize) -> Self {
        Self { pipe, limit, buffer: Vec::new(), scanned: 0 }
    }

    /// The next line without its newline. It fails if no byte arrives for as long as `silence`.
    pub fn next(&mut self, silence: Duration) -> Result<Vec<u8>, NoLine> {
        loop {
            if let Some(at) = memchr::memchr(b'\n', &self.buffer[self.scanned..]) {
                let rest = self.buffer.split_off(std::mem::take(&mut self.scanned) + at + 1);
                let mut line = std::mem::replace(&mut self.buffer, rest);
                line.pop();
                return Ok(line);
            }
            self.scanned = self.buffer.len();
            if self.scanned > self.limit {
                return Err(NoLine::TooLong);
            }
            self.fill(silence)?;
        }
    }

    /// What has arrived of the next line.
    pub fn partial(&self) -> &[u8] {
        &self.buffer
    }

    fn fill(&mut self, silence: Duration) -> Result<(), NoLine> {
        let (timeout, mut chunk) = (Timespec::try_from(silence).ok(), [0; CHUNK]);
        let count = match poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], timeout.as_ref()) {
            Ok(0) => return Err(NoLine::Silent),
            polled => polled.and_then(|_| read(&self.pipe, &mut chunk)),
        };
        match count {
            Ok(count @ 1..) => self.buffer.extend(&chunk[..count]),
            Err(Errno::INTR | Errno::AGAIN) => {}
            Ok(0) | Err(_) => return Err(NoLine::Ended),
        }
        Ok(())
    }
}
