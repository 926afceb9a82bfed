//! Parses the YAML frontmatter of a skill or a rule, as leniently as the agents do.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use serde_saphyr::options::DuplicateKeyPolicy;

#[derive(Debug, Default)]
pub struct Frontmatter {
    fields: Map<String, Value>,
    pub fault: Option<Fault>,
    /// Each key that is given again, with the line of the repetition. The last value counts.
    pub repeated: Vec<(String, usize)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The line in the file, counted from 1.
    pub line: usize,
    pub reason: String,
    /// Whether quoting the values makes the YAML valid. Claude Code and Codex try that repair.
    pub is_repairable: bool,
}

/// Returns the YAML, if any, and the byte offset of the body. `text` must have `\n` line endings.
pub fn split(text: &str) -> (Option<&str>, usize) {
    let mut lines = text.split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else { return (None, 0) };
    let mut end = opening.len();
    for line in lines {
        if line.trim_end() == "---" {
            return (Some(&text[opening.len()..end]), end + line.len());
        }
        end += line.len();
    }
    (None, 0)
}

pub fn body(text: &str) -> &str {
    &text[split(text).1..]
}

impl Frontmatter {
    pub fn of(text: &str) -> Option<Self> {
        let yaml = split(text).0?;
        let parse = |yaml: &str| {
            let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
            serde_saphyr::from_str_with_options::<Option<Map<String, Value>>>(yaml, options)
                .map(Option::unwrap_or_default)
        };
        let repeated = repeated_keys(yaml);
        let error = match parse(yaml) {
            Ok(fields) => return Some(Self { fields, fault: None, repeated }),
            Err(error) => error,
        };
        let repaired = parse(&yaml.lines().map(quoted).join("\n"));
        let reason = error.without_snippet().to_string();
        let fault = Fault {
            line: 1 + error.location().map_or(1, |at| at.line() as usize),
            reason: reason.split(" at line ").next().unwrap_or_default().to_owned(),
            is_repairable: repaired.is_ok(),
        };
        Some(Self { fields: repaired.unwrap_or_default(), fault: Some(fault), repeated })
    }

    pub fn text(&self, key: &str) -> Option<String> {
        match self.fields.get(key)? {
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            plain @ (Value::Number(_) | Value::Bool(_)) => Some(plain.to_string()),
            _ => None,
        }
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.text(key).as_deref() == Some("true")
    }

    /// Reads a field that holds a list of strings or a single string.
    pub fn list(&self, key: &str) -> Vec<String> {
        match self.fields.get(key) {
            Some(Value::Array(items)) => {
                items.iter().filter_map(|item| item.as_str().map(str::to_owned)).collect()
            }
            _ => self.text(key).into_iter().collect(),
        }
    }
}

fn repeated_keys(yaml: &str) -> Vec<(String, usize)> {
    let keys = yaml.lines().zip(2..).filter_map(|(line, number)| {
        let (key, value) = line.split_once(':').filter(|_| !line.starts_with([' ', '\t', '#', '-']))?;
        (value.is_empty() || value.starts_with([' ', '\t']))
            .then(|| (key.trim().trim_matches(['"', '\'']), number))
    });
    keys.duplicates_by(|(key, _)| *key).map(|(key, number)| (key.to_owned(), number)).collect()
}

fn quoted(line: &str) -> String {
    let needs_quotes = |value: &str| {
        !value.starts_with(['"', '\'', '|', '>'])
            && (value.contains(": ") || value.contains(['{', '[', '*', '&', '#', '!', '%', '@', '`']))
    };
    let is_key = |key: &str| key.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '_' | '-'));
    match line.split_once(": ") {
        Some((key, value)) if is_key(key) && needs_quotes(value.trim()) => {
            format!("{key}: {}", json!(value.trim()))
        }
        _ => line.to_owned(),
    }
}

/// Formats a YAML scalar. Simple text stays unquoted for easy editing. Other text becomes JSON, which is valid YAML.
pub fn scalar(text: &str) -> String {
    let line = text.split_whitespace().join(" ").replace(char::is_control, "");
    // Claude Code ends the frontmatter at the first `---`, even in the middle of a line.
    let is_plain = line.starts_with(|c: char| c.is_ascii_alphabetic())
        && line.chars().all(|c| c.is_alphanumeric() || " -.,()/".contains(c))
        && !line.contains("---");
    let is_keyword =
        ["true", "false", "null", "yes", "no", "on", "off", "y", "n"].contains(&&*line.to_lowercase());
    if is_plain && !is_keyword { line } else { json!(line).to_string().replace("---", "--\\u002d") }
}
