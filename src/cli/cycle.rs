//! The `cycle` command, which prints its progress to standard error and then its report.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::output::Output;
use crate::config::EngineConfig;
use crate::cycle;
use crate::domain::cycle::{Run, RunStatus};
use crate::text::units::elapsed;
use crate::tui::cycle_lines;

pub fn run(
    engine_config: &EngineConfig,
    file: &Path,
    only_reports: bool,
    json: bool,
    output: &Output<'_>,
) -> Result<ExitCode> {
    let on_progress = |run: &Run, doing: &str| {
        let left = match run.time_left() {
            Some(left) if run.done() < run.total => format!(", ~{} left", elapsed(left)),
            _ => String::new(),
        };
        output.progress_line(format!("[{}/{}{left}] {doing}", run.done(), run.total));
    };
    let cycle = if only_reports {
        cycle::report(engine_config, file)?
    } else {
        cycle::run(engine_config, file, &on_progress)?
    };
    // A broken pipe counts as success, so it must not hide that the cycle stopped.
    let printed = if json { output.json(&cycle) } else { output.lines(cycle_lines(&cycle)) };
    match &cycle.run.status {
        RunStatus::Stopped { reason } if !only_reports => {
            bail!("{reason}\nThe work is left in place. The same command goes on from there.")
        }
        RunStatus::Interrupted if !only_reports => bail!("interrupted. The same command goes on from there."),
        _ => printed.map(|()| ExitCode::SUCCESS),
    }
}
