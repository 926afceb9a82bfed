//! Compares the changed files with the versions that the user has marked as read or has seen.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use similar::DiffableStr;

use super::changed_files::{Changes, FilePair};
use super::hunks;
use crate::domain::evidence::reading::{Look, Reading, ReadingRecord};
use crate::domain::evidence::{Evidence, FileDiff};
use crate::domain::identity::digest;

/// The records of a session's files, by path.
pub type Records = BTreeMap<PathBuf, ReadingRecord>;

pub fn add(evidence: &mut Evidence, changes: &Changes, records: &Records) {
    let (none, mut unlisted) = (ReadingRecord::default(), BTreeMap::from_iter(records));
    for (file, pair) in evidence.files.iter_mut().zip(&changes.files) {
        // The store keeps a path as text.
        let path = PathBuf::from(&*pair.path.to_string_lossy());
        file.reading = reading(pair, unlisted.remove(&path).unwrap_or(&none));
    }
    let reverted = unlisted.into_iter().filter_map(|(path, record)| reverted(&changes.root, path, record));
    evidence.reverted = reverted.collect();
}

/// A file that had changes when the user saw it, and has none now.
fn reverted(root: &Path, path: &Path, record: &ReadingRecord) -> Option<FileDiff> {
    let pair = FilePair::unchanged(root, path)?;
    let reading = reading(&pair, record);
    reading.since_look.is_some().then(|| FileDiff { reading, ..hunks::diff(&pair) })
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
            let look = Look::at(&FileDiff { reading: reading(&pair, &ReadingRecord::default()), ..hunks::diff(&pair) });
            prop_assert_eq!(seen_text(&old, &look), Some(new));
            prop_assert_eq!(seen_text(&format!("other\n{old}"), &look), None);
        }
    }
}
