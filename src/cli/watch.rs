//! The `watch` command, which sends alerts without a dashboard.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;

use anyhow::Result;

use super::output::Output;
use crate::config::EngineConfig;
use crate::domain::snapshot::Problem;
use crate::engine::driver::{Driver, Update};
use crate::engine::{Alert, RunMode};
use crate::system::clock;
use crate::text::escape;

/// Runs until it is killed. Escape sequences go to standard error, so that standard output holds only data.
pub fn run(engine_config: EngineConfig, json: bool, output: &Output<'_>) -> Result<()> {
    let (sender, updates) = mpsc::channel();
    let post = RunMode::Watch { has_terminal: io::stderr().is_terminal() };
    let _driver = Driver::start(engine_config, post, move |update| drop(sender.send(update)));
    let mut reported = Vec::<Problem>::new();
    let mut config_was_broken = false;
    for update in updates {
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
                output.problems(&new.map(Alert::problem).collect::<Vec<_>>())?;
                if std::mem::replace(&mut config_was_broken, snapshot.config_error.is_some())
                    && !config_was_broken
                {
                    output.progress_line("The config is valid again.".to_owned());
                }
                reported.clone_from(&snapshot.problems);
            }
            Update::Detail(_) | Update::Instructions(_) | Update::Outcome(_) | Update::Found(_) => {}
        }
    }
    anyhow::bail!("the engine has stopped")
}
