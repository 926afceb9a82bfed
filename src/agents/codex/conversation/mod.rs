//! Decodes Codex's rollout records into the steps of a conversation.

mod calls;
mod patches;

use std::path::Path;

use super::decode::Rollout;
use super::rollouts;
use crate::agents::Decoder;
use crate::agents::conversation::{ConversationDecoder, common_steps, tags};
use crate::agents::json::Object;
use crate::domain::conversation::builder::{CallUpdate, Step};
use crate::domain::conversation::{Call, Content, Outcome};
use crate::domain::review::SubagentOutcome;
use crate::domain::session::event::Event;
use calls::Calls;

/// What Codex adds to a prompt for the model alone.
const CONTEXT: [&str; 7] = [
    "environment_context",
    "user_instructions",
    "turn_aborted",
    "subagent_notification",
    "skill",
    "image",
    "source_thread_id",
];

pub struct Conversation {
    /// Messages, turns and subagents are decoded as they are for the session's row.
    rollout: Rollout,
    calls: Calls,
}

impl ConversationDecoder for Conversation {
    fn decode(&mut self, record: &Object<'_>, steps: &mut Vec<Step>) {
        let (payload, mut events) = (record.object("payload"), Vec::new());
        self.rollout.decode(record, &mut events);
        match (&*record.str("type"), &*payload.str("type")) {
            ("response_item", "function_call" | "custom_tool_call") => self.calls.begin(&payload, steps),
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.calls.output(&payload, steps)
            }
            ("response_item", "web_search_call") => {
                let action = payload.object("action");
                let subject = action.string("query").or(action.string("url")).unwrap_or_default();
                steps.push(Step::Add(
                    Call { outcome: Outcome::Succeeded, ..Call::tool("Search the web", &subject) }.into(),
                ));
            }
            ("event_msg", "exec_command_end") => self.calls.ran(&payload.str("call_id"), &payload, steps),
            ("event_msg", "patch_apply_end") => self.calls.patched(&payload.str("call_id"), &payload, steps),
            ("event_msg", "item_completed") => {
                let item = payload.object("item");
                match &*item.str("type") {
                    "CommandExecution" => self.calls.ran(&item.str("id"), &item, steps),
                    "FileChange" => self.calls.patched(&item.str("id"), &item, steps),
                    _ => {}
                }
            }
            _ => {}
        }
        let silent_ending = match &*payload.object("item").str("kind") {
            "completed" => Outcome::Succeeded,
            "interrupted" => Outcome::Interrupted,
            "errored" | "failed" => Outcome::Failed,
            _ => Outcome::NoResult,
        };
        events.into_iter().for_each(|event| self.event(event, silent_ending, steps));
    }
}

impl Conversation {
    pub fn of(rollout: &Path) -> Self {
        // Reading may begin in the middle of a turn, after the record that names the folder.
        let mut calls = Calls::default();
        calls.cwd =
            rollouts::meta(rollout).and_then(|meta| meta.cwd).unwrap_or_default().display().to_string();
        Self { rollout: Rollout::default(), calls }
    }

    /// `silent_ending` is how a subagent ended, if the record has no report from it.
    fn event(&mut self, event: Event, silent_ending: Outcome, steps: &mut Vec<Step>) {
        match event {
            Event::MovedTo(cwd) => self.calls.cwd = cwd.to_string_lossy().into_owned(),
            Event::Prompt(text) => {
                let text = tags::as_labels(&tags::strip(&text, &CONTEXT, &[]));
                steps.extend((!text.is_empty()).then(|| Step::Add(Content::Prompt(text.into()))));
            }
            Event::Said(text) => {
                let text = tags::strip(&text, &["oai-mem-citation"], &["proposed_plan"]);
                steps.extend((!text.is_empty()).then(|| Step::Add(Content::Reply(text.into()))));
            }
            // A process that was killed never ended its turn.
            Event::TurnBegan => steps.push(Step::EndTurn(Outcome::NoResult)),
            // Newer versions name a subagent by its thread first, and then by a path that finds no rollout.
            Event::SubagentDetached { call, id } if call == id || id.starts_with('/') => {}
            Event::SubagentEnded { outcome: SubagentOutcome::Judged(_, report), .. } => {
                steps.push(Step::Add(Call::report("Review", "", report, Outcome::Succeeded).into()));
            }
            Event::SubagentEnded { id, outcome } => {
                let update = match outcome {
                    SubagentOutcome::Reported(report) => CallUpdate::ended(Outcome::Succeeded, report),
                    SubagentOutcome::NeverRan => CallUpdate::ended(Outcome::Failed, String::new()),
                    _ => CallUpdate::ended(silent_ending, String::new()),
                };
                steps.push(Step::Update(id, update));
            }
            other => steps.extend(common_steps(&other)),
        }
    }
}
