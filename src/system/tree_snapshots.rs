//! Identifies the exact content of a working tree, as the id of a git tree.
//!
//! The index and the new objects go to a scratch folder, so the repository is only read.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::git::Checkout;
use super::git_plumbing::{Git, paths};

pub struct TreeSnapshots {
    checkout: Checkout,
    index: PathBuf,
    git: Git,
}

/// Copies the checkout's index, if it has one.
pub fn copy_index(checkout: &Checkout, to: &Path) -> Result<()> {
    let real = checkout.git_dir.join("index");
    // The mtime is kept, because git uses it to tell which entries are too recent to trust.
    if let Ok(modified) = real.metadata().and_then(|index| index.modified()) {
        fs::copy(&real, to).with_context(|| format!("cannot copy {}", real.display()))?;
        File::open(to)?.set_modified(modified)?;
    }
    Ok(())
}

impl TreeSnapshots {
    /// The snapshots are kept in the folder `scratch`, and can be read for as long as it exists.
    pub fn open(checkout: &Checkout, scratch: &Path) -> Result<Self> {
        let git = Git::open(&checkout.root)?;
        let real_objects =
            git.bytes(&["rev-parse", "--path-format=absolute", "--git-path", "objects"], &[])?;
        let (index, objects) = (scratch.join("index"), scratch.join("objects"));
        fs::create_dir_all(objects.join("info"))?;
        fs::write(objects.join("info/alternates"), real_objects)?;
        let git = git
            .with_variable("GIT_INDEX_FILE", index.clone())
            .with_variable("GIT_OBJECT_DIRECTORY", objects)
            // Writing an index would run a hook, and a split index would add a file to the repository.
            .with_setting("core.hooksPath", "/dev/null")
            .with_setting("core.splitIndex", "false")
            .with_setting("core.safecrlf", "false")
            .with_setting("core.looseCompression", "0");
        Ok(Self { checkout: checkout.clone(), index, git })
    }

    /// Runs git with the scratch index, and with the snapshots among its objects.
    pub fn git(&self) -> &Git {
        &self.git
    }

    /// Returns the id of the tree of all tracked and untracked files as they are now.
    ///
    /// Ignored files and untracked repositories are left out, and a submodule counts only by its commit.
    pub fn take(&self) -> Result<String> {
        self.take_without(|_| false)
    }

    /// Like [`Self::take`], but also leaves out the untracked files for which `is_left_out` is true.
    pub fn take_without(&self, is_left_out: impl Fn(&Path) -> bool) -> Result<String> {
        copy_index(&self.checkout, &self.index)?;
        let mut excluded = BTreeSet::new();
        for path in paths(&self.git.bytes(&["ls-files", "-z", "--others", "--exclude-standard"], &[])?) {
            if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
                excluded.insert(path);
            } else if is_left_out(&path) {
                // Naming the topmost folder keeps the list short.
                excluded
                    .extend(path.ancestors().take_while(|own| is_left_out(own)).last().map(Path::to_owned));
            }
        }
        let exclusion =
            |path: &PathBuf| [b":(exclude,literal)", path.as_os_str().as_encoded_bytes(), b"\0"].concat();
        let pathspecs: Vec<u8> = b".\0".iter().copied().chain(excluded.iter().flat_map(exclusion)).collect();
        self.git
            .bytes(&["add", "--all", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"], &pathspecs)
            .with_context(|| format!("cannot read the files of {}", self.checkout.root.display()))?;
        Ok(String::from_utf8_lossy(&self.git.bytes(&["write-tree"], &[])?).trim().to_owned())
    }

    /// The paths that differ between two snapshots or commits.
    pub fn changed_paths(&self, old: &str, new: &str) -> Result<Vec<PathBuf>> {
        Ok(paths(&self.git.bytes(&["diff-tree", "-r", "-z", "--name-only", old, new, "--"], &[])?).collect())
    }
}
