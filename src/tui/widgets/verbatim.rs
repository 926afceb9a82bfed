//! Renders commands and diffs in full, with hidden characters made visible.

use std::path::Path;

use super::Row;
use super::code::{self, LineRoles};
use crate::config::theme::Role;
use crate::text::blank_runs::{self, FoldedLine};
use crate::text::diff::{changed_words, facing_lines};
use crate::text::escape::visible_code;
use crate::tui::syntax::Language;

/// Words are compared while a key waits, so only in this many pairs of lines of a hunk.
const MAX_MARKED_LINES: usize = 100;

pub fn line_row(line: &FoldedLine<'_>, role: Role) -> Row {
    match line {
        FoldedLine::Text(text) => Row::of(visible_code(text), role),
        FoldedLine::Folded(note) => Row::of(note, Role::Attention),
    }
}

/// Continuation rows are marked, so that wrapping cannot be mistaken for a line break.
fn wrapped(line: &Row, lead: &Row, cells: usize) -> Vec<Row> {
    let carried = Row::blank(lead.width().saturating_sub(2)).text("› ", Role::Faint);
    Row::prefixed(line.wrapped(cells.saturating_sub(lead.width())), lead, &carried)
}

pub fn text(text: &str, lead: &Row, role: Role, cells: usize) -> Vec<Row> {
    let (indent, lines) = (Row::blank(lead.width()), blank_runs::fold(text, &[]));
    let rows = |(at, line)| wrapped(&line_row(line, role), if at == 0 { lead } else { &indent }, cells);
    lines.iter().enumerate().flat_map(rows).collect()
}

/// A diff of text in no known language.
pub fn diff(diff: &str, cells: usize) -> Vec<Row> {
    diff_rows(None, diff, cells)
}

/// A diff with the syntax colours of the file at `path`.
pub fn file_diff(path: &Path, diff: &str, cells: usize) -> Vec<Row> {
    diff_rows(Some(&Language::of_path(path)), diff, cells)
}

fn diff_rows(language: Option<&Language>, diff: &str, cells: usize) -> Vec<Row> {
    let (folded, mut rows) = (blank_runs::fold(diff, &['+', '-']), Vec::new());
    let is_code =
        |line: &FoldedLine<'_>| matches!(line, FoldedLine::Text(text) if text.starts_with(['+', '-', ' ']));
    for run in folded.chunk_by(|one, next| is_code(one) && is_code(next)) {
        if !is_code(&run[0]) {
            let role = if run[0].as_str().starts_with('@') { Role::Muted } else { Role::Base };
            rows.extend(wrapped(&line_row(&run[0], role), &Row::blank(2), cells));
            continue;
        }
        for (sign, line) in hunk_lines(language, run) {
            let roles = LineRoles::of(sign);
            let line = Row::of(sign.to_string(), roles.sign).then(line);
            rows.extend(
                wrapped(&line, &Row::blank(2), cells).into_iter().map(|row| row.filled(cells, roles.text)),
            );
        }
    }
    rows
}

/// Splits each line into its sign and its text, and marks the words that differ between a line and its replacement.
fn hunk_lines(language: Option<&Language>, hunk: &[FoldedLine<'_>]) -> Vec<(char, Row)> {
    let split = |line: &FoldedLine<'_>| {
        let mut characters = line.as_str().chars();
        let sign = characters.next().unwrap_or(' ');
        let roles = LineRoles::of(sign);
        let role = if language.is_none() && sign != ' ' { roles.sign } else { roles.text };
        (sign, Row::of(visible_code(characters.as_str()), role))
    };
    let mut lines: Vec<(char, Row)> = hunk.iter().map(split).collect();
    let signs: Vec<char> = lines.iter().map(|(sign, _)| *sign).collect();
    for (old, new) in facing_lines(&signs)
        .into_iter()
        .filter_map(|(old, new)| old.zip(new))
        .filter(|(old, new)| old != new)
        .take(MAX_MARKED_LINES)
    {
        let words = changed_words(&lines[old].1.plain(), &lines[new].1.plain()).unwrap_or_default();
        for (at, words) in [old, new].into_iter().zip(words) {
            let (sign, row) = &mut lines[at];
            *row = std::mem::take(row).marked(&words, LineRoles::of(*sign).word);
        }
    }
    language.into_iter().for_each(|language| code::colour_hunk(language, &mut lines));
    lines
}
