//! Tests of recognising test runs and parsing the output of test runners.

use std::path::Path;

use ostler::domain::evidence::activity::{Activity, TestRun};
use ostler::domain::evidence::test_status::judge;
use ostler::evidence::{runner_output, test_scripts};
use ostler::report::Report;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{GREEN, RED, evidence, on_branch};
use crate::support::seeded;
use crate::support::test_env::{TestEnv, assert_json_includes, json_includes};

fn score(output: &str) -> Value {
    json!(runner_output::read(output).report())
}

/// Each recording's name and text.
fn recordings() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/evidence/recorded");
    let read = |entry: std::fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap())
    };
    let mut files: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap())).collect();
    files.sort();
    assert!(files.len() > 100);
    files
}

fn recorded(name: &str) -> String {
    recordings().into_iter().find(|(own, _)| own == name).expect(name).1
}

fn run(script: &str, has_failed: bool, output: &str) -> Option<TestRun> {
    test_scripts::run_in(script, has_failed, &json!(output).to_string(), || Some(output.to_owned()))
}

fn outcome(script: &str, has_failed: bool, output: &str) -> Value {
    json!(run(script, has_failed, output).map(|run| run.score.outcome))
}

/// What a recording's name says of its score.
fn wanted(name: &str) -> Value {
    let (outcome, passed) = (name.split('.').nth(1).unwrap(), (!name.ends_with("brief")).then_some(2));
    match outcome {
        "passed" => json!({"outcome": outcome, "passed": passed, "failed": 0}),
        "failed" => json!({"outcome": outcome, "passed": passed, "failed": 1}),
        _ => json!({"outcome": outcome}),
    }
}

#[test]
fn what_each_real_runner_printed_is_read_as_its_file_is_named() {
    let mut misread = Vec::new();
    for (name, output) in recordings().into_iter().filter(|(name, _)| !name.contains("noisy")) {
        // A script's name tells nothing, so its output alone must show that it ran tests.
        let has_summary =
            matches!(name.split('.').nth(1), Some("passed" | "failed")) && !name.contains("bail");
        let through_script = run("./all", false, &output).map(|run| json!(run.score.report()));
        let scores = [score(&output), score(&output.replace('\n', "\r\n"))];
        let scores = scores.into_iter().chain(has_summary.then(|| through_script.unwrap_or_default()));
        misread.extend(
            scores
                .filter(|score| !json_includes(score, &wanted(&name)))
                .map(|score| format!("{name}: {score}")),
        );
    }
    assert!(misread.is_empty(), "{misread:#?}");
}

#[test]
fn a_failed_run_keeps_the_name_and_output_of_its_failed_test() {
    let mut misread = Vec::new();
    for (name, output) in recordings().into_iter().filter(|(name, _)| !name.contains("noisy")) {
        let failures = runner_output::read(&output).failures;
        let messages = ["left: 1", "1 != 2", "1 == 2", "eceived", "got: 1", ": no", "AssertionError"];
        let is_right = match &failures[..] {
            [] => wanted(&name)["outcome"] != "failed",
            // ctest shows a test's output only when asked to.
            [test] => {
                test.name.to_lowercase().contains("sums")
                    && (name.starts_with("ctest")
                        || messages.iter().any(|message| test.output.contains(message)))
            }
            _ => false,
        };
        misread.extend((!is_right).then(|| format!("{name}: {failures:?}")));
    }
    assert!(misread.is_empty(), "{misread:#?}");
}

#[test]
fn the_end_of_cargos_output_names_its_failed_tests() {
    let end = &RED[RED.rfind("failures:").unwrap()..];
    assert_eq!(score(end)["failures"], json!([{"name": "sums", "output": ""}]));
}

#[test]
fn the_output_of_failed_tests_is_bounded() {
    let long = format!("    {}\n", "é".repeat(900)).repeat(50);
    let output: String = (0..300).map(|number| format!("--- FAIL: Test{number} (0s)\n{long}")).collect();
    let failed = run("go test", true, &output).unwrap();
    let size = |run: &TestRun| run.score.failures.iter().map(|test| test.output.len()).sum::<usize>();
    assert_eq!((failed.score.failed, failed.score.failures.len()), (Some(300), 200));
    assert!((10_000..=16_000).contains(&size(&failed)));
    let mut activity = Activity::default();
    (0..30).for_each(|_| activity.run(failed.clone()));
    assert_eq!(
        activity.runs.iter().map(size).collect::<Vec<_>>(),
        [vec![0; 20], vec![size(&failed); 10]].concat()
    );
}

#[test]
fn a_summary_that_a_test_printed_is_no_result() {
    for (name, output) in recordings().into_iter().filter(|(name, _)| name.contains("noisy")) {
        let command = match name.split('.').next().unwrap() {
            "nextest" => "cargo nextest run".to_owned(),
            "unittest" => "python3 -m unittest".to_owned(),
            runner @ ("cargo" | "go" | "bun") => format!("{runner} test"),
            runner => runner.to_owned(),
        };
        let score = run(&command, name.contains("failed"), &output).unwrap().score;
        assert!(json_includes(&json!(score.report()), &wanted(&name)), "{name}: {score:?}");
    }
    let (noisy, pass) = (recorded("vitest.passed.noisy"), "3 passed in 0.1s\n");
    assert_eq!(runner_output::read_with_status(&noisy, true).describe(), "2 passed");
    for (script, output, wanted) in [
        ("npm test", noisy.as_str(), "passed"),
        // Here the failures could be those of a second runner that worked at the same time.
        ("npm test | cat", &noisy, "unknown"),
        ("cargo test | cat", &format!("running 2 tests\n{GREEN}"), "unknown"),
        ("cargo test | cat", "running 2 tests\ntest result: ok. 9 passed; 0 failed", "unknown"),
        ("go test | cat", pass, "unknown"),
        (
            "make test",
            &format!("running 1 test\n{pass}test result: ok. 0 passed; 0 failed; 1 ignored"),
            "empty",
        ),
        ("pytest -q | cat", &format!("1 failed in 0.1s\n{pass}"), "failed"),
        ("for a in b c; do pytest -q $a; done", &format!("1 failed in 0.1s\n{pass}"), "failed"),
    ] {
        assert_eq!(outcome(script, false, output), wanted, "{script}: {output}");
    }
}

#[test]
fn a_wrapper_or_a_git_hook_runs_tests_too() {
    let (bun, hook) = (recorded("bun.passed"), recorded("pre-commit.passed"));
    for (script, has_failed, output, wanted) in [
        ("corepack pnpm run check", false, recorded("pnpm.passed").as_str(), json!("passed")),
        ("uv run --with pytest-cov pytest -qq", false, &recorded("pytest-qq.passed"), json!("passed")),
        ("rtk test bun run test | tail -30", false, "OUTPUT:\n   9 pass\n   0 fail\n", json!("passed")),
        ("rtk cargo test", false, "✓ cargo test: 9 passed, 1 ignored (2 suites, 0.10s)", json!("passed")),
        ("go test ./...", true, "Go test: 8 passed, 1 failed in 2 packages", json!("failed")),
        ("rtk pytest", false, "Pytest: No tests collected", json!("empty")),
        ("rtk vitest run", true, "PASS (8) FAIL (1)", json!("failed")),
        ("rtk grep pytest .", false, "3 passed in 0.1s", Value::Null),
        ("git add -A && git commit -m 'Fix the test'", false, &hook, json!("passed")),
        ("git -C lib push", false, &bun, json!("passed")),
        ("git commit -m Sums", true, &recorded("pre-commit.failed"), json!("failed")),
        ("git commit -m Sums", true, &bun, json!("unknown")),
        ("git commit -m Sums", true, "bun test v1.5.0\n(fail) sums [1.00ms]", json!("failed")),
        ("git commit -m Sums", true, "nothing to commit", Value::Null),
        ("git commit -m Sums && git show", false, &bun, Value::Null),
        ("git push", false, "remote: 3 passed in 0.1s", Value::Null),
    ] {
        assert_eq!(outcome(script, has_failed, output), wanted, "{script}");
    }
    let runs = [
        run("git commit -m One", true, &recorded("bun.failed")),
        run("git commit -m Two", false, " 3 pass\n 0 fail\n"),
    ];
    assert_eq!(judge(&runs.map(Option::unwrap), Some(&[])).name(), "passed");
}

#[test]
fn tests_that_never_started_are_broken_and_leave_the_status_unknown() {
    let lint = "[lint] ERROR task failed";
    for (script, has_failed, output, wanted) in [
        ("mise run lint && mise run test", true, lint, "broken"),
        ("mise run lint; mise run test", true, lint, "unknown"),
        ("black --check . && make test | tail", true, "would reformat a.py", "broken"),
        ("set -o pipefail; black --check . && make test | tail", true, "Oops", "unknown"),
        ("black --check . && make test", true, "Oops", "unknown"),
        ("rtk bun run test | tail", false, "error: unrecognized subcommand 'bun'", "broken"),
    ] {
        assert_eq!(outcome(script, has_failed, output), wanted, "{script}");
        let runs = [run("cargo test", false, GREEN), run(script, has_failed, output)];
        assert_eq!(judge(&runs.map(Option::unwrap), Some(&[])).name(), "unknown", "{script}");
    }
}

#[test]
fn a_filter_that_may_hide_a_failure_leaves_the_outcome_unknown() {
    let go = "--- PASS: TestA (0s)\nPASS\nok  \tcart\t0.1s\n";
    let bun = " 9 pass\n 0 fail\nRan 9 tests across 1 file. [1.00ms]\n";
    for (script, output, wanted) in [
        ("go test -v ./... | head -3", go, "unknown"),
        ("go test -v ./... | grep -v FAIL", go, "unknown"),
        ("go test -v ./... | grep -E 'PASS|FAIL'", "--- PASS: TestA (0s)\nPASS\n", "passed"),
        ("go test -run A ./... | tail -1", "ok  \tcart\t0.1s [no tests to run]", "unknown"),
        ("go test -v ./... && git status | head -1", go, "passed"),
        ("go test -v ./... | grep -E '^--- (PASS|FAIL)|^ok'", go, "unknown"),
        ("mocha | grep passing", "  2 passing (6ms)", "unknown"),
        ("npm test --workspaces | tail -3", bun, "unknown"),
        (
            "bun run test | tail -3 && bun run lint | tail -1",
            &format!("{bun}error: script \"lint\" exited with code 1"),
            "passed",
        ),
        ("make test | cat", &format!("{go}…900 tokens truncated…\n{go}"), "unknown"),
        ("make test", &format!("{go}…900 tokens truncated…\n{go}"), "passed"),
    ] {
        assert_eq!(outcome(script, false, output), wanted, "{script}");
    }
}

/// Asserts the outcome of each script, when all that it printed is a passing summary.
fn assert_outcomes(output: &str, unknown: &[&str], passed: &[&str]) {
    let cases = [(unknown, "unknown"), (passed, "passed")];
    let wrong = cases.iter().flat_map(|(scripts, wanted)| {
        scripts.iter().filter(move |script| outcome(script, false, output) != *wanted)
    });
    assert_eq!(wrong.collect::<Vec<_>>(), Vec::<&&str>::new());
}

#[test]
fn the_last_of_several_runs_by_one_command_is_no_pass() {
    let unknown = [
        "ls test_*.py | xargs -n1 pytest -q | tail -2",
        "ls | xargs -n1 sh -c 'pytest -q $0' | tail -2",
        r"find . -name 'test_*.py' -exec pytest -q {} \; | tail -2",
        "parallel pytest -q ::: a b | tail -2",
        "fd -e py -x pytest -q | tail -2",
    ];
    let passed = [
        "ls *.py | xargs pytest -q",
        "ls *.pyc | xargs rm; pytest | tail -2",
        "pytest -k parallel | tail -2",
    ];
    assert_outcomes("1 passed in 0.01s", &unknown, &passed);
}

#[test]
fn a_run_that_may_have_been_stopped_needs_its_exit_status_to_pass() {
    let unknown = [
        "timeout -s INT 2 pytest -q slow | tail -1",
        "timeout --signal=INT 2 pytest -q | grep passed",
        "bash -c 'timeout -k 5 -sINT 2 pytest -q' | tail -1",
        "pytest -q > a.log & sleep 2; kill -INT $!; tail -1 a.log",
    ];
    assert_outcomes(
        "1 passed in 1.9s",
        &unknown,
        &["timeout -s INT 9 pytest", "timeout 9 pytest -s | tail -1"],
    );
    assert_outcomes("ok  \tcart\t0.1s", &["timeout 9 go test ./... | cat"], &["timeout 9 go test ./..."]);
}

#[test]
fn a_filter_that_changes_lines_leaves_the_outcome_unknown() {
    let unknown = [
        "pytest -q | grep -o '[0-9]* passed.*'",
        "pytest -q | egrep -io '[0-9]+ passed.*'",
        "pytest -q | rg '.*, (.* passed)' --replace '$1'",
        "pytest -q | sed 's/.* failed, //'",
        "pytest -q | sed -n 's/.* failed, //p'",
        "pytest -q | awk -F', ' '/failed|passed/ {print $NF}'",
        "pytest -q | cut -d, -f2",
        "pytest -q | cut -c11-",
        "pytest -q | tail -c 18",
        "pytest -q | perl -pe 's/.*, //'",
        "pytest -q > a.log; grep -o '[0-9]* passed.*' a.log",
    ];
    let passed = [
        "pytest -q | grep -E 'passed|failed'",
        "pytest -q | cut -c1-200",
        r"pytest -q | sed 's/\x1b\[[0-9;]*m//g'",
        "pytest -q; git status | cut -c4-",
        "pytest -q > a.log && grep -o '[0-9]* passed.*' a.log",
    ];
    assert_outcomes("1 passed in 0.01s", &unknown, &passed);
}

/// The exit status is that of the filter, so only the lines that are left can show the failure.
#[test]
fn no_head_or_tail_of_a_recorded_failure_is_a_pass() {
    let mut passes = Vec::new();
    let is_bad = |name: &str| !name.contains("passed") && !name.contains("empty") && !name.contains("noisy");
    for (name, output) in recordings().into_iter().filter(|(name, _)| is_bad(name)) {
        let script = match name.split('.').next().unwrap() {
            "npm" => "npm test --workspaces",
            "bun-filter" => "bun run --filter '*' test",
            _ => "make test",
        };
        let lines: Vec<&str> = output.lines().collect();
        for count in 1..=lines.len() {
            for (filter, kept) in [("head", &lines[..count]), ("tail", &lines[lines.len() - count..])] {
                let script = format!("{script} 2>&1 | {filter} -n {count}");
                let is_pass = outcome(&script, false, kept.join("\n").trim()) == "passed";
                passes.extend(is_pass.then(|| format!("{name}: {script}")));
            }
        }
    }
    assert!(passes.is_empty(), "{passes:#?}");
}

#[test]
fn ponytest_is_read_as_its_source_prints() {
    let ran =
        |passed| format!("---- Passed: one\n----\n---- 3 tests ran.\n\x1b[32m---- Passed: {passed}\x1b[0m\n");
    assert_eq!(score(&ran(3)), json!({"outcome": "passed", "passed": 3, "failed": 0, "failures": []}));
    assert_eq!(
        score(&(ran(2) + "**** FAILED: 1 test, listed below:\n**** FAILED: two")),
        json!({"outcome": "failed", "passed": 2, "failed": 1, "failures": [{"name": "two", "output": ""}]})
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
        ("go test ./...", "no packages to test", json!("empty")),
        ("GOOS=windows go test -exec=true ./...", "ok  \tcart\t0.1s", Value::Null),
        ("docker compose logs app", GREEN, Value::Null),
        ("cat test.log", GREEN, Value::Null),
        ("echo cargo test", "cargo test", Value::Null),
        ("cargo test --no-run", "", Value::Null),
        ("pip install pytest && npm install jest", "", Value::Null),
        ("cargo build", "error: could not compile, it failed", Value::Null),
    ] {
        assert_eq!(outcome(script, false, output), wanted, "{script}");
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
    let wanted = json!([{"command": "cargo test", "outcome": "failed", "passed": 2, "failed": 1, "failures": [{"name": "sums"}]}, {"outcome": "passed"}]);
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

    #[test]
    fn a_script_that_hides_the_status_of_a_failed_runner_is_never_green(picks in any::<[prop::sample::Index; 3]>()) {
        let all = recordings();
        let with = |outcome: &str| all.iter().filter(|(name, _)| name.contains(outcome)).collect::<Vec<_>>();
        let (passed, failed) = (with(".passed"), with(".failed"));
        let parts = [picks[0].get(&passed), picks[1].get(&failed), picks[2].get(&passed)];
        let output: String = parts.iter().map(|(_, text)| text.as_str()).collect();
        prop_assert_ne!(outcome("./test-all.sh", false, &output), "passed", "{:?}", parts.map(|(name, _)| name));
    }
}
