//! Tests of recognising test runs and parsing the output of test runners.

use std::path::Path;

use ostler::evidence::{runner_output, test_scripts};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{GREEN, RED, evidence, on_branch};
use crate::support::seeded;
use crate::support::test_env::{TestEnv, assert_json_includes};

fn score(output: &str) -> Value {
    json!(ostler::report::Report::report(&runner_output::read(output)))
}

#[test]
fn what_each_real_runner_printed_is_read_as_its_file_is_named() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/evidence/recorded");
    let files: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 39);
    for path in files {
        let (name, output) =
            (path.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let (outcome, passed) = (name.split('.').nth(1).unwrap(), (!name.ends_with("brief")).then_some(2));
        let wanted = match outcome {
            "passed" => json!({"outcome": outcome, "passed": passed, "failed": 0}),
            "failed" => json!({"outcome": outcome, "passed": passed, "failed": 1}),
            _ => json!({"outcome": outcome}),
        };
        for spelling in [output.clone(), output.replace('\n', "\r\n")] {
            assert!(
                crate::support::test_env::json_includes(&score(&spelling), &wanted),
                "{name}: {}",
                score(&spelling)
            );
        }
        let names_it =
            runner_output::read(&output).failures.iter().any(|line| line.to_lowercase().contains("sums"));
        assert_eq!(names_it, outcome == "failed", "{name}");
    }
}

#[test]
fn ponytest_is_read_as_its_source_prints() {
    let ran =
        |passed| format!("---- Passed: one\n----\n---- 3 tests ran.\n\x1b[32m---- Passed: {passed}\x1b[0m\n");
    assert_eq!(score(&ran(3)), json!({"outcome": "passed", "passed": 3, "failed": 0}));
    assert_eq!(
        score(&(ran(2) + "**** FAILED: 1 test, listed below:\n**** FAILED: two")),
        json!({"outcome": "failed", "passed": 2, "failed": 1})
    );
    assert_eq!(score("No tests found\n")["outcome"], "empty");
    assert_eq!(score("Error:\n/project/_test.pony:4:3: can't find declaration of 'x'")["outcome"], "broken");
}

#[test]
fn only_a_command_that_ran_tests_is_a_run_and_only_a_whole_summary_is_green() {
    let docs = "   Doc-tests cart\n\nrunning 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored\n";
    for (script, output, wanted) in [
        ("cargo test 2>&1 | tail -20", RED, json!("failed")),
        ("cd a && FOO=1 timeout 60 uv run python -m pytest -q", "3 passed in 0.1s", json!("passed")),
        ("./scripts/verify", GREEN, json!("passed")),
        ("npm run test:unit", "All good!", json!("unknown")),
        (
            "cargo test >/dev/null; echo 'test result: ok. 5 passed; 0 failed'",
            "test result: ok. 5 passed; 0 failed",
            json!("unknown"),
        ),
        ("cargo test | head -n 7", GREEN, json!("unknown")),
        ("cargo test | tail -5", docs, json!("unknown")),
        ("timeout 9 cargo test", &format!("{GREEN}running 5 tests\n"), json!("unknown")),
        ("cargo test | tail -9", &format!("{GREEN}error: 1 target failed:\n"), json!("failed")),
        ("go test ./... | grep ^ok", "ok  \tcart\t0.1s", json!("unknown")),
        ("cargo test | grep 'test result'", GREEN, json!("passed")),
        ("pytest a && pytest b", "3 passed in 0.1s", json!("unknown")),
        ("python3 -c pass; tail -3 old.log", GREEN, json!("unknown")),
        ("cargo test > n.log; tail -30 o.log", GREEN, json!("unknown")),
        ("cargo test &> n.txt; grep result o.txt", RED, json!("unknown")),
        ("(cargo test) > n.txt; cd a; cat n.txt", GREEN, json!("unknown")),
        ("cat n.txt; cargo test > n.txt", GREEN, json!("unknown")),
        ("cargo test | tee n.txt > /dev/null; cat < o.txt", GREEN, json!("unknown")),
        ("cargo test | wc -l; cat o.log", GREEN, json!("unknown")),
        ("cargo test > $TMPDIR/n.log 2>&1; tail -30 \"$TMPDIR/n.log\"", GREEN, json!("passed")),
        ("(cargo fmt && cargo test) &> n.log; cat ./n.log", GREEN, json!("passed")),
        ("cargo test | tee n.log > /dev/null; grep result n.log", GREEN, json!("passed")),
        ("cat Cargo.toml; cargo test", GREEN, json!("passed")),
        ("cargo test; cat server.log", RED, json!("failed")),
        ("sh check.sh", include_str!("recorded/pytest.broken"), json!("broken")),
        ("cat test.log", GREEN, Value::Null),
        ("echo cargo test", "cargo test", Value::Null),
        ("cargo test --no-run", "", Value::Null),
        ("pip install pytest && npm install jest", "", Value::Null),
        ("cargo build", "error: could not compile, it failed", Value::Null),
    ] {
        assert_eq!(
            json!(
                test_scripts::run_in(script, false, output, || Some(output.to_owned()))
                    .map(|run| run.score.outcome)
            ),
            wanted,
            "{script}"
        );
    }
}

#[test]
fn runs_come_from_both_agents_and_from_subagents_but_not_from_a_refused_call() {
    let (env, mut session) = on_branch(&[]);
    let refused = session.call("Bash", json!({"command": "cargo test"})).unwrap();
    session.refuse(&refused, "The user said no.").unwrap();
    let failed = session.call("Bash", json!({"command": "cargo test"})).unwrap();
    session.refuse(&failed, &format!("Exit code 101\n{RED}")).unwrap();
    let mut subagent = session.delegate("Mend it", "a1").unwrap();
    subagent.edit("a.rs").unwrap();
    subagent.shell("cargo test", GREEN).unwrap();
    let wanted = json!([{"command": "cargo test", "outcome": "failed", "passed": 2, "failed": 1}, {"outcome": "passed"}]);
    assert_json_includes(&evidence(&env)["test_runs"], wanted.clone());
    session.ago = chrono::TimeDelta::seconds(-5);
    session.notify("a1", "Mended.").unwrap();
    assert_json_includes(&evidence(&env), json!({"test_runs": wanted, "findings": []}));

    let env = TestEnv::new();
    let item = json!({"type": "CommandExecution", "command": ["bash", "-lc", "cargo test | tail"], "exit_code": 0, "aggregated_output": RED});
    let mut session = env.codex("app");
    session.item(item).unwrap();
    assert_json_includes(&evidence(&env), json!({"test_runs": [{"outcome": "failed"}], "base": null}));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_run_with_a_failure_is_never_green_whatever_surrounds_it(before in 0..3_usize, after in 0..3_usize, noise in "\\PC{0,60}") {
        let output = format!("{}{noise}\n{RED}{noise}\n{}", GREEN.repeat(before), GREEN.repeat(after));
        prop_assert_ne!(&score(&output)["outcome"], "passed");
    }
}
