//! Tests of answering the requests of the real Codex.

use rustix::process::Signal;
use serde_json::json;

use crate::support::model::{call, say};
use crate::support::real::{RealAgents, escalated};
use crate::support::test_env::{OSTLER, signal};
use crate::support::{assert_has, assert_lacks, until};

#[test]
#[ignore = "runs the real agents"]
fn commands_and_patches_are_allowed_refused_and_allowed_always() {
    let agents = RealAgents::new(&["app"]);
    let (env, outside) = (&agents.env, agents.env.home.join("src"));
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
    let pane = agents.codex("app", &[], replies);
    let first = agents.decision(json!({"kind": "permission", "summary": "touch ../one"}));
    env.ok(&["approve", &first]);
    assert_has(&env.refused(&["approve", &first]), "already been answered");

    env.ok(&["reject", &agents.decision(json!({"summary": "touch ../two"})), "-m", "Not out there."]);
    agents.model.receives("Not out there.");

    let third = agents.decision(json!({"summary": "create notes.txt"}));
    assert_has(&env.ok(&["inbox"]), "+a note");
    env.ok(&["approve", &third]);
    env.ok(&["approve", &agents.decision(json!({"summary": "touch ../three"})), "--always"]);

    let last = agents.decision(json!({"summary": "touch ../four"}));
    pane.shows("Would you like to run");
    pane.press_until("y", || agents.has("four"));
    assert_has(&env.refused(&["reject", &last]), "answered in the agent's terminal");
    agents.decision(json!({"kind": "turn", "summary": "All done."}));
    assert_eq!(
        ["one", "two", "three", "app/.codex/notes.txt"].map(|name| outside.join(name).exists()),
        [true, false, true, true]
    );
}

#[test]
#[ignore = "runs the real agents"]
fn a_blocking_question_is_answered_and_a_plan_sent_back_and_approved() {
    let agents = RealAgents::new(&["app"]);
    let options = json!([{"label": "SQLite", "description": "A file."}, {"label": "Postgres", "description": "A server."}]);
    let question = json!({"questions": [{"id": "store", "header": "Store", "question": "Which store?", "options": options}]});
    let plan = |title: &str| say(&format!("<proposed_plan>\n# {title}\n\n1. Do it.\n</proposed_plan>"));
    let pane =
        agents.codex_planning("app", [call("request_user_input", question), plan("First"), plan("Second")]);
    agents.env.ok(&[
        "answer",
        &agents.decision(json!({"kind": "question", "summary": "Which store?"})),
        "postgres",
    ]);
    agents.model.receives(r#"{"store":{"answers":["Postgres"]}}"#);

    agents.env.ok(&[
        "reject",
        &agents.decision(json!({"kind": "plan", "summary": "First"})),
        "-m",
        "Add a test.",
    ]);
    agents.model.receives("Add a test.");
    let second = agents.decision(json!({"summary": "Second"}));
    pane.shows("Implement this plan?");
    assert_lacks(&agents.env.ok(&["approve", &second, "-m", "Go gently."]), "press Esc");
    assert_lacks(&pane.screen(), "Implement this plan?");
    agents.model.receives("Implement the plan.\n\nGo gently.");
    agents.session(
        "app",
        json!({"permission_mode": "on-request", "plans": [{"status": "rejected"}, {"status": "approved"}]}),
    );
}

#[test]
#[ignore = "runs the real agents"]
fn a_plans_dialog_that_cannot_be_closed_has_a_card_and_the_status_follows_it() {
    let agents = RealAgents::new(&["app"]);
    let pane = agents.codex_planning("app", [say("<proposed_plan>\n# First\n\n1. Do it.\n</proposed_plan>")]);
    let plan = agents.decision(json!({"kind": "plan"}));
    pane.shows("Implement this plan?");
    agents.tmux.run(&["select-pane", "-d", "-t", &pane.id]);
    assert_has(&agents.env.ok(&["reject", &plan, "-m", "Not yet."]), "press Esc");
    agents.session("app", json!({"state": "idle", "plans": [{"status": "rejected"}]}));
    agents.listed("inbox", "decisions", &json!({"kind": "plan_dialog"}));

    agents.tmux.run(&["select-pane", "-e", "-t", &pane.id]);
    pane.press("Enter");
    agents.session("app", json!({"plans": [{"status": "approved"}]}));
    assert_lacks(&agents.env.ok(&["inbox", "--json"]), "plan_dialog");
}

#[test]
#[ignore = "runs the real agents"]
fn a_question_that_does_not_block_and_messages_reach_a_busy_or_idle_thread() {
    let agents = RealAgents::new(&["app"]);
    let aside = call(
        "request_user_input_async",
        json!({"questions": [{"title": "Which colour?", "options": ["Red", "Blue"]}]}),
    );
    agents.codex("app", &[], [aside, say("Painting.").held()]);
    agents.model.wait_until_holding();
    let (id, model) = (agents.decision(json!({"kind": "question", "blocking": false})), &agents.model);
    assert_has(&agents.env.ok(&["send", "app", "!ls /tmp; $(id)"]), "Queued");
    assert_has(&agents.env.ok(&["answer", &id, "blue"]), "Queued");
    model.release();
    assert_has(&model.receives("send_user_message_question_reply>\n["), r#""answer":"Blue""#);
    model.receives("!ls /tmp; $(id)");

    agents.session("app", json!({"state": "idle"}));
    agents.env.ok(&["send", "app", &model.cue([say("Shall I ship it?")])]);
    agents.env.ok(&["approve", &agents.decision(json!({"summary": "Shall I ship it?"}))]);
    model.receives("Yes, go ahead.");
}

#[test]
#[ignore = "runs the real agents"]
fn a_subagents_approval_is_answered() {
    let agents = RealAgents::new(&["app"]);
    let task = json!({"task_name": "tidy", "message": agents.model.cue([escalated("touch ../sub")]), "fork_turns": "none"});
    agents.codex("app", &[], [call("collaboration.spawn_agent", task), say("It is at work.")]);
    agents.env.ok(&["approve", &agents.decision(json!({"summary": "touch ../sub", "subagent": "tidy"}))]);
    until("the command", || agents.env.home.join("src/sub").exists(), |ran| *ran);
}

#[test]
#[ignore = "runs the real agents"]
fn the_dashboard_answers_again_after_the_daemon_is_killed() {
    let agents = RealAgents::new(&["app", "later"]);
    let dashboard = agents.tmux.open(&agents.env.home, &[OSTLER]);
    let pane = agents.codex("app", &[], [escalated("touch ../one")]);
    dashboard.shows("$ touch ../one");
    let socket =
        agents.env.home.join(".codex/app-server-control/app-server-control.sock").canonicalize().unwrap();
    [pane.pid, agents.daemon().unwrap()].into_iter().for_each(|pid| signal(pid, Signal::KILL));
    dashboard.shows("No sessions are running");
    agents.codex("later", &[], [escalated("touch ../two")]);
    dashboard.shows("$ touch ../two");
    dashboard.press_until("y", || agents.has("two"));
    assert!(!agents.env.home.join("src/one").exists());
    let _ = std::fs::remove_file(socket);
}
