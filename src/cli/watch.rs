//! The `watch` command, which sends alerts without a dashboard.

use std::io::{self, IsTerminal, Write};
use std::thread;

use anyhow::{Result, bail};
use tokio::sync::mpsc::Receiver;

use super::output::Output;
use crate::config::EngineConfig;
use crate::domain::problem::Problem;
use crate::engine::{RunMode, redact_problem};
use crate::protocol::{Alert, Update};
use crate::runtime;
use crate::system::clock;
use crate::text::escape;

/// Runs until it is killed. Escape sequences go to standard error, so that standard output holds only data.
pub fn run(engine_config: EngineConfig, json: bool, output: &Output<'_>) -> Result<()> {
    let mode = RunMode::Watch { has_terminal: io::stderr().is_terminal() };
    let runtime = runtime::Runtime::new()?;
    let (client, updates) = crate::hosts::start(&runtime, engine_config, mode);
    let (stop, stopping) = tokio::sync::oneshot::channel::<()>();
    // Printing has a thread of its own, so that a full pipe does not hold up the other alerts.
    let printed = thread::scope(|scope| {
        let printer = scope.spawn(move || {
            // Dropping this when printing ends also ends the wait below.
            let _stop = stop;
            print(updates, json, output)
        });
        let _ = runtime.block_on(stopping);
        printer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    runtime.block_on(client.stop()).failure.map_or(printed, |reason| bail!(reason))
}

fn print(mut updates: Receiver<Update>, json: bool, output: &Output<'_>) -> Result<()> {
    let mut reported = Vec::<Problem>::new();
    let mut config_was_broken = false;
    let mut github_fault = None;
    while let Some(update) = updates.blocking_recv() {
        match update {
            Update::Alert(Alert::Escape(escape)) => io::stderr().write_all(escape.as_bytes())?,
            Update::Alert(Alert::Line { document, .. }) if json => {
                writeln!(io::stdout(), "{}", escape::json(&document.to_string()))?
            }
            Update::Alert(Alert::Line { text, .. }) => {
                output.lines([format!("{}  {text}", clock::local_now().format("%H:%M"))])?
            }
            Update::Snapshot(snapshot) => {
                let new = snapshot.problems.iter().filter(|problem| !reported.contains(problem));
                output.problems(&new.map(redact_problem).collect::<Vec<_>>())?;
                if std::mem::replace(&mut config_was_broken, snapshot.config_error.is_some())
                    && !config_was_broken
                {
                    output.progress_line("The config is valid again.".to_owned());
                }
                if std::mem::replace(&mut github_fault, snapshot.github.fault.clone()) != github_fault {
                    let fault = github_fault.iter().map(|fault| crate::text::redact::error(fault));
                    fault.for_each(|fault| output.progress_line(format!("Pull requests: {fault}")));
                }
                reported.clone_from(&snapshot.problems);
            }
            Update::Detail(_)
            | Update::Instructions(_)
            | Update::Reply(..)
            | Update::Found(_)
            | Update::Screen(_)
            | Update::Worktrees(_)
            | Update::Conversation(_) => {}
        }
    }
    Ok(())
}
