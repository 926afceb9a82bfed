//! The `serve` command, which a dashboard on another machine runs here.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use clap::{Args, Parser};

use super::arguments::Arguments;
use super::output::Output;
use crate::config::Config;
use crate::demo::host::DemoHost;
use crate::engine::oneshot::command::CommandRunner;
use crate::hosts::serve::{self, Server, command};
use crate::hosts::wire::{AttachTarget, Caller};
use crate::protocol::Command;
use crate::system::log;

/// Set while this process runs a command for another machine.
static CALLER: OnceLock<Caller> = OnceLock::new();

#[derive(Debug, Args)]
pub struct Serve {
    /// Speak to the dashboard on standard input and output
    #[arg(long, required_unless_present_any = ["attach", "run"])]
    stdio: bool,
    /// Serve made-up sessions
    #[arg(long, hide = true, requires = "stdio")]
    demo: bool,
    /// Show a pane in this terminal
    #[arg(long, hide = true, conflicts_with = "stdio")]
    attach: Option<String>,
    /// Run the command that standard input names
    #[arg(long, hide = true, conflicts_with_all = ["stdio", "attach"])]
    run: bool,
}

pub fn run(mut config: Config, options: Serve) -> Result<ExitCode> {
    if options.run {
        let line = command::read_command_line()?;
        serve::adapt(&mut config.engine, CALLER.get_or_init(|| line.caller.clone()));
        // The caller's `--config` and `--host` mean nothing here.
        return super::run_configured(config, Arguments::try_parse_from(line.words)?.command);
    }
    if let Some(target) = options.attach {
        attach(config, AttachTarget::decode(&target)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(
        !io::stdin().is_terminal(),
        "`serve` talks to a dashboard, not to a terminal; list this machine under [hosts] there, with no -t in its command"
    );
    let server = Server::start(&config.engine)?;
    if options.demo {
        DemoHost::create()?.run_during(&config, |config| server.run(config.engine))?;
    } else {
        log::start(config.engine.log());
        server.run(config.engine)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn attach(mut config: Config, target: AttachTarget) -> Result<()> {
    serve::adapt(&mut config.engine, &Caller::default());
    let runner = CommandRunner::open(config.engine.clone());
    let command = match target {
        AttachTarget::Session(query) => Command::Open(runner.session(&query)?),
        AttachTarget::Pane(pane) => Command::OpenPane(pane),
    };
    super::inbox::print_reply(runner.perform(command), &config.engine, &Output { ui: &config.ui })
}

/// Asks at the terminal of the machine that this command runs for. `None` if there is no such terminal.
pub fn ask_caller(question: &str) -> Option<Result<bool>> {
    CALLER.get().filter(|caller| caller.has_terminal).map(|_| command::ask_caller(question))
}
