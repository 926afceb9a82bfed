//! Runs a program in a pseudo-terminal and times its output.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::home::Home;

const WAIT_TIMEOUT: Duration = Duration::from_secs(60);
/// The escape sequence with which ostler ends a frame.
const FRAME_END: &[u8] = b"\x1b[?2026l";

pub struct Screen {
    pub began: Instant,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    /// Chunks of output, each with its arrival time.
    chunks: Receiver<(Instant, Vec<u8>)>,
    parser: vt100::Parser,
    _master: Box<dyn MasterPty + Send>,
}

impl Screen {
    pub fn start(home: &Home, program: &Path) -> Self {
        let pair =
            native_pty_system().openpty(PtySize { rows: 60, cols: 180, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(program);
        command.env_clear();
        home.variables().iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(&home.path);
        let (mut reader, (arrived, chunks)) = (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                let _ = arrived.send((Instant::now(), chunk[..count].to_vec()));
            }
        });
        let (keyboard, parser) = (
            pair.master.take_writer().unwrap(),
            vt100::Parser::new(60.try_into().unwrap(), 180.try_into().unwrap(), 0),
        );
        Self {
            began: Instant::now(),
            child: pair.slave.spawn_command(command).unwrap(),
            keyboard,
            chunks,
            parser,
            _master: pair.master,
        }
    }

    fn until(&mut self, is_there: impl Fn(&[u8], &vt100::Parser) -> bool) -> Instant {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        loop {
            let Ok((at, chunk)) =
                self.chunks.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            else {
                panic!("gave up waiting; the screen has:\n{}", self.parser.screen().contents())
            };
            self.parser.process(&chunk);
            if is_there(&chunk, &self.parser) {
                return at;
            }
        }
    }

    pub fn no_longer_shows(&mut self, text: &str) {
        self.until(|_, parser| !parser.screen().contents().contains(text));
    }

    /// Waits until all the texts are on screen, and returns the time when they appeared.
    pub fn shows(&mut self, texts: &[String]) -> Instant {
        self.until(|_, parser| {
            Some(parser.screen().contents())
                .is_some_and(|screen| texts.iter().all(|text| screen.contains(text)))
        })
    }

    pub fn first_frame_shows(&mut self, text: &str) -> Instant {
        let drawn = self.until(|chunk, _| chunk.windows(FRAME_END.len()).any(|bytes| bytes == FRAME_END));
        assert!(self.parser.screen().contents().contains(text), "the first frame lacks {text}");
        drawn
    }

    /// Sleeps, then processes the output that arrived meanwhile.
    pub fn rest(&mut self, span: Duration) {
        std::thread::sleep(span);
        self.chunks.try_iter().for_each(|(_, chunk)| self.parser.process(&chunk));
    }

    pub fn send(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Presses a key and returns the time until the end of the next frame.
    pub fn press(&mut self, key: &str) -> Duration {
        self.rest(Duration::from_millis(15));
        let pressed = Instant::now();
        self.send(key);
        // The terminal may split the escape between two chunks.
        let is_end = |chunk: &[u8]| chunk.ends_with(FRAME_END) || FRAME_END.ends_with(chunk);
        self.until(|chunk, _| is_end(chunk)).saturating_duration_since(pressed)
    }

    fn proc(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.child.process_id().unwrap())).unwrap()
    }

    /// Returns memory use in megabytes. `field` is `VmHWM` for the peak or `VmRSS` for the current value.
    pub fn memory(&self, field: &str) -> f64 {
        let status = self.proc("status");
        status.split_once(field).unwrap().1.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap()
            / 1024.0
    }

    /// Returns CPU time in seconds, including that of the children that the program has waited for.
    pub fn processor_time(&self) -> f64 {
        let ticks: u64 = self
            .proc("stat")
            .rsplit_once(')')
            .unwrap()
            .1
            .split_whitespace()
            .skip(11)
            .take(4)
            .map(|field| field.parse::<u64>().unwrap())
            .sum();
        ticks as f64 / rustix::param::clock_ticks_per_second() as f64
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
