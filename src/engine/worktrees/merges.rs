//! Decides where a worktree's commits are: merged, pushed, or only here.
//!
//! A squash or a rebase makes new commits. Those are found by their patches, which must be equal byte for byte,
//! because git's own patch ids ignore white space.

use anyhow::Result;
use itertools::Itertools;

use crate::domain::worktree::Commits;
use crate::system::git_branches::{DefaultBranches, lines};
use crate::system::git_plumbing::Git;

/// A merge is looked for among this many commits of the default branch, starting where the branch left it.
const SEARCHED_COMMITS: usize = 5_000;

/// The merged pull request of a branch, with the commit that was merged.
pub struct MergedHead {
    pub branch: String,
    pub number: u64,
    pub commit: String,
}

pub fn judge(
    git: &Git,
    head: &str,
    branch: Option<&str>,
    defaults: &DefaultBranches,
    merged: Option<&MergedHead>,
) -> Result<Commits> {
    let tips = defaults.tips.iter().map(String::as_str).collect_vec();
    let outside = |others: &[&str]| -> Result<usize> {
        Ok(lines(git, &[&["rev-list", "--count", head, "--not"], others, &["--"]].concat())?
            .concat()
            .parse()?)
    };
    let pushed = |unpushed| if unpushed == 0 { Commits::Pushed } else { Commits::Unpushed(unpushed) };
    if branch.is_some_and(|branch| defaults.names.contains(branch)) {
        return outside(&["--remotes"]).map(pushed);
    }
    let has_committed = || has_committed(git, branch);
    // The merged commit is not here if the last commit was made on the server. Counting then fails.
    let after_merge = merged.as_ref().and_then(|merged| outside(&[&merged.commit]).ok());
    if let Some(merged) = &merged
        && (merged.commit == head || (after_merge == Some(0) && has_committed()))
    {
        return Ok(Commits::Merged { pull_request: Some(merged.number) });
    }
    if outside(&tips)? == 0 {
        return Ok(if has_committed() { Commits::Merged { pull_request: None } } else { Commits::None });
    }
    for tip in &tips {
        if has_same_patches(git, head, tip)? {
            return Ok(Commits::Merged { pull_request: None });
        }
    }
    if branch.is_none() {
        return Ok(match outside(&[&tips[..], &["--branches", "--tags"]].concat())? {
            0 => Commits::OnOtherBranch,
            commits => Commits::OnNoBranch(commits),
        });
    }
    let merged = merged.iter().filter(|_| after_merge.is_some()).map(|merged| &*merged.commit);
    outside(&tips.iter().copied().chain(merged).chain(["--remotes"]).collect_vec()).map(pushed)
}

/// Tells merged work from a new branch, as the default branch has all the commits of both.
fn has_committed(git: &Git, branch: Option<&str>) -> bool {
    let name = branch.map_or_else(|| "HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
    let log = lines(git, &["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", &name, "--"]);
    let makes_commit =
        |entry: &String| ["commit", "cherry-pick", "revert", "am"].iter().any(|verb| entry.starts_with(verb));
    log.is_ok_and(|log| log.iter().any(makes_commit))
}

/// Whether `tip` has one commit with all the changes of `head`, or a copy of each of its commits.
fn has_same_patches(git: &Git, head: &str, tip: &str) -> Result<bool> {
    let Some(base) = git.line(&["merge-base", head, tip]) else { return Ok(false) };
    let mut theirs = lines(git, &["rev-list", "--no-merges", "--reverse", &format!("{head}..{tip}"), "--"])?;
    theirs.truncate(SEARCHED_COMMITS);
    if theirs.is_empty() {
        return Ok(false);
    }
    let their_files = diffs(git, &theirs, "--raw")?;
    let has_all = |wanted: &[String]| -> Result<bool> {
        let files = diffs(git, wanted, "--raw")?;
        let is_candidate = |own: &Diff| files.iter().any(|other| other.content == own.content);
        let candidates = their_files.iter().filter(|own| is_candidate(own)).map(|own| own.commit.clone());
        let candidates = candidates.collect_vec();
        if files.is_empty() || candidates.len() < files.len() {
            return Ok(false);
        }
        let mut patches = diffs(git, &candidates, "--patch")?;
        let mut take = |own: &Diff| {
            patches.iter().position(|other| other.content == own.content).map(|at| patches.swap_remove(at))
        };
        Ok(diffs(git, wanted, "--patch")?.iter().all(|own| take(own).is_some()))
    };
    let range = format!("{tip}..{head}");
    // Later commits that cancel each other out leave the whole patch the same, but were not part of the squash.
    let trees = lines(git, &["rev-list", "--first-parent", "--format=%T", &range, "--"])?;
    let mut trees = trees.iter().filter(|line| !line.starts_with("commit ")).dedup();
    let last = trees.next();
    if trees.all(|tree| Some(tree) != last) && has_all(&[format!("{head} {base}")])? {
        return Ok(true);
    }
    // A merge commit has no patch to compare, and may hold changes of its own.
    let own = lines(git, &["rev-list", "--parents", &range, "--"])?;
    Ok(own.iter().all(|line| line.split(' ').count() == 2) && has_all(&own)?)
}

struct Diff {
    commit: String,
    /// The output without line numbers and blob ids, which differ if the commit was applied somewhere else.
    content: Vec<u8>,
}

/// Each line of `commits` is a commit, optionally followed by the one to compare it with. Empty commits are left out.
fn diffs(git: &Git, commits: &[String], format: &str) -> Result<Vec<Diff>> {
    let words = ["diff-tree", "--stdin", "-r", "--full-index", "--ignore-submodules=none", format];
    let output = git.bytes(&words, (commits.join("\n") + "\n").as_bytes())?;
    let (mut diffs, mut blobs) = (Vec::<Diff>::new(), &[][..]);
    for line in output.split_inclusive(|byte| *byte == b'\n') {
        let text = line.trim_ascii_end();
        if text.len() >= 40 && text.iter().all(u8::is_ascii_hexdigit) {
            diffs.push(Diff { commit: String::from_utf8_lossy(text).into_owned(), content: Vec::new() });
        } else if let Some(Diff { content, .. }) = diffs.last_mut() {
            match line {
                [b':', ..] => content.extend(line.iter().skip_while(|byte| **byte != b'\t')),
                [b'@', ..] => content.extend(b"@@\n"),
                _ if line.starts_with(b"index ") => blobs = line,
                // Only the ids tell one binary file from another.
                _ if line.starts_with(b"Binary ") => content.extend(blobs),
                _ => content.extend(line),
            }
        }
    }
    Ok(diffs)
}
