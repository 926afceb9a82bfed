//! Describes Claude Code's tool calls and their results for the conversation.

use itertools::Itertools;

use super::messages::REMINDER;
use crate::agents::command_effects::questions_label;
use crate::agents::conversation::{arguments, delegation, relative, tags, task_list};
use crate::agents::json::{Json, Object};
use crate::domain::conversation::builder::{CallUpdate, Step};
use crate::domain::conversation::{Call, CallKind, Content, FileDiff, Outcome, SubagentRef};
use crate::text::diff;

/// The arguments that say best what a call is about, in that order.
const SUBJECTS: [&str; 11] = [
    "pattern",
    "url",
    "query",
    "skill",
    "subject",
    "description",
    "name",
    "to",
    "command",
    "reason",
    "status",
];
/// A call that is stopped because another call of the same reply failed.
const CANCELLATIONS: [&str; 2] = ["Sibling tool call errored", "Cancelled: parallel tool call"];
const REFUSAL: &str = "The user doesn't want to";
/// In a refusal, the user's own words follow this.
const FEEDBACK: &str = "the user said:";

pub fn begin(block: &Object<'_>, cwd: &str, steps: &mut Vec<Step>) {
    let (id, name, input) = (block.str("id"), block.str("name"), block.object("input"));
    let path = input.string("file_path").or(input.string("notebook_path")).map(|path| relative(&path, cwd));
    let edit = |lines: String| {
        let path = path.clone().unwrap_or_default();
        Call { diffs: vec![FileDiff::new(path.clone(), lines)], ..Call::tool("Edit", &path) }
    };
    let passage = |edit: &Object<'_>| {
        diff::passage(&format!("{}\n", edit.str("old_string")), &format!("{}\n", edit.str("new_string")))
    };
    let call = match &*name {
        "Bash" | "PowerShell" => Call::command(input.str("command").into_owned()),
        "Edit" if input.get("new_string").exists() => edit(passage(&input)),
        "MultiEdit" => edit(input.get("edits").items().map(|one| passage(&one.object())).join("@@\n")),
        "Write" | "NotebookEdit" => {
            let content = input.string("content").or(input.string("new_source")).unwrap_or_default();
            let path = path.unwrap_or_default();
            Call { diffs: vec![FileDiff::whole(path.clone(), '+', &content)], ..Call::tool("Write", &path) }
        }
        "Task" | "Agent" => {
            let label = input.string("description").or(input.string("subagent_type")).unwrap_or_default();
            delegation(&id, &label, input.str("prompt").into_owned())
        }
        "ExitPlanMode" => {
            steps.extend(input.string("plan").map(|plan| Step::Add(Content::Reply(plan.into()))));
            Call::tool("Ask", "to approve the plan")
        }
        "EnterPlanMode" => Call::tool("Enter", "plan mode"),
        "AskUserQuestion" => Call { kind: CallKind::Report, ..Call::tool("Ask", &questions_label(&input)) },
        "TodoWrite" => {
            let todos: Vec<Object<'_>> = input.get("todos").items().map(Json::object).collect();
            task_list(todos.iter().map(|todo| (todo.str("content"), todo.str("status"))))
        }
        other => {
            let subject = path.or_else(|| SUBJECTS.into_iter().find_map(|key| input.string(key)));
            let name = other.strip_prefix("mcp__").map_or(other.to_owned(), |name| name.replace("__", " "));
            let is_in_title = subject.is_some() && input.entries().count() == 1;
            let input = if is_in_title { String::new() } else { arguments(&input) };
            Call { input: input.into(), ..Call::tool(&name, &subject.unwrap_or_default()) }
        }
    };
    steps.push(Step::begin(&id, call));
}

/// `block` is the `tool_result`, and `record` the user record around it.
pub fn result(block: &Object<'_>, record: &Object<'_>) -> Step {
    let call = block.str("tool_use_id").into_owned();
    let text =
        tags::strip(&block.get("content").prose(), &[REMINDER], &["tool_use_error", "persisted-output"]);
    let update = match block.get("is_error").is_true() {
        true => failure(text, record),
        false => success(&call, text, record),
    };
    Step::Update(call, update)
}

fn failure(text: String, record: &Object<'_>) -> CallUpdate {
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let status = first.strip_prefix("Exit code ").and_then(|status| status.parse().ok());
    let output = if status.is_some() { rest } else { &text };
    let is_denied = record.get("toolDenialKind").exists()
        || matches!(&*record.object("permissionDecision").str("decision"), "reject" | "deny")
        || first.starts_with("Permission to use")
        || (first.starts_with("PreToolUse:") && first.contains("hook"));
    if let Some(after) = output.trim_start().strip_prefix("[Request interrupted by user") {
        CallUpdate::ended(Outcome::Interrupted, after.split_once(']').unwrap_or_default().1.to_owned())
    } else if record.object("toolUseResult").get("interrupted").is_true() {
        CallUpdate::ended(Outcome::Interrupted, output.to_owned())
    } else if let Some(status) = status {
        CallUpdate::ended(Outcome::Exited(status), output.to_owned())
    } else if CANCELLATIONS.iter().any(|words| text.starts_with(words)) {
        CallUpdate::ended(Outcome::Interrupted, text)
    } else if text.starts_with(REFUSAL) {
        let feedback =
            record.string("userFeedback").or_else(|| Some(text.split_once(FEEDBACK)?.1.to_owned()));
        CallUpdate::ended(Outcome::Refused, feedback.unwrap_or_default())
    } else {
        CallUpdate::ended(if is_denied { Outcome::Refused } else { Outcome::Failed }, text)
    }
}

fn success(call: &str, text: String, record: &Object<'_>) -> CallUpdate {
    let result = record.object("toolUseResult");
    let subagent = |call: &str, id: &str| {
        Some(SubagentRef { call: call.to_owned(), id: Some(id.to_owned()), began: None })
    };
    let background = |task: String, subagent| CallUpdate {
        task: Some(task),
        subagent,
        ..CallUpdate::ended(Outcome::Background, String::new())
    };
    if let Some((run, task)) = result.string("runId").zip(result.string("taskId")) {
        return background(task.clone(), subagent(&run, &task));
    }
    if let Some(task) = result.string("backgroundTaskId") {
        return background(task, None);
    }
    if let Some(id) = result.string("agentId").or(result.string("teammate_id")) {
        let report = result.string("result").unwrap_or_else(|| result.get("content").prose());
        let has_ended = !report.is_empty() && !result.get("background").is_true();
        return match has_ended || result.str("status") == "completed" {
            true => {
                CallUpdate { subagent: subagent(call, &id), ..CallUpdate::ended(Outcome::Succeeded, report) }
            }
            false => background(id.clone(), subagent(call, &id)),
        };
    }
    let answers = result.object("answers");
    let answers = answers.entries().filter_map(|(_, answer)| answer.string()).join("\n");
    let output = match () {
        _ if !answers.is_empty() => answers,
        // The diff says all that the result of an edit does.
        _ if result.get("structuredPatch").exists() => String::new(),
        _ if text.starts_with("<retrieval_status>") => tags::replace(&text, |name, inner| {
            Some(if name == "output" { inner.to_owned() } else { String::new() })
        }),
        _ if text.contains("\nagentId: ") => tags::strip(&text, &["usage"], &[]),
        _ => text,
    };
    let outcome = if result.get("interrupted").is_true() { Outcome::Interrupted } else { Outcome::Succeeded };
    CallUpdate {
        diffs: applied_diff(&result, &record.str("cwd")).into_iter().collect(),
        ..CallUpdate::ended(outcome, output)
    }
}

/// The diff that an edit really made, with its context. The call's arguments do not show a file that is overwritten.
fn applied_diff(result: &Object<'_>, cwd: &str) -> Option<FileDiff> {
    let hunk = |hunk: Json<'_>| {
        let lines = hunk.object().get("lines").items().filter_map(Json::text).join("\n");
        format!("@@\n{lines}\n")
    };
    let lines: String = result.get("structuredPatch").items().map(hunk).collect();
    (!lines.is_empty()).then(|| FileDiff::new(relative(&result.str("filePath"), cwd), lines))
}
