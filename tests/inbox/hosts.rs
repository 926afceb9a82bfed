//! Tests of sessions that no user attends at a terminal: in an editor, headless, or waiting for a wakeup.

use chrono::{Local, TimeDelta};
use ostler::system::clock;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

#[test]
fn an_editors_session_says_where_to_answer() {
    for entrypoint in ["claude-vscode", "claude-desktop"] {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        (session.registry["entrypoint"], session.registry["tmux"]) = (json!(entrypoint), json!("work:@1.%1"));
        session.finish("Shall I go on?").unwrap();
        assert_has(&env.ok(&["inbox"]), "runs in an editor or desktop app");
        assert_json_includes(&env.only()["process"], json!({"host": "editor", "tmux": null}));
    }
}

#[test]
fn a_headless_run_is_marked_in_its_row() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.registry["entrypoint"] = json!("sdk-cli");
    session.prompt("Judge this").unwrap();
    assert_has(&env.ok(&["sessions"]), "headless · thinking");
    TestDashboard::open(&env, 100, 30).shows("a headless");
}

#[test]
fn only_a_wakeup_that_is_still_to_come_replaces_a_finished_turn() {
    for (minutes, words, is_waiting) in
        [(10, "Later.", true), (-10, "Later.", false), (10, "Shall I wait?", false)]
    {
        let env = TestEnv::new();
        let (mut session, due) = (env.claude("a"), clock::now() + TimeDelta::minutes(minutes));
        session.ago = TimeDelta::minutes(20);
        let call = session.call("ScheduleWakeup", json!({})).unwrap();
        session.result(&call, "Scheduled.", json!({"scheduledFor": due.timestamp_millis()})).unwrap();
        session.finish(words).unwrap();
        let wakes = format!("wakes at {} · {words}", due.with_timezone(&Local).format("%H:%M"));
        assert_eq!(env.only()["activity"], if is_waiting { &wakes } else { words });
        assert_eq!(env.snapshot().decisions.is_empty(), is_waiting);

        let call = session.call("ScheduleWakeup", json!({"stop": true})).unwrap();
        session.result(&call, "Cancelled.", json!({"scheduledFor": 0})).unwrap();
        session.finish("Over.").unwrap();
        assert_lacks(&env.ok(&["sessions"]), "wakes at");
    }
}
