//! Damages text at random. JSON is also damaged value by value, so that it stays valid and gets past its parser.

use serde_json::{Value, json};

use crate::support::rng::Rng;

const PIECES: [&str; 36] = [
    "\"",
    "'",
    "`",
    "```",
    "\\",
    "\n",
    "\r\n",
    "\t",
    " ",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ":",
    ",",
    "#",
    "/*",
    "//",
    "---\n",
    "- [x] ",
    "> ",
    "<<E\n",
    "$(",
    "é",
    "語",
    "İ",
    "\u{feff}",
    "\u{202e}",
    "\x1b[",
    "\\ud800",
    "null",
    "-1",
    "1e999",
    "18446744073709551616",
];

/// The ends of each type's range. The last two are the last second and millisecond that a time can have.
const NUMBERS: [u64; 11] = [
    0,
    1,
    255,
    65_535,
    1 << 24,
    u32::MAX as u64,
    1 << 53,
    i64::MAX as u64,
    u64::MAX,
    8_210_266_876_799,
    8_210_266_876_799_000,
];
const TIMES: [&str; 5] = [
    "1970-01-01T00:00:00Z",
    "0000-01-01T00:00:00Z",
    "9999-12-31T23:59:60Z",
    "+262142-12-31T23:59:59Z",
    "-262143-01-01T00:00:00Z",
];

/// Returns a damaged copy of `sample`, which may have parts of the `others`.
pub fn damaged(rng: &mut Rng, sample: &str, others: &[String]) -> String {
    let by_values = (rng.below(3) > 0).then(|| damaged_lines(rng, sample, others)).flatten();
    by_values.unwrap_or_else(|| spliced(rng, sample, others))
}

fn spliced(rng: &mut Rng, sample: &str, others: &[String]) -> String {
    let mut text = sample.to_owned();
    for _ in 0..=rng.below(8) {
        let start = text.floor_char_boundary(rng.below(text.len() + 1));
        let (reach, other) = (*rng.pick(&[0, 1, 4, 30, 300]), rng.pick(others));
        let (end, from) = (
            text.floor_char_boundary(start + rng.below(reach + 1)),
            other.floor_char_boundary(rng.below(other.len())),
        );
        let piece = match rng.below(12) {
            0..6 => rng.pick(&PIECES).to_string(),
            6 => rng.pick(&PIECES).repeat(rng.below(600)),
            7..10 => other[from..other.floor_char_boundary(from + rng.below(200))].to_owned(),
            _ => String::new(),
        };
        text.replace_range(start..end, &piece);
    }
    text
}

/// `None` if no line is JSON.
fn damaged_lines(rng: &mut Rng, sample: &str, others: &[String]) -> Option<String> {
    let mut lines = Vec::from_iter(sample.lines().map(str::to_owned));
    let starts_as_json = |at: &usize| lines[*at].starts_with('{');
    let places =
        Some(Vec::from_iter((0..lines.len()).filter(starts_as_json))).filter(|all| !all.is_empty())?;
    for _ in 0..=rng.below(4) {
        let (at, other) = (*rng.pick(&places), *rng.pick(&places));
        match rng.below(8) {
            0 if at != other => lines.swap(at, other),
            1 if at != other => lines[at] = lines[other].clone(),
            _ => {
                let mut value: Value = serde_json::from_str(&lines[at]).ok()?;
                // In a large value, most changes are to parts that nothing reads.
                let (parts, kind) = (size(&value), rng.below(4));
                let wanted = 1 + rng.below(parts / 4 + 1);
                change_parts(&mut value, &mut |part| {
                    if rng.below(parts) < wanted {
                        change(rng, part, kind, others);
                    }
                });
                lines[at] = value.to_string();
            }
        }
    }
    Some(lines.join("\n") + "\n")
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => 0,
    }
}

fn change_parts(value: &mut Value, change: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| change_parts(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| change_parts(field, change)),
        _ => {}
    }
    change(value);
}

/// Each `kind` makes one kind of change, as a typed parser rejects all of a value for one part of the wrong type.
fn change(rng: &mut Rng, value: &mut Value, kind: usize, others: &[String]) {
    let is_time = |text: &str| chrono::DateTime::parse_from_rfc3339(text).is_ok();
    match (kind, &mut *value) {
        (0, Value::Number(number)) if number.is_f64() => {
            *value = json!(rng.pick(&[-1e300, -0.5, 0.0, 1e300]))
        }
        (0, Value::Number(number)) if rng.below(2) == 0 => {
            *value = json!(number.as_u64().unwrap_or(0).saturating_add(rng.below(40) as u64))
        }
        (0, Value::Number(_)) => *value = json!(rng.pick(&NUMBERS)),
        (0, Value::String(text)) if is_time(text) => *value = json!(rng.pick(&TIMES)),
        (0, Value::Bool(flag)) => *flag = !*flag,
        // A single word is often the name of a variant.
        (1, Value::String(text)) if text.contains([' ', '/']) => {
            *text = if rng.below(6) == 0 { String::new() } else { spliced(rng, text, others) }
        }
        (2, Value::Array(items)) if !items.is_empty() => match rng.below(4) {
            0 => items.clear(),
            1 => items.reverse(),
            2 => drop(items.remove(rng.below(items.len()))),
            _ => items.push(rng.pick(items).clone()),
        },
        (3, _) => {
            *value = rng.pick(&[json!(null), json!(-1), json!(""), json!("é"), json!([]), json!({})]).clone()
        }
        _ => {}
    }
}
