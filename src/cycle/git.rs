//! The git operations of a cycle on its working tree.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::system::files::MB;
use crate::system::git::Checkout;
use crate::system::git_plumbing::{Git, git_in, paths};
use crate::system::{run, temp_files, tree_snapshots};

/// The timeout for git is long, because a commit runs the user's hooks.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// A file's mode and the id of its content. Both are zeros where there is no file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    mode: String,
    id: String,
}

impl Version {
    pub fn exists(&self) -> bool {
        self.mode != "000000"
    }
}

#[derive(Clone)]
pub struct TreeChange {
    pub path: PathBuf,
    pub old: Version,
    pub new: Version,
}

pub struct Tree {
    pub checkout: Checkout,
    /// The cycle file, if it is in this tree. The user may change it between runs, and it is never staged.
    pub own_file: Option<PathBuf>,
    _claim: File,
}

impl Tree {
    pub fn claim(folder: &Path, file: &Path) -> Result<Self> {
        let checkout = Checkout::containing(folder).with_context(|| {
            format!("{} is in no git repository, and a cycle commits its work", folder.display())
        })?;
        Git::for_names(&checkout.root).ensure_accepts_repository()?;
        let claim = File::create(checkout.git_dir.join("ostler-cycle"))?;
        ensure!(claim.try_lock().is_ok(), "another cycle is running in {}", checkout.root.display());
        let own_file = file.strip_prefix(&checkout.root).ok().map(Path::to_owned);
        let tree = Self { checkout, own_file, _claim: claim };
        // Wait until the processes that the previous cycle left running have been ended.
        File::options().create(true).append(true).open(tree.supervisor_lock())?.lock()?;
        tree.head().context("the repository needs a first commit")?;
        tree.line(&["var", "GIT_COMMITTER_IDENT"])
            .context("git does not know who commits; set user.name and user.email")?;
        Ok(tree)
    }

    pub fn supervisor_lock(&self) -> PathBuf {
        self.checkout.git_dir.join("ostler-keeper")
    }

    fn git(&self, index: Option<&Path>, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = git_in(&self.checkout.root);
        command.args(words).envs(index.map(|index| ("GIT_INDEX_FILE", index)));
        run::bytes(&mut command, input, TIMEOUT, 64 * MB).with_context(|| format!("git {}", words[0]))
    }

    pub fn line(&self, words: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git(None, words, &[])?).trim().to_owned())
    }

    /// Runs a command whose output is a list of NUL-terminated fields.
    fn list(&self, words: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(paths(&self.git(None, words, &[])?).collect())
    }

    pub fn head(&self) -> Result<String> {
        self.line(&["rev-parse", "--verify", "HEAD"])
    }

    /// Returns the current branch, or `None` if `HEAD` is detached.
    pub fn branch(&self) -> Option<String> {
        self.line(&["symbolic-ref", "HEAD"]).ok()
    }

    pub fn descends_from(&self, commit: &str) -> bool {
        self.line(&["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok()
    }

    /// Copies the index to a temporary directory. The copy exists until the `TempDir` is dropped.
    fn scratch_index(&self) -> Result<(tempfile::TempDir, PathBuf)> {
        let scratch = temp_files::folder()?;
        let index = scratch.path().join("index");
        tree_snapshots::copy_index(&self.checkout, &index)?;
        Ok((scratch, index))
    }

    pub fn index_changed(&self) -> Result<Time> {
        let index = self.checkout.git_dir.join("index").metadata();
        Ok(index.map_or(Ok(std::time::UNIX_EPOCH), |index| index.modified())?.into())
    }

    /// Writes the current working files as a git tree and returns its id. The real index is not changed.
    pub fn snapshot(&self) -> Result<String> {
        let (_scratch, index) = self.scratch_index()?;
        self.git(Some(&index), &["add", "--all"], &[])?;
        self.tree_of(&index)
    }

    fn tree_of(&self, index: &Path) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git(Some(index), &["write-tree"], &[])?).trim().to_owned())
    }

    /// Lists every file that git does not ignore.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        self.list(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    }

    /// Returns the text of a version, which is empty for a missing file or a submodule.
    pub fn text(&self, version: &Version) -> Result<String> {
        let is_blob = version.exists() && version.mode != "160000";
        Ok(is_blob.then(|| self.line(&["cat-file", "blob", &version.id])).transpose()?.unwrap_or_default())
    }

    /// Reads git's raw diff format, in which `:MODE MODE ID ID STATUS` comes before each path.
    fn diff(&self, words: &[&str]) -> Result<Vec<TreeChange>> {
        let fields = self.list(words)?;
        let change = |[header, path]: &[PathBuf; 2]| {
            let header: Vec<&str> = header.to_str()?.strip_prefix(':')?.split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _] = header[..] else { return None };
            let version = |mode: &str, id: &str| Version { mode: mode.to_owned(), id: id.to_owned() };
            let (old, new) = (version(old_mode, old_id), version(new_mode, new_id));
            Some(TreeChange { path: path.clone(), old, new })
        };
        let changes: Option<_> = fields.as_chunks().0.iter().map(change).collect();
        changes.with_context(|| format!("cannot read the output of git {}", words[0]))
    }

    pub fn changes(&self, old: &str, new: &str) -> Result<Vec<TreeChange>> {
        self.diff(&["diff-tree", "-r", "-z", old, new, "--"])
    }

    pub fn between(&self, old: &str, new: &str) -> Result<Vec<PathBuf>> {
        Ok(self.changes(old, new)?.into_iter().map(|change| change.path).collect())
    }

    pub fn staged(&self) -> Result<Vec<TreeChange>> {
        self.diff(&["diff-index", "--cached", "--ita-invisible-in-index", "-z", "HEAD", "--"])
    }

    /// Returns how `snapshot` and the index differ from `HEAD`, apart from the cycle file.
    pub fn uncommitted_in(&self, snapshot: &str) -> Result<Vec<TreeChange>> {
        let mut changes = [self.changes("HEAD", snapshot)?, self.staged()?].concat();
        changes.retain(|change| Some(&change.path) != self.own_file.as_ref());
        Ok(changes)
    }

    pub fn ignored_under(&self, folder: &Path, opens_folders: bool) -> Result<Vec<PathBuf>> {
        let depth = if opens_folders { "--no-directory" } else { "--directory" };
        let folder = format!(":(literal){}", folder.display());
        self.list(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", depth, "--", &folder])
    }

    /// Runs a git command on exactly these paths. It does nothing if there are none, as git would then use all paths.
    fn for_paths(&self, index: Option<&Path>, command: &[&str], paths: &[PathBuf]) -> Result<()> {
        let literal = |path: &PathBuf| [b":(literal)", path.as_os_str().as_encoded_bytes(), b"\0"].concat();
        let input: Vec<u8> = paths.iter().flat_map(literal).collect();
        let words = [command, &["--pathspec-from-file=-", "--pathspec-file-nul"]].concat();
        (!paths.is_empty()).then(|| self.git(index, &words, &input)).transpose().map(drop)
    }

    /// Stages from the tree `snapshot`, because the working files may have changed since that tree was checked.
    pub fn stage(&self, snapshot: &str, paths: &[PathBuf]) -> Result<()> {
        self.for_paths(None, &["reset", "--quiet", snapshot], paths)
    }

    /// Builds a temporary index that holds the tree `base`, with `paths` as they are in the tree `source`.
    fn index_of(&self, base: &str, source: &str, paths: &[PathBuf]) -> Result<(tempfile::TempDir, PathBuf)> {
        let (scratch, index) = self.scratch_index()?;
        self.git(Some(&index), &["read-tree", "--reset", base], &[])?;
        self.for_paths(Some(&index), &["reset", "--quiet", source], paths)?;
        Ok((scratch, index))
    }

    /// Returns the tree `snapshot`, updated with the files that have been committed since `old`.
    pub fn with_commits(&self, snapshot: &str, old: &str) -> Result<String> {
        let (_scratch, index) = self.index_of(snapshot, "HEAD", &self.between(old, "HEAD")?)?;
        self.tree_of(&index)
    }

    /// Restores `paths` from the tree `snapshot`. Returns the id of a commit that keeps the discarded changes.
    pub fn restore(&self, snapshot: &str, paths: &[PathBuf]) -> Result<String> {
        let now = self.snapshot()?;
        let base = self.line(&["commit-tree", "--no-gpg-sign", "-m", "Before the refactor", snapshot])?;
        let mut kept = self.line(&["commit-tree", "--no-gpg-sign", "-m", "Refactor", "-p", &base, &now])?;
        kept.truncate(12);
        self.line(&["update-ref", &format!("refs/ostler/taken-back/{kept}"), &kept])?;
        // git removes a new file only if it is in the index.
        self.stage(&now, paths)?;
        self.for_paths(None, &["restore", "--staged", "--worktree", "--source", snapshot], paths)?;
        self.stage("HEAD", self.own_file.clone().filter(|file| paths.contains(file)).as_slice())?;
        Ok(kept)
    }

    /// Commits `paths` as they are in `snapshot`, and returns the commit's id.
    ///
    /// The commit uses a separate index, so that it includes nothing that the user stages meanwhile.
    pub fn commit(&self, snapshot: &str, paths: &[PathBuf], message: &str) -> Result<String> {
        let (_scratch, index) = self.index_of("HEAD", snapshot, paths)?;
        let words = ["commit", "--quiet", "--cleanup=whitespace", "--file=-"];
        self.git(Some(&index), &words, message.as_bytes())?;
        let head = self.head()?;
        // A hook may have changed or added files.
        let committed = [paths, &self.between(&format!("{head}^"), &head)?].concat();
        self.stage(&head, &committed).map(|()| head)
    }
}
