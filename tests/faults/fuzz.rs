//! Fuzzes each parser with spliced and damaged real input. `OSTLER_FUZZ_SECONDS` sets the minimum time for each.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use ostler::agents::claude::Claude;
use ostler::agents::hook::{Caller, Hook, StatusLine};
use ostler::agents::json::{Json, Object, Record};
use ostler::agents::{checkpoint_command, command_effects};
use ostler::config::{Config, Environment};
use ostler::demo::Demo;
use ostler::domain::evidence::Stage;
use ostler::domain::prose;
use ostler::domain::review::verdict;
use ostler::engine::oneshot;
use ostler::evidence::changed_files::FilePair;
use ostler::evidence::{runner_output, test_scripts, weakened_tests};
use ostler::instructions::{frontmatter, imports, outline};
use ostler::text::{checkboxes, escape, markdown, merge, width};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::support::rng::{Rng, number_from_env};
use crate::support::test_env::TestEnv;

const CASES: u64 = 150;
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

fn damaged(rng: &mut Rng, samples: &[String]) -> String {
    let mut text = rng.pick(samples).clone();
    for _ in 0..=rng.below(8) {
        let start = text.floor_char_boundary(rng.below(text.len() + 1));
        let (reach, other) = (*rng.pick(&[0, 1, 4, 30, 300]), rng.pick(samples));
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

/// Calls `parse` with an intact sample and a damaged one, many times. It must not panic or hang.
fn fuzz(samples: &[impl ToString], parse: impl Fn(&str, &str)) {
    let samples: Vec<String> = samples.iter().map(ToString::to_string).collect();
    let (began, least, mut cases) =
        (Instant::now(), Duration::from_secs(number_from_env("OSTLER_FUZZ_SECONDS").unwrap_or(0)), 0);
    while cases < CASES || began.elapsed() < least {
        let rng = &mut Rng(cases);
        let (sample, text) = (rng.pick(&samples), damaged(rng, &samples));
        assert!(catch_unwind(AssertUnwindSafe(|| parse(sample, &text))).is_ok(), "case {cases}: {text:?}");
        cases += 1;
    }
    println!("{cases} cases");
}

#[test]
fn transcripts() {
    let (demo, env) = (Demo::stage().unwrap(), TestEnv::new());
    let sessions = oneshot::survey(demo.config(&env.config()).engine).sessions.clone();
    let read = |path: &std::path::PathBuf| {
        std::fs::read_to_string(path)
            .unwrap()
            .lines()
            .filter(|line| line.len() < 2_000)
            .take(30)
            .collect::<Vec<_>>()
            .join("\n")
    };
    let engine_config = env.config().engine;
    fuzz(
        &sessions.iter().flat_map(|session| &session.transcript).map(read).collect::<Vec<_>>(),
        |_, text| {
            let report = oneshot::report(engine_config.clone(), &env.write("damaged.jsonl", text));
            assert!(report.map_or_else(
                |error| error.to_string().contains("holds no record"),
                |report| serde_json::to_string(&ostler::report::Report::report(&report)).is_ok()
            ));
        },
    );
}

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

#[test]
fn hook_payloads_and_settings() {
    let samples = [
        r#"{"hook_event_name": "PermissionRequest", "tool_name": "Edit", "tool_input": {"file_path": "/a", "old_string": "a\n", "new_string": "b"}, "permission_suggestions": [{"type": "addRules", "rules": [{"toolName": "Bash"}]}]}"#,
        r#"{"hook_event_name": "PostToolBatch", "tool_name": "AskUserQuestion", "tool_input": {"questions": [{"question": "?", "options": [{"label": "a"}]}]}, "tool_calls": [{"tool_use_id": "a"}]}"#,
        r#"{ "statusLine": {"command": "echo \"a\""}, "rate_limits": {"five_hour": {"used_percentage": 4, "resets_at": 9}}}"#,
    ];
    fuzz(&samples, |_, text| {
        if let Some((payload, _)) = Claude.parse(text) {
            payload.context(&Caller::default(), &Default::default());
            payload.request().0.summary();
        }
        Claude.quota(text).1.iter().for_each(|window| _ = window.runs_out(chrono::Utc::now()));
        if let Ok(wrapped) = Claude.wrapped(text, "ostler hook --quota a") {
            assert_eq!(Claude.unwrapped(&wrapped).unwrap(), text);
        }
    });
}

#[test]
fn shell_scripts() {
    let samples = [
        "cd a && cat > 'b.md' <<'E'\n# Plan\nE\nsed -i s/a/b/ c | tee d",
        "ostler checkpoint dispute --finding 'a' --because \"b\" 2>&1",
        "A=1 timeout 9 bash -c 'cargo test | head -n3'; git push && gh pr create",
    ];
    fuzz(&samples, |_, text| {
        command_effects::Effects::of_script(text).emit_events(String::new, &mut Vec::new());
        checkpoint_command::Script::of(text).single_request();
        assert!(
            test_scripts::run_in(text, true, "", || Some(String::new()))
                .is_none_or(|run| run.score.passed.is_none())
        );
    });
}

#[test]
fn runners_output() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/evidence/recorded")).unwrap();
    let mut samples: Vec<String> =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    samples.sort();
    fuzz(&samples, |_, text| {
        let score = runner_output::read(text);
        assert!(score.describe() != "0 passed");
    });
}

#[test]
fn tests_in_each_language() {
    let files = crate::evidence::fakes::FILES;
    fuzz(&files.map(|(_, text)| text), |sample, text| {
        let pair = |(path, _): (&str, _)| FilePair {
            path: path.into(),
            renamed_from: None,
            stage: Stage::Staged,
            old: Some(Ok(sample.into())),
            new: Some(Ok(text.into())),
            modified: None,
        };
        assert!(
            weakened_tests::judge(&files.map(pair)).findings.iter().all(|finding| finding.line > Some(0))
        );
    });
}

#[test]
fn markdown_and_prose() {
    let samples = [
        include_str!("../../src/agents/skill.md"),
        include_str!("../../docs/alerts.md"),
        "---\npaths: [a, 'b']\n---\n# A\n\n1. @a.md <!-- b -->\n   - [ ] c\n\n| a |\n|-|\n| b |\n\nVerdict: approve. Go on?",
    ];
    fuzz(&samples, |sample, text| {
        frontmatter::Frontmatter::of(text).map(|found| (found.text("name"), found.list("paths")));
        _ = (
            outline::Outline::of(text).section("A").ok(),
            imports::find(text),
            imports::without_comments(text),
            checkboxes::count(text),
            checkboxes::normalized(text),
        );
        _ = (prose::question(text), prose::title(text), verdict::Verdict::stated_in(text));
        assert_eq!(merge::merge(sample, text, sample).text, text);
        for block in markdown::blocks(text) {
            let line = escape::sanitize(&block.text()).into_owned();
            assert!(
                !line.contains(char::is_control)
                    && width::wrap(&line, 9).into_iter().all(|row| line.get(row).is_some())
            );
        }
    });
}

#[test]
fn config() {
    let (env, example) = (
        TestEnv::new(),
        include_str!("../../config.example.toml").replace("# [proj", "[proj").replace("# off_", "off_"),
    );
    fuzz(&[example], |_, text| {
        env.configure(text);
        assert!(
            Config::load(&Environment::at(&env.home), None)
                .err()
                .is_none_or(|error| format!("{error:#}").contains("config.toml"))
        );
    });
}
