//! Reads Codex's task list, the size of its patches, and the task of a subagent's thread.

use super::test_runs::{CommandCall, literals};
use super::tools;
use crate::agents::json::{Json, Object};
use crate::agents::progress::{self, listed_task};
use crate::domain::plan::tasks::{Task, TaskChange};
use crate::domain::prose::headline;
use crate::domain::session::event::Event;

/// The list in a call of `update_plan`. In code mode the call is JavaScript, whose keys may have no quotes.
pub fn tasks(call: &Object<'_>) -> Option<Event> {
    let source = match &*call.str("name") {
        "update_plan" => call.string("arguments")?,
        "exec" if call.get("input").raw().contains("tools.update_plan(") => {
            call.str("input").rsplit_once("tools.update_plan(")?.1.to_owned()
        }
        _ => return None,
    };
    let tasks: Vec<Task> =
        literals(&source, "step").zip(literals(&source, "status")).map(listed_task).collect();
    (!tasks.is_empty()).then_some(Event::TasksChanged(TaskChange::Listed(tasks)))
}

/// The commits of a command that the agent called directly. Old rollouts have no other record of it.
pub fn commits(call: &CommandCall, output: Json<'_>) -> Option<Event> {
    let CommandCall::Start(command) = call else { return None };
    progress::commits(&command.script, tools::succeeded(output.raw()), || output.prose())
}

/// One entry of an applied patch's `changes`.
pub fn lines(path: &str, change: &Object<'_>) -> Event {
    let whole = || change.str("content").lines().count();
    let (added, removed) = match &*change.str("type") {
        "add" => (whole(), 0),
        "delete" => (0, whole()),
        _ => {
            let diff = change.str("unified_diff");
            let hunks = || diff.lines().skip_while(|line| !line.starts_with("@@"));
            let starting = |sign| hunks().filter(|line| line.starts_with(sign)).count();
            (starting('+'), starting('-'))
        }
    };
    Event::LinesChanged { path: path.into(), added, removed }
}

/// A title for a subagent's thread, whose prompt is encrypted or is not the user's.
pub fn subagent_title(meta: &Object<'_>) -> Option<Event> {
    let subagent = meta.object("source").object("subagent");
    let title = match subagent.object("thread_spawn").string("agent_path") {
        Some(path) => format!("Subagent: {}", path.rsplit('/').next()?.replace('_', " ")),
        None => (subagent.str("other") == "guardian")
            .then(|| "Automatic review of approval requests".to_owned())?,
    };
    Some(Event::Titled { title: headline(&title), by_user: false })
}
