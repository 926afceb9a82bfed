//! Reads a settings file that may have comments and trailing commas.

use jsonc_parser::JsonValue;
use serde_json::Value;

/// The result is null if the text is not valid. The agent reports that itself.
pub fn parse(text: &str) -> Value {
    let parsed = jsonc_parser::parse_to_value(text.trim_start_matches('\u{feff}'), &Default::default());
    parsed.ok().flatten().map_or(Value::Null, convert)
}

fn convert(value: JsonValue<'_>) -> Value {
    match value {
        JsonValue::String(text) => text.into(),
        JsonValue::Number(number) => number.parse().map_or(Value::Null, Value::Number),
        JsonValue::Boolean(flag) => flag.into(),
        JsonValue::Object(fields) => fields.into_iter().map(|(name, value)| (name, convert(value))).collect(),
        JsonValue::Array(items) => items.into_iter().map(convert).collect(),
        JsonValue::Null => Value::Null,
    }
}
