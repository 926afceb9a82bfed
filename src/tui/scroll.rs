//! A position in more rows than fit.

use std::ops::Range;

#[derive(Clone, Copy, Debug, Default)]
pub struct Scroll {
    top: usize,
    /// Whether it stays at the end as rows are added.
    at_end: bool,
    follows: bool,
    /// As they were when it was last drawn.
    rows: usize,
    height: usize,
}

impl Scroll {
    /// Starts at the end, and keeps to it whenever it is there.
    pub fn following() -> Self {
        Self { at_end: true, follows: true, ..Self::default() }
    }

    fn last_top(&self) -> usize {
        self.rows.saturating_sub(self.height)
    }

    /// The rows to draw.
    pub fn window(&mut self, rows: usize, height: usize) -> Range<usize> {
        (self.rows, self.height) = (rows, height);
        self.top = if self.at_end { self.last_top() } else { self.top.min(self.last_top()) };
        self.top..rows.min(self.top + height)
    }

    pub fn by(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows).min(self.last_top());
        self.at_end = self.follows && self.top == self.last_top();
    }

    pub fn by_pages(&mut self, pages: isize) {
        self.by(pages * self.height.saturating_sub(1).max(1).cast_signed());
    }

    pub fn top(&self) -> usize {
        self.top
    }

    /// Keeps the same text in view when the rows before it have changed in number.
    pub fn move_top(&mut self, top: usize) {
        self.top = top;
    }

    /// Leaves the end too, if it was following that.
    pub fn jump_to(&mut self, top: usize) {
        (self.top, self.at_end) = (top, false);
    }

    /// Brings `rows` into a window of `height`, or their start if they do not fit.
    pub fn seek(&mut self, rows: &Range<usize>, height: usize) {
        self.top = self.top.max(rows.end.saturating_sub(height)).min(rows.start);
    }

    pub fn shown(&self) -> Range<usize> {
        self.top..self.top + self.height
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
