//! Tests of a session's state after interruptions, errors and background work.

use chrono::TimeDelta;
use rustix::process::Signal;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes, signal};
use crate::support::{assert_has, until};

#[test]
fn escape_ends_the_turn_with_or_without_a_marker() {
    for marker in [None, Some("[Request interrupted by user for tool use]")] {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        session.prompt("Build it").unwrap();
        session.call("Bash", json!({"command": "make"})).unwrap();
        assert_json_includes(&env.only(), json!({"state": "working", "activity": "make"}));
        if let Some(marker) = marker {
            session.append(json!({"type": "user", "message": {"content": marker}})).unwrap();
        }
        session.status("idle").unwrap();
        assert_json_includes(
            &env.only(),
            json!({"state": "idle", "activity": "interrupted", "needs_you": false}),
        );
    }
}

#[test]
fn an_api_error_is_a_failed_turn_until_the_next_prompt() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.fail("API Error: 529 overloaded").unwrap();
    session.append(json!({"type": "system", "subtype": "turn_duration"})).unwrap();
    assert_json_includes(
        &env.only(),
        json!({"state": "failed", "activity": "API Error: 529 overloaded", "needs_you": true}),
    );
    session.prompt("Again").unwrap();
    assert_json_includes(&env.only(), json!({"state": "working"}));
}

#[test]
fn a_failed_codex_turn_says_why() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.prompt("Go").unwrap();
    session
        .append("event_msg", json!({"type": "task_complete", "error": {"message": "Out of quota"}}))
        .unwrap();
    assert_json_includes(&env.only(), json!({"state": "failed", "activity": "Out of quota"}));
}

#[test]
fn a_parent_works_until_its_subagents_finish() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.prompt("Go").unwrap();
    session.spawn("Port the parser", "child").unwrap();
    session.finish("It is under way.").unwrap();
    assert_json_includes(&env.only(), json!({"state": "working", "activity": "subagent: Port the parser"}));
    session.finish_subagent("child", "Ported.").unwrap();
    assert_json_includes(&env.only(), json!({"state": "idle", "subagents": []}));
}

#[test]
fn a_background_command_counts_as_work() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    let call = session.call("Bash", json!({"command": "make bench"})).unwrap();
    session.result(&call, "Running.", json!({"backgroundTaskId": "b1"})).unwrap();
    session.finish("Started.").unwrap();
    session.status("shell").unwrap();
    assert_json_includes(
        &env.only(),
        json!({"state": "working", "activity": "in the background: make bench"}),
    );
}

#[test]
fn the_flick_through_idle_when_a_subagent_ends_is_not_shown() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.delegate("Search", "s1").unwrap();
    session.finish("Searching.").unwrap();
    session.status("busy").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    session.status("idle").unwrap();
    dashboard.ahead = TimeDelta::zero();
    assert_eq!(dashboard.refresh().state(), "working");
    assert_eq!(dashboard.later(1).state(), "idle");
}

#[test]
fn a_long_tool_call_is_still_work_and_shows_its_time() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.call("Bash", json!({"command": "make all"})).unwrap();
    let screen = TestDashboard::open(&env, 80, 24).later(12 * 60).text();
    assert_has(&screen, "working 12m");
    assert_has(&screen, "make all");
}

#[test]
fn words_that_look_like_a_dialog_or_spinner_change_nothing() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.run("Bash", json!({"command": "cat log"}), "Do you want to proceed?\n❯ 1. Yes").unwrap();
    assert_json_includes(&env.only(), json!({"state": "working"}));
    session.finish("✻ Thinking… (esc to interrupt)").unwrap();
    assert_json_includes(&env.only(), json!({"state": "idle"}));
}

#[test]
fn a_wait_reported_before_its_call_is_named_later_and_then_clears() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.wait_for("permission prompt").unwrap();
    assert_json_includes(&env.only(), json!({"waiting_for": "permission", "activity": null}));
    let call = session.call("Bash", json!({"command": "rm old"})).unwrap();
    assert_json_includes(&env.only(), json!({"waiting_for": "permission", "activity": "rm old"}));
    session.result(&call, "", json!({})).unwrap();
    session.status("busy").unwrap();
    assert_json_includes(&env.only(), json!({"state": "working", "waiting_for": null}));
}

#[test]
fn a_waiting_row_names_the_subagent_that_asks() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    let mut subagent = session.delegate("Tidy up", "s1").unwrap();
    session.call("Bash", json!({"command": "make slow"})).unwrap();
    subagent.call("Bash", json!({"command": "rm old"})).unwrap();
    session.wait_for("permission prompt").unwrap();
    assert_json_includes(&env.only(), json!({"activity": "rm old (subagent: Tidy up)"}));
}

#[test]
fn an_open_menu_needs_nobody_and_a_new_status_is_unknown() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.wait_for("dialog open").unwrap();
    assert_json_includes(
        &env.only(),
        json!({"state": "waiting", "waiting_for": "dialog", "needs_you": true}),
    );
    session.status("dreaming").unwrap();
    assert_json_includes(&env.only(), json!({"state": "unknown", "activity": "reports \"dreaming\""}));
}

#[test]
fn embedded_codex_that_may_be_asking_is_unknown() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.prompt("Go").unwrap();
    session
        .call("exec_command", &json!({"cmd": "git push", "sandbox_permissions": "require_escalated"}))
        .unwrap();
    assert_json_includes(&env.only(), json!({"state": "unknown", "activity": "may need approval: git push"}));
}

#[test]
fn a_stopped_agent_is_not_working() {
    let env = TestEnv::new();
    let (mut session, process) = (env.claude("a"), env.process());
    session.run_as(process.0.id()).unwrap();
    session.prompt("Go").unwrap();
    signal(process.0.id(), Signal::STOP);
    until("the stop", || env.only(), |session| session["activity"] == "suspended: fg resumes it");
}

#[test]
fn a_server_in_the_background_hides_no_question() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.finish("The server is up. Which port do you want?").unwrap();
    session.status("shell").unwrap();
    assert_json_includes(&env.only(), json!({"needs_you": true}));
}

#[test]
fn a_codex_terminal_is_work_until_its_command_ends() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.prompt("Go").unwrap();
    session.call("exec_command", &json!({"cmd": "make bench"})).unwrap();
    let state = json!({"command_sessions": {"sessions": {"77": {"status": "Running"}}}});
    session.append("world_state", json!({"state": state})).unwrap();
    session.finish("Started.").unwrap();
    assert_json_includes(
        &env.only(),
        json!({"state": "working", "activity": "in the background: make bench"}),
    );
    session.item(json!({"type": "CommandExecution", "process_id": "77"})).unwrap();
    assert_json_includes(&env.only(), json!({"state": "idle"}));
}
