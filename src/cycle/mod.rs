//! Runs the red, green, refactor cycle over a list of scenarios, with a fresh headless agent for each.

mod agent_commits;
mod change_attribution;
mod change_times;
mod expected_writes;
mod git;
mod prompts;
mod resume_point;
mod spec;
mod steps;
mod subprocesses;
mod tampering_checks;

use std::io::{IsTerminal, stderr};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::config::EngineConfig;
use crate::domain::cycle::{Cycle, Run, RunStatus};
use crate::store::{Folder, Store};
use crate::system::clock;
use change_attribution::Ownership;
use git::Tree;
use resume_point::ResumePoint;
use spec::CycleSpec;
use steps::Steps;
use subprocesses::{Interrupted, Runner};

/// Returns the report of the latest run of a cycle file.
pub fn report(engine_config: &EngineConfig, file: &Path) -> Result<Cycle> {
    let file = file.canonicalize().with_context(|| format!("cannot read {}", file.display()))?;
    Cycle::of(&Store::open(&Folder(engine_config.state.clone()))?.runs(&file)?)
        .with_context(|| format!("the cycle in {} has not been run", file.display()))
}

/// Runs the cycle and reports each step to the callback. An error means that the cycle did not start.
pub fn run(engine_config: &EngineConfig, file: &Path, on_progress: &dyn Fn(&Run, &str)) -> Result<Cycle> {
    let spec = CycleSpec::read(file, &engine_config.user_home)?;
    let tree = Tree::claim(&spec.folder, &spec.file)?;
    let ownership = &Ownership::load(&spec, &tree)?;
    let lock = tree.supervisor_lock();
    let runner = Runner { spec: &spec, engine_config, ownership, lock, must_stop: Arc::default() };
    runner.check()?;
    let mut store = Store::open(&Folder(engine_config.state.clone()))?;
    let (run, resume_point) = ResumePoint::open(&spec, &tree, ownership, &mut store)?;
    let has_hung_up = Arc::<AtomicBool>::default();
    // If progress is redirected, as under nohup, the cycle needs no terminal and ignores SIGHUP.
    let has_terminal = stderr().is_terminal();
    let on_hangup = if has_terminal { Arc::clone(&has_hung_up) } else { Arc::default() };
    signal_hook::flag::register(SIGHUP, on_hangup)?;
    for signal in [SIGINT, SIGTERM].into_iter().chain(has_terminal.then_some(SIGHUP)) {
        signal_hook::flag::register(signal, Arc::clone(&runner.must_stop))?;
    }
    let mut steps =
        Steps { spec: &spec, tree: &tree, ownership, runner, store, run, resume_point, on_progress };
    steps.run.status = match steps.all() {
        Ok(()) => RunStatus::Finished,
        Err(_) if has_hung_up.load(Ordering::Relaxed) => {
            RunStatus::Stopped { reason: "the cycle's terminal was closed".to_owned() }
        }
        Err(error) if error.is::<Interrupted>() => RunStatus::Interrupted,
        Err(error) => RunStatus::Stopped { reason: format!("{error:#}") },
    };
    steps.resume_point.close(&spec);
    steps.run.since = clock::now();
    steps.save()?;
    report(engine_config, &spec.file)
}
