//! Tests of the threads that the real Codex makes from another.

use serde_json::{Value, json};

use crate::support::model::{Reply, call, say};
use crate::support::real::RealAgents;
use crate::support::test_env::assert_json_includes;

/// With a quota in the reply's headers, Codex records its token counts more often.
fn costing(reply: Reply, tokens: u64) -> Reply {
    reply
        .using(tokens)
        .header("x-codex-primary-used-percent", 5)
        .header("x-codex-primary-window-minutes", 300)
}

#[test]
#[ignore = "runs the real agents"]
fn a_fork_keeps_its_plan_and_context_and_all_tokens_count_once() {
    let agents = RealAgents::new(&["app"]);
    let (env, model) = (&agents.env, &agents.model);
    let task = json!({"task_name": "tidy", "message": model.cue([costing(say("Tidied."), 7)])});
    let replies = [
        costing(say("<proposed_plan>\n# Add a cache\n\n1. Do it.\n</proposed_plan>"), 20_000),
        costing(call("collaboration.spawn_agent", task), 30_000),
        costing(say("Cached."), 40_000),
    ];
    let pane = agents.codex_planning("app", replies);
    env.ok(&["approve", &agents.decision(json!({"kind": "plan"}))]);
    let parent = agents.session("app", json!({"state": "idle", "activity": "Cached."}))["id"].take();
    // The first turn, which `codex_planning` makes, costs 1,000 tokens.
    let parents_spend = json!({"session": parent, "week": 91_007});
    agents.listed("usage", "spending", &parents_spend);

    pane.enter("/fork");
    pane.shows("Where should the forked");
    pane.press_until("Enter", || pane.screen().contains("Fork created"));
    let fork = crate::support::eventually("the fork", || {
        let sessions = env.json(&["sessions"])["sessions"].take();
        sessions.as_array().unwrap().iter().find(|one| one["id"] != parent).cloned().ok_or(sessions.clone())
    })["id"]
        .take();
    let plans = json!([{"title": "Add a cache", "status": "approved"}]);
    agents.session("app", json!({"id": fork, "plans": plans, "context": {"used": 40_000}}));

    pane.enter(&model.cue([costing(say("Forked."), 50_000)]));
    agents.session("app", json!({"id": fork, "state": "idle", "activity": "Forked.", "plans": plans}));
    let spending: Value = env.json(&["usage"])["spending"].take();
    assert_json_includes(&spending, json!([parents_spend, {"session": fork, "week": 50_000}]));
}
