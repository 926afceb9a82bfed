//! Finds the files of a working tree that are in no commit, including those that `git status` is told to pass over.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

use crate::system::files;
use crate::system::git_branches::lines;
use crate::system::git_plumbing::Git;

#[derive(Default)]
pub struct LocalChanges {
    pub uncommitted: Vec<String>,
    pub untracked: Vec<String>,
    pub ignored: Vec<String>,
    pub has_submodules: bool,
}

impl LocalChanges {
    /// Changes inside a submodule are left out. Read those from the submodule itself.
    pub fn read(git: &Git, root: &Path) -> Result<Self> {
        let mut changes = Self::default();
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignored=matching",
            "--ignore-submodules=dirty",
        ];
        for entry in git.bytes(&status, &[])?.split(|byte| *byte == 0) {
            let (list, name) = match entry {
                [b'?', _, _, name @ ..] => (&mut changes.untracked, name),
                [b'!', _, _, name @ ..] => (&mut changes.ignored, name),
                [_, _, _, name @ ..] => (&mut changes.uncommitted, name),
                _ => continue,
            };
            list.push(String::from_utf8_lossy(name).into_owned());
        }
        changes.add_hidden(git, root)?;
        Ok(changes)
    }

    /// Git does not look at assume-unchanged and skip-worktree files, or into a submodule that is not set up.
    fn add_hidden(&mut self, git: &Git, root: &Path) -> Result<()> {
        let mut unchecked = Vec::new();
        for entry in git.bytes(&["ls-files", "-v", "--stage", "-z"], &[])?.split(|byte| *byte == 0) {
            let Some(tab) = memchr::memchr(b'\t', entry) else { continue };
            let (mut fields, name) = (entry[..tab].split(|byte| *byte == b' '), &entry[tab + 1..]);
            let (Some(tag), Some(mode), Some(blob)) = (fields.next(), fields.next(), fields.next()) else {
                continue;
            };
            let is_submodule = mode == b"160000";
            if !is_submodule && matches!(tag, b"H" | b"M") {
                continue;
            }
            let (path, blob) =
                (root.join(OsStr::from_bytes(name)), String::from_utf8_lossy(blob).into_owned());
            let shown = String::from_utf8_lossy(name).into_owned();
            match path.symlink_metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                _ if is_submodule && path.join(".git").exists() => self.has_submodules = true,
                _ if is_submodule && files::list(&path).is_ok_and(|entries| entries.is_empty()) => {}
                _ if is_submodule => self.untracked.push(shown + "/"),
                Ok(file) if file.is_file() && !name.contains(&b'\n') && !name.contains(&b'\r') => {
                    unchecked.push((name.to_vec(), shown, blob))
                }
                Ok(file) if file.is_symlink() => {
                    if git.bytes(&["cat-file", "blob", &blob], &[])?
                        != fs::read_link(&path)?.as_os_str().as_bytes()
                    {
                        self.uncommitted.push(shown);
                    }
                }
                _ => self.uncommitted.push(shown),
            }
        }
        if !unchecked.is_empty() {
            // The prefix keeps git from reading a name that starts with a quote as a quoted one.
            let names: Vec<u8> =
                unchecked.iter().flat_map(|(name, ..)| [b"./", &name[..], b"\n"].concat()).collect();
            let hashes = git.bytes(&["hash-object", "--stdin-paths"], &names)?;
            let mut hashes = hashes.split(|byte| *byte == b'\n');
            let changed = unchecked.into_iter().filter(|(.., blob)| hashes.next() != Some(blob.as_bytes()));
            self.uncommitted.extend(changed.map(|(_, shown, _)| shown));
        }
        self.uncommitted.sort();
        self.uncommitted.dedup();
        Ok(())
    }

    /// For a worktree whose folder is gone. Its index is still there.
    pub fn staged(git: &Git) -> Result<Self> {
        let uncommitted = lines(git, &["diff-index", "--cached", "--name-only", "HEAD", "--"])?;
        Ok(Self { uncommitted, ..Self::default() })
    }
}
