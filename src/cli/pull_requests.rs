//! The `pr` and `merge` commands.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use itertools::Itertools;

use super::inbox::print_reply;
use super::output::Output;
use super::setup::require_consent;
use crate::config::EngineConfig;
use crate::domain::pull_request::merge_checklist::{Item, Weight};
use crate::domain::pull_request::{MergeMethod, PullRequest};
use crate::engine::oneshot::command::CommandRunner;
use crate::engine::oneshot::{self, pull_requests};
use crate::protocol::Command;
use crate::protocol::pull_requests::{Merge, PullCommand};
use crate::report::Report;
use crate::tui::pull_request_lines;

const SESSION: &str = "A session's name, or the start of its id";

#[derive(Debug, Subcommand)]
pub enum PullRequestCommand {
    /// Show a session's pull request, with its checks and comments
    Pr {
        #[arg(help = SESSION)]
        session: String,
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Merge a session's pull request, after showing its checklist
    Merge {
        #[arg(help = SESSION)]
        session: String,
        /// squash, merge or rebase. The default is your usual one among those that the repository allows
        #[arg(long)]
        method: Option<MergeMethod>,
        /// Merge although a check has failed or still runs, changes are requested, or commits are not pushed
        #[arg(long)]
        anyway: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

pub fn run(config: EngineConfig, command: PullRequestCommand, output: &Output<'_>) -> Result<()> {
    match command {
        PullRequestCommand::Pr { session, json } => {
            let (_, pull) = pull_requests::fetch(config, &session)?;
            if json { output.json(&pull.report()) } else { output.lines(pull_request_lines(&pull)) }
        }
        PullRequestCommand::Merge { session, method, anyway, yes } => {
            let (session, pull) = pull_requests::fetch(config.clone(), &session)?;
            if pull.is_merged() {
                return output.line(format!(
                    "#{} was merged already, at commit {}",
                    pull.number,
                    pull.short_head()
                ));
            }
            // The session's own checklist only informs, so the merge does not depend on reading it.
            let transcript = session.transcript.as_deref().unwrap_or(Path::new(&session.key.id));
            let checks = oneshot::evidence(config.clone(), transcript)
                .map(|found| found.checklist)
                .unwrap_or_default();
            let items = pull.checklist().into_iter().chain(Item::of_session(&checks));
            output.line(format!("#{} {}", pull.number, pull.title))?;
            output.lines(items.map(|item| format!("  {}", item.line())))?;
            let method = choose_method(&pull, method, anyway)?;
            output.line(format!("{}.", pull.merge_plan()))?;
            if !yes {
                require_consent(
                    &format!("{}?", method.describe()),
                    &format!("#{} was not merged", pull.number),
                )?;
            }
            let merge = Merge { session: session.key, shown: Arc::new(pull), method };
            let reply =
                CommandRunner::open(config.clone()).perform(Command::PullRequest(PullCommand::Merge(merge)));
            print_reply(reply, &config, output)
        }
    }
}

/// Fails if the checklist does not allow the merge.
fn choose_method(
    pull: &PullRequest,
    wanted: Option<MergeMethod>,
    ignores_warnings: bool,
) -> Result<MergeMethod> {
    let number = pull.number;
    if let Some(obstacles) = pull.reasons(Weight::Obstacle) {
        bail!("#{number} was not merged. {obstacles}");
    }
    if let Some(warnings) = pull.reasons(Weight::Warning).filter(|_| !ignores_warnings) {
        bail!("#{number} was not merged. {warnings}; to merge it all the same, pass --anyway");
    }
    let method = wanted.or(pull.methods.first().copied()).context("the repository allows no merge method")?;
    let allowed = pull.methods.iter().map(|method| method.name()).join(", ");
    ensure!(
        pull.methods.contains(&method),
        "the repository does not allow {}; use one of: {allowed}",
        method.name()
    );
    Ok(method)
}
