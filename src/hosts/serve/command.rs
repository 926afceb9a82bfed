//! Runs one of ostler's commands for a caller on another machine, in a process of its own whose output is passed on.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};

use super::{Server, message};
use crate::config::EngineConfig;
use crate::hosts::lines::Lines;
use crate::hosts::wire::{self, CommandLine, Envelope, LINE_LIMIT, Note, ToHost};
use crate::system::supervisor;

/// Starts a line that asks for consent. No other output has it, because control characters are removed from that.
const QUESTION_PREFIX: char = '\u{5}';
const YES: &str = "yes\n";
const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// A command whose caller has gone gets this long to finish, so that it does not leave a message half typed.
const GRACE: Duration = Duration::from_secs(2);

/// In the command's process: reads what to run.
pub fn read_command_line() -> Result<CommandLine> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    serde_json::from_str(&line).context("cannot read the command")
}

/// In the command's process: asks the user at the caller's terminal.
pub fn ask_caller(question: &str) -> Result<bool> {
    writeln!(io::stdout(), "{QUESTION_PREFIX}{}", question.replace('\n', " "))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer == YES)
}

pub(super) fn run(server: &mut Server, config: &EngineConfig, line: &CommandLine) -> Result<()> {
    let mut command = supervisor::own_command()?;
    if config.config_file.exists() {
        command.arg("--config").arg(std::path::absolute(&config.config_file)?);
    }
    // sshd starts there anyway, but a container may start anywhere.
    if config.user_home.is_dir() {
        command.current_dir(&config.user_home);
    }
    command.args(["serve", "--run"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start ostler again")?;
    let relayed = relay(server, &mut child, line);
    let deadline = Instant::now() + GRACE;
    while child.try_wait()?.is_none() {
        if Instant::now() >= deadline {
            kill_process(Pid::from_child(&child), Signal::TERM)?;
            break;
        }
        thread::sleep(POLL_INTERVAL);
    }
    relayed
}

/// Returns once the command or the connection has ended.
fn relay(server: &mut Server, child: &mut Child, line: &CommandLine) -> Result<()> {
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut input, output), errors) = pipes.context("the command has no pipes")?;
    let (mut output, mut errors) = (Lines::new(output, LINE_LIMIT), Lines::new(errors, LINE_LIMIT));
    input.write_all(&wire::line(line)?)?;
    loop {
        let status = child.try_wait()?;
        let (printed, error_lines) = (available(&mut output), available(&mut errors));
        let (questions, printed): (Vec<_>, Vec<_>) =
            printed.into_iter().partition(|line| line.starts_with(QUESTION_PREFIX));
        let is_idle = printed.is_empty() && error_lines.is_empty();
        let lines = [(false, printed), (true, error_lines)].into_iter().flat_map(|(is_error, lines)| {
            lines.into_iter().map(move |line| Note::Printed { is_error, line })
        });
        // A question comes after whatever the user needs to read for it.
        let questions = questions.into_iter().map(|line| Note::Question(line.replace(QUESTION_PREFIX, "")));
        lines.chain(questions).try_for_each(|note| server.output.note(note))?;
        if let Some(status) = status {
            let code = status.code().and_then(|code| u8::try_from(code).ok());
            return Ok(server.output.note(Note::Exited(code.unwrap_or(1)))?);
        }
        match server.incoming.try_recv().ok().map(|incoming| message(Some(incoming))).transpose()? {
            Some(Some(Envelope { message: ToHost::Consent(is_given), .. })) => {
                input.write_all(if is_given { YES.as_bytes() } else { b"\n" })?
            }
            Some(None) => return Ok(()),
            Some(Some(_)) | None if is_idle => thread::sleep(POLL_INTERVAL),
            Some(Some(_)) | None => {}
        }
    }
}

fn available(lines: &mut Lines<impl AsFd>) -> Vec<String> {
    let ready = std::iter::from_fn(|| lines.next(Duration::ZERO).ok());
    ready.map(|line| String::from_utf8_lossy(&line).into_owned()).collect()
}
