//! Instruction file operations for one-shot commands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};

use super::indexer::{self, Attempt};
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::identity::Agent;
use crate::domain::problem::Problem;
use crate::engine::instructions::{loading, moves, project_check, projects, undo_log};
use crate::engine::{self, history};
use crate::index::IndexSnapshot;
use crate::instructions::changeset::{Changeset, real};
use crate::instructions::line_endings::plain;
use crate::instructions::outline::Outline;
use crate::instructions::projects::Survey;
use crate::instructions::stack::Stack;
use crate::instructions::warnings::{Budget, Warning};
use crate::protocol::instructions::{Destination, MoveRequest, Preview, Selection, StackKey};
use crate::system::clock;
use crate::system::git::Checkout;

pub struct InstructionsRunner {
    pub(super) cx: engine::Context,
    /// `None` until uses have been counted.
    index: Option<Arc<IndexSnapshot>>,
}

/// Judges the repositories that hold `paths`, each once. A path outside any repository stands for its folder.
pub fn check_projects(config: &EngineConfig, paths: &[PathBuf]) -> Result<(Vec<Warning>, Vec<Problem>)> {
    let top = |path: &PathBuf| -> Result<PathBuf> {
        let real = path.canonicalize().with_context(|| format!("cannot look in {}", path.display()))?;
        let folder = real.ancestors().find(|folder| folder.is_dir()).unwrap_or(&real);
        Ok(Checkout::tracking(folder).map_or_else(|| folder.to_owned(), |own| own.root))
    };
    let budget = Budget { file: config.budgets.file, total: config.budgets.total };
    let mut found = (Vec::new(), Vec::new());
    for top in paths.iter().map(top).collect::<Result<BTreeSet<_>>>()? {
        let (warnings, problems) = project_check::check(&top, budget, &config.user_home, clock::now())?;
        found.0.extend(warnings);
        found.1.extend(problems);
    }
    Ok(found)
}

impl InstructionsRunner {
    pub fn open(config: EngineConfig) -> Self {
        let mut cx = super::poll(config).cx;
        undo_log::recover_changes(&mut cx);
        Self { cx, index: None }
    }

    /// Indexes all new transcripts. `progress` receives the fraction read.
    pub fn count_uses(&mut self, mut progress: impl FnMut(f64)) -> Result<()> {
        self.index = Some(history::index_all(&self.cx, &mut progress)?.1);
        self.cx.now = clock::now();
        Ok(())
    }

    /// Like [`Self::count_uses`], but leaves a long count to another process if it can.
    pub fn start_counting_uses(&mut self, progress: impl FnMut(f64)) -> Result<()> {
        match indexer::attempt(&self.cx.config)? {
            Attempt::Complete(index) => self.index = Some(Arc::new(index)),
            Attempt::InBackground => {}
            Attempt::NeedsWaiting => self.count_uses(progress)?,
        }
        Ok(())
    }

    pub fn has_counted_uses(&self) -> bool {
        self.index.is_some()
    }

    /// When the oldest of the agent's transcripts that were counted began.
    pub fn uses_since(&self, agent: Agent) -> Option<Time> {
        self.index.as_ref()?.since.get(&agent).copied()
    }

    pub fn stack(&self, agent: Agent, folder: &Path) -> Result<Stack> {
        let folder = folder.canonicalize().with_context(|| format!("cannot look in {}", folder.display()))?;
        let shown = folder.display();
        ensure!(folder.is_dir(), "{shown} is a file; give the folder that a session would start in");
        let home = self.cx.config.homes.iter().find(|home| home.agent == agent);
        let home = home.with_context(|| format!("{} has no folder", agent.product()))?.clone();
        Ok(loading::load_with_history(&self.cx, &StackKey { home, folder }, self.index.as_deref()).0)
    }

    /// Measures every known project. Where history cannot be read, that is a problem, and the rest are measured.
    pub fn projects(&mut self, progress: impl FnMut(f64)) -> Survey {
        let failure = self.count_uses(progress).err();
        let mut survey = projects::measure_all(&self.cx, self.index.as_deref());
        survey
            .problems
            .extend(failure.map(|error| Problem::new(&self.cx.config.cache, format!("{error:#}"))));
        survey
    }

    pub fn plan_extraction(
        &self,
        file: &Path,
        heading: &str,
        to: Destination,
        leaves_pointer: bool,
    ) -> Result<Preview> {
        let (path, from) = (std::path::absolute(file)?, super::pruning::read(file)?);
        let section = Outline::of(&plain(from.content())).section(heading).map_err(Error::msg)?;
        let move_request =
            MoveRequest { what: Selection::Passages { nodes: [section].into(), leaves_pointer }, from, to };
        // Use a folder that loads the file: its own, or the one whose file imports it or that has its `.claude`.
        let beside = real(path.parent().unwrap_or(&path));
        let stack = self.stack(Agent::default(), &beside)?;
        let owner = stack.layer(&move_request.from.real).and_then(|layer| layer.owner.clone());
        moves::plan(&self.cx, &owner.unwrap_or(beside), move_request)
    }

    pub fn make(&mut self, changeset: &Changeset) -> Result<String> {
        self.cx.now = clock::now();
        undo_log::make(&mut self.cx, changeset)
    }
}
