//! Converts Codex's tool calls and their output to events.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::test_runs::{self, Command, CommandCall};
use crate::agents::command_effects::{self, Effects, edit_label};
use crate::agents::json::{Json, Object};
use crate::domain::prose::{first_line, headline, words};
use crate::domain::review::names_a_review;
use crate::domain::session::event::{Call, CallKind, Event, Subagent};
use crate::evidence::test_scripts;

/// What to do with a call's output when it arrives.
#[derive(Debug, Serialize, Deserialize)]
pub enum Pending {
    Nothing,
    /// The effects of a patch or command, and the command's script. Old rollouts have no other record of them.
    Effects(Effects, CommandCall),
    Spawn,
}

/// The test run event for a finished command, if the command ran tests.
pub fn test_run(script: &str, command: &Object<'_>) -> Option<Event> {
    let has_failed = command.get("exit_code").count() != Some(0);
    let output = || Some(command.str("aggregated_output").into_owned());
    let run = test_scripts::run_in(script, has_failed, command.get("aggregated_output").raw(), output)?;
    Some(Event::Tested(Box::new(run.in_folder(&folder(&command.str("cwd"))))))
}

/// Sets the start time of test runs from the command's own record, because a command can outlast its call.
pub fn date_test_runs(record: &Object<'_>, events: &mut [Event]) {
    for event in events {
        if let Event::Tested(run) = event {
            run.began.at = record.get("started_at_ms").epoch_millis();
        }
    }
}

/// Newer versions write a `file:` URL, and older ones a path.
fn folder(cwd: &str) -> PathBuf {
    let Some(encoded) = cwd.strip_prefix("file://") else { return cwd.into() };
    let mut parts = encoded.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let (code, rest) = part.split_at_checked(2).unwrap_or(("", part));
        bytes.extend(u8::from_str_radix(code, 16).into_iter().chain(rest.bytes()));
    }
    OsString::from_vec(bytes).into()
}

/// Reviewers that are spawned with the same `batch` count as one review round.
pub fn begin(payload: &Object<'_>, batch: u64, events: &mut Vec<Event>) -> Pending {
    let (id, name) = (payload.str("call_id").into_owned(), payload.str("name"));
    let (source, arguments) = (payload.str("input"), payload.str("arguments"));
    let arguments = Object::of(&arguments);
    let asking = |escalates: bool| if escalates { CallKind::Escalated } else { CallKind::Plain };
    let mut after = None;
    let (label, kind, pending) = match &*name {
        "exec" => {
            let pending = Pending::Effects(Effects::default(), CommandCall::Code(source.to_string()));
            (code_label(&source), asking(source.contains("require_escalated")), pending)
        }
        "write_stdin" => {
            let poll = CommandCall::Poll(arguments.get("session_id").count().unwrap_or_default());
            (headline(&name), CallKind::Plain, Pending::Effects(Effects::default(), poll))
        }
        "exec_command" | "shell" | "shell_command" => {
            let script = arguments.string("cmd").unwrap_or_else(|| script(arguments.get("command")));
            let escalates = arguments.str("sandbox_permissions") == "require_escalated";
            let (label, effects) = (first_line(&script), Effects::of_script(&script));
            let command = Command { script, workdir: arguments.str("workdir").into_owned().into() };
            (label, asking(escalates), Pending::Effects(effects, CommandCall::Start(command)))
        }
        "apply_patch" => {
            let effects = Effects::of_patch(&source);
            let label = edit_label(&effects.edits);
            (label, CallKind::Plain, Pending::Effects(effects, CommandCall::Start(Command::default())))
        }
        "request_user_input" => {
            (command_effects::questions_label(&arguments), CallKind::Question, Pending::Nothing)
        }
        "spawn_agent" => {
            let subagent = spawned(id.clone(), &arguments, batch);
            let label = format!("Agent: {}", subagent.label);
            after = Some(Event::SubagentBegan(subagent));
            (label, CallKind::Delegation, Pending::Spawn)
        }
        "wait_agent" => ("Wait for subagents".to_owned(), CallKind::Delegation, Pending::Nothing),
        // These calls are recorded again as agent messages, and are decoded there.
        "request_user_input_async" | "send_message_to_user_async" => return Pending::Nothing,
        other => (headline(other), CallKind::Plain, Pending::Nothing),
    };
    events.push(Event::CallBegan(Call { id, label, kind }));
    events.extend(after);
    pending
}

fn spawned(call: String, arguments: &Object<'_>, batch: u64) -> Subagent {
    let message = arguments.str("message");
    let reviews = words(&message).next().is_some_and(|first| first == "review")
        || ["task_name", "agent_type"].iter().any(|key| names_a_review(&arguments.str(key)));
    let label = headline(&arguments.string("task_name").unwrap_or_else(|| message.into_owned()));
    Subagent { call, label, role: command_effects::role(reviews, &batch.to_string()) }
}

/// The script in `["bash", "-lc", SCRIPT]`, or else the arguments joined with spaces.
pub fn script(command: Json<'_>) -> String {
    let words: Vec<String> = command.items().filter_map(Json::string).collect();
    match &words[..] {
        [] => command.string().unwrap_or_default(),
        [_, flag, script] if flag.starts_with('-') && flag.ends_with('c') => script.clone(),
        _ => words.join(" "),
    }
}

/// The first command in a call's JavaScript.
fn code_command(source: &str) -> Option<String> {
    test_runs::literals(source, "cmd").next()
}

/// The first tool that a call's JavaScript uses.
pub fn code_tool(source: &str) -> Option<&str> {
    Some(source.split_once("tools.")?.1.split_once('(')?.0)
}

pub fn command(call: &Object<'_>) -> Option<String> {
    Object::of(&call.str("arguments")).string("cmd").or_else(|| code_command(&call.str("input")))
}

/// Labels a call in code mode, where a call is JavaScript, by its first command or patch.
fn code_label(source: &str) -> String {
    if let Some(command) = code_command(source) {
        return first_line(&command);
    }
    let edits = Effects::of_patch(&source.replace("\\n", "\n")).edits;
    let tool = code_tool(source).unwrap_or(source);
    if edits.is_empty() { headline(tool) } else { edit_label(&edits) }
}

/// Converts the `changes` of an applied patch to events.
pub fn file_changes(changes: &Object<'_>, events: &mut Vec<Event>) {
    events.extend(changes.entries().map(|(path, change)| {
        let change = change.object();
        Event::Edited(match &*change.str("type") {
            "add" => command_effects::written(&path, || change.str("content").into_owned()),
            _ => command_effects::changed(&path),
        })
    }));
    events.extend(changes.entries().map(|(path, change)| super::progress::lines(&path, &change.object())));
    let is_gone =
        |change: &Object<'_>| change.str("type") == "delete" || change.string("move_path").is_some();
    let gone = changes.entries().filter(|(_, change)| is_gone(&change.object()));
    events.extend(gone.map(|(path, _)| Event::Removed(path.into_owned().into())));
}

/// Whether a direct call's output reports success, in the format of any Codex version.
pub fn succeeded(output: &str) -> bool {
    let head = &output[..output.floor_char_boundary(300)];
    let worked = ["Success. Updated", "Process exited with code 0", "Exit code: 0"]
        .iter()
        .any(|sign| head.contains(sign));
    worked || Object::of(output).object("metadata").get("exit_code").count() == Some(0)
}

/// A command that is still running has neither failed nor succeeded.
pub fn failed(output: &str) -> bool {
    let head = &output[..output.floor_char_boundary(300)];
    let has_ended = ["Process exited with code", "Exit code:"].iter().any(|sign| head.contains(sign))
        || Object::of(output).object("metadata").get("exit_code").exists();
    has_ended && !succeeded(output)
}
