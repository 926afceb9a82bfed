//! The files that a changeset would write, so that an agent's stack can be loaded as it would be afterwards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::instructions::changeset::{Changeset, PathState, real};
use crate::instructions::stack::FileText;

#[derive(Debug, Default)]
pub struct PendingFiles(BTreeMap<PathBuf, PathState>);

impl PendingFiles {
    pub fn of(changeset: &Changeset) -> Self {
        Self(changeset.steps.iter().map(|step| (step.path.clone(), step.after.clone())).collect())
    }

    /// Resolves the symlinks in `path`, both those that exist and those that would be made.
    pub fn real(&self, path: &Path) -> PathBuf {
        let path = real(path);
        let through_link = path.ancestors().find_map(|link| {
            let PathState::Link(target) = self.0.get(link)? else { return None };
            let parts = target.iter().chain(path.strip_prefix(link).ok()?);
            Some(parts.fold(link.parent()?.to_owned(), |so_far, part| match so_far.parent() {
                Some(above) if part == ".." => above.to_owned(),
                _ => so_far.join(part),
            }))
        });
        through_link.unwrap_or(path)
    }

    fn state(&self, path: &Path) -> Option<&PathState> {
        if self.0.is_empty() { None } else { self.0.get(&self.real(path)) }
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        self.state(path) == Some(&PathState::Folder)
    }

    pub fn read(&self, path: &Path) -> Option<FileText> {
        let PathState::File(text) = self.state(path)? else { return None };
        let (bytes, text) = (text.len() as u64, Ok(text.as_str().into()));
        Some(FileText { path: path.to_owned(), real: self.real(path), bytes, modified: None, text })
    }

    /// The entries that would be added to `folder`.
    pub fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        let inside = self.0.keys().filter(|path| path.parent() == Some(&self.real(folder)));
        let named = inside.filter_map(|path| Some(folder.join(path.file_name()?)));
        named.filter(|path| path.symlink_metadata().is_err()).collect()
    }

    /// The folders that would get a file or folder with one of these names.
    pub fn folders_with(&self, names: &[&str]) -> impl Iterator<Item = PathBuf> {
        let named = self.0.keys().filter(|path| names.iter().any(|name| path.ends_with(name)));
        named.filter_map(|path| Some(path.parent()?.to_owned()))
    }
}
