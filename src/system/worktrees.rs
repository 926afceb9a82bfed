//! Lists, removes and restores the linked worktrees of a repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::Result;

use super::git::Checkout;
use super::git_plumbing::git_in;
use super::{cancel, files, run};

/// Deleting or checking out a large tree takes long, and git must not be stopped halfway.
const TIMEOUT: Duration = Duration::from_secs(1_800);

/// A linked worktree as its repository records it. The folder may be gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linked {
    pub root: PathBuf,
    /// The top of the repository's main working tree.
    pub repository: PathBuf,
    /// The git folder that all worktrees share.
    pub common: PathBuf,
    /// The git folder with this worktree's HEAD and index.
    pub git_dir: PathBuf,
}

impl Checkout {
    pub fn common_folder(&self) -> PathBuf {
        let named = files::read_text(&self.git_dir.join("commondir"));
        let common = named.map_or_else(|_| self.git_dir.clone(), |path| self.git_dir.join(path.trim()));
        common.canonicalize().unwrap_or(common)
    }

    /// Reads the repository's records directly, so a repository with no worktrees costs no run of git.
    pub fn linked_worktrees(&self) -> io::Result<Vec<Linked>> {
        let common = self.common_folder();
        let repository = self.repository.canonicalize().unwrap_or_else(|_| self.repository.clone());
        let read = |git_dir: PathBuf| {
            let record = fs::read(git_dir.join("gitdir")).ok()?;
            let root = without_dots(git_dir.join(OsStr::from_bytes(record.trim_ascii_end())).parent()?);
            let root = root.canonicalize().unwrap_or(root);
            Some(Linked { root, repository: repository.clone(), common: common.clone(), git_dir })
        };
        Ok(files::list(&common.join("worktrees"))?.into_iter().filter_map(read).collect())
    }
}

impl Linked {
    pub fn is_missing(&self) -> bool {
        self.root.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    /// Whether the folder is still this worktree, and not something else at the same path.
    pub fn is_intact(&self) -> bool {
        let git_dir = Checkout::at(&self.root).and_then(|own| own.git_dir.canonicalize().ok());
        git_dir.is_some() && git_dir == self.git_dir.canonicalize().ok()
    }

    /// The reason for the lock, if the worktree is locked.
    pub fn lock(&self) -> Option<String> {
        let file = self.git_dir.join("locked");
        file.exists().then(|| files::read_text(&file).unwrap_or_default().trim().to_owned())
    }

    /// Git checks once more for changed and untracked files. It removes submodules only if that check is skipped.
    pub fn remove(&self, has_submodules: bool) -> Result<()> {
        let force = has_submodules.then_some("--force");
        let words = ["worktree", "remove"].into_iter().chain(force).chain(["--"]).map(OsStr::new);
        change(&self.common, words.chain([self.root.as_os_str()]))
    }

    /// Makes a deleted folder again from the worktree's index, which may hold staged changes.
    pub fn restore(&self) -> Result<()> {
        fs::create_dir_all(&self.root)?;
        fs::write(
            self.root.join(".git"),
            [b"gitdir: ", self.git_dir.as_os_str().as_bytes(), b"\n"].concat(),
        )?;
        change(&self.root, ["checkout-index", "--all", "--index"])
    }
}

/// Runs a git command that changes the repository. It is not cancelled when ostler exits, and runs no hook.
pub fn change(folder: &Path, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    let settings = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "status.showUntrackedFiles=normal"];
    let mut git = git_in(folder);
    git.args(settings.iter().flat_map(|setting| ["-c", setting])).args(words);
    let guard = cancel::Guard::default();
    guard.token().scope(|| run::output(&mut git, &[], TIMEOUT).map(drop))
}

/// Resolves `..` without the disk, because git can record a relative path to a folder that is gone.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
