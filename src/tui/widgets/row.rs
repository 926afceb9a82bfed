//! A line of styled text. Text passes through here on its way to the screen, which makes control characters harmless.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};

use super::{Learned, Target, Targets, narrow, split};
use crate::config::theme::{Role, Theme};
use crate::text::escape::sanitize;
use crate::text::width::{clip, pad, width, wrap};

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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row(Vec<(String, TextStyle)>);

impl Row {
    pub fn of(text: impl AsRef<str>, ink: impl Into<TextStyle>) -> Self {
        Self::default().text(text, ink)
    }

    pub fn text(mut self, text: impl AsRef<str>, ink: impl Into<TextStyle>) -> Self {
        self.0.push((sanitize(text.as_ref()).into_owned(), ink.into()));
        self
    }

    /// Appends `text`, padded or clipped to exactly `cells` columns.
    pub fn cell(self, text: impl AsRef<str>, cells: usize, ink: impl Into<TextStyle>) -> Self {
        self.text(pad(&sanitize(text.as_ref()), cells), ink)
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
        self.0.iter().map(|(text, _)| width(text)).sum()
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    /// Clips the row to at most `cells` columns, ending in `…` if anything was cut.
    pub fn clipped(self, cells: usize) -> Self {
        let (mut kept, mut left, mut rest) = (Vec::new(), cells, self.width());
        for (text, ink) in self.0 {
            let own = width(&text);
            if rest > left && own >= left {
                kept.push((clip(&format!("{text} "), left), ink));
                break;
            }
            (left, rest) = (left - own, rest - own);
            kept.push((text, ink));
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

    pub fn wrapped(&self, cells: usize) -> Vec<Self> {
        let whole = self.plain();
        let slice = |range: std::ops::Range<usize>| {
            let mut start = 0;
            let parts = self.0.iter().filter_map(|(text, ink)| {
                let own = start..start + text.len();
                start = own.end;
                let (from, to) = (own.start.max(range.start), own.end.min(range.end));
                (from < to).then(|| (whole[from..to].to_owned(), *ink))
            });
            Self(parts.collect())
        };
        wrap(&whole, cells).into_iter().map(slice).collect()
    }

    /// Wraps the row with a hanging indent: `lead` starts the first row, and later rows are indented to match.
    pub fn hanging(&self, lead: &Self, cells: usize) -> Vec<Self> {
        let indent = Self::default().gap(lead.width());
        let rows = self.wrapped(cells.saturating_sub(lead.width())).into_iter().enumerate();
        rows.map(|(index, row)| if index == 0 { lead } else { &indent }.clone().then(row)).collect()
    }
}

/// The screen buffer and theme with which rows are drawn.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub targets: Targets,
    pub learned: Vec<Learned>,
}

impl Canvas<'_> {
    /// Draws an item of a list in the top rows of `rest`, and takes those rows off `rest`.
    pub fn item(&mut self, rest: &mut Rect, rows: &[Row], is_selected: bool, target: Option<Target>) {
        let own;
        (own, *rest) = split(*rest, narrow(rows.len()));
        if is_selected {
            self.fill(own, Role::Selection);
        }
        self.rows(own, rows);
        target.into_iter().for_each(|target| self.targets.add(own, target));
    }

    pub fn divider(&mut self, area: Rect) {
        self.rows(area, std::iter::repeat_n(&Row::of("│", Role::Faint), area.height.into()));
    }

    /// Writes from the top of `area`, and drops what does not fit.
    pub fn rows<'r>(&mut self, area: Rect, rows: impl IntoIterator<Item = &'r Row>) {
        let area = area.intersection(self.buffer.area);
        for (row, y) in rows.into_iter().zip(area.top()..area.bottom()) {
            let mut x = area.x;
            for (text, ink) in &row.0 {
                // The base style is already applied. Applying it again would cover the selection's background.
                let style = if ink.role == Role::Base { Style::new() } else { self.theme.style(ink.role) };
                let room = usize::from(area.right().saturating_sub(x));
                (x, _) = self.buffer.set_stringn(x, y, text, room, style.add_modifier(ink.modifier));
            }
        }
    }

    pub fn row(&mut self, area: Rect, row: &Row) {
        self.rows(area, [row]);
    }

    pub fn fill(&mut self, area: Rect, role: Role) {
        self.buffer.set_style(area, self.theme.style(role));
    }
}
