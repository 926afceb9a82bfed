//! What each item adds to a session's row and evidence.

use std::path::Path;

use super::{CallResult, Item, Tool, ToolCall, hunks, plan_text, questions_label, subject};
use crate::agents::checkpoint_command::Script;
use crate::agents::command_effects::{self, Effects, edit_label, role};
use crate::agents::progress;
use crate::domain::conversation::{FileDiff, Outcome};
use crate::domain::file_kinds::name_of;
use crate::domain::handoff;
use crate::domain::plan::tasks::TaskChange;
use crate::domain::prose::{first_line, headline, title};
use crate::domain::review::{SubagentOutcome, names_a_review};
use crate::domain::session::event::{Call, CallKind, Event, Subagent};
use crate::evidence::test_scripts;

pub fn add(item: Item, events: &mut Vec<Event>) {
    match item {
        Item::Event(event) => {
            if let Event::Prompt(text) = &event {
                events.extend(handoff::predecessor(text).map(Event::ContinuedFrom));
            }
            events.push(event);
        }
        Item::Began(call) => begin(call, events),
        Item::Ended(call, result) => end(call, result, events),
    }
}

fn begin(ToolCall { id, reply, tool, may_be_waiting }: ToolCall, events: &mut Vec<Event>) {
    let usual = if may_be_waiting { CallKind::Escalated } else { CallKind::Plain };
    let on_file = |verb: &str, path: &str| headline(&format!("{verb} {}", name_of(Path::new(path))));
    let mut after = Vec::new();
    let (label, kind) = match tool {
        Tool::Shell { script, .. } => (first_line(&script), usual),
        Tool::Write { path, .. } => (on_file("Write", &path), usual),
        Tool::Edit { path, .. } => (on_file("Edit", &path), usual),
        Tool::Patch(patch) => (edit_label(&Effects::of_patch(&patch).edits), usual),
        Tool::Read(path) => (on_file("Read", &path), usual),
        Tool::Ask(questions) => (questions_label(&questions), CallKind::Question),
        Tool::Tasks(_) => ("Update tasks".to_owned(), usual),
        Tool::Subagent { label, kind, id: own, .. } => {
            let (role, label) =
                (role(names_a_review(&label) || names_a_review(&kind), &reply), headline(&label));
            after.push(Event::SubagentBegan(Subagent { call: id.clone(), label: label.clone(), role }));
            after.extend(own.map(|own| Event::SubagentDetached { call: id.clone(), id: own }));
            (format!("Agent: {label}"), CallKind::Delegation)
        }
        Tool::Skill(name) => {
            after.extend(names_a_review(&name).then(|| Event::ReviewRequested(name.clone())));
            (headline(&format!("Skill {name}")), usual)
        }
        Tool::EnterPlanMode => ("Enter plan mode".to_owned(), usual),
        Tool::Plan(file) => {
            let plan = plan_text(&file);
            let label = title(&plan);
            after.extend([Event::PlanProposed(plan), Event::PlanKeptIn(file)]);
            (label, CallKind::Plan)
        }
        Tool::Other { name, arguments } => (headline(&format!("{name} {}", subject(&arguments))), usual),
    };
    events.push(Event::CallBegan(Call { id, label, kind }));
    events.extend(after);
}

fn end(ToolCall { id, tool, .. }: ToolCall, result: CallResult, events: &mut Vec<Event>) {
    events.push(Event::CallEnded { id: id.clone(), bytes: result.output.len() as u64 });
    let lines_changed = |path: &str| {
        let FileDiff { added, removed, .. } = FileDiff::new(String::new(), hunks(result.diff.as_ref()?));
        Some(Event::LinesChanged { path: path.into(), added, removed })
    };
    match tool {
        Tool::Shell { script, folder } => {
            ran(&id, &script, Path::new(&folder.unwrap_or_default()), &result, events)
        }
        Tool::Subagent { id: own, .. } => {
            let outcome = match result.outcome {
                Outcome::Succeeded => SubagentOutcome::Reported(result.output),
                Outcome::Refused => SubagentOutcome::NeverRan,
                Outcome::Failed if own.is_none() && result.subagent.is_none() => SubagentOutcome::NeverRan,
                _ => SubagentOutcome::Silent,
            };
            let named_late = result.subagent.filter(|_| own.is_none());
            events
                .extend(named_late.clone().map(|own| Event::SubagentDetached { call: id.clone(), id: own }));
            events.push(Event::SubagentEnded { id: own.or(named_late).unwrap_or(id), outcome });
        }
        Tool::Plan(_) if result.outcome != Outcome::Succeeded => events.push(Event::PlanRejected),
        _ if result.outcome != Outcome::Succeeded => {}
        Tool::Plan(_) => events.extend([Event::PlanApproved(None), Event::PlanModeLeft]),
        Tool::EnterPlanMode => events.push(Event::PlanModeEntered),
        Tool::Write { path, content } => {
            let whole =
                Event::LinesChanged { path: path.clone().into(), added: content.lines().count(), removed: 0 };
            events.push(Event::Edited(command_effects::written(&path, || content)));
            events.push(lines_changed(&path).unwrap_or(whole));
        }
        Tool::Edit { path, .. } => {
            events.push(Event::Edited(command_effects::changed(&path)));
            events.extend(lines_changed(&path));
        }
        Tool::Patch(patch) => {
            Effects::of_patch(&patch).emit_events(String::new, events);
            for (verb, FileDiff { path, added, removed, .. }) in super::steps::patched_files(&patch) {
                events.extend((verb == "Delete").then(|| Event::Removed(path.clone().into())));
                events.push(Event::LinesChanged { path: path.into(), added, removed });
            }
        }
        Tool::Tasks(tasks) => {
            let kept = tasks.into_iter().filter(|(_, status)| status != "cancelled");
            events.push(Event::TasksChanged(TaskChange::Listed(kept.map(progress::listed_task).collect())));
        }
        Tool::Skill(_) => events.push(Event::SkillLoaded(result.output)),
        Tool::Read(_) | Tool::Ask(_) | Tool::Other { .. } => {}
    }
}

fn ran(call: &str, script: &str, folder: &Path, result: &CallResult, events: &mut Vec<Event>) {
    let has_failed = match result.outcome {
        Outcome::Succeeded => Some(false),
        Outcome::Exited(_) => Some(true),
        Outcome::Interrupted | Outcome::Background | Outcome::Unknown => None,
        _ => return,
    };
    let (output, has_succeeded) = (&result.output, has_failed == Some(false));
    let checkpoints = Script::of(script);
    if !checkpoints.invocations.is_empty() {
        checkpoints.ran(call, output, has_succeeded, events);
    }
    let mut effects = Effects::of_script(script);
    events.extend(
        has_failed.into_iter().flat_map(|has_failed| effects.attempts(has_failed, || output.clone())),
    );
    if has_succeeded {
        effects.edits.iter_mut().for_each(|edit| edit.path = folder.join(&edit.path));
        effects.emit_events(|| output.clone(), events);
    }
    let whole = || (has_failed.is_some() && !result.is_cut).then(|| output.clone());
    let run = test_scripts::run_in(script, has_failed, output, whole);
    events.extend(run.map(|run| Event::Tested(Box::new(run.in_folder(folder)))));
    events.extend(progress::commits(script, has_succeeded, || output.clone()));
}
