//! Reads the changed files of a working tree, each with its text before and after the change.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::domain::Time;
use crate::domain::evidence::{Base, Commit, Stage, Unopened};
use crate::domain::problem::Problem;
use crate::system::files::{self, MB, WHOLE_FILE_LIMIT};
use crate::system::git::Checkout;
use crate::system::git_plumbing::{Git, paths};

const FILES: usize = 5_000;
/// The limit on the total size of all file contents that are read.
const BYTES: u64 = 64 * MB;
/// With more pairs of a deleted and an added file than this, only files with the same lines count as a rename.
const MAX_RENAME_PAIRS: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Since {
    /// Where the branch forked from the default branch. On the default branch, the last commit up to this time.
    Branching(Option<Time>),
    Leaving(String),
    /// A git tree, given by its id.
    Tree(String),
}

pub type FileContent = Result<String, Unopened>;

#[derive(Clone, Debug)]
pub struct FilePair {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    pub stage: Stage,
    /// `old` and `new` are `None` if the file does not exist on that side.
    pub old: Option<FileContent>,
    pub new: Option<FileContent>,
    pub modified: Option<Time>,
}

impl FilePair {
    /// A file that is the same on both sides, or exists on neither. `None` if it cannot be read.
    pub fn unchanged(root: &Path, path: &Path) -> Option<Self> {
        let mut budget = WHOLE_FILE_LIMIT;
        let new = on_disk(&root.join(path), &mut budget).transpose().ok()?;
        let new = new.map(|bytes| bytes.and_then(|bytes| content(&bytes)));
        let (path, stage) = (path.to_owned(), Stage::Committed);
        Some(Self { path, renamed_from: None, stage, old: new.clone(), new, modified: None })
    }

    /// Returns the old and the new text, or `None` if either cannot be opened.
    pub fn texts(&self) -> Option<[&str; 2]> {
        let [old, new] = [&self.old, &self.new]
            .map(|side| side.as_ref().map_or(Some(""), |content| content.as_deref().ok()));
        Some([old?, new?])
    }
}

#[derive(Debug, Default)]
pub struct Changes {
    pub root: PathBuf,
    pub base: Option<Base>,
    pub commits: Vec<Commit>,
    pub files: Vec<FilePair>,
    pub problems: Vec<Problem>,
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

/// Decodes a file's text. Line endings are normalized, because git may convert them.
fn content(bytes: &[u8]) -> FileContent {
    match bytes.iter().take(8_000).any(|byte| *byte == 0) {
        true => Err(Unopened::Binary),
        false => Ok(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")),
    }
}

fn spend(budget: &mut u64, size: u64) -> bool {
    size <= WHOLE_FILE_LIMIT && budget.checked_sub(size).map(|left| *budget = left).is_some()
}

fn on_disk(path: &Path, budget: &mut u64) -> Option<std::io::Result<Result<Vec<u8>, Unopened>>> {
    let kind = path.symlink_metadata().ok()?;
    let read = || {
        let mut bytes = Vec::new();
        files::open(path)?.0.take(WHOLE_FILE_LIMIT).read_to_end(&mut bytes).map(|_| Ok(bytes))
    };
    Some(match () {
        () if kind.is_dir() => return path.join(".git").exists().then_some(Ok(Err(Unopened::Submodule))),
        () if kind.is_symlink() => {
            path.read_link().map(|target| Ok(target.into_os_string().into_encoded_bytes()))
        }
        () if spend(budget, kind.len()) => read(),
        () => Ok(Err(Unopened::TooLarge)),
    })
}

impl Changes {
    pub fn read(folder: &Path, since: &Since) -> Result<Self> {
        let folder = folder.canonicalize().context("cannot read the folder")?;
        let checkout = Checkout::containing(&folder)
            .context("the folder is in no git repository, so there is no diff")?;
        let (git, root) = (Git::open(&checkout.root)?, checkout.root.clone());
        let base = base(&git, &checkout, since)?;
        let nothing = || git.line(&["hash-object", "-t", "tree", "/dev/null"]).unwrap_or_default();
        let head = git.line(&["rev-parse", "--verify", "HEAD"]);
        let listed = |words: &[&str]| anyhow::Ok(paths(&git.bytes(words, &[])?).collect::<HashSet<_>>());
        let tip = head.clone().unwrap_or_else(nothing);
        let staged = listed(&["diff-index", "--cached", "--name-only", "-z", &tip, "--"])?;
        let unstaged = listed(&["ls-files", "-z", "--modified"])?;
        let untracked = listed(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let mut olds: BTreeMap<PathBuf, _> = untracked.iter().map(|path| (path.clone(), None)).collect();
        let from = base.commit.clone().unwrap_or_else(nothing);
        olds.extend(git.differences(&from)?.into_iter().map(|(path, entry)| (path, Some(entry))));

        let mut problems = Vec::new();
        if olds.len() > FILES {
            let message = format!("{} files have changed, and only the first {FILES} are listed", olds.len());
            problems.push(Problem::new(&root, message));
        }
        let (olds, mut budget): (Vec<_>, _) = (olds.into_iter().take(FILES).collect(), BYTES);
        let ids = olds.iter().filter_map(|(_, entry)| entry.as_ref()?.blob.as_deref());
        let blobs = git.blobs(ids, |size| spend(&mut budget, size))?;
        let mut files = Vec::new();
        for (path, entry) in olds {
            let old = entry.as_ref().and_then(|entry| match &entry.blob {
                Some(id) => Some(blobs.get(id).map(Vec::as_slice).ok_or(Unopened::TooLarge)),
                None => entry.is_submodule.then_some(Err(Unopened::Submodule)),
            });
            let new = on_disk(&root.join(&path), &mut budget).map(|read| {
                read.unwrap_or_else(|error| {
                    problems.push(Problem::new(root.join(&path), format!("cannot be read: {error}")));
                    Err(Unopened::Unreadable)
                })
            });
            let new = new.as_ref().map(|new| new.as_deref().map_err(|why| *why));
            if old == new && !matches!(old, Some(Err(_))) && !entry.is_some_and(|entry| entry.has_new_mode) {
                continue;
            }
            let stages =
                [(&untracked, Stage::Untracked), (&unstaged, Stage::Unstaged), (&staged, Stage::Staged)];
            let stage = stages.iter().find(|(paths, _)| paths.contains(&path));
            let modified = root.join(&path).symlink_metadata().and_then(|file| file.modified());
            files.push(FilePair {
                stage: stage.map_or(Stage::Committed, |(_, stage)| *stage),
                old: old.map(|old| old.and_then(content)),
                new: new.map(|new| new.and_then(content)),
                modified: modified.ok().map(Into::into),
                renamed_from: None,
                path,
            });
        }
        if budget < WHOLE_FILE_LIMIT
            && files.iter().any(|file| [&file.old, &file.new].contains(&&Some(Err(Unopened::TooLarge))))
        {
            let message =
                format!("the changed files are over the {} MB limit, so some are not opened", BYTES / MB);
            problems.push(Problem::new(&root, message));
        }
        pair_renames(&mut files);
        let range =
            head.map(|head| base.commit.as_ref().map_or(head.clone(), |base| format!("{base}..{head}")));
        let log = range
            .and_then(|range| git.line(&["rev-list", "-200", "--format=%h %s", &range, "--"]))
            .unwrap_or_default();
        let commits =
            log.lines().filter(|line| !line.starts_with("commit ")).filter_map(|line| line.split_once(' '));
        let commits =
            commits.map(|(id, subject)| Commit { id: id.to_owned(), subject: subject.to_owned() }).collect();
        Ok(Self { root, base: Some(base), commits, files, problems })
    }
}

/// Detects renames. git cannot do this for us, because it pairs only tracked files.
fn pair_renames(files: &mut Vec<FilePair>) {
    let (mut deleted, mut added) = (Vec::new(), Vec::new());
    for (at, file) in files.iter().enumerate() {
        let (side, text) = match (&file.old, &file.new) {
            (Some(Ok(text)), None) => (&mut deleted, text),
            (None, Some(Ok(text))) => (&mut added, text),
            _ => continue,
        };
        side.push((at, text.lines().map(str::trim).filter(|line| line.len() > 1).collect::<HashSet<_>>()));
    }
    let is_many = deleted.len() * added.len() > MAX_RENAME_PAIRS;
    let mut alike = Vec::new();
    for ((from, old), (to, new)) in itertools::iproduct!(&deleted, &added) {
        let shared =
            if is_many { old.len() * usize::from(old == new) } else { old.intersection(new).count() };
        if let Some(percent @ 50..) = (shared * 200).checked_div(old.len() + new.len()) {
            alike.push((percent, *from, *to));
        }
    }
    alike.sort_by_key(|(percent, ..)| std::cmp::Reverse(*percent));
    for (_, from, to) in alike {
        if files[from].old.is_some() && files[to].old.is_none() {
            (files[to].old, files[to].renamed_from) =
                (files[from].old.take(), Some(files[from].path.clone()));
        }
    }
    files.retain(|file| file.old.is_some() || file.new.is_some());
}
