//! Reads instruction files and remembers each path that it tried, so that later changes can be detected cheaply.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::pruning::pending::PendingFiles;
use super::stack::FileText;
use super::subfolders::Tree;
use crate::domain::problem::Problem;
use crate::system::files::{self, Stamp};

#[derive(Debug, Default)]
pub struct Probe {
    seen: BTreeMap<PathBuf, Option<Stamp>>,
    pub problems: Vec<Problem>,
    tree: Option<Arc<Tree>>,
    /// If this is set, other paths are treated as absent.
    visible: Option<Arc<BTreeSet<PathBuf>>>,
    /// Files that are read as if they had been written already.
    pending: PendingFiles,
}

impl Probe {
    /// A probe that takes subfolders from `tree`, so that several agents can share one listing.
    pub fn with_tree(tree: Arc<Tree>) -> Self {
        Self { tree: Some(tree), ..Self::default() }
    }

    /// Makes the probe see only what is at or below these resolved paths, and the folders that lead there.
    pub fn limited_to(self, paths: Arc<BTreeSet<PathBuf>>) -> Self {
        Self { visible: Some(paths), ..self }
    }

    pub fn with_pending(pending: PendingFiles) -> Self {
        Self { pending, ..Self::default() }
    }

    pub fn is_limited(&self) -> bool {
        self.visible.is_some()
    }

    /// Whether the probe may look at `path`. A link that leads nowhere is judged by its own place.
    pub fn can_see(&self, path: &Path) -> bool {
        let Some(visible) = &self.visible else { return true };
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let holds_one = visible.range(real.clone()..).next().is_some_and(|first| first.starts_with(&real));
        holds_one || real.ancestors().any(|folder| visible.contains(folder))
    }

    /// Whether the probe cannot tell if there is a file at `path`, because that depends on more than it may see.
    pub fn is_beyond_view(&self, path: &Path) -> bool {
        let is_outside = self.tree.as_ref().is_some_and(|tree| !path.starts_with(&tree.folder));
        self.is_limited() && is_outside
    }

    fn note(&mut self, path: &Path) -> Option<Stamp> {
        self.can_see(path).then(|| *self.seen.entry(path.to_owned()).or_insert_with(|| Stamp::of(path)))?
    }

    pub fn is_file(&mut self, path: &Path) -> bool {
        (self.note(path).is_some() && path.is_file()) || self.pending.read(path).is_some()
    }

    /// The folders below `folder` that have a file or folder with one of these names, outermost first.
    pub fn subfolders_with(&mut self, folder: &Path, names: &[&str]) -> Vec<PathBuf> {
        self.tree.take_if(|tree| !folder.starts_with(&tree.folder));
        let tree = self.tree.get_or_insert_with(|| Arc::new(Tree::of(folder)));
        self.problems.extend(tree.problem.clone());
        let mut found = tree.folders_with(names);
        found.extend(self.pending.folders_with(names));
        found.sort();
        found.dedup();
        found.retain(|subfolder| subfolder != folder && subfolder.starts_with(folder));
        found
    }

    /// Returns the problems, and frees what only loading needs.
    pub fn finish(&mut self) -> Vec<Problem> {
        self.tree = None;
        std::mem::take(&mut self.problems).into_iter().collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn is_stale(&self) -> bool {
        self.seen.iter().any(|(path, stamp)| Stamp::of(path) != *stamp)
    }

    /// Returns `None` if there is no file. An unreadable file is still returned, and is recorded as a problem.
    pub fn read(&mut self, path: &Path) -> Option<FileText> {
        if let Some(pending) = self.pending.read(path) {
            return Some(pending);
        }
        let Some(stamp) = self.note(path) else {
            if let Ok(target) = fs::read_link(path)
                && self.can_see(path)
            {
                let message = format!("is a link to {}, which does not exist", target.display());
                self.problems.push(Problem::new(path, message));
            }
            return None;
        };
        let metadata = fs::metadata(path).ok().filter(|metadata| !metadata.is_dir())?;
        let text = files::read_text(path).map(Into::into).map_err(|error| match error.kind() {
            ErrorKind::InvalidData => "is not UTF-8, so ostler leaves it alone; save it as UTF-8".to_owned(),
            _ => format!("cannot be read: {error}"),
        });
        self.problems.extend(text.as_ref().err().map(|reason| Problem::new(path, reason)));
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let modified = metadata.modified().ok().map(Into::into);
        Some(FileText { path: path.to_owned(), real, bytes: stamp.len, modified, text })
    }

    /// Reads a settings file. Errors are ignored here, because the agent's sessions report a broken file.
    pub fn settings(&mut self, path: &Path) -> String {
        self.note(path).and_then(|_| files::read_text(path).ok()).unwrap_or_default()
    }

    /// Lists a folder in the order that the operating system gives, because the agents use that order.
    pub fn entries(&mut self, folder: &Path) -> Vec<PathBuf> {
        if !self.can_see(folder) {
            return Vec::new();
        }
        self.note(folder);
        let existing = match fs::read_dir(folder) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(error) => {
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                    self.problems.push(Problem::new(folder, format!("cannot be listed: {error}")));
                }
                Vec::new()
            }
        };
        [existing, self.pending.entries(folder)].concat()
    }

    /// Lists the files below `folder`. Symlinks are followed, but no folder is visited twice.
    pub fn walk(&mut self, folder: &Path, depth: usize, enters: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
        let (mut found, mut visited) = (Vec::new(), Vec::new());
        let mut pending = vec![(folder.to_owned(), 0)];
        while let Some((path, level)) = pending.pop() {
            if level > 0 && !path.is_dir() && !self.pending.has_folder(&path) {
                found.push(path);
            } else if level <= depth && (level == 0 || enters(&path)) {
                let real = self.pending.real(&path);
                if !visited.contains(&real) {
                    visited.push(real);
                    pending.extend(self.entries(&path).into_iter().rev().map(|entry| (entry, level + 1)));
                }
            }
        }
        found
    }
}
