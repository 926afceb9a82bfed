//! Tests of fresh reviews, with a shell script or the demo's reviewer in the place of an agent.

mod command;
mod counting;
mod replies;
mod screens;
mod until_clean;

use ostler::agents::claude::fake::FakeSession;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

const CODE: &str = "fn half(n: u32) -> u32 {\n    n / 3\n}\n";
const CLEAN: &str = r#"{"verdict": "clean", "findings": []}"#;
const FOUND: &str =
    r#"{"verdict": "findings", "findings": [{"path": "./a.rs", "line": 2, "text": "That is a third."}]}"#;

/// A session that has written `a.rs`, and a reviewer that finds it clean.
fn authored() -> (TestEnv, FakeSession) {
    let env = TestEnv::new();
    let root = env.repository("app");
    env.git(&root, &["checkout", "-qb", "work"]);
    let mut session = env.claude("app");
    session.prompt("Halve it. The password is swordfish.").unwrap();
    session.write("a.rs", CODE).unwrap();
    session.finish("Trust me, it is right.").unwrap();
    configure(&env, "");
    reviewer(&env, "", CLEAN);
    (env, session)
}

fn configure(env: &TestEnv, more: &str) {
    env.configure(&format!("claude.command = {}\n{more}", json!(["/bin/sh", env.home.join("reviewer")])));
}

/// Makes the reviewer keep its prompt, run `script`, and then reply as Claude Code would.
fn reviewer(env: &TestEnv, script: &str, reply: &str) {
    let usage = json!({"input_tokens": 4_000, "cache_read_input_tokens": 90_000, "output_tokens": 200});
    env.write("reply", format!("{}\n", json!({"type": "result", "result": reply, "usage": usage})));
    let home = env.home.display();
    env.write("reviewer", format!("cat >{home}/prompt\necho >>{home}/runs\n{script}\ncat {home}/reply\n"));
}

/// The verdicts of the rounds that count.
fn verdicts(env: &TestEnv) -> Vec<Value> {
    env.only()["reviews"].as_array().unwrap().iter().map(|review| review["verdict"].clone()).collect()
}

/// A dashboard whose messages go to a file. Its reviewer reports each of these texts while it is in `a.rs`.
fn dashboard(env: &TestEnv, faults: &[&str]) -> TestDashboard {
    let fault = |code: &&str| {
        format!("{}\n", json!({"path": "a.rs", "code": code, "text": format!("Do not use {code}.")}))
    };
    env.write("mail/app.faults", faults.iter().map(fault).collect::<String>());
    another_dashboard(env)
}

fn another_dashboard(env: &TestEnv) -> TestDashboard {
    let mut config = env.config();
    config.engine.mailboxes = Some(env.home.join("mail"));
    let mut dashboard = TestDashboard::unread(&config, 100, 30);
    dashboard.refresh();
    dashboard
}

fn sent(env: &TestEnv) -> Vec<String> {
    let text = std::fs::read_to_string(env.home.join("mail/app")).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
