use rustix::process::Signal;
use serde_json::json;

use crate::support::model::{call, say};
use crate::support::real::{Stable, escalated};
use crate::support::world::{OSTLER, signal};
use crate::support::{assert_has, assert_lacks, until};

#[test]
#[ignore = "runs the real agents"]
fn commands_and_patches_are_allowed_refused_and_allowed_always() {
    let stable = Stable::new(&["app"]);
    let (world, outside) = (&stable.world, stable.world.home.join("src"));
    let patch = json!("*** Begin Patch\n*** Add File: .codex/notes.txt\n+a note\n*** End Patch\n");
    let replies = [
        escalated("touch ../one"),
        escalated("touch ../two"),
        call("exec", json!(format!("text(await tools.apply_patch({patch}))"))),
        escalated("touch ../three"),
        escalated("touch ../three"),
        escalated("touch ../four"),
        say("All done."),
    ];
    let pane = stable.codex("app", &[], replies);
    let first = stable.decision(json!({"kind": "permission", "summary": "touch ../one"}));
    world.ok(&["approve", &first]);
    assert_has(&world.refused(&["approve", &first]), "already been answered");

    world.ok(&["reject", &stable.decision(json!({"summary": "touch ../two"})), "-m", "Not out there."]);
    stable.model.receives("Not out there.");

    let third = stable.decision(json!({"summary": "create notes.txt"}));
    assert_has(&world.ok(&["inbox"]), "+a note");
    world.ok(&["approve", &third]);
    world.ok(&["approve", &stable.decision(json!({"summary": "touch ../three"})), "--always"]);

    let last = stable.decision(json!({"summary": "touch ../four"}));
    pane.shows("Would you like to run");
    pane.insist("y", || stable.has("four"));
    assert_has(&world.refused(&["reject", &last]), "answered in the agent's terminal");
    stable.decision(json!({"kind": "turn", "summary": "All done."}));
    assert_eq!(
        ["one", "two", "three", "app/.codex/notes.txt"].map(|name| outside.join(name).exists()),
        [true, false, true, true]
    );
}

#[test]
#[ignore = "runs the real agents"]
fn a_blocking_question_is_answered_and_a_plan_sent_back_and_approved() {
    let stable = Stable::new(&["app"]);
    let options = json!([{"label": "SQLite", "description": "A file."}, {"label": "Postgres", "description": "A server."}]);
    let question = json!({"questions": [{"id": "store", "header": "Store", "question": "Which store?", "options": options}]});
    let plan = |title: &str| say(&format!("<proposed_plan>\n# {title}\n\n1. Do it.\n</proposed_plan>"));
    let pane =
        stable.codex_planning("app", [call("request_user_input", question), plan("First"), plan("Second")]);
    stable.world.ok(&[
        "answer",
        &stable.decision(json!({"kind": "question", "summary": "Which store?"})),
        "postgres",
    ]);
    stable.model.receives(r#"{"store":{"answers":["Postgres"]}}"#);

    stable.world.ok(&[
        "reject",
        &stable.decision(json!({"kind": "plan", "summary": "First"})),
        "-m",
        "Add a test.",
    ]);
    stable.model.receives("Add a test.");
    let second = stable.decision(json!({"summary": "Second"}));
    pane.shows("Implement this plan?");
    assert_lacks(&stable.world.ok(&["approve", &second, "-m", "Go gently."]), "press Esc");
    assert_lacks(&pane.screen(), "Implement this plan?");
    stable.model.receives("Implement the plan.\n\nGo gently.");
    stable.session(
        "app",
        json!({"permission_mode": "on-request", "plans": [{"status": "rejected"}, {"status": "approved"}]}),
    );
}

#[test]
#[ignore = "runs the real agents"]
fn a_plans_dialog_that_cannot_be_closed_has_a_card_and_the_status_follows_it() {
    let stable = Stable::new(&["app"]);
    let pane = stable.codex_planning("app", [say("<proposed_plan>\n# First\n\n1. Do it.\n</proposed_plan>")]);
    let plan = stable.decision(json!({"kind": "plan"}));
    pane.shows("Implement this plan?");
    stable.tmux.run(&["select-pane", "-d", "-t", &pane.id]);
    assert_has(&stable.world.ok(&["reject", &plan, "-m", "Not yet."]), "press Esc");
    stable.session("app", json!({"state": "idle", "plans": [{"status": "rejected"}]}));
    stable.listed("inbox", "decisions", &json!({"kind": "plan_dialog"}));

    stable.tmux.run(&["select-pane", "-e", "-t", &pane.id]);
    pane.press("Enter");
    stable.session("app", json!({"plans": [{"status": "approved"}]}));
    assert_lacks(&stable.world.ok(&["inbox", "--json"]), "plan_dialog");
}

#[test]
#[ignore = "runs the real agents"]
fn a_question_that_does_not_block_and_messages_reach_a_busy_or_idle_thread() {
    let stable = Stable::new(&["app"]);
    let aside = call(
        "request_user_input_async",
        json!({"questions": [{"title": "Which colour?", "options": ["Red", "Blue"]}]}),
    );
    stable.codex("app", &[], [aside, say("Painting.").held()]);
    stable.model.is_holding();
    let (id, model) = (stable.decision(json!({"kind": "question", "blocking": false})), &stable.model);
    assert_has(&stable.world.ok(&["send", "app", "!ls /tmp; $(id)"]), "Queued");
    assert_has(&stable.world.ok(&["answer", &id, "blue"]), "Queued");
    model.release();
    assert_has(&model.receives("send_user_message_question_reply>\n["), r#""answer":"Blue""#);
    model.receives("!ls /tmp; $(id)");

    stable.session("app", json!({"state": "idle"}));
    stable.world.ok(&["send", "app", &model.cue([say("Shall I ship it?")])]);
    stable.world.ok(&["approve", &stable.decision(json!({"summary": "Shall I ship it?"}))]);
    model.receives("Yes, go ahead.");
}

#[test]
#[ignore = "runs the real agents"]
fn a_subagents_approval_is_answered() {
    let stable = Stable::new(&["app"]);
    let task = json!({"task_name": "tidy", "message": stable.model.cue([escalated("touch ../sub")]), "fork_turns": "none"});
    stable.codex("app", &[], [call("collaboration.spawn_agent", task), say("It is at work.")]);
    stable.world.ok(&["approve", &stable.decision(json!({"summary": "touch ../sub", "subagent": "tidy"}))]);
    until("the command", || stable.world.home.join("src/sub").exists(), |ran| *ran);
}

#[test]
#[ignore = "runs the real agents"]
fn the_dashboard_answers_again_after_the_daemon_is_killed() {
    let stable = Stable::new(&["app", "later"]);
    let board = stable.tmux.open(&stable.world.home, &[OSTLER]);
    let pane = stable.codex("app", &[], [escalated("touch ../one")]);
    board.shows("$ touch ../one");
    let socket =
        stable.world.home.join(".codex/app-server-control/app-server-control.sock").canonicalize().unwrap();
    [pane.pid, stable.daemon().unwrap()].into_iter().for_each(|pid| signal(pid, Signal::KILL));
    board.shows("No sessions are running");
    stable.codex("later", &[], [escalated("touch ../two")]);
    board.shows("$ touch ../two");
    board.insist("y", || stable.has("two"));
    assert!(!stable.world.home.join("src/one").exists());
    let _ = std::fs::remove_file(socket);
}
