//! Decodes Codex's rollout records into events.

use std::collections::{HashMap, VecDeque};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::rollouts::{self, Owner};
use super::test_runs::CommandOutputs;
use super::tools::{self, Pending};
use super::{copied_parent, requests};
use crate::agents::Decoder;
use crate::agents::checkpoint_command::Script;
use crate::agents::command_effects::{Effects, launched};
use crate::agents::json::{Object, tagged};
use crate::domain::prose::headline;
use crate::domain::review::SubagentOutcome;
use crate::domain::review::verdict::Verdict;
use crate::domain::session::event::{Compaction, Ending, Event, Subagent, SubagentRole};
use crate::domain::session::quota::QuotaWindow;
use crate::domain::{Time, handoff};

const OPEN_CALLS: usize = 128;
/// The prompt that Codex's terminal sends when a plan is accepted. `CARRIED_PLAN` is its form in a cleared context.
pub const ACCEPTANCE: &str = "Implement the plan.";
const CARRIED_PLAN: (&str, &str) = ("Read the approved plan at ", " and implement it.");
/// The tag around the answers to non-blocking questions.
pub const REPLY_TAG: &str = "send_user_message_question_reply";
/// A placeholder id for the reviewer that `/review` runs.
const REVIEW: &str = "/review";

#[derive(Default, Serialize, Deserialize)]
pub struct Rollout {
    /// Whether `session_meta` was read. Only the first counts, because a fork copies its parent's after its own.
    identified: bool,
    /// While a subagent's copy of its parent's records is being skipped: when the subagent was created.
    copied_before: Option<Time>,
    in_plan_mode: bool,
    in_review: bool,
    /// On Linux, the sandbox that can write makes `.codex` and other protected folders for each call, and removes them.
    has_mount_points: bool,
    /// The current turn's context window, kept because the turn states it before it names its model.
    window: Option<u64>,
    /// Increases whenever a subagent ends. Subagents spawned between two increases are one review round.
    batch: u64,
    open: VecDeque<(String, Pending)>,
    /// The thread id of each subagent, keyed by the agent path that is the `author` of its messages.
    subagents: HashMap<String, String>,
    last_call: String,
    /// The process ids of the latest commands that outlasted their calls, or that ended.
    terminals: VecDeque<String>,
    commands: CommandOutputs,
    skips_test_runs: bool,
}

impl Decoder for Rollout {
    fn skip_test_runs(&mut self) {
        self.skips_test_runs = true;
    }

    fn decode(&mut self, record: &Object<'_>, events: &mut Vec<Event>) {
        if self.is_parents(record) {
            return;
        }
        let payload = || record.object("payload");
        match &*record.str("type") {
            "session_meta" if !std::mem::replace(&mut self.identified, true) => {
                let meta = payload();
                if meta.get("forked_from_id").exists() && Owner::of(&meta).is_some() {
                    self.copied_before = rollouts::created(&meta.str("id"));
                }
                events.extend(meta.string("id").map(Event::Identified));
                events.extend(super::progress::subagent_title(&meta));
                events.extend(meta.string("cwd").map(|cwd| Event::MovedTo(cwd.into())));
                events.extend(meta.object("git").string("branch").map(Event::OnBranch));
            }
            "turn_context" => self.turn_context(&payload(), events),
            "event_msg" => self.event(&payload(), record, events),
            "response_item" => self.response(&payload(), record, events),
            // This record comes right after the model's reply, whereas `token_count` waits for the tool to finish.
            "token_usage_record" => {
                events.extend(payload().object("usage").get("total_tokens").count().map(Event::Used))
            }
            "world_state" => self.world_state(&payload().object("state"), events),
            "compacted" => events.push(Event::Compacted(Compaction::default())),
            _ => {}
        }
    }
}

impl Rollout {
    /// Whether a subagent copied the record. Its parent's edits and test runs would otherwise count as its own.
    fn is_parents(&mut self, record: &Object<'_>) -> bool {
        let is_own = |created: &mut Time| {
            copied_parent::turn_created(record).is_some_and(|turn| turn.is_none_or(|turn| turn >= *created))
        };
        self.copied_before.take_if(is_own);
        self.copied_before.is_some()
    }

    fn turn_context(&mut self, context: &Object<'_>, events: &mut Vec<Event>) {
        events.extend(context.string("cwd").map(|cwd| Event::MovedTo(cwd.into())));
        events.extend(context.string("model").map(Event::Model));
        self.has_mount_points = context.object("sandbox_policy").str("type") == "workspace-write";
        events.extend(self.window.map(Event::Window));
        self.in_plan_mode |= context.object("collaboration_mode").str("mode") == "plan";
        let mode =
            if self.in_plan_mode { Some("plan".to_owned()) } else { context.string("approval_policy") };
        events.extend(mode.map(Event::Mode));
    }

    fn world_state(&mut self, state: &Object<'_>, events: &mut Vec<Event>) {
        for (id, terminal) in state.object("command_sessions").object("sessions").entries() {
            let id = id.into_owned();
            if terminal.object().str("status") != "Running" {
                events.push(Event::SubagentEnded { id, outcome: SubagentOutcome::Silent });
            } else if self.is_new_terminal(&id) {
                launched(id, self.last_call.clone(), SubagentRole::Terminal, events);
            }
        }
    }

    fn is_new_terminal(&mut self, id: &str) -> bool {
        let is_new = !self.terminals.iter().any(|known| known == id);
        if is_new {
            self.terminals.truncate(OPEN_CALLS);
            self.terminals.push_front(id.to_owned());
        }
        is_new
    }

    fn event(&mut self, event: &Object<'_>, record: &Object<'_>, events: &mut Vec<Event>) {
        match &*event.str("type") {
            "task_started" => {
                self.in_plan_mode = event.str("collaboration_mode_kind") == "plan";
                events.extend([
                    Event::TurnBegan,
                    if self.in_plan_mode { Event::PlanModeEntered } else { Event::PlanModeLeft },
                ]);
                self.window = event.get("model_context_window").count();
                events.extend(self.window.map(Event::Window));
            }
            "task_complete" if event.get("error").exists() => {
                let message =
                    event.object("error").string("message").unwrap_or_else(|| "The turn failed".to_owned());
                self.end_turn(Ending::Failed(headline(&message)), events);
            }
            "task_complete" => self.end_turn(Ending::Finished, events),
            "turn_aborted" => self.end_turn(Ending::Interrupted, events),
            "token_count" => token_count(event, record, events),
            "item_completed" => {
                self.item(&event.object("item"), events);
                tools::date_test_runs(event, events);
            }
            // Older versions write a separate event type for each kind of item.
            "user_message" => self.prompt(&event.str("message"), events),
            "agent_message" => said(&event.str("message"), events),
            "patch_apply_end" if event.get("success").is_true() => {
                self.patched(&event.str("call_id"), event, events)
            }
            "exec_command_end" => self.ran(&event.str("call_id"), event, events),
            "entered_review_mode" => self.enter_review(event, events),
            "exited_review_mode" => self.exit_review(event, events),
            "collab_waiting_end" => event
                .object("statuses")
                .entries()
                .for_each(|(id, status)| self.on_subagent_status(&id, &status.object(), events)),
            _ => {}
        }
    }

    fn item(&mut self, item: &Object<'_>, events: &mut Vec<Event>) {
        match &*item.str("type") {
            "UserMessage" => self.prompt(&item.get("content").prose(), events),
            "AgentMessage" => {
                said(&item.get("content").prose(), events);
                non_blocking_questions(item, events);
            }
            "Plan" => events.extend(item.string("text").map(Event::PlanProposed)),
            "FileChange" if item.str("status") == "completed" => self.patched(&item.str("id"), item, events),
            "CommandExecution" => self.ran(&item.str("id"), item, events),
            "EnteredReviewMode" => self.enter_review(item, events),
            "ExitedReviewMode" => self.exit_review(item, events),
            "SubAgentActivity" => {
                let id = item.str("agent_thread_id").into_owned();
                match &*item.str("kind") {
                    "started" => {
                        self.take(&item.str("id"));
                        self.subagents.insert(item.str("agent_path").into_owned(), id.clone());
                        events.push(Event::SubagentDetached { call: item.str("id").into_owned(), id });
                    }
                    "completed" | "interrupted" | "errored" | "failed" => {
                        self.end_subagent(id, SubagentOutcome::Silent, events)
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn response(&mut self, item: &Object<'_>, record: &Object<'_>, events: &mut Vec<Event>) {
        match &*item.str("type") {
            "function_call" | "custom_tool_call" => {
                self.commands.call_began();
                if self.open.len() == OPEN_CALLS {
                    self.open.pop_front();
                }
                self.open
                    .push_back((item.str("call_id").into_owned(), tools::begin(item, self.batch, events)));
                if let Some(Event::CallBegan(call)) = events.last() {
                    self.last_call.clone_from(&call.label);
                }
                events.extend(super::progress::tasks(item));
            }
            "function_call_output" | "custom_tool_call_output" => self.output(item, record, events),
            "agent_message" => {
                let text = item.get("content").prose();
                let report = text
                    .strip_prefix("Message Type: FINAL_ANSWER")
                    .and_then(|rest| rest.split_once("Payload:\n"));
                if let Some((id, (_, report))) = self.subagents.get(&*item.str("author")).zip(report) {
                    self.end_subagent(id.clone(), SubagentOutcome::Reported(report.to_owned()), events);
                }
            }
            "message"
                if item.str("role") == "user"
                    && item.get("content").raw().contains("subagent_notification") =>
            {
                let text = item.get("content").prose();
                let notice = Object::of(tagged(&text, "subagent_notification").unwrap_or_default());
                let id = notice.string("agent_path").or(notice.string("agent_id")).unwrap_or_default();
                self.on_subagent_status(&id, &notice.object("status"), events);
            }
            _ => {}
        }
    }

    fn output(&mut self, item: &Object<'_>, record: &Object<'_>, events: &mut Vec<Event>) {
        let call = item.str("call_id").into_owned();
        events.push(Event::CallEnded { id: call.clone(), bytes: item.get("output").prose_length() });
        let output = || item.get("output").prose();
        match self.take(&call) {
            Pending::Effects(effects, command) => {
                if !effects.is_empty() {
                    events.extend(effects.attempts(tools::failed(&output()), output));
                }
                if !effects.is_empty() && tools::succeeded(&output()) {
                    effects.emit_events(output, events);
                }
                events.extend(super::progress::commits(&command, item.get("output")));
                events.extend(self.commands.test_run(command, item.get("output"), record));
            }
            Pending::Spawn => {
                let output = output();
                let reply = Object::of(&output);
                events.push(match reply.string("agent_id").or(reply.string("task_name")) {
                    Some(id) => Event::SubagentDetached { call, id },
                    None => Event::SubagentEnded { id: call, outcome: SubagentOutcome::NeverRan },
                });
            }
            _ => {}
        }
    }

    fn take(&mut self, call: &str) -> Pending {
        let index = self.open.iter().position(|(id, _)| id == call);
        index.and_then(|index| self.open.remove(index)).map_or(Pending::Nothing, |(_, pending)| pending)
    }

    fn patched(&mut self, call: &str, patch: &Object<'_>, events: &mut Vec<Event>) {
        self.take(call);
        events.extend(self.has_mount_points.then_some(Event::SandboxExited));
        tools::file_changes(&patch.object("changes"), events);
    }

    fn ran(&mut self, call: &str, command: &Object<'_>, events: &mut Vec<Event>) {
        self.take(call);
        events.extend(self.has_mount_points.then_some(Event::SandboxExited));
        if let Some(id) = command.string("process_id").filter(|id| !self.is_new_terminal(id)) {
            events.push(Event::SubagentEnded { id, outcome: SubagentOutcome::Silent });
        }
        let (script, succeeded) =
            (tools::script(command.get("command")), command.get("exit_code").count() == Some(0));
        let output = || command.str("aggregated_output").into_owned();
        let checkpoints = Script::of(&script);
        if !checkpoints.invocations.is_empty() {
            checkpoints.ran(call, &output(), succeeded, events);
        }
        let effects = Effects::of_script(&script);
        let has_ended = command.get("exit_code").exists() || command.str("status") == "declined";
        events.extend(effects.attempts(has_ended && !succeeded, output));
        if succeeded {
            effects.emit_events(output, events);
        }
        events.extend(crate::agents::progress::commits(&script, succeeded, output));
        if command.get("exit_code").exists() && command.str("status") != "declined" {
            events.extend((!self.skips_test_runs).then(|| tools::test_run(&script, command)).flatten());
        }
        self.commands.recorded(command, events);
    }

    /// The message after a proposed plan is the answer to it, because the terminal's dialog leaves no other record.
    fn prompt(&mut self, text: &str, events: &mut Vec<Event>) {
        if self.in_review {
            return;
        }
        if text.starts_with(handoff::NOTICE) {
            events.extend(handoff::predecessor(text).map(Event::ContinuedFrom));
            return events.push(Event::Prompt(text.to_owned()));
        }
        let carried =
            text.trim().strip_prefix(CARRIED_PLAN.0).and_then(|rest| rest.strip_suffix(CARRIED_PLAN.1));
        events.push(match (text.trim().lines().next().unwrap_or_default(), carried) {
            _ if self.in_plan_mode => Event::PlanRejected,
            (ACCEPTANCE, _) => Event::PlanApproved(None),
            (_, Some(path)) => Event::PlanFileApproved { path: path.into(), title: None },
            _ => Event::PlanAnswered,
        });
        let replies = tagged(text, REPLY_TAG).and_then(Object::list);
        let asked = |reply: &Object<'_>| {
            serde_json::from_str::<(String, String, u64)>(&reply.str("questionItemId")).ok()
        };
        events.extend(replies.iter().flatten().filter_map(asked).map(|(_, item, _)| Event::Replied(item)));
        let reply = |reply: &Object<'_>| format!("{} {}", reply.str("question"), reply.str("answer"));
        let words = replies.map_or_else(
            || text.to_owned(),
            |replies| replies.iter().map(reply).collect::<Vec<_>>().join("\n"),
        );
        events.push(Event::Prompt(words));
    }

    fn end_turn(&mut self, ending: Ending, events: &mut Vec<Event>) {
        self.open.clear();
        self.in_review = false;
        events.push(Event::TurnEnded(ending));
    }

    fn enter_review(&mut self, review: &Object<'_>, events: &mut Vec<Event>) {
        let label = headline(&format!("{REVIEW} {}", review.str("user_facing_hint")));
        self.in_review = true;
        events.push(Event::Prompt(label.clone()));
        events.push(Event::SubagentBegan(Subagent {
            call: REVIEW.to_owned(),
            label,
            role: SubagentRole::Reviewer { batch: REVIEW.to_owned() },
        }));
    }

    fn exit_review(&mut self, review: &Object<'_>, events: &mut Vec<Event>) {
        let output = review.object("review_output");
        let verdict = match (output.get("findings").items().next(), &*output.str("overall_correctness")) {
            (Some(_), _) | (None, "patch is incorrect") => Verdict::Findings,
            (None, "patch is correct") => Verdict::Clean,
            (None, _) => Verdict::Unknown,
        };
        self.in_review = false;
        let findings = output.get("findings").items().map(|one| format!("- {}\n", one.object().str("title")));
        let words = findings.chain([format!("\n{}", output.str("overall_explanation"))]).collect();
        self.end_subagent(REVIEW.to_owned(), SubagentOutcome::Judged(verdict, words), events);
    }

    /// Decodes a subagent's status in the format of older versions.
    fn on_subagent_status(&mut self, id: &str, status: &Object<'_>, events: &mut Vec<Event>) {
        if let Some(report) = status.string("completed") {
            self.end_subagent(id.to_owned(), SubagentOutcome::Reported(report), events);
        } else if status.entries().any(|(name, _)| name == "errored" || name == "completed") {
            self.end_subagent(id.to_owned(), SubagentOutcome::Silent, events);
        }
    }

    fn end_subagent(&mut self, id: String, outcome: SubagentOutcome, events: &mut Vec<Event>) {
        self.batch += 1;
        events.push(Event::SubagentEnded { id, outcome });
    }
}

fn said(text: &str, events: &mut Vec<Event>) {
    if !text.trim().is_empty() {
        events.push(Event::Said(text.to_owned()));
    }
}

fn non_blocking_questions(item: &Object<'_>, events: &mut Vec<Event>) {
    let id = item.str("id");
    let key = |index: usize| serde_json::json!(["request_user_input_async", id, index]).to_string();
    let questions: Vec<_> = item
        .get("questions")
        .items()
        .enumerate()
        .map(|(index, one)| requests::question(&one.object(), key(index)))
        .collect();
    if !questions.is_empty() {
        events.push(Event::Asked { id: id.into_owned(), questions });
    }
}

fn token_count(event: &Object<'_>, record: &Object<'_>, events: &mut Vec<Event>) {
    let info = event.object("info");
    events.extend(info.object("last_token_usage").get("total_tokens").count().map(Event::Used));
    events.extend(info.get("model_context_window").count().map(Event::Window));
    let limits = event.object("rate_limits");
    let window = |key| {
        let window = limits.object(key);
        let from_now = || {
            let wait = TimeDelta::try_seconds(window.get("resets_in_seconds").count()?.try_into().ok()?)?;
            record.get("timestamp").time()?.checked_add_signed(wait)
        };
        Some(QuotaWindow {
            used_percent: window.get("used_percent").float()?.clamp(0.0, 100.0),
            minutes: window.get("window_minutes").count()?,
            resets_at: window.get("resets_at").epoch_seconds().or_else(from_now),
        })
    };
    let windows: Vec<QuotaWindow> = ["primary", "secondary"].into_iter().filter_map(window).collect();
    // Other limit ids are quotas for individual models.
    if !windows.is_empty() && matches!(&*limits.str("limit_id"), "" | "codex") {
        events.push(Event::Quota(windows));
    }
}
