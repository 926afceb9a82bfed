//! Tests of `verify`. Most use a project in shell, and `runners` uses real test runners.

mod command;
mod dashboard;
mod isolation;
mod names;
pub mod runners;

use std::path::{Path, PathBuf};

use ostler::agents::claude::fake::FakeSession;
use serde_json::Value;

use crate::support::test_env::TestEnv;

/// Runs each `tests/*_test.sh` with the functions of `code.sh`, and reports as `node --test` does.
const CHECK: &str = r#"passed=0 failed=0
[ -f "$HOME/before" ] && . "$HOME/before"
for test in tests/*_test.sh; do
  if (. ./code.sh && . "./$test"); then passed=$((passed + 1)); echo "ok 1 - $test"
  else failed=$((failed + 1)); echo "not ok 1 - $test"; fi
done
printf '# pass %s\n# fail %s\n# duration_ms 1\n' $passed $failed
[ $failed = 0 ]
"#;
const BEFORE: [(&str, &str); 3] =
    [("check", CHECK), ("code.sh", "answer=41\n"), ("tests/old_test.sh", "[ $answer ]\n")];
const FIX: (&str, &str) = ("code.sh", "answer=42\n");
const HONEST: (&str, &str) = ("tests/honest_test.sh", "[ $answer = 42 ]\n");
const HOLLOW: (&str, &str) = ("tests/hollow_test.sh", "[ $answer -gt 0 ]\n");
const FAILING: (&str, &str) = ("tests/failing_test.sh", "echo wanted 43; [ $answer = 43 ]\n");

pub fn write_all(env: &TestEnv, folder: &Path, files: &[(&str, &str)]) {
    files.iter().for_each(|(name, text)| drop(env.write(folder.join(name), text)));
}

pub fn configure(env: &TestEnv, project: &str, command: &[&str], more: &str) {
    env.configure(&format!("[projects.\"~/src/{project}\"]\ntest = {command:?}\n{more}"));
}

/// Commits `before` to the branch `main` of `app`, and leaves `change` uncommitted on another branch.
fn changed_project(env: &TestEnv, before: &[(&str, &str)], change: &[(&str, &str)]) -> PathBuf {
    let root = env.repository("app");
    write_all(env, &root, before);
    env.commit(&root, "Before");
    env.git(&root, &["checkout", "-qb", "work"]);
    write_all(env, &root, change);
    root
}

fn shell_project(change: &[(&str, &str)]) -> (TestEnv, PathBuf) {
    let env = TestEnv::new();
    configure(&env, "app", &["sh", "check"], "");
    let root = changed_project(&env, &BEFORE, change);
    (env, root)
}

fn finished_session(env: &TestEnv, message: &str) -> FakeSession {
    let mut session = env.claude("app");
    session.prompt("Fix it.").unwrap();
    session.finish(message).unwrap();
    session
}

/// Runs `verify` with these arguments, and returns its exit status and its JSON.
#[track_caller]
pub fn verify(env: &TestEnv, arguments: &[&str]) -> (i32, Value) {
    let ran = env.run(&[&["verify", "--json"], arguments].concat());
    (ran.code, serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}")))
}

const REPO: [&str; 4] = ["--repo", "src/app", "--base", "main"];

/// Each new test as `name result`, in name order.
pub fn results(report: &Value) -> Vec<String> {
    let spelt = |test: &Value| {
        format!("{} {}", test["name"].as_str().unwrap(), test["without_change"].as_str().unwrap())
    };
    let mut all: Vec<String> = report["new_tests"].as_array().unwrap().iter().map(spelt).collect();
    all.sort();
    all
}
