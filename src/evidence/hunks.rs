//! Computes the line and word diff of one file.

use similar::{ChangeTag, InlineChange};

use super::changed_files::FilePair;
use super::changed_paths::ChangedPath;
use crate::domain::evidence::reading::Reading;
use crate::domain::evidence::{FileDiff, FileStatus, Line, Stage};

/// The most diff lines kept for one file. Further lines are only counted.
const LINES: usize = 20_000;

pub fn diff(pair: &FilePair) -> FileDiff {
    let [old, new] = pair.texts().unwrap_or_default();
    let diff = crate::text::diff::lines(old, new);
    let (added, removed) = crate::text::diff::changed_lines(&diff);
    let mut left = LINES;
    let hunk = |operations: &Vec<_>| {
        let changes = operations.iter().flat_map(|operation| diff.iter_inline_changes(operation));
        let lines: Vec<Line> = changes.take(left).map(line).collect();
        left -= lines.len();
        Some(lines).filter(|lines| !lines.is_empty())
    };
    FileDiff {
        added,
        removed,
        hunks: diff.grouped_ops(3).iter().map_while(hunk).collect(),
        ..without_lines(pair)
    }
}

/// Like [`diff`], without the hunks.
pub fn counted(pair: &FilePair) -> FileDiff {
    let [old, new] = pair.texts().unwrap_or_default();
    let (added, removed) = crate::text::diff::added_and_removed(old, new);
    FileDiff { added, removed, ..without_lines(pair) }
}

/// A file with only its paths, status and time.
pub fn unread(changed: &ChangedPath) -> FileDiff {
    let empty = |exists: bool| exists.then_some(Ok(String::new()));
    without_lines(&FilePair {
        path: changed.path.clone(),
        renamed_from: changed.renamed_from.clone(),
        stage: Stage::Committed,
        old: empty(changed.old.is_some()),
        new: empty(changed.new.is_some()),
        modified: changed.modified,
    })
}

fn without_lines(pair: &FilePair) -> FileDiff {
    FileDiff {
        status: match (&pair.old, &pair.new) {
            _ if pair.renamed_from.is_some() => FileStatus::Renamed,
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        },
        added: 0,
        removed: 0,
        hunks: Default::default(),
        unopened: [&pair.new, &pair.old].into_iter().find_map(|side| side.as_ref()?.as_ref().err().copied()),
        path: pair.path.clone(),
        renamed_from: pair.renamed_from.clone(),
        stage: pair.stage,
        modified: pair.modified,
        reading: Reading::default(),
    }
}

fn line(change: InlineChange<'_, str>) -> Line {
    let (mut text, mut changed) = (String::new(), Vec::new());
    for (differs, part) in change.values() {
        let (start, part) = (text.len(), part.trim_end_matches('\n'));
        text.push_str(part);
        changed.extend(differs.then_some(start..text.len()));
    }
    // Marking every word of a line that is new as a whole would say nothing.
    if change.values().iter().all(|(differs, part)| *differs || part.trim().is_empty()) {
        changed.clear();
    }
    let sign = match change.tag() {
        ChangeTag::Equal => ' ',
        ChangeTag::Insert => '+',
        ChangeTag::Delete => '-',
    };
    Line { sign, number: change.new_index().or(change.old_index()).unwrap_or_default() + 1, text, changed }
}
