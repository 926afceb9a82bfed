//! The `rename`, `resume`, `adopt`, `history` and `usage` commands.

use std::io::Write;

use anyhow::{Error, Result, anyhow, bail, ensure};
use chrono::Local;

use super::inbox::print_reply;
use super::output::{Output, clipped_columns, show_progress};
use super::setup::require_consent;
use crate::config::EngineConfig;
use crate::domain::history::PastSession;
use crate::domain::inbox::answer::Message;
use crate::domain::launch::RestartProposal;
use crate::domain::new_session::SessionName;
use crate::domain::problem::Problem;
use crate::engine::oneshot::command::CommandRunner;
use crate::engine::oneshot::history::{self, HistoryRunner};
use crate::hosts::oneshot::listing::{Listing, Topic};
use crate::protocol::{Command, Outcome};
use crate::report;
use crate::system::clock;
use crate::text::escape::visible;
use crate::text::units::count;
use crate::tui::usage;

pub fn rename(engine_config: EngineConfig, session: &str, name: &str, output: &Output<'_>) -> Result<()> {
    let name = SessionName::new(name).map_err(Error::msg)?;
    let runner = CommandRunner::open(engine_config.clone());
    let session = runner.session(session)?;
    print_reply(runner.perform(Command::Rename { session, name }), &engine_config, output)
}

pub(super) fn perform(command: Command, engine_config: &EngineConfig, output: &Output<'_>) -> Result<()> {
    print_reply(CommandRunner::open(engine_config.clone()).perform(command), engine_config, output)
}

/// Launches without asking, as scripts use this. The command goes to standard error, so the output stays one line.
pub fn accept(proposal: RestartProposal, engine_config: &EngineConfig, output: &Output<'_>) -> Result<()> {
    for line in [format!("Running {}", proposal.command)].iter().chain(&proposal.notes) {
        writeln!(std::io::stderr(), "{}", visible(line))?;
    }
    perform(Command::Launch(proposal.launch), engine_config, output)
}

pub fn adopt(
    engine_config: EngineConfig,
    session: &str,
    message: Option<String>,
    is_sure: bool,
    output: &Output<'_>,
) -> Result<()> {
    let reply = message.as_deref().map(Message::words).transpose().map_err(Error::msg)?;
    let runner = CommandRunner::open(engine_config.clone());
    let session = runner.session(session)?;
    let Outcome::Proposed(proposals) = runner.perform(Command::Adopt { session, reply })? else {
        bail!("the engine proposed nothing");
    };
    for RestartProposal { command, notes, launch, .. } in proposals {
        for line in notes.iter().chain([&command]) {
            writeln!(std::io::stderr(), "{}", visible(line))?;
        }
        if !is_sure {
            require_consent("Adopt it?", "the session was not adopted")?;
        }
        perform(Command::Launch(launch), &engine_config, output).map_err(|error| match &message {
            Some(text) => anyhow!("{error:#}\nYour message was: {text}"),
            None => error,
        })?;
    }
    Ok(())
}

/// If `session` is `None`, resumes all lost sessions.
pub fn resume(engine_config: EngineConfig, session: Option<String>, output: &Output<'_>) -> Result<()> {
    let resume = |past: &PastSession| perform(Command::Resume(vec![past.clone()]), &engine_config, output);
    if let Some(query) = session {
        return resume(&*HistoryRunner::open(engine_config.clone(), show_progress)?.named(&query)?);
    }
    let lost = history::lost(engine_config.clone());
    let mut faults = Vec::new();
    for past in &lost {
        if let Err(error) = resume(past) {
            faults.push(Problem::new(&past.transcript, format!("{}: {error:#}", past.title)));
        }
    }
    output.lines(lost.is_empty().then(|| "No session was lost.".to_owned()))?;
    output.problems(&faults)?;
    ensure!(faults.is_empty(), "{} could not be resumed", count(faults.len(), "session"));
    Ok(())
}

pub fn history(engine_config: EngineConfig, query: &str, json: bool, output: &Output<'_>) -> Result<()> {
    let topic = Topic::History { words: query.to_owned(), has_reports: json };
    let Listing { snapshot, rows } = Listing::everywhere(&engine_config, &topic, show_progress)?;
    if json {
        let sessions = rows.past.into_iter().filter_map(|row| row.report).collect();
        return output.json(&report::history(sessions, &snapshot));
    }
    let row = |past: &PastSession| {
        let when = past.last.map(|last| last.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string());
        let mark = if snapshot.lost.iter().any(|one| one.key == past.key) { "(lost) " } else { "" };
        [
            past.key.machine().qualify(&past.key.id),
            when.unwrap_or_default(),
            past.key.home.agent.name().to_owned(),
            past.place.project(),
            past.place.branch.clone().unwrap_or_default(),
            format!("{mark}{}", past.title),
        ]
    };
    let rows: Vec<_> = rows.past.iter().map(|own| row(&own.session)).collect();
    output.lines(clipped_columns(&rows, [usize::MAX, usize::MAX, usize::MAX, 24, 24, 80]))?;
    match (rows.is_empty(), query) {
        (true, "") => output.line("There are no past sessions.")?,
        (true, _) => output.line("No past session has all those words.")?,
        (false, _) => {}
    }
    output.problems(&snapshot.problems)
}

pub fn usage(engine_config: EngineConfig, json: bool, output: &Output<'_>) -> Result<()> {
    let Listing { snapshot, rows } = Listing::everywhere(&engine_config, &Topic::Usage, show_progress)?;
    if json {
        return output.json(&report::usage(&snapshot, &rows.spending, clock::now()));
    }
    output.lines(usage::lines(&snapshot, &rows.spending, clock::local_now()))?;
    output.problems(&snapshot.problems)
}
