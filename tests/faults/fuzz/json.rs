//! Holds the scanner for foreign JSON to serde_json.

use std::collections::{BTreeMap, BTreeSet};

use ostler::agents::json::{Json, Object, Record};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::fuzz;

#[test]
fn json_is_read_as_serde_reads_it() {
    let long = |piece: &str| format!("{}{piece}", "x".repeat(29)).repeat(9);
    let samples = [
        json!({"a": long("\""), "b\n": [long("\\"), long("\\\"")], "c": {"d": [[], {}, -1.5e30, true, null]}, "e": long("é\\\\")}),
    ];
    fuzz(&samples.map(|sample| [sample.to_string(), format!("{sample:#}")]).concat(), |sample, damaged| {
        for text in [sample, damaged] {
            let own = Object::parse(text).map(|object| {
                object
                    .entries()
                    .map(|(name, value)| (name.into_owned(), value.raw()))
                    .collect::<BTreeMap<_, _>>()
            });
            match serde_json::from_str::<BTreeMap<String, &RawValue>>(text.trim_start_matches('\u{feff}')) {
                Ok(theirs) => assert_eq!(
                    own.unwrap(),
                    theirs.into_iter().map(|(name, value)| (name, value.get())).collect()
                ),
                // Escapes and the forms of numbers are checked only when a value is read.
                Err(error) => assert!(
                    own.is_err()
                        || ["escape", "number", "surrogate", "unicode", "expected `,`"]
                            .iter()
                            .any(|word| error.to_string().contains(word)),
                    "{error}"
                ),
            }
        }
    });
}

fn assert_alike(own: Json<'_>, theirs: &Value) {
    match theirs {
        Value::Object(fields) => {
            let names = BTreeSet::from_iter(own.object().entries().map(|(name, _)| name.into_owned()));
            assert!(names.iter().eq(BTreeSet::from_iter(fields.keys())));
            fields.iter().for_each(|(name, value)| assert_alike(own.object().get(name), value));
        }
        Value::Array(items) => {
            assert_eq!(own.items().count(), items.len());
            own.items().zip(items).for_each(|(own, theirs)| assert_alike(own, theirs));
        }
        Value::String(text) => assert_eq!(own.text().unwrap(), **text),
        _ => assert_eq!(&serde_json::from_str::<Value>(own.raw()).unwrap(), theirs),
    }
}

#[test]
fn a_record_is_read_as_serde_reads_it_however_deep_or_wide() {
    let deep =
        (0..8).fold(json!("\\\""), |inner, level| json!({"a\t": [level, inner, {}], "": "b", "c": level}));
    let samples = [
        deep.to_string(),
        json!({"a": vec![[1]; 2_100], "b": {"c": 2}}).to_string(),
        r#"{"a": {"b": 1, "\u0062": [2]}}"#.into(),
    ];
    fuzz(&samples, |sample, damaged| {
        for text in [sample, damaged].map(|text| format!(r#"{{"it": {text}}}"#)) {
            if let Ok(theirs) = serde_json::from_str::<Value>(&text) {
                assert_alike(Record::leading(&text).unwrap().0.fields().get("it"), &theirs["it"]);
            }
        }
    });
}
