//! Rows of code, which get syntax colours when they are drawn. Each line gives one row, for the caller to wrap.

use std::ops::Range;
use std::sync::Arc;

use ratatui::style::Modifier;

use super::{Row, TextStyle};
use crate::config::theme::Role;
use crate::tui::syntax::{Language, Place, Snippet, chunks};

/// Makes `rows`, which are consecutive lines of one text, take the colours of `language`.
pub fn colour<'a>(language: &Language, rows: impl IntoIterator<Item = &'a mut Row>) {
    let mut lines: Vec<(String, &mut Row)> = rows.into_iter().map(|row| (row.plain(), row)).collect();
    for chunk in chunks(&lines, |(text, _)| text) {
        let text = lines[chunk.clone()].iter().flat_map(|(text, _)| [text, "\n"]).collect();
        let (snippet, mut offset) = (Snippet::new(language, text), 0);
        for (_, row) in &mut lines[chunk] {
            for span in &mut row.0 {
                // A changed word or a note keeps its own style.
                let is_plain = matches!(span.style.role, Role::Base | Role::AddedLine | Role::RemovedLine);
                span.code = is_plain.then(|| Place { snippet: Arc::clone(&snippet), offset });
                offset += span.text.len();
            }
            offset += 1;
        }
    }
}

/// Like [`colour`], for the lines of a hunk with their signs. The old and the new text are parsed apart.
pub fn colour_hunk(language: &Language, lines: &mut [(char, Row)]) {
    for (own, other) in [('-', '+'), ('+', '-')] {
        if own == '+' || lines.iter().any(|(sign, _)| *sign == own) {
            colour(language, lines.iter_mut().filter(|(sign, _)| *sign != other).map(|(_, row)| row));
        }
    }
}

/// The roles of the parts of a diff's line.
#[derive(Clone, Copy)]
pub struct LineRoles {
    pub sign: Role,
    pub text: Role,
    /// A changed word is underlined in every theme, so that colour is not its only mark.
    pub word: TextStyle,
}

impl LineRoles {
    pub fn of(sign: char) -> Self {
        let (sign, text, word) = match sign {
            '+' => (Role::Added, Role::AddedLine, Role::AddedWord),
            '-' => (Role::Removed, Role::RemovedLine, Role::RemovedWord),
            _ => (Role::Muted, Role::Base, Role::Base),
        };
        Self { sign, text, word: TextStyle { role: word, modifier: Modifier::UNDERLINED } }
    }
}

impl Row {
    /// Gives `style` to the ascending byte `ranges` of the row's text.
    pub fn marked(self, ranges: &[Range<usize>], style: TextStyle) -> Self {
        let (mut row, mut done) = (Self::default(), 0);
        for range in ranges {
            row = row.then(self.slice(done..range.start)).text(self.slice(range.clone()).plain(), style);
            done = range.end;
        }
        if ranges.is_empty() { self } else { row.then(self.slice(done..usize::MAX)) }
    }

    /// Pads the row to `cells` columns, so that the background of `role` reaches the edge.
    pub fn filled(self, cells: usize, role: Role) -> Self {
        let gap = cells.saturating_sub(self.width());
        self.text(" ".repeat(gap), role)
    }
}
