//! Asks git how much instruction files have grown.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::line_endings::plain;
use super::moved_paths::renames;
use super::stack::{FileText, chars};
use crate::domain::Time;
use crate::system::files::WHOLE_FILE_LIMIT;
use crate::system::git_plumbing::{Git, paths};

/// The characters that each of `files` has gained since `since`, by its resolved path. All are in the working tree at
/// `root`. A file whose earlier size git does not know is left out.
pub fn growth(root: &Path, files: &[&FileText], since: Time) -> Result<HashMap<PathBuf, i64>> {
    let git = Git::for_names(root);
    let inside = |path: &Path| Some(path.strip_prefix(root).ok()?.to_str()?.to_owned());
    // A file that has become a link had its text under the link's name.
    let names =
        |file: &FileText| [&file.real, &file.path].into_iter().filter_map(|path| inside(path)).collect_vec();
    let all_names = files.iter().flat_map(|file| names(file)).unique().collect_vec();
    let before = format!("--before={}", since.to_rfc3339());
    let commit =
        git.bytes(&["rev-list", "-1", "--first-parent", "--ignore-missing", &before, "HEAD", "--"], &[])?;
    let commit = Some(String::from_utf8_lossy(&commit).trim().to_owned()).filter(|id| !id.is_empty());
    if commit.is_none() && git.line(&["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true") {
        return Ok(HashMap::new());
    }
    let mut ids =
        commit.as_deref().map(|commit| blob_ids(&git, commit, &all_names)).transpose()?.unwrap_or_default();
    let mut tracked = Vec::new();
    if files.iter().any(|file| !names(file).iter().any(|name| ids.contains_key(name))) {
        tracked = paths(&git.bytes(&with_paths(&["ls-files", "-z"], &all_names), &[])?).collect();
        if let Some(commit) = commit.as_deref().filter(|_| !tracked.is_empty()) {
            let moved = renames(&git, &["diff-index", "--cached"], &[commit, "--", "*.md"])?;
            let moved = moved.into_iter().filter(|(_, new)| all_names.contains(new)).collect_vec();
            let old_ids = blob_ids(&git, commit, &moved.iter().map(|(old, _)| old.clone()).collect_vec())?;
            ids.extend(moved.into_iter().filter_map(|(old, new)| Some((new, old_ids.get(&old)?.clone()))));
        }
    }
    let read = || git.blobs(ids.values().map(String::as_str), |size| size <= WHOLE_FILE_LIMIT);
    let blobs = if ids.is_empty() { HashMap::new() } else { read()? };
    let size = |text: &str| chars(&plain(text)).cast_signed();
    let growth = |file: &&FileText| {
        let earlier = match names(file).iter().find_map(|name| ids.get(name)) {
            Some(id) => size(&String::from_utf8_lossy(blobs.get(id)?)),
            None => tracked.iter().any(|path| root.join(path) == file.real).then_some(0)?,
        };
        Some((file.real.clone(), size(file.text.as_deref().ok()?) - earlier))
    };
    Ok(files.iter().filter_map(growth).collect())
}

fn with_paths<'a>(words: &[&'a str], paths: &'a [String]) -> Vec<&'a str> {
    let paths = paths.iter().map(String::as_str);
    ["--literal-pathspecs"].into_iter().chain(words.iter().copied()).chain(["--"]).chain(paths).collect()
}

/// The ids of the regular files among `names` in the commit.
fn blob_ids(git: &Git, commit: &str, names: &[String]) -> Result<HashMap<String, String>> {
    if names.is_empty() {
        return Ok(HashMap::new());
    }
    let listing = git.bytes(&with_paths(&["ls-tree", "-z", commit], names), &[])?;
    let entry = |line: &str| {
        let (header, name) = line.split_once('\t').filter(|_| line.starts_with("100"))?;
        Some((name.to_owned(), header.rsplit(' ').next()?.to_owned()))
    };
    Ok(String::from_utf8_lossy(&listing).split('\0').filter_map(entry).collect())
}
