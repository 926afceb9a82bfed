//! Tests of identical tool calls, whose hooks Claude Code starts in any order.

use ostler::agents::claude::fake::FakeSession;
use ostler::domain::inbox::answer::{Answer, Scope};
use ostler::domain::inbox::decision::DecisionId;
use ostler::protocol::Command;
use ostler::store::{Folder, Store};
use rustix::process::Signal;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Hook, ask, ask_to_run, hook_output};
use crate::support::test_env::{TestEnv, signal};
use crate::support::{assert_has, assert_lacks, until};

const GET: &str = "mcp__db__get";

/// Makes two identical requests. Returns the dashboard, their hooks and calls, and their ids in inbox order.
fn duplicate_requests(
    env: &TestEnv,
    session: &mut FakeSession,
) -> (TestDashboard, [(Hook, String); 2], [DecisionId; 2]) {
    let asked = [(); 2].map(|()| ask_to_run(env, session, "make"));
    let mut dashboard = TestDashboard::open(env, 100, 30);
    until("both", || open(dashboard.refresh()).len(), |count| *count == 2);
    let ids = [0, 1].map(|at| dashboard.snapshot.decisions[at].id.clone());
    (dashboard, asked, ids)
}

/// Returns the ids of the calls that can be answered.
fn open(dashboard: &TestDashboard) -> Vec<String> {
    let open = dashboard.snapshot.decisions.iter().filter(|one| one.why_unanswerable().is_none());
    open.map(|one| one.reference.clone()).collect()
}

fn allow(dashboard: &mut TestDashboard, id: &DecisionId, note: Option<&str>) {
    let answer = Answer::Yes { scope: Scope::Once, note: note.map(Into::into) };
    let shown = dashboard.refresh().snapshot.decision(id).unwrap().clone();
    dashboard.command(Command::Answer { shown, answer });
}

fn note_after(env: &TestEnv, session: &FakeSession, call: &str) -> Option<String> {
    let output = hook_output(env, &session.hook_payload("PostToolUse", json!({"tool_use_id": call})));
    Some(output["additionalContext"].as_str()?.rsplit_once(": ")?.1.to_owned())
}

#[test]
fn an_answer_that_settles_the_twin_counts_for_that_one_and_the_other_stays_open() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (mut dashboard, [(first_hook, first), (second_hook, second)], ids) =
        duplicate_requests(&env, &mut session);
    allow(&mut dashboard, &ids[0], Some("Be quick."));
    session
        .apply_hook_output(&second, &first_hook.finish())
        .and_then(|_| session.wait_for("permission prompt"))
        .unwrap();
    assert_eq!(note_after(&env, &session, &second).unwrap(), "Be quick.");
    assert_has(&dashboard.later(1).text(), "Allowed");
    assert_eq!(open(dashboard.later(1)), [first.as_str()]);
    assert_eq!(dashboard.snapshot.decisions.len(), 1);
    dashboard.later(2).press("n enter");
    assert!(!session.apply_hook_output(&first, &second_hook.finish()).unwrap());
}

#[test]
fn the_call_that_is_left_keeps_its_id_even_if_nobody_saw_the_twin_end() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (mut dashboard, [(first_hook, first), (second_hook, second)], ids) =
        duplicate_requests(&env, &mut session);
    allow(&mut dashboard, &ids[0], None);
    drop(dashboard);
    session
        .apply_hook_output(&second, &first_hook.finish())
        .and_then(|_| session.wait_for("permission prompt"))
        .unwrap();
    assert_has(&env.refused(&["approve", &ids[0].0]), "already been answered");
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    assert_eq!(open(&dashboard), [first.as_str()]);
    allow(&mut dashboard, &ids[1], None);
    assert!(session.apply_hook_output(&first, &second_hook.finish()).unwrap());
}

#[test]
fn each_note_is_given_once() {
    for notes in [[Some("One."), None], [None, Some("Two.")], [Some("One."), Some("Two.")]] {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        let (mut dashboard, asked, ids) = duplicate_requests(&env, &mut session);
        ids.iter().zip(notes).for_each(|(id, note)| allow(&mut dashboard, id, note));
        let given = asked.map(|(_, call)| note_after(&env, &session, &call));
        assert_eq!(given.each_ref().map(Option::as_deref), notes);
    }
}

#[test]
fn calls_that_differ_at_all_are_told_apart_and_share_no_note() {
    let make = |description| json!({"command": "make", "description": description});
    for (tool, inputs, default) in [
        (GET, [json!({"offset": 1}), json!({"offset": 50})], None),
        (GET, [json!({"filter": {"ids": [1]}}), json!({"filter": {"ids": [1, 2]}})], None),
        (GET, [json!({}), json!({"offset": 50})], None),
        (GET, [json!({}), json!({"offset": 50})], Some("limit")),
        ("Bash", [make("Build"), make("Build again")], None),
    ] {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        let [(first, mut one), (second, mut other)] = inputs.map(|input| session.ask(tool, input).unwrap());
        if let Some(field) = default {
            (one["tool_input"][field], other["tool_input"][field]) = (json!(10), json!(10));
        }
        let _hooks = [other, one].map(|payload| Hook::waiting(&env, &payload));
        let mut dashboard = TestDashboard::open(&env, 100, 30);
        assert_eq!(open(&dashboard), [second.as_str(), &first]);
        let id = dashboard.snapshot.decisions[0].id.clone();
        allow(&mut dashboard, &id, Some("Mine."));
        assert_eq!(
            [&first, &second].map(|call| note_after(&env, &session, call)),
            [None, Some("Mine.".into())]
        );
    }
}

#[test]
fn a_default_that_the_agent_fills_in_makes_no_difference() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let input = |id| json!({"filter": [{"id": id}]});
    let [_, second] = [1, 2].map(|id| session.ask(GET, input(id)).unwrap().0);
    let filled = json!({"filter": [{"id": 2, "is_deep": false}], "limit": 10});
    let _hook = Hook::waiting(&env, &session.payload(GET, filled));
    assert_eq!(open(&TestDashboard::open(&env, 100, 30)), [second]);
}

#[test]
fn a_call_that_never_ended_takes_no_answer() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.call("Bash", json!({"command": "make"})).and_then(|_| session.prompt("Again.")).unwrap();
    let (mut dashboard, [_first, (_hook, second)], ids) = duplicate_requests(&env, &mut session);
    allow(&mut dashboard, &ids[0], None);
    assert_eq!(open(dashboard.later(1)), [second]);
}

#[test]
fn a_hook_whose_call_has_ended_does_not_speak_for_one_that_is_nearly_like_it() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (first_hook, first) = ask(&env, &mut session, GET, json!({"id": 1, "dry_run": true}));
    let (second_hook, second) = ask(&env, &mut session, GET, json!({"id": 1}));
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    let folder = Folder(env.config().engine.state);
    until(
        "it to see both",
        || Store::open(&folder).unwrap().requests().unwrap()[0].waiting.calls.len(),
        |calls| *calls == 2,
    );
    // Pause the hook so that its call ends between two of its polls.
    signal(first_hook.0.0.id(), Signal::STOP);
    session.result(&first, "Nothing was done.", json!(null)).unwrap();
    let open_meanwhile = open(dashboard.later(2));
    signal(first_hook.0.0.id(), Signal::CONT);
    assert_eq!(open_meanwhile, [""; 0]);
    assert_eq!(first_hook.finish(), "");
    assert_eq!(open(dashboard.later(2)), [second]);
    assert_lacks(&dashboard.text(), "dry_run");
    dashboard.later(2).press("y");
    assert_eq!(second_hook.decision()["behavior"], "allow");
}

#[test]
fn a_note_follows_the_twin_in_a_subagent_that_is_not_followed() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let mut deeper = session.delegate("Tidy up", "s1").unwrap().delegate("Dig", "s2").unwrap();
    deeper.transcript = session.transcript.with_extension("").join("subagents/agent-s2.jsonl");
    let input = json!({"command": "make"});
    let [_, second] = deeper.calls([("Bash", input.clone()), ("Bash", input.clone())]).unwrap();
    let mut payload = session.payload("Bash", input);
    payload["agent_id"] = json!("s2");
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    dashboard.refresh();
    let _hooks = [(); 2].map(|()| Hook::waiting(&env, &payload));
    let id = dashboard.later(2).snapshot.decisions[0].id.clone();
    allow(&mut dashboard, &id, Some("Mine."));
    assert_eq!(note_after(&env, &session, &second).unwrap(), "Mine.");
}

#[test]
fn a_request_whose_option_another_hook_changed_is_taken_for_the_call_with_its_command() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let input = |command, timeout| json!({"command": command, "timeout": timeout});
    let [_, second] = ["ls", "make"].map(|command| session.ask("Bash", input(command, 1)).unwrap().0);
    let _hook = Hook::waiting(&env, &session.payload("Bash", input("make", 9)));
    assert_eq!(open(&TestDashboard::open(&env, 100, 30)), [second]);
}
