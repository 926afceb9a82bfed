//! Changes to several files that are applied completely or not at all, and can be undone.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use data_encoding::BASE64;
use serde::{Deserialize, Serialize};

use crate::system::{files, save};

const USUAL_MODE: u32 = 0o644;

/// What is at a path. Changesets are stored, so the names here are part of the store's format.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PathState {
    Absent,
    Folder,
    File(String),
    Link(PathBuf),
    /// A file of any content, in base64. It is only ever removed or put back whole.
    Bytes(String),
    /// Whatever was at the given path, which a rename brings here whole.
    MovedFrom(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct PathChange {
    /// The path with symlinks resolved, so that a write does not replace a symlink.
    pub path: PathBuf,
    pub before: PathState,
    pub after: PathState,
    /// The permissions to use if the file has to be created.
    pub mode: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Changeset {
    pub label: String,
    /// Moved text is written to its target before it is removed from its source, so that it is never lost.
    pub steps: Vec<PathChange>,
}

/// Resolves the symlinks in `path`, as far as the path exists.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real(folder).join(name),
        _ => path.to_owned(),
    })
}

pub fn mode_of(path: &Path) -> u32 {
    fs::metadata(path).map_or(USUAL_MODE, |file| file.mode() & 0o7777)
}

impl PathState {
    fn at(path: &Path) -> io::Result<Self> {
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::Absent),
            Err(error) => Err(error),
            Ok(found) if found.is_symlink() => fs::read_link(path).map(Self::Link),
            Ok(found) if found.is_dir() => Ok(Self::Folder),
            Ok(_) => files::read_text(path).map(Self::File),
        }
    }

    /// Like `at`, but a file is read as bytes.
    fn whole(path: &Path) -> io::Result<Self> {
        match fs::symlink_metadata(path) {
            Ok(found) if found.is_file() => Ok(Self::Bytes(BASE64.encode(&fs::read(path)?))),
            _ => Self::at(path),
        }
    }

    pub fn text(&self) -> &str {
        if let Self::File(text) = self { text } else { "" }
    }
}

impl PathChange {
    /// A step that creates a folder or a link.
    pub fn create(path: PathBuf, after: PathState) -> Self {
        Self { path, before: PathState::Absent, after, mode: 0 }
    }

    /// A step that removes a file of any content, a link or an empty folder.
    pub fn removal(path: &Path) -> Result<Self> {
        let before = PathState::whole(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path: path.to_owned(), before, after: PathState::Absent, mode: mode_of(path) })
    }

    /// The old and the new path, if the step is a rename.
    pub fn rename(&self) -> Option<(&Path, &Path)> {
        match (&self.before, &self.after) {
            (_, PathState::MovedFrom(from)) => Some((from, &self.path)),
            (PathState::MovedFrom(to), _) => Some((&self.path, to)),
            _ => None,
        }
    }

    /// What is at the path now, in the form in which the step holds it.
    fn found(&self) -> io::Result<PathState> {
        match (&self.before, &self.after) {
            (PathState::Bytes(_), _) | (_, PathState::Bytes(_)) => PathState::whole(&self.path),
            _ => PathState::at(&self.path),
        }
    }

    fn is_done(&self) -> bool {
        match self.rename() {
            Some((from, to)) => from.symlink_metadata().is_err() && to.symlink_metadata().is_ok(),
            None => self.found().is_ok_and(|found| found == self.after),
        }
    }

    fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..self.clone() }
    }

    fn check(&self) -> Result<()> {
        let name = self.path.display();
        if let Some((from, to)) = self.rename() {
            ensure!(from.symlink_metadata().is_ok(), "{} no longer exists", from.display());
            ensure!(to.symlink_metadata().is_err(), "{} already exists", to.display());
            return Ok(());
        }
        let found = self.found().with_context(|| format!("cannot read {name}"))?;
        match (&found, &self.before, &self.after) {
            (PathState::Folder | PathState::Absent, PathState::Folder, _)
            | (PathState::Folder, _, PathState::Folder) => {
                return Ok(());
            }
            (PathState::Link(target), ..) if found != self.before && !self.path.exists() => {
                anyhow::bail!(
                    "{name} is a link to {}, which does not exist; fix or remove the link",
                    target.display()
                )
            }
            _ => ensure!(found == self.before, "{name} has changed since it was read"),
        }
        if let (PathState::File(_), Ok(file)) = (&found, fs::metadata(&self.path)) {
            ensure!(!file.permissions().readonly() && files::is_writable(&self.path), "{name} is read-only");
            ensure!(
                file.nlink() == 1,
                "{name} has other hard links, which a safe save would break; use $EDITOR"
            );
        }
        ensure!(
            self.after.text().len() as u64 <= files::WHOLE_FILE_LIMIT,
            "{name} would be over the 8 MB limit"
        );
        Ok(())
    }

    fn apply(&self) -> Result<()> {
        let done = match (&self.before, &self.after) {
            (before, PathState::File(text)) => {
                let mode = if *before == PathState::Absent { self.mode } else { mode_of(&self.path) };
                // The check runs last, after the slow write, just before the file is replaced.
                return save::replace_if(&self.path, text.as_bytes(), mode, || self.check());
            }
            (_, PathState::Bytes(encoded)) => {
                let bytes = BASE64.decode(encoded.as_bytes())?;
                return save::replace_if(&self.path, &bytes, self.mode, || self.check());
            }
            (_, PathState::MovedFrom(from)) => fs::rename(from, &self.path),
            (PathState::MovedFrom(to), _) => fs::rename(&self.path, to),
            (_, PathState::Folder) if self.mode != 0 && !self.path.exists() => fs::create_dir_all(&self.path)
                .and_then(|()| fs::set_permissions(&self.path, fs::Permissions::from_mode(self.mode))),
            (_, PathState::Folder) => fs::create_dir_all(&self.path),
            (PathState::Link(_), PathState::Link(target)) => {
                fs::remove_file(&self.path).and_then(|()| symlink(target, &self.path))
            }
            (_, PathState::Link(target)) => symlink(target, &self.path),
            // A folder that is not empty is kept, because its other contents are not ours.
            (PathState::Folder, PathState::Absent) => {
                fs::remove_dir(&self.path).or_else(|error| match error.kind() {
                    ErrorKind::DirectoryNotEmpty | ErrorKind::NotFound => Ok(()),
                    _ => Err(error),
                })
            }
            (_, PathState::Absent) => return self.check().and_then(|()| Ok(fs::remove_file(&self.path)?)),
        };
        Ok(done?)
    }
}

impl Changeset {
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), steps: Vec::new() }
    }

    /// Adds a step that writes a file. `before` is the text that was read, or `None` for a new file.
    pub fn write(&mut self, path: &Path, before: Option<&str>, after: String, mode: Option<u32>) {
        let before = before.map_or(PathState::Absent, |text| PathState::File(text.to_owned()));
        let (after, mode) = (PathState::File(after), mode.unwrap_or(USUAL_MODE));
        self.add(PathChange { path: real(path), before, after, mode });
    }

    /// Adds a step, preceded by steps that create its missing parent folders.
    pub fn add(&mut self, step: PathChange) {
        let is_needed =
            |folder: &&Path| !folder.exists() && self.steps.iter().all(|known| known.path != *folder);
        let folders: Vec<&Path> = step.path.ancestors().skip(1).take_while(is_needed).collect();
        let make = |folder: &Path| PathChange::create(folder.to_owned(), PathState::Folder);
        self.steps.extend(folders.into_iter().rev().map(make));
        self.steps.push(step);
    }

    pub fn reversed(&self) -> Self {
        Self { label: self.label.clone(), steps: self.steps.iter().rev().map(PathChange::reversed).collect() }
    }

    /// The steps that change a file's text.
    pub fn edits(&self) -> impl Iterator<Item = &PathChange> {
        self.steps.iter().filter(|step| {
            matches!(step.before, PathState::File(_)) || matches!(step.after, PathState::File(_))
        })
    }

    /// Whether a step changes something at or below one of `paths`.
    pub fn touches(&self, paths: &[PathBuf]) -> bool {
        let is_within = |path: &Path| paths.iter().any(|outer| path.starts_with(outer));
        self.steps.iter().any(|step| match step.rename() {
            Some((from, to)) => is_within(from) || is_within(to),
            None => is_within(&step.path),
        })
    }

    pub fn edit_of(&self, path: &Path) -> Option<&PathChange> {
        self.edits().find(|step| step.path == path)
    }

    pub fn check(&self) -> Result<()> {
        self.steps.iter().try_for_each(PathChange::check)
    }

    pub fn apply(&self) -> Result<()> {
        self.check()?;
        for (done, step) in self.steps.iter().enumerate() {
            if let Err(error) = step.apply() {
                Self { label: String::new(), steps: self.steps[..done].to_vec() }.roll_back();
                return Err(error.context(format!("cannot write {}", step.path.display())));
            }
        }
        Ok(())
    }

    /// Whether every step has been applied.
    pub fn is_done(&self) -> bool {
        self.steps.iter().all(|step| step.before == PathState::Folder || step.is_done())
    }

    /// Undoes the applied steps of an interrupted change.
    ///
    /// It stops at a file that matches neither version, because text moved out of it may exist only in the other files.
    pub fn roll_back(&self) {
        self.edits().for_each(|step| save::sweep(&step.path));
        for step in self.reversed().steps {
            if !step.is_done() && step.check().and_then(|()| step.apply()).is_err() {
                return;
            }
        }
    }
}
