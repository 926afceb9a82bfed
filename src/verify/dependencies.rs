//! Gives a scratch copy what the tests need but git does not track: installed packages, submodules and ignored files.
//!
//! Nothing that is provided may lead back to the changed code, and a write to it should not reach the user's files.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};

use super::python;
use super::scratch_copy::ScratchCopy;
use crate::domain::Time;
use crate::domain::file_kinds::{name_of, normalize};
use crate::domain::prose::is_among;
use crate::evidence::source_files;
use crate::system::files::{self, MB};
use crate::system::git_plumbing::{Git, paths};

/// The limits on the ignored files that are copied. If the tests need more, the control run shows that.
const BYTES: u64 = 512 * MB;
const FILES: usize = 50_000;
const MANIFESTS: [&str; 4] = ["Cargo.toml", "package.json", "pyproject.toml", "go.mod"];
/// A build folder with one of these files records absolute paths, so a copy of it would build the original.
const BUILD_MARKERS: [&str; 3] = ["CACHEDIR.TAG", "CMakeCache.txt", "build.ninja"];

struct Provider<'a> {
    copy: &'a ScratchCopy,
    /// An ignored file that was written at this time or later may have been built from the change.
    changed_at: Option<Time>,
    bytes_left: u64,
    files_left: usize,
}

/// `git` must have the snapshot in its index. `changed_at` is when the first of the changed sources was written.
pub fn provide(copy: &ScratchCopy, git: &Git, changed_at: Option<Time>) -> Result<()> {
    let mut provider = Provider { copy, changed_at, bytes_left: BYTES, files_left: FILES };
    for entry in paths(&git.bytes(&["ls-files", "-z", "--stage"], &[])?) {
        let submodule = entry
            .to_str()
            .filter(|entry| entry.starts_with("160000 "))
            .and_then(|entry| entry.split_once('\t'));
        if let Some((_, path)) = submodule {
            provider
                .add_entries(path.as_ref(), true)
                .with_context(|| format!("cannot copy the submodule {path}"))?;
        }
    }
    for path in paths(&git.bytes(&["ls-files", "-z", "--others", "--directory"], &[])?) {
        let path = normalize(&path);
        provider.add(&path, false).with_context(|| format!("cannot copy {}", path.display()))?;
    }
    provider.add_surroundings().context("cannot link the neighbours of the scratch copy")
}

impl Provider<'_> {
    fn add_entries(&mut self, folder: &Path, is_source: bool) -> io::Result<()> {
        fs::create_dir_all(self.copy.root.join(folder))?;
        let entries = files::entries(&self.copy.original.root.join(folder));
        entries
            .iter()
            .filter_map(|entry| entry.file_name())
            .try_for_each(|name| self.add(&folder.join(name), is_source))
    }

    fn add(&mut self, path: &Path, is_source: bool) -> io::Result<()> {
        let (from, to, name) = (self.copy.original.root.join(path), self.copy.root.join(path), name_of(path));
        let Ok(own) = from.symlink_metadata() else { return Ok(()) };
        if name == ".git" || to.symlink_metadata().is_ok_and(|there| !there.is_dir()) {
            return Ok(());
        }
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        let has = |entry: &str| from.join(entry).exists();
        let is_output = || {
            source_files::is_cache(path)
                || is_among("target build _build", &name)
                || BUILD_MARKERS.into_iter().any(has)
                || (!is_source && from.join(".git").is_file())
        };
        match () {
            () if name == "node_modules" && from.is_dir() => self.link_packages(&from, &to),
            () if has("pyvenv.cfg") && !is_among(".tox .nox", &name) => {
                python::overlay_environment(self.copy, &from, &to)
            }
            () if has("conda-meta") && !to.exists() => symlink(from, to),
            () if is_output() && !is_source => Ok(()),
            () if own.is_symlink() => self.link(&from, &to),
            () if own.is_dir() => self.add_entries(path, is_source),
            () if own.is_file() => self.add_file(&from, &to, &own, is_source || name.starts_with(".env")),
            () => Ok(()),
        }
    }

    fn add_file(&mut self, from: &Path, to: &Path, own: &fs::Metadata, is_source: bool) -> io::Result<()> {
        let modified = own.modified()?;
        let may_hold_change = !is_source && self.changed_at.is_some_and(|at| Time::from(modified) >= at);
        if may_hold_change || self.files_left == 0 || own.len() > self.bytes_left || File::open(from).is_err()
        {
            return Ok(());
        }
        (self.bytes_left, self.files_left) = (self.bytes_left - own.len(), self.files_left - 1);
        fs::copy(from, to)?;
        // With its old time, a built file is older than the sources of the copy, so `make` builds it again.
        File::open(to)?.set_modified(modified)
    }

    /// Links to what `from` is or leads to. If that is a part of the project, the link leads to the copy's part.
    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        let Ok(real) = from.canonicalize() else { return Ok(()) };
        let own = self.copy.counterpart(&real);
        let own = own.filter(|path| from.is_symlink() && !path.iter().any(|part| part == "node_modules"));
        symlink(own.unwrap_or(real), to)
    }

    /// Links each package by itself, so that a workspace's own packages come from the copy and caches stay in it.
    fn link_packages(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::create_dir_all(to)?;
        for entry in files::entries(from) {
            let name = name_of(&entry);
            let is_cache =
                name.starts_with('.') && ["cache", "vite", "tmp"].iter().any(|word| name.contains(word));
            match to.join(&name) {
                to if is_cache || to.symlink_metadata().is_ok() => {}
                to if name.starts_with('@') || name == ".bin" => self.link_packages(&entry, &to)?,
                to => self.link(&entry, &to)?,
            }
        }
        Ok(())
    }

    /// Provides what a project finds above its root: path dependencies, and the packages of a main worktree.
    fn add_surroundings(&self) -> io::Result<()> {
        let original = &self.copy.original.root;
        let Some((from, to)) = original.parent().zip(self.copy.root.parent()) else { return Ok(()) };
        let mut manifests = MANIFESTS.iter().filter_map(|name| files::read_text(&original.join(name)).ok());
        if manifests.any(|text| text.contains("../")) {
            let is_project =
                |folder: &&std::path::PathBuf| MANIFESTS.iter().any(|name| folder.join(name).exists());
            for neighbour in
                files::entries(from).iter().filter(is_project).filter(|folder| *folder != original)
            {
                symlink(neighbour, to.join(neighbour.file_name().unwrap_or_default()))?;
            }
        }
        let packages =
            from.ancestors().map(|folder| folder.join("node_modules")).find(|folder| folder.is_dir());
        packages.map_or(Ok(()), |packages| self.link_packages(&packages, &to.join("node_modules")))
    }
}
