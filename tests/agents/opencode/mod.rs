//! Tests of OpenCode's sessions, as its database and its log show them.

mod plugin;

use std::path::Path;

use chrono::TimeDelta;
use ostler::agents::Agent;
use ostler::agents::fold::Fold;
use ostler::agents::opencode::fake::FakeSession;
use ostler::system::tail::{Reached, Tail};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::pretend;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{KillOnDrop, TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks, seeded};

const HOME: &str = ostler::agents::opencode::PROFILE.usual_home;

fn new_session(env: &TestEnv, folder: &Path, id: &str, parent: Option<&str>) -> FakeSession {
    FakeSession::start(&env.home.join(HOME), folder, id, parent, TimeDelta::zero()).unwrap()
}

/// A session in `my app` that a process is working on.
fn running(env: &TestEnv) -> (FakeSession, KillOnDrop) {
    let folder = env.repository("my app");
    let process = pretend(env, "opencode", &folder, &[]);
    let session = new_session(env, &folder, "ses_one", None);
    session.log_start("r1").unwrap();
    session.prompt("Fix the parser of the config file").unwrap();
    (session, process)
}

fn only_decision(env: &TestEnv) -> Value {
    let decisions = env.json(&["inbox"])["decisions"].take();
    assert_eq!(decisions.as_array().unwrap().len(), 1, "{decisions:#}");
    decisions[0].clone()
}

#[test]
fn without_the_plugin_each_state_is_read_and_the_tie_is_marked_as_a_guess() {
    let env = TestEnv::new();
    let (mut session, process) = running(&env);
    session.begin_reply().unwrap();
    let tie = json!({"pid": process.0.id(), "guessed": true});
    assert_json_includes(&env.only(), json!({"id": "ses_one", "state": "working", "process": tie}));
    TestDashboard::open(&env, 80, 24).shows("~working");
    assert_has(&env.refused(&["stop", "ses_one", "--yes"]), "can only guess");

    let input = json!({"command": "rm -r build"});
    session.tool("c1", "bash", json!({"status": "running", "input": input})).unwrap();
    assert_json_includes(&env.only(), json!({"state": "working", "activity": "rm -r build"}));
    session.log("r1", "asking id=per_1 permission=bash patterns=\"[]\"").unwrap();
    assert_json_includes(&env.only(), json!({"state": "waiting", "waiting_for": "permission"}));
    let decision = only_decision(&env);
    assert_json_includes(&decision, json!({"answerable": false, "request": {"act": {"run": "rm -r build"}}}));
    assert_has(decision["why_not"].as_str().unwrap(), "ostler setup --agent opencode");
    session
        .tool("c1", "bash", json!({"status": "running", "input": input, "metadata": {"output": ""}}))
        .unwrap();
    assert_eq!(env.only()["state"], "working");

    let input = json!({"questions": [{"question": "Which format?", "options": [{"label": "TOML"}]}]});
    session.tool("c2", "question", json!({"status": "running", "input": input})).unwrap();
    session.prompt("A message that waits for the next step").unwrap();
    assert_json_includes(&env.only(), json!({"waiting_for": "question", "activity": "Which format?"}));
    session
        .tool(
            "c2",
            "question",
            json!({"status": "error", "input": input, "error": "The user dismissed this question"}),
        )
        .unwrap();
    session.end_reply(json!({"finish": "tool-calls"})).unwrap();
    assert_json_includes(&env.only(), json!({"state": "idle", "last_turn": {"outcome": "interrupted"}}));

    session
        .begin_reply()
        .unwrap()
        .end_reply(json!({"error": {"name": "APIError", "data": {"message": "Overloaded"}}}))
        .unwrap();
    assert_json_includes(&env.only(), json!({"state": "failed", "activity": "Overloaded"}));
    let prompt = session.prompt("Try again").unwrap();
    session.finish("Shall I go on?").unwrap().message(&prompt).unwrap();
    assert_json_includes(&env.only(), json!({"state": "idle", "needs_you": true}));
    drop(process);
    assert_eq!(env.json(&["sessions"])["sessions"], json!([]));
}

#[test]
fn a_process_of_another_home_is_not_listed_and_one_without_a_prompt_is() {
    let (env, other) = (TestEnv::new(), TestEnv::new());
    let (_session, _elsewhere) = running(&other);
    new_session(&env, &env.folder("old"), "ses_old", None).prompt("An old task").unwrap();
    let process = pretend(&env, "opencode", &env.folder("app"), &[]);
    assert_json_includes(&env.only(), json!({"id": format!("new-{}", process.0.id()), "state": "idle"}));
    drop(process);
    let _resumed = pretend(&env, "opencode", &env.folder("old"), &["-s", "ses_old"]);
    assert_eq!(env.only()["id"], "ses_old");
}

#[test]
fn a_reviewer_is_no_session_and_is_not_taken_for_the_one_that_was_continued() {
    let env = TestEnv::new();
    let folder = env.folder("app");
    FakeSession::start(&env.home.join(HOME), &folder, "ses_old", None, TimeDelta::hours(1)).unwrap();
    let _continued = pretend(&env, "opencode", &folder, &["--continue"]);
    let _reviewer = pretend(&env, "opencode", &folder, &["run", "--agent", "ostler-reviewer"]);
    // This is later than the first process's run can have begun.
    let review =
        FakeSession::start(&env.home.join(HOME), &folder, "ses_review", None, -TimeDelta::minutes(2));
    review.unwrap().log_start("r2").unwrap();
    assert_eq!(env.only()["id"], "ses_old");
}

#[test]
fn the_meter_takes_the_window_from_the_settings_or_else_the_catalog() {
    let env = TestEnv::new();
    let (mut session, _process) = running(&env);
    session.finish("Done.").unwrap();
    assert_json_includes(
        &env.only()["context"],
        json!({"used": 35_600, "window_known": false, "compacts_at": null}),
    );
    let limit = json!({"context": 400_000, "input": 272_000, "output": 128_000});
    env.write(
        ".cache/opencode/models.json",
        json!({"acme": {"models": {"large": {"limit": limit}}}}).to_string(),
    );
    assert_json_includes(
        &env.only()["context"],
        json!({"window": 400_000, "compacts_at": 252_000, "percent": 9}),
    );
    env.write(".cache/opencode/models.json", "{}");
    let settings = "\u{feff}{ // A comment\r\n\"provider\": {\"acme\": {\"models\": {\"large\": \
                    {\"limit\": {\"context\": 100000, \"output\": 8000},}}}}}";
    env.write("src/my app/opencode.jsonc", settings);
    assert_json_includes(
        &env.only()["context"],
        json!({"window_known": true, "compacts_at": 92_000, "percent": 36}),
    );
}

/// Adds a turn with a task list, an edit, a subagent and a failing test run.
fn work(env: &TestEnv, session: &mut FakeSession) {
    let todos =
        json!([{"content": "Parse", "status": "completed"}, {"content": "Test", "status": "in_progress"}]);
    session.step("todowrite", json!({"todos": todos}), "", json!({})).unwrap();
    let diff = "Index: a.py\n--- a.py\n+++ a.py\n@@ -1,1 +1,2 @@\n-old\n+new\n+newer\n";
    session
        .step(
            "edit",
            json!({"filePath": "a.py", "oldString": "old", "newString": "new"}),
            "",
            json!({"diff": diff}),
        )
        .unwrap();
    let mut child = new_session(env, &env.folder("my app"), "ses_child", Some(&session.id));
    child.prompt("Write the docs").unwrap();
    child
        .step("write", json!({"filePath": "b.py", "content": "one\n"}), "", json!({}))
        .unwrap()
        .finish("Written.")
        .unwrap();
    let task = json!({"description": "Document it", "prompt": "Write the docs", "subagent_type": "general"});
    session
        .step("task", task, "<task_result>\nWritten.\n</task_result>", json!({"sessionId": "ses_child"}))
        .unwrap();
    session
        .step(
            "bash",
            json!({"command": "pytest"}),
            "==== 1 failed, 4 passed in 0.12s ====\n",
            json!({"exit": 1}),
        )
        .unwrap();
    session.finish("The zeppelin is parsed now.").unwrap();
}

#[test]
fn work_reaches_the_row_the_conversation_and_the_history() {
    let env = TestEnv::new();
    let (mut session, process) = running(&env);
    work(&env, &mut session);
    session.retitle("Config parser").unwrap();
    let row = json!({
        "name": "Config parser", "model": "acme/large", "permission_mode": "build",
        "tasks": {"done": 1, "total": 2}, "changes": {"files": 2, "added": 3, "removed": 1},
        "tests": {"status": "failed", "passed": 4, "failed": 1},
    });
    assert_json_includes(&env.json(&["show", "ses_one"]), row);
    let mut dashboard = TestDashboard::open(&env, 100, 60);
    dashboard.open_view("Conversation");
    for text in
        ["Fix the parser of the config file", "Edit a.py", "Agent Document it", "pytest", "The zeppelin"]
    {
        dashboard.shows(text);
    }
    session.prompt("One more thing to do").unwrap();
    dashboard.refresh().shows("One more thing to do");

    drop(process);
    let found = env.json(&["history", "zeppelin"])["sessions"].take();
    assert_json_includes(&found, json!([{"id": "ses_one", "agent": "opencode", "name": "Config parser"}]));
    assert_eq!(env.json(&["show", found[0]["transcript"].as_str().unwrap()])["changes"]["files"], 2);
    assert_eq!(env.json(&["usage"])["spending"][0]["week"], 2 * 25_600);
    session
        .connection
        .execute_batch("DELETE FROM session; DELETE FROM event_sequence; DELETE FROM event")
        .unwrap();
    assert_eq!(env.json(&["history", "zeppelin"])["sessions"], json!([]));
}

#[test]
fn an_undone_prompt_no_longer_counts() {
    let env = TestEnv::new();
    let (mut session, _process) = running(&env);
    session.finish("Done.").unwrap();
    let undone = session.prompt("Delete the whole module").unwrap();
    session.finish("Deleted.").unwrap().event("message.removed", json!({"messageID": undone["id"]})).unwrap();
    session.prompt("Keep the module").unwrap();
    let timeline = env.json(&["show", "ses_one"])["timeline"].to_string();
    assert_has(&timeline, "Keep the module");
    assert_lacks(&timeline, "Delete the whole module");
}

#[test]
fn an_undone_turn_asks_nothing_until_it_is_redone() {
    let env = TestEnv::new();
    let (mut session, _process) = running(&env);
    for (mode, reply) in [("build", "Shall I delete the branch?"), ("plan", "The plan:\n1. Parse\n2. Test")] {
        session.mode = mode;
        let prompt = session.prompt("Go on with the parser").unwrap();
        session.finish(reply).unwrap();
        let asked = only_decision(&env);
        session.event("session.updated", json!({"info": {"revert": {"messageID": prompt["id"]}}})).unwrap();
        assert_json_includes(&env.only(), json!({"state": "idle", "needs_you": false, "activity": "undone"}));
        assert_eq!(env.json(&["inbox"])["decisions"], json!([]));
        session.event("session.updated", json!({"info": {}})).unwrap();
        assert_eq!(only_decision(&env)["id"], asked["id"]);
    }
}

#[test]
fn a_database_in_another_form_is_left_as_it_is() {
    let env = TestEnv::new();
    let file = env.write(format!("{HOME}/opencode.db"), "This is no database, but it is long enough.");
    let _process = pretend(&env, "opencode", &env.folder("app"), &[]);
    assert_has(&TestDashboard::open(&env, 100, 30).later(120).press("!").text(), "opencode.db");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "This is no database, but it is long enough.");
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn reading_in_slices_gives_the_same_as_reading_at_once(budget in 1_u64..20_000) {
        let env = TestEnv::new();
        let mut session = new_session(&env, &env.folder("my app"), "ses_one", None);
        session.prompt("Fix the parser").unwrap();
        work(&env, &mut session);
        let read = |budget| {
            let mut fold = Fold::new(Agent::OpenCode, Tail::new(&session.transcript()));
            while fold.read(budget).unwrap() == Reached::Budget {}
            fold.transcript
        };
        let whole = read(u64::MAX);
        prop_assert_eq!(whole.usage.used, Some(35_600));
        prop_assert_eq!(read(budget), whole);
    }
}
