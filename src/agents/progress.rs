//! Signs of progress that look the same for every agent: the status of a task, and commits.

use crate::domain::plan::tasks::{Task, TaskStatus};
use crate::domain::prose::headline;
use crate::domain::session::event::Event;
use crate::text::shell::{self, ShellCommand};

/// Output with one of these texts may come from a commit that failed, even if its script succeeded.
const FAILURES: [&str; 5] = ["nothing to commit", "no changes added", "FAILED", "error:", "fatal:"];

pub fn task_status(name: &str) -> TaskStatus {
    match name {
        "in_progress" => TaskStatus::Active,
        "completed" => TaskStatus::Done,
        "deleted" => TaskStatus::Deleted,
        _ => TaskStatus::Pending,
    }
}

/// A task of an agent that always sends its whole list, and so gives its tasks no ids.
pub fn listed_task((title, status): (String, String)) -> Task {
    Task { id: String::new(), title: headline(&title), status: task_status(&status) }
}

/// The new commits of a shell call. `output` is called only if the script has a `git commit`.
pub fn commits(script: &str, has_succeeded: bool, output: impl FnOnce() -> String) -> Option<Event> {
    if !script.contains(" commit") {
        return None;
    }
    let commands = shell::commands(script).into_iter().flat_map(ShellCommand::unwrapped);
    let asked = commands.filter(makes_commit).count();
    let output = (asked > 0).then(output)?;
    // With `--quiet`, or under a wrapper, git's own line is missing.
    let made = match output.lines().filter(|line| reports_commit(line)).count() {
        0 if has_succeeded && !FAILURES.iter().any(|failure| output.contains(failure)) => asked,
        reported => reported,
    };
    (made > 0).then_some(Event::Committed(made))
}

fn makes_commit(command: &ShellCommand) -> bool {
    let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
    let mut rest = words.strip_prefix(&["rtk"]).unwrap_or(&words).strip_prefix(&["git"]).unwrap_or_default();
    while let ["-C" | "-c", _, after @ ..] = rest {
        rest = after;
    }
    let is_commit = rest.first() == Some(&"commit");
    is_commit && !words.iter().any(|word| ["--amend", "--dry-run", "--help"].contains(word))
}

/// Matches git's `[main 1a2b3c4] Subject`.
fn reports_commit(line: &str) -> bool {
    let id = line.strip_prefix('[').and_then(|rest| rest.split_once("] ")?.0.rsplit_once(' '));
    id.is_some_and(|(_, id)| id.len() >= 7 && id.chars().all(|c| c.is_ascii_hexdigit()))
}
