//! Keeps the cycle's changes apart from the user's.
//!
//! The rule: a version of a file is the cycle's only if a recorded run explains it. The cycle stages, commits and
//! reverts only such versions. Any other change, and any move of the branch by someone else, stops the cycle.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::agent_commits::{AgentMove, Position};
use super::change_times::{Recording, ctimes};
use super::expected_writes::Writes;
use super::git::{Tree, TreeChange, Version};
use super::spec::CycleSpec;
use crate::domain::identity::Agent;
use crate::system::supervisor::{self, Ran, Supervised};

const SCAN_INTERVAL: Duration = Duration::from_millis(100);
/// A large tree is scanned less often, so that scans take a small share of the time.
const PAUSE_PER_SCAN_TIME: u32 = 10;
const PATHS_SHOWN: usize = 5;

/// The error for when someone else may have changed the repository. Its text tells the user what to do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OutsideChange(String);

impl OutsideChange {
    pub fn by_changes(paths: &[PathBuf]) -> Self {
        let mut shown: Vec<String> =
            paths.iter().take(PATHS_SHOWN).map(|path| path.display().to_string()).collect();
        shown.extend((paths.len() > PATHS_SHOWN).then(|| format!("and {} more", paths.len() - PATHS_SHOWN)));
        Self(format!(
            "the working tree has uncommitted changes, such as {}; they may be yours, so the cycle leaves them alone. \
             Commit them (`git add FILE`, then `git commit FILE`), stash them (`git stash -u -- FILE`), \
             undo them, or have git ignore them once they are unstaged",
            shown.join(", ")
        ))
    }
}

/// The record of the cycle's changes. It is saved in the git directory on every update, so that it survives a crash.
#[derive(Default, Serialize, Deserialize)]
struct OwnedChanges {
    cycle_file: PathBuf,
    head: String,
    branch: Option<String>,
    /// For each path, the versions that the cycle's runs have made since its last commit.
    versions: BTreeMap<String, BTreeSet<Version>>,
    /// The run in progress, or the run that a crash interrupted.
    recording: Option<Recording>,
}

impl OwnedChanges {
    fn owns(&self, change: &TreeChange) -> bool {
        self.versions.get(&*change.path.to_string_lossy()).is_some_and(|own| own.contains(&change.new))
    }

    fn add(&mut self, change: TreeChange) {
        self.versions.entry(change.path.to_string_lossy().into_owned()).or_default().insert(change.new);
    }
}

pub struct Ownership<'a> {
    spec: &'a CycleSpec,
    tree: &'a Tree,
    state: RefCell<OwnedChanges>,
}

impl<'a> Ownership<'a> {
    /// Loads the saved state. Without a readable state for this cycle, no change belongs to the cycle.
    pub fn load(spec: &'a CycleSpec, tree: &'a Tree) -> Result<Self> {
        let saved = std::fs::read(Self::state_file(tree)).ok();
        let saved = saved.and_then(|bytes| serde_json::from_slice::<OwnedChanges>(&bytes).ok());
        let state = saved.filter(|state| state.cycle_file == spec.file).unwrap_or_default();
        let ownership = Self { spec, tree, state: RefCell::new(state) };
        match ownership.finish_recording() {
            Err(error) if error.is::<AgentMove>() => Err(error),
            // git may have pruned what an old recording refers to. That run's changes then count as the user's.
            _ => Ok(ownership),
        }
    }

    fn state_file(tree: &Tree) -> PathBuf {
        tree.checkout.git_dir.join("ostler-changes.json")
    }

    fn output_file(&self) -> PathBuf {
        self.tree.checkout.git_dir.join("ostler-output")
    }

    fn save(&self) -> Result<()> {
        let (path, draft) =
            (Self::state_file(self.tree), tempfile::NamedTempFile::new_in(&self.tree.checkout.git_dir)?);
        std::fs::write(&draft, serde_json::to_vec(&*self.state.borrow())?)?;
        draft.persist(&path).map(drop).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Sets the commit and the branch that the cycle builds on. If the tree is clean, the cycle owns no changes.
    pub fn start_from(&self, head: &str, branch: Option<String>, is_clean: bool) -> Result<()> {
        let mut state = self.state.borrow_mut();
        (state.cycle_file, state.head, state.branch) = (self.spec.file.clone(), head.to_owned(), branch);
        state.versions.retain(|_, _| !is_clean);
        drop(state);
        self.save()
    }

    pub fn has_changed(&self, path: &Path) -> bool {
        self.state.borrow().versions.contains_key(&*path.to_string_lossy())
    }

    /// The paths with an uncommitted change that is not the cycle's, in `snapshot` or in the index.
    pub fn foreign_paths(&self, snapshot: &str) -> Result<Vec<PathBuf>> {
        let changes = self.tree.uncommitted_in(snapshot)?.into_iter();
        let foreign = changes.filter(|change| !self.state.borrow().owns(change)).map(|change| change.path);
        Ok(foreign.sorted().dedup().collect())
    }

    /// Fails unless every change belongs to the cycle. Returns the id of the git tree that was checked.
    pub fn check(&self) -> Result<String> {
        let snapshot = self.tree.snapshot()?;
        self.check_snapshot(&snapshot).map(|()| snapshot)
    }

    fn check_snapshot(&self, snapshot: &str) -> Result<()> {
        let (state, foreign) = (self.state.borrow(), self.foreign_paths(snapshot)?);
        if self.tree.branch() != state.branch {
            let back =
                state.branch.as_deref().map_or(&*state.head, |name| name.trim_start_matches("refs/heads/"));
            let advice =
                format!("the branch was switched while the cycle ran; return with `git checkout {back}`");
            return Err(OutsideChange(advice).into());
        }
        ensure!(
            !self.tree.checkout.git_dir.join("MERGE_HEAD").exists(),
            OutsideChange("a merge is in progress; finish it or abort it".to_owned())
        );
        let (head, changes) =
            (self.tree.head()?, (!foreign.is_empty()).then(|| OutsideChange::by_changes(&foreign)));
        if head != state.head {
            let also = changes.map(|changes| format!(". Also, {changes}")).unwrap_or_default();
            let moved =
                format!("the branch moved to {head:.8} while the cycle ran, and the cycle has left it there");
            return Err(OutsideChange(moved + &also).into());
        }
        changes.map_or(Ok(()), |changes| Err(changes.into()))
    }

    /// Runs an agent or a command, and records the changes that its calls explain as the cycle's.
    pub fn run(
        &self,
        supervised: &Supervised,
        agent: Option<Agent>,
        writes: Writes,
        must_stop: impl Fn() -> bool,
    ) -> Result<Ran> {
        // The ctimes are read first, so that any later edit is either rejected by the check or seen by a scan.
        let (mut known, snapshot) = (ctimes(self.tree)?, self.check()?);
        let mut state = self.state.borrow_mut();
        let position = Position::new(self.tree, state.head.clone(), state.branch.clone());
        state.recording = Some(Recording::new(position, snapshot, agent, writes));
        drop(state);
        let output =
            tempfile::NamedTempFile::new_in(&self.tree.checkout.git_dir)?.persist(self.output_file())?;
        self.save()?;
        let mut next_scan = Instant::now() + SCAN_INTERVAL;
        let mut poll = || -> Result<()> {
            let mut state = self.state.borrow_mut();
            let Some(recording) = &mut state.recording else { return Ok(()) };
            let mut has_updates = recording.read_calls(&self.output_file(), &self.spec.folder)?;
            let began = Instant::now();
            if began >= next_scan {
                has_updates |= recording.scan(self.tree, &mut known)?;
                next_scan = Instant::now() + SCAN_INTERVAL.max(began.elapsed() * PAUSE_PER_SCAN_TIME);
            }
            drop(state);
            if has_updates { self.save() } else { Ok(()) }
        };
        let mut polled = Ok(());
        let ran = supervisor::run(supervised, output, self.spec.timeout, || {
            if polled.is_ok() {
                polled = poll();
            }
            polled.is_err() || must_stop()
        });
        let finished = self.finish_recording()?;
        polled?;
        let (snapshot, unexplained) = finished.context("the run was not recorded")?;
        self.check_snapshot(&snapshot)?;
        // These paths match `HEAD` again, so the cycle's work in them is gone, as after `git stash`.
        if let Some(path) = unexplained.iter().find(|path| Some(*path) != self.tree.own_file.as_ref()) {
            bail!(OutsideChange(format!("the cycle's change to {} was undone", path.display())));
        }
        ran
    }

    /// Returns the git tree after the recorded run, and the changed paths that the run does not explain.
    fn finish_recording(&self) -> Result<Option<(String, Vec<PathBuf>)>> {
        let mut state = self.state.borrow_mut();
        let Some(mut recording) = state.recording.take() else { return Ok(None) };
        recording.read_calls(&self.output_file(), &self.spec.folder)?;
        let ended = supervisor::ended(&self.tree.supervisor_lock())?.into();
        let agent_move = recording.position.fold_agent_commits(self.tree)?;
        let (snapshot, mut unexplained) = (self.tree.snapshot()?, Vec::new());
        let (staged, index_changed) = (self.tree.staged()?, self.tree.index_changed()?);
        for change in self.tree.changes(&recording.snapshot, &snapshot)? {
            recording.observe(&self.tree.checkout.root, &change.path.to_string_lossy());
            if !recording.explains(&change, ended, self.spec, self.tree)? {
                unexplained.push(change.path);
                continue;
            }
            // The agent may have staged an earlier state of its own edit.
            let earlier = staged.iter().find(|one| one.path == change.path && index_changed <= ended);
            earlier.cloned().into_iter().chain([change]).for_each(|own| state.add(own));
        }
        drop(state);
        self.save()?;
        let _ = std::fs::remove_file(self.output_file());
        agent_move.map_or(Ok(Some((snapshot, unexplained))), |moved| Err(moved.into()))
    }

    /// Stages the cycle's changes. Returns the git tree that was checked, and the paths that were staged from it.
    pub fn stage(&self) -> Result<(String, Vec<PathBuf>)> {
        let snapshot = self.check()?;
        let changes = self.tree.uncommitted_in(&snapshot)?.into_iter().map(|change| change.path);
        let paths: Vec<PathBuf> = changes.filter(|path| self.has_changed(path)).collect();
        self.tree.stage(&snapshot, &paths).map(|()| (snapshot, paths))
    }

    /// Commits the cycle's changes, and returns the commit's id.
    pub fn commit(&self, message: &str) -> Result<String> {
        let (snapshot, paths) = self.stage()?;
        let (head, branch) =
            (self.tree.commit(&snapshot, &paths, message)?, self.state.borrow().branch.clone());
        self.start_from(&head, branch, true).map(|()| head)
    }

    /// Undoes the cycle's changes since `baseline`. Returns the id of a commit that keeps them, if there were any.
    pub fn revert(&self, baseline: &str) -> Result<Option<String>> {
        let mut changes = self.tree.changes(baseline, &self.check()?)?;
        let mut state = self.state.borrow_mut();
        changes.retain(|change| state.owns(change));
        if changes.is_empty() {
            return Ok(None);
        }
        let paths: Vec<PathBuf> = changes.iter().map(|change| change.path.clone()).collect();
        let kept = self.tree.restore(baseline, &paths)?;
        for change in changes {
            state.versions.entry(change.path.to_string_lossy().into_owned()).or_default().remove(&change.new);
        }
        drop(state);
        self.save().map(|()| Some(kept))
    }
}
