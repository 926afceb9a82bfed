//! Finds a session's working tree, and which of its test runs were made in that tree.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::off_limits::destination;
use crate::domain::Time;
use crate::domain::evidence::activity::{Activity, Score, TestOutcome, TestRun};
use crate::domain::evidence::test_scope::TestScope;
use crate::domain::file_kinds::is_markdown;
use crate::domain::identity::Agent;
use crate::system::git::Checkout;

/// The ways in which a script can name the root of its working tree.
const TOP: [&str; 2] = ["/$(git rev-parse --show-toplevel)", "/`git rev-parse --show-toplevel`"];
const HOME: [&str; 3] = ["/~", "/$HOME", "/${HOME}"];
/// A path with more components is not located through its parents, which bounds the recursion.
const DEEPEST: usize = 64;

/// A session's test runs in its own working tree.
#[derive(Clone, Debug, Default)]
pub struct PlacedRuns {
    /// The root of the working tree, or the session's folder if it is outside git.
    pub root: PathBuf,
    pub runs: Vec<TestRun>,
}

/// A session's folders, and the time before which its test runs are stale.
pub struct SessionLocation<'a> {
    pub started: &'a Path,
    /// The current directory of the session's shell.
    pub moved: Option<&'a Path>,
    pub user_home: &'a Path,
    /// When the session's plan last stopped drifting.
    pub stale_before: Option<Time>,
}

/// Finds the session's working tree. It changes to another worktree only when the session edits there, not on a `cd`.
fn working_tree(at: &SessionLocation<'_>, activity: &Activity) -> PathBuf {
    let checkout = |path: &Path| Checkout::containing(&destination(path));
    let Some(own) = checkout(at.started) else { return destination(at.started) };
    let is_other_worktree = |moved: &Checkout| moved.repository == own.repository && moved.root != own.root;
    let moved = at.moved.and_then(checkout).filter(is_other_worktree);
    let is_edited_last = |moved: &Checkout| {
        let code = activity.edits.iter().filter(|(path, _)| !is_markdown(path));
        let placed = code.filter_map(|(path, mark)| Some((*mark, checkout(path)?.root)));
        let last = placed.filter(|(_, root)| *root == own.root || *root == moved.root).max();
        last.is_some_and(|(_, root)| root == moved.root)
    };
    moved.filter(is_edited_last).unwrap_or(own).root
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Location {
    Here,
    OtherTree,
    /// The path is outside any repository.
    Outside,
    Unknown,
}

struct Locator<'a> {
    root: &'a Path,
    user_home: &'a Path,
    is_repository: bool,
    /// Most runs repeat a few paths, so the disk is asked once for each.
    locations: HashMap<OsString, Location>,
    /// Each path as written, with its expansion and whether that exists.
    expansions: HashMap<OsString, (PathBuf, bool)>,
}

impl Locator<'_> {
    fn expand(&mut self, path: &Path) -> (PathBuf, bool) {
        if let Some(known) = self.expansions.get(path.as_os_str()) {
            return known.clone();
        }
        let variables = Agent::profiles().filter_map(|agent| Some(format!("/${}", agent.project_variable?)));
        let tops = TOP.map(str::to_owned).into_iter().chain(variables);
        let names =
            tops.map(|name| (name, self.root)).chain(HOME.map(|name| (name.to_owned(), self.user_home)));
        let mut expanded =
            names.filter_map(|(name, folder)| Some(folder.join(path.strip_prefix(name).ok()?)));
        let expanded = destination(&expanded.next().unwrap_or_else(|| path.to_owned()));
        let exists = expanded.exists();
        self.expansions.entry(path.into()).or_insert((expanded, exists)).clone()
    }

    fn locate(&mut self, path: &Path) -> Location {
        if let Some(known) = self.locations.get(path.as_os_str()) {
            return *known;
        }
        let location = self.locate_on_disk(path);
        self.locations.insert(path.into(), location);
        location
    }

    fn locate_on_disk(&mut self, path: &Path) -> Location {
        if path.to_string_lossy().contains(['$', '`']) && !path.exists() {
            return Location::Unknown;
        }
        // Only a folder or a link can lead to another tree than its parent's.
        let is_with_parent = |_: &&Path| {
            self.is_repository
                && path.components().count() <= DEEPEST
                && path.file_name().is_some()
                && !path.symlink_metadata().is_ok_and(|found| !found.is_file())
        };
        if let Some(parent) = path.parent().filter(is_with_parent) {
            return self.locate(parent);
        }
        let path = destination(path);
        match Checkout::containing(&path) {
            _ if !self.is_repository && path.starts_with(self.root) => Location::Here,
            Some(checkout) if checkout.root == self.root => Location::Here,
            Some(_) => Location::OtherTree,
            None => Location::Outside,
        }
    }

    /// Resolves the scope's paths and says whether it is certainly in this tree. Returns `None` if it certainly is not.
    fn place(&mut self, scope: &TestScope) -> Option<(TestScope, bool)> {
        let (folder, exists) = self.expand(&scope.folder);
        let mut scope = TestScope { folder, ..scope.clone() };
        for target in scope.targets.iter_mut().filter(|target| target.is_absolute()) {
            *target = self.expand(target).0;
        }
        let places: Vec<Location> = scope.paths().iter().map(|path| self.locate(path)).collect();
        let folder = self.locate(&scope.folder);
        if places.iter().all(|place| *place == Location::Here) {
            // A folder that no longer exists may have been another worktree.
            return Some((scope, exists));
        }
        // A path outside every repository may be just the value of an option, not a test target.
        let is_possible = places.iter().any(|place| matches!(place, Location::Here | Location::Unknown))
            || (folder == Location::Here && !places.contains(&Location::OtherTree));
        if folder != Location::Here {
            self.root.clone_into(&mut scope.folder);
        }
        scope.targets.clear();
        is_possible.then_some((scope, false))
    }
}

/// Selects the runs in the session's tree. If a run's tree is uncertain, a failure counts and a pass becomes unknown.
pub fn place_runs(at: &SessionLocation<'_>, activity: &Activity) -> PlacedRuns {
    let root = working_tree(at, activity);
    let is_repository = Checkout::at(&root).is_some();
    let mut locator = Locator {
        root: &root,
        user_home: at.user_home,
        is_repository,
        locations: HashMap::new(),
        expansions: HashMap::new(),
    };
    let place = |run: &TestRun| {
        // The run keeps this allocation, and `collect` would leave room for four scopes in it.
        let mut placed = Vec::with_capacity(run.scopes.len());
        placed.extend(run.scopes.iter().filter_map(|scope| locator.place(scope)));
        let is_doubtful =
            run.score.outcome == TestOutcome::Passed && placed.iter().any(|(_, is_certain)| !is_certain);
        (!placed.is_empty()).then(|| TestRun {
            score: if is_doubtful { Score::UNKNOWN } else { run.score.clone() },
            scopes: placed.into_iter().map(|(scope, _)| scope).collect(),
            stale: run.is_before(at.stale_before),
            ..run.clone()
        })
    };
    let mut runs: Vec<TestRun> =
        activity.runs.iter().chain(&activity.rewound_runs).filter_map(place).collect();
    runs.sort_by_key(|run| run.at);
    PlacedRuns { root, runs }
}
