//! Saves a cycle's progress, and resumes it after checking what the user has changed in the meantime.

use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::change_attribution::{OutsideChange, Ownership};
use super::git::Tree;
use super::spec::CycleSpec;
use super::tampering_checks::{Baseline, hash};
use crate::domain::cycle::{Run, RunStatus};
use crate::store::Store;
use crate::system::clock;

#[derive(Default, Serialize, Deserialize)]
pub struct ResumePoint {
    /// The commit that the current feature builds on.
    pub head: String,
    pub branch: Option<String>,
    /// The baseline from before an agent started on the current scenario.
    pub red: Option<Baseline>,
    /// The baseline from before an agent started the current refactor.
    pub green: Option<Baseline>,
    /// The branch that an agent switched to.
    pub strayed_to: Option<String>,
    /// The hash of the cycle file at the start of the run. It is cleared if the run ends with the file unchanged.
    file: Option<String>,
    /// The mtime of the cycle file when the user was asked to review it.
    doubted: Option<SystemTime>,
}

impl ResumePoint {
    /// Returns the run to resume, or a new run.
    pub fn open(
        spec: &CycleSpec,
        tree: &Tree,
        ownership: &Ownership<'_>,
        store: &mut Store,
    ) -> Result<(Run, Self)> {
        let (head, branch, snapshot) = (tree.head()?, tree.branch(), tree.snapshot()?);
        let dirty = tree.uncommitted_in(&snapshot)?;
        let resume_point =
            store.resume_point(&spec.file)?.map(|text| serde_json::from_str::<Self>(&text)).transpose()?;
        let mut last = store.runs(&spec.file)?.pop().zip(resume_point);
        if let Some((run, resume_point)) = &mut last {
            resume_point.require_file_review(run, spec, store)?;
            if let Some(strayed) = &resume_point.strayed_to
                && resume_point.strayed_to == branch
            {
                bail!(
                    "an agent left the cycle's branch for {strayed}; review its work there, and switch branch"
                );
            }
        }
        let open = last.filter(|(run, resume_point)| {
            run.status != RunStatus::Finished
                && run.folder == spec.folder
                && resume_point.branch == branch
                // After an amend or a rebase, the run resumes if it has uncommitted work.
                && (tree.descends_from(&resume_point.head) || !dirty.is_empty())
        });
        let foreign = match open {
            Some(_) => ownership.foreign_paths(&snapshot)?,
            None => dirty.iter().map(|change| change.path.clone()).sorted().dedup().collect(),
        };
        ensure!(foreign.is_empty(), OutsideChange::by_changes(&foreign));
        let (mut run, mut resume_point) =
            open.unwrap_or_else(|| (fresh(spec), Self { head: head.clone(), ..Self::default() }));
        // The old commit may have been pruned after a rebase.
        let committed = tree.between(&resume_point.head, &head).unwrap_or_default();
        if !committed.is_empty() {
            resume_point.follow_commits(tree, dirty.is_empty())?;
        }
        if dirty.is_empty() && !committed.iter().any(|path| ownership.has_changed(path)) {
            // The work that the run had staged has been discarded.
            run.scenarios.retain(|one| run.closed.contains(&one.feature) || !one.outcome.is_green());
            (resume_point.red, resume_point.green) = (None, None);
        }
        run.scenarios.retain(|one| spec.features.iter().any(|feature| feature.scenarios.contains(&one.name)));
        run.refactors.retain(|refactor| run.scenarios.iter().any(|one| one.name == refactor.after));
        (run.total, run.agent) =
            (spec.features.iter().map(|feature| feature.scenarios.len()).sum(), spec.green.agent);
        ownership.start_from(&head, branch.clone(), dirty.is_empty())?;
        let (red, green, file) = (resume_point.red, resume_point.green, Some(hash(&spec.file)));
        Ok((run, Self { head, branch, red, green, file, ..Self::default() }))
    }

    pub fn close(&mut self, spec: &CycleSpec) {
        if self.has_same_file(spec) {
            self.file = None;
        }
    }

    pub fn has_same_file(&self, spec: &CycleSpec) -> bool {
        self.file.as_ref().is_none_or(|known| *known == hash(&spec.file))
    }

    /// The cycle file sets the agent's permissions, so the user must review any change that an agent may have made.
    fn require_file_review(&mut self, run: &Run, spec: &CycleSpec, store: &mut Store) -> Result<()> {
        let saved = spec.file.metadata()?.modified()?;
        if self.has_same_file(spec) || self.doubted.is_some_and(|doubted| doubted != saved) {
            return Ok(());
        }
        self.doubted = Some(saved);
        store.keep_run(run, &serde_json::to_string(self)?, clock::now())?;
        bail!(
            "an agent may have changed {}; read it, above all its flags, then save it again",
            spec.file.display()
        )
    }

    /// Updates the baselines. The user accepted what they committed, so it is neither a violation nor a refactor.
    fn follow_commits(&mut self, tree: &Tree, is_clean: bool) -> Result<()> {
        for baseline in [&mut self.red, &mut self.green] {
            baseline.take_if(|_| is_clean);
            if let Some(baseline) = baseline {
                baseline.snapshot = tree.with_commits(&baseline.snapshot, &self.head)?;
            }
        }
        Ok(())
    }
}

fn fresh(spec: &CycleSpec) -> Run {
    Run {
        file: spec.file.clone(),
        folder: spec.folder.clone(),
        agent: spec.green.agent,
        began: clock::now(),
        since: clock::now(),
        status: RunStatus::Interrupted,
        total: 0,
        scenarios: Vec::new(),
        refactors: Vec::new(),
        closed: Vec::new(),
    }
}
