//! Reads workflows: scripts that run subagents in the background, and record them in a journal of their own.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::subagent_files;
use crate::agents::command_effects::{launched, role};
use crate::agents::json::Object;
use crate::agents::{Journal, is_plain_id};
use crate::domain::Time;
use crate::domain::prose::headline;
use crate::domain::review::{SubagentOutcome, names_a_review};
use crate::domain::session::event::{Event, Subagent, SubagentRole};
use crate::system::files;
use crate::system::tail::Tail;

/// The folders of a session's workflow runs are in this folder, within that of its subagents.
pub const FOLDER: &str = "workflows";
const RUN_PREFIX: &str = "wf_";

/// Decodes the result of a `Workflow` call. The run's id stands for the call, because it names the run's folder.
pub fn receipt(result: &Object<'_>, events: &mut Vec<Event>) {
    if let Some((call, id)) = result.string("runId").zip(result.string("taskId")) {
        let label = headline(&format!("workflow {}", result.str("workflowName")));
        let task = Subagent { call: call.clone(), label, role: SubagentRole::Command };
        events.extend([Event::SubagentBegan(task), Event::SubagentDetached { call, id }]);
    }
}

#[derive(Serialize, Deserialize)]
pub struct RunJournal {
    tail: Tail,
    /// The agents that have not ended, each with the key of its step in the script and its id.
    running: Vec<(String, String)>,
    /// The first of the agents that run together. The reviewers among them are one round.
    batch: String,
}

impl RunJournal {
    pub fn of(transcript: &Path, task: &Subagent) -> Option<Self> {
        (task.call.starts_with(RUN_PREFIX) && is_plain_id(&task.call)).then(|| Self {
            tail: Tail::new(
                &subagent_files::folder(transcript).join(FOLDER).join(&task.call).join("journal.jsonl"),
            ),
            running: Vec::new(),
            batch: String::new(),
        })
    }
}

impl Journal for RunJournal {
    fn tail(&self) -> &Tail {
        &self.tail
    }

    /// The journal has no times, so those of the agents' files are used.
    fn read(&mut self) -> Vec<(Event, Option<Time>)> {
        let (Self { tail, running, batch }, mut dated) = (self, Vec::new());
        let folder: PathBuf = tail.path().with_file_name("");
        // The journal may not exist yet.
        let _ = tail.read_lines(|line| {
            let (record, mut events) = (Object::of(line), Vec::new());
            let Some(id) = record.string("agentId").filter(|id| is_plain_id(id)) else { return };
            let (kind, key) = (record.str("type"), record.string("key").unwrap_or_else(|| id.clone()));
            if !matches!(&*kind, "started" | "result" | "failed") {
                return;
            }
            // A step that starts again is retried with a new agent.
            for (_, id) in running.extract_if(.., |(step, _)| *step == key) {
                let outcome =
                    record.string("result").map_or(SubagentOutcome::Silent, SubagentOutcome::Reported);
                events.push(Event::SubagentEnded { id, outcome });
            }
            let extension = if kind == "started" { "meta.json" } else { "jsonl" };
            let at = files::modified(&folder.join(format!("agent-{id}.{extension}")));
            if kind == "started" {
                if running.is_empty() {
                    batch.clone_from(&id);
                }
                running.push((key, id.clone()));
                let label = headline(&record.string("label").unwrap_or_else(|| "workflow agent".to_owned()));
                // The default label is the start of the prompt, which may only mention a review.
                let reviews = label.split_whitespace().next().is_some_and(names_a_review);
                launched(id, label, role(reviews, batch), &mut events);
            }
            dated.extend(events.into_iter().map(|event| (event, at)));
        });
        dated
    }

    fn end_running(&mut self) -> Vec<Event> {
        let end = |(_, id)| Event::SubagentEnded { id, outcome: SubagentOutcome::Silent };
        self.running.drain(..).map(end).collect()
    }
}
