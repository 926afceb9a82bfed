//! Tests of the Conversation view on what the real agents record.

use serde_json::json;

use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::model::{call, say};
use crate::support::real::{RealAgents, bash, escalated, sandboxed};

const PUSH: &str = "git push nowhere HEAD";

/// Checks the calls that both agents are made to do, and opens the subagent, which is the second stop.
fn assert_conversation(agents: &RealAgents) {
    let mut dashboard = TestDashboard::open(&agents.env, 120, 70);
    let screen = dashboard.click("Conversation").press("enter").shows("$ touch ../refused  refused").text();
    for words in ["$ git push nowhere HEAD  ✗ exit 128", "│ fatal: ", "notes.txt  +1", " +a note"] {
        assert_has(&screen, words);
    }
    assert_eq!(screen.matches("$ git push").count(), 1, "{screen}");
    dashboard.press("g j enter").shows("$ echo inside");
}

#[test]
#[ignore = "runs the real agents"]
fn claudes_calls_are_shown_with_their_outcomes() {
    let agents = RealAgents::set_up(&["app"]);
    let task = agents.model.cue([bash("echo inside"), say("Looked.")]);
    let replies = [
        call("Agent", json!({"description": "Look", "prompt": task, "subagent_type": "general-purpose"})),
        bash(PUSH),
        call(
            "Write",
            json!({"file_path": agents.env.folder("app").join("notes.txt"), "content": "a note\n"}),
        ),
        bash("touch ../refused"),
        say("Done."),
        say("Done."),
    ];
    agents.claude("app", &["--allowedTools=Bash(git push:*),Bash(echo:*),Write"], replies);
    agents.env.ok(&["reject", &agents.decision(json!({"summary": "touch ../refused"})), "-m", "No."]);
    assert_conversation(&agents);
}

#[test]
#[ignore = "runs the real agents"]
fn codexs_calls_are_shown_with_their_outcomes() {
    let agents = RealAgents::new(&["app"]);
    let task = agents.model.cue([sandboxed("echo inside"), say("Looked.")]);
    let patch = json!("*** Begin Patch\n*** Add File: notes.txt\n+a note\n*** End Patch\n");
    let replies = [
        call(
            "collaboration.spawn_agent",
            json!({"task_name": "look", "message": task, "fork_turns": "none"}),
        ),
        call("collaboration.wait_agent", json!({})),
        sandboxed(PUSH),
        call("exec", json!(format!("text(await tools.apply_patch({patch}))"))),
        escalated("touch ../refused"),
        say("Done."),
    ];
    agents.codex("app", &[], replies);
    agents.env.ok(&["reject", &agents.decision(json!({"summary": "touch ../refused"})), "-m", "No."]);
    assert_conversation(&agents);
}
