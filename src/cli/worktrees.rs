//! The `worktrees` and `clean` commands.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Subcommand;

use super::output::{Output, clipped_columns};
use super::setup::require_consent;
use crate::config::EngineConfig;
use crate::domain::worktree::{SessionUse, Worktree, WorktreeList};
use crate::engine::oneshot::command::CommandRunner;
use crate::engine::oneshot::worktrees;
use crate::hosts::oneshot::listing::{Listing, Topic};
use crate::protocol::worktrees::WorktreeCommand;
use crate::protocol::{Command, Outcome};
use crate::report::Report;
use crate::text::escape::visible;
use crate::text::units::{count, disk_size, tilde};

#[derive(Debug, Subcommand)]
pub enum WorktreeArguments {
    /// List the worktrees, with their session, state, changes and size
    Worktrees {
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Remove a worktree and its merged branch, if no work is lost
    Clean {
        /// The worktree's path, branch or folder name, or a session that runs in it
        #[arg(required_unless_present = "merged")]
        worktree: Option<PathBuf>,
        /// Remove every merged worktree in which no session runs
        #[arg(long, conflicts_with = "worktree")]
        merged: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

pub fn run(config: EngineConfig, arguments: WorktreeArguments, output: &Output<'_>) -> Result<()> {
    match arguments {
        WorktreeArguments::Worktrees { json: true } => output.json(&list(&config)?.report()),
        WorktreeArguments::Worktrees { json: false } => table(&list(&config)?, output),
        WorktreeArguments::Clean { worktree, yes, .. } => clean(config, worktree.as_deref(), yes, output),
    }
}

fn list(config: &EngineConfig) -> Result<WorktreeList> {
    let Listing { snapshot, rows } = Listing::everywhere(config, &Topic::Worktrees, |_| ())?;
    Ok(WorktreeList { worktrees: rows.worktrees, problems: snapshot.problems.clone() })
}

fn table(list: &WorktreeList, output: &Output<'_>) -> Result<()> {
    let row = |worktree: &Worktree| {
        let session = worktree.sessions.first().map(|session| match session.state {
            SessionUse::Ended => format!("(ended) {}", session.name),
            SessionUse::Busy | SessionUse::Idle => session.name.clone(),
        });
        // A shell would expand `~` to this machine's home, so a host's path is given in full for `clean`.
        let path = match &worktree.machine {
            machine if machine.is_local() => tilde(&worktree.path, &output.ui.user_home),
            machine => machine.qualify(&worktree.path.to_string_lossy()),
        };
        [
            path,
            worktree.branch.clone().unwrap_or_default(),
            session.unwrap_or_default(),
            worktree.commits.describe(),
            worktree.changes(),
            worktree.size.map(disk_size).unwrap_or_default(),
            if worktree.refusals().is_empty() { "yes" } else { "no" }.to_owned(),
        ]
    };
    let headings =
        ["WORKTREE", "BRANCH", "SESSION", "STATE", "CHANGES", "SIZE", "REMOVABLE"].map(str::to_owned);
    let rows: Vec<_> = [headings].into_iter().chain(list.worktrees.iter().map(row)).collect();
    match list.worktrees.is_empty() {
        true => output.line("The repositories of your sessions have no worktrees.")?,
        false => output.lines(clipped_columns(&rows, [usize::MAX, 32, 32, 20, 40, 10, 10]))?,
    }
    output.problems(&list.problems)
}

fn clean(config: EngineConfig, query: Option<&Path>, is_sure: bool, output: &Output<'_>) -> Result<()> {
    let proposal = worktrees::propose(config.clone(), query)?;
    output.lines(proposal.kept.iter().map(|line| visible(line).into_owned()))?;
    if proposal.removals.is_empty() {
        return output.line("No merged worktree can be removed.");
    }
    for worktree in &proposal.removals {
        let size = disk_size(worktree.size.unwrap_or_default());
        let title = format!("{} ({size})", tilde(&worktree.path, &output.ui.user_home));
        let heading = (!worktree.ignored.is_empty()).then(|| "These ignored files are deleted:".to_owned());
        let ignored = worktree.ignored.iter().map(|entry| format!("  {entry}"));
        let notes = worktree.consequences().into_iter().chain(heading).chain(ignored);
        let lines = [title].into_iter().chain(notes.map(|note| format!("  {note}")));
        output.lines(lines.map(|line| visible(&line).into_owned()))?;
    }
    if !is_sure {
        require_consent(
            &format!("Remove {}?", count(proposal.removals.len(), "worktree")),
            "nothing was removed",
        )?;
    }
    // The sessions are read again, because one may have started while the question was open.
    match CommandRunner::open(config)
        .perform(Command::Worktrees(WorktreeCommand::Clean(proposal.removals)))?
    {
        Outcome::Done(report) => output.lines(report.lines().map(str::to_owned)),
        _ => bail!("the engine did not report the removal"),
    }
}
