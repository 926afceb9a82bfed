//! The scroll position of a view that has more rows than fit.

use std::ops::Range;

use super::Row;
use crate::config::theme::Role;

#[derive(Clone, Copy, Debug, Default)]
pub struct Scroll {
    top: usize,
    /// Whether the view stays at the end as rows are added.
    at_end: bool,
    follows: bool,
    /// Whether the user has scrolled.
    has_moved: bool,
    /// The row count when the view was last drawn. `height` is from the same frame.
    rows: usize,
    height: usize,
}

impl Scroll {
    /// A scroll position that starts at the end, and follows new rows whenever it is at the end.
    pub fn following() -> Self {
        Self { at_end: true, follows: true, ..Self::default() }
    }

    fn last_top(&self) -> usize {
        self.rows.saturating_sub(self.height)
    }

    /// Records the row count and height, and returns the range of rows to draw.
    pub fn window(&mut self, rows: usize, height: usize) -> Range<usize> {
        (self.rows, self.height) = (rows, height);
        self.top = if self.at_end { self.last_top() } else { self.top.min(self.last_top()) };
        self.shown()
    }

    /// Until the user scrolls, a view that follows its end stops short of hiding `row`.
    pub fn keep_in_view(&mut self, row: usize) -> Range<usize> {
        if self.at_end && !self.has_moved {
            self.top = self.top.min(row);
        }
        self.shown()
    }

    /// Like `window`, for a list whose `cursor` has to stay visible.
    pub fn follow(&mut self, items: usize, room: usize, cursor: Option<usize>) {
        self.window(items, room.max(1));
        cursor.into_iter().for_each(|cursor| self.seek(&(cursor..cursor + 1), self.height));
    }

    /// Arrows that count the hidden items.
    pub fn arrows(&self) -> Row {
        let hidden = [("↑", self.top), ("↓", self.rows - self.shown().end)]
            .into_iter()
            .filter(|(_, count)| *count > 0);
        Row::of(hidden.map(|(arrow, count)| format!(" {arrow}{count}")).collect::<String>(), Role::Base)
    }

    pub fn by(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows).min(self.last_top());
        (self.at_end, self.has_moved) = (self.follows && self.top == self.last_top(), true);
    }

    pub fn by_pages(&mut self, pages: isize) {
        self.by(pages * self.height.saturating_sub(1).max(1).cast_signed());
    }

    pub fn top(&self) -> usize {
        self.top
    }

    /// Sets the top row, to keep the same text in view when the number of rows above it has changed.
    pub fn move_top(&mut self, top: usize) {
        self.top = top;
    }

    /// Sets the top row and stops following the end.
    pub fn jump_to(&mut self, top: usize) {
        (self.top, self.at_end) = (top, false);
    }

    /// Scrolls `rows` into a window of `height` rows. If they do not fit, shows their start.
    pub fn seek(&mut self, rows: &Range<usize>, height: usize) {
        self.top = self.top.max(rows.end.saturating_sub(height)).min(rows.start);
    }

    pub fn shown(&self) -> Range<usize> {
        self.top..self.rows.min(self.top + self.height)
    }

    pub fn overflows(&self) -> bool {
        self.rows > self.height
    }

    /// The rows of the window that a scroll bar's thumb covers.
    pub fn thumb(&self) -> Range<usize> {
        if !self.overflows() || self.height == 0 {
            return 0..0;
        }
        let length = (self.height * self.height / self.rows).max(1);
        let start = self.top * (self.height - length) / self.last_top();
        start..start + length
    }
}
