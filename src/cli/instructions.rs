//! The `instructions` commands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::arguments::Instructions;
use super::output::{Output, columns, show_progress};
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::identity::Agent;
use crate::engine::oneshot::instructions::InstructionsRunner;
use crate::instructions::changeset::PathState;
use crate::instructions::line_endings::plain;
use crate::instructions::stack::{Layer, Skill, Stack};
use crate::instructions::warnings::Warning;
use crate::protocol::instructions::{Destination, Preview};
use crate::report::Report;
use crate::system::clock;
use crate::text::diff;
use crate::text::units::{thousands, tilde};
use crate::tui::wording;

pub fn run(engine_config: EngineConfig, command: Instructions, output: &Output<'_>) -> Result<ExitCode> {
    let mut runner = InstructionsRunner::open(engine_config);
    match command {
        Instructions::List { folder, agent, json } => {
            let since = runner.count_uses(agent, show_progress)?;
            let stack = runner.stack(agent, &folder)?;
            if json { output.json(&document(&stack, since))? } else { list(&stack, since, output)? }
        }
        Instructions::Check { folders, agent } => return check(&runner, agent, &folders, output),
        Instructions::Extract { file, section, skill, description, pointer, dry_run } => {
            let to = Destination::NewSkill { name: skill, description };
            let preview = runner.plan_extraction(&file, &section, to, pointer)?;
            output.lines(describe(&preview, dry_run, &output.ui.user_home))?;
            if !dry_run {
                output.line(runner.make(&preview.changeset)?)?;
                output.line("`ostler instructions undo` reverts this change.")?;
            }
        }
        Instructions::Undo { file } => output.line(runner.undo(file.as_deref())?)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn document(stack: &Stack, since: Option<Time>) -> serde_json::Value {
    let mut document = json!(stack.report());
    document["uses_since"] = json!(since.report());
    document
}

fn list(stack: &Stack, since: Option<Time>, output: &Output<'_>) -> Result<()> {
    let home = &output.ui.user_home;
    let layer = |layer: &Layer| {
        let target =
            layer.source.link_target().map_or(String::new(), |to| format!(" -> {}", tilde(to, home)));
        let import = if layer.depth > 0 { format!("{}@", "  ".repeat(layer.depth)) } else { String::new() };
        let path = format!("{import}{}{target}", tilde(&layer.source.path, home));
        let size = format!("{:>10}", thousands(layer.source.chars()));
        [layer.scope.name().to_owned(), size, path, layer.load.reason().unwrap_or_default()]
    };
    let skill = |skill: &Skill| {
        let uses = skill.uses.unwrap_or_default();
        let last = wording::last_use(uses, clock::now());
        let [listed, size] = [skill.listed, skill.source.chars()].map(thousands);
        let figures = format!("{listed:>6}  {size:>10}  {:>4}", uses.count);
        let reason = skill.load.reason().unwrap_or_default();
        [skill.name.clone(), skill.scope.name().to_owned(), figures, last, reason]
    };
    let (folder, product) = (tilde(&stack.folder, home), stack.agent.product());
    let mut lines =
        vec![format!("{folder}, as {product} loads it: {}", wording::weight(stack)), String::new()];
    let headings = ["LAYER", "CHARACTERS", "FILE", ""].map(str::to_owned);
    lines.extend(columns([headings].into_iter().chain(stack.files.iter().map(layer))));
    if !stack.skills.is_empty() {
        let headings = ["SKILL", "SCOPE", "LISTED   ON DEMAND  USES", "LAST", ""].map(str::to_owned);
        lines.push(String::new());
        lines.extend(columns([headings].into_iter().chain(stack.skills.iter().map(skill))));
        lines.push(wording::period(since));
    }
    lines.extend((!stack.warnings.is_empty()).then(String::new));
    output.lines(lines.into_iter().chain(stack.warnings.iter().map(|one| warning(one, home))))?;
    output.problems(&stack.problems)
}

fn warning(warning: &Warning, home: &Path) -> String {
    let line = warning.line.map(|line| format!(":{line}")).unwrap_or_default();
    let level = if warning.hint { "hint" } else { "warning" };
    format!("{}{line}: {level}: {} [{}]", tilde(&warning.path, home), warning.message, warning.code)
}

/// An unreadable file also fails the check, because its contents are unknown.
fn check(
    runner: &InstructionsRunner,
    agent: Agent,
    folders: &[PathBuf],
    output: &Output<'_>,
) -> Result<ExitCode> {
    let (mut said, mut fails) = (BTreeSet::new(), false);
    for folder in folders {
        let stack = runner.stack(agent, folder)?;
        fails |= !stack.problems.is_empty() || stack.warnings.iter().any(|warning| !warning.hint);
        let lines = stack.warnings.iter().map(|one| warning(one, &output.ui.user_home));
        output.lines(lines.filter(|line| said.insert(line.clone())))?;
        output.problems(&stack.problems)?;
    }
    Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn describe(preview: &Preview, with_diffs: bool, home: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for step in preview.changeset.steps.iter().filter(|step| step.after != PathState::Folder) {
        lines.push(wording::step_of_change(step, home));
        if with_diffs {
            let diff = diff::unified(&plain(step.before.text()), &plain(step.after.text()));
            lines.extend(diff.lines().map(str::to_owned));
        }
    }
    lines.push(wording::saving(preview));
    lines.extend(preview.notes.iter().cloned());
    lines
}
