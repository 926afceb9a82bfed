//! Decodes Claude Code's transcript records into the steps of a conversation.

mod calls;
mod messages;

use std::path::Path;

use super::user_records;
use crate::agents::conversation::{ConversationDecoder, common_steps, delegation, tags};
use crate::agents::json::Object;
use crate::domain::conversation::builder::Step;
use crate::domain::conversation::{Content, Outcome};
use crate::domain::file_kinds::name_of;
use crate::domain::prose::headline;
use crate::domain::session::event::{Compaction, Ending, Event};

pub struct Conversation {
    /// Old versions mixed subagents' records into the main transcript, where they are left out.
    includes_sidechains: bool,
}

impl Conversation {
    pub fn of(transcript: &Path) -> Self {
        Self { includes_sidechains: name_of(transcript).starts_with("agent-") }
    }
}

impl ConversationDecoder for Conversation {
    fn decode(&mut self, record: &Object<'_>, steps: &mut Vec<Step>) {
        if record.get("isSidechain").is_true() && !self.includes_sidechains {
            return;
        }
        match &*record.str("type") {
            "user" => user(record, steps),
            "assistant" => assistant(record, steps),
            "system" => system(record, steps),
            "attachment" if record.object("attachment").str("type") == "queued_command" => {
                let attachment = record.object("attachment");
                messages::decode(&attachment.get("prompt").prose(), &attachment, steps);
            }
            _ => {}
        }
    }
}

fn user(record: &Object<'_>, steps: &mut Vec<Step>) {
    let results: Vec<_> = super::blocks(record).filter(|block| block.str("type") == "tool_result").collect();
    if !results.is_empty() {
        steps.extend(results.iter().map(|block| calls::result(block, record)));
    } else if !record.get("isMeta").is_true() && !record.get("isCompactSummary").is_true() {
        let images = super::blocks(record).filter(|block| block.str("type") == "image").count();
        let text = record.object("message").get("content").prose();
        messages::decode(&if text.is_empty() { "[Image] ".repeat(images) } else { text }, record, steps);
        if matches!(steps.last(), Some(Step::Add(Content::Prompt(_)))) {
            steps.insert(0, Step::EndTurn(Outcome::NoResult));
        }
    }
}

fn assistant(record: &Object<'_>, steps: &mut Vec<Step>) {
    let message = record.object("message");
    if record.get("isApiErrorMessage").is_true() {
        let ending = Ending::Failed(headline(&message.get("content").prose()));
        return steps.extend(common_steps(&Event::TurnEnded(ending)));
    }
    for block in super::blocks(record).filter(|_| message.str("model") != "<synthetic>") {
        match &*block.str("type") {
            "text" => {
                let text = tags::strip(&block.str("text"), &[messages::REMINDER], &["thinking"]);
                steps.extend((!text.is_empty()).then(|| Step::Add(Content::Reply(text.into()))));
            }
            "tool_use" => calls::begin(&block, &record.str("cwd"), steps),
            _ => {}
        }
    }
}

fn system(record: &Object<'_>, steps: &mut Vec<Step>) {
    match &*record.str("subtype") {
        "turn_duration" => steps.push(Step::EndTurn(Outcome::NoResult)),
        "compact_boundary" => steps.extend(common_steps(&Event::Compacted(Compaction::default()))),
        "local_command" => match user_records::forked_skill(&record.str("content")) {
            Some((id, name)) => {
                steps.push(Step::begin(&id, delegation(&id, &name, String::new())));
                steps.extend(common_steps(&Event::SubagentDetached { call: id.clone(), id }));
            }
            None => messages::decode(&record.str("content"), record, steps),
        },
        _ => {}
    }
}
