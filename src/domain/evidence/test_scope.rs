//! Which tests a command selects, and whether one selection includes another.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::file_kinds::normalize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestScope {
    /// The runner, or a task runner with its task: `pytest`, `npm test:e2e`.
    pub suite: String,
    /// Whether `suite` is a usual way to run all of a project's tests.
    pub is_default_suite: bool,
    pub language: Option<String>,
    /// Where the command ran. Variables and `~` are left as written.
    pub folder: PathBuf,
    /// The folders, files and test names in the arguments, as paths relative to `folder`. Empty means all.
    pub targets: Vec<PathBuf>,
    /// Empty means all.
    pub packages: BTreeSet<String>,
    /// Options that leave tests out, or that may do so.
    pub filters: BTreeSet<String>,
    /// Options that add tests, such as `--workspace`.
    pub additions: BTreeSet<String>,
}

impl TestScope {
    /// The targets joined to the folder, or the folder itself if there are no targets.
    pub fn paths(&self) -> Vec<PathBuf> {
        match self.targets.is_empty() {
            true => vec![normalize(&self.folder)],
            false => self.targets.iter().map(|target| normalize(&self.folder.join(target))).collect(),
        }
    }

    /// Whether this scope certainly selects every test that `other` selects.
    ///
    /// It is unknown which tests `make test` and `pytest` have in common, so different suites are also compared by
    /// their counts: `ran_as_many` is whether this run passed as many tests as the other one ran.
    pub fn includes(&self, other: &Self, ran_as_many: bool) -> bool {
        let is_same_suite = self.suite == other.suite
            || (ran_as_many
                && self.is_default_suite
                && other.is_default_suite
                && (other.language.is_none() || self.language == other.language));
        let has_packages = self.packages.is_empty()
            || (!other.packages.is_empty() && self.packages.is_superset(&other.packages));
        let has_paths = || {
            let own = self.paths();
            other.paths().iter().all(|path| own.iter().any(|wider| path.starts_with(wider)))
        };
        is_same_suite
            && has_packages
            && (self.filters.is_empty() || self.filters == other.filters)
            && self.additions.is_superset(&other.additions)
            && has_paths()
    }
}
