//! Runs a program in a pseudo-terminal.

use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::test_env::TestEnv;
use super::{eventually, until_shown};

pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    /// The screen, and every byte that was written to it.
    output: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

pub fn terminal(columns: u16, rows: u16) -> vt100::Parser {
    vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0)
}

impl Pty {
    pub fn start(env: &TestEnv, words: &[&str]) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows: 24, cols: 80, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.env_clear();
        env.variables.iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(&env.home);
        let child = pair.slave.spawn_command(command).unwrap();
        let output = Arc::new(Mutex::new((terminal(80, 24), Vec::new())));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&output));
        std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                let mut output = shared.lock().unwrap();
                output.0.process(&chunk[..count]);
                output.1.extend(&chunk[..count]);
            }
        });
        Self { child, keyboard: pair.master.take_writer().unwrap(), master: pair.master, output }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn send(&mut self, bytes: &str) {
        self.keyboard.write_all(bytes.as_bytes()).unwrap();
    }

    /// Repeats the keys until they work. The dashboard ignores one that comes too soon after a card or the same key.
    #[track_caller]
    pub fn press_until(&mut self, keys: &str, has_effect: impl Fn(&Self) -> bool) {
        let mut last = None::<Instant>;
        eventually(keys, || {
            if has_effect(self) {
                return Ok(());
            } else if last.is_none_or(|last| last.elapsed() > Duration::from_secs(1)) {
                self.send(keys);
                last = Some(Instant::now());
            }
            Err(self.screen().contents())
        });
    }

    /// Stops the terminal's output, as flow control does.
    pub fn stop_output(&self) {
        let terminal = std::fs::File::options()
            .write(true)
            .custom_flags(rustix::fs::OFlags::NOCTTY.bits() as i32)
            .open(self.master.tty_name().unwrap());
        rustix::termios::tcflow(terminal.unwrap(), rustix::termios::Action::OOff).unwrap();
    }

    pub fn screen(&self) -> vt100::Screen {
        self.output.lock().unwrap().0.screen().clone()
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().1).into_owned()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        until_shown(text, || self.screen().contents())
    }

    pub fn resize(&mut self, cols: u16, rows: u16) {
        self.output
            .lock()
            .unwrap()
            .0
            .screen_mut()
            .set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        eventually("its exit", || self.child.try_wait().unwrap().ok_or("running")).exit_code()
    }

    /// Waits until the terminal's modes are back to what a shell expects.
    #[track_caller]
    pub fn wait_until_restored(&self) {
        eventually("a restored terminal", || {
            let screen = self.screen();
            let modes = format!("{:?}", self.master.get_termios().unwrap().local_flags);
            let restored = !screen.alternate_screen()
                && !screen.hide_cursor()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
                && modes.contains("ICANON");
            restored.then_some(()).ok_or(modes)
        });
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            super::test_env::signal(self.pid(), rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
