//! Tests of opening a subagent's conversation.

use serde_json::json;

use super::{at_cursor, reading};
use crate::support::test_env::{TestEnv, append};
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_subagent_opens_is_followed_and_esc_returns_to_its_call() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Start").unwrap();
    let mut subagent = session.delegate("Find the callers", "a1").unwrap();
    session.say("It is at work.").unwrap();
    let mut dashboard = reading(&env);
    assert_has(&dashboard.press("k enter").text(), "no transcript");
    subagent.say("Looking in src.").unwrap();
    assert_has(&dashboard.later(2).text(), "Looking in src.");
    subagent.say("There are two.").unwrap();
    assert_has(&at_cursor(dashboard.refresh()), "There are two.");
    assert_has(&dashboard.text(), "› Find the callers");
    assert_has(&at_cursor(dashboard.press("esc")), "Agent Find the callers  in background");
    assert_lacks(&dashboard.text(), "Looking in src.");
}

#[test]
fn a_workflow_opens_to_its_agents_and_each_of_them_to_its_conversation() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Start").unwrap();
    let call = session.call("Workflow", json!({"name": "mend"})).unwrap();
    session.result(&call, "Launched.", json!({"taskId": "w1", "runId": "wf_1"})).unwrap();
    let run = session.transcript.with_extension("").join("subagents/workflows/wf_1");
    let journal = env.write(run.join("journal.jsonl"), "");
    append(&journal, format!("{}\n", json!({"type": "started", "agentId": "a1", "label": "build it"})));
    session.writing_to(run.join("agent-a1.jsonl")).say("Building now.").unwrap();
    let mut dashboard = reading(&env);
    assert_has(&at_cursor(dashboard.press("enter")), "Agent build it");
    assert_has(&at_cursor(dashboard.press("enter")), "Building now.");
    assert_has(&at_cursor(dashboard.press("esc esc")), "Workflow mend");
}

#[test]
fn a_teammate_opens() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Start").unwrap();
    // The teammate is found by its file's time, which has to be later than the call's.
    session.ago = chrono::TimeDelta::minutes(1);
    let call = session.call("Agent", json!({"name": "mate", "description": "Write the docs"})).unwrap();
    session.result(&call, "Spawned.", json!({"teammate_id": "mate@team", "agentId": "amate-1"})).unwrap();
    let file = session.transcript.with_extension("").join("subagents/agent-amate-1.jsonl");
    env.write(file.with_extension("meta.json"), json!({"name": "mate", "teamName": "team"}).to_string());
    session.writing_to(file).say("Writing now.").unwrap();
    assert_has(&at_cursor(reading(&env).press("enter")), "Writing now.");
}
