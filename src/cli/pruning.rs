//! The commands `instructions plan`, `undo` and `redo`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;

use super::instructions::{HOW_TO_UNDO, steps};
use super::output::{Output, show_progress};
use crate::engine::oneshot::instructions::InstructionsRunner;
use crate::engine::oneshot::pruning::Direction;
use crate::instructions::pruning::{Plan, PlannedMove};
use crate::report::Report;
use crate::text::units::thousands;
use crate::tui::plan_wording;

#[derive(Debug, Args)]
pub struct PlanOptions {
    /// The instruction file, or a skill's SKILL.md
    file: PathBuf,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Also print the change to each file
    #[arg(long, conflicts_with = "json")]
    diff: bool,
    /// Make the moves, as one change
    #[arg(long)]
    apply: bool,
}

#[derive(Debug, Args)]
pub struct HistoryOptions {
    /// Consider only the changes to this file
    file: Option<PathBuf>,
    /// Show the change, and stop
    #[arg(long)]
    dry_run: bool,
}

pub fn plan(runner: &mut InstructionsRunner, options: PlanOptions, output: &Output<'_>) -> Result<()> {
    // Without the index, the plan only lacks its evidence.
    let _ = runner.count_uses(show_progress);
    let (plan, home) = (runner.plan_pruning(&options.file)?, &output.ui.user_home);
    if let Some(problem) = &plan.problem {
        bail!("{problem}");
    }
    let has_moves = plan.chosen().next().is_some();
    let made = (options.apply && has_moves).then(|| runner.make(&plan.changeset)).transpose()?;
    if options.json {
        let mut document = serde_json::json!(plan.report());
        document["applied"] = made.is_some().into();
        return output.json(&document);
    }
    output.lines(describe(&plan, home))?;
    if options.diff {
        output.lines(steps(&plan.changeset, true, home))?;
    }
    match made {
        Some(report) => output.lines([report, HOW_TO_UNDO.to_owned()]),
        None if has_moves => {
            output.line("Nothing has changed. --diff shows the change, and --apply makes it.")
        }
        None => Ok(()),
    }
}

fn describe(plan: &Plan, home: &Path) -> Vec<String> {
    let row = |planned: &PlannedMove| {
        let first = format!("{:>8}  {}", thousands(planned.chars), planned.title);
        let rest = [plan_wording::destination(planned), planned.why.clone()]
            .into_iter()
            .chain(plan_wording::description(planned));
        [first].into_iter().chain(rest.map(|line| format!("          {line}"))).collect::<Vec<_>>()
    };
    let stays =
        plan.staying().map(|part| format!("{:>8}  {} ({})", thousands(part.chars), part.title, part.why));
    let mut lines = vec![plan_wording::summary(plan, &crate::text::units::tilde(&plan.source.path, home))];
    if plan.chosen().next().is_some() || !plan.reaches_target() {
        lines.push(String::new());
        lines.extend(plan.chosen().flat_map(row));
        lines.extend([String::new(), "Stays:".to_owned()].into_iter().chain(stays).chain([String::new()]));
    }
    lines.extend(plan.notes.iter().cloned());
    lines
}

pub fn step_history(
    runner: &mut InstructionsRunner,
    direction: Direction,
    options: HistoryOptions,
    output: &Output<'_>,
) -> Result<()> {
    let file = options.file.as_deref();
    let changeset = runner.next_in_history(direction, file)?;
    let report = match options.dry_run {
        true => format!("Would {}: {}.", direction.verb(), changeset.label),
        false => runner.step_history(direction, file)?,
    };
    output.lines([report].into_iter().chain(steps(&changeset, options.dry_run, &output.ui.user_home)))
}
