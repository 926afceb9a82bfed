//! Tests of following the real agents through a rewind.

use serde_json::json;

use crate::support::model::say;
use crate::support::real::RealAgents;
use crate::support::{assert_has, assert_lacks, until};

#[test]
#[ignore = "runs the real agents"]
fn after_a_rewind_in_claude_code_a_yes_names_its_question_and_the_left_branch_is_forgotten() {
    let agents = RealAgents::new(&["app"]);
    let pane = agents.claude("app", &[], [say("Shall I keep the table?")]);
    agents.decision(json!({"summary": "Shall I keep the table?"}));
    pane.enter(&format!("Look again. {}", agents.model.cue([say("Shall I drop the table?")])));
    let card = agents.decision(json!({"summary": "Shall I drop the table?"}));
    pane.enter("/rewind");
    pane.shows("❯ (current)");
    pane.press_until("Up", || !pane.screen().contains("❯ (current)"));
    pane.press_until("Enter", || pane.screen().contains("Restore conversation"));
    pane.press_until("Enter", || !pane.screen().contains("Restore conversation"));
    agents.session("app", json!({"state": "idle"}));
    assert_has(&agents.env.refused(&["approve", &card]), "as after a rewind");
    pane.press_until("C-u", || !pane.screen().contains("Look again"));
    agents.env.ok(&["approve", &card]);
    assert_has(&agents.model.receives("Yes, go ahead."), "only your question \"Shall I drop the table?\"");
    let timeline = agents.env.ok(&["show", "app"]);
    assert_has(&timeline, "Went back to an earlier prompt");
    assert_lacks(&timeline, "Look again");
}

#[test]
#[ignore = "runs the real agents"]
fn codex_is_followed_through_a_rewind() {
    let agents = RealAgents::new(&["app"]);
    let pane = agents.codex("app", &[], [say("Shall I keep the table?")]);
    agents.decision(json!({"summary": "Shall I keep the table?"}));
    pane.enter(&format!("Look again. {}", agents.model.cue([say("Shall I drop the table?")])));
    let left = agents.decision(json!({"summary": "Shall I drop the table?"}));
    let dashboard = agents.tmux.open(&agents.env.home, &[crate::support::test_env::OSTLER]);
    dashboard.shows("Shall I drop the table?");
    pane.press_until("Escape", || pane.screen().to_lowercase().contains("browsing transcript"));
    pane.press_until("Enter", || pane.screen().contains("reverted"));
    until(
        "the left question to go",
        || dashboard.screen(),
        |screen| screen.contains("keep the table") && !screen.contains("drop the table"),
    );
    assert_has(&agents.env.refused(&["approve", &left]), "not open");
    agents.env.ok(&["approve", &agents.decision(json!({"summary": "Shall I keep the table?"}))]);
    assert_has(&agents.model.receives("Yes, go ahead."), "only your question \"Shall I keep the table?\"");
}
