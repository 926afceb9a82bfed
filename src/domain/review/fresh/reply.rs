//! Reads a reviewer's last message. What is not plainly in the fixed form has no verdict.

use serde::Deserialize;

use super::finding::Finding;
use crate::domain::review::assessment::Assessment;

/// With these limits, a round's findings fit in one message to the author.
pub const MOST_FINDINGS: usize = 40;
const LONGEST_TEXT: usize = 1_200;
const LONGEST_PATH: usize = 300;
const VERDICT_KEY: &str = "\"verdict\"";

#[derive(Deserialize)]
struct Form {
    verdict: Stated,
    findings: Option<Vec<Entry>>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Stated {
    Clean,
    Findings,
}

#[derive(Deserialize)]
struct Entry {
    path: Option<String>,
    line: Option<usize>,
    text: String,
}

/// Returns the findings, of which a clean review has none. `material` is the plan or the diff that was reviewed.
pub fn read(message: &str, material: &str) -> Option<Vec<Finding>> {
    let (prose, form) = split(message.trim_start_matches('\u{feff}').trim())?;
    let entries = form.findings.unwrap_or_default();
    // After prose, a clean verdict may be a quotation of the material, or may go against that prose.
    let is_doubtful = !prose.is_empty()
        && (prose.contains(VERDICT_KEY)
            || material.replace('\\', "").contains(VERDICT_KEY)
            || matches!(Assessment::of(prose), Assessment::Findings { .. }));
    if entries.is_empty() && (form.verdict == Stated::Findings || is_doubtful) {
        return None;
    }
    let cut = |text: &str, most: usize| match text.trim() {
        text if text.len() > most => format!("{}…", &text[..text.floor_char_boundary(most)]),
        text => text.to_owned(),
    };
    let finding = |entry: Entry| {
        Some(Finding {
            path: entry
                .path
                .map(|path| cut(&path, LONGEST_PATH))
                .filter(|path| !path.is_empty())
                .map(Into::into),
            line: entry.line.filter(|line| *line > 0),
            text: Some(cut(&entry.text, LONGEST_TEXT)).filter(|text| !text.is_empty())?,
            ..Finding::default()
        })
    };
    entries.into_iter().take(MOST_FINDINGS).map(finding).collect()
}

/// Divides a message into its prose and the object that ends it. The object starts a line, and may be in a fence.
fn split(message: &str) -> Option<(&str, Form)> {
    /// A nested object that starts a line is tried too, so the number of tries is limited.
    const TRIES: usize = 100;
    let body = message.strip_suffix("```").unwrap_or(message);
    let starts =
        body.match_indices('{').map(|(at, _)| at).filter(|at| *at == 0 || body[..*at].ends_with('\n'));
    let (at, form) = starts.take(TRIES).find_map(|at| Some((at, serde_json::from_str(&body[at..]).ok()?)))?;
    let prose = body[..at].trim_end();
    Some((prose.strip_suffix("```json").or(prose.strip_suffix("```")).unwrap_or(prose).trim_end(), form))
}
