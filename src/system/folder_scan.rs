//! Visits every folder of a tree, to measure it and to find the repositories and mounts in it.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::cancel;

const BLOCK: u64 = 512;

#[derive(Debug, Default)]
pub struct FolderScan {
    /// The bytes on disk. A file with several links counts once.
    pub size: u64,
    /// The folders below the top that have a `.git`.
    pub checkouts: Vec<PathBuf>,
    /// Git folders by any other name, such as bare repositories.
    pub git_folders: Vec<PathBuf>,
    pub mounts: Vec<PathBuf>,
}

/// Follows no symlink, and enters no other file system.
pub fn scan(top: &Path) -> Result<FolderScan> {
    let (mut scan, mut linked) = (FolderScan::default(), HashSet::new());
    let (device, mut folders) = (top.metadata()?.dev(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        ensure!(!cancel::is_requested(), "the scan was cancelled");
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            other => other.with_context(|| format!("cannot read {}", folder.display()))?,
        };
        let mut git_parts = 0;
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name();
            git_parts += usize::from(name == "HEAD" || name == "objects" || name == "refs");
            if name == ".git" && folder != top {
                scan.checkouts.push(folder.clone());
            }
            // A build may delete files while they are counted.
            let Ok(metadata) = entry.metadata() else { continue };
            if metadata.is_dir() {
                if metadata.dev() == device { &mut folders } else { &mut scan.mounts }.push(entry.path());
            }
            if metadata.is_dir() || metadata.nlink() == 1 || linked.insert(metadata.ino()) {
                scan.size += metadata.blocks() * BLOCK;
            }
        }
        if git_parts == 3 && !folder.ends_with(".git") {
            scan.git_folders.push(folder);
        }
    }
    Ok(scan)
}
