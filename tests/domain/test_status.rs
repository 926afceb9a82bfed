//! Tests when a session's tests count as passed, against a model that knows every test and file version.

use std::collections::BTreeSet;

use ostler::domain::evidence::activity::TestRun;
use ostler::domain::evidence::test_status::{SourceChange, SourcePath, judge};
use ostler::domain::timeline::Mark;
use ostler::evidence::test_scripts::run_in;
use proptest::prelude::*;

use super::second;
use crate::support::seeded;

/// Each command, with the tests that it runs. Test 4 is outside `tests/`.
const COMMANDS: [(&str, &[u8]); 6] = [
    ("pytest -q", &[0, 1, 2, 3, 4]),
    ("python -m pytest tests", &[0, 1, 2, 3]),
    ("cd tests/a && pytest", &[0, 1, 2]),
    ("pytest tests/a/one.py -x", &[0, 1]),
    ("pytest ./tests/a/one.py::first", &[0]),
    ("pytest tests/b.py", &[3]),
];

#[derive(Clone, Copy, Debug)]
enum Step {
    Pass(usize),
    PassThenEdit(usize),
    EditThenPass(usize),
    Fail(usize),
    Crash(usize),
    ScriptFails,
    Edit,
}

fn step() -> impl Strategy<Value = Step> {
    let command = || 0..COMMANDS.len();
    prop_oneof![
        6 => command().prop_map(Step::Pass),
        1 => command().prop_map(Step::PassThenEdit),
        1 => command().prop_map(Step::EditThenPass),
        2 => command().prop_map(Step::Fail),
        1 => command().prop_map(Step::Crash),
        1 => Just(Step::ScriptFails),
        2 => Just(Step::Edit),
    ]
}

#[derive(Default)]
struct Model {
    /// For each failed run, the tests that no passing run has covered since, and whether it counted a failure.
    failures: Vec<(BTreeSet<u8>, bool)>,
    version: usize,
    passed_version: Option<usize>,
}

impl Model {
    fn apply(&mut self, step: Step) {
        let tests = |command: usize| COMMANDS[command].1.iter().copied().collect::<BTreeSet<u8>>();
        match step {
            Step::Pass(command) => {
                self.failures.retain(|(failed, _)| !failed.is_subset(&tests(command)));
                self.passed_version = Some(self.version);
            }
            Step::PassThenEdit(command) => {
                [Step::Pass(command), Step::Edit].into_iter().for_each(|step| self.apply(step))
            }
            Step::EditThenPass(command) => {
                [Step::Edit, Step::Pass(command)].into_iter().for_each(|step| self.apply(step))
            }
            Step::Fail(command) => self.failures.push((tests(command), true)),
            Step::Crash(command) => self.failures.push((tests(command), false)),
            Step::ScriptFails => self.failures.push((BTreeSet::new(), false)),
            Step::Edit => self.version += 1,
        }
    }

    fn status(&self) -> &'static str {
        match self.passed_version {
            _ if self.failures.iter().any(|(_, is_counted)| *is_counted) => "failed",
            _ if !self.failures.is_empty() => "unknown",
            Some(version) if version == self.version => "passed",
            Some(_) => "stale",
            None => "none",
        }
    }
}

/// Returns what the transcript and the disk show of a step that starts at `at` and lasts two seconds.
fn observe(step: Step, at: i64) -> (Option<TestRun>, Option<SourceChange>) {
    let (pass, edit) = ("1 passed in 0.1s", "perl -pi -e s/1/2/ a.py");
    let command = |index: usize| COMMANDS[index].0.to_owned();
    let (script, has_failed, output) = match step {
        Step::Pass(index) => (command(index), false, pass),
        Step::PassThenEdit(index) => (format!("{} && {edit}", command(index)), false, pass),
        Step::EditThenPass(index) => (format!("{edit} && {}", command(index)), false, pass),
        Step::Fail(index) => (command(index), true, "1 failed in 0.1s"),
        Step::Crash(index) => (command(index), true, "Killed"),
        Step::ScriptFails => ("./ci.sh".to_owned(), true, "Oops"),
        Step::Edit => (edit.to_owned(), false, ""),
    };
    let mark = |later: i64| Mark { at: Some(second(at + later)), offset: 0 };
    let run = run_in(&script, has_failed, output, || Some(output.to_owned()));
    let change =
        SourceChange { source: SourcePath::File("a.py".into()), mark: mark(1), may_be_output: false };
    (
        run.map(|run| TestRun { began: mark(0), at: mark(2).at, ..run }),
        script.contains(edit).then_some(change),
    )
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_status_is_that_of_the_model_after_every_step(steps in prop::collection::vec(step(), 1..14)) {
        let (mut model, mut runs, mut changes) = (Model::default(), Vec::new(), Vec::new());
        for (at, step) in (0..).step_by(3).zip(steps) {
            model.apply(step);
            let (run, change) = observe(step, at);
            runs.extend(run);
            changes.extend(change);
            prop_assert_eq!(judge(&runs, Some(&changes)).name(), model.status());
            prop_assert_ne!(judge(&runs, None).name(), "passed");
        }
    }
}

#[test]
fn a_pass_supersedes_a_failure_only_if_it_is_at_least_as_wide() {
    let run = |script: &str, has_failed: bool| {
        let output = match (script.contains("cargo"), has_failed) {
            (true, true) => "test result: FAILED. 1 passed; 1 failed",
            (true, false) => "test result: ok. 2 passed; 0 failed",
            (false, true) => "1 failed, 1 passed in 0.1s",
            (false, false) => "2 passed in 0.1s",
        };
        run_in(script, has_failed, output, || Some(output.to_owned())).expect(script)
    };
    let supersedes =
        |pass, failure| judge(&[run(failure, true), run(pass, false)], Some(&[])).name() == "passed";
    for (wide, narrow) in [
        ("cargo test", "cargo test sums"),
        ("cargo test", "cargo test --lib"),
        ("cargo test", "cargo test -p a"),
        ("cargo test", "cargo test --manifest-path a/Cargo.toml"),
        ("cargo test --workspace", "cargo test"),
        ("cargo test --all-features", "cargo test"),
        ("cargo test -p a -p b", "cargo test -p a"),
        ("cargo test -p a", "cargo test -p a --test one"),
        ("cargo test", "cargo test -- --skip slow"),
        ("pytest", "pytest -k 'not slow'"),
        ("pytest", "pytest -m fast"),
        ("pytest", "pytest --lf"),
        ("pytest a b", "pytest a"),
        ("python3 -B -m unittest", "python3 -B -m unittest test_calc"),
        ("python3 -m unittest a", "python3 -m unittest a.Case.test_one"),
        ("python3 -m unittest discover", "python3 test_calc.py"),
        ("go test ./...", "go test"),
        ("go test ./...", "go test ./a/..."),
        ("go test ./...", "go test -short ./..."),
        ("go test ./...", "go test ./... -run One"),
        ("npm test", "npm test -- a.test.js"),
        ("npm test", "npm --prefix a test"),
        ("npm test", "npx vitest run a.test.js"),
        ("pnpm -r test", "pnpm --filter a test"),
        ("turbo run test", "turbo run test --filter=a"),
        ("make test", "make test ONLY=a"),
        ("make test", "make -C a test"),
        ("(cd a && ls); pytest", "cd a; pytest"),
    ] {
        assert!(!supersedes(narrow, wide), "{narrow} after {wide}");
        // The exception is a file run directly: only its name suggests that unittest would find it.
        assert_eq!(supersedes(wide, narrow), narrow != "python3 test_calc.py", "{wide} after {narrow}");
    }
    for (one, other, are_equal) in [
        ("cargo test -q 2>&1 | tail -20", "timeout 60 cargo test -- --nocapture --test-threads 1", true),
        ("uv run --with x pytest -x --tb short", ".venv/bin/python -m pytest -vv", true),
        ("npm test", "corepack pnpm run test", true),
        ("go test -count=1 -v ./...", "go test ./...", true),
        ("make test", "pytest", true),
        ("cargo test", "pytest", false),
        ("npm run test:unit", "npm run test:e2e", false),
        ("cd a && cargo test", "cd b && cargo test", false),
    ] {
        assert_eq!([supersedes(one, other), supersedes(other, one)], [are_equal; 2], "{one} and {other}");
    }
}

/// Returns the status after a failed and then a successful command, and whether a claim of success would alert.
fn after(failure: (&str, &str), pass: (&str, &str)) -> (&'static str, bool) {
    let run = |(script, output): (&str, &str), has_failed| {
        run_in(script, has_failed, output, || Some(output.to_owned())).expect(script)
    };
    let status = judge(&[run(failure, true), run(pass, false)], Some(&[]));
    (status.name(), status.contradiction().is_some())
}

#[test]
fn a_pass_of_fewer_tests_does_not_supersede_a_failure() {
    let pytest = ("pytest", "1 failed, 1 passed in 0.1s");
    let cargo = ("cargo test", "test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 filtered out");
    let jest = ("npm test", "Tests:       1 failed, 1 passed, 2 total");
    let vitest = ("npm test", "Tests  1 failed | 1 passed (2)");
    let unittest = ("python -m unittest", "Ran 2 tests in 0.1s\n\nFAILED (failures=5)");
    let go = ("go test ./...", "--- PASS: TestA (0s)\n--- FAIL: TestB (0s)\nFAIL\tcart\t0.1s");
    let early = ("pytest -x", "1 failed in 0.1s");
    for (failure, script, output, wanted) in [
        (pytest, "pytest", "1 passed, 1 deselected in 0.1s", "failed"),
        (pytest, "pytest", "1 passed, 1 skipped in 0.1s", "failed"),
        (pytest, "pytest", "1 passed, 1 xfailed in 0.1s", "failed"),
        (pytest, "export PYTEST_ADDOPTS='--ignore a.py'; pytest", "1 passed in 0.1s", "failed"),
        (pytest, "PYTEST_ADDOPTS='-q -x' pytest", "2 passed in 0.1s", "passed"),
        (pytest, "pytest", "1 passed in 0.1s", "unknown"),
        (pytest, "pytest", "2 passed, 1 skipped in 0.1s", "unknown"),
        (early, "pytest", "1 passed, 1 deselected in 0.1s", "unknown"),
        (early, "pytest", "2 passed, 3 skipped in 0.1s", "passed"),
        (("pytest a", pytest.1), "pytest", "9 passed, 3 skipped, 1 deselected in 0.1s", "passed"),
        (("pytest", "2 passed, 1 error in 0.1s"), "pytest", "2 passed in 0.1s", "passed"),
        (cargo, "cargo test", "test result: ok. 1 passed; 0 failed; 1 ignored; 0 filtered out", "failed"),
        (cargo, "cargo test", "test result: ok. 1 passed; 0 failed; 0 ignored; 1 filtered out", "failed"),
        (cargo, "cargo test | tail -1", "test result: ok. 1 passed; 0 failed; 1 ignored", "passed"),
        (cargo, "cargo test", &"test result: ok. 2 passed; 0 failed; 1 ignored\n".repeat(2), "passed"),
        (jest, "npm test", "Tests:       1 skipped, 1 passed, 2 total", "failed"),
        (vitest, "npm test", "Tests  1 passed | 1 todo (2)", "failed"),
        (vitest, "npm test", "Tests  1 passed (1)", "unknown"),
        (unittest, "python -m unittest", "Ran 2 tests in 0.1s\n\nOK (skipped=1)", "failed"),
        (unittest, "python -m unittest", "Ran 2 tests in 0.1s\n\nOK", "passed"),
        (go, "go test -v ./...", "--- PASS: TestA (0s)\n--- SKIP: TestB (0s)\nok  \tcart\t0.1s", "failed"),
        (go, "GOFLAGS=-run=TestA go test ./...", "ok  \tcart\t0.1s", "failed"),
        (go, "go test ./...", "ok  \tcart\t0.1s", "passed"),
    ] {
        assert_eq!(after(failure, (script, output)), (wanted, wanted == "failed"), "{script}: {output}");
    }
}

#[test]
fn any_pass_supersedes_a_command_that_could_not_start_its_tests() {
    for (script, output, wanted) in [
        ("npm test", "npm error enoent Could not read package.json: Error: ENOENT", "passed"),
        ("npm run test:unit", "npm error Missing script: \"test:unit\"", "passed"),
        ("cargo test", "error: could not find `Cargo.toml` in `/a` or any parent directory", "passed"),
        ("go test ./...", "bash: line 1: go: command not found", "passed"),
        ("bin/rspec", "bash: line 1: bin/rspec: No such file or directory", "passed"),
        ("make test-all", "make: *** No rule to make target 'test-all'.  Stop.", "passed"),
        ("make test-all", "make: *** No rule to make target 'a.c', needed by 'a.o'.  Stop.", "unknown"),
        ("npm test", "Error: ENOENT: no such file or directory, open 'a.json'", "unknown"),
        ("npm test", "sh: 1: convert: not found\nTests  1 failed (1)", "failed"),
    ] {
        assert_eq!(after((script, output), ("pytest", "2 passed in 0.1s")).0, wanted, "{output}");
    }
}
