//! Reads Claude Code's task list, and the size of its edits, from the results of its tools.

use crate::agents::json::{Json, Object};
use crate::agents::progress::task_status;
use crate::domain::plan::tasks::{Task, TaskChange};
use crate::domain::prose::headline;
use crate::domain::session::event::Event;

/// The result of `TodoWrite`, `TaskCreate`, `TaskUpdate` or `TaskList`.
pub fn tasks(result: &Object<'_>) -> Option<Event> {
    let task = |task: Json<'_>| {
        let task = task.object();
        let title = task.string("subject").or(task.string("content")).unwrap_or_default();
        Task {
            id: task.str("id").into_owned(),
            title: headline(&title),
            status: task_status(&task.str("status")),
        }
    };
    let list = [result.get("newTodos"), result.get("tasks")].into_iter().find(|list| list.exists());
    Some(Event::TasksChanged(match list {
        Some(list) => TaskChange::Listed(list.items().map(task).collect()),
        None if result.get("task").exists() => TaskChange::Added(task(result.get("task"))),
        None => TaskChange::Moved {
            id: result.string("taskId")?,
            to: task_status(&result.object("statusChange").string("to")?),
        },
    }))
}

/// The result of `Edit`, `MultiEdit` or `Write`. A new file has no patch.
pub fn lines(result: &Object<'_>) -> Option<Event> {
    let (mut added, mut removed) = (0, 0);
    for line in result.get("structuredPatch").items().flat_map(|hunk| hunk.object().get("lines").items()) {
        added += usize::from(line.raw().starts_with("\"+"));
        removed += usize::from(line.raw().starts_with("\"-"));
    }
    if result.str("type") == "create" {
        added = result.str("content").lines().count();
    }
    Some(Event::LinesChanged { path: result.string("filePath")?.into(), added, removed })
}
