//! Finds a session's working tree, and which of its test runs were made in that tree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::limits::destination;
use crate::domain::Time;
use crate::domain::activity::{Activity, Outcome, Score, TestRun};
use crate::domain::files::is_markdown;
use crate::domain::test_scope::Scope;
use crate::system::git::Checkout;

/// Ways in which a script names the top of the working tree that it is in.
const TOP: [&str; 3] =
    ["/$(git rev-parse --show-toplevel)", "/`git rev-parse --show-toplevel`", "/$CLAUDE_PROJECT_DIR"];
const HOME: [&str; 3] = ["/~", "/$HOME", "/${HOME}"];

/// A session's test runs in its own working tree.
#[derive(Clone, Debug, Default)]
pub struct PlacedRuns {
    /// The top of the working tree, or outside git the session's folder.
    pub root: PathBuf,
    pub runs: Vec<TestRun>,
}

/// Where a session is, and what its runs are measured against.
pub struct SessionLocation<'a> {
    pub started: &'a Path,
    /// Where its shell is now.
    pub moved: Option<&'a Path>,
    pub user_home: &'a Path,
    /// The end of the last drift of its plan.
    pub stale_before: Option<Time>,
}

/// A session has moved to another worktree once it edits there. A shell that only stands there proves nothing.
fn working_tree(at: &SessionLocation<'_>, activity: &Activity) -> PathBuf {
    let checkout = |path: &Path| Checkout::containing(&destination(path));
    let Some(own) = checkout(at.started) else { return destination(at.started) };
    let moved = at
        .moved
        .and_then(checkout)
        .filter(|moved| moved.repository == own.repository && moved.root != own.root);
    let is_edited_last = |moved: &Checkout| {
        let code = activity.edits.iter().filter(|(path, _)| !is_markdown(path));
        let placed = code.filter_map(|(path, mark)| Some((*mark, checkout(path)?.root)));
        placed
            .filter(|(_, root)| *root == own.root || *root == moved.root)
            .max()
            .is_some_and(|(_, root)| root == moved.root)
    };
    moved.filter(is_edited_last).unwrap_or(own).root
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Location {
    Here,
    OtherTree,
    /// Outside any repository.
    Outside,
    Unknown,
}

struct Locator<'a> {
    root: &'a Path,
    user_home: &'a Path,
    is_repository: bool,
    known: HashMap<PathBuf, Location>,
}

impl Locator<'_> {
    fn expand(&self, path: &Path) -> PathBuf {
        let names =
            TOP.map(|name| (name, self.root)).into_iter().chain(HOME.map(|name| (name, self.user_home)));
        let mut expanded =
            names.filter_map(|(name, folder)| Some(folder.join(path.strip_prefix(name).ok()?)));
        destination(&expanded.next().unwrap_or_else(|| path.to_owned()))
    }

    fn locate(&mut self, path: PathBuf) -> Location {
        *self.known.entry(path).or_insert_with_key(|path| {
            if path.to_string_lossy().contains(['$', '`']) && !path.exists() {
                return Location::Unknown;
            }
            let path = destination(path);
            match Checkout::containing(&path) {
                _ if !self.is_repository && path.starts_with(self.root) => Location::Here,
                Some(checkout) if checkout.root == self.root => Location::Here,
                Some(_) => Location::OtherTree,
                None => Location::Outside,
            }
        })
    }

    /// The scope with its real folder, and whether it was certainly here. `None` if it was certainly elsewhere.
    fn place(&mut self, scope: &Scope) -> Option<(Scope, bool)> {
        let mut scope = Scope { folder: self.expand(&scope.folder), ..scope.clone() };
        for target in scope.targets.iter_mut().filter(|target| target.is_absolute()) {
            *target = self.expand(target);
        }
        let places: Vec<Location> = scope.paths().into_iter().map(|path| self.locate(path)).collect();
        let folder = self.locate(scope.folder.clone());
        if places.iter().all(|place| *place == Location::Here) {
            // A folder that is gone may have been a worktree.
            let is_certain = scope.folder.exists();
            return Some((scope, is_certain));
        }
        // A path outside every repository may be only the value of an option.
        let is_possible = places.iter().any(|place| matches!(place, Location::Here | Location::Unknown))
            || (folder == Location::Here && !places.contains(&Location::OtherTree));
        if folder != Location::Here {
            self.root.clone_into(&mut scope.folder);
        }
        scope.targets.clear();
        is_possible.then_some((scope, false))
    }
}

/// A run that may have been elsewhere counts when it fails, and is unknown when it passes.
pub fn place_runs(at: &SessionLocation<'_>, activity: &Activity) -> PlacedRuns {
    let root = working_tree(at, activity);
    let mut locator = Locator {
        root: &root,
        user_home: at.user_home,
        is_repository: Checkout::at(&root).is_some(),
        known: HashMap::new(),
    };
    let place = |run: &TestRun| {
        let placed: Vec<(Scope, bool)> = run.scopes.iter().filter_map(|scope| locator.place(scope)).collect();
        let is_doubtful =
            run.score.outcome == Outcome::Passed && placed.iter().any(|(_, is_certain)| !is_certain);
        (!placed.is_empty()).then(|| TestRun {
            score: if is_doubtful { Score::UNKNOWN } else { run.score.clone() },
            scopes: placed.into_iter().map(|(scope, _)| scope).collect(),
            stale: run.is_before(at.stale_before),
            ..run.clone()
        })
    };
    let runs = activity.runs.iter().filter_map(place).collect();
    PlacedRuns { root, runs }
}
