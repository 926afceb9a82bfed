//! Tests of the progress that is read from the real agents' task lists, edits and commits.

use serde_json::json;

use crate::support::model::{call, say};
use crate::support::real::{RealAgents, bash, proposing};
use crate::support::test_env::assert_json_includes;

#[test]
#[ignore = "runs the real agents"]
fn claudes_tasks_lines_and_commits_are_read() {
    let agents = RealAgents::new(&["app"]);
    let file = agents.env.folder("app").join("notes.txt");
    let task = |subject: &str| call("TaskCreate", json!({"subject": subject, "description": subject}));
    let update = |id: &str, status: &str| call("TaskUpdate", json!({"taskId": id, "status": status}));
    let replies = [
        task("Write"),
        task("Check"),
        update("1", "completed"),
        update("2", "in_progress"),
        call("Write", json!({"file_path": file, "content": "one\ntwo\n"})),
        call("Edit", json!({"file_path": file, "old_string": "two", "new_string": "three"})),
        bash("git add -A && git -c user.name=T -c user.email=t@example.com commit -m Notes"),
        say("Half done."),
    ];
    agents.claude(
        "app",
        &["--model", "claude-sonnet-4-5", "--permission-mode", "bypassPermissions"],
        replies,
    );
    let changes = json!({"files": 1, "added": 3, "removed": 1, "commits": 1});
    agents.session("app", json!({"label": "step 2 of 2", "tasks": {"current": "Check"}, "changes": changes}));
}

#[test]
#[ignore = "runs the real agents"]
fn codexs_tasks_and_lines_are_read() {
    let agents = RealAgents::new(&["app"]);
    let plan = r#"await tools.update_plan({plan: [{step: "Write", status: "completed"}, {step: "Check", status: "in_progress"}]})"#;
    let patch =
        r#"await tools.apply_patch("*** Begin Patch\n*** Add File: notes.txt\n+one\n+two\n*** End Patch")"#;
    let flags = ["-c", "tools.update_plan.enabled=true", "--sandbox", "workspace-write"];
    agents.codex("app", &flags, [call("exec", json!(plan)), call("exec", json!(patch)), say("Half done.")]);
    agents.session("app", json!({"label": "step 2 of 2", "changes": {"files": 1, "added": 2}}));
}

#[test]
#[ignore = "runs the real agents"]
fn claudes_plan_accepted_with_a_cleared_context_is_approved_in_both_sessions() {
    let agents = RealAgents::new(&["app"]);
    agents.env.write(".claude/settings.json", r#"{"showClearContextOnPlanAccept": true}"#);
    let pane = agents.claude("app", &[], proposing("# Stream the input\n\n1. Read in chunks.\n"));
    let planner = agents.session("app", json!({"waiting_for": "plan"}));
    pane.shows("clear context");
    pane.press_until("1", || !pane.screen().contains("clear context"));
    let approved = json!([{"title": "Stream the input", "status": "approved"}]);
    agents.session("app", json!({"state": "idle", "phase": "implementing"}));
    assert_json_includes(&agents.env.json(&["show", planner["id"].as_str().unwrap()])["plans"], approved);
}
