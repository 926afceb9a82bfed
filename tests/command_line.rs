//! Tests of the command line: output, exit codes and usage errors.

use std::process::Stdio;

use serde_json::json;

use crate::support::assert_has;
use crate::support::test_env::{OSTLER, TestEnv, assert_json_includes};

#[test]
fn sessions_has_the_documented_fields() {
    let env = TestEnv::new();
    let folder = env.repository("app");
    let mut session = env.claude_in(&folder, "tidy");
    session.prompt("Go").unwrap();
    session.say("On it.").unwrap();
    let listing = env.json(&["sessions"]);
    let wanted = json!({
        "id": "tidy", "agent": "claude", "name": "tidy", "cwd": folder, "repo": "app", "branch": "main",
        "state": "working", "phase": "exploring", "compactions": 0, "plans": [], "reviews": [],
        "context": {"used": 20_000, "window": 200_000, "window_known": false, "compacts_at": 167_000},
        "model": "claude-opus-4-6", "permission_mode": "default",
    });
    assert_json_includes(&listing, json!({"sessions": [wanted], "problems": []}));
    chrono::NaiveDateTime::parse_from_str(listing["sessions"][0]["since"].as_str().unwrap(), "%FT%TZ")
        .unwrap();
    assert_has(&env.ok(&["sessions"]), "tidy  app      tidy  claude  working");
}

#[test]
fn show_takes_a_name_a_prefix_or_a_file_and_refuses_a_guess() {
    let env = TestEnv::new();
    let (mut one, _two, mut thread) = (env.claude("abc1"), env.claude("abd2"), env.codex("thread"));
    one.prompt("First words").unwrap();
    thread.prompt("Other words").unwrap();
    assert_has(&env.ok(&["show", "abc"]), "First words");
    assert_has(&env.ok(&["show", "THREAD"]), "Other words");
    assert_has(&env.refused(&["show", "ab"]), "fits 2 sessions");
    assert_has(&env.refused(&["show", "zz"]), "no session is called");
    env.write("copy.txt", std::fs::read(&thread.rollout).unwrap());
    let timeline = json!([{"kind": "prompt", "text": "Other words"}]);
    assert_json_includes(
        &env.json(&["show", "copy.txt"]),
        json!({"agent": "codex", "state": "ended", "timeline": timeline}),
    );
    env.write("notes.jsonl", "{}\n");
    assert_has(&env.refused(&["show", "notes.jsonl"]), "holds no record of Claude Code or Codex");
}

#[test]
fn status_is_one_line_of_counts() {
    let env = TestEnv::new();
    assert_eq!(env.ok(&["status"]), "no sessions\n");
    env.claude("a").finish("Shall I #(go)?").unwrap();
    env.claude("b").prompt("Go").unwrap();
    assert_eq!(env.ok(&["status"]), "1 needs you · 1 working\n");
}

#[test]
fn bad_usage_exits_2_and_the_dashboard_wants_a_terminal() {
    let env = TestEnv::new();
    assert_eq!(env.run(&["sessions", "--nonsense"]).code, 2);
    assert_has(&env.refused(&[]), "needs a terminal");
}

#[test]
fn completions_work_even_with_broken_config() {
    let env = TestEnv::new();
    env.configure("=");
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&env.ok(&["completions", shell]), "sessions");
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let env = TestEnv::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = env.program(OSTLER).arg("sessions").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_sessions_name_in_place_of_an_id_is_told_apart_from_one_that_has_gone() {
    let env = TestEnv::new();
    env.claude("lori").finish("Go on?").unwrap();
    assert_has(&env.refused(&["approve", "lori"]), "is not the id of a decision");
    assert_has(&env.refused(&["approve", "0123456789ab"]), "the request is not open");
}
