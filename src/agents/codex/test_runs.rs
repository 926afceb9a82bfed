//! Finds test runs in the output of Codex's tool calls, for the rollouts that have no record of finished commands.
//!
//! A command that outlasts its call gets a session id, and the agent polls that for the rest of the output.

use std::collections::VecDeque;
use std::path::PathBuf;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::agents::json::{Json, Object};
use crate::domain::Time;
use crate::domain::evidence::activity::TestRun;
use crate::domain::session::event::Event;
use crate::evidence::{runners, test_scripts};

/// The most running commands that are remembered, and the most output that is kept for one.
const COMMANDS: usize = 16;
const OUTPUT_BYTES: usize = 1 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Command {
    pub script: String,
    pub workdir: PathBuf,
}

/// A call whose output may be that of a command.
#[derive(Debug, Serialize, Deserialize)]
pub enum CommandCall {
    Start(Command),
    /// A call of `write_stdin`, with its session id.
    Poll(u64),
    /// The JavaScript of a call in code mode.
    Code(String),
}

/// One part of a command's output.
#[derive(Default)]
pub struct Chunk {
    pub output: String,
    seconds: f64,
    is_running: bool,
    pub session: Option<u64>,
    pub exit_code: Option<i64>,
}

/// The text after `label` on the first line that has it.
fn stated<T: std::str::FromStr>(head: &str, label: &str) -> Option<T> {
    let rest = head.lines().find_map(|line| line.strip_prefix(label))?;
    rest.trim_start_matches([':', ' ']).split(' ').next()?.parse().ok()
}

/// The values that JavaScript source gives to this key, as far as they are JSON.
pub fn literals<'a, T: serde::de::DeserializeOwned>(
    source: &'a str,
    key: &'a str,
) -> impl Iterator<Item = T> {
    source.match_indices(key).filter_map(move |(index, _)| {
        let value = source[index + key.len()..].trim_start_matches('"').trim_start().strip_prefix(':')?;
        serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
    })
}

impl Chunk {
    /// Output that says nothing of how its command ended.
    pub fn printed(output: &str) -> Self {
        Self { output: output.to_owned(), ..Self::default() }
    }

    pub fn of_object(result: &Object<'_>) -> Option<Self> {
        let exit_code = [result.get("exit_code"), result.object("metadata").get("exit_code")];
        let (exit_code, session) =
            (exit_code.iter().find_map(|code| code.float()), result.get("session_id").count());
        Some(Self {
            output: result
                .get("output")
                .text()
                .filter(|_| exit_code.is_some() || session.is_some())?
                .into_owned(),
            seconds: result.get("wall_time_seconds").float().unwrap_or_default(),
            is_running: exit_code.is_none(),
            session,
            exit_code: exit_code.map(|code| code as i64),
        })
    }

    /// Reads a direct call's output, in the format of any Codex version.
    pub fn of_call(text: &str) -> Self {
        Self::of_object(&Object::of(text)).unwrap_or_else(|| {
            let (head, output) = text.split_once("\nOutput:\n").unwrap_or((text, text));
            let session = stated(head, "Process running with session ID");
            Self {
                output: output.to_owned(),
                seconds: stated(head, "Wall time").unwrap_or_default(),
                is_running: session.is_some(),
                session,
                exit_code: stated(head, "Process exited with code").or_else(|| stated(head, "Exit code")),
            }
        })
    }

    /// Reads what JavaScript printed: a command's whole result, or only its output.
    fn of_code(text: &str, source: &str, default_wait: f64) -> Self {
        let (head, printed) = text.split_once("\nOutput:\n").unwrap_or_default();
        Self::of_object(&Object::of(printed.trim())).unwrap_or_else(|| {
            let seconds = stated(head, "Wall time").unwrap_or(f64::MAX);
            // A call returns before its time to wait is over only if its command has ended.
            let wait =
                literals(source, "yield_time_ms").next().map_or(default_wait, |millis: f64| millis / 1000.0);
            let is_whole = head.starts_with("Script completed")
                && source.contains(".output)")
                && seconds + 0.1 < wait.min(30.0);
            Self { is_running: !is_whole, ..Self::printed(printed) }
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Running {
    session: u64,
    command: Command,
    began: Option<Time>,
    output: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct CommandOutputs {
    running: VecDeque<Running>,
    /// Whether a finished command was recorded since the last call began. Its call's output then adds nothing.
    has_record: bool,
}

fn run_of(command: &Command, chunk: &Chunk) -> Option<TestRun> {
    let whole = || (!chunk.is_running).then(|| chunk.output.clone());
    let run =
        test_scripts::run_in(&command.script, chunk.exit_code.map(|code| code != 0), &chunk.output, whole)?;
    Some(run.in_folder(&command.workdir))
}

/// Whether a command certainly succeeded and ran no tests. Most do, and their output need not be decoded.
fn is_plain(script: &str, output: Json<'_>) -> bool {
    let raw = output.raw();
    raw[..raw.floor_char_boundary(300)].contains("Process exited with code 0")
        && !runners::is_mentioned_in(script)
        && !runners::may_have_summary(raw)
}

impl CommandOutputs {
    pub fn call_began(&mut self) {
        self.has_record = false;
    }

    /// Notes the record of a finished command. A run in `events` replaces what the command's polls showed.
    pub fn recorded(&mut self, command: &Object<'_>, events: &mut [Event]) {
        let task = command.string("process_id");
        self.has_record = true;
        self.running.retain(|running| task != Some(running.session.to_string()));
        if let Some(Event::Tested(run)) = events.last_mut() {
            run.task = task;
        }
    }

    /// `record` holds the call's `output`.
    pub fn test_run(&mut self, call: CommandCall, output: Json<'_>, record: &Object<'_>) -> Option<Event> {
        let run = match call {
            CommandCall::Start(command) if command.script.is_empty() || is_plain(&command.script, output) => {
                None
            }
            CommandCall::Start(command) => self.start(command, Chunk::of_call(&output.prose()), record),
            CommandCall::Poll(session) => self.poll(session, || Chunk::of_call(&output.prose())),
            CommandCall::Code(_) if self.has_record => None,
            CommandCall::Code(source) => self.code(&source, output, record),
        };
        run.map(|run| Event::Tested(Box::new(run)))
    }

    fn code(&mut self, source: &str, output: Json<'_>, record: &Object<'_>) -> Option<TestRun> {
        let chunk = |default_wait: f64| Chunk::of_code(&output.prose(), source, default_wait);
        if !source.contains("tools.exec_command(") {
            return self.poll(literals(source, "session_id").next()?, || chunk(0.25));
        }
        let scripts: Vec<String> = literals(source, "cmd").collect();
        let workdirs: Vec<PathBuf> = literals(source, "workdir").collect();
        let mut chunk = chunk(10.0);
        // With several calls, it is unknown whose result was printed.
        if source.matches("tools.").count() > 1 {
            chunk = Chunk { is_running: true, ..Chunk::default() };
        }
        let command =
            Command { script: scripts.join("\n"), workdir: workdirs.into_iter().next().unwrap_or_default() };
        self.start(command, chunk, record)
    }

    fn start(&mut self, command: Command, chunk: Chunk, record: &Object<'_>) -> Option<TestRun> {
        let mut run = run_of(&command, &chunk);
        if let Some(session) =
            chunk.session.filter(|_| chunk.is_running && test_scripts::may_test(&command.script))
        {
            let waited = TimeDelta::try_milliseconds((chunk.seconds * 1000.0) as i64);
            let began = record
                .get("timestamp")
                .time()
                .zip(waited)
                .and_then(|(at, waited)| at.checked_sub_signed(waited));
            run = run.map(|run| run.in_background(&session.to_string(), began));
            self.running.truncate(COMMANDS - 1);
            self.running.push_front(Running { session, command, began, output: chunk.output });
        }
        run
    }

    fn poll(&mut self, session: u64, chunk: impl FnOnce() -> Chunk) -> Option<TestRun> {
        let at = self.running.iter().position(|running| running.session == session)?;
        let (mut running, chunk) = (self.running.remove(at)?, chunk());
        running.output.push_str(&chunk.output);
        if chunk.is_running {
            self.running.extend((running.output.len() <= OUTPUT_BYTES).then_some(running));
            return None;
        }
        // Without an exit code, the poll itself may have failed.
        let chunk = Chunk { output: running.output, is_running: chunk.exit_code.is_none(), ..chunk };
        Some(run_of(&running.command, &chunk)?.in_background(&session.to_string(), running.began))
    }
}
