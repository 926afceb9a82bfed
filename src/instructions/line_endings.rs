//! Normalizes a file's BOM and line endings for editing, and restores them for saving.

use std::ops::Range;

use memchr::{memchr_iter, memmem};
use similar::{ChangeTag, TextDiff};

pub const BOM: char = '\u{feff}';

/// Removes the BOM and converts every line ending to `\n`. In Markdown, a lone `\r` ends a line too.
pub fn plain(raw: &str) -> String {
    let body = raw.strip_prefix(BOM).unwrap_or(raw);
    if body.contains('\r') { body.replace("\r\n", "\n").replace('\r', "\n") } else { body.to_owned() }
}

/// Gives `text` the BOM and line endings of `raw`. If the endings are mixed, an unchanged line keeps its own.
pub fn with_line_endings_of(raw: &str, text: &str) -> String {
    let (bom, body) = raw.split_at(if raw.starts_with(BOM) { BOM.len_utf8() } else { 0 });
    let count = |ending| memmem::find_iter(body.as_bytes(), ending).count();
    let pairs = count("\r\n");
    let counts = [(count("\r") - pairs, "\r"), (pairs, "\r\n"), (count("\n") - pairs, "\n")];
    let usual = counts.iter().max_by_key(|(count, _)| count).map_or("\n", |(_, ending)| ending);
    if counts.iter().filter(|(count, _)| *count > 0).count() <= 1 {
        return format!("{bom}{}", text.replace('\n', usual));
    }
    let originals: Vec<&str> = body.split_inclusive('\n').flat_map(split_at_lone_returns).collect();
    let before = plain(raw);
    let [old, new] = [&*before, text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(crate::text::diff::TIMEOUT).diff_slices(&old, &new);
    let mut saved = bom.to_owned();
    for change in diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Delete) {
        let line =
            change.old_index().map_or_else(|| change.value().replace('\n', usual), |at| originals[at].into());
        // An empty line's `\n` would merge with the `\r` before it.
        saved.push_str(if line == "\n" && saved.ends_with('\r') { "\r" } else { &line });
    }
    saved
}

fn split_at_lone_returns(line: &str) -> impl Iterator<Item = &str> {
    let ends = line.match_indices('\r').map(|(at, _)| at + 1).filter(|end| &line[*end..] != "\n");
    let mut start = 0;
    let parts = ends.chain([line.len()]).map(move |end| &line[std::mem::replace(&mut start, end)..end]);
    parts.filter(|part| !part.is_empty())
}

/// The byte range of each line in a part of `text`, with its line ending.
pub fn line_ranges(text: &str, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    text[part.clone()].split_inclusive('\n').scan(part.start, |start, line| {
        *start += line.len();
        Some(*start - line.len()..*start)
    })
}

/// The line that holds the byte at `offset`, counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}
