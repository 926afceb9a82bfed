//! The `instructions` commands.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::arguments::Instructions;
use super::output::{Output, columns, show_progress};
use super::pruning;
use crate::config::EngineConfig;
use crate::domain::problem::Problem;
use crate::engine::oneshot::instructions::{InstructionsRunner, check_projects};
use crate::engine::oneshot::pruning::Direction;
use crate::instructions::changeset::{Changeset, PathState};
use crate::instructions::line_endings::plain;
use crate::instructions::projects::{GROWTH_DAYS, ProjectSize, Survey, installed};
use crate::instructions::stack::{Layer, Skill, Stack};
use crate::instructions::warnings::Warning;
use crate::protocol::instructions::{Destination, Preview};
use crate::report::Report;
use crate::system::clock;
use crate::text::diff;
use crate::text::units::{thousands, tilde};
use crate::tui::wording;

pub const HOW_TO_UNDO: &str = "`ostler instructions undo` reverts this change.";

pub fn run(engine_config: EngineConfig, command: Instructions, output: &Output<'_>) -> Result<ExitCode> {
    // This needs no session and no store, so a commit hook does not wait for them.
    if let Instructions::Check { folders, project: true, .. } = &command {
        let (warnings, problems) = check_projects(&engine_config, folders)?;
        return verdict(&warnings, &problems, output);
    }
    let mut runner = InstructionsRunner::open(engine_config);
    match command {
        Instructions::List { folder, agent, json, wait } => {
            if wait {
                runner.count_uses(show_progress)?
            } else {
                runner.start_counting_uses(show_progress)?
            }
            let stack = runner.stack(agent, &folder)?;
            if json { output.json(&document(&stack, &runner))? } else { list(&stack, &runner, output)? }
        }
        Instructions::Check { folders, agent, .. } => {
            let stacks: Vec<Stack> =
                folders.iter().map(|folder| runner.stack(agent, folder)).try_collect()?;
            let (warnings, problems): (Vec<_>, Vec<_>) =
                stacks.into_iter().map(|stack| (stack.warnings, stack.problems)).unzip();
            return verdict(&warnings.concat(), &problems.concat(), output);
        }
        Instructions::Projects { json } => {
            let survey = runner.projects(show_progress);
            if json { output.json(&survey.report())? } else { list_projects(&survey, output)? }
        }
        Instructions::Extract { file, section, skill, description, pointer, dry_run } => {
            let to = Destination::NewSkill { name: skill, description };
            let preview = runner.plan_extraction(&file, &section, to, pointer)?;
            output.lines(describe(&preview, dry_run, &output.ui.user_home))?;
            if !dry_run {
                apply(&mut runner, &preview.changeset, output)?;
            }
        }
        Instructions::Upkeep(command) => super::upkeep::run(&mut runner, command, output)?,
        Instructions::Undo(options) => pruning::step_history(&mut runner, Direction::Undo, options, output)?,
        Instructions::Redo(options) => pruning::step_history(&mut runner, Direction::Redo, options, output)?,
        Instructions::Plan(options) => pruning::plan(&mut runner, options, output)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn document(stack: &Stack, runner: &InstructionsRunner) -> serde_json::Value {
    let mut document = json!(stack.report());
    document["uses_since"] = json!(runner.uses_since(stack.agent).report());
    document["is_counting_uses"] = json!(!runner.has_counted_uses());
    document
}

fn list(stack: &Stack, runner: &InstructionsRunner, output: &Output<'_>) -> Result<()> {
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
        let uses = skill.uses.map_or_else(|| "…".to_owned(), |uses| uses.count.to_string());
        let last = skill.uses.map(|uses| wording::last_use(uses, clock::now())).unwrap_or_default();
        let [listed, size] = [skill.listed, skill.source.chars()].map(thousands);
        let figures = format!("{listed:>6}  {size:>10}  {uses:>4}");
        let reason = skill.load.reason().unwrap_or_default();
        [skill.name.clone(), skill.scope.name().to_owned(), figures, last, reason]
    };
    let (folder, product) = (tilde(&stack.folder, home), stack.agent.product());
    let mut lines =
        vec![format!("{folder}, as {product} loads it: {}", wording::total_size(stack)), String::new()];
    let headings = ["LAYER", "CHARACTERS", "FILE", ""].map(str::to_owned);
    lines.extend(columns([headings].into_iter().chain(stack.files.iter().map(layer))));
    if !stack.skills.is_empty() {
        let headings = ["SKILL", "SCOPE", "LISTED   ON DEMAND  USES", "LAST", ""].map(str::to_owned);
        lines.push(String::new());
        lines.extend(columns([headings].into_iter().chain(stack.skills.iter().map(skill))));
        lines.push(match runner.has_counted_uses() {
            true => wording::period(runner.uses_since(stack.agent)),
            false => format!("{} Run this again later, or add --wait.", wording::COUNTING),
        });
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
fn verdict(warnings: &[Warning], problems: &[Problem], output: &Output<'_>) -> Result<ExitCode> {
    output.lines(warnings.iter().map(|one| warning(one, &output.ui.user_home)).unique())?;
    output.problems(problems)?;
    let passes = problems.is_empty() && warnings.iter().all(|warning| warning.hint);
    Ok(if passes { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn list_projects(survey: &Survey, output: &Output<'_>) -> Result<()> {
    let home = &output.ui.user_home;
    let of_projects = survey.projects.iter().map(|project| (Some(&*project.folder), &project.sizes));
    let rows = [(None, &survey.global)].into_iter().chain(of_projects).flat_map(|(folder, sizes)| {
        let row = move |size: &ProjectSize| {
            let worst = size
                .excesses
                .first()
                .map(|worst| wording::excess(worst, &wording::path_in(&worst.path, folder, home)));
            let more =
                (size.excesses.len() > 1).then(|| format!("; {} more over a limit", size.excesses.len() - 1));
            [
                folder.map_or_else(|| wording::GLOBAL.to_owned(), |folder| tilde(folder, home)),
                size.agent.name().to_owned(),
                format!("{:>10}", wording::own_size(size)),
                format!("{:>8}", wording::growth(size.growth)),
                worst.into_iter().chain(more).collect(),
            ]
        };
        // A project gets a line for each agent that loads something of it, or one line if none does.
        let loading = installed(sizes).filter(|size| size.files + size.skills > 0).collect_vec();
        if loading.is_empty() {
            installed(sizes).take(1).map(row).collect_vec()
        } else {
            loading.into_iter().map(row).collect()
        }
    });
    let headings =
        ["PROJECT", "AGENT", "CHARACTERS", &format!("{GROWTH_DAYS:>3} DAYS"), ""].map(str::to_owned);
    output.lines(columns([headings].into_iter().chain(rows)))?;
    if survey.projects.is_empty() {
        output.line("No projects are known yet. Start a session in one, or set `roots` in the config.")?;
    }
    output.problems(&survey.all_problems())
}

pub fn apply(runner: &mut InstructionsRunner, changeset: &Changeset, output: &Output<'_>) -> Result<()> {
    output.line(runner.make(changeset)?)?;
    output.line(HOW_TO_UNDO)
}

pub fn steps(changeset: &Changeset, with_diffs: bool, home: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for step in changeset.steps.iter().filter(|step| step.after != PathState::Folder) {
        lines.push(wording::step_of_change(step, home));
        if with_diffs {
            let diff = diff::unified(&plain(step.before.text()), &plain(step.after.text()));
            lines.extend(diff.lines().map(str::to_owned));
        }
    }
    lines
}

fn describe(preview: &Preview, with_diffs: bool, home: &Path) -> Vec<String> {
    let mut lines = steps(&preview.changeset, with_diffs, home);
    lines.push(wording::saving(preview));
    lines.extend(preview.notes.iter().cloned());
    lines
}
