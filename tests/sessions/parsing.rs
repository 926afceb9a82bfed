//! Tests of parsing unusual or damaged transcripts.

use std::fs;

use serde_json::json;

use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, append, assert_json_includes};

const REPLY: &str =
    r#"{"type":"assistant","message":{"content":[{"type":"text","text":"WORDS"}],"stop_reason":"end_turn"}}"#;

fn reply(words: &str) -> String {
    REPLY.replace("WORDS", words)
}

#[test]
fn unknown_records_are_skipped_wherever_they_stand() {
    let env = TestEnv::new();
    let lines =
        [r#"{"type":"queue-operation"}"#, "[1]", &reply("Hello."), r#"{"type":"cost-state","message":7}"#];
    let path = env.write("t.jsonl", lines.join("\n"));
    let shown = env.json(&["show", path.to_str().unwrap()]);
    assert_json_includes(
        &shown,
        json!({"agent": "claude", "last_turn": {"outcome": "finished"}, "problems": []}),
    );
}

#[test]
fn a_half_written_line_waits_and_a_whole_one_needs_no_newline() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.finish("First.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let line = reply("Second {one}.");
    let (start, rest) = line.split_at(line.find('}').unwrap() + 1);
    append(&session.transcript, start);
    assert_eq!(dashboard.refresh().snapshot.sessions[0].status.activity.as_deref(), Some("First."));
    assert_eq!(dashboard.snapshot.problems, []);
    append(&session.transcript, rest);
    assert_has(&dashboard.refresh().text(), "Second {one}.");
    append(&session.transcript, "\n");
    let screen = dashboard.refresh().click("Conversation").press("enter").text();
    assert_eq!(screen.matches("Second {one}.").count(), 1, "{screen}");
}

#[test]
fn odd_but_legal_json_is_read() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.status("idle").unwrap();
    let deep = format!(r#"{{"\ud83d":1e999,"x":{}{},"#, "[".repeat(2000), "]".repeat(2000));
    append(&session.transcript, reply(r"Half \ud83d an emoji\u0000").replacen('{', &deep, 1) + "\r\n");
    assert_has(&TestDashboard::open(&env, 80, 24).text(), " an emoji");
    assert_eq!(env.snapshot().problems, []);
}

#[test]
fn a_damaged_line_is_a_problem_and_the_rest_is_read() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    append(&session.transcript, b"{\"type\": \xff\n");
    session.finish("Done.").unwrap();
    let problems =
        json!([{"path": session.transcript, "message": "line 2 is not valid JSON, and was skipped"}]);
    assert_json_includes(
        &env.json(&["sessions"]),
        json!({"sessions": [{"activity": "Done."}], "problems": problems}),
    );
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.click("1 problem").text(), "line 2 is not valid JSON");
}

#[test]
fn a_line_past_the_limit_is_skipped_by_name() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    fs::File::options().write(true).open(&session.transcript).unwrap().set_len(65 << 20).unwrap();
    append(&session.transcript, "\n");
    session.finish("Done.").unwrap();
    let problems = json!([{"message": "line 2 is over the 64 MB line limit, and was skipped"}]);
    assert_json_includes(
        &env.json(&["sessions"]),
        json!({"sessions": [{"activity": "Done."}], "problems": problems}),
    );
}

#[test]
fn a_fifo_in_a_files_place_is_a_problem_and_not_a_hang() {
    let env = TestEnv::new();
    let session = env.claude("a");
    fs::create_dir_all(session.transcript.parent().unwrap()).unwrap();
    for path in [&session.transcript, &session.registry_path.with_file_name("other.json")] {
        assert!(env.program("mkfifo").arg(path).status().unwrap().success());
    }
    let problem = json!({"message": "cannot be read: not a regular file"});
    assert_json_includes(
        &env.json(&["sessions"]),
        json!({"sessions": [{"name": "a"}], "problems": [problem, problem]}),
    );
}

#[test]
fn a_registry_caught_mid_rewrite_keeps_its_row() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    fs::write(&session.registry_path, "").unwrap();
    assert_eq!(dashboard.refresh().state(), "working");
    assert_eq!(dashboard.later(10).state(), "unknown");
    assert_eq!(dashboard.snapshot.problems.len(), 1);
}

#[test]
fn a_transcript_that_is_rewritten_is_read_anew() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.finish("Before.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    for text in ["Shorter.".to_owned(), "Longer. ".repeat(200)] {
        fs::write(&session.transcript, reply(&text) + "\n").unwrap();
        assert_has(&dashboard.refresh().text(), &text[..7]);
        assert_eq!(dashboard.snapshot.problems, []);
    }
}

#[test]
fn a_registry_that_is_rewritten_after_a_long_calm_is_no_problem() {
    let env = TestEnv::new();
    let session = env.claude("a");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.ahead += chrono::TimeDelta::seconds(3);
    fs::write(&session.registry_path, "{\"pid\": ").unwrap();
    assert_eq!(dashboard.refresh().state(), "idle");
    fs::write(&session.registry_path, format!("{}the old end\"}}", session.registry)).unwrap();
    assert_eq!((env.only()["state"].as_str(), env.snapshot().problems.len()), (Some("idle"), 0));
}
