//! The `verify` command, which prints its progress to standard error and then its result.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::output::Output;
use super::setup::require_consent;
use crate::config::EngineConfig;
use crate::domain::verification::{Freshness, Stage, TestCommand};
use crate::engine::oneshot;
use crate::protocol::verify::VerifyCommand;
use crate::report::Report;
use crate::text::escape::visible;
use crate::tui::verification_lines;

#[derive(Debug, Args)]
pub struct VerifyArguments {
    /// A live session's name, or the start of its id
    #[arg(required_unless_present = "repo")]
    session: Option<String>,
    /// Verify this working tree instead of a session
    #[arg(long, value_name = "DIR", conflicts_with_all = ["session", "yes", "choose"], requires = "base")]
    repo: Option<PathBuf>,
    /// The branch or commit that the change starts from
    #[arg(long, value_name = "REF", requires = "repo", conflicts_with = "session")]
    base: Option<String>,
    /// If the config has no test command, use the one that the session ran without asking
    #[arg(long)]
    yes: bool,
    /// Replace the remembered test command with the one that the session ran
    #[arg(long)]
    choose: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(config: EngineConfig, arguments: VerifyArguments, output: &Output<'_>) -> Result<ExitCode> {
    let VerifyArguments { session, repo, base, yes, choose, json } = arguments;
    let on_stage = &mut |stage: Stage| {
        if !json {
            output.progress_line(format!("{}…", stage.describe()));
        }
    };
    let accept = |command: &TestCommand| {
        let command = visible(&command.display()).into_owned();
        output.progress_line(format!(
            "The config has no test command for this project. The session ran: {command}"
        ));
        if yes {
            Ok(())
        } else {
            require_consent("Run it, and remember it for this project?", "nothing was run")
        }
    };
    let command = if choose { VerifyCommand::Offer } else { VerifyCommand::Start };
    let report = match repo.zip(base) {
        Some((folder, base)) => oneshot::verify::tree(config, &folder, base, on_stage)?,
        None => oneshot::verify::session(config, &session.unwrap_or_default(), command, accept, on_stage)?,
    };
    let printed = match json {
        true => output.json(&report.report()),
        false => output.lines(verification_lines(&report.verification, report.freshness)),
    };
    // A broken pipe counts as success, so it must not hide a fault.
    if report.verification.fault().is_some() || report.freshness == Freshness::Stale {
        return Ok(ExitCode::FAILURE);
    }
    printed.map(|()| ExitCode::SUCCESS)
}
