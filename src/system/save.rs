//! Writes files atomically.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::Result;
use rustix::fs::{XattrFlags, fsetxattr, getxattr, getxattr_query, listxattr, listxattr_query};

const DRAFT: &str = ".ostler-draft-";

/// Removes the temporary files that interrupted saves left in the folder of `path`.
pub fn sweep(path: &Path) {
    let beside = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    beside
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT))
        .for_each(|draft| drop(fs::remove_file(draft.path())));
}

/// Appends a line in one write, so that a reader never sees a part of it.
pub fn append_line(path: &Path, line: &impl std::fmt::Display) -> std::io::Result<()> {
    fs::File::options().create(true).append(true).open(path)?.write_all(format!("{line}\n").as_bytes())
}

fn read_sized(
    size: rustix::io::Result<usize>,
    fill: impl Fn(&mut [u8]) -> rustix::io::Result<usize>,
) -> Option<Vec<u8>> {
    let mut buffer = vec![0; size.ok()?];
    let length = fill(&mut buffer).ok()?;
    buffer.truncate(length);
    Some(buffer)
}

/// Copies tags, labels and Linux's access control lists. One that only root may set does not stop the save.
fn copy_extended_attributes(from: &Path, to: &fs::File) {
    let names = read_sized(listxattr_query(from), |buffer| listxattr(from, buffer)).unwrap_or_default();
    for name in names.split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        if let Some(value) = read_sized(getxattr_query(from, name), |buffer| getxattr(from, name, buffer)) {
            let _ = fsetxattr(to, name, &value, XattrFlags::empty());
        }
    }
}

/// Replaces the file at `path`, or its target if `path` is a symlink.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    replace_if(path, content, mode, || Ok(()))
}

/// Like [`replace`], but calls `last_check` just before the rename, and changes nothing if it fails.
pub fn replace_if(
    path: &Path,
    content: &[u8],
    mode: u32,
    last_check: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut draft =
        tempfile::Builder::new().prefix(DRAFT).tempfile_in(target.parent().unwrap_or(Path::new(".")))?;
    draft.as_file_mut().write_all(content)?;
    if let Ok(old) = fs::metadata(&target) {
        // Failure is ignored: only root may change the owner, and other users own the file or are in its group.
        let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
    }
    copy_extended_attributes(&target, draft.as_file());
    draft.as_file().set_permissions(Permissions::from_mode(mode))?;
    draft.as_file().sync_all()?;
    last_check()?;
    Ok(draft.into_temp_path().persist(target).map_err(|error| error.error)?)
}
