//! Starts and stops Codex, and reads the files and output that its sessions leave.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::rpc::Connection;
use super::{Codex, copied_parent, find_pane, naming, rollouts};
use crate::agents::headless_output::{CallEvent, HeadlessReport, StreamedTool};
use crate::agents::json::{Json, Object};
use crate::agents::launch::task_arguments;
use crate::agents::start_options::StartOptions;
use crate::agents::{Contact, Launcher, OwnedProcess, Stopping};
use crate::domain::Time;
use crate::domain::identity::{Agent, Host};
use crate::domain::launch::Start;
use crate::domain::new_session::Mode;
use crate::system::{files, process};

const START_OPTIONS: StartOptions = StartOptions {
    modes: &[
        Mode {
            name: "read-only",
            meaning: "needs approval for any change",
            arguments: &["--sandbox", "read-only", "--ask-for-approval", "on-request"],
            is_unguarded: false,
        },
        Mode {
            name: "workspace-write",
            meaning: "edits and runs commands in a sandbox",
            arguments: &["--sandbox", "workspace-write", "--ask-for-approval", "on-request"],
            is_unguarded: false,
        },
        Mode {
            name: "danger-full-access",
            meaning: "runs anything, with no sandbox",
            arguments: &["--sandbox", "danger-full-access", "--ask-for-approval", "on-request"],
            is_unguarded: true,
        },
    ],
    mode_options: &[
        "--sandbox",
        "--ask-for-approval",
        "--dangerously-bypass-approvals-and-sandbox",
        "--approve-for-me",
        "--full-auto",
    ],
    model_option: Some("--model"),
    name_option: None,
};

impl Launcher for Codex {
    fn start_options(&self) -> &'static StartOptions {
        &START_OPTIONS
    }

    fn arguments(&self, start: &Start, flags: &[String], has_terminal: bool) -> Option<Vec<String>> {
        has_terminal.then(|| match start {
            // Codex would run a task that starts with `!` as a shell command, so a space is put first.
            Start::Fresh { task, .. } => {
                [flags, &task_arguments(task.as_ref(), |text| if text.starts_with('!') { " " } else { "" })]
                    .concat()
            }
            Start::Resume(id) => [&["resume".to_owned()], flags, &["--".to_owned(), id.clone()]].concat(),
        })
    }

    fn own_process(&self, to: &Contact) -> Result<u32> {
        let pid = match to.live.process.host {
            Host::Daemon => find_pane::client(to, &find_pane::clients(to), true)
                .context("the session's terminal was not found")?,
            _ => to
                .live
                .process
                .pid
                .context("the session's process is not known; quit it in its own terminal")?,
        };
        ensure!(
            !find_pane::is_server(pid)
                && (to.live.process.host == Host::Headless || process::has_terminal(pid)),
            "the session runs in a server (pid {pid}) that an editor or another program uses, so it was not stopped; end it there"
        );
        Ok(pid)
    }

    fn stop(&self, to: &Contact, _: &[String]) -> Result<Stopping> {
        if to.live.process.host != Host::Daemon {
            OwnedProcess::verify(Agent::Codex, to)?.terminate()?;
            return Ok(Stopping::Ending);
        }
        let client = OwnedProcess::verify(Agent::Codex, to).ok();
        let mut connection = Connection::to_daemon(&to.home)?;
        for thread in family(&mut connection, &to.live.id)? {
            if let Some(turn) = connection.running_turn(&thread)? {
                // A refusal means that the turn has just ended.
                let _ = connection.call("turn/interrupt", json!({"threadId": thread, "turnId": turn}))?;
            }
            let _ = connection.call("thread/backgroundTerminals/clean", json!({"threadId": thread}))?;
        }
        Ok(client
            .map(OwnedProcess::terminate)
            .transpose()?
            .map_or(Stopping::Interrupted, |()| Stopping::Lingering))
    }

    fn rename(&self, to: &Contact, name: &str, command: &[String]) -> Result<()> {
        naming::rename(to, name, command)
    }

    /// The daemon stays in the folder of whichever session started it.
    fn is_shared_server(&self, arguments: &[String]) -> bool {
        ["app-server", "--managed-daemon"].iter().all(|word| arguments.iter().any(|own| own == word))
    }

    fn update_report(&self, record: &Object<'_>, report: &mut HeadlessReport) {
        report.session = report.session.take().or(record.string("thread_id"));
        if record.str("type") == "turn.failed" {
            report.error = record.object("error").string("message");
        }
    }

    fn calls(&self, record: &Object<'_>) -> Vec<CallEvent> {
        let item = record.object("item");
        let tool = match &*item.str("type") {
            "command_execution" => {
                StreamedTool::Shell { script: item.str("command").into(), in_background: false }
            }
            "file_change" => StreamedTool::Patch {
                paths: item.get("changes").items().filter_map(|one| one.object().string("path")).collect(),
            },
            _ => return Vec::new(),
        };
        let id = item.str("id").into_owned();
        match &*record.str("type") {
            "item.started" => vec![CallEvent::Started { id, tool }],
            "item.completed" => vec![CallEvent::Ended { id, was_refused: item.str("status") == "declined" }],
            _ => Vec::new(),
        }
    }

    fn unfinished_sessions(&self, home: &Path) -> Vec<(String, Time)> {
        let left = |lock: &Path| {
            let id = lock.file_name()?.to_str()?.strip_suffix(".lock")?;
            let rollout = rollouts::find(&home.join("sessions"), id)?;
            rollouts::meta(&rollout).filter(|meta| meta.owner.is_none() && !meta.is_headless)?;
            Some((id.to_owned(), files::modified(&rollout).max(files::modified(lock))?))
        };
        files::entries(&home.join(super::LOCK_FOLDER)).iter().filter_map(|lock| left(lock)).collect()
    }

    fn titles(&self, home: &Path) -> HashMap<String, String> {
        let text = files::read_text(&home.join(super::NAME_INDEX)).unwrap_or_default();
        text.lines()
            .map(Object::of)
            .filter_map(|entry| entry.string("id").zip(entry.string("thread_name")))
            .collect()
    }

    fn parent_of(&self, transcript: &Path) -> Option<String> {
        rollouts::session_above(transcript)
    }

    fn copied_length(&self, transcript: &Path) -> u64 {
        copied_parent::length(transcript)
    }

    fn spend(&self, record: &Object<'_>) -> Option<(String, u64)> {
        let (total, last) = copied_parent::token_count(record)?;
        // Codex repeats the event with the same running total, so that total serves as an id to remove duplicates.
        Some((format!("#{total}"), fresh_tokens(&last)))
    }
}

/// The thread, and then every loaded subagent below it.
fn family(connection: &mut Connection, root: &str) -> Result<Vec<String>> {
    let loaded = connection.call("thread/loaded/list", json!({}))??;
    let mut parents = Vec::new();
    for id in Object::of(&loaded).get("data").items().filter_map(Json::string) {
        let reply = connection.call("thread/read", json!({"threadId": id}))?.unwrap_or_default();
        parents
            .extend(Object::of(&reply).object("thread").string("parentThreadId").map(|parent| (id, parent)));
    }
    let mut family = vec![root.to_owned()];
    while let Some(index) = parents.iter().position(|(_, parent)| family.contains(parent)) {
        family.push(parents.swap_remove(index).0);
    }
    Ok(family)
}

/// The tokens in a `usage`, not counting cache reads.
pub fn fresh_tokens(usage: &Object<'_>) -> u64 {
    let count = |part| usage.get(part).count().unwrap_or(0);
    count("input_tokens").saturating_sub(count("cached_input_tokens")) + count("output_tokens")
}
