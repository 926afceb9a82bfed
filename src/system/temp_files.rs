//! Temporary files. Their errors name the temporary folder, which the user would not otherwise suspect.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};
use tempfile::TempDir;

/// An empty file with no name. On Linux it is in memory, so it does not depend on the temporary folder.
pub fn file() -> Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(memory) = rustix::fs::memfd_create("ostler", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(memory.into());
    }
    tempfile::tempfile_in(folder()?).with_context(advice)
}

/// A private folder that is deleted on drop.
pub fn folder() -> Result<TempDir> {
    folder_named("ostler-")
}

pub fn folder_named(prefix: &str) -> Result<TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    let folder =
        tempfile::Builder::new().prefix(prefix).permissions(private).tempdir().with_context(advice)?;
    // A full disk still takes empty files, and the program that then writes to one may not report why it failed.
    let probe = folder.path().join("probe");
    fs::write(&probe, [0; 8192]).and_then(|()| fs::remove_file(&probe)).with_context(advice)?;
    Ok(folder)
}

fn advice() -> String {
    format!("cannot write in {}; set TMPDIR to a folder with room", std::env::temp_dir().display())
}
