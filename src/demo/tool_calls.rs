//! The tool calls of the demo's sessions, in the form that each agent records.

use std::fs;
use std::io::Result;
use std::path::{Path, PathBuf};

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::write;
use crate::agents::{claude, codex, opencode};
use crate::system::clock;
use crate::text::diff;

/// A file's path, a passage of it, and the text that replaces the passage. An empty passage creates the file.
#[derive(Clone, Copy)]
pub struct Edit(pub &'static str, pub &'static str, pub &'static str);

impl Edit {
    /// Changes the file. Returns its path and the unified diff.
    fn apply(self, root: &Path) -> Result<(PathBuf, String)> {
        let path = root.join(self.0);
        let before = fs::read_to_string(&path).unwrap_or_else(|_| self.1.to_owned());
        let after = before.replacen(self.1, self.2, 1);
        write(&path, &after)?;
        Ok((path, diff::unified(&before, &after)))
    }
}

pub trait ToolCalls {
    /// How far in the past the next record is dated.
    fn ago(&mut self) -> &mut TimeDelta;

    fn edit_file(&mut self, root: &Path, edit: Edit) -> Result<()>;

    fn command(&mut self, command: &str, exit_code: u8, output: &str) -> Result<()>;

    /// Records a test run that counts as green.
    ///
    /// A run is stale if a file's ctime is later. A ctime cannot be set back, so the run is dated after the files.
    fn pass_tests(&mut self, command: &str, output: &str) -> Result<()> {
        let ago = *self.ago();
        *self.ago() = ago.min(clock::fixed().map_or_else(TimeDelta::zero, |now| now - Utc::now()));
        self.command(command, 0, output)?;
        *self.ago() = ago;
        Ok(())
    }
}

impl ToolCalls for claude::fake::FakeSession {
    fn ago(&mut self) -> &mut TimeDelta {
        &mut self.ago
    }

    fn edit_file(&mut self, root: &Path, edit: Edit) -> Result<()> {
        let (path, diff) = edit.apply(root)?;
        let call =
            self.call("Edit", json!({"file_path": path, "old_string": edit.1, "new_string": edit.2}))?;
        let lines: Vec<&str> = diff.lines().filter(|line| !line.starts_with("@@")).collect();
        let patch = json!([{"oldStart": 1, "newStart": 1, "lines": lines}]);
        self.result(&call, "Updated.", json!({"filePath": path, "structuredPatch": patch}))
    }

    fn command(&mut self, command: &str, exit_code: u8, output: &str) -> Result<()> {
        let call = self.call("Bash", json!({"command": command}))?;
        match exit_code {
            0 => self.result(&call, output, Value::Null),
            _ => self.refuse(&call, &format!("Exit code {exit_code}\n{output}")),
        }
    }
}

impl ToolCalls for codex::fake::FakeSession {
    fn ago(&mut self) -> &mut TimeDelta {
        &mut self.ago
    }

    fn edit_file(&mut self, root: &Path, edit: Edit) -> Result<()> {
        let (path, diff) = edit.apply(root)?;
        let changes = json!({path.to_string_lossy(): {"type": "update", "unified_diff": diff}});
        self.item(json!({"type": "FileChange", "status": "completed", "changes": changes}))
    }

    fn command(&mut self, command: &str, exit_code: u8, output: &str) -> Result<()> {
        let call = self.call("exec_command", &json!({"cmd": command}))?;
        let (words, status) = (["bash", "-lc", command], if exit_code == 0 { "completed" } else { "failed" });
        self.item(json!({"type": "CommandExecution", "id": call, "command": words, "status": status, "exit_code": exit_code, "aggregated_output": output}))?;
        self.output(&call, &format!("Process exited with code {exit_code}\nOutput:\n{output}"))
    }
}

impl ToolCalls for opencode::fake::FakeSession {
    fn ago(&mut self) -> &mut TimeDelta {
        &mut self.ago
    }

    fn edit_file(&mut self, root: &Path, edit: Edit) -> Result<()> {
        let (path, diff) = edit.apply(root)?;
        let input = json!({"filePath": path, "oldString": edit.1, "newString": edit.2});
        self.step("edit", input, "Edited.", json!({"diff": diff})).map(drop)
    }

    fn command(&mut self, command: &str, exit_code: u8, output: &str) -> Result<()> {
        self.step("bash", json!({"command": command}), output, json!({"exit": exit_code})).map(drop)
    }
}

/// Records the agent's task list, in which the first `done` tasks are complete and the next is under way.
pub fn list_tasks(session: &mut claude::fake::FakeSession, tasks: &[&str], done: usize) -> Result<()> {
    let task = |(index, content): (usize, &&str)| {
        let status = match index.cmp(&done) {
            std::cmp::Ordering::Less => "completed",
            std::cmp::Ordering::Equal => "in_progress",
            std::cmp::Ordering::Greater => "pending",
        };
        json!({"content": content, "status": status})
    };
    let todos: Vec<Value> = tasks.iter().enumerate().map(task).collect();
    let call = session.call("TodoWrite", json!({"todos": todos}))?;
    session.result(&call, "Done.", json!({"newTodos": todos}))
}
