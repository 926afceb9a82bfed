//! Tests of when the hook waits, when it exits and what it prints.

use ostler::domain::inbox::answer::{Answer, Scope};
use ostler::protocol::Command;
use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Hook, ask_to_run, hook_output, subagent_request};
use crate::support::test_env::TestEnv;

#[test]
fn any_input_or_arguments_exit_0_with_no_decision() {
    let env = TestEnv::new();
    let unknown = json!({"hook_event_name": "PermissionRequest", "session_id": "x", "transcript_path": "/a/b/c/d.jsonl"}).to_string();
    let inputs: [&[u8]; 7] = [
        b"",
        b"{",
        b"\xff\xfe",
        b"[]",
        br#"{"hook_event_name":"Stop"}"#,
        unknown.as_bytes(),
        &vec![b' '; 65 << 20],
    ];
    for input in inputs {
        assert_eq!(Hook::start(&env, input).finish(), "");
    }
    env.configure("=");
    for words in [&["hook"][..], &["hook", "--nonsense", "x", "y"]] {
        assert_eq!(env.ok(words), "");
    }
}

#[test]
fn it_never_waits_in_a_headless_run() {
    let mut env = TestEnv::new();
    let mut session = env.claude("a");
    session.registry["entrypoint"] = json!("sdk-cli");
    let (_, payload) = session.ask("Bash", json!({"command": "make"})).unwrap();
    assert_eq!(Hook::start(&env, payload.to_string().as_bytes()).finish(), "");
    let (_, payload) = env.claude("b").ask("Bash", json!({"command": "make"})).unwrap();
    env.set("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    assert_eq!(Hook::start(&env, payload.to_string().as_bytes()).finish(), "");
    assert!(!env.config().engine.state.exists());
}

#[test]
fn it_leaves_when_the_dialog_closes_the_call_ends_or_the_agent_dies() {
    for ending in 0..4 {
        let env = TestEnv::new();
        let (mut session, agent) = (env.claude("a"), env.process());
        session.run_as(agent.0.id()).unwrap();
        let (hook, call) = ask_to_run(&env, &mut session, "make");
        match ending {
            0 => session.status("busy").unwrap(),
            1 => session.result(&call, "", Value::Null).unwrap(),
            2 => {
                session.registry["sessionId"] = json!("cleared");
                session.status("waiting").unwrap();
            }
            _ => drop(agent),
        }
        assert_eq!(hook.finish(), "");
    }
}

#[test]
fn a_background_subagent_is_held_only_while_a_dashboard_is_open_and_for_a_minute() {
    use ostler::hook::{PermissionWait, WaitStep};
    let env = TestEnv::new();
    let payload = subagent_request(&env);
    assert_eq!(Hook::start(&env, payload.to_string().as_bytes()).finish(), "");

    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.refresh();
    let hook = Hook::waiting(&env, &payload);
    assert_has(&dashboard.later(1).text(), "from the subagent \"Tidy up\"");
    assert_eq!(dashboard.state(), "waiting");
    dashboard.later(1).press("H");
    assert_eq!(hook.finish(), "");

    let (now, state) = (chrono::Utc::now(), ostler::store::Folder(env.config().engine.state));
    let mut permission_wait =
        PermissionWait::begin(&state, &payload.to_string(), &Default::default(), now).unwrap();
    assert!(matches!(permission_wait.poll(now + chrono::TimeDelta::seconds(59)), WaitStep::Again(_)));
    assert!(matches!(permission_wait.poll(now + chrono::TimeDelta::seconds(60)), WaitStep::Exit(None)));

    let hook = Hook::waiting(&env, &payload);
    drop(dashboard);
    assert_eq!(hook.finish(), "");
}

#[test]
fn a_note_that_goes_with_a_yes_is_given_after_that_call_alone() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (hook, call) = ask_to_run(&env, &mut session, "make");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let answer = Answer::Yes { scope: Scope::Once, note: Some("Keep it small.".into()) };
    dashboard.command(Command::Answer { shown: dashboard.snapshot.decisions[0].clone(), answer });
    session.apply_hook_output(&call, &hook.finish()).unwrap();
    let has_note = |call: &str| {
        hook_output(&env, &session.hook_payload("PostToolUse", json!({"tool_use_id": call})))
            .to_string()
            .contains("Keep it small.")
    };
    assert_eq!([has_note(&call), has_note("another")], [true, false]);
}
