//! The `run` command. It reads no config and no store, so that nothing of ostler's can keep an agent from starting.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::Result;

use crate::agents::flags::{names_descriptor, opens_session};
use crate::agents::vendor;
use crate::domain::identity::Agent;
use crate::system::run;
use crate::terminals::{self, wrapper};

/// The agent in `run AGENT`. The parser must not see what follows, because it would take `--help` or `--config`.
pub fn agent_in(command: &OsStr, name: &OsStr) -> Option<Agent> {
    Agent::ALL.into_iter().find(|agent| command == "run" && name == agent.name())
}

/// Replaces this process with the agent. If that fails, returns the status that a shell would give.
pub fn agent(agent: Agent, arguments: &[OsString]) -> Result<ExitCode> {
    let words = [&[agent.name().into()], arguments].concat();
    if run::find(agent.name()).is_some() && needs_wrapper(agent, arguments) {
        // The agent starts without the wrapper, and its card says that it cannot be reached.
        let _ = wrapper::exec(&words, vendor(agent).true_colour_variable());
    }
    let error = run::command(&words).exec();
    writeln!(io::stderr(), "ostler: cannot run {}: {error}", agent.name())?;
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

fn needs_wrapper(agent: Agent, arguments: &[OsString]) -> bool {
    let words: Vec<String> = arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    (io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal())
        && opens_session(agent, &words)
        && !words.iter().any(|word| names_descriptor(word))
        && terminals::pane_of(std::process::id()).and_then(|pane| pane.ensure_takes_keys()).is_err()
}
