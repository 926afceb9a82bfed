//! Converts Claude Code's tool calls and their results to events.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::test_runs::whole_output;
use crate::agents::checkpoint_command::Script;
use crate::agents::command_effects::{self, Effects, launched, role};
use crate::agents::json::Object;
use crate::domain::evidence::publication::Publication;
use crate::domain::file_kinds::name_of;
use crate::domain::plan::checkpoint::{Ask, Settlement};
use crate::domain::prose::{first_line, headline, title};
use crate::domain::review::waiver::Ruling;
use crate::domain::review::{SubagentOutcome, names_a_review};
use crate::domain::session::event::{Call, CallKind, Event, Subagent, SubagentRole};
use crate::text::powershell;

/// What to do with a call's result when it arrives.
#[derive(Debug, Serialize, Deserialize)]
pub enum Pending {
    Nothing,
    /// The call's own record was not read, as when a single record is decoded.
    Unknown,
    Edit(Effects),
    Shell {
        effects: Effects,
        script: String,
        checkpoints: Script,
    },
    EnterPlanMode,
    TaskList,
    Plan,
    Subagent,
    Skill {
        name: String,
    },
    PullRequest,
    Workflow,
    Wakeup,
    /// Reads a background task's output, or stops it.
    Task {
        id: String,
        stops: bool,
    },
}

/// `batch` is the id of the message that holds the call.
pub fn begin(block: &Object<'_>, batch: &str, events: &mut Vec<Event>) -> Pending {
    let (id, name, input) = (block.str("id").into_owned(), block.str("name"), block.object("input"));
    let path = || input.string("file_path").or(input.string("notebook_path")).unwrap_or_default();
    let about = |subject: &str| headline(&format!("{name} {subject}"));
    let edit = |edit| Pending::Edit(Effects { edits: vec![edit], ..Effects::default() });
    let mut after = Vec::new();
    let (label, kind, pending) = match &*name {
        "Bash" => {
            let script = input.str("command");
            let label = first_line(&script);
            let checkpoints = Script::of(&script);
            let kind = match checkpoints.single_request() {
                Some(Ask::Plan { .. }) => CallKind::Plan,
                Some(Ask::Waiver(_)) => CallKind::Waiver,
                None => CallKind::Plain,
            };
            after.extend(checkpoints.single_request().map(|ask| Event::Asking { call: id.clone(), ask }));
            (
                label,
                kind,
                Pending::Shell {
                    effects: Effects::of_script(&script),
                    script: script.into_owned(),
                    checkpoints,
                },
            )
        }
        // Checkpoints count only in Bash calls, where the hook can ask the user to approve them.
        "Monitor" | "PowerShell" => {
            let written = input.str("command");
            let script =
                if name == "PowerShell" { powershell::as_posix(&written) } else { written.to_string() };
            let pending = Pending::Shell {
                effects: Effects::of_script(&script),
                script,
                checkpoints: Script::default(),
            };
            (about(&first_line(&written)), CallKind::Plain, pending)
        }
        "Write" => {
            let written = command_effects::written(&path(), || input.str("content").into_owned());
            (about(&name_of(&written.path)), CallKind::Plain, edit(written))
        }
        "Edit" | "MultiEdit" | "NotebookEdit" => {
            (about(&name_of(Path::new(&path()))), CallKind::Plain, edit(command_effects::changed(&path())))
        }
        "Read" => (about(&name_of(Path::new(&path()))), CallKind::Plain, Pending::Nothing),
        "EnterPlanMode" => ("Enter plan mode".to_owned(), CallKind::Plain, Pending::EnterPlanMode),
        "ExitPlanMode" => {
            let plan = input
                .string("plan")
                .unwrap_or_else(|| "(The transcript does not hold this plan.)".to_owned());
            let label = title(&plan);
            after.push(Event::PlanProposed(plan));
            after.extend(input.string("planFilePath").map(|path| Event::PlanKeptIn(path.into())));
            (label, CallKind::Plan, Pending::Plan)
        }
        "AskUserQuestion" => (command_effects::questions_label(&input), CallKind::Question, Pending::Nothing),
        "Task" | "Agent" => {
            let (description, agent) = (input.str("description"), input.str("subagent_type"));
            let label = headline(if description.is_empty() { &agent } else { &description });
            let role = role(names_a_review(&description) || names_a_review(&agent), batch);
            after.push(Event::SubagentBegan(Subagent { call: id.clone(), label: label.clone(), role }));
            (format!("Agent: {label}"), CallKind::Delegation, Pending::Subagent)
        }
        "Skill" | "SlashCommand" => {
            let skill = input.string("skill").or(input.string("command")).unwrap_or_default();
            let skill = skill.split_whitespace().next().unwrap_or_default().to_owned();
            after.extend(names_a_review(&skill).then(|| Event::ReviewRequested(skill.clone())));
            (about(&skill), CallKind::Plain, Pending::Skill { name: skill })
        }
        "Workflow" => (about(&input.str("name")), CallKind::Plain, Pending::Workflow),
        "ScheduleWakeup" => (about(&input.str("reason")), CallKind::Plain, Pending::Wakeup),
        "TaskOutput" | "TaskStop" | "KillShell" => {
            let id = input.string("task_id").or(input.string("shell_id")).unwrap_or_default();
            (about(""), CallKind::Delegation, Pending::Task { id, stops: name != "TaskOutput" })
        }
        other => {
            let subject = ["pattern", "url", "query", "subject", "description"]
                .into_iter()
                .find_map(|key| input.string(key));
            let pending = if other.ends_with("__create_pull_request") {
                Pending::PullRequest
            } else if ["TodoWrite", "TaskCreate", "TaskUpdate", "TaskList"].contains(&other) {
                Pending::TaskList
            } else {
                Pending::Nothing
            };
            (about(&subject.unwrap_or_default()), CallKind::Plain, pending)
        }
    };
    events.push(Event::CallBegan(Call { id, label, kind }));
    events.extend(after);
    pending
}

/// Who allowed or refused a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decider {
    /// The user, in the agent's own dialog.
    User,
    /// A hook, which may be ostler's or any other.
    Hook,
    Nobody,
}

impl Decider {
    pub fn of(record: &Object<'_>) -> Self {
        match &*record.object("permissionDecision").str("source") {
            source if source.starts_with("user") || record.str("toolDenialKind") == "user-rejected" => {
                Self::User
            }
            "hook" => Self::Hook,
            _ => Self::Nobody,
        }
    }
}

/// Records a checkpoint that the user refused. Any other failure or denial of the command submits nothing.
fn refused(call: &str, ask: Ask, output: &str, record: &Object<'_>, events: &mut Vec<Event>) {
    let was_allowed = record.object("permissionDecision").str("decision") == "accept";
    let in_terminal = (Decider::of(record) == Decider::User && !was_allowed).then(|| Settlement {
        reference: call.to_owned(),
        ruling: Ruling::Refused,
        note: record.string("userFeedback"),
    });
    let here = || {
        Settlement::opening(output)
            .filter(|settlement| settlement.ruling == Ruling::Refused && settlement.reference == call)
    };
    if let Some(settlement) = in_terminal.or_else(here) {
        events.extend([Event::Submitted { call: call.to_owned(), ask }, Event::Settled(settlement)]);
    }
}

/// The test run event for a finished call, if the call ran tests.
pub fn test_run(pending: &Pending, block: &Object<'_>, record: &Object<'_>) -> Option<Event> {
    let Pending::Shell { script, .. } = pending else { return None };
    let (content, failed) = (block.get("content"), block.get("is_error").is_true());
    // A call that was denied has no exit code, and never ran.
    (!failed || content.raw().contains("Exit code")).then_some(())?;
    let output = || whole_output(&record.object("toolUseResult"), content.prose());
    command_effects::tested(script, failed, content.raw(), output)
}

/// `block` is the `tool_result`, `record` the user record around it, and `tested` the result of [`test_run`].
pub fn end(
    pending: Pending,
    block: &Object<'_>,
    record: &Object<'_>,
    tested: Option<Event>,
    events: &mut Vec<Event>,
) {
    let call = block.str("tool_use_id").into_owned();
    let failed = block.get("is_error").is_true();
    let output = || block.get("content").prose();
    let result = || record.object("toolUseResult");
    events.push(Event::CallEnded { id: call.clone(), bytes: block.get("content").prose_length() });
    let decider = Decider::of(record);
    if decider == Decider::User {
        events.push(Event::AnsweredInTerminal(call.clone()));
    }
    if let Pending::Shell { checkpoints, .. } = &pending
        && !checkpoints.invocations.is_empty()
    {
        match checkpoints.single_request().filter(|_| failed) {
            Some(ask) => refused(&call, ask, &output(), record, events),
            None => checkpoints.ran(&call, &output(), !failed, events),
        }
    }
    let committed = match &pending {
        Pending::Shell { script, .. } => crate::agents::progress::commits(script, !failed, output),
        _ => None,
    };
    match &pending {
        Pending::Shell { effects, .. } => events.extend(effects.attempts(failed, output)),
        Pending::PullRequest if failed => {
            events.push(Event::PublishAttempted { what: Publication::PullRequest, has_failed: true })
        }
        _ => {}
    }
    match pending {
        Pending::Plan if failed => events.push(Event::PlanRejected),
        Pending::Subagent if failed => {
            let outcome = if output().contains("nterrupted") {
                SubagentOutcome::Silent
            } else {
                SubagentOutcome::NeverRan
            };
            events.push(Event::SubagentEnded { id: call, outcome });
        }
        _ if failed => {}
        Pending::Plan if decider == Decider::Hook => {
            events.extend([Event::PlanAllowedByHook, Event::PlanModeLeft])
        }
        Pending::Plan => events.extend([Event::PlanApproved(result().string("plan")), Event::PlanModeLeft]),
        Pending::Unknown => {
            events.extend(result().string("plan").map(|plan| Event::PlanApproved(Some(plan))))
        }
        Pending::Nothing => {}
        Pending::EnterPlanMode => events.push(Event::PlanModeEntered),
        Pending::Edit(effects) => {
            effects.emit_events(String::new, events);
            events.extend(super::progress::lines(&result()));
        }
        Pending::TaskList => events.extend(super::progress::tasks(&result())),
        Pending::Shell { effects, script, .. } => {
            shell_ended(effects, first_line(&script), &result(), output, events)
        }
        Pending::Subagent => subagent_returned(call, &result(), output(), events),
        Pending::Workflow => super::workflows::receipt(&result(), events),
        Pending::Wakeup => events.push(Event::WakesAt(
            result().get("scheduledFor").epoch_millis().filter(|due| due.timestamp() > 0),
        )),
        Pending::Skill { name } => skill_ended(name, &result(), events),
        Pending::PullRequest => {
            events.push(Event::PullRequestOpened { url: command_effects::pull_request_url(&output()) })
        }
        Pending::Task { id, stops: true } => {
            events.push(Event::SubagentEnded { id, outcome: SubagentOutcome::Silent })
        }
        Pending::Task { id, stops: false } => {
            let task = result().object("task");
            if task.str("status") == "completed" {
                events.push(Event::SubagentEnded {
                    id,
                    outcome: task.string("output").map_or(SubagentOutcome::Silent, SubagentOutcome::Reported),
                });
            }
        }
    }
    events.extend(tested);
    events.extend(committed);
}

fn shell_ended(
    mut effects: Effects,
    label: String,
    result: &Object<'_>,
    output: impl FnOnce() -> String,
    events: &mut Vec<Event>,
) {
    let pull_request = result.object("gitOperation").object("pr");
    let created = pull_request.str("action") == "created";
    effects.opens_pull_request &= !created;
    effects.emit_events(output, events);
    if created {
        events.push(Event::PullRequestOpened { url: pull_request.string("url") });
    }
    if let Some(id) = result.string("backgroundTaskId") {
        launched(id, label, SubagentRole::Command, events);
    }
}

/// A skill may run in a subagent of its own.
fn skill_ended(name: String, result: &Object<'_>, events: &mut Vec<Event>) {
    let Some(id) = result.string("agentId") else { return };
    let role = role(names_a_review(&name), &id);
    launched(id.clone(), name, role, events);
    if let Some(report) = result.string("result").filter(|_| !result.get("background").is_true()) {
        events.push(Event::SubagentEnded { id, outcome: SubagentOutcome::Reported(report) });
    }
}

/// The call's result is either the subagent's report or only a confirmation that the subagent started.
fn subagent_returned(call: String, result: &Object<'_>, output: String, events: &mut Vec<Event>) {
    if let Some(id) = result.string("teammate_id") {
        return events.push(Event::SubagentDetached { call, id });
    }
    let in_receipt = || Some(output.split_once("agentId: ")?.1.split_whitespace().next()?.to_owned());
    let is_receipt = result.str("status") == "async_launched" || output.starts_with("Async agent launched");
    let id = result
        .string("agentId")
        .or_else(|| in_receipt().filter(|_| is_receipt))
        .unwrap_or_else(|| call.clone());
    events.push(Event::SubagentDetached { call, id: id.clone() });
    // Prefer the structured `content`, because the result's text wraps the report in notices.
    if !is_receipt {
        events.push(Event::SubagentEnded {
            id,
            outcome: SubagentOutcome::Reported(
                Some(result.get("content").prose()).filter(|own| !own.is_empty()).unwrap_or(output),
            ),
        });
    }
}
