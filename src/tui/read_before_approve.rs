//! Tracks which lines of a request have been on screen. A request cannot be approved until all of them have.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// Above this many stored passages, the record is cleared, and those passages have to be shown again.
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
    /// Which of the passage's rows have been shown. The record is valid only at a width of `cells`.
    Partial {
        cells: usize,
        shown: Vec<bool>,
    },
}

/// How much of each passage has been shown, keyed by the passage's source and index.
#[derive(Debug, Default)]
pub struct ShownRows(HashMap<(Arc<str>, usize), Progress>);

impl ShownRows {
    /// Records that the rows in `window` are on screen. Returns the rows that have never been shown, if any.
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
