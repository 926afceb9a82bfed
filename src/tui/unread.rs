//! Which lines of a request have been on screen. Nothing is approved while any has not.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// Past this many, the passages of other requests are forgotten, and have to be shown again.
const REMEMBERED: usize = 10_000;

/// Rows that have to be on screen before an approval. They hold the same words at every width.
#[derive(Clone, Debug)]
pub struct Passage {
    /// A digest of the text that the passage is part of, so that a changed text is unread again.
    pub source: Arc<str>,
    pub rows: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unread {
    pub first_row: usize,
    pub rows: usize,
}

#[derive(Debug)]
enum Progress {
    Whole,
    /// Which of its rows have been shown. That says nothing about the rows at another width.
    Partial {
        cells: usize,
        shown: Vec<bool>,
    },
}

/// By each passage's source and its place among the passages.
#[derive(Debug, Default)]
pub struct ShownRows(HashMap<(Arc<str>, usize), Progress>);

impl ShownRows {
    /// Records that the rows in `window` are on screen, and gives what has never been.
    pub fn record(&mut self, passages: &[Passage], cells: usize, window: &Range<usize>) -> Option<Unread> {
        if self.0.len() > REMEMBERED + passages.len() {
            self.0.clear();
        }
        let mut unread: Option<Unread> = None;
        for (index, Passage { source, rows }) in passages.iter().enumerate() {
            let fresh = || Progress::Partial { cells, shown: vec![false; rows.len()] };
            let progress = self.0.entry((Arc::clone(source), index)).or_insert_with(fresh);
            if matches!(progress, Progress::Partial { cells: was, shown } if (*was, shown.len()) != (cells, rows.len()))
            {
                *progress = fresh();
            }
            let Progress::Partial { shown, .. } = progress else { continue };
            (window.start.max(rows.start)..window.end.min(rows.end))
                .for_each(|row| shown[row - rows.start] = true);
            match shown.iter().position(|is_shown| !is_shown) {
                Some(first) => {
                    unread.get_or_insert(Unread { first_row: rows.start + first, rows: 0 }).rows +=
                        shown.iter().filter(|is_shown| !**is_shown).count();
                }
                None => *progress = Progress::Whole,
            }
        }
        unread
    }
}
