//! Differences between texts, by line.

use std::time::Duration;

use similar::TextDiff;

/// Past this the difference is still true, but may not be the shortest.
pub const TIMEOUT: Duration = Duration::from_millis(200);

/// Hunks of lines that start with `+`, `-` or a space, each under its `@@` line.
pub fn unified(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new);
    diff.unified_diff().context_radius(3).missing_newline_hint(false).to_string()
}

/// Only the lines that differ. In Markdown, an unchanged list item would look like a removed line.
pub fn bare(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new);
    diff.unified_diff().context_radius(0).missing_newline_hint(false).to_string()
}

/// Without line numbers or gaps, for a passage whose place in its file is not known.
pub fn passage(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new);
    let line = |change: similar::Change<&str>| {
        format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n'))
    };
    diff.iter_all_changes().map(line).collect()
}
