//! Tests of the inbox: its contents and order, snoozing and dismissing.

use chrono::TimeDelta;
use serde_json::json;

use crate::support::daemon::Daemon;
use crate::support::dashboard::TestDashboard;
use crate::support::hook::ask_to_run;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

fn first_id(env: &TestEnv) -> String {
    env.json(&["inbox"])["decisions"][0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn blocking_comes_first_and_then_the_oldest() {
    let env = TestEnv::new();
    let [mut done, mut failed, mut asks, mut blocked] =
        [("done", 9), ("failed", 7), ("asks", 5), ("blocked", 3)].map(|(name, minutes)| {
            let mut session = env.claude(name);
            session.ago = TimeDelta::minutes(minutes);
            session
        });
    done.finish("All green.").unwrap();
    failed.fail("Overloaded").unwrap();
    asks.finish("Much was done.\n\nShip it?").unwrap();
    blocked.ask("Bash", json!({"command": "rm old"})).unwrap();
    let decisions = json!([
        {"session": "asks", "kind": "turn", "summary": "Ship it?", "blocking": true},
        {"session": "blocked", "kind": "permission", "summary": "rm old", "answerable": false},
        {"session": "failed", "kind": "failure", "summary": "Overloaded"},
        {"session": "done", "kind": "turn", "blocking": false},
    ]);
    assert_json_includes(&env.json(&["inbox"]), json!({"decisions": decisions, "problems": []}));
    assert_has(&env.ok(&["inbox"]), "    Much was done.");
    assert!(!env.config().engine.state.exists(), "looking wrote something");
}

#[test]
fn without_set_up_a_request_is_readable_and_keeps_its_id_when_a_hook_comes() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (_, payload) = session.ask("Bash", json!({"command": "make\nmake install"})).unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    for text in ["make install", "o opens the session's pane", "S sets up answering"] {
        assert_has(&dashboard.text(), text);
    }
    assert_has(&dashboard.press("y").text(), "needs `ostler setup`");
    let id = first_id(&env);
    let _hook = crate::support::hook::Hook::waiting(&env, &payload);
    assert_json_includes(&env.json(&["inbox"])["decisions"], json!([{"id": id, "answerable": true}]));
}

#[test]
fn one_of_several_open_calls_is_marked_as_a_guess() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.calls([("Read", json!({"file_path": "/a"})), ("Read", json!({"file_path": "/b"}))]).unwrap();
    session.wait_for("permission prompt").unwrap();
    assert_has(&TestDashboard::open(&env, 80, 24).text(), "~ Allow Read /a?");
}

#[test]
fn a_wait_with_no_record_is_listed_all_the_same() {
    let env = TestEnv::new();
    let (mut claude, codex, daemon) = (env.claude("a"), env.codex("b"), Daemon::start(&env));
    claude.wait_for("permission prompt").unwrap();
    daemon.set(json!({"id": codex.id, "status": {"type": "active", "activeFlags": ["waitingOnApproval"]}}));
    let unanswerable = json!({"kind": "permission", "answerable": false});
    assert_json_includes(&env.json(&["inbox"])["decisions"], json!([unanswerable, unanswerable]));
}

#[test]
fn news_clears_once_seen_and_a_question_stays_until_dismissed() {
    let env = TestEnv::new();
    env.claude("asks").finish("Ship it?").unwrap();
    env.claude("done").finish("All green.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(dashboard.press("tab").later(60).snapshot.decisions.len(), 2);
    assert_eq!(dashboard.press("tab").snapshot.decisions.len(), 1);
    assert_eq!(dashboard.press("j g").snapshot.decisions.len(), 1);
    assert_lacks(&dashboard.press("x").text(), "Needs you");
    assert_eq!(env.ok(&["inbox"]), "Nothing needs you.\n");
    assert_eq!(env.ok(&["status"]), "2 idle\n");
}

#[test]
fn a_blocking_request_can_be_snoozed_but_not_dismissed() {
    let env = TestEnv::new();
    let _asking = ask_to_run(&env, &mut env.claude("a"), "rm old");
    let id = first_id(&env);
    assert_has(&env.refused(&["dismiss", &id]), "snooze it instead");
    env.ok(&["snooze", &id]);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_lacks(&dashboard.text(), "Needs you");
    assert_has(&dashboard.text(), "Snoozed until");
    assert_has(&dashboard.later(31 * 60).text(), "Needs you");
}

#[test]
fn the_status_line_counts_a_wait_that_has_only_just_begun() {
    let env = TestEnv::new();
    env.claude("a").wait_for("permission prompt").unwrap();
    assert_eq!(env.ok(&["status"]).trim(), "1 needs you");
}
