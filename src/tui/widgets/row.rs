//! A line of styled text. Text passes through here on its way to the screen, which makes control characters harmless.

use std::ops::Range;

use ratatui::style::Modifier;

use crate::config::theme::Role;
use crate::text::escape::sanitize;
use crate::text::width::{clip, pad, width, wrap};
use crate::tui::syntax::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextStyle {
    pub role: Role,
    pub modifier: Modifier,
}

impl From<Role> for TextStyle {
    fn from(role: Role) -> Self {
        Self { role, modifier: Modifier::empty() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub text: String,
    pub style: TextStyle,
    /// Set for code, which gets its syntax colours when it is drawn.
    pub code: Option<Place>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row(pub(super) Vec<Span>);

impl Row {
    pub fn of(text: impl AsRef<str>, style: impl Into<TextStyle>) -> Self {
        Self::default().text(text, style)
    }

    pub fn blank(cells: usize) -> Self {
        Self::default().gap(cells)
    }

    pub fn text(mut self, text: impl AsRef<str>, style: impl Into<TextStyle>) -> Self {
        self.0.push(Span { text: sanitize(text.as_ref()).into_owned(), style: style.into(), code: None });
        self
    }

    /// Appends `text`, padded or clipped to exactly `cells` columns.
    pub fn cell(self, text: impl AsRef<str>, cells: usize, style: impl Into<TextStyle>) -> Self {
        self.text(pad(&sanitize(text.as_ref()), cells), style)
    }

    pub fn gap(self, cells: usize) -> Self {
        self.text(" ".repeat(cells), Role::Base)
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn joined(rows: impl IntoIterator<Item = Self>, separator: &Self) -> Self {
        rows.into_iter().reduce(|all, next| all.then(separator.clone()).then(next)).unwrap_or_default()
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|span| width(&span.text)).sum()
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|span| span.text.as_str()).collect()
    }

    /// Clips the row to at most `cells` columns, ending in `…` if anything was cut.
    pub fn clipped(self, cells: usize) -> Self {
        let (mut kept, mut left, mut rest) = (Vec::new(), cells, self.width());
        for span in self.0 {
            let own = width(&span.text);
            if rest > left && own >= left {
                kept.push(Span { text: clip(&format!("{} ", span.text), left), ..span });
                break;
            }
            (left, rest) = (left - own, rest - own);
            kept.push(span);
        }
        Self(kept)
    }

    /// Pads or clips the row to exactly `cells` columns.
    pub fn fitted(self, cells: usize) -> Self {
        let row = self.clipped(cells);
        let gap = cells.saturating_sub(row.width());
        row.gap(gap)
    }

    /// Right-aligns `right` in a row of `cells` columns. `self` is clipped if both do not fit.
    pub fn spread(self, right: Self, cells: usize) -> Self {
        self.fitted(cells.saturating_sub(right.width())).then(right)
    }

    /// The part of the row in a byte range of its text.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut end = 0;
        let parts = self.0.iter().filter_map(|Span { text, style, code }| {
            let start = end;
            end += text.len();
            let (from, to) = (range.start.saturating_sub(start), range.end.min(end).saturating_sub(start));
            let moved = |place: Place| Place { offset: place.offset + from, ..place };
            (from < to).then(|| Span {
                text: text[from..to].to_owned(),
                style: *style,
                code: code.clone().map(moved),
            })
        });
        Self(parts.collect())
    }

    pub fn wrapped(&self, cells: usize) -> Vec<Self> {
        wrap(&self.plain(), cells).into_iter().map(|range| self.slice(range)).collect()
    }

    /// Wraps the row with a hanging indent: `lead` starts the first row, and later rows are indented to match.
    pub fn hanging(&self, lead: &Self, cells: usize) -> Vec<Self> {
        Self::prefixed(self.wrapped(cells.saturating_sub(lead.width())), lead, &Self::blank(lead.width()))
    }

    /// Wraps each of `lines`, and puts `bar` before every row.
    pub fn quoted(lines: impl IntoIterator<Item = Self>, bar: &Self, cells: usize) -> Vec<Self> {
        let room = cells.saturating_sub(bar.width());
        Self::prefixed(lines.into_iter().flat_map(|line| line.wrapped(room)).collect(), bar, bar)
    }

    /// Puts `first` before the first of `rows`, and `later` before each of the others.
    pub fn prefixed(rows: Vec<Self>, first: &Self, later: &Self) -> Vec<Self> {
        let prefixes = [first].into_iter().chain(std::iter::repeat(later));
        prefixes.zip(rows).map(|(prefix, row)| prefix.clone().then(row)).collect()
    }

    /// Lays out `columns` side by side, each with its width.
    pub fn columns(columns: &[(Vec<Self>, usize)], separator: &Self) -> Vec<Self> {
        let height = columns.iter().map(|(rows, _)| rows.len()).max().unwrap_or(0);
        let cell = |(rows, cells): &(Vec<Self>, usize), at: usize| {
            rows.get(at).cloned().unwrap_or_default().fitted(*cells)
        };
        (0..height).map(|at| Self::joined(columns.iter().map(|column| cell(column, at)), separator)).collect()
    }
}
