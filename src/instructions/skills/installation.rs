//! A skill as it is on disk, with every link to it, and the changesets that delete, rename, disable and enable it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{disabled, enabled, file_in, folder_of};
use crate::domain::file_kinds::name_of;
use crate::instructions::changeset::{Changeset, PathChange, PathState, mode_of, real};
use crate::instructions::relative;
use crate::system::files::{self, MB};
use crate::text::units::thousands;

/// A deleted skill is kept in the store for undo, so its size is limited.
const MOST_BYTES: u64 = 16 * MB;
const MOST_FILES: usize = 5_000;

pub struct Installation {
    /// The skill's file, with symlinks resolved.
    pub file: PathBuf,
    /// The folders, files and links through which agents find the skill.
    entries: BTreeSet<PathBuf>,
}

/// Resolves the symlinks of all but the last part of `path`.
pub(super) fn entry(path: &Path) -> PathBuf {
    path.parent().zip(path.file_name()).map_or_else(|| real(path), |(folder, name)| real(folder).join(name))
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Lists `path` and everything below it, each folder after its contents. Symlinks are not followed.
fn tree(path: &Path, enters: fn(&Path) -> bool, found: &mut Vec<PathBuf>) -> Result<()> {
    if is_folder(path) && enters(path) {
        let mut inside = files::list(path).with_context(|| format!("cannot list {}", path.display()))?;
        inside.sort();
        inside.iter().try_for_each(|inner| tree(inner, enters, found))?;
    }
    found.push(path.to_owned());
    Ok(())
}

/// The files in a skill's folder, without those of git and of package managers.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    tree(
        folder,
        |inner| ![".git", ".venv", "node_modules", "__pycache__"].iter().any(|name| inner.ends_with(name)),
        &mut found,
    )?;
    found.retain(|path| !is_folder(path));
    Ok(found)
}

impl Installation {
    /// `listed` has the paths under which agents list the skill. `roots` are searched for more links to it.
    pub fn find(file: &Path, listed: &[&Path], roots: &[PathBuf]) -> Self {
        let in_roots = roots.iter().flat_map(|root| files::entries(root));
        let linked = in_roots
            .map(|path| if path.is_dir() { file_in(&path) } else { path })
            .filter(|path| real(path) == file);
        let paths = listed.iter().map(|path| path.to_path_buf()).chain(linked);
        // A file directly in a root has no folder of its own.
        let entry = |path: PathBuf| {
            entry(folder_of(&path).filter(|folder| !roots.contains(&real(folder))).unwrap_or(&path))
        };
        Self { file: file.to_owned(), entries: paths.map(entry).collect() }
    }

    /// Whether the agents only have links to the skill, whose file is somewhere else.
    pub fn is_linked(&self) -> bool {
        !self.entries.iter().any(|entry| self.file.starts_with(entry))
    }

    /// The skill's own folder, with symlinks resolved.
    pub fn folder(&self) -> Option<&Path> {
        folder_of(&self.file).filter(|_| self.entries.iter().any(|entry| entry.is_dir()))
    }

    /// Removes the entries. What a link points to stays, unless it is an entry too.
    pub fn delete(&self, changeset: &mut Changeset) -> Result<()> {
        let mut paths = Vec::new();
        let (links, others): (Vec<_>, Vec<_>) = self.entries.iter().partition(|entry| entry.is_symlink());
        links.into_iter().chain(others).try_for_each(|entry| tree(entry, |_| true, &mut paths))?;
        let sizes =
            paths.iter().filter_map(|path| path.symlink_metadata().ok()).filter(|found| found.is_file());
        let bytes: u64 = sizes.map(|found| found.len()).sum();
        ensure!(
            bytes <= MOST_BYTES && paths.len() <= MOST_FILES,
            "the skill is too large to keep for undo ({} files, {} bytes); disable it, or remove its folder yourself",
            thousands(paths.len() as u64),
            thousands(bytes)
        );
        for path in paths {
            changeset.steps.push(PathChange::removal(&path)?);
        }
        Ok(())
    }

    /// Gives each of the skill's files the name that agents read, or the name that they ignore.
    pub fn switch(&self, changeset: &mut Changeset, is_on: bool) -> Result<()> {
        let files =
            self.entries.iter().map(|path| if path.is_dir() { entry(&file_in(path)) } else { path.clone() });
        let moves = files.map(|file| (file.clone(), if is_on { enabled(&file) } else { disabled(&file) }));
        Renames::new(moves, BTreeMap::new()).plan(changeset).map(drop)
    }

    /// The folders, files and links that a rename gives the new name.
    pub fn renamed_paths(&self) -> Vec<PathBuf> {
        // A linked folder is renamed with its link, unless it is a checkout or has a name of its own.
        let is_named_alike =
            |folder: &&Path| self.entries.iter().any(|entry| entry.file_name() == folder.file_name());
        let linked = self
            .folder()
            .filter(is_named_alike)
            .filter(|folder| self.is_linked() && !folder.join(".git").exists());
        self.entries.iter().cloned().chain(linked.map(Path::to_owned)).collect()
    }

    /// Renames the entries, and writes `edits`, which maps files in and outside the skill to their old and new text.
    /// Returns the change in the form in which it is shown.
    pub fn rename(&self, changeset: &mut Changeset, name: &str, edits: Edits) -> Result<Changeset> {
        let new_path = |path: &Path| match (path.is_dir(), super::is_disabled(path)) {
            (true, _) => Ok(path.with_file_name(name)),
            _ if folder_of(path).is_some() => {
                Err(anyhow::anyhow!("{} has no folder of its own to rename", path.display()))
            }
            (false, true) => Ok(disabled(&path.with_file_name(format!("{name}.md")))),
            (false, false) => Ok(path.with_file_name(format!("{name}.md"))),
        };
        let paths = self.renamed_paths();
        let moves: Result<Vec<_>> = paths.iter().map(|path| Ok((path.to_owned(), new_path(path)?))).collect();
        Renames::new(moves?, edits).plan(changeset)
    }

    /// The names of the skill's folders, files and links.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let stem = |path: &PathBuf| {
            if path.is_dir() { name_of(path) } else { name_of(&enabled(path).with_extension("")) }
        };
        self.entries.iter().map(stem)
    }
}

pub type Edits = BTreeMap<PathBuf, (String, String)>;

/// Paths that get new names, and the files and links that change with them.
struct Renames {
    moves: BTreeMap<PathBuf, PathBuf>,
    changes: BTreeMap<PathBuf, (PathState, PathState)>,
}

impl Renames {
    fn new(moves: impl IntoIterator<Item = (PathBuf, PathBuf)>, edits: Edits) -> Self {
        let states =
            edits.into_iter().map(|(path, (old, new))| (path, (PathState::File(old), PathState::File(new))));
        Self { moves: moves.into_iter().collect(), changes: states.collect() }
    }

    fn moved(&self, path: &Path) -> PathBuf {
        let inside = |(old, new): (&PathBuf, &PathBuf)| {
            Some(new.components().chain(path.strip_prefix(old).ok()?.components()).collect())
        };
        self.moves.iter().find_map(inside).unwrap_or_else(|| path.to_owned())
    }

    /// The old and the new target of a link, if a rename would break the link.
    fn retargeted(&self, link: &Path) -> Option<(PathState, PathState)> {
        let written = link.read_link().ok()?;
        let target = entry(&link.parent()?.join(&written));
        let moved = Some(self.moved(&target)).filter(|moved| *moved != target)?;
        let new = if written.is_absolute() { moved } else { relative(self.moved(link).parent()?, &moved) };
        (new != written).then_some((PathState::Link(written), PathState::Link(new)))
    }

    /// Adds the steps. Also returns them as renames followed by edits, which is easier to read.
    fn plan(mut self, changeset: &mut Changeset) -> Result<Changeset> {
        let mut new_paths = BTreeSet::new();
        for (old, new) in &self.moves {
            let is_free = new_paths.insert(new) && (old == new || new.symlink_metadata().is_err());
            ensure!(is_free, "the name is taken by {}", new.display());
            for path in files_in(old)? {
                if let Some(change) = self.retargeted(&path) {
                    self.changes.insert(path, change);
                }
            }
        }
        let outside = self.changes.keys().filter(|path| self.moves.keys().all(|old| !path.starts_with(old)));
        let mut removals = Vec::new();
        for path in self.moves.keys().chain(outside) {
            self.plan_path(path, &mut changeset.steps, &mut removals)?;
        }
        changeset.steps.extend(removals);
        let moves = self.moves.iter().filter(|(old, new)| old != new);
        let moves =
            moves.map(|(old, new)| PathChange::create(new.clone(), PathState::MovedFrom(old.clone())));
        let edits = self.changes.iter().map(|(path, (before, after))| PathChange {
            before: before.clone(),
            ..PathChange::create(self.moved(path), after.clone())
        });
        Ok(Changeset { label: changeset.label.clone(), steps: moves.chain(edits).collect() })
    }

    /// A changeset checks all its steps before the first, so a folder with a changed file is moved piece by piece.
    fn plan_path(
        &self,
        path: &Path,
        steps: &mut Vec<PathChange>,
        removals: &mut Vec<PathChange>,
    ) -> Result<()> {
        let (new, mode) = (self.moved(path), mode_of(path));
        let has_change = self.changes.keys().any(|changed| changed.starts_with(path));
        let (before, after) = match self.changes.get(path) {
            Some(states) => states.clone(),
            None if has_change => (PathState::Folder, PathState::Folder),
            None => {
                steps.extend(
                    (new != path).then(|| PathChange::create(new, PathState::MovedFrom(path.to_owned()))),
                );
                return Ok(());
            }
        };
        let (is_folder, is_moved) = (before == PathState::Folder, new != path);
        if is_moved {
            steps.push(PathChange { mode, ..PathChange::create(new, after) });
        } else if !is_folder {
            steps.push(PathChange { before: before.clone(), mode, ..PathChange::create(new, after) });
        }
        if is_folder {
            files::list(path)?.iter().try_for_each(|inner| self.plan_path(inner, steps, removals))?;
        }
        removals.extend(is_moved.then(|| PathChange {
            before,
            mode,
            ..PathChange::create(path.to_owned(), PathState::Absent)
        }));
        Ok(())
    }
}
