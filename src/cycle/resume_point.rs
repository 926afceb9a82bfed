//! Where a run stands, and what the user may have done to its work since.

use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::bounds::{Baseline, hash};
use super::file::Plan;
use super::ownership::{Disturbed, Ownership};
use super::tree::Tree;
use crate::domain::cycle::{Run, Status};
use crate::store::Store;
use crate::system::clock;

#[derive(Default, Serialize, Deserialize)]
pub struct ResumePoint {
    /// The commit that the open feature builds on.
    pub head: String,
    pub branch: Option<String>,
    /// From before an agent was set to the open scenario.
    pub red: Option<Baseline>,
    /// The same, of a refactor.
    pub green: Option<Baseline>,
    /// The branch that an agent went to.
    pub strayed_to: Option<String>,
    /// The hash of the cycle's file as the run began, until it has ended with the file the same.
    file: Option<String>,
    /// When that file had last been saved, as the user was told to look at it.
    doubted: Option<SystemTime>,
}

impl ResumePoint {
    /// The run to go on with, or a new one.
    pub fn open(
        plan: &Plan,
        tree: &Tree,
        ownership: &Ownership<'_>,
        store: &mut Store,
    ) -> Result<(Run, Self)> {
        let (head, branch, picture) = (tree.head()?, tree.branch(), tree.picture()?);
        let dirty = tree.uncommitted_in(&picture)?;
        let resume_point =
            store.resume_point(&plan.file)?.map(|text| serde_json::from_str::<Self>(&text)).transpose()?;
        let mut last = store.runs(&plan.file)?.pop().zip(resume_point);
        if let Some((run, resume_point)) = &mut last {
            resume_point.vouch_for_file(run, plan, store)?;
            if let Some(strayed) = resume_point.strayed_to.as_ref().filter(|to| Some(*to) == branch.as_ref())
            {
                bail!(
                    "an agent left the cycle's branch for {strayed}; look at what it did there, and switch to another"
                );
            }
        }
        let open = last.filter(|(run, resume_point)| {
            run.status != Status::Finished
                && run.folder == plan.folder
                && resume_point.branch == branch
                // After an amend or a rebase, the run goes on if it has uncommitted work.
                && (tree.descends_from(&resume_point.head) || !dirty.is_empty())
        });
        let mut foreign = match open {
            Some(_) => ownership.foreign_paths(&picture)?,
            None => dirty.iter().map(|change| change.path.clone()).collect(),
        };
        foreign.sort();
        foreign.dedup();
        ensure!(foreign.is_empty(), Disturbed::by_changes(&foreign));
        let (mut run, mut resume_point) =
            open.unwrap_or_else(|| (fresh(plan), Self { head: head.clone(), ..Self::default() }));
        // The old commit may have been pruned after a rebase.
        let committed = tree.between(&resume_point.head, &head).unwrap_or_default();
        if !committed.is_empty() {
            resume_point.follow_commits(tree, dirty.is_empty())?;
        }
        if dirty.is_empty() && !committed.iter().any(|path| ownership.has_changed(path)) {
            // Whatever it had staged has been thrown away.
            run.scenarios.retain(|one| run.closed.contains(&one.feature) || !one.outcome.is_green());
            (resume_point.red, resume_point.green) = (None, None);
        }
        run.scenarios.retain(|one| plan.features.iter().any(|feature| feature.scenarios.contains(&one.name)));
        run.refactors.retain(|refactor| run.scenarios.iter().any(|one| one.name == refactor.after));
        (run.total, run.agent) =
            (plan.features.iter().map(|feature| feature.scenarios.len()).sum(), plan.green.agent);
        ownership.start_from(&head, branch.clone(), dirty.is_empty())?;
        let (red, green, file) = (resume_point.red, resume_point.green, Some(hash(&plan.file)));
        Ok((run, Self { head, branch, red, green, file, ..Self::default() }))
    }

    pub fn close(&mut self, plan: &Plan) {
        if self.has_same_file(plan) {
            self.file = None;
        }
    }

    pub fn has_same_file(&self, plan: &Plan) -> bool {
        self.file.as_ref().is_none_or(|known| *known == hash(&plan.file))
    }

    /// The file gives the agent its permissions, so a change that may be an agent's is not obeyed unread.
    fn vouch_for_file(&mut self, run: &Run, plan: &Plan, store: &mut Store) -> Result<()> {
        let saved = plan.file.metadata()?.modified()?;
        if self.has_same_file(plan) || self.doubted.is_some_and(|doubted| doubted != saved) {
            return Ok(());
        }
        self.doubted = Some(saved);
        store.keep_run(run, &serde_json::to_string(self)?, clock::now())?;
        bail!(
            "an agent may have changed {}; read it, above all its flags, then save it again",
            plan.file.display()
        )
    }

    /// The user has accepted what is in their commits, so it is neither a breach nor part of a refactor.
    fn follow_commits(&mut self, tree: &Tree, is_clean: bool) -> Result<()> {
        for baseline in [&mut self.red, &mut self.green] {
            baseline.take_if(|_| is_clean);
            if let Some(baseline) = baseline {
                baseline.picture = tree.with_commits(&baseline.picture, &self.head)?;
            }
        }
        Ok(())
    }
}

fn fresh(plan: &Plan) -> Run {
    Run {
        file: plan.file.clone(),
        folder: plan.folder.clone(),
        agent: plan.green.agent,
        began: clock::now(),
        since: clock::now(),
        status: Status::Interrupted,
        total: 0,
        scenarios: Vec::new(),
        refactors: Vec::new(),
        closed: Vec::new(),
    }
}
