//! Measures how similar a tool call in the transcript is to a hook's request.
//!
//! The agent fills in defaults before it asks, so the two inputs may differ even for the same call.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::agents::json::Json;

/// The variants are ordered from most to least similar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Similarity {
    /// The inputs match if the agent added, dropped or converted this many fields.
    Similar(usize),
    /// The text fields match, but an option has a different value.
    Altered,
    Different,
}

/// The input of a tool call, prepared for comparison.
pub struct CallSubject {
    /// The text fields, which must be equal for two calls to match.
    texts: BTreeMap<String, String>,
    /// The raw JSON. It is parsed only on demand, since `texts` rules out most calls.
    input: String,
}

impl CallSubject {
    pub fn of(tool: &str, input: Json<'_>) -> Self {
        let fields = input.object();
        let named = |keys: &[&str]| {
            keys.iter().map(|key| ((*key).to_owned(), fields.str(key).into_owned())).collect()
        };
        let texts = match tool {
            // The plan's text comes from a file, which may have changed between the call and the request.
            "ExitPlanMode" => return Self { texts: BTreeMap::new(), input: String::new() },
            "Bash" => named(&["command"]),
            "Edit" | "Write" => named(&["file_path", "old_string", "new_string", "content"]),
            _ => fields
                .entries()
                .filter_map(|(key, value)| Some((key.into_owned(), value.text()?.into_owned())))
                .collect(),
        };
        Self { texts, input: input.raw().to_owned() }
    }

    pub fn similarity(&self, other: &Self) -> Similarity {
        if self.texts != other.texts {
            return Similarity::Different;
        }
        let [one, other] = [self, other].map(|side| serde_json::from_str(&side.input).unwrap_or_default());
        distance(&one, &other).map_or(Similarity::Altered, Similarity::Similar)
    }
}

fn distance(one: &Value, other: &Value) -> Option<usize> {
    match (one, other) {
        (Value::Object(one), Value::Object(other)) => {
            let lacking = other.keys().filter(|key| !one.contains_key(*key)).map(|_| Some(1));
            let own = one
                .iter()
                .map(|(key, value)| other.get(key).map_or(Some(1), |theirs| distance(value, theirs)));
            own.chain(lacking).sum()
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            one.iter().zip(other).map(|(one, other)| distance(one, other)).sum()
        }
        _ if one == other => Some(0),
        _ => (std::mem::discriminant(one) != std::mem::discriminant(other)).then_some(1),
    }
}
