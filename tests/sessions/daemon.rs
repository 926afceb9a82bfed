//! Tests of Codex sessions, with a fake Codex daemon.

use ostler::runtime::driver::Wakeups;
use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::daemon::Daemon;
use crate::support::engine::RunningEngine;
use crate::support::test_env::{TestEnv, assert_json_includes};

fn asking() -> Value {
    json!({"type": "active", "activeFlags": ["waitingOnApproval"]})
}

#[test]
fn a_subagents_approval_makes_its_idle_parent_wait() {
    let env = TestEnv::new();
    let (session, daemon) = (env.codex("a"), Daemon::start(&env));
    daemon.set(json!({"id": session.id, "status": {"type": "idle"}}));
    assert_json_includes(&env.only(), json!({"state": "idle", "process": {"host": "daemon"}}));
    daemon.set(json!({"id": "child", "parentThreadId": session.id, "status": asking()}));
    assert_json_includes(&env.only(), json!({"state": "waiting", "waiting_for": "permission"}));
}

#[test]
fn a_daemon_with_no_thread_is_not_greeted_and_a_quiet_thread_is_not_subscribed_to() {
    let env = TestEnv::new();
    let daemon = Daemon::start(&env);
    env.snapshot();
    assert_eq!(daemon.called(), [""; 0]);
    let session = env.codex("a");
    daemon.set(json!({"id": session.id, "status": {"type": "active"}}));
    env.snapshot();
    assert_eq!(daemon.called(), ["initialize", "initialized", "thread/loaded/list", "thread/read"]);
}

#[test]
fn a_lost_daemon_is_a_problem_until_it_is_back() {
    let env = TestEnv::new();
    let (session, daemon) = (env.codex("a"), Daemon::start(&env));
    daemon.set(json!({"id": session.id, "status": {"type": "active"}}));
    let mut engine = RunningEngine::start(&env, Wakeups::EventsAndTimer, |_| {});
    let mut reaches = |state: &str, problems: usize| {
        engine.reaches(|now| now.sessions[0].status.state.name() == state && now.problems.len() == problems)
    };
    reaches("working", 0);
    daemon.set(json!({"id": session.id, "status": asking()}));
    reaches("waiting", 0);
    drop(daemon);
    assert_has(&reaches("idle", 1).problems[0].message, "daemon does not answer");
    let daemon = Daemon::start(&env);
    daemon.set(json!({"id": session.id, "status": asking()}));
    reaches("waiting", 0);
}
