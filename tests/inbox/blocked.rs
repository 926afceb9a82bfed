//! Tests that every blocked session is in the inbox, and that all counts agree with the inbox.

use serde_json::json;

use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};

/// Asserts that the header, the rows, `inbox` and `status` all give the same count.
#[track_caller]
fn assert_all_count(env: &TestEnv, wanted: usize) {
    let in_need = |command, field| {
        let listing = env.json(&[command]);
        listing[field].as_array().unwrap().iter().filter(|one| one["needs_you"] == true).count()
    };
    let says = |text: String| usize::from(text.contains("1 needs you"));
    let counts = [
        says(TestDashboard::open(env, 80, 24).text()),
        in_need("sessions", "sessions"),
        in_need("inbox", "decisions"),
        says(env.ok(&["status"])),
    ];
    assert_eq!(counts, [wanted; 4]);
}

#[test]
fn a_dialog_that_cannot_be_read_has_a_card_and_an_alert() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go.").and_then(|()| session.finish("Shall I drop the table?")).unwrap();
    session.wait_for("dialog open").unwrap();
    assert_all_count(&env, 1);
    let card = &env.json(&["inbox"])["decisions"][0];
    assert_json_includes(card, json!({"kind": "dialog", "blocking": true, "answerable": false}));
    assert_has(card["summary"].as_str().unwrap(), "Shall I drop the table?");
    assert_has(&env.refused(&["approve", card["id"].as_str().unwrap()]), "cannot read this dialog");
    // With no pane to inspect, the alert is delayed so that the user can close a menu that they opened.
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(dashboard.later(5).escapes, [""; 0]);
    assert_has(&dashboard.later(31).escapes.concat(), "a waits at a dialog");
}

#[test]
fn a_session_that_never_gives_a_status_is_held_at_a_dialog_of_its_start() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    (session.registry["entrypoint"], session.registry["startedAt"]) =
        (json!("cli"), json!(chrono::Utc::now().timestamp_millis()));
    session.status("").unwrap();
    let mut dashboard = TestDashboard::unread(&env.config(), 80, 24);
    assert_eq!(dashboard.later(-60).snapshot.needing_user(), 0);
    assert_has(&dashboard.later(65).text(), "A dialog is open in its terminal");
}

#[test]
fn a_question_with_no_recorded_end_of_turn_is_in_the_inbox() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session
        .prompt("Go.")
        .and_then(|()| session.say("Ready to implement?"))
        .and_then(|()| session.status("idle"))
        .unwrap();
    assert_all_count(&env, 1);
}

#[test]
fn a_row_stops_needing_the_user_when_its_card_is_put_away() {
    for command in ["dismiss", "snooze"] {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        session.prompt("Go.").and_then(|()| session.finish("Shall I go on?")).unwrap();
        assert_all_count(&env, 1);
        env.ok(&[command, env.json(&["inbox"])["decisions"][0]["id"].as_str().unwrap()]);
        assert_all_count(&env, 0);
    }
}

#[test]
fn a_question_is_in_the_inbox_while_a_subagent_runs_on() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go.").and_then(|()| session.delegate("Look around", "a1")).unwrap();
    session.finish("Meanwhile, shall I drop the table?").and_then(|()| session.status("busy")).unwrap();
    assert_all_count(&env, 1);
}
