//! Finds the paths in instruction files that git shows to have moved.
//!
//! A path that merely does not exist gets no warning. Most such paths are examples, build output, or relative to some
//! other folder.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::imports::tidy;
use super::line_endings::plain;
use super::relative;
use super::stack::FileText;
use super::warnings::{Warning, WarningCode};
use crate::system::git_plumbing::Git;

/// How many commits back a move is looked for.
const COMMITS: &str = "--max-count=5000";
/// How many moves in a row are followed.
const MOST_MOVES: usize = 4;
/// Stands for the change that is about to be committed, where other changes have a commit's id.
const STAGED: &str = "staged";

static PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\w.+~$*{}/-]*[./][\w.+*{}/-]*").expect("the pattern is valid"));

/// Warns of the moved paths in those of `sources` that are in the working tree at `root`.
pub fn warnings<'a>(root: &Path, sources: impl IntoIterator<Item = &'a FileText>) -> Result<Vec<Warning>> {
    let sources =
        sources.into_iter().filter(|source| source.real.starts_with(root)).unique_by(|source| &source.real);
    let texts = sources.map(|source| (source, plain(source.content()))).collect_vec();
    let mentions = texts.iter().flat_map(|(source, text)| {
        let lines = text.lines().zip(1..);
        lines.flat_map(move |(text, line)| {
            paths_in(text).unique().map(move |written| Mention { source, line, text, written })
        })
    });
    let mut mentions = mentions.peekable();
    let Some(mut history) = mentions.peek().map(|_| History::read(root)).transpose()?.flatten() else {
        return Ok(Vec::new());
    };
    mentions.filter_map(|mention| mention.warning(&mut history).transpose()).collect()
}

/// A word in an instruction file that could be a path.
struct Mention<'a> {
    source: &'a FileText,
    line: usize,
    /// The whole line.
    text: &'a str,
    written: &'a str,
}

impl Mention<'_> {
    /// The path may be relative to the file's own folder, or to any above it in the repository.
    fn warning(&self, history: &mut History<'_>) -> Result<Option<Warning>> {
        let (root, written) = (history.root, self.written);
        let bases = self.source.real.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
        let readings = bases.map(|base| (base, tidy(&base.join(written)))).collect_vec();
        for (distance, (base, target)) in readings.iter().enumerate() {
            let Some(path) = target.strip_prefix(root).ok().filter(|path| history.has_lost(path)) else {
                continue;
            };
            if readings.iter().any(|(_, target)| target.symlink_metadata().is_ok()) {
                break;
            }
            let Some(place) = history.present_place(path)?.map(|place| root.join(place)) else { continue };
            let new = format!(
                "{}{}",
                relative(base, &place).display(),
                if written.ends_with('/') { "/" } else { "" }
            );
            // A file's bare name holds in any folder, and so does a layout such as `src/modules/` in any package.
            let is_layout = place.is_dir() && (distance > 0 || written.starts_with("../"));
            let still_holds =
                place.ends_with(written.trim_start_matches("../")) && (!written.contains('/') || is_layout);
            let tells_of_the_move = paths_in(self.text).any(|other| other == new);
            let message = format!("{written} has moved to {new}; correct the path");
            let warning = Warning::new(WarningCode::MovedPath, &self.source.path, Some(self.line), message);
            return Ok((!still_holds && !tells_of_the_move).then_some(warning));
        }
        Ok(None)
    }
}

/// The words of a line that could be relative paths. A pattern stands for the folder that it starts with.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    PATH.find_iter(line).filter_map(|found| {
        let word = found.as_str().trim_matches('*').trim_end_matches('.');
        let path = match word.find(['*', '{', '}']) {
            Some(at) => &word[..=word[..at].rfind('/')?],
            None => word,
        };
        (path.contains(['.', '/'])
            && path.contains(char::is_alphabetic)
            && !path.starts_with(['/', '~', '$']))
        .then_some(path)
    })
}

/// What has left a repository in its recent commits. Paths are from its root.
struct History<'a> {
    root: &'a Path,
    git: Git,
    /// Each file that has left, with the last change that removed it and the number of removals since.
    removed: BTreeMap<PathBuf, (usize, String)>,
    /// The renames of the changes that have been looked at. Finding them is the slow part.
    renames: HashMap<String, Vec<(String, String)>>,
}

impl<'a> History<'a> {
    /// `None` if there is no commit yet.
    fn read(root: &'a Path) -> Result<Option<Self>> {
        let git = Git::for_names(root);
        let commits =
            git.bytes(&["rev-list", "--no-merges", "--ignore-missing", COMMITS, "HEAD", "--"], &[])?;
        if commits.is_empty() {
            return Ok(None);
        }
        let staged = renames(&git, &["diff-index", "--cached"], &["HEAD"])?;
        let mut removed: BTreeMap<_, _> =
            staged.iter().map(|(old, _)| (old.into(), (0, STAGED.to_owned()))).collect();
        // Git needs much longer to match hundreds of paths than to list every removal.
        let output =
            git.bytes(&["diff-tree", "--stdin", "-r", "-z", "--name-status", "--diff-filter=D"], &commits)?;
        let output = String::from_utf8_lossy(&output);
        let (mut fields, mut change) = (output.split('\0'), (0, ""));
        while let Some(field) = fields.next() {
            if field != "D" {
                change = (change.0 + 1, field.trim());
            } else if let Some(path) = fields.next() {
                removed.entry(path.into()).or_insert_with(|| (change.0, change.1.to_owned()));
            }
        }
        Ok(Some(Self { root, git, removed, renames: HashMap::from([(STAGED.to_owned(), staged)]) }))
    }

    /// The changes that removed the file, or files in the folder.
    fn removals(&self, path: &Path) -> impl Iterator<Item = &(usize, String)> {
        let from_there = self.removed.range(path.to_owned()..);
        from_there.take_while(move |(gone, _)| gone.starts_with(path)).map(|(_, change)| change)
    }

    fn has_lost(&self, path: &Path) -> bool {
        self.removals(path).next().is_some()
    }

    /// Where a file or folder is now, if it has moved.
    fn present_place(&mut self, path: &Path) -> Result<Option<String>> {
        let mut last = path.to_string_lossy().into_owned();
        for _ in 0..MOST_MOVES {
            let Some((_, change)) = self.removals(last.as_ref()).min().cloned() else { break };
            if !self.renames.contains_key(&change) {
                let found = renames(&self.git, &["diff-tree", "-r", "--no-commit-id"], &[&change])?;
                self.renames.insert(change.clone(), found);
            }
            match destination(&last, &self.renames[&change]) {
                Some(next) if self.root.join(&next).exists() => return Ok(Some(next)),
                Some(next) => last = next,
                None => break,
            }
        }
        Ok(None)
    }
}

/// The old and the new path of each file that a diff command finds to be renamed.
pub(super) fn renames(git: &Git, command: &[&str], operands: &[&str]) -> Result<Vec<(String, String)>> {
    let output =
        git.bytes(&[command, &["-M", "-z", "--name-status", "--diff-filter=R"], operands].concat(), &[])?;
    let output = String::from_utf8_lossy(&output);
    Ok(output.split('\0').tuples().map(|(_, old, new)| (old.to_owned(), new.to_owned())).collect())
}

/// Where a file went. A folder has moved only if most of its renamed files kept their places in one other folder.
fn destination(path: &str, renames: &[(String, String)]) -> Option<String> {
    let inside = renames.iter().filter(|(old, _)| Path::new(old).starts_with(path)).collect_vec();
    let places = inside.iter().filter_map(|(old, new)| new.strip_suffix(&old[path.len()..]));
    let (place, _) = places.counts().into_iter().find(|(_, files)| files * 2 > inside.len())?;
    Some(place.to_owned())
}
