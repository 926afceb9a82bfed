//! Tests of the state, phase and context meter that ostler shows for the real agents.

use rustix::process::Signal;
use serde_json::json;

use crate::support::model::{call, fail, say};
use crate::support::real::{RealAgents, bash, escalated, proposing};
use crate::support::test_env::{OSTLER, assert_json_includes, signal};
use crate::support::{assert_has, until};

#[test]
#[ignore = "runs the real agents"]
fn five_real_sessions_show_their_state_phase_and_meter() {
    let agents = RealAgents::new(&["planner", "pusher", "busy", "asker", "outsider"]);
    let dashboard = agents.tmux.open(&agents.env.home, &[OSTLER]);
    dashboard.shows("No sessions are running");
    agents.claude("planner", &[], proposing("# Stream the input\n\n1. Read in chunks.\n"));
    agents.claude("pusher", &[], [bash("touch pushed")]);
    agents.claude("busy", &[], [bash("git status").using(150_000), say("Late.").held()]);
    agents.claude("asker", &[], [say("Two tests are flaky. Fix or delete them?")]);
    agents.codex("outsider", &[], [escalated("touch ../out").using(100_000)]);

    let context = json!({"used": 84_000, "window": 200_000, "compacts_at": 167_000, "percent": 42});
    let plans = json!([{"title": "Stream the input", "status": "pending"}]);
    agents.session("planner", json!({"state": "waiting", "waiting_for": "plan", "phase": "approval", "context": context, "plans": plans}));
    agents.session("pusher", json!({"state": "waiting", "waiting_for": "permission", "phase": "exploring", "activity": "touch pushed", "branch": "main"}));
    agents.model.wait_until_holding();
    agents.session("busy", json!({"state": "working", "phase": "exploring", "context": {"percent": 75}}));
    agents.session(
        "asker",
        json!({"state": "idle", "needs_you": true, "model": "claude-opus-4-6", "context": {"used": 1000}}),
    );
    let context = json!({"used": 100_000, "window_known": true});
    agents.session(
        "outsider",
        json!({"agent": "codex", "state": "waiting", "activity": "touch ../out", "context": context}),
    );

    for text in [
        "5 need you",
        "About to compact",
        "compacts soon ~75%",
        "~42%",
        "touch ../out",
        "Fix or delete them?",
    ] {
        dashboard.shows(text);
    }
    assert_eq!(agents.env.ok(&["status"]), "5 need you · 1 working · 1 near compaction\n");
}

#[test]
#[ignore = "runs the real agents"]
fn claude_is_followed_through_escape_failure_clear_and_death() {
    let agents = RealAgents::new(&["app"]);
    let pane = agents.claude("app", &[], [say("Hello.").using(50_000)]);
    let first = agents.session("app", json!({"state": "idle", "context": {"used": 50_000}}));

    pane.enter(&agents.model.cue([fail(400)]));
    assert_has(
        agents.session("app", json!({"state": "failed"}))["activity"].as_str().unwrap(),
        "Out of order",
    );

    pane.enter("/clear");
    let cleared = agents.session("app", json!({"state": "idle", "context": {"used": null}}));
    assert_ne!(cleared["id"], first["id"]);

    pane.enter(&agents.model.cue([say("Too late.").held()]));
    agents.model.wait_until_holding();
    agents.session("app", json!({"state": "working"}));
    pane.press("Escape");
    agents.session("app", json!({"state": "idle", "needs_you": false}));

    signal(pane.pid, Signal::KILL);
    until("an empty list", || agents.env.snapshot().sessions, Vec::is_empty);
    let id = first["id"].as_str().unwrap();
    assert_json_includes(&agents.env.json(&["show", id]), json!({"state": "ended"}));
    agents.tmux.open(&agents.env.folder("app"), &["claude", "--resume", id]);
    agents.session("app", json!({"id": id, "context": {"used": 50_000}}));
}

#[test]
#[ignore = "runs the real agents"]
fn a_background_reviewer_keeps_its_parent_working_and_gives_the_verdict() {
    let agents = RealAgents::new(&["app"]);
    let prompt = agents.model.cue([say("Verdict: approve").held()]);
    let launch = call(
        "Agent",
        json!({"description": "Review the diff", "prompt": prompt, "subagent_type": "general-purpose"}),
    );
    let pane = agents.claude("app", &[], [launch, say("A reviewer is reading.")]);
    pane.shows("A reviewer is reading.");
    agents.model.wait_until_holding();
    let round = |verdict: &str| json!([{"of": "code", "round": 1, "verdict": verdict}]);
    agents.session(
        "app",
        json!({"state": "working", "subagents": ["Review the diff"], "reviews": round("running")}),
    );
    assert!(!agents.model.has_received("Verdict: approve"));
    agents.model.release();
    agents.model.receives("Verdict: approve");
    agents.session("app", json!({"state": "idle", "phase": "code_review", "reviews": round("clean")}));
}

#[test]
#[ignore = "runs the real agents"]
fn embedded_codex_shows_its_quota_and_goes_when_killed() {
    let agents = RealAgents::new(&["app"]);
    let reply = say("Hello.")
        .using(60_000)
        .header("x-codex-primary-used-percent", 41)
        .header("x-codex-primary-window-minutes", 300)
        .header("x-codex-primary-reset-at", chrono::Utc::now().timestamp() + 3600);
    let pane = agents.codex("app", &["--no-daemon"], [reply]);
    let process = json!({"host": "terminal", "pid": pane.pid});
    agents.session(
        "app",
        json!({"state": "idle", "activity": "Hello.", "context": {"used": 60_000}, "process": process}),
    );
    assert_json_includes(
        &agents.env.json(&["sessions"])["quotas"],
        json!([{"windows": [{"minutes": 300, "used_percent": 41.0}]}]),
    );
    signal(pane.pid, Signal::KILL);
    until("an empty list", || agents.env.snapshot().sessions, Vec::is_empty);
}

#[test]
#[ignore = "runs the real agents"]
fn a_codex_plan_accepted_with_a_cleared_context_is_approved_in_the_new_thread() {
    let agents = RealAgents::new(&["app"]);
    let pane = agents.codex_planning(
        "app",
        [say("<proposed_plan>\n# Add a cache\n\n1. Store results.\n</proposed_plan>")],
    );
    let planner =
        agents.session("app", json!({"state": "waiting", "waiting_for": "plan", "activity": "Add a cache"}));
    pane.shows("clear context");
    pane.press("2");
    agents.session(
        "app",
        json!({"phase": "implementing", "plans": [{"title": "Add a cache", "status": "approved"}]}),
    );
    assert_eq!(agents.env.snapshot().needing_user(), 0);
    let shown = agents.env.json(&["show", planner["id"].as_str().unwrap()]);
    assert_json_includes(&shown["plans"], json!([{"status": "approved"}]));
}
