//! The commands that change a skill or add a principle.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::instructions::{apply, steps};
use super::output::Output;
use crate::engine::oneshot::instructions::InstructionsRunner;
use crate::protocol::upkeep::SkillAction;

#[derive(Debug, Subcommand)]
pub enum Upkeep {
    /// Delete, rename, disable or enable a skill
    Skill {
        #[command(subcommand)]
        command: SkillCommand,
        /// Show the change, and stop
        #[arg(long, global = true)]
        dry_run: bool,
    },
    /// Add a principle to a section of an instruction file
    Add {
        /// The instruction file
        file: PathBuf,
        /// The section's heading, which is created if it is missing. If it is not unique, add its parent: "Testing > Style"
        #[arg(long, value_name = "HEADING", allow_hyphen_values = true)]
        section: String,
        /// The principle, which becomes a list item
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Show the change, and stop
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Debug, Subcommand)]
pub enum SkillCommand {
    /// Delete a skill's folder, and every agent's link to it
    Delete(SkillPath),
    /// Change a skill's folder, its frontmatter, its links and the pointers to it
    Rename {
        #[command(flatten)]
        skill: SkillPath,
        /// The new name, in lowercase letters, digits and hyphens
        name: String,
    },
    /// Keep every agent from listing a skill
    Disable(SkillPath),
    /// Let the agents list a disabled skill again
    Enable(SkillPath),
}

#[derive(Debug, Args)]
pub struct SkillPath {
    /// The skill's folder or its SKILL.md, or a command's file
    path: PathBuf,
}

pub fn run(runner: &mut InstructionsRunner, command: Upkeep, output: &Output<'_>) -> Result<()> {
    let (preview, dry_run) = match command {
        Upkeep::Add { file, section, text, dry_run } => {
            (runner.plan_principle(&file, &section, &text)?, dry_run)
        }
        Upkeep::Skill { command, dry_run } => {
            let (skill, action) = match command {
                SkillCommand::Delete(skill) => (skill, SkillAction::Delete),
                SkillCommand::Rename { skill, name } => (skill, SkillAction::Rename(name)),
                SkillCommand::Disable(skill) => (skill, SkillAction::Disable),
                SkillCommand::Enable(skill) => (skill, SkillAction::Enable),
            };
            (runner.plan_skill_change(&skill.path, action)?, dry_run)
        }
    };
    output.lines(steps(preview.shown(), dry_run, &output.ui.user_home).into_iter().chain(preview.notes))?;
    if dry_run { Ok(()) } else { apply(runner, &preview.changeset, output) }
}
