//! Reads the call and the result in one of OpenCode's tool parts.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::agents::items::{CallResult, Tool, ToolCall, questions};
use crate::agents::json::{Json, Object, tagged};
use crate::domain::conversation::Outcome;
use crate::system::files::read_text;

/// The errors with which the user's no ends the turn. A no with a message has another text, and the turn goes on.
const REFUSALS: [&str; 2] =
    ["The user rejected permission to use this specific tool call.", "The user dismissed this question"];

pub fn call(part: &Object<'_>, plan_file: impl FnOnce() -> Option<PathBuf>) -> ToolCall {
    let (name, input) = (part.str("tool"), part.object("state").object("input"));
    let text = |name| input.str(name).into_owned();
    let other = || Tool::Other { name: name.to_string(), arguments: input.others(&[]) };
    let tool = match &*name {
        "bash" => Tool::Shell { script: text("command"), folder: input.string("workdir") },
        "write" => Tool::Write { path: text("filePath"), content: text("content") },
        "edit" => Tool::Edit { path: text("filePath"), old: text("oldString"), new: text("newString") },
        "apply_patch" => Tool::Patch(text("patchText")),
        "read" => Tool::Read(text("filePath")),
        "question" => Tool::Ask(questions(input.get("questions"), "multiple")),
        "todowrite" => {
            let task = |todo: Object<'_>| (todo.str("content").into_owned(), todo.str("status").into_owned());
            Tool::Tasks(input.get("todos").items().map(Json::object).map(task).collect())
        }
        "task" => Tool::Subagent {
            label: text("description"),
            kind: text("subagent_type"),
            prompt: text("prompt"),
            id: subagent(part),
        },
        "skill" => Tool::Skill(text("name")),
        "plan_exit" => plan_file().map_or_else(other, Tool::Plan),
        _ => other(),
    };
    ToolCall {
        id: part.str("callID").into(),
        reply: part.str("messageID").into(),
        tool,
        may_be_waiting: false,
    }
}

/// The session of the subagent that the call started.
pub fn subagent(part: &Object<'_>) -> Option<String> {
    (part.str("tool") == "task").then(|| part.object("state").object("metadata").string("sessionId"))?
}

pub fn ends_turn(part: &Object<'_>) -> bool {
    REFUSALS.contains(&&*part.object("state").str("error"))
}

pub fn result(part: &Object<'_>) -> CallResult {
    let state = part.object("state");
    let (metadata, output, subagent) = (state.object("metadata"), state.str("output"), subagent(part));
    if state.str("status") != "completed" {
        let error = state.str("error");
        let (outcome, output) = match error.split_once("with the following feedback: ") {
            _ if ends_turn(part) => (Outcome::Refused, ""),
            Some((_, feedback)) => (Outcome::Refused, feedback),
            _ if error.starts_with("The user has specified a rule") => (Outcome::Refused, &*error),
            _ if metadata.get("interrupted").is_true() || error == "Tool execution aborted" => {
                (Outcome::Interrupted, "")
            }
            _ => (Outcome::Failed, &*error),
        };
        return CallResult { outcome, output: output.to_owned(), subagent, ..CallResult::default() };
    }
    let mut result = CallResult {
        outcome: Outcome::Succeeded,
        subagent,
        diff: metadata.string("diff"),
        ..CallResult::default()
    };
    result.output = match &*part.str("tool") {
        "bash" => {
            let status = metadata.get("exit").float();
            result.outcome = status.map_or(Outcome::Interrupted, |status| Outcome::of_status(status as i64));
            // The whole of a long output is in a file, for some days.
            let whole = metadata.string("outputPath").and_then(|path| read_text(Path::new(&path)).ok());
            result.is_cut = metadata.get("truncated").is_true() && whole.is_none();
            whole
                .unwrap_or_else(|| output.split("\n\n<shell_metadata>").next().unwrap_or_default().to_owned())
        }
        "task" => tagged(&output, "task_result").unwrap_or(&output).to_owned(),
        "read" => tagged(&output, "content").unwrap_or(&output).to_owned(),
        "question" => metadata
            .get("answers")
            .items()
            .map(|chosen| chosen.items().filter_map(Json::text).join(", "))
            .join("\n"),
        _ => output.into_owned(),
    };
    result
}
