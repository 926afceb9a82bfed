//! What a reviewer reads of a working tree, and how a later change to that tree is noticed.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use similar::ChangeTag;

use super::changed_files::{Changes, FilePair};
use crate::domain::evidence::Unopened;
use crate::domain::identity::digest;
use crate::domain::review::fresh::prompt::LIMIT;
use crate::domain::review::fresh::{Basis, FreshRound};
use crate::system::git::Checkout;
use crate::system::git_plumbing::paths;
use crate::system::temp_files;
use crate::system::tree_snapshots::TreeSnapshots;
use crate::text::diff;

/// The mode and blob of every tracked and untracked file.
pub struct TreeListing {
    pub root: PathBuf,
    files: BTreeMap<PathBuf, String>,
}

impl TreeListing {
    pub fn read(folder: &Path) -> Result<Self> {
        let checkout = Checkout::tracking(folder)
            .with_context(|| format!("{} is not in a git repository", folder.display()))?;
        let scratch = temp_files::folder()?;
        let snapshots = TreeSnapshots::open(&checkout, scratch.path())?;
        let listing = snapshots.git().bytes(&["ls-tree", "-r", "-z", &snapshots.take()?], &[])?;
        let entry = |line: &[u8]| {
            let (object, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            Some((paths(&path[1..]).next()?, String::from_utf8_lossy(object).into_owned()))
        };
        Ok(Self { files: listing.split(|byte| *byte == 0).filter_map(entry).collect(), root: checkout.root })
    }

    /// The approved plan's file is left out: ticking its boxes changes no code, and any other change is drift.
    pub fn digest(&self, basis: &Basis) -> String {
        let plan = basis.plan_file.as_deref().and_then(|file| file.strip_prefix(&self.root).ok());
        let code = self.files.iter().filter(|(path, _)| Some(path.as_path()) != plan);
        digest(&code.map(|(path, object)| format!("{object} {path:?}")).join("\n"))
    }

    pub fn changed_paths(&self, later: &Self) -> Vec<PathBuf> {
        let all = self.files.keys().merge(later.files.keys()).dedup();
        all.filter(|path| self.files.get(*path) != later.files.get(*path)).cloned().collect()
    }
}

/// Whether the working tree is exactly what the round's reviewer read. One that cannot be read is not.
pub fn is_as_reviewed(round: &FreshRound) -> bool {
    TreeListing::read(&round.basis.folder).is_ok_and(|tree| tree.digest(&round.basis) == round.content)
}

/// The diff with the new text's line numbers. It is whole or refused, because a review of a part would pass for more.
pub fn numbered_diff(changes: &Changes) -> Result<String> {
    if let Some(problem) = changes.problems.first() {
        bail!("the change cannot be read whole: {}: {}", problem.path.display(), problem.message);
    }
    let since = &changes.base.since;
    ensure!(!changes.files.is_empty(), "there is no code to review: no file has changed {since}");
    let mut text = String::new();
    for file in &changes.files {
        add_file(&mut text, file)?;
        ensure!(
            text.len() <= LIMIT,
            "the diff is over the {} KB that one reviewer can read; divide the change, or have git ignore generated files",
            LIMIT / 1000
        );
    }
    Ok(text)
}

fn add_file(text: &mut String, file: &FilePair) -> Result<()> {
    let status = match (&file.renamed_from, &file.old, &file.new) {
        (Some(from), ..) => format!("renamed from {from:?}"),
        (_, None, _) => "added".to_owned(),
        (.., None) => "deleted".to_owned(),
        _ => "changed".to_owned(),
    };
    writeln!(text, "FILE {:?} ({status})", file.path)?;
    let Some([old, new]) = file.texts() else {
        let note = match &file.new {
            Some(Err(Unopened::TooLarge)) => "It is too large to show. Read what you need of it yourself.",
            _ => "It is not text.",
        };
        return Ok(writeln!(text, "{note}\n")?);
    };
    let diff = diff::lines(old, new);
    for hunk in diff.grouped_ops(3) {
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let number = change.new_index().filter(|_| change.tag() != ChangeTag::Delete);
            let number = number.map(|index| (index + 1).to_string()).unwrap_or_default();
            writeln!(text, "{}{number:>4} {}", change.tag(), change.value().trim_end_matches('\n'))?;
        }
        text.push('\n');
    }
    Ok(())
}
