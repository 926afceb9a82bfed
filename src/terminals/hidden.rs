//! Runs a program on a pseudo-terminal that nobody sees. The terminal closes with ostler, however that ends.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{ALL, Console, PaneScreen, device};
use crate::system::mutex::lock;

/// A program that is shown in several terminals takes the size of the smallest, so this one is large.
const ROWS: NonZero<u16> = NonZero::new(100).unwrap();
const COLUMNS: NonZero<u16> = NonZero::new(300).unwrap();

pub struct HiddenTerminal {
    device: PathBuf,
    screen: Arc<Mutex<vt100::Parser>>,
    program: Mutex<Program>,
}

struct Program {
    child: Box<dyn Child + Send + Sync>,
    input: Box<dyn Write + Send>,
    _master: Box<dyn MasterPty + Send>,
}

impl HiddenTerminal {
    /// Runs `env` with these arguments.
    pub fn start(arguments: &[OsString]) -> Result<Self> {
        let size = PtySize { rows: ROWS.get(), cols: COLUMNS.get(), ..PtySize::default() };
        let pair = native_pty_system().openpty(size)?;
        let mut command = CommandBuilder::new("env");
        command.args(arguments);
        command.env("TERM", "xterm-256color");
        // Without colours, a suggested prompt cannot be told from a draft.
        let inherited = ALL.iter().flat_map(|terminal| terminal.variables()).chain(&["NO_COLOR"]);
        inherited.for_each(|name| command.env_remove(name));
        let device = pair.master.tty_name().context("the hidden terminal has no name")?;
        let (input, mut output) = (pair.master.take_writer()?, pair.master.try_clone_reader()?);
        let child = pair.slave.spawn_command(command)?;
        let screen = Arc::new(Mutex::new(vt100::Parser::new(ROWS, COLUMNS, 0)));
        let written = Arc::clone(&screen);
        std::thread::spawn(move || {
            let mut bytes = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                lock(&written).process(&bytes[..count]);
            }
        });
        Ok(Self { device, screen, program: Mutex::new(Program { child, input, _master: pair.master }) })
    }
}

impl Drop for HiddenTerminal {
    /// The program must be gone before the writer is dropped, because that sends a newline.
    fn drop(&mut self) {
        let child = &mut lock(&self.program).child;
        // Either fails only if the program has ended already.
        let _ = child.kill().and_then(|()| child.wait());
    }
}

impl Console for HiddenTerminal {
    fn device(&self) -> Result<PathBuf> {
        Ok(self.device.clone())
    }

    fn is_in_front(&self) -> bool {
        false
    }

    fn ensure_takes_keys(&self) -> Result<()> {
        let has_ended = lock(&self.program).child.try_wait()?.is_some();
        ensure!(
            !has_ended,
            "the program has ended, and said: {}",
            lock(&self.screen).screen().contents().trim()
        );
        Ok(())
    }

    fn press(&self, key: &str) -> Result<()> {
        self.ensure_takes_keys()?;
        lock(&self.program).input.write_all(key.as_bytes())?;
        device::wait_until_read(&self.device)
    }

    fn paste(&self, text: &str, key: &str) -> Result<()> {
        self.press(&device::paste_bytes(text, key))
    }

    fn capture(&self) -> Result<PaneScreen> {
        self.ensure_takes_keys()?;
        Ok(PaneScreen::of_terminal(lock(&self.screen).screen()))
    }
}
