//! Compares the changed files with the versions that the user has marked as read or has seen.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use similar::DiffableStr;

use super::changed_files::FilePair;
use super::hunks;
use crate::domain::evidence::FileDiff;
use crate::domain::evidence::reading::{Look, Reading, ReadingRecord};
use crate::domain::identity::digest;

/// The records of a session's files, by path.
pub type Records = BTreeMap<PathBuf, ReadingRecord>;

pub fn record_of<'a>(records: &'a Records, path: &Path) -> Option<&'a ReadingRecord> {
    // The store keeps a path as text.
    records.get(Path::new(&*path.to_string_lossy()))
}

/// The file's diff, with how far the user has read it.
pub fn diff(pair: &FilePair, record: Option<&ReadingRecord>) -> FileDiff {
    FileDiff { reading: reading(pair, record.unwrap_or(&ReadingRecord::default())), ..hunks::diff(pair) }
}

/// The files that had changes when the user saw them, and are not among the `changed` files now.
pub fn reverted(root: &Path, changed: &[FileDiff], records: &Records) -> Vec<FileDiff> {
    let changed: HashSet<_> = changed.iter().map(|file| file.path.to_string_lossy()).collect();
    let unlisted = records.iter().filter(|(path, _)| !changed.contains(&path.to_string_lossy()));
    let files =
        unlisted.filter_map(|(path, record)| Some(diff(&FilePair::unchanged(root, path)?, Some(record))));
    files.filter(|file| file.reading.since_look.is_some()).collect()
}

fn version(old: &str, new: &str) -> String {
    digest(&(digest(old) + &digest(new)))
}

fn reading(pair: &FilePair, record: &ReadingRecord) -> Reading {
    let version = match pair.texts() {
        Some([old, new]) => version(old, new),
        None => format!("unopened {:?}", pair.modified),
    };
    let since_look = || {
        let seen = seen_text(pair.texts()?[0], record.looks.iter().find(|look| look.version != version)?)?;
        Some(Box::new(hunks::diff(&FilePair { old: Some(Ok(seen)), renamed_from: None, ..pair.clone() })))
    };
    Reading {
        is_read: record.read_version.as_ref() == Some(&version),
        is_seen: record.looks.first().is_some_and(|look| look.version == version),
        since_look: since_look(),
        version,
    }
}

/// Rebuilds the text that the user saw. `None` if the diff now starts from another text, as after a rebase.
fn seen_text(old: &str, look: &Look) -> Option<String> {
    let is_kept = |(number, _): &(usize, &str)| look.removed.binary_search(number).is_err();
    let mut kept = (1..).zip(old.tokenize_lines()).filter(is_kept).map(|(_, line)| line);
    let (mut text, mut lines) = (String::new(), 0);
    for (number, line) in &look.added {
        text.extend(kept.by_ref().take(number.checked_sub(lines + 1)?));
        text.extend([line.as_str(), if line.ends_with('\r') { "" } else { "\n" }]);
        lines = *number;
    }
    text.extend(kept);
    // A look does not say whether its last line ended with a line break.
    let candidates = [Some(&*text), text.strip_suffix('\n')];
    candidates.into_iter().flatten().find(|text| version(old, text) == look.version).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::domain::evidence::Stage;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_look_gives_back_the_text_that_was_seen(old in "(\r?[ab]|\n){0,40}", new in "(\r?[ab]|\n){0,40}") {
            let pair = FilePair {
                path: PathBuf::new(),
                renamed_from: None,
                stage: Stage::Unstaged,
                old: Some(Ok(old.clone())),
                new: Some(Ok(new.clone())),
                modified: None,
            };
            let look = Look::at(&diff(&pair, None));
            prop_assert_eq!(seen_text(&old, &look), Some(new));
            prop_assert_eq!(seen_text(&format!("other\n{old}"), &look), None);
        }
    }
}
