//! Reads a reviewer's last message. What is not plainly in the fixed form has no verdict.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::finding::Finding;
use crate::domain::prose::cut;
use crate::domain::review::assessment::affirms_clean;

/// With these limits, a round's findings fit in one message to the author.
pub const MOST_FINDINGS: usize = 40;
const LONGEST_TEXT: usize = 1_200;
const LONGEST_PATH: usize = 300;
const VERDICT_KEY: &str = "\"verdict\"";

#[derive(Deserialize)]
struct Form {
    verdict: Stated,
    findings: Option<Vec<Entry>>,
    /// The fields that were not asked for.
    #[serde(flatten)]
    rest: Map<String, Value>,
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
    line: Option<Value>,
    text: String,
}

/// Returns the findings, of which a clean review has none. `material` is the plan or the diff that was reviewed.
pub fn read(message: &str, material: &str) -> Option<Vec<Finding>> {
    let (prose, form) = split(message.trim_start_matches('\u{feff}').trim())?;
    let entries = form.findings.unwrap_or_default();
    // After prose, a clean verdict may be a quotation of the material.
    let may_be_quoted = !prose.is_empty()
        && (prose.contains(VERDICT_KEY) || material.replace('\\', "").contains(VERDICT_KEY));
    let is_harmless = |value: &Value| match value {
        Value::String(text) => agrees_with_clean(text),
        other => other.is_null() || other.as_array().is_some_and(Vec::is_empty),
    };
    let is_doubtful = may_be_quoted || !agrees_with_clean(prose) || !form.rest.values().all(is_harmless);
    if entries.is_empty() && (form.verdict == Stated::Findings || is_doubtful) {
        return None;
    }
    let finding = |entry: Entry| {
        Some(Finding {
            path: entry
                .path
                .map(|path| cut(path.trim(), LONGEST_PATH))
                .filter(|path| !path.is_empty())
                .map(Into::into),
            line: entry.line.as_ref().and_then(first_line),
            text: Some(cut(entry.text.trim(), LONGEST_TEXT)).filter(|text| !text.is_empty())?,
            ..Finding::default()
        })
    };
    entries.into_iter().take(MOST_FINDINGS).map(finding).collect()
}

/// Words beside a clean verdict may take it back in any number of ways, so they have to say the same themselves.
fn agrees_with_clean(text: &str) -> bool {
    text.is_empty() || affirms_clean(text)
}

/// Reads `40`, `"40"`, `"40-44"` or `[40, 44]`. A line that cannot be read is no reason to lose its finding.
fn first_line(line: &Value) -> Option<usize> {
    let text = line.to_string();
    let digits = text.trim_start_matches(['"', '[']).split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|line| *line > 0)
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
