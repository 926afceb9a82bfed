//! Runs a program that must not outlive this process, even if this process is killed.
//!
//! A second ostler process, the supervisor, runs it. When our pipe to it closes, it ends the program's process tree.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::files::MB;
use super::{cancel, process, run, temp_files};

pub const ARGUMENT: &str = "keep";
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long processes get to exit after a signal.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// `KEPT` bytes are kept from each end of the output. A program that prints more than `OUTPUT_LIMIT` is terminated.
const KEPT: u64 = 4 * MB;
const OUTPUT_LIMIT: u64 = 512 * MB;

static SUPERVISOR: OnceLock<PathBuf> = OnceLock::new();

#[derive(Default, Serialize, Deserialize)]
pub struct Supervised {
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub input: String,
    /// The supervisor holds a shared lock on this file until the program and its descendants have ended.
    pub lock: Option<PathBuf>,
    pub variables: Vec<(String, String)>,
    /// The inherited variables that the program does not get.
    pub removed_variables: Vec<String>,
    /// Whether to terminate the daemons that the program leaves behind. They can be identified only on Linux.
    pub ends_daemons: bool,
    /// A temporary folder for the program, which is deleted with this value.
    #[serde(skip)]
    pub scratch: Option<tempfile::TempDir>,
}

pub struct Ran {
    /// Standard output and standard error together.
    pub output: String,
    pub succeeded: bool,
    /// Whether the program was terminated because of a timeout, too much output or a request.
    pub was_terminated: bool,
}

/// Names the ostler executable, for a program that links this library and is not ostler itself, such as a test.
pub fn set_executable(path: &Path) {
    SUPERVISOR.get_or_init(|| path.to_owned());
}

/// A command that starts ostler again, in its own process group.
pub fn own_command() -> io::Result<Command> {
    let executable = match SUPERVISOR.get() {
        Some(path) => path.clone(),
        // This link still works after an upgrade has replaced the file.
        None if cfg!(target_os = "linux") => "/proc/self/exe".into(),
        None => std::env::current_exe()?,
    };
    let mut command = Command::new(executable);
    command.arg0("ostler").process_group(0);
    Ok(command)
}

/// Runs the program under a supervisor until it exits, `limit` passes, or this thread's job is cancelled.
pub fn capture(supervised: &Supervised, limit: Duration) -> Result<Ran> {
    run(supervised, temp_files::file()?, limit, || false)
}

/// When the last program under this lock ended. If its supervisor was killed, this is when the program started.
pub fn ended(lock: &Path) -> io::Result<SystemTime> {
    lock.metadata()?.modified()
}

/// Runs the program under a supervisor. Its output goes to `output`, which must be an empty file.
pub fn run(
    supervised: &Supervised,
    mut output: File,
    limit: Duration,
    mut must_end: impl FnMut() -> bool,
) -> Result<Ran> {
    let mut command = own_command()?;
    // Python would leave bytecode among the tests, and reuse it for a source file that changes within a second.
    command.arg(ARGUMENT).env("PYTHONDONTWRITEBYTECODE", "1");
    let mut supervisor_process = command
        .stdin(Stdio::piped())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .spawn()
        .context("cannot start ostler again")?;
    let (mut supervisor_pipe, began) = (supervisor_process.stdin.take(), Instant::now());
    supervisor_pipe.iter_mut().try_for_each(|pipe| {
        pipe.write_all(format!("{}\n", serde_json::to_string(supervised)?).as_bytes())
    })?;
    let status = loop {
        supervisor_pipe.take_if(|_| {
            must_end()
                || cancel::is_requested()
                || began.elapsed() > limit
                || output.metadata().is_ok_and(|file| file.len() > OUTPUT_LIMIT)
        });
        match supervisor_process.try_wait()? {
            Some(status) => break status,
            None => thread::sleep(POLL_INTERVAL),
        }
    };
    let (length, mut bytes) = (output.metadata()?.len(), Vec::new());
    for start in [0, KEPT.max(length.saturating_sub(KEPT))] {
        output.seek(SeekFrom::Start(start))?;
        (&output).take(KEPT).read_to_end(&mut bytes)?;
    }
    Ok(Ran {
        output: String::from_utf8_lossy(&bytes).into_owned(),
        succeeded: status.success(),
        was_terminated: supervisor_pipe.is_none(),
    })
}

/// The main function of the supervisor process.
pub fn keep() -> Result<ExitCode> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let supervised: Supervised =
        serde_json::from_str(&line).context("this command is for ostler's own use")?;
    let (lock, mut input) = (supervised.lock.as_ref().map(File::create).transpose()?, temp_files::file()?);
    lock.iter().try_for_each(File::lock_shared)?;
    input.write_all(supervised.input.as_bytes())?;
    input.rewind()?;
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    // As a subreaper, the supervisor adopts orphans, so daemons stay among its descendants.
    #[cfg(target_os = "linux")]
    if supervised.ends_daemons {
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    }
    let mut command = run::command(&supervised.words);
    for name in &supervised.removed_variables {
        command.env_remove(name);
    }
    let mut child = command
        .current_dir(&supervised.folder)
        .envs(supervised.variables)
        .stdin(input)
        .process_group(0)
        .spawn()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let (group, (on_pipe_closed, first_ending)) = (Pid::from_child(&child), mpsc::channel());
    let (on_exit, on_signal) = (on_pipe_closed.clone(), on_pipe_closed.clone());
    thread::spawn(move || on_signal.send(signals.forever().next().and(None)));
    thread::spawn(move || on_exit.send(child.wait().ok()));
    thread::spawn(move || on_pipe_closed.send(io::copy(&mut io::stdin(), &mut io::sink()).ok().and(None)));
    let status = first_ending.recv()?;
    if status.is_none() || supervised.ends_daemons {
        end_descendants();
    }
    let _ = kill_process_group(group, Signal::KILL);
    lock.iter().try_for_each(|lock| lock.set_modified(SystemTime::now()))?;
    Ok(if status.is_some_and(|status| status.success()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Terminates all descendants. Killing the group is not enough, as an agent's commands have their own groups.
fn end_descendants() {
    let mut descendants = process::children(std::process::id());
    for at in 0.. {
        let Some(pid) = descendants.get(at) else { break };
        descendants.extend(process::children(*pid));
    }
    let identities: Vec<(u32, i64)> =
        descendants.into_iter().filter_map(|pid| Some((pid, process::running(pid)?.birth()))).collect();
    let alive = || {
        identities
            .iter()
            .filter(|(pid, birth)| process::is_running(*pid, *birth))
            .filter_map(|(pid, _)| Pid::from_raw(pid.cast_signed()))
    };
    for signal in [Signal::TERM, Signal::KILL] {
        alive().for_each(|pid| _ = kill_process(pid, signal));
        let asked = Instant::now();
        while alive().next().is_some() && asked.elapsed() < EXIT_TIMEOUT {
            thread::sleep(POLL_INTERVAL);
        }
    }
}
