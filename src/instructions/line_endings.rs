//! Normalizes a file's BOM and line endings for editing, and restores them for saving.

use std::borrow::Cow;

use memchr::{memchr_iter, memmem};
use similar::{ChangeTag, TextDiff};

pub const BOM: char = '\u{feff}';

/// Removes the BOM and converts every line ending to `\n`.
pub fn plain(raw: &str) -> String {
    raw.strip_prefix(BOM).unwrap_or(raw).replace("\r\n", "\n")
}

/// Gives `text` the BOM and line endings of `raw`. If the endings are mixed, an unchanged line keeps its own.
pub fn with_line_endings_of(raw: &str, text: &str) -> String {
    let (bom, body) = raw.split_at(if raw.starts_with(BOM) { BOM.len_utf8() } else { 0 });
    let (windows, all) =
        (memmem::find_iter(body.as_bytes(), "\r\n").count(), memchr_iter(b'\n', body.as_bytes()).count());
    let usual = |text| -> Cow<'_, str> {
        if windows * 2 > all { str::replace(text, '\n', "\r\n").into() } else { text.into() }
    };
    if windows == 0 || windows == all {
        return format!("{bom}{}", usual(text));
    }
    let (before, originals) = (plain(raw), body.split_inclusive('\n').collect::<Vec<_>>());
    let [old, new] = [&*before, text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(crate::text::diff::TIMEOUT).diff_slices(&old, &new);
    let kept = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Delete);
    let lines = kept.map(|change| {
        change
            .old_index()
            .map_or_else(|| usual(change.value()).into_owned(), |index| originals[index].to_owned())
    });
    [bom.to_owned()].into_iter().chain(lines).collect()
}

/// The line that holds the byte at `offset`, counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}
