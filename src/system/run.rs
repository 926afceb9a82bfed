//! Runs other programs, always with a timeout and never through a shell.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{cancel, temp_files};

const CANCEL_INTERVAL: Duration = Duration::from_millis(100);
/// The most bytes that are kept of standard output, and of standard error.
const KEPT: u64 = 1024 * 1024;
/// A program that prints more than this is stopped, because its output may be held in memory.
const OUTPUT_LIMIT: u64 = 256 * 1024 * 1024;

/// A program that ran and reported a failure.
#[derive(Debug, thiserror::Error)]
#[error("{name} failed ({status}): {}", stderr.lines().next().unwrap_or("no error message"))]
pub struct Failed {
    name: String,
    status: ExitStatus,
    pub stderr: String,
}

/// A program that missed its deadline, or whose job was cancelled.
#[derive(Debug, thiserror::Error)]
#[error("{name} was stopped after {seconds} seconds")]
pub struct Stopped {
    name: String,
    seconds: u64,
}

/// How a program ended, and the files that hold what it printed.
pub struct Exit {
    pub status: ExitStatus,
    pub stdout: File,
    pub stderr: File,
}

/// Builds a command from a program followed by its arguments.
pub fn command(words: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(words.first().map_or(OsStr::new(""), AsRef::as_ref));
    command.args(words.iter().skip(1));
    command
}

/// Runs the command and returns its standard output. On failure, the error quotes its standard error.
///
/// The streams are files, not pipes, so neither unread input nor a leftover child process can block the caller.
pub fn output(command: &mut Command, input: &[u8], limit: Duration) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(command, input, limit, KEPT)?).into_owned())
}

/// Like [`output`], but returns raw bytes, and at most `most` of them.
pub fn bytes(command: &mut Command, input: &[u8], limit: Duration, most: u64) -> Result<Vec<u8>> {
    start_of(output_file(command, input, limit)?, most)
}

/// Like [`output`], but returns the file that holds the output, so that it can be read piece by piece.
pub fn output_file(command: &mut Command, input: &[u8], limit: Duration) -> Result<File> {
    let Exit { status, mut stdout, stderr } = to_exit(command, input, limit)?;
    if !status.success() {
        let name = command.get_program().to_string_lossy().into_owned();
        bail!(Failed {
            name,
            status,
            stderr: String::from_utf8_lossy(&start_of(stderr, KEPT)?).into_owned()
        });
    }
    stdout.rewind()?;
    Ok(stdout)
}

fn start_of(mut file: File, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Runs the command to its end. An exit status other than zero is not an error here.
pub fn to_exit(command: &mut Command, input: &[u8], limit: Duration) -> Result<Exit> {
    let name = command.get_program().to_string_lossy().into_owned();
    let [mut stdin, stdout, stderr] = [temp_files::file()?, temp_files::file()?, temp_files::file()?];
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    let mut child = command.spawn().with_context(|| format!("cannot run {name}"))?;
    let (group, (ended, ending)) = (Pid::from_child(&child), mpsc::channel());
    thread::spawn(move || ended.send(child.wait()));
    let began = Instant::now();
    let status = loop {
        if let Ok(status) = ending.recv_timeout(CANCEL_INTERVAL) {
            break status?;
        } else if began.elapsed() >= limit || cancel::is_requested() {
            kill_process_group(group, Signal::KILL)?;
            bail!(Stopped { name, seconds: began.elapsed().as_secs() });
        } else if stdout.metadata()?.len() + stderr.metadata()?.len() > OUTPUT_LIMIT {
            kill_process_group(group, Signal::KILL)?;
            bail!("{name} was stopped, because it printed over {} MB", OUTPUT_LIMIT >> 20);
        }
    };
    Ok(Exit { status, stdout, stderr })
}

/// Finds an executable on the `PATH`. A name that contains `/` is checked as a path.
pub fn find(program: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if program.contains('/') {
        return Some(program.into()).filter(runs);
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(program)).find(runs)
}
