//! Fits text to terminal cells.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(UnicodeWidthStr::width).sum() }
}

/// The length in bytes of the longest prefix of `text` that fits in `cells`.
fn fitting(text: &str, cells: usize) -> usize {
    let mut used = 0;
    let overflow = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme.width();
        used > cells
    });
    overflow.map_or(text.len(), |(index, _)| index)
}

/// Truncates `text` to at most `cells`. The result ends in `…` if anything was cut.
pub fn clip(text: &str, cells: usize) -> String {
    match cells {
        _ if fitting(text, cells) == text.len() => text.to_owned(),
        0 => String::new(),
        _ => format!("{}…", text[..fitting(text, cells - 1)].trim_end()),
    }
}

/// Pads or truncates `text` to exactly `cells`.
pub fn pad(text: &str, cells: usize) -> String {
    let clipped = clip(text, cells);
    let gap = cells.saturating_sub(width(&clipped));
    clipped + &" ".repeat(gap)
}

/// Breaks one line into rows of at most `cells`, after a space where there is one.
///
/// Only the space at a break is left out. A grapheme wider than a row gets a row to itself.
pub fn wrap(text: &str, cells: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    loop {
        let rest = &text[start..];
        // Where no character up to the break can join another, a byte is a cell.
        let is_simple = rest.bytes().take(cells.saturating_add(3)).all(|byte| matches!(byte, b' '..=b'~'));
        let first = || rest.graphemes(true).next().map_or(0, str::len);
        let fits = if is_simple { rest.len().min(cells.max(1)) } else { fitting(rest, cells).max(first()) };
        if fits == rest.len() {
            rows.push(start..text.len());
            return rows;
        }
        let space = if is_simple {
            rest[..=fits].rfind(' ')
        } else {
            let fitted = rest.grapheme_indices(true).take_while(|(index, _)| *index <= fits);
            fitted.filter(|(_, grapheme)| *grapheme == " ").last().map(|(index, _)| index)
        };
        let space = space.filter(|index| !rest[..*index].trim().is_empty());
        rows.push(start..start + space.unwrap_or(fits));
        start += space.map_or(fits, |index| index + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_are_measured_in_cells() {
        assert_eq!(pad("日本語のタイトル", 8), "日本語… ");
        assert_eq!(pad("ab", 4), "ab  ");
        assert_eq!(clip("👨‍👩‍👧👨‍👩‍👧", 3), "👨‍👩‍👧…");
    }

    #[test]
    fn rows_break_at_spaces_and_inside_words_too_long_to_fit() {
        let text = "one two three abcdefghij";
        let rows: Vec<&str> = wrap(text, 7).into_iter().map(|row| &text[row]).collect();
        assert_eq!(rows, ["one two", "three", "abcdefg", "hij"]);
    }
}
