//! Renders commands and diffs in full, with hidden characters made visible.

use super::Row;
use crate::config::theme::Role;
use crate::text::blank_runs::{self, FoldedLine};
use crate::text::escape::visible_code;

pub fn line_row(line: &FoldedLine<'_>, role: Role) -> Row {
    match line {
        FoldedLine::Text(text) => Row::of(visible_code(text), role),
        FoldedLine::Folded(note) => Row::of(note, Role::Attention),
    }
}

/// Renders each line in full. Continuation rows are marked, so that wrapping cannot be mistaken for a line break.
fn rows(lines: &[FoldedLine<'_>], lead: &Row, role: impl Fn(&str) -> Role, cells: usize) -> Vec<Row> {
    let indent = Row::blank(lead.width());
    let carried = Row::blank(lead.width().saturating_sub(2)).text("› ", Role::Faint);
    let mut rows = Vec::new();
    for line in lines {
        let parts = line_row(line, role(line.as_str())).wrapped(cells.saturating_sub(lead.width()));
        rows.extend(Row::prefixed(parts, if rows.is_empty() { lead } else { &indent }, &carried));
    }
    rows
}

pub fn text(text: &str, lead: &Row, role: Role, cells: usize) -> Vec<Row> {
    rows(&blank_runs::fold(text, &[]), lead, |_| role, cells)
}

pub fn diff(diff: &str, cells: usize) -> Vec<Row> {
    let role = |line: &str| match line.chars().next() {
        Some('+') => Role::Added,
        Some('-') => Role::Removed,
        Some('@') => Role::Muted,
        _ => Role::Base,
    };
    rows(&blank_runs::fold(diff, &['+', '-']), &Row::blank(2), role, cells)
}
