//! Pruning plans, undo and redo for one-shot commands.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};

use super::instructions::InstructionsRunner;
use crate::engine::instructions::pruning;
use crate::engine::instructions::undo_log;
pub use crate::engine::instructions::undo_log::Direction;
use crate::instructions::changeset::{Changeset, real};
use crate::instructions::pruning::Plan;
use crate::instructions::stack::FileText;
use crate::instructions::tracked_reads::Probe;
use crate::system::clock;

pub(super) fn read(file: &Path) -> Result<FileText> {
    let mut probe = Probe::default();
    let source = probe.read(&std::path::absolute(file)?);
    if let Some(problem) = probe.problems.pop() {
        bail!("{} {}", file.display(), problem.message);
    }
    source.with_context(|| format!("there is no file {}", file.display()))
}

fn resolved(file: Option<&Path>) -> Result<Vec<PathBuf>> {
    file.into_iter().map(|file| Ok(real(&std::path::absolute(file)?))).collect()
}

impl InstructionsRunner {
    pub fn plan_pruning(&self, file: &Path) -> Result<Plan> {
        pruning::draft(&self.cx, &real(&std::path::absolute(".")?), &read(file)?)
    }

    /// The steps that an undo or a redo would take.
    pub fn next_in_history(&self, direction: Direction, file: Option<&Path>) -> Result<Changeset> {
        Ok(undo_log::next(&self.cx, direction, &resolved(file)?)?.1)
    }

    pub fn step_history(&mut self, direction: Direction, file: Option<&Path>) -> Result<String> {
        self.cx.now = clock::now();
        undo_log::step(&mut self.cx, direction, &resolved(file)?)
    }
}
