//! Counts the files of a project that would load a rule.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use crate::system::files;
use crate::system::git::Checkout;
use crate::system::git_plumbing::{self, Git};

/// The most entries that are listed without git.
const LISTED_ENTRIES: usize = 100_000;

/// The files below `folder` that git does not ignore, relative to `folder`.
pub fn project_files(folder: &Path) -> Vec<PathBuf> {
    let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    match Checkout::containing(folder).map(|_| Git::for_names(folder).bytes(&list, &[])) {
        Some(Ok(names)) => git_plumbing::paths(&names).collect(),
        _ => all_files(folder),
    }
}

/// The files below `folder`, nearest first, with those that git ignores.
pub fn all_files(folder: &Path) -> Vec<PathBuf> {
    let (mut pending, mut found) = (VecDeque::from(files::entries(folder)), Vec::new());
    for _ in 0..LISTED_ENTRIES {
        let Some(path) = pending.pop_front() else { break };
        if !path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            found.extend(path.strip_prefix(folder).map(Path::to_owned));
        } else if !path.ends_with(".git") && !path.ends_with("node_modules") {
            pending.extend(files::entries(&path));
        }
    }
    found
}

/// A rule's pattern works like a line of `.gitignore`, after a final `/**` is dropped.
fn matcher(pattern: &str) -> Option<GlobSet> {
    let pattern = pattern.strip_suffix("/**").unwrap_or(pattern).trim_end_matches('/');
    let glob = match pattern.contains('/') {
        true => pattern.trim_start_matches('/').to_owned(),
        false => format!("**/{pattern}"),
    };
    let glob = GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build();
    GlobSet::new([glob.ok()?]).ok()
}

/// The number of `files` that match any of the patterns. A pattern that is not valid matches nothing.
pub fn count_matches(patterns: &[String], files: &[PathBuf]) -> usize {
    let matchers: Vec<GlobSet> = patterns.iter().filter_map(|pattern| matcher(pattern)).collect();
    let is_match = |path: &Path| matchers.iter().any(|matcher| matcher.is_match(path));
    files.iter().filter(|file| file.ancestors().any(is_match)).count()
}

/// Splits typed patterns at spaces and commas. Within braces, a comma is part of the pattern.
pub fn split(typed: &str) -> Vec<String> {
    let mut depth = 0;
    let is_gap = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth <= 0 && (c == ',' || c.is_whitespace())
    };
    typed.split(is_gap).filter(|pattern| !pattern.is_empty()).map(str::to_owned).collect()
}
