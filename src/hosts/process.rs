//! The program that carries a connection, such as ssh.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, ExitCode, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, setsid, waitid};

use crate::system::mutex::lock;
use crate::system::{run, supervisor};

/// The first argument of the internal command that [`detach`] runs.
pub const ARGUMENT: &str = "detach";
/// The exit status when the program cannot be started.
pub const CANNOT_START: u8 = 125;
const KEPT_ERRORS: usize = 4096;
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long a program whose output has ended gets to exit by itself.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
/// `serve` needs two seconds to finish the user's last commands.
const KILL_DELAY: Duration = Duration::from_secs(3);

/// Becomes the program, in a session with no terminal. ssh's `BatchMode` does not reach a jump host, which would ask
/// for a passphrase on the dashboard's screen.
pub fn detach(words: &[OsString]) -> ExitCode {
    let error = setsid().map_or_else(io::Error::from, |_| run::command(words).exec());
    let name = words.first().map(|name| name.to_string_lossy()).unwrap_or_default();
    // The exit status reports the failure even if this cannot be written.
    let _ = writeln!(io::stderr(), "cannot run {name}: {error}");
    ExitCode::from(CANNOT_START)
}

/// The path that starts ostler again. `own_command` itself will not do, as a group's leader cannot start a session.
pub fn own_program() -> io::Result<OsString> {
    Ok(supervisor::own_command()?.get_program().to_owned())
}

#[derive(Default)]
struct State {
    /// Set only while the process has not been reaped, so that the id cannot be another's.
    pid: Option<Pid>,
    is_stopped: bool,
}

/// Lets another thread end the program, and keep any later one from starting.
#[derive(Clone, Default)]
pub struct Stopper(Arc<Mutex<State>>);

impl Stopper {
    pub fn stop(&self) {
        self.state().is_stopped = true;
        self.signal(Signal::TERM);
    }

    fn signal(&self, signal: Signal) {
        if let Some(pid) = self.state().pid {
            // The group does not exist until `detach` has run, and the program may have ended already.
            let _ = kill_process_group(pid, signal).or_else(|_| kill_process(pid, signal));
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        lock(&self.0)
    }
}

/// How the program ended.
pub struct Ending {
    /// `None` if it has not exited, or a signal ended it.
    pub status: Option<i32>,
    /// The end of its standard error.
    pub errors: String,
}

pub struct Process {
    child: Option<Child>,
    errors: mpsc::Receiver<Vec<u8>>,
    stopper: Stopper,
}

impl Process {
    pub fn start(words: &[String], stopper: &Stopper) -> Result<(Self, ChildStdin, ChildStdout)> {
        let mut command = run::command(&[own_program()?]);
        command.arg0("ostler").arg(ARGUMENT).args(words).env("SSH_ASKPASS_REQUIRE", "never");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut state = stopper.state();
        ensure!(!state.is_stopped, "the connection was closed");
        let mut child = command.spawn().context("cannot start ostler again")?;
        state.pid = Some(Pid::from_child(&child));
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), stderr) = pipes.context("the program has no pipes")?;
        let (ended, errors) = mpsc::channel();
        thread::spawn(move || ended.send(tail(stderr)));
        Ok((Self { child: Some(child), errors, stopper: stopper.clone() }, input, output))
    }

    pub fn ending(&self) -> Ending {
        let status = self.child.as_ref().and_then(|child| wait(child, EXIT_TIMEOUT)).flatten();
        // A helper that the program left behind may hold its standard error open.
        self.stopper.signal(Signal::TERM);
        let errors = self.errors.recv_timeout(EXIT_TIMEOUT).unwrap_or_default();
        Ending { status, errors: String::from_utf8_lossy(&errors).into_owned() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stopper.signal(Signal::TERM);
        self.stopper.state().pid = None;
        let Some(mut child) = self.child.take() else { return };
        thread::spawn(move || {
            if wait(&child, KILL_DELAY).is_none() {
                let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            }
            child.wait()
        });
    }
}

/// Waits for the child's end without reaping it. The inner value is its exit status.
fn wait(child: &Child, limit: Duration) -> Option<Option<i32>> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let deadline = Instant::now() + limit;
    loop {
        match waitid(WaitId::Pid(Pid::from_child(child)), options) {
            Ok(Some(status)) => return Some(status.exit_status()),
            _ if Instant::now() >= deadline => return None,
            _ => thread::sleep(POLL_INTERVAL),
        }
    }
}

fn tail(mut pipe: impl Read) -> Vec<u8> {
    let (mut kept, mut chunk) = (Vec::new(), [0; KEPT_ERRORS]);
    while let Ok(count @ 1..) = pipe.read(&mut chunk) {
        kept.extend(&chunk[..count]);
        kept.drain(..kept.len().saturating_sub(KEPT_ERRORS));
    }
    kept
}
