//! The program's entry point, which dispatches the command line.

mod absent_agents;
mod arguments;
mod cycle;
pub mod help;
mod hosts;
mod inbox;
mod init;
mod instructions;
mod lifecycle;
mod manual;
mod new;
mod output;
mod peek;
mod pruning;
mod pull_requests;
mod review;
mod run;
mod serve;
mod sessions;
mod setup;
mod show;
mod steering;
mod upkeep;
mod verify;
mod watch;
mod worktrees;

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use crate::config::{Config, Environment};
use crate::demo::Demo;
use crate::engine::oneshot::command::CommandRunner;
use crate::engine::{oneshot, takeover};
use crate::hook;
use crate::hosts::{oneshot::survey, process, recent};
use crate::report::Report;
use crate::system::{log, scratch_folder, supervisor};
use crate::terminals::{launch, wrapper};
use crate::text::escape::sanitize;
use crate::tui::app::Data;
use crate::tui::{Exit, Tui};
use arguments::{Arguments, CliCommand};
use output::Output;

/// Returns 0 on success and 1 for a refusal or failure. The argument parser exits with 2 for bad usage.
pub fn main() -> ExitCode {
    // Internal commands bypass the parser, whose exit status for a bad flag would block the agent.
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let ran = match &words[..] {
        [first, rest @ ..] if first == hook::ARGUMENT => return hook::main(rest),
        [first, rest @ ..] if first == process::ARGUMENT => return process::detach(rest),
        [first, file] if first == launch::ARGUMENT => Err(launch::r#become(Path::new(file))),
        [first, file] if first == takeover::ARGUMENT => Err(takeover::run(Path::new(file))),
        [only] if only == wrapper::ARGUMENT => Err(wrapper::r#become()),
        [first, name, rest @ ..] if let Some(agent) = run::agent_in(first, name) => run::agent(agent, rest),
        [only] if only == supervisor::ARGUMENT => supervisor::keep(),
        [only] if only == scratch_folder::ARGUMENT => scratch_folder::keep(),
        [first, rest @ ..] if first == oneshot::indexer::ARGUMENT => oneshot::indexer::main(rest),
        _ => log::catch_panic(|| run(help::parse())).unwrap_or_else(|reason| Err(anyhow::Error::msg(reason))),
    };
    match ran {
        Ok(code) => code,
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let lines: Vec<String> =
                format!("{error:#}").lines().map(|line| sanitize(line).into_owned()).collect();
            // If the terminal is closed, the error cannot be reported anywhere.
            let _ = writeln!(io::stderr(), "ostler: {}", lines.join("\n"));
            ExitCode::FAILURE
        }
    }
}

fn run(Arguments { config, host, command }: Arguments) -> Result<ExitCode> {
    hosts::check(host.as_deref(), command.as_ref())?;
    // These commands need no config. A checkpoint may run in a sandbox, and the agent should not fix config errors.
    match command {
        Some(CliCommand::Completions { shell }) => manual::completions(shell)?,
        Some(CliCommand::Manual) => manual::page()?,
        Some(CliCommand::Init { shell }) => init::print(shell)?,
        Some(CliCommand::Run { agent, arguments }) => return run::agent(agent, &arguments),
        Some(CliCommand::Checkpoint(checkpoint)) => {
            writeln!(io::stdout(), "{}", checkpoint.run().map_err(anyhow::Error::msg)?.join("\n"))?
        }
        command => {
            let mut config = Config::load(&Environment::of_this_process()?, config.as_deref())?;
            return match command {
                Some(CliCommand::Serve(options)) => serve::run(config, options),
                _ if let Some(code) = hosts::route(&mut config, host.as_deref(), command.as_ref())? => {
                    Ok(code)
                }
                command => run_configured(config, command),
            };
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn run_configured(config: Config, command: Option<CliCommand>) -> Result<ExitCode> {
    let everywhere = |engine| survey(&config.engine, || oneshot::survey(engine));
    let output = Output { ui: &config.ui };
    if !matches!(command, Some(CliCommand::Demo)) {
        log::start(config.engine.log());
    }
    if matches!(command, Some(CliCommand::Cycle { .. } | CliCommand::Verify(_))) {
        crate::setup::upgrade_store(&config.engine);
    }
    let engine = config.engine.clone();
    match command {
        None => return dashboard(&config, Data::Real),
        Some(CliCommand::Demo) => return dashboard(&config, Data::Demo),
        Some(CliCommand::Sessions { json: true }) => output.json(&everywhere(engine).report())?,
        Some(CliCommand::Sessions { json: false }) => sessions::table(&everywhere(engine), &output)?,
        Some(CliCommand::Show { session, json: true }) => {
            output.json(&oneshot::report(engine, &session)?.report())?
        }
        Some(CliCommand::Show { session, json: false }) => {
            show::report(&oneshot::report(engine, &session)?, &output)?
        }
        Some(CliCommand::Evidence { session, repo, base, json }) => {
            let evidence = match repo.zip(base) {
                Some((folder, base)) => oneshot::evidence_in(&engine, &folder, base)?,
                None => oneshot::evidence(engine, &session.unwrap_or_default())?,
            };
            show::evidence(&evidence, json, &output)?
        }
        Some(CliCommand::Verify(arguments)) => return verify::run(engine, arguments, &output),
        Some(CliCommand::Cycle { file, report, json }) => {
            return cycle::run(&engine, &file, report, json, &output);
        }
        Some(CliCommand::Status) => {
            sessions::status(&recent::add_to(CommandRunner::open(engine).snapshot, &config.engine), &output)?
        }
        Some(CliCommand::Inbox { json }) => inbox::inbox(engine, json, &output)?,
        Some(CliCommand::DecisionCommand(command)) => inbox::perform(engine, command, &output)?,
        Some(CliCommand::Steering(arguments)) => steering::run(engine, arguments, &output)?,
        Some(CliCommand::Watch { json }) => watch::run(engine, json, &output)?,
        Some(CliCommand::Setup(options)) => {
            setup::run(&engine, &options, &output)?;
            crate::setup::save_gates(&engine);
        }
        Some(CliCommand::Instructions(command)) => {
            return instructions::run(engine, command, &output);
        }
        Some(CliCommand::New(options)) => new::run(engine, options, &output)?,
        Some(CliCommand::Rename { session, name }) => lifecycle::rename(engine, &session, &name, &output)?,
        Some(CliCommand::Adopt { session, message, yes }) => {
            lifecycle::adopt(engine, &session, message, yes, &output)?
        }
        Some(CliCommand::Resume { session, .. }) => lifecycle::resume(engine, session, &output)?,
        Some(CliCommand::History { query, json }) => {
            lifecycle::history(engine, &query.join(" "), json, &output)?
        }
        Some(CliCommand::Usage { json }) => lifecycle::usage(engine, json, &output)?,
        Some(CliCommand::Worktrees(arguments)) => worktrees::run(engine, arguments, &output)?,
        Some(CliCommand::Peek { session }) => peek::run(engine, &session, &output)?,
        Some(CliCommand::PullRequest(command)) => pull_requests::run(engine, command, &output)?,
        Some(CliCommand::Review(options)) => review::run(engine, options, &output)?,
        Some(CliCommand::Doctor) => return setup::doctor(&engine, &output),
        // `run` handles these before it calls this function.
        Some(
            CliCommand::Completions { .. }
            | CliCommand::Manual
            | CliCommand::Init { .. }
            | CliCommand::Run { .. }
            | CliCommand::Checkpoint(_)
            | CliCommand::Serve(_),
        ) => {}
    }
    Ok(ExitCode::SUCCESS)
}

fn dashboard(config: &Config, mut data: Data) -> Result<ExitCode> {
    let mut tui = Tui::new()?;
    loop {
        let exit = if data == Data::Real {
            tui.run(config, data)?
        } else {
            let mut demo = Demo::create()?;
            demo.add_more_sessions()?;
            demo.add_pull_requests()?;
            let mut config = demo.config(config);
            steering::queue_in_demo(&config.engine)?;
            config.engine.hosts.push(crate::demo::host::config(&config)?);
            demo.run_during(|| tui.run(&config, data))?
        };
        match exit {
            Exit::Quit => return Ok(ExitCode::SUCCESS),
            Exit::Signal(number) => return Ok(ExitCode::from(128 + number as u8)),
            Exit::Switch => data = if data == Data::Real { Data::DemoOnRequest } else { Data::Real },
        }
    }
}
