use serde_json::json;

use crate::support::model::say;
use crate::support::real::Stable;
use crate::support::{assert_has, assert_lacks, until};

#[test]
#[ignore = "runs the real agents"]
fn after_a_rewind_in_claude_code_a_yes_names_its_question_and_the_left_branch_is_forgotten() {
    let stable = Stable::new(&["app"]);
    let pane = stable.claude("app", &[], [say("Shall I keep the table?")]);
    stable.decision(json!({"summary": "Shall I keep the table?"}));
    pane.enter(&format!("Look again. {}", stable.model.cue([say("Shall I drop the table?")])));
    let card = stable.decision(json!({"summary": "Shall I drop the table?"}));
    pane.enter("/rewind");
    pane.shows("❯ (current)");
    pane.insist("Up", || !pane.screen().contains("❯ (current)"));
    pane.insist("Enter", || pane.screen().contains("Restore conversation"));
    pane.insist("Enter", || !pane.screen().contains("Restore conversation"));
    pane.insist("C-u", || !pane.screen().contains("Look again"));
    stable.session("app", json!({"state": "idle"}));
    stable.world.ok(&["approve", &card]);
    assert_has(&stable.model.receives("Yes, go ahead."), "only your question \"Shall I drop the table?\"");
    let timeline = stable.world.ok(&["show", "app"]);
    assert_has(&timeline, "Went back to an earlier prompt");
    assert_lacks(&timeline, "Look again");
}

#[test]
#[ignore = "runs the real agents"]
fn codex_is_followed_through_a_rewind() {
    let stable = Stable::new(&["app"]);
    let pane = stable.codex("app", &[], [say("Shall I keep the table?")]);
    stable.decision(json!({"summary": "Shall I keep the table?"}));
    pane.enter(&format!("Look again. {}", stable.model.cue([say("Shall I drop the table?")])));
    let left = stable.decision(json!({"summary": "Shall I drop the table?"}));
    let board = stable.tmux.open(&stable.world.home, &[crate::support::world::OSTLER]);
    board.shows("Shall I drop the table?");
    pane.insist("Escape", || pane.screen().to_lowercase().contains("browsing transcript"));
    pane.insist("Enter", || pane.screen().contains("reverted"));
    until(
        "the left question to go",
        || board.screen(),
        |screen| screen.contains("keep the table") && !screen.contains("drop the table"),
    );
    assert_has(&stable.world.refused(&["approve", &left]), "not open");
    stable.world.ok(&["approve", &stable.decision(json!({"summary": "Shall I keep the table?"}))]);
    assert_has(&stable.model.receives("Yes, go ahead."), "only your question \"Shall I keep the table?\"");
}
