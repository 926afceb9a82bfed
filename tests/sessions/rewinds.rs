//! Tests of rewinds. A conversation is a tree, and only its current branch counts.

use std::io::Result;

use ostler::agents::{claude, codex};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::hook_output;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks, seeded};

const GREEN: &str = "test result: ok. 3 passed; 0 failed";

fn approve_plan(session: &mut claude::fake::FakeSession, title: &str) -> Result<()> {
    let plan = json!({"plan": format!("# {title}")});
    let call = session.call("ExitPlanMode", plan.clone())?;
    session.result(&call, "Approved.", plan)
}

fn claude_turn(session: &mut claude::fake::FakeSession, kind: u8, number: usize) -> Result<()> {
    session.prompt(&format!("Prompt {number}."))?;
    match kind {
        0 => approve_plan(session, &format!("Plan {number}"))?,
        1 => session.review("Review the code", "No findings.")?,
        2 => session.shell(&format!("cargo test t{number}"), GREEN)?,
        _ => {}
    }
    session.finish(&format!("Shall I do step {number}?"))
}

fn codex_turn(session: &mut codex::fake::FakeSession, kind: u8, number: usize) -> Result<()> {
    session.prompt(&format!("Prompt {number}."))?;
    match kind {
        0 => session.item(json!({"type": "Plan", "text": format!("# Plan {number}")}))?,
        1 => session.spawn("Review it", "r").and_then(|()| session.finish_subagent("r", "No findings."))?,
        2 => session.item(json!({"type": "CommandExecution", "command": ["sh", "-c", format!("cargo test t{number}")], "exit_code": 0, "aggregated_output": GREEN}))?,
        _ => {}
    }
    session.finish(&format!("Shall I do step {number}?"))
}

/// Returns everything that ostler derives for the session, without the times and paths that differ between homes.
fn counted(env: &TestEnv) -> Value {
    let (session, snapshot) = (env.only(), env.snapshot());
    let id = session["id"].as_str().unwrap();
    let column = |list: &Value, field: &str| -> Vec<Value> {
        list.as_array()
            .unwrap()
            .iter()
            .filter(|one| one["kind"] != "rewind")
            .map(|one| one[field].clone())
            .collect()
    };
    json!({
        "plans": [column(&session["plans"], "title"), column(&session["plans"], "status")],
        "reviews": column(&session["reviews"], "verdict"),
        "runs": column(&env.json(&["evidence", id])["test_runs"], "command"),
        "timeline": column(&env.json(&["show", id])["timeline"], "text"),
        "asks": snapshot.decisions.iter().map(|decision| &decision.summary).collect::<Vec<_>>(),
        "phase": session["phase"],
        "problems": snapshot.problems,
    })
}

proptest! {
    #![proptest_config(seeded(24))]

    /// Each step rewinds some prompts, may fork the session, and then adds a turn.
    #[test]
    fn a_session_counts_what_it_would_if_only_its_present_branch_had_happened(
        steps in prop::collection::vec((prop::sample::select(&[0, 0, 1, 2, 9][..]), prop::bool::weighted(0.2), 0..4_u8), 2..9),
        is_codex: bool,
    ) {
        let (tree, line, mut branch) = (TestEnv::new(), TestEnv::new(), Vec::new());
        for (number, (back, _, kind)) in steps.iter().enumerate() {
            branch.truncate(branch.len().saturating_sub(*back));
            branch.push((*kind, number));
        }
        if is_codex {
            let (mut session, mut straight) = (tree.codex("a"), line.codex("a"));
            for (number, (back, forks, kind)) in steps.into_iter().enumerate() {
                session.rewind(back).unwrap();
                session = if forks { session.fork(number as u32).unwrap() } else { session };
                codex_turn(&mut session, kind, number).unwrap();
            }
            branch.into_iter().for_each(|(kind, number)| codex_turn(&mut straight, kind, number).unwrap());
            prop_assert_eq!(counted(&tree), counted(&line));
        } else {
            let (mut session, mut straight) = (tree.claude("a"), line.claude("a"));
            for (number, (back, forks, kind)) in steps.into_iter().enumerate() {
                session.rewind(back);
                (forks && number > 0).then(|| session.fork(&format!("fork{number}")).unwrap());
                claude_turn(&mut session, kind, number).unwrap();
            }
            branch.into_iter().for_each(|(kind, number)| claude_turn(&mut straight, kind, number).unwrap());
            prop_assert_eq!(counted(&tree), counted(&line));
        }
    }
}

#[test]
fn a_dashboard_follows_codex_into_its_new_rollout() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    (1..=2).for_each(|number| codex_turn(&mut session, 3, number).unwrap());
    let mut dashboard = TestDashboard::open(&env, 100, 40);
    assert_has(&dashboard.text(), "Shall I do step 2?");
    session.rewind(1).and_then(|()| codex_turn(&mut session, 3, 3)).unwrap();
    let conversation = dashboard.refresh().press("l l").text();
    ["Prompt 1.", "Prompt 3.", "Shall I do step 3?"].iter().for_each(|text| assert_has(&conversation, text));
    assert_lacks(&conversation, "step 2");
}

#[test]
fn history_lists_a_rewound_thread_once_under_its_own_id() {
    let env = TestEnv::new();
    let mut session = codex::fake::FakeSession::start(&env.home.join(".codex"), &env.folder("a"), 1).unwrap();
    session.prompt("Port the lexer.").and_then(|()| codex_turn(&mut session, 3, 2)).unwrap();
    session.rewind(1).and_then(|()| session.prompt("Use a table.")).unwrap();
    let wanted = json!([{"id": session.id, "name": "Port the lexer.", "transcript": session.rollout}]);
    drop(session);
    for query in ["lexer", "table"] {
        assert_json_includes(&env.json(&["history", query])["sessions"], wanted.clone());
    }
}

#[test]
fn a_rollout_whose_earlier_file_has_gone_is_a_problem() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    (1..=2).for_each(|number| codex_turn(&mut session, 3, number).unwrap());
    let first = session.rollout.clone();
    session.rewind(1).and_then(|()| std::fs::remove_file(first)).unwrap();
    assert_has(&env.snapshot().problems[0].message, "earlier file that is missing");
}

#[test]
fn an_edit_on_a_branch_that_was_left_still_outdates_a_review() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    claude_turn(&mut session, 1, 1).unwrap();
    session
        .prompt("Change it.")
        .and_then(|()| session.edit("a.rs"))
        .and_then(|()| session.finish("Done."))
        .unwrap();
    session.rewind(1);
    claude_turn(&mut session, 3, 2).unwrap();
    session.shell("gh pr create", "https://example.com/app/pull/1").unwrap();
    assert_has(&env.only()["warnings"].to_string(), "edited after");
}

#[test]
fn the_plan_gate_closes_again_when_the_approval_is_rewound() {
    let env = TestEnv::new();
    env.configure("[projects.\"~/src/a\"]\nrequire_plan = true");
    let mut session = env.claude("a");
    let edit = |session: &mut claude::fake::FakeSession| {
        let input = json!({"file_path": env.folder("a").join("a.rs")});
        let call = session.call("Edit", input.clone()).unwrap();
        let fields = json!({"tool_name": "Edit", "tool_input": input, "tool_use_id": call});
        hook_output(&env, &session.hook_payload("PreToolUse", fields))["permissionDecision"].take()
    };
    ostler::store::Store::open(&ostler::store::Folder(env.config().engine.state)).unwrap();
    claude_turn(&mut session, 3, 1).and_then(|()| claude_turn(&mut session, 0, 2)).unwrap();
    session.prompt("Go on.").unwrap();
    assert_eq!(edit(&mut session), Value::Null);
    session.rewind(2);
    session.prompt("Just do it.").unwrap();
    assert_eq!(edit(&mut session), "deny");
}

#[test]
fn parallel_results_and_compactions_are_no_rewinds() {
    let env = TestEnv::new();
    let user = |id: &str, parent: Option<&str>, content: Value| json!({"type": "user", "uuid": id, "parentUuid": parent, "sessionId": "s", "message": {"content": content}});
    let result = json!([{"type": "tool_result", "tool_use_id": "t"}]);
    let records = [
        user("1", None, json!("First.")),
        json!({"type": "assistant", "uuid": "2", "parentUuid": "1"}),
        user("3", Some("2"), json!("Typed meanwhile.")),
        user("4", Some("2"), result),
        user("5", Some("4"), json!("Second.")),
        json!({"type": "system", "subtype": "compact_boundary", "uuid": "6", "parentUuid": null}),
        user("7", Some("6"), json!("Third.")),
        json!({"type": "progress", "uuid": "8", "parentUuid": null}),
        user("9", Some("8"), json!("Fourth.")),
    ];
    let path = env.write("t.jsonl", records.map(|record| format!("{record}\n")).concat());
    let timeline = env.json(&["show", path.to_str().unwrap()])["timeline"].to_string();
    assert_has(&timeline, "Typed meanwhile.");
    assert_lacks(&timeline, "rewind");
}

#[test]
fn a_second_first_turn_is_a_rewind_unless_a_compaction_came_between() {
    for is_compacted in [false, true] {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        let first_turn = |text: &str| {
            let position = json!({"promptIndex": 1, "turnIndex": 1});
            json!({"type": "user", "message": {"role": "user", "content": text}, "turnPosition": position})
        };
        session.append(first_turn("Begin.")).and_then(|()| approve_plan(&mut session, "Old plan")).unwrap();
        is_compacted.then(|| session.compact(None).unwrap());
        session.append(first_turn("Start afresh.")).unwrap();
        assert_eq!(env.only()["plans"].as_array().unwrap().len(), usize::from(is_compacted));
    }
}
