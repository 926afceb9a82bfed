//! The scrolling text of the detail pane.

use super::Row;
use super::document::{Document, Link};
use crate::config::theme::Role;
use crate::tui::read_before_approve::Passage;

/// A view's rendered rows, with the positions of transcript records, links and passages among them.
#[derive(Debug, Default)]
pub struct Text {
    pub rows: Vec<Row>,
    /// Pairs of a record's offset, or a diff line's index, and the first row that shows it, in ascending order.
    pub anchors: Vec<(u64, usize)>,
    /// A row to bring into view.
    pub focus: Option<usize>,
    /// A row that stays in view at first, though the text is shown from its end.
    pub keeps_in_view: Option<usize>,
    pub document: Option<Document>,
    /// Rows that can be clicked.
    pub links: Vec<(usize, Link)>,
    /// The rows that hold a request or a plan.
    pub passages: Vec<Passage>,
}

impl Text {
    pub fn note(text: &str, cells: usize) -> Self {
        Self { rows: Row::of(text, Role::Muted).wrapped(cells), ..Self::default() }
    }

    /// Adds rows that have to be on screen before an approval. `source` is a digest of their text.
    pub fn require(&mut self, source: &str, rows: Vec<Row>) {
        let start = self.rows.len();
        self.rows.extend(rows);
        self.passages.push(Passage { source: source.into(), rows: start..self.rows.len() });
    }

    pub fn anchor(&mut self, offset: u64) {
        if self.anchors.last().is_none_or(|(last, _)| *last < offset) {
            self.anchors.push((offset, self.rows.len()));
        }
    }

    /// The row that shows the same content as `row` did in `earlier`.
    pub fn matching(&self, earlier: &Self, row: usize) -> usize {
        let Some((offset, first)) = earlier.anchors.iter().rfind(|(_, first)| *first <= row) else {
            return row;
        };
        self.anchors.iter().find(|(own, _)| own == offset).map_or(0, |(_, own)| own + row - first)
    }
}
