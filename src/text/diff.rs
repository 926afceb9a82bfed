//! Differences between texts, by line.

use std::time::Duration;

use similar::TextDiff;

/// After this timeout the diff is still correct, but may not be the shortest.
pub const TIMEOUT: Duration = Duration::from_millis(200);

pub fn lines<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new)
}

/// A unified diff: hunks of lines that start with `+`, `-` or a space, each under its `@@` line.
pub fn unified(old: &str, new: &str) -> String {
    lines(old, new).unified_diff().context_radius(3).missing_newline_hint(false).to_string()
}

/// A diff without context lines. In Markdown, an unchanged list item would look like a removed line.
pub fn bare(old: &str, new: &str) -> String {
    lines(old, new).unified_diff().context_radius(0).missing_newline_hint(false).to_string()
}

/// A diff with every line and no hunk headers, for a passage whose position in its file is not known.
pub fn passage(old: &str, new: &str) -> String {
    let line = |change: similar::Change<&str>| {
        format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n'))
    };
    lines(old, new).iter_all_changes().map(line).collect()
}
