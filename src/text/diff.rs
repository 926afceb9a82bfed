//! Differences between texts, by line and by word.

use std::ops::Range;
use std::time::Duration;

use itertools::Itertools;
use similar::{Algorithm, DiffTag, TextDiff};
use unicode_segmentation::UnicodeSegmentation;

use super::writing_systems::is_unspaced;

/// After this timeout the diff is still correct, but may not be the shortest.
pub const TIMEOUT: Duration = Duration::from_millis(200);

pub fn lines<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new)
}

/// How many lines the diff adds, and how many it removes.
pub fn changed_lines(diff: &TextDiff<'_, '_, str>) -> (usize, usize) {
    let changes = diff.ops().iter().filter(|operation| operation.tag() != DiffTag::Equal);
    changes.fold((0, 0), |sum, change| (sum.0 + change.new_range().len(), sum.1 + change.old_range().len()))
}

/// Like [`changed_lines`], but faster, as the texts' common start and end are not split into lines.
pub fn added_and_removed(old: &str, new: &str) -> (usize, usize) {
    let is_same = |(old, new): &(u8, u8)| old == new;
    let common = old.bytes().zip(new.bytes()).take_while(is_same).count();
    let start = memchr::memrchr(b'\n', &old.as_bytes()[..common]).map_or(0, |at| at + 1);
    let (old, new) = (&old[start..], &new[start..]);
    let common = old.bytes().rev().zip(new.bytes().rev()).take_while(is_same).count();
    let end = memchr::memchr(b'\n', &old.as_bytes()[old.len() - common..]).map_or(0, |at| common - at - 1);
    changed_lines(&lines(&old[..old.len() - end], &new[..new.len() - end]))
}

/// A unified diff: hunks of lines that start with `+`, `-` or a space, each under its `@@` line.
pub fn unified(old: &str, new: &str) -> String {
    lines(old, new).unified_diff().context_radius(3).missing_newline_hint(false).to_string()
}

/// A diff without context lines. In Markdown, an unchanged list item would look like a removed line.
pub fn bare(old: &str, new: &str) -> String {
    lines(old, new).unified_diff().context_radius(0).missing_newline_hint(false).to_string()
}

/// A diff with every line and no hunk headers, for a passage whose position in its file is not known.
pub fn passage(old: &str, new: &str) -> String {
    let line = |change: similar::Change<&str>| {
        format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n'))
    };
    lines(old, new).iter_all_changes().map(line).collect()
}

/// Pairs the lines of a hunk, given by their signs, as they stand side by side. A context line faces itself.
pub fn facing_lines(signs: &[char]) -> Vec<(Option<usize>, Option<usize>)> {
    let (mut pairs, mut at) = (Vec::new(), 0);
    while at < signs.len() {
        let run =
            |from: usize, sign| from..from + signs[from..].iter().take_while(|own| **own == sign).count();
        let removed = run(at, '-');
        let added = run(removed.end, '+');
        if added.end == at {
            pairs.push((Some(at), Some(at)));
        }
        at = added.end.max(at + 1);
        pairs.extend(removed.zip_longest(added).map(|pair| pair.left_and_right()));
    }
    pairs
}

/// Texts with more words and signs than this are not compared, as the time can be quadratic.
const MAX_WORDS: usize = 1_000;

/// The byte ranges of the words and signs of `text`. In writing systems without spaces, each character is a word.
fn words(text: &str) -> Vec<Range<usize>> {
    let is_word = |c: char| c == '_' || (c.is_alphanumeric() && !is_unspaced(c));
    let (mut words, mut is_in_word) = (Vec::<Range<usize>>::new(), false);
    for (at, grapheme) in text.grapheme_indices(true) {
        let was_in_word = std::mem::replace(&mut is_in_word, grapheme.starts_with(is_word));
        match words.last_mut() {
            Some(last) if was_in_word && is_in_word => last.end = at + grapheme.len(),
            _ if grapheme.trim().is_empty() => {}
            _ => words.push(at..at + grapheme.len()),
        }
    }
    words
}

/// The byte ranges that differ in `old` and in `new`, ignoring spacing. `None` if the texts have little in common.
pub fn changed_words(old: &str, new: &str) -> Option<[Vec<Range<usize>>; 2]> {
    let places = [old, new].map(words);
    let [old, new] = [(old, &places[0]), (new, &places[1])]
        .map(|(text, places)| places.iter().map(|place| &text[place.clone()]).collect::<Vec<_>>());
    if old.len().max(new.len()) > MAX_WORDS {
        return None;
    }
    let (mut changed, mut shared) = ([Vec::new(), Vec::new()], 0);
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, in_old, in_new) = operation.as_tag_tuple();
        if tag == DiffTag::Equal {
            shared += in_old.len();
            continue;
        }
        for (side, words) in [in_old, in_new].into_iter().enumerate().filter(|(_, words)| !words.is_empty()) {
            changed[side].push(places[side][words.start].start..places[side][words.end - 1].end);
        }
    }
    (2 * shared >= old.len().min(new.len())).then_some(changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_words_are_whole_and_spacing_is_ignored() {
        let (old, new) = ("cap at 512\nlevels.", "cap at 64 levels by default.");
        let [removed, added] = changed_words(old, new).unwrap();
        assert_eq!(removed.into_iter().map(|range| &old[range]).collect_vec(), ["512"]);
        assert_eq!(added.into_iter().map(|range| &new[range]).collect_vec(), ["64", "by default"]);
        assert_eq!(changed_words("one two three", "four five six"), None);
    }

    #[test]
    fn removed_lines_face_the_lines_that_replace_them() {
        let pairs = facing_lines(&[' ', '-', '-', '+', ' ', '+']);
        let both = |old, new| (Some(old), Some(new));
        assert_eq!(pairs, [both(0, 0), both(1, 3), (Some(2), None), both(4, 4), (None, Some(5))]);
    }
}
