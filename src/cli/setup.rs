//! The `setup` and `doctor` commands.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::arguments::Setup;
use super::output::{Output, columns};
use crate::agents::{plugin, vendor};
use crate::config::EngineConfig;
use crate::domain::inbox::answer::Message;
use crate::engine::oneshot;
use crate::engine::oneshot::command::CommandRunner;
use crate::protocol::Command;
use crate::setup::doctor::{self, Diagnosis, DoctorCheck};
use crate::setup::{self, SetupChange};
use crate::text::units::{count, tilde};

pub fn run(engine_config: &EngineConfig, options: &Setup, output: &Output<'_>) -> Result<()> {
    let mut changes = match options.agent {
        Some(agent) => setup::for_agent(engine_config, agent, options.remove)?,
        None if options.remove => setup::removal(engine_config)?,
        None => [setup::installation(engine_config)?, setup::plugins::upgrades(engine_config)].concat(),
    };
    let plugin = options.agent.filter(|_| !options.remove).and_then(|agent| match vendor(agent).setup() {
        plugin::Setup::OnRequest(plugin) => Some((agent, plugin)),
        _ => None,
    });
    if options.quota {
        changes.extend(setup::quota::installation(engine_config)?);
    }
    if changes.is_empty() {
        output.line(if options.remove { "Nothing is set up." } else { "Everything is set up already." })?;
    } else {
        output.line("This will:")?;
        output.lines(changes.iter().flat_map(|change| describe(change, engine_config, options.dry_run)))?;
        output.lines(plugin.map(|(_, plugin)| plugin.drawback.to_owned()))?;
        if options.dry_run {
            return Ok(());
        }
        if !options.yes {
            require_consent("Go ahead?", "nothing was changed")?;
        }
        setup::apply(&changes, &engine_config.user_home)?;
        output.line("Done.")?;
    }
    match options {
        Setup { agent: Some(_), .. } => output.lines(plugin.map(|(agent, _)| {
            format!("{} loads the plugin when it starts, so restart its running sessions.", agent.product())
        })),
        Setup { remove: true, .. } if engine_config.state.exists() => output.lines([format!(
            "Your answers, drafts and undo copies are still in {}. The agents do not need it.",
            tilde(&engine_config.state, &engine_config.user_home)
        )]),
        Setup { remove: false, dry_run: false, .. } => {
            output.lines(setup::plugins::offers(engine_config))?;
            output.lines(super::init::advice())?;
            offer_reload(engine_config, !options.yes, output)
        }
        _ => Ok(()),
    }
}

fn describe(change: &SetupChange, engine_config: &EngineConfig, with_text: bool) -> Vec<String> {
    let text = match change {
        SetupChange::Write { text, .. } if with_text => text,
        SetupChange::Edit { before, after, .. } if with_text => &crate::text::diff::bare(before, after),
        _ => "",
    };
    let heading = format!("  {}", change.describe(&engine_config.user_home));
    [heading].into_iter().chain(text.lines().map(|line| format!("      {line}"))).collect()
}

/// Fails with `refusal` unless the user says yes.
pub fn require_consent(question: &str, refusal: &str) -> Result<()> {
    if let Some(is_given) = super::serve::ask_caller(question) {
        ensure!(is_given?, "{refusal}");
        return Ok(());
    }
    ensure!(io::stdin().is_terminal(), "{refusal}; with no terminal to ask in, pass --yes");
    ensure!(confirm(question)?, "{refusal}");
    Ok(())
}

pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stdout(), "{question} [y/N] ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

/// `--yes` approves only the listed file changes. It does not allow typing into sessions.
fn offer_reload(engine_config: &EngineConfig, may_ask: bool, output: &Output<'_>) -> Result<()> {
    let snapshot = oneshot::survey(engine_config.clone());
    let early: Vec<_> = snapshot.sessions.iter().filter(|session| session.watch_only).collect();
    let Some(reload) = early.first().map(|session| session.key.home.agent.reload_command()) else {
        return Ok(());
    };
    let names: Vec<&str> = early.iter().map(|session| session.name.as_str()).collect();
    output.line(format!("Watch-only until {reload}, as they began before setup: {}.", names.join(", ")))?;
    let question = format!("Send it to {}?", count(early.len(), "session"));
    if !(may_ask && io::stdin().is_terminal() && confirm(&question)?) {
        return Ok(());
    }
    for session in early {
        let message =
            Message::command(session.key.home.agent.reload_command()).map_err(anyhow::Error::msg)?;
        let send = Command::Send { session: session.key.clone(), message };
        let reply = CommandRunner::open(engine_config.clone()).perform(send);
        let report = reply.map_or_else(|failure| failure.to_string(), |_| "sent".to_owned());
        output.line(format!("  {}: {report}", session.name))?;
    }
    Ok(())
}

pub fn doctor(engine_config: &EngineConfig, output: &Output<'_>) -> Result<ExitCode> {
    let mut checks = doctor::examine(engine_config, &oneshot::survey(engine_config.clone()));
    checks.extend(crate::hosts::doctor::examine(&engine_config.hosts));
    let rows = |check: &DoctorCheck| {
        let (word, remedy) = match &check.verdict {
            Diagnosis::Passed => ("ok", None),
            Diagnosis::Limited(remedy) => ("note", Some(remedy)),
            Diagnosis::Broken(remedy) => ("FAIL", Some(remedy)),
        };
        let remedy = remedy.map(|remedy| [String::new(), String::new(), remedy.clone()]);
        [[word.to_owned(), check.name.to_owned(), check.found.clone()]].into_iter().chain(remedy)
    };
    output.lines(columns(checks.iter().flat_map(rows)))?;
    let is_broken = checks.iter().any(|check| matches!(check.verdict, Diagnosis::Broken(_)));
    Ok(if is_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
