//! Wraps a text field. Only visible lines are wrapped, so a key costs the same in a file of any length.

use std::ops::Range;

use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;

use super::Field;
use crate::text::edit_buffer::Motion;
use crate::text::escape::visible;
use crate::text::width::width;

/// A long line is wrapped in chunks of about this many bytes. A row always ends where a chunk ends.
const CHUNK_BYTES: usize = 4096;

/// The field's viewport at its last layout.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The byte offset of the first visible row. `None` after a jump.
    pub top: Option<usize>,
    cells: usize,
    pub height: usize,
}

impl Default for Window {
    fn default() -> Self {
        Self { top: Some(0), cells: usize::MAX, height: 1 }
    }
}

fn cells_of(text: &str) -> usize {
    width(&visible(text))
}

/// Splits a line that starts at `offset` into chunks. A chunk ends after a space if one is near.
pub(super) fn line_chunks(line: &str, offset: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let count = (line.len() / CHUNK_BYTES).max(1);
    let edge = move |number: usize| match line.ceil_char_boundary(number * CHUNK_BYTES) {
        0 => 0,
        _ if number == count => line.len(),
        at => {
            let space = line[at..].bytes().take(CHUNK_BYTES / 2).position(|byte| byte == b' ');
            at + space.map_or(0, |space| space + 1)
        }
    };
    (0..count).map(move |number| offset + edge(number)..offset + edge(number + 1))
}

/// Wraps a chunk into rows that cover all of it. Each row's last cell is left for the cursor or a space.
fn rows(text: &str, chunk: Range<usize>, cells: usize) -> Vec<Range<usize>> {
    let (offset, ends_line) = (chunk.start, !text[chunk.end..].starts_with(|c| c != '\n'));
    let line = &text[chunk];
    let (mut starts, mut used, mut word) = (vec![0], 0, (0, 0));
    for (at, grapheme) in line.grapheme_indices(true) {
        let (own, is_space) = (cells_of(grapheme), grapheme == " ");
        while used > 0 && used + own + usize::from(!is_space) > cells {
            let (start, taken) = if word.1 > 0 { word } else { (at, used) };
            starts.push(start);
            (used, word) = (used - taken, (start, 0));
        }
        used += own;
        word = if is_space { (at + 1, used) } else { word };
    }
    starts.extend((ends_line && used >= cells).then_some(line.len()));
    let ends = starts.iter().skip(1).copied().chain([line.len()]);
    starts.iter().zip(ends).map(|(start, end)| offset + start..offset + end).collect()
}

impl Field {
    /// The cursor's row, then the rows above it, nearest first.
    fn rows_up(&self) -> impl Iterator<Item = Range<usize>> {
        let (mut start, cells) = (self.typing.reach(Motion::LineEnd) + 1, self.window.cells);
        let lines = self.text()[..start - 1].rsplit('\n');
        let all = lines.flat_map(move |line| {
            start -= line.len() + 1;
            line_chunks(line, start).rev()
        });
        let is_later = |range: &Range<usize>| range.start > self.typing.cursor();
        all.skip_while(is_later)
            .flat_map(move |chunk| rows(self.text(), chunk, cells).into_iter().rev())
            .skip_while(is_later)
    }

    /// The rows below the cursor's row.
    fn rows_down(&self) -> impl Iterator<Item = Range<usize>> {
        let (mut next, cells) = (self.typing.reach(Motion::LineStart), self.window.cells);
        let all = self.text()[next..].split('\n').flat_map(move |line| {
            next += line.len() + 1;
            line_chunks(line, next - line.len() - 1)
        });
        all.skip_while(|chunk| chunk.end < self.typing.cursor())
            .flat_map(move |chunk| rows(self.text(), chunk, cells))
            .skip_while(|row| row.start <= self.typing.cursor())
    }

    /// Moves the cursor by `count` rows. Always returns `false`, meaning that the text did not change.
    pub(super) fn move_vertically(&mut self, count: isize, goal: Option<usize>, selects: bool) -> bool {
        let (text, cursor) = (self.text(), self.typing.cursor());
        let goal = goal.or_else(|| Some(cells_of(&text[self.rows_up().next()?.start..cursor]))).unwrap_or(0);
        let steps = count.unsigned_abs();
        let row = if count < 0 {
            self.rows_up().take(steps + 1).last()
        } else {
            self.rows_down().take(steps).last()
        };
        let place = row.map_or(cursor, |row| {
            let mut used = 0;
            let mut graphemes = text[row.clone()].grapheme_indices(true);
            // The end of a wrapped row is also the start of the next row, so stop one grapheme earlier.
            let is_wrapped = text[row.end..].starts_with(|c| c != '\n');
            let last = is_wrapped.then(|| graphemes.next_back()).flatten().map_or(row.len(), |(at, _)| at);
            let reached = graphemes.find(|(_, grapheme)| {
                used += cells_of(grapheme);
                used > goal
            });
            row.start + reached.map_or(last, |(at, _)| at)
        });
        self.typing.go(place, selects);
        self.goal = Some(goal);
        false
    }

    pub fn height(&self, cells: usize) -> usize {
        let of_line = |line| line_chunks(line, 0).map(move |chunk| rows(line, chunk, cells).len());
        self.text().split('\n').flat_map(of_line).take(100).sum()
    }

    /// Scrolls so that the cursor is visible in `area`.
    pub fn lay_out(&mut self, area: Rect) {
        if area.is_empty() {
            return;
        }
        let height = usize::from(area.height);
        (self.window.cells, self.window.height) = (area.width.into(), height);
        let above: Vec<_> = self.rows_up().take(height).collect();
        let kept =
            self.window.top.map_or(height / 3, |top| above.iter().filter(|row| row.start >= top).count());
        let kept = kept.max(height - self.rows_down().take(height).count()).max(1);
        self.window.top = above.iter().take(kept).next_back().map(|row| row.start);
    }

    /// The rows that fit in `height`, each with whether it holds the cursor.
    pub(super) fn visible_rows(&self, height: usize) -> Vec<(Range<usize>, bool)> {
        let is_shown = |row: &Range<usize>| Some(row.start) >= self.window.top;
        let above: Vec<_> = self.rows_up().take(height).take_while(is_shown).collect();
        let rows = above.iter().rev().cloned().chain(self.rows_down()).take(height);
        rows.enumerate().map(|(index, row)| (row, index + 1 == above.len())).collect()
    }
}
