//! Tests of changes, weakened tests, test runs, the checklist and gates.

mod changes;
mod checklist;
pub mod fakes;
mod gates;
mod green;
mod late_runs;
mod layouts;
mod partial_reads;
mod publish_claims;
mod reading;
mod runs;
mod tree_snapshots;

use ostler::agents::claude::fake::FakeSession;
use serde_json::Value;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

const GREEN: &str = include_str!("recorded/cargo.passed");
const RED: &str = include_str!("recorded/cargo.failed");

/// Commits these files to `main`, and creates a session on a new branch from there.
fn on_branch(files: &[(&str, &str)]) -> (TestEnv, FakeSession) {
    let env = TestEnv::new();
    let root = env.repository("app");
    files.iter().for_each(|(name, text)| drop(env.write(root.join(name), text)));
    env.commit(&root, "Before");
    env.git(&root, &["checkout", "-qb", "work"]);
    let mut session = env.claude("app");
    session.prompt("Work.").unwrap();
    (env, session)
}

fn numbered(word: &str) -> String {
    (1..=30).map(|line| format!("{word} {line}\n")).collect()
}

fn changes_view(env: &TestEnv, columns: u16) -> TestDashboard {
    let mut dashboard = TestDashboard::open(env, columns, 36);
    dashboard.open_view("Changes");
    dashboard
}

fn evidence(env: &TestEnv) -> Value {
    env.json(&["evidence", "app"])
}

/// Returns the findings, each as `kind path`.
fn findings(env: &TestEnv) -> Vec<String> {
    let spelt =
        |one: &Value| format!("{} {}", one["kind"].as_str().unwrap(), one["path"].as_str().unwrap_or("-"));
    evidence(env)["findings"].as_array().unwrap().iter().map(spelt).collect()
}
