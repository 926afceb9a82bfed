//! Checks, in a job, whether source files have changed since a session's tests passed, and schedules those checks.
//!
//! Reading a large tree is slow, so its folders are watched, and the timer only makes up for lost events.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use chrono::TimeDelta;

use crate::domain::Time;
use crate::domain::evidence::activity::{Activity, TestRun};
use crate::domain::evidence::test_status::SourceChange;
use crate::domain::identity::SessionKey;
use crate::domain::timeline::Mark;
use crate::evidence::changes_since_run::SourceTree;
use crate::system::mutex::lock;
use crate::system::parallel;
use crate::system::watch::{self, Watcher};

/// The minimum time between two reads of a tree: a fixed part, and a part for each file.
type Interval = (TimeDelta, TimeDelta);
const AFTER_EVENT: Interval = (TimeDelta::seconds(1), TimeDelta::microseconds(50));
const UNWATCHED: Interval = (TimeDelta::seconds(2), TimeDelta::microseconds(500));
const WATCHED: Interval = (TimeDelta::minutes(10), TimeDelta::milliseconds(5));
const LONGEST_RETRY: TimeDelta = TimeDelta::seconds(60);
/// How many changes are kept for a session. The earliest ones are kept.
const KEPT_CHANGES: usize = 16;

pub struct Query {
    pub session: SessionKey,
    pub version: u64,
    pub root: PathBuf,
    pub pass: TestRun,
    pub activity: Activity,
    /// Whether a change to Markdown counts too.
    pub is_exact: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checked {
    pub session: SessionKey,
    pub version: u64,
    /// The working tree and the test run that were checked.
    pub pass: (PathBuf, Mark),
    /// `None` if the tree cannot be read.
    pub changes: Option<Vec<SourceChange>>,
}

#[derive(Default)]
struct TreeState {
    read_at: Time,
    files: usize,
    folders: BTreeSet<PathBuf>,
    is_polled: bool,
    raises_events: bool,
    has_event: bool,
    /// How many reads have been started since the last one that succeeded.
    attempts: u32,
}

impl TreeState {
    fn interval(&self) -> TimeDelta {
        let (fixed, each) = match self {
            Self { has_event: true, .. } => AFTER_EVENT,
            Self { is_polled: true, .. } => UNWATCHED,
            _ => WATCHED,
        };
        // A tree that cannot be read is not green, so waiting longer after each failure is safe.
        let backed_off = match self.attempts {
            0 => fixed,
            attempts => (fixed * (1 << attempts.min(6))).min(LONGEST_RETRY),
        };
        backed_off + each * i32::try_from(self.files).unwrap_or(i32::MAX)
    }

    fn is_due(&self, now: Time) -> bool {
        (now - self.read_at).abs() >= self.interval()
    }
}

type Trees = Arc<Mutex<BTreeMap<PathBuf, TreeState>>>;

#[derive(Clone, Default)]
pub struct SourceChecks {
    /// Shared with the job and the watcher. No thread holds the lock while it waits.
    trees: Trees,
    /// Only the job sets watches with this.
    watcher: Arc<Mutex<Option<Watcher>>>,
    is_running: bool,
}

/// Answers the queries, reading each tree once. Also returns the trees that could be read.
pub fn run(queries: &[Query]) -> (Vec<Checked>, BTreeMap<PathBuf, SourceTree>) {
    let roots: BTreeSet<&PathBuf> = queries.iter().map(|query| &query.root).collect();
    let trees = parallel::map(roots, |root| Some((root.clone(), SourceTree::read(root).ok()?)));
    let trees = trees.into_iter().flatten().collect();
    (answer(queries, &trees), trees)
}

fn answer(queries: &[Query], trees: &BTreeMap<PathBuf, SourceTree>) -> Vec<Checked> {
    let check = |Query { session, version, root, pass, activity, is_exact }: &Query| {
        let changes = trees.get(root).map(|tree| {
            let mut changes = tree.changes_since(pass, activity);
            if *is_exact {
                changes.extend(tree.document_changes_since(pass, activity));
            }
            changes.retain(|change| change.outdates(pass));
            changes.sort_by_key(|change| change.mark);
            changes.truncate(KEPT_CHANGES);
            changes
        });
        Checked { session: session.clone(), version: *version, pass: (root.clone(), pass.ended()), changes }
    };
    queries.iter().map(check).collect()
}

pub struct SourceCheck {
    queries: Vec<Query>,
    checks: SourceChecks,
}

impl SourceCheck {
    pub fn run(&self) -> Vec<Checked> {
        let (checked, trees) = run(&self.queries);
        watch_trees(&trees, &self.checks.trees, &mut lock(&self.checks.watcher));
        checked
    }

    pub fn failed(&self) -> Vec<Checked> {
        answer(&self.queries, &BTreeMap::new())
    }
}

impl SourceChecks {
    /// Returns the trees to read now. `wanted` has each passing session's tree, and whether the session has changed.
    pub fn due(&mut self, wanted: Vec<(&Path, bool)>, now: Time) -> BTreeSet<PathBuf> {
        if self.is_running {
            return BTreeSet::new();
        }
        let mut trees = lock(&self.trees);
        trees.retain(|root, _| wanted.iter().any(|(own, _)| own == root));
        if wanted.is_empty() {
            lock(&self.watcher).take();
        }
        let due = wanted.into_iter().filter(|(root, has_changed)| {
            *has_changed || trees.get(*root).is_none_or(|tree| tree.is_due(now))
        });
        due.map(|(root, _)| root.to_owned()).collect()
    }

    pub fn is_any_due(&self, now: Time) -> bool {
        lock(&self.trees).values().any(|tree| tree.is_due(now))
    }

    pub fn start(&mut self, queries: Vec<Query>, now: Time) -> SourceCheck {
        self.is_running = true;
        for root in BTreeSet::from_iter(queries.iter().map(|query| &query.root)) {
            let mut trees = lock(&self.trees);
            let tree = trees.entry(root.clone()).or_default();
            (tree.read_at, tree.has_event, tree.attempts) = (now, false, tree.attempts.saturating_add(1));
        }
        SourceCheck { queries, checks: self.clone() }
    }

    pub fn finish(&mut self) {
        self.is_running = false;
    }
}

fn watch_trees(read: &BTreeMap<PathBuf, SourceTree>, states: &Trees, watcher: &mut Option<Watcher>) {
    let (mut wanted, mut widened, allowance) = (BTreeSet::new(), Vec::new(), watch::allowance());
    // A network drive may be slow to answer, so it is asked before the lock is taken.
    let local = Vec::from_iter(read.keys().filter(|root| watch::raises_events(root)));
    for (root, state) in lock(states).iter_mut() {
        if let Some(tree) = read.get(root) {
            let folders: BTreeSet<PathBuf> = tree.folders().collect();
            widened.extend((!folders.is_subset(&state.folders)).then(|| root.clone()));
            (state.files, state.folders, state.attempts) = (tree.file_count(), folders, 0);
            state.raises_events = local.contains(&root);
        }
        state.is_polled = !state.raises_events
            || state.folders.is_empty()
            || wanted.len() + state.folders.len() > allowance;
        if !state.is_polled {
            wanted.extend(state.folders.iter().cloned());
        }
    }
    if wanted.is_empty() {
        *watcher = None;
        return;
    }
    let watcher = watcher.get_or_insert_with(|| {
        let states = Arc::clone(states);
        Watcher::new(move |paths| {
            for (root, state) in lock(&states).iter_mut() {
                state.has_event |= paths.is_empty() || paths.iter().any(|path| path.starts_with(root));
            }
        })
    });
    watcher.watch(&wanted);
    let is_partial = watcher.count() < wanted.len();
    for (root, state) in lock(states).iter_mut() {
        // A change made between the read and a new watch raises no event, so assume that there was one.
        state.has_event |= !state.is_polled && widened.contains(root);
        state.is_polled |= is_partial;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_that_cannot_be_read_is_tried_less_and_less_often() {
        let seconds = |attempts| {
            TreeState { is_polled: true, attempts, ..TreeState::default() }.interval().num_seconds()
        };
        assert_eq!([0, 1, 2, 5, u32::MAX].map(seconds), [2, 4, 8, 60, 60]);
    }
}
