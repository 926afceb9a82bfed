//! Decodes Claude Code's transcript records into events.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::context::{self, LONG_SUFFIX};
use super::rewinds::{RecordRole, RewindDetector};
use super::teams::Teammates;
use super::test_runs::BackgroundTests;
use super::tools::{self, Pending};
use super::user_records;
use crate::agents::Decoder;
use crate::agents::command_effects::{self, launched};
use crate::agents::json::{Latest, Object};
use crate::domain::plan::checkpoint::Settlement;
use crate::domain::prose::headline;
use crate::domain::review::names_a_review;
use crate::domain::session::event::{Compaction, Ending, Event};

/// The most calls that are remembered while they wait for a result. Beyond that, the oldest is dropped.
const OPEN_CALLS: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub struct TranscriptDecoder {
    /// Whether this is a subagent's transcript. Old versions mixed subagents' records into the main transcript.
    of_subagent: Option<bool>,
    session: Latest,
    cwd: Latest,
    branch: Latest,
    model: String,
    open: VecDeque<(String, Pending)>,
    branches: RewindDetector,
    teammates: Teammates,
    background: BackgroundTests,
    skips_test_runs: bool,
}

impl Decoder for TranscriptDecoder {
    fn skip_test_runs(&mut self) {
        self.skips_test_runs = true;
    }

    fn decode(&mut self, record: &Object<'_>, events: &mut Vec<Event>) {
        if let Some(sidechain) = record.get("isSidechain").bool() {
            let of_subagent = *self.of_subagent.get_or_insert(sidechain && record.get("agentId").exists());
            if sidechain && !of_subagent {
                return;
            }
        }
        if let Some(session) = self.session.changed(record.get("sessionId")) {
            // When several sessions are joined in one file, a new first prompt must not count as a rewind.
            self.branches = RewindDetector::default();
            events.push(Event::Identified(session));
        }
        self.branches.follow(record, role(record), events);
        events.extend(self.cwd.changed(record.get("cwd")).map(|cwd| Event::MovedTo(cwd.into())));
        events.extend(
            self.branch.changed(record.get("gitBranch")).filter(|name| name != "HEAD").map(Event::OnBranch),
        );
        let titled =
            |key, by_user| record.string(key).map(|title| Event::Titled { title: headline(&title), by_user });
        match &*record.str("type") {
            "user" => self.user(record, events),
            "assistant" => self.assistant(record, events),
            "system" => {
                self.set_model(
                    &user_records::chosen_model(&record.str("content")).unwrap_or_default(),
                    events,
                );
                system(record, events);
            }
            "attachment" => self.attachment(&record.object("attachment"), events),
            "queue-operation" if record.str("operation") == "enqueue" => {
                let content = record.str("content");
                if content.starts_with("<task-notification>") {
                    self.background.notification(&content, events);
                    user_records::notification(&content, events);
                } else {
                    events.push(Event::Queued(content.into_owned()));
                }
            }
            "permission-mode" => events.extend(record.string("permissionMode").map(Event::Mode)),
            "custom-title" => events.extend(titled("customTitle", true)),
            "ai-title" => events.extend(titled("aiTitle", false)),
            _ => {}
        }
        self.teammates.follow(events);
    }
}

impl TranscriptDecoder {
    fn user(&mut self, record: &Object<'_>, events: &mut Vec<Event>) {
        let content = record.object("message").get("content");
        let mut results = content
            .items()
            .map(|block| block.object())
            .filter(|block| block.str("type") == "tool_result")
            .peekable();
        if results.peek().is_some() {
            for block in results {
                // Published transcripts repeat ids, so the oldest open call takes the result.
                let index = self.open.iter().position(|(id, _)| *id == block.str("tool_use_id"));
                let pending = index
                    .and_then(|index| self.open.remove(index))
                    .map_or(Pending::Unknown, |(_, pending)| pending);
                let end = |pending, events: &mut Vec<Event>| {
                    let tested = (!self.skips_test_runs).then(|| tools::test_run(&pending, &block, record));
                    tools::end(pending, &block, record, tested.flatten(), events)
                };
                self.background.result(pending, record, events, end);
            }
        } else if record.get("isMeta").is_true() {
            let text = content.prose();
            events.extend(user_records::stated_window(&text).map(Event::Window));
            events.push(Event::SkillLoaded(text));
        } else if !record.get("isCompactSummary").is_true() {
            let text = content.prose();
            self.set_model(&user_records::chosen_model(&text).unwrap_or_default(), events);
            self.background.notification(&text, events);
            self.message(&text, record, events);
            let prompted = events.iter().any(|event| matches!(event, Event::Prompt(_)));
            if prompted {
                self.open.clear();
            }
            events.extend(record.string("permissionMode").map(|mode| match &*mode {
                "plan" if prompted => Event::PlanModeEntered,
                _ => Event::Mode(mode),
            }));
        }
    }

    fn assistant(&mut self, record: &Object<'_>, events: &mut Vec<Event>) {
        let message = record.object("message");
        if record.get("isApiErrorMessage").is_true() {
            return events.push(Event::TurnEnded(Ending::Failed(headline(&message.get("content").prose()))));
        }
        let model = message.str("model");
        if model == "<synthetic>" {
            return;
        }
        // A reply's model id lacks the `[1m]` suffix that the `model` attachment has.
        if model != self.model.trim_end_matches(LONG_SUFFIX) {
            self.set_model(&model, events);
        }
        events.extend(context::used(&message.object("usage")).map(Event::Used));
        let mut said = false;
        for block in message.get("content").items().map(|block| block.object()) {
            match &*block.str("type") {
                "text" => {
                    said = true;
                    events
                        .extend(block.string("text").filter(|text| !text.trim().is_empty()).map(Event::Said));
                }
                "tool_use" => {
                    if self.open.is_empty() {
                        self.background.first_call(record);
                    }
                    if self.open.len() == OPEN_CALLS {
                        self.open.pop_front();
                    }
                    self.open.push_back((
                        block.str("id").into_owned(),
                        tools::begin(&block, &message.str("id"), events),
                    ));
                }
                _ => {}
            }
        }
        // Every block of a reply repeats the stop reason, so a thinking block alone must not end the turn.
        if said && matches!(&*message.str("stop_reason"), "end_turn" | "stop_sequence" | "refusal") {
            events.push(Event::TurnEnded(Ending::Finished));
        }
    }

    fn attachment(&mut self, attachment: &Object<'_>, events: &mut Vec<Event>) {
        match &*attachment.str("type") {
            "model" => self.set_model(&attachment.object("identity").str("modelId"), events),
            "hook_additional_context" if attachment.str("hookEvent") == "PostToolBatch" => {
                let texts: Vec<String> =
                    attachment.get("content").items().filter_map(|text| text.string()).collect();
                let messages = texts.iter().flat_map(|text| text.split(crate::agents::hook::SEPARATOR));
                events.extend(messages.filter_map(Settlement::opening).map(Event::Settled));
            }
            "plan_mode" => events.push(Event::PlanModeEntered),
            "plan_mode_exit" => events.push(Event::PlanModeLeft),
            "queued_command" => {
                self.background.notification(&attachment.get("prompt").prose(), events);
                self.message(&attachment.get("prompt").prose(), attachment, events);
            }
            _ => {}
        }
    }

    fn message(&mut self, text: &str, record: &Object<'_>, events: &mut Vec<Event>) {
        let origin = record.object("origin").str("kind");
        self.teammates.decode(text, &origin, events);
        user_records::decode(text, &origin, events);
    }

    fn set_model(&mut self, model: &str, events: &mut Vec<Event>) {
        if !model.is_empty() {
            model.clone_into(&mut self.model);
            events.push(Event::Model(self.model.clone()));
        }
    }
}

fn role(record: &Object<'_>) -> RecordRole {
    let has_result = || super::blocks(record).any(|block| block.str("type") == "tool_result");
    match &*record.str("type") {
        "assistant" => RecordRole::Work,
        "system" if record.str("subtype") == "compact_boundary" => RecordRole::Compaction,
        "user"
            if record.get("toolUseResult").exists()
                || record.get("isCompactSummary").is_true()
                || has_result() =>
        {
            RecordRole::Work
        }
        "user" if !record.get("isMeta").is_true() => RecordRole::Input,
        _ => RecordRole::Other,
    }
}

fn system(record: &Object<'_>, events: &mut Vec<Event>) {
    match &*record.str("subtype") {
        "turn_duration" => events.push(Event::TurnEnded(Ending::Finished)),
        "stop_hook_summary" if record.get("hookErrors").items().next().is_none() => {
            events.push(Event::TurnEnded(Ending::Finished));
        }
        "compact_boundary" => {
            let figures = record.object("compactMetadata");
            let (before, after) = (figures.get("preTokens").count(), figures.get("postTokens").count());
            events.push(Event::Compacted(Compaction {
                automatic: figures.str("trigger") == "auto",
                before,
                after,
            }));
        }
        "local_command" => {
            user_records::built_in_command(&record.str("content"), events);
            if let Some((id, name)) = user_records::forked_skill(&record.str("content")) {
                let role = command_effects::role(names_a_review(&name), &id);
                launched(id, name, role, events);
                events.push(Event::TurnEnded(Ending::Finished));
            }
        }
        _ => {}
    }
}
