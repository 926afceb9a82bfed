//! Tests of starting, stopping and resuming a cycle.

use std::process::Stdio;

use ostler::system::process;
use rustix::process::Signal;
use serde_json::json;

use super::{COMMAND, cycle, git, project};
use crate::support::dashboard::TestDashboard;
use crate::support::pty::Pty;
use crate::support::test_env::{KillOnDrop, OSTLER, TestEnv, assert_json_includes, signal};
use crate::support::{assert_has, eventually, until};

/// A command that hangs in its own process group, where a real agent's commands run too.
pub const HANG: &str = "echo half > started; bash -c 'set -m; sleep 600 & echo $! > ~/pid; wait'";

/// Starts a cycle. Returns its process and the pid of the command that its agent hangs on.
pub fn hanging(env: &TestEnv) -> (KillOnDrop, u32) {
    let child = KillOnDrop(
        env.program(OSTLER).args(COMMAND).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
    );
    (
        child,
        eventually("the agent's command", || {
            std::fs::read_to_string(env.home.join("pid")).unwrap_or_default().trim().parse::<u32>()
        }),
    )
}

#[test]
fn it_does_not_start_on_changes_that_are_not_its_own_or_beside_another() {
    let env = project("attempts = 1", &[("First", &["one"])], &["echo try > tried", HANG]);
    let mine = env.write("src/app/mine", "");
    assert_has(&env.refused(&COMMAND), "uncommitted changes, such as mine");
    std::fs::remove_file(&mine).unwrap();
    assert_eq!(cycle(&env).0, "failed:1");
    env.write(&mine, "");
    assert_has(&env.refused(&COMMAND), "such as mine;");
    std::fs::remove_file(&mine).unwrap();
    let _running = hanging(&env);
    assert_has(&env.refused(&COMMAND), "another cycle is running");
}

#[test]
fn however_it_is_ended_no_agent_runs_on_and_the_same_command_goes_on() {
    for (ending, decisions) in
        [(Signal::INT, json!([])), (Signal::TERM, json!([])), (Signal::KILL, json!([{"kind": "failure"}]))]
    {
        let env = project(
            "",
            &[("First", &["one"]), ("Second", &["two", "three"])],
            &["echo one >> code", "echo two >> code", HANG, "echo three >> code"],
        );
        let (mut child, command) = hanging(&env);
        assert_json_includes(
            &env.only(),
            json!({"state": "working", "name": "cycle.toml", "cycle": {"total": 3}}),
        );
        signal(child.0.id(), ending);
        assert!(!child.0.wait().unwrap().success());
        until("the command's end", || process::running(command), Option::is_none);
        assert_json_includes(&env.json(&["inbox"])["decisions"], decisions);
        assert_eq!(cycle(&env).0, "green:1 green:1 green:2");
        assert_eq!(git(&env, "log --format=%s -3"), "Second\nFirst\nBefore\n");
    }
}

#[test]
fn a_refactor_that_a_crash_cut_short_is_taken_back_and_done_again() {
    let env = project("[refactor]", &[("First", &["one"])], &["echo one >> code", HANG, "echo > tidy"]);
    drop(hanging(&env));
    assert_has(&cycle(&env).1, "reverted a refactor that was cut short");
    assert_eq!(git(&env, "diff --name-only HEAD~"), "code\ntidy\n");
}

#[test]
fn an_agent_that_overstays_is_ended_and_a_usage_limit_costs_no_attempt() {
    let limit =
        r#"echo '{"type": "result", "is_error": true, "result": "You have hit your session limit"}'; exit 1"#;
    let env =
        project("attempts = 1\nminutes = 0.05", &[("First", &["one"])], &[HANG, limit, "echo one >> code"]);
    for (wanted, why) in [
        ("failed:1", "the run timed out"),
        ("interrupted:1", "at a usage limit"),
        ("green:2", "committed as"),
    ] {
        let (outcomes, said) = cycle(&env);
        assert_eq!(outcomes, wanted);
        assert_has(&said, why);
    }
    assert_eq!(process::running(env.read("pid").trim().parse().unwrap()), None);
}

#[test]
fn a_stop_is_one_decision_with_one_alert_and_the_dashboard_stops_and_clears_a_cycle() {
    let env = project("attempts = 1", &[("First", &["free", "one"])], &["true", HANG]);
    cycle(&env);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.later(2).text(), "1/2 green");
    assert_has(&dashboard.text(), "no one here");
    assert_eq!(
        dashboard.later(2).escapes.iter().filter(|escape| escape.contains("app failed: one: failed")).count(),
        1
    );
    let (mut child, _) = hanging(&env);
    assert_eq!(dashboard.refresh().snapshot.needing_user(), 0);
    dashboard.press("X enter");
    assert_eq!(child.0.wait().unwrap().code(), Some(1));
    env.write("deeds", "echo one >> code\n");
    cycle(&env);
    assert_has(&dashboard.refresh().text(), "The cycle has finished");
    assert_eq!(dashboard.press("X").refresh().names(), [""; 0]);
}

#[test]
fn a_signal_to_its_keeper_too_still_ends_the_agent() {
    let env = project("", &[("First", &["one"])], &[HANG]);
    let (child, command) = hanging(&env);
    signal(process::children(child.0.id())[0], Signal::TERM);
    drop(child);
    until("the command's end", || process::running(command), Option::is_none);
}

#[test]
fn a_closed_terminal_is_a_stop_to_be_told_of_unless_it_has_no_need_of_one() {
    let env = project(
        "",
        &[("First", &["one"])],
        &[HANG, "echo $$ > ~/pid; until [ -e ~/go ]; do sleep 0.01 || break; done; echo one >> code"],
    );
    let mut pty = Pty::start(&env, &[&[OSTLER][..], &COMMAND].concat());
    eventually("the agent", || std::fs::remove_file(env.home.join("pid")));
    signal(pty.pid(), Signal::HUP);
    assert_eq!(pty.exit_code(), 1);
    assert_has(&env.ok(&["inbox"]), "the cycle's terminal was closed");
    let (mut child, _) = hanging(&env);
    signal(child.0.id(), Signal::HUP);
    env.write("go", "");
    assert!(child.0.wait().unwrap().success());
}
