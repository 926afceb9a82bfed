//! Starts and stops Claude Code, and reads the files and output that its sessions leave.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail};

use super::Claude;
use crate::agents::headless_output::{CallEvent, HeadlessReport, StreamedTool};
use crate::agents::json::Object;
use crate::agents::launch::task_arguments;
use crate::agents::start_options::StartOptions;
use crate::agents::{Contact, Launcher, Messaging, OwnedProcess, Stopping};
use crate::domain::Time;
use crate::domain::identity::{Agent, Host};
use crate::domain::inbox::answer::Message;
use crate::domain::launch::Start;
use crate::domain::new_session::Mode;
use crate::system::{files, run};

const START_OPTIONS: StartOptions = StartOptions {
    modes: &[
        Mode {
            name: "plan",
            meaning: "plans, and changes nothing until you approve",
            arguments: &["--permission-mode", "plan"],
            is_unguarded: false,
        },
        Mode {
            name: "dontAsk",
            meaning: "refuses whatever is not allowed already",
            arguments: &["--permission-mode", "dontAsk"],
            is_unguarded: false,
        },
        Mode {
            name: "manual",
            meaning: "asks before edits and commands",
            arguments: &["--permission-mode", "manual"],
            is_unguarded: false,
        },
        Mode {
            name: "acceptEdits",
            meaning: "edits files without asking",
            arguments: &["--permission-mode", "acceptEdits"],
            is_unguarded: false,
        },
        Mode {
            name: "auto",
            meaning: "a model approves commands for you",
            arguments: &["--permission-mode", "auto"],
            is_unguarded: true,
        },
        Mode {
            name: "bypassPermissions",
            meaning: "runs anything without asking",
            arguments: &["--permission-mode", "bypassPermissions"],
            is_unguarded: true,
        },
    ],
    mode_options: &[
        "--permission-mode",
        "--dangerously-skip-permissions",
        "--allow-dangerously-skip-permissions",
    ],
    model_option: Some("--model"),
    name_option: Some("--name"),
};

impl Launcher for Claude {
    fn start_options(&self) -> &'static StartOptions {
        &START_OPTIONS
    }

    /// Claude Code runs `/rename` at once, even in a turn, and does not pass it to the model.
    fn rename(&self, to: &Contact, name: &str, _: &[String]) -> Result<()> {
        if let Some(obstacle) = self.unanswerable(&to.live) {
            bail!(obstacle.explain(Agent::Claude));
        }
        self.send(to, &Message::command(&format!("/rename {name}")).map_err(Error::msg)?).map(drop)
    }

    fn arguments(&self, start: &Start, flags: &[String], has_terminal: bool) -> Option<Vec<String>> {
        let last = match start {
            Start::Fresh { task, .. } => {
                task_arguments(task.as_ref(), |text| super::typing::escape_prefix(text).trim_start())
            }
            Start::Resume(id) => vec!["--resume".to_owned(), id.clone()],
        };
        Some(
            (!has_terminal)
                .then(|| "--bg".to_owned())
                .into_iter()
                .chain(flags.to_vec())
                .chain(last)
                .collect(),
        )
    }

    fn own_process(&self, to: &Contact) -> Result<u32> {
        to.live.process.pid.context(
            "the session's process cannot be identified from here, as in a container, so it was not stopped; quit it in its own terminal",
        )
    }

    /// Avoids `/exit`, which would delete a worktree that Claude Code created.
    fn stop(&self, to: &Contact, command: &[String]) -> Result<Stopping> {
        match to.live.job.as_deref().filter(|_| to.live.process.host == Host::Background) {
            Some(job) => {
                let words: Vec<&str> = command.iter().map(String::as_str).chain(["stop", job]).collect();
                run::output(
                    run::command(&["env"]).args(to.at_home(super::PROFILE.home_variable, &words)),
                    &[],
                    Duration::from_secs(30),
                )?;
            }
            None => OwnedProcess::verify(Agent::Claude, to)?.terminate()?,
        }
        Ok(Stopping::Ending)
    }

    fn update_report(&self, record: &Object<'_>, report: &mut HeadlessReport) {
        report.session = report.session.take().or(record.string("session_id"));
        if record.str("type") == "result" && record.get("is_error").is_true() {
            report.error = record.string("result").or(record.string("subtype"));
        }
    }

    fn calls(&self, record: &Object<'_>) -> Vec<CallEvent> {
        let event = |block: Object<'_>| match &*block.str("type") {
            "tool_use" => Some(CallEvent::Started { id: block.string("id")?, tool: tool(&block)? }),
            "tool_result" => Some(CallEvent::Ended {
                id: block.string("tool_use_id")?,
                // A command that ran and failed is also an error, but has no `<tool_use_error>` tag.
                was_refused: block.get("is_error").is_true()
                    && block.get("content").prose().starts_with("<tool_use_error>"),
            }),
            _ => None,
        };
        super::blocks(record).filter_map(event).collect()
    }

    fn unfinished_sessions(&self, home: &Path) -> Vec<(String, Time)> {
        super::registry::entries(home)
            .filter(|(_, entry)| entry.host != Host::Headless && !entry.is_spare && entry.parked.is_none())
            .filter_map(|(path, entry)| Some((entry.session, files::modified(&path)?)))
            .collect()
    }

    /// The reason has the form `claude session NAME (pid 123 start 456)`, with `agent` for a subagent's worktree.
    fn worktree_lock_holder(&self, reason: &str) -> Option<(u32, Option<u64>)> {
        let rest = reason.strip_prefix("claude session ").or(reason.strip_prefix("claude agent "))?;
        let process = rest.strip_suffix(')')?.rsplit_once(" (pid ")?.1;
        let (pid, start) = process.split_once(" start ").unwrap_or((process, ""));
        Some((pid.parse().ok()?, start.parse().ok()))
    }

    fn parent_of(&self, transcript: &Path) -> Option<String> {
        super::subagent_files::parent_of(transcript)
    }

    fn spend(&self, record: &Object<'_>) -> Option<(String, u64)> {
        let message = (record.str("type") == "assistant").then(|| record.object("message"))?;
        Some((message.string("id")?, super::context::fresh_tokens(&message.object("usage"))))
    }
}

fn tool(block: &Object<'_>) -> Option<StreamedTool> {
    let input = block.object("input");
    match &*block.str("name") {
        "Bash" => Some(StreamedTool::Shell {
            script: input.string("command")?,
            in_background: input.get("run_in_background").is_true(),
        }),
        "Write" | "Edit" => Some(StreamedTool::Edit {
            path: input.string("file_path")?,
            text: input.string("content").or_else(|| input.string("new_string")).unwrap_or_default(),
        }),
        "MultiEdit" | "NotebookEdit" => Some(StreamedTool::Patch {
            paths: vec![input.string("file_path").or_else(|| input.string("notebook_path"))?],
        }),
        _ => None,
    }
}
