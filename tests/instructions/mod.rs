//! Tests of instruction files: loading, warnings, editing and pruning.

mod editor;
mod lessons;
mod loading;
mod moves;
mod nested;
mod plans;
mod project_check;
mod projects;
mod properties;
mod screen;
mod skills;
mod two_agents;
mod uses;
mod warnings;

use serde_json::Value;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

const FILE: &str = "src/app/CLAUDE.md";

fn list(env: &TestEnv, folder: &str, agent: &str) -> Value {
    env.json(&["instructions", "list", folder, "--agent", agent])
}

/// Creates the repository `src/app` with this text in its `CLAUDE.md`.
fn project(text: impl AsRef<[u8]>) -> TestEnv {
    let env = TestEnv::new();
    env.repository("app");
    env.write(FILE, text);
    env
}

/// Opens the Instructions screen for a live session in `src/app`.
fn instructions(env: &TestEnv) -> TestDashboard {
    env.claude("app");
    let mut dashboard = TestDashboard::open(env, 100, 30);
    dashboard.press("i");
    dashboard
}
