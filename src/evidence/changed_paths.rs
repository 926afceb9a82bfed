//! Lists the paths of a working tree that may have changed, without reading their text.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::TimeDelta;

use crate::domain::Time;
use crate::domain::evidence::{Base, Commit, Stage, Unopened};
use crate::domain::problem::Problem;
use crate::system::files::{MB, Stamp, WHOLE_FILE_LIMIT};
use crate::system::git::Checkout;
use crate::system::git_plumbing::{Git, paths};

const FILES: usize = 5_000;
/// The limit on the total size of all file contents that are read.
const BYTES: u64 = 64 * MB;
/// A file system's clock may be this coarse, so a file changed more recently can change again and keep its stamp.
const CLOCK_STEP: TimeDelta = TimeDelta::seconds(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Since {
    /// Where the branch forked from the default branch. On the default branch, the last commit up to this time.
    Branching(Option<Time>),
    /// Where the branch forked from the branch or commit with this name.
    Leaving(String),
    /// A git tree, given by its id.
    Tree(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub id: String,
    size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OnDisk {
    stamp: Stamp,
    pub is_link: bool,
}

/// A path with all that its old and new text depend on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedPath {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    /// `old` and `new` are `None` if the file does not exist on that side.
    pub old: Option<Result<Blob, Unopened>>,
    pub new: Option<Result<OnDisk, Unopened>>,
    pub modified: Option<Time>,
    has_new_mode: bool,
    /// Whether any later change to the file is sure to give it another stamp.
    is_settled: bool,
}

fn spend(budget: &mut u64, size: u64) -> bool {
    size <= WHOLE_FILE_LIMIT && budget.checked_sub(size).map(|left| *budget = left).is_some()
}

impl ChangedPath {
    /// The path as it is on disk, with no old side. Its size is taken from `budget`.
    pub fn on_disk(root: &Path, path: PathBuf, budget: &mut u64, now: Time) -> Self {
        let file = root.join(&path).symlink_metadata().ok();
        let new = file.as_ref().and_then(|file| match () {
            () if file.is_dir() => root.join(&path).join(".git").exists().then_some(Err(Unopened::Submodule)),
            () if file.is_symlink() || spend(budget, file.len()) => {
                Some(Ok(OnDisk { stamp: file.into(), is_link: file.is_symlink() }))
            }
            () => Some(Err(Unopened::TooLarge)),
        });
        let changed = file.as_ref().map(|file| file.ctime());
        Self {
            is_settled: changed.is_none_or(|at| (now.timestamp() - at).abs() > CLOCK_STEP.num_seconds()),
            modified: file.and_then(|file| file.modified().ok()).map(Into::into),
            renamed_from: None,
            old: None,
            has_new_mode: false,
            new,
            path,
        }
    }

    /// Whether only the text can tell if the file has changed, because git also lists one with a new timestamp.
    pub fn may_be_unchanged(&self) -> bool {
        let has_same_size =
            matches!((&self.old, &self.new), (Some(Ok(old)), Some(Ok(new))) if old.size == new.stamp.len);
        has_same_size && !self.has_new_mode && self.renamed_from.is_none()
    }

    /// Whether the path is sure to have the texts that it had in an earlier listing.
    pub fn is_still(&self, earlier: &Self) -> bool {
        self.is_settled && self == earlier
    }
}

pub struct Listing {
    pub root: PathBuf,
    pub git: Git,
    pub base: Base,
    pub commits: Vec<Commit>,
    /// In the order of their paths.
    pub paths: Vec<ChangedPath>,
    pub problems: Vec<Problem>,
    stages: HashMap<PathBuf, Stage>,
}

impl Listing {
    /// `sizes` holds the sizes of the blobs of the last listing, and is given those of this one.
    pub fn read(folder: &Path, since: &Since, sizes: &mut HashMap<String, u64>, now: Time) -> Result<Self> {
        let folder = folder.canonicalize().context("cannot read the folder")?;
        let checkout = Checkout::containing(&folder)
            .context("the folder is in no git repository, so there is no diff")?;
        let (git, root) = (Git::open(&checkout.root)?, checkout.root.clone());
        let base = base(&git, &checkout, since)?;
        let nothing = || git.line(&["hash-object", "-t", "tree", "/dev/null"]).unwrap_or_default();
        let head = git.line(&["rev-parse", "--verify", "HEAD"]);
        let (tip, mut stages) = (head.clone().unwrap_or_else(nothing), HashMap::new());
        for (stage, words) in [
            (Stage::Staged, &["diff-index", "--cached", "--name-only", "-z", &tip, "--"][..]),
            (Stage::Unstaged, &["ls-files", "-z", "--modified"]),
            (Stage::Untracked, &["ls-files", "-z", "--others", "--exclude-standard"]),
        ] {
            stages.extend(paths(&git.bytes(words, &[])?).map(|path| (path, stage)));
        }
        let untracked = stages.iter().filter(|(_, stage)| **stage == Stage::Untracked);
        let mut olds: BTreeMap<PathBuf, _> = untracked.map(|(path, _)| (path.clone(), None)).collect();
        let from = base.commit.clone().unwrap_or_else(nothing);
        olds.extend(git.differences(&from)?.into_iter().map(|(path, old)| (path, Some(old))));

        let mut problems = Vec::new();
        if olds.len() > FILES {
            let message = format!("{} files have changed, and only the first {FILES} are listed", olds.len());
            problems.push(Problem::new(&root, message));
        }
        let olds: Vec<_> = olds.into_iter().take(FILES).collect();
        let ids: HashSet<&str> = olds.iter().filter_map(|(_, old)| old.as_ref()?.blob.as_deref()).collect();
        sizes.retain(|id, _| ids.contains(&**id));
        let unknown = git.blob_sizes(ids.into_iter().filter(|id| !sizes.contains_key(*id)))?;
        sizes.extend(unknown);
        let (mut budget, mut paths) = (BYTES, Vec::new());
        for (path, version) in olds {
            let has_new_mode = version.as_ref().is_some_and(|old| old.has_new_mode);
            let old = version.and_then(|old| match old.blob {
                Some(id) => {
                    let size = sizes.get(&id).copied().filter(|size| spend(&mut budget, *size));
                    Some(size.map(|size| Blob { id, size }).ok_or(Unopened::TooLarge))
                }
                None => old.is_submodule.then_some(Err(Unopened::Submodule)),
            });
            paths.push(ChangedPath {
                old,
                has_new_mode,
                ..ChangedPath::on_disk(&root, path, &mut budget, now)
            });
        }
        paths.retain(|path| path.old.is_some() || path.new.is_some());
        let is_too_large = |path: &ChangedPath| {
            path.old == Some(Err(Unopened::TooLarge)) || path.new == Some(Err(Unopened::TooLarge))
        };
        if budget < WHOLE_FILE_LIMIT && paths.iter().any(is_too_large) {
            let message =
                format!("the changed files are over the {} MB limit, so some are not opened", BYTES / MB);
            problems.push(Problem::new(&root, message));
        }
        let commits = head.map(|head| commits(&git, &base, head)).unwrap_or_default();
        Ok(Self { root, git, base, commits, paths, problems, stages })
    }

    pub fn stage(&self, path: &Path) -> Stage {
        self.stages.get(path).copied().unwrap_or(Stage::Committed)
    }
}

fn base(git: &Git, checkout: &Checkout, since: &Since) -> Result<Base> {
    let began = match since {
        Since::Tree(id) => return Ok(Base { commit: Some(id.clone()), since: format!("since {id}") }),
        Since::Leaving(name) => {
            let commit = git
                .line(&["merge-base", "--end-of-options", name, "HEAD"])
                .with_context(|| format!("\"{name}\" names no commit that shares history with HEAD"))?;
            return Ok(Base { commit: Some(commit), since: format!("since it left {name}") });
        }
        Since::Branching(began) => began,
    };
    let remote = git.line(&["symbolic-ref", "refs/remotes/origin/HEAD"]);
    let named = remote.as_ref().and_then(|name| name.strip_prefix("refs/remotes/origin/"));
    let mut names = named.into_iter().chain(["main", "master", "trunk"]);
    let tips = |name: &str| {
        let (local, remote) = (format!("refs/heads/{name}"), format!("refs/remotes/origin/{name}"));
        git.line(&["for-each-ref", "--format=%(objectname)", &local, &remote])
    };
    if let Some((name, tips)) = names.find_map(|name| Some((name, tips(name)?)))
        && checkout.branch().as_deref() != Some(name)
        && let Some(commit) = git.line(&[vec!["merge-base", "HEAD"], tips.lines().collect()].concat())
    {
        return Ok(Base { commit: Some(commit), since: format!("since it left {name}") });
    }
    let limit = format!("--min-age={}", began.map_or(i64::from(u32::MAX), |began| began.timestamp()));
    let commit = git.line(&["rev-list", "-1", "--first-parent", &limit, "HEAD", "--"]);
    // The diff includes work that was already uncommitted when the session began, so it is named by its commit.
    let since = match (&commit, began) {
        (None, _) => "since the repository was empty",
        (Some(_), None) => "since the last commit",
        (Some(_), Some(_)) => "since the last commit before the session",
    };
    Ok(Base { commit, since: since.to_owned() })
}

fn commits(git: &Git, base: &Base, head: String) -> Vec<Commit> {
    let range = base.commit.as_ref().map(|base| format!("{base}..{head}")).unwrap_or(head);
    let log = git.line(&["rev-list", "-200", "--format=%h %s", &range, "--"]).unwrap_or_default();
    let commits =
        log.lines().filter(|line| !line.starts_with("commit ")).filter_map(|line| line.split_once(' '));
    commits.map(|(id, subject)| Commit { id: id.to_owned(), subject: subject.to_owned() }).collect()
}
