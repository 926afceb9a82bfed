//! Finds the projects that a path belongs to, and whether it is off limits, under any spelling or link.

use std::collections::VecDeque;
use std::fs;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use itertools::Itertools;

use crate::domain::evidence::gate::Project;
use crate::domain::evidence::{FileDiff, Finding, FindingKind};
use crate::system::git::Checkout;

/// The most directory entries searched for links out of an off-limits folder. The hook must finish in milliseconds.
const WALK_LIMIT: usize = 5_000;
const MAX_SYMLINKS: usize = 40;

/// Resolves the path that a write to `path` would reach, even if the file or its folders do not exist yet.
pub fn destination(path: &Path) -> PathBuf {
    fn follow(path: &Path, links: &mut usize) -> PathBuf {
        let mut at = PathBuf::new();
        for part in path.components() {
            match part {
                Component::ParentDir => drop(at.pop()),
                _ => at.push(part),
            }
            if let Some(target) = fs::read_link(&at).ok().filter(|_| *links < MAX_SYMLINKS) {
                *links += 1;
                at = follow(&at.with_file_name("").join(target), links);
            }
        }
        at
    }
    path.canonicalize().unwrap_or_else(|_| follow(path, &mut 0))
}

/// Returns the project's folder in the worktree that contains `path`, or `None` if `path` is outside the project.
pub fn folder_for(project_folder: &Path, path: &Path) -> Option<PathBuf> {
    let folder = destination(project_folder);
    let in_worktree = || {
        let own = Checkout::containing(&folder)?;
        let other =
            path.ancestors().filter_map(Checkout::at).find(|other| other.repository == own.repository)?;
        Some(other.root.join(folder.strip_prefix(&own.root).ok()?))
    };
    in_worktree().into_iter().chain([folder.clone()]).find(|folder| path.starts_with(folder))
}

/// The projects that contain `path`, in any of their worktrees.
pub fn over<'a>(projects: &'a [Project], path: &Path) -> impl Iterator<Item = &'a Project> + use<'a> {
    let path = if projects.is_empty() { PathBuf::new() } else { destination(path) };
    projects.iter().filter(move |project| folder_for(&project.folder, &path).is_some())
}

/// Globs as in `.gitignore`: a pattern covers everything below its match, and one with no slash matches at any depth.
pub struct Patterns {
    set: GlobSet,
    /// For each pattern, the path components before its first wildcard.
    pub starts: Vec<PathBuf>,
}

impl Patterns {
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let anchored = |pattern: &String| match pattern.trim_end_matches('/') {
            pattern if pattern.contains('/') => {
                pattern.trim_start_matches("./").trim_start_matches('/').to_owned()
            }
            pattern => format!("**/{pattern}"),
        };
        let patterns: Vec<String> = patterns.iter().map(anchored).collect();
        // Matching ignores case, because some file systems do.
        let glob = |pattern: &String| {
            GlobBuilder::new(pattern).literal_separator(true).case_insensitive(true).build()
        };
        let start = |pattern: &String| {
            pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect()
        };
        Ok(Self {
            set: GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?)?,
            starts: patterns.iter().map(start).collect(),
        })
    }

    pub fn cover(&self, relative: &Path) -> bool {
        relative.ancestors().any(|part| !part.as_os_str().is_empty() && self.set.is_match(part))
    }

    /// Returns `None` if the project has no paths that are off limits.
    fn of(project: &Project) -> Option<Self> {
        (!project.off_limits.is_empty()).then(|| Self::new(&project.off_limits).ok())?
    }

    fn cover_in(&self, project: &Project, path: &Path) -> bool {
        folder_for(&project.folder, path)
            .is_some_and(|folder| path.strip_prefix(folder).is_ok_and(|inner| self.cover(inner)))
    }

    /// Whether a covered path under `folder` is a symbolic or hard link to `file`.
    fn lead_to(&self, folder: &Path, file: &Path) -> bool {
        let shared = fs::metadata(file).ok().filter(|file| file.nlink() > 1).map(|file| file.ino());
        let reaches = |link: &Path| {
            file.strip_prefix(destination(&folder.join(link))).is_ok_and(|rest| self.cover(&link.join(rest)))
        };
        let (mut pending, mut left): (VecDeque<PathBuf>, _) =
            (self.starts.iter().cloned().collect(), WALK_LIMIT);
        let is_same_file =
            |start: &PathBuf| fs::metadata(folder.join(start)).is_ok_and(|own| Some(own.ino()) == shared);
        if self.starts.iter().any(|start| {
            is_same_file(start) || (destination(&folder.join(start)) != folder.join(start) && reaches(start))
        }) {
            return true;
        }
        while let Some(inner) = pending.pop_front().filter(|_| left > 0) {
            for entry in fs::read_dir(folder.join(&inner)).into_iter().flatten().flatten().take(left) {
                let path = || inner.join(entry.file_name());
                left -= 1;
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => pending.extend((entry.file_name() != ".git").then(path)),
                    Ok(kind) if kind.is_symlink() && reaches(&path()) => return true,
                    _ if Some(entry.ino()) == shared && self.cover(&path()) => return true,
                    _ => {}
                }
            }
        }
        false
    }
}

/// Whether `path` is off limits. For a file outside the project, `cwd` selects the worktree to search for links to it.
pub fn forbids(project: &Project, path: &Path, cwd: &Path) -> bool {
    let Some(patterns) = Patterns::of(project) else { return false };
    let target = destination(path);
    // A symlink in the project is also checked under its own name, not only its target's.
    let spellings = path
        .ancestors()
        .skip(1)
        .filter_map(|above| Some(destination(above).join(path.strip_prefix(above).ok()?)))
        .filter(|one| !one.components().any(|part| part == Component::ParentDir));
    [target.clone()].into_iter().chain(spellings).dedup().any(|path| patterns.cover_in(project, &path))
        || folder_for(&project.folder, &target)
            .or_else(|| folder_for(&project.folder, &destination(cwd)))
            .is_some_and(|folder| patterns.lead_to(&folder, &target))
}

pub fn breaches(projects: &[Project], root: &Path, files: &[FileDiff]) -> Vec<Finding> {
    let guarded: Vec<_> =
        projects.iter().filter_map(|project| Some((project, Patterns::of(project)?))).collect();
    let is_covered = |path: &&PathBuf| {
        guarded.iter().any(|(project, patterns)| patterns.cover_in(project, &root.join(path)))
    };
    let touched =
        files.iter().filter_map(|file| [&file.path].into_iter().chain(&file.renamed_from).find(is_covered));
    let finding = |path: &PathBuf| {
        Finding::new(FindingKind::OffLimits, Some(path.clone()), "changed, though it is off limits")
    };
    touched.map(finding).collect()
}
