//! Finds what has changed in a working tree since a test run began.
//!
//! The time of a change is the file's ctime, which every write and rename sets and no program can set back.

use std::collections::{BTreeSet, HashSet};
use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::{SubsecRound, TimeDelta};

use super::off_limits::destination;
use super::source_files::{self, SourceFile};
use crate::domain::Time;
use crate::domain::evidence::activity::{Activity, SandboxExit, TestRun};
use crate::domain::evidence::test_status::{SourceChange, SourcePath};
use crate::domain::file_kinds::is_markdown;
use crate::domain::timeline::Mark;
use crate::system::files;
use crate::system::git::Checkout;
use crate::system::git_plumbing::{Git, paths};

/// A new directory entry and its folder get timestamps that differ by at most this much.
const SAME_MOMENT: TimeDelta = TimeDelta::milliseconds(10);
/// How long after an `rm` the end of its shell call may be recorded.
const REMOVAL_DELAY: TimeDelta = TimeDelta::seconds(10);
/// How long after a sandbox has removed its mount points the end of its command may be recorded.
const SANDBOX_DELAY: TimeDelta = TimeDelta::seconds(1);

/// The current state of a working tree.
pub struct SourceTree {
    root: PathBuf,
    /// Each source file with its ctime, or `None` if it is missing.
    files: Vec<(SourceFile, Option<Time>)>,
    folders: Vec<(PathBuf, Time)>,
    /// The Markdown files, which are not sources.
    documents: Vec<SourceFile>,
}

fn ctime(metadata: &Metadata) -> Option<Time> {
    // Transcript times have millisecond precision.
    Some(files::ctime(metadata)?.trunc_subsecs(3))
}

/// Returns the ctime of `path`. A symlink also counts as changed when its target file changes.
fn changed_at(path: &Path) -> Result<Option<Time>> {
    match path.symlink_metadata() {
        Ok(own) if own.is_symlink() => {
            Ok(ctime(&own).max(path.metadata().ok().filter(Metadata::is_file).as_ref().and_then(ctime)))
        }
        Ok(own) => Ok(ctime(&own)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn on_disk(at: Time) -> Mark {
    Mark { at: Some(at), offset: 0 }
}

fn file_change(path: &Path, mark: Mark, may_be_output: bool) -> SourceChange {
    SourceChange { source: SourcePath::File(path.to_owned()), mark, may_be_output }
}

/// Whether the change is only that of a folder from which a sandbox has removed its mount points.
pub fn is_by_sandbox<'a>(
    change: &SourceChange,
    root: &Path,
    mut exits: impl Iterator<Item = &'a SandboxExit>,
) -> bool {
    let (SourcePath::Folder(folder), Some(at)) = (&change.source, change.mark.at) else { return false };
    exits.any(|exit| {
        (at - SAME_MOMENT..at + SANDBOX_DELAY).contains(&exit.at)
            && destination(&exit.folder) == root.join(folder)
    })
}

impl SourceTree {
    pub fn read(root: &Path) -> Result<Self> {
        let listed = source_files::list(root)?;
        let mut folders = HashSet::from([Path::new("")]);
        for file in &listed {
            file.path.ancestors().skip(1).take_while(|folder| folders.insert(folder)).for_each(drop);
        }
        let dated = |folder: &Path| Some((folder.to_owned(), ctime(&root.join(folder).metadata().ok()?)?));
        let folders = folders.into_iter().filter_map(dated).collect();
        let (documents, files): (Vec<_>, Vec<_>) =
            listed.into_iter().partition(|file| is_markdown(&file.path));
        let files = files
            .into_iter()
            .map(|file| changed_at(&root.join(&file.path)).map(|at| (file, at)))
            .collect::<Result<_>>()?;
        Ok(Self { root: root.to_owned(), files, folders, documents })
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// Returns the folders in which a change can make a test run stale.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().map(|(folder, _)| self.root.join(folder))
    }

    /// Returns the changes since `run` began, according to the file system and the transcript.
    pub fn changes_since(&self, run: &TestRun, activity: &Activity) -> Vec<SourceChange> {
        let since = run.began;
        let inside = |(path, mark): (&PathBuf, &Mark)| {
            Some((destination(path).strip_prefix(&self.root).ok()?.to_owned(), *mark))
        };
        let edits: Vec<_> = activity.edits.iter().filter_map(inside).collect();
        let removals: Vec<_> = activity.removals.iter().filter_map(inside).collect();
        let mut changes = Vec::new();
        for (file, at) in &self.files {
            if let Some(mark) = at.map(on_disk).filter(|mark| *mark > since) {
                changes.push(file_change(&file.path, mark, file.may_be_output()));
            }
        }
        // The disk records only a file's last change, but a claim is judged by the changes made before the claim.
        for (path, mark) in edits.iter().filter(|(_, mark)| *mark > since) {
            let is_listed = self.files.iter().any(|(file, _)| file.path == *path);
            if is_listed || (self.is_missing(path) && !source_files::is_never_source(path)) {
                changes.push(file_change(path, *mark, false));
            }
        }
        changes.extend(self.removed_files(since, &edits, &removals));
        for change in self.changed_folders(since, &removals) {
            match &change.source {
                // The sandbox has overwritten the folder's time, so only the transcript can show an earlier removal.
                SourcePath::Folder(folder)
                    if is_by_sandbox(&change, &self.root, activity.sandbox_exits.iter()) =>
                {
                    let own =
                        removals.iter().filter(|(path, mark)| *mark > since && path.parent() == Some(folder));
                    let harmful = own.filter(|(path, _)| !self.is_harmless(path));
                    changes.extend(harmful.map(|(path, mark)| file_change(path, *mark, true)));
                }
                _ => changes.push(change),
            }
        }
        changes.retain(|change| change.mark > since);
        changes
    }

    /// Returns the changes to Markdown since `run` began. They matter to a result that is tied to the exact tree.
    pub fn document_changes_since(&self, run: &TestRun, activity: &Activity) -> Vec<SourceChange> {
        let written = self.documents.iter().filter_map(|file| {
            let at = changed_at(&self.root.join(&file.path)).ok()??;
            Some(file_change(&file.path, on_disk(at), !file.is_tracked))
        });
        // A removal that the transcript does not record shows as a changed folder.
        let removed =
            activity.removals.iter().filter(|(path, _)| is_markdown(path)).filter_map(|(path, mark)| {
                Some(file_change(destination(path).strip_prefix(&self.root).ok()?, *mark, false))
            });
        written.chain(removed).filter(|change| change.mark > run.began).collect()
    }

    /// Whether the removal of this path cannot have removed a source file.
    fn is_harmless(&self, path: &Path) -> bool {
        source_files::is_never_source(path)
            || Checkout::at(&self.root).is_some_and(|checkout| checkout.ignores(&path.join("")))
    }

    fn is_missing(&self, path: &Path) -> bool {
        self.root.join(path).symlink_metadata().is_err()
    }

    /// Finds known files that are now missing. A file that no recorded `rm` names gets its folder's ctime.
    fn removed_files(
        &self,
        since: Mark,
        edits: &[(PathBuf, Mark)],
        removals: &[(PathBuf, Mark)],
    ) -> Vec<SourceChange> {
        let tracked = self.files.iter().filter(|(_, at)| at.is_none()).map(|(file, _)| file.path.clone());
        let recorded = edits.iter().chain(removals.iter().filter(|(path, _)| source_files::is_code(path)));
        let recorded =
            recorded.map(|(path, _)| path.clone()).filter(|path| !source_files::is_never_source(path));
        let known: BTreeSet<PathBuf> = tracked.chain(recorded).chain(self.removed_from_git(since)).collect();
        let removed = |path: PathBuf| {
            let written = edits.iter().find(|(edited, _)| *edited == path).map(|(_, mark)| *mark);
            let named =
                removals.iter().filter(|(named, mark)| path.starts_with(named) && Some(*mark) >= written);
            let by_folder = || {
                path.ancestors().skip(1).find_map(|folder| ctime(&self.root.join(folder).metadata().ok()?))
            };
            let mark = named.map(|(_, mark)| *mark).max().or_else(|| by_folder().map(on_disk))?;
            Some(file_change(&path, mark, true))
        };
        let missing = known.into_iter().filter(|path| !is_markdown(path) && self.is_missing(path));
        missing.filter_map(removed).collect()
    }

    /// Finds files that were in `HEAD` at `since` and have left the index through `git rm`, a commit or a checkout.
    fn removed_from_git(&self, since: Mark) -> Vec<PathBuf> {
        let Some(at) = since.at.filter(|at| self.folders.iter().any(|(_, changed)| changed > at)) else {
            return Vec::new();
        };
        // If there is no reflog, the ctimes of the folders still reveal the removal.
        let git = Git::for_names(&self.root);
        let reflog = git
            .line(&["log", "-g", "-200", "--no-show-signature", "--date=unix", "--format=%H %gd"])
            .unwrap_or_default();
        let entries = reflog.lines().filter_map(|line| {
            let (commit, time) = line.split_once(" HEAD@{")?;
            Some((commit, time.trim_end_matches('}').parse::<i64>().ok()?))
        });
        let mut removed = Vec::new();
        // Reflog times are whole seconds, so any entry in the same second may have been `HEAD` at `since`.
        for (commit, time) in entries.filter(|(_, time)| *time <= at.timestamp()) {
            let words = ["diff-index", "--cached", "--name-only", "--diff-filter=D", "-z", commit, "--"];
            removed.extend(paths(&git.bytes(&words, &[]).unwrap_or_default()));
            if time < at.timestamp() {
                break;
            }
        }
        removed
    }

    /// Finds changed folders. A folder's ctime is the only trace of its renaming or of an untracked file's removal.
    /// The change counts unless a new entry or a harmless removal explains it.
    fn changed_folders(&self, since: Mark, removals: &[(PathBuf, Mark)]) -> Vec<SourceChange> {
        let has_new_entry = |folder: &Path, at: Time| {
            let entries = self.root.join(folder).read_dir().into_iter().flatten();
            entries.filter_map(|entry| entry.ok()?.metadata().ok()).any(|entry| {
                let times = [ctime(&entry), entry.created().ok().map(Time::from)];
                times.into_iter().flatten().any(|own| (own - at).abs() <= SAME_MOMENT)
            })
        };
        let has_harmless_removal = |folder: &Path, at: Time| {
            let is_then = |mark: &Mark| mark.at.is_some_and(|end| (at..at + REMOVAL_DELAY).contains(&end));
            let is_own = |(path, mark): &&(PathBuf, Mark)| path.parent() == Some(folder) && is_then(mark);
            let mut own = removals.iter().filter(is_own).peekable();
            own.peek().is_some() && own.all(|(path, _)| self.is_harmless(path))
        };
        self.folders
            .iter()
            .filter(|(folder, at)| {
                on_disk(*at) > since && !has_new_entry(folder, *at) && !has_harmless_removal(folder, *at)
            })
            .map(|(folder, at)| SourceChange {
                source: SourcePath::Folder(folder.clone()),
                mark: on_disk(*at),
                may_be_output: true,
            })
            .collect()
    }
}
