//! A reviewer's findings: beside a line or a passage, and as a list.

use super::{Row, Text};
use crate::config::theme::Role;
use crate::domain::review::fresh::ReviewResult;
use crate::domain::review::fresh::finding::Finding;
use crate::text::escape::visible;

fn text_rows(finding: &Finding, label: Row, role: Role, cells: usize) -> Vec<Row> {
    let mut lines = finding.text.lines().map(|line| Row::of(visible(line), role));
    let first = label.then(lines.next().unwrap_or_default());
    let because = finding.overruling.iter().filter(|own| !own.because.is_empty());
    let because = because.map(|own| Row::of(format!("you said: {}", visible(&own.because)), Role::Muted));
    [first].into_iter().chain(lines).chain(because).flat_map(|row| row.wrapped(cells)).collect()
}

/// The finding's standing in a word, and the colours of that word and of its text.
fn standing(finding: &Finding, is_sent: bool) -> (&'static str, Role, Role) {
    match (&finding.overruling, is_sent) {
        (Some(_), _) => ("overruled", Role::Muted, Role::Muted),
        (None, true) => ("sent", Role::Muted, Role::Muted),
        (None, false) => ("", Role::Attention, Role::Base),
    }
}

/// The rows under the finding's line or passage.
pub fn beside(finding: &Finding, is_sent: bool, cells: usize) -> Vec<Row> {
    let (word, mark, role) = standing(finding, is_sent);
    let comma = if word.is_empty() { "" } else { ", " };
    let label = Row::of(format!("finding {}{comma}{word}: ", finding.id.number), mark);
    let bar = Row::of("    ┃ ", mark);
    Row::prefixed(text_rows(finding, label, role, cells.saturating_sub(bar.width())), &bar, &bar)
}

/// The rows of the finding in a list, which name its place.
pub fn listed(finding: &Finding, is_sent: bool, cells: usize) -> Vec<Row> {
    let (word, mark, role) = standing(finding, is_sent);
    let place = finding.place().map(|place| format!("{} ", visible(&place))).unwrap_or_default();
    let word = if word.is_empty() { String::new() } else { format!("({word}) ") };
    let label = Row::of(place, if word.is_empty() { Role::Strong } else { role }).text(word, role);
    let number = Row::of(format!("{}. ", finding.id.number), mark);
    let rows = text_rows(finding, label, role, cells.saturating_sub(number.width()));
    Row::prefixed(rows, &number, &Row::blank(number.width()))
}

/// The body of a review's card. All of its findings must be shown before they are sent.
pub fn add_result(text: &mut Text, source: &str, result: &ReviewResult, cells: usize) {
    text.rows.extend(
        Row::of(format!("{}.", visible(&result.summary).trim_end_matches('.')), Role::Base).wrapped(cells),
    );
    if let Some(reply) = result.reply.as_ref().filter(|reply| !reply.is_empty()) {
        let bar = Row::of("┃ ", Role::Muted);
        text.rows
            .extend(reply.lines().flat_map(|line| Row::of(visible(line), Role::Muted).hanging(&bar, cells)));
    }
    text.require(source, result.findings.iter().flat_map(|finding| listed(finding, false, cells)).collect());
}
