//! What each item adds to a conversation.

use std::borrow::Cow;

use itertools::Itertools;

use super::{CallResult, Item, Tool, ToolCall, hunks, plan_text, questions_label, subject};
use crate::agents::command_effects::patch_sections;
use crate::agents::conversation::{common_steps, delegation, relative, task_list};
use crate::domain::conversation::builder::{CallUpdate, Step};
use crate::domain::conversation::{Call, CallKind, Content, FileDiff, Outcome, SubagentRef};
use crate::domain::session::event::Event;
use crate::text::diff;

pub fn add(item: Item, folder: &str, steps: &mut Vec<Step>) {
    match item {
        Item::Event(Event::Prompt(text)) => {
            steps.extend([Step::EndTurn(Outcome::NoResult), Step::Add(Content::Prompt(text.into()))])
        }
        Item::Event(Event::Said(text)) => steps.push(Step::Add(Content::Reply(text.into()))),
        Item::Event(event @ (Event::TurnEnded(_) | Event::Compacted(_))) => {
            steps.extend(common_steps(&event))
        }
        Item::Event(_) => {}
        Item::Began(call) => begin(call, folder, steps),
        Item::Ended(call, result) => steps.push(end(call, result, folder)),
    }
}

fn begin(ToolCall { id, tool, .. }: ToolCall, folder: &str, steps: &mut Vec<Step>) {
    let change = |name: &str, diffs: Vec<FileDiff>| {
        let paths = diffs.iter().map(|diff| &diff.path).join(", ");
        Call { diffs, ..Call::tool(name, &paths) }
    };
    let call = match tool {
        Tool::Shell { script, .. } => Call::command(script),
        Tool::Write { path, content } => {
            change("Write", vec![FileDiff::whole(relative(&path, folder), '+', &content)])
        }
        Tool::Edit { path, old, new } => {
            let lines = diff::passage(&format!("{old}\n"), &format!("{new}\n"));
            change("Edit", vec![FileDiff::new(relative(&path, folder), lines)])
        }
        Tool::Patch(patch) => {
            let placed = |(_, diff): (_, FileDiff)| FileDiff { path: relative(&diff.path, folder), ..diff };
            change("Edit", patched_files(&patch).map(placed).collect())
        }
        Tool::Read(path) => Call::tool("Read", &relative(&path, folder)),
        Tool::Ask(questions) => {
            Call { kind: CallKind::Report, ..Call::tool("Ask", &questions_label(&questions)) }
        }
        Tool::Tasks(tasks) => {
            task_list(tasks.into_iter().map(|(title, status)| (Cow::from(title), Cow::from(status))))
        }
        Tool::Subagent { label, prompt, id: own, .. } => {
            let subagent = Some(SubagentRef { call: id.clone(), id: own, began: None });
            Call { subagent, ..delegation(&id, &label, prompt) }
        }
        Tool::Skill(name) => Call::tool("Skill", &name),
        Tool::EnterPlanMode => Call::tool("Enter", "plan mode"),
        Tool::Plan(file) => {
            steps.push(Step::Add(Content::Reply(plan_text(&file).into())));
            Call::tool("Ask", "to approve the plan")
        }
        Tool::Other { name, arguments } => {
            let lines = arguments.iter().filter(|_| arguments.len() > 1);
            let input: String = lines.map(|(name, value)| format!("{name}: {value}\n")).collect();
            Call { input: input.into(), ..Call::tool(&name, subject(&arguments)) }
        }
    };
    steps.push(Step::begin(&id, call));
}

fn end(ToolCall { id, tool, .. }: ToolCall, result: CallResult, folder: &str) -> Step {
    let mut update = CallUpdate::ended(result.outcome, result.output);
    update.subagent = result.subagent.map(|own| SubagentRef { call: id.clone(), id: Some(own), began: None });
    match tool {
        _ if result.outcome != Outcome::Succeeded => {}
        // The diff or the list says all that the result does.
        Tool::Write { path, .. } | Tool::Edit { path, .. } => {
            update.output.clear();
            update.diffs.extend(result.diff.map(|diff| FileDiff::new(relative(&path, folder), hunks(&diff))));
        }
        Tool::Patch(_) | Tool::Tasks(_) => update.output.clear(),
        _ => {}
    }
    Step::Update(id, update)
}

/// Each file of a patch, with its verb: `Add`, `Update` or `Delete`.
pub fn patched_files(patch: &str) -> impl Iterator<Item = (&str, FileDiff)> {
    patch_sections(patch)
        .map(|(verb, path, body)| (verb, FileDiff::new(path.to_owned(), format!("{body}\n"))))
}
