//! Reads the call and the result in one of Gemini CLI's tool call records.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::chats::{self, Header};
use crate::agents::items::{CallResult, Tool, ToolCall, questions};
use crate::agents::json::{Json, Object, tagged};
use crate::domain::conversation::Outcome;

/// Gemini CLI's own policy lets these tools run without a dialog. It asks about all others, even `write_todos`.
const NEVER_ASK: [&str; 16] = [
    "complete_task",
    "get_internal_docs",
    "glob",
    "google_web_search",
    "grep_search",
    "list_directory",
    "list_mcp_resources",
    "read_file",
    "read_mcp_resource",
    "tracker_add_dependency",
    "tracker_create_task",
    "tracker_get_task",
    "tracker_list_tasks",
    "tracker_update_task",
    "tracker_visualize",
    "update_topic",
];
/// The starts of the lines that follow a command's own output.
const TRAILERS: [&str; 4] = ["Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: "];

pub fn is_open(record: &Object<'_>) -> bool {
    !matches!(&*record.str("status"), "success" | "error" | "cancelled")
}

pub fn call(record: &Object<'_>, reply: &str, transcript: &Path) -> ToolCall {
    let (name, input) = (record.str("name"), record.object("args"));
    let text = |name| input.str(name).into_owned();
    let other = || Tool::Other { name: name.to_string(), arguments: input.others(&[]) };
    let tool = match &*name {
        "run_shell_command" => Tool::Shell { script: text("command"), folder: input.string("dir_path") },
        "write_file" => Tool::Write { path: text("file_path"), content: text("content") },
        "replace" => Tool::Edit { path: text("file_path"), old: text("old_string"), new: text("new_string") },
        "read_file" => Tool::Read(text("file_path")),
        "ask_user" => Tool::Ask(questions(input.get("questions"), "multiSelect")),
        "write_todos" => {
            let task =
                |todo: Object<'_>| (todo.str("description").into_owned(), todo.str("status").into_owned());
            Tool::Tasks(input.get("todos").items().map(Json::object).map(task).collect())
        }
        "invoke_agent" => {
            let label = crate::domain::prose::headline(&input.str("prompt"));
            Tool::Subagent { label, kind: text("agent_name"), prompt: text("prompt"), id: None }
        }
        "activate_skill" => Tool::Skill(text("name")),
        "enter_plan_mode" => Tool::EnterPlanMode,
        "exit_plan_mode" => plan_file(transcript, &input.str("plan_filename")).map_or_else(other, Tool::Plan),
        _ => other(),
    };
    ToolCall {
        id: record.str("id").into(),
        reply: reply.to_owned(),
        tool,
        may_be_waiting: !NEVER_ASK.contains(&&*name),
    }
}

fn plan_file(transcript: &Path, name: &str) -> Option<PathBuf> {
    let session = chats::project_of(transcript)?.join(Header::of(transcript)?.id);
    Some(session.join("plans").join(Path::new(name).file_name()?))
}

pub fn result(record: &Object<'_>) -> CallResult {
    let part = record.get("result").items().next().unwrap_or_default();
    let (response, display) =
        (part.object().object("functionResponse").object("response"), record.object("resultDisplay"));
    let (output, error) = (response.str("output"), response.str("error"));
    let ended = |outcome, output: &str| CallResult {
        outcome,
        output: output.to_owned(),
        diff: display.string("fileDiff"),
        subagent: record.string("agentId"),
        is_cut: false,
    };
    match (&*record.str("status"), &*record.str("name")) {
        ("cancelled", _) if error.contains("User denied") => ended(Outcome::Refused, ""),
        ("cancelled", _) => ended(Outcome::Interrupted, ""),
        ("error", _) => ended(Outcome::Failed, &error),
        (_, "run_shell_command") => command_result(&output),
        (_, "exit_plan_mode") if !output.starts_with("Plan approved") => ended(Outcome::Refused, &output),
        (_, "ask_user") => {
            let answers = Object::of(&output).object("answers");
            ended(Outcome::Succeeded, &answers.entries().filter_map(|(_, answer)| answer.string()).join("\n"))
        }
        // The call succeeds even if the subagent gave up.
        (_, "invoke_agent") if display.str("terminateReason") != "GOAL" => ended(Outcome::Failed, &output),
        (_, "invoke_agent") => {
            let report = display.str("result");
            ended(
                Outcome::Succeeded,
                &Object::of(&report).get("response").text().unwrap_or(report.as_ref().into()),
            )
        }
        _ => ended(Outcome::Succeeded, &output),
    }
}

/// A command that fails has the status `success` too. Only a line after its output has the exit code.
fn command_result(whole: &str) -> CallResult {
    let text = tagged(whole, "untrusted_context").unwrap_or(whole);
    let (mut output, mut outcome) = (text, Outcome::Succeeded);
    while let Some((before, last)) =
        output.rsplit_once('\n').filter(|(_, last)| TRAILERS.iter().any(|one| last.starts_with(one)))
    {
        match last.split_once(": ") {
            Some(("Exit Code", code)) if outcome == Outcome::Succeeded => {
                outcome = code.parse().map_or(Outcome::Unknown, Outcome::of_status)
            }
            Some(("Signal", _)) => outcome = Outcome::Interrupted,
            _ => {}
        }
        output = before;
    }
    // A long output loses its middle, and the ways of cutting it differ in what they keep of its end.
    let is_cut = text.contains("Output too large.");
    let outcome = match output.strip_prefix("Output: ") {
        _ if text.starts_with("Command is running in background")
            || text.starts_with("Command moved to background") =>
        {
            Outcome::Unknown
        }
        _ if text.starts_with("Command was ") => Outcome::Interrupted,
        None if outcome == Outcome::Succeeded && output == text => Outcome::Unknown,
        _ => outcome,
    };
    let output = output.strip_prefix("Output: ").unwrap_or(output);
    CallResult {
        outcome,
        output: if output == "(empty)" { "" } else { output }.to_owned(),
        is_cut,
        ..CallResult::default()
    }
}
