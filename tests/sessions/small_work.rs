//! Tests of the progress that is shown for work with no plan: tasks, changes and commits.

use ostler::agents::claude::fake::FakeSession;
use ostler::agents::codex;
use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::test_env::{TestEnv, assert_json_includes};

fn tool(session: &mut FakeSession, name: &str, input: Value, result: Value) {
    let call = session.call(name, input).unwrap();
    session.result(&call, "Done.", result).unwrap();
}

fn patch(session: &mut FakeSession, path: &str, lines: &[&str]) {
    let result = json!({"filePath": path, "structuredPatch": [{"lines": lines}]});
    tool(session, "Edit", json!({"file_path": path}), result);
}

#[test]
fn the_row_follows_claudes_task_list() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.prompt("Add a cache.").unwrap();
    for (id, subject) in [("1", "Read"), ("2", "Write"), ("3", "Test"), ("4", "Extra")] {
        tool(&mut session, "TaskCreate", json!({}), json!({"task": {"id": id, "subject": subject}}));
    }
    for (id, status) in [("1", "completed"), ("2", "in_progress"), ("4", "deleted")] {
        tool(&mut session, "TaskUpdate", json!({}), json!({"taskId": id, "statusChange": {"to": status}}));
    }
    assert_json_includes(&env.only(), json!({"label": "step 2 of 3", "tasks": {"done": 1, "total": 3}}));
    assert_has(&env.ok(&["show", "app"]), "step 2 of 3: Write");

    (0..3).for_each(|_| session.prompt("Something else.").unwrap());
    assert_eq!(env.only()["tasks"], Value::Null);
    let todos = json!({"newTodos": [{"content": "Ship", "status": "completed"}]});
    tool(&mut session, "TodoWrite", json!({}), todos);
    assert_has(&env.ok(&["show", "app"]), "1 of 1 done");
    session.prompt("Thanks.").unwrap();
    assert_eq!(env.only()["tasks"], Value::Null);
}

#[test]
fn the_row_follows_codexs_task_list_and_patches() {
    let env = TestEnv::new();
    let mut session = env.codex("app");
    session.prompt("Add a cache.").unwrap();
    let plan = json!([{"step": "Read", "status": "in_progress"}, {"step": "Write", "status": "pending"}]);
    session.call("update_plan", &json!({"plan": plan})).unwrap();
    assert_json_includes(&env.only(), json!({"label": "step 1 of 2", "tasks": {"current": "Read"}}));

    let source = r#"await tools.update_plan({plan: [{step: "Read", status: "completed"}, {status: "completed", step: "Write"}]})"#;
    session
        .append("response_item", json!({"type": "custom_tool_call", "name": "exec", "input": source}))
        .unwrap();
    let changes = json!({
        "a.rs": {"type": "update", "unified_diff": "--- a.rs\n+++ a.rs\n@@ -1 +1,2 @@\n-a\n+b\n+c\n"},
        "b.rs": {"type": "add", "content": "d\n"},
    });
    session.item(json!({"type": "FileChange", "status": "completed", "changes": changes})).unwrap();
    assert_json_includes(
        &env.only(),
        json!({"label": "+3 -1", "tasks": {"done": 2}, "changes": {"files": 2}}),
    );
}

#[test]
fn the_row_shows_the_lines_until_they_are_committed() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.prompt("What does the cache do?").unwrap();
    assert_eq!(env.only()["label"], "exploring");
    session.finish("It keeps parsed files.").unwrap();
    assert_json_includes(&env.only(), json!({"label": "no edits", "phase": "exploring"}));

    session.prompt("Make it expire.").unwrap();
    patch(&mut session, "cache.rs", &[" a", "-b", "+c", "+d"]);
    patch(&mut session, "/tmp/probe.py", &["+e"]);
    assert_eq!(env.only()["label"], "+2 -1");
    for (command, output) in [
        ("git commit -m One", "[main 1a2b3c4] One"),
        ("git commit -qm Two", ""),
        ("git commit --amend --no-edit", "[main 5d6e7f8] Two"),
        ("git commit -m Three | tail", "nothing to commit, working tree clean"),
        ("echo git commit", "git commit"),
    ] {
        session.shell(command, output).unwrap();
    }
    assert_eq!(env.only()["label"], "2 commits");
    patch(&mut session, "cache.rs", &["+f"]);
    assert_eq!(env.only()["label"], "+3 -1");
    assert_has(&env.ok(&["show", "app"]), "1 file, +3 -1, 2 commits");
}

#[test]
fn a_plan_accepted_with_a_cleared_context_is_approved_where_it_was_made() {
    let env = TestEnv::new();
    let plan = "# Stream the input\n\n1. Read in chunks.";
    let [accepted, refused] = ["first", "second"].map(|name| {
        let mut session = env.claude_in(&env.folder("app"), name);
        session.prompt_in("plan", "Plan the streaming.").unwrap();
        let call = session.call("ExitPlanMode", json!({"plan": plan})).unwrap();
        session.refuse(&call, "The tool use was rejected.").unwrap();
        session.prompt("[Request interrupted by user for tool use]").unwrap();
        std::fs::remove_file(&session.registry_path).unwrap();
        session.transcript.display().to_string()
    });
    let footer = "If you need specific details from before exiting plan mode, read the full transcript at: ";
    let mut next = env.claude_in(&env.folder("app"), "third");
    next.prompt(&format!("Implement the following plan:\n\n{plan}\n\n{footer}{accepted}")).unwrap();

    let wanted = json!({"label": "approved", "plans": [{"status": "approved"}]});
    assert_json_includes(&env.json(&["show", &accepted]), wanted.clone());
    assert_json_includes(&env.json(&["show", &refused]), json!({"plans": [{"status": "rejected"}]}));
    let history = env.json(&["history"])["sessions"].take();
    let past = history.as_array().unwrap().iter().find(|past| past["transcript"] == accepted);
    assert_json_includes(past.unwrap(), wanted);
}

#[test]
fn a_codex_plan_that_a_new_thread_took_is_approved_where_it_was_made() {
    let env = TestEnv::new();
    let plan = "# Stream the input\n\n1. Read in chunks.";
    let mut first = env.codex("app");
    first.prompt_in("plan", "Plan the streaming.").unwrap();
    first.item(json!({"type": "Plan", "text": plan})).unwrap();
    first.finish("Here is the plan.").unwrap();
    let id = first.id.clone();
    drop(first);
    assert_json_includes(&env.json(&["show", &id])["plans"], json!([{"status": "pending"}]));
    let file = env.write("plans/stream.md", plan);
    let mut next = codex::fake::FakeSession::start(&env.home.join(".codex"), &env.folder("app"), 2).unwrap();
    next.prompt(&format!("Read the approved plan at {} and implement it.", file.display())).unwrap();
    assert_json_includes(&env.json(&["show", &id])["plans"], json!([{"status": "approved"}]));
    assert_eq!(env.only()["name"], "Stream the input");
}
