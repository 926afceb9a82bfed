//! Tests of reading plans, reviews and phases from transcripts.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};

fn track(env: &TestEnv) -> String {
    let session = env.only();
    let steps = session["track"].as_array().unwrap().iter().map(|step| step["standing"].as_str().unwrap());
    steps.collect::<Vec<_>>().join(" ")
}

fn reviewer(description: &str) -> (&'static str, Value) {
    ("Agent", json!({"description": description}))
}

#[test]
fn work_goes_from_plan_to_pull_request() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt_in("plan", "Add a cache").unwrap();
    assert_eq!(track(&env), "active ahead ahead ahead ahead ahead");
    session.review("Review the plan", "Verdict: approve").unwrap();
    let call = session.call("ExitPlanMode", json!({"plan": "# Cache"})).unwrap();
    assert_eq!(track(&env), "done done waiting ahead ahead ahead");
    session.result(&call, "Approved.", json!({})).unwrap();
    session.edit("cache.rs").unwrap();
    session.review("Review the diff", "I found 2 issues.").unwrap();
    assert_json_includes(&env.only(), json!({"phase": "code_review"}));
    session.edit("cache.rs").unwrap();
    assert_json_includes(&env.only(), json!({"phase": "implementing"}));
    session.review("Review it again", "It reads well.").unwrap();
    session.run("Bash", json!({"command": "gh pr create"}), "https://example.com/o/r/pull/7").unwrap();
    assert_eq!(track(&env), "done done done done done done");
    let reviews = json!([
        {"of": "plan", "round": 1, "verdict": "clean"},
        {"of": "code", "round": 1, "verdict": "findings"},
        {"of": "code", "round": 2, "verdict": "unknown"},
    ]);
    assert_json_includes(
        &env.only(),
        json!({"plans": [{"title": "Cache", "status": "approved"}], "reviews": reviews}),
    );

    session.edit("fix_ci.rs").unwrap();
    assert_json_includes(
        &env.only(),
        json!({"phase": "implementing", "pull_request": "https://example.com/o/r/pull/7"}),
    );
    session.append(json!({"gitBranch": "next"})).unwrap();
    session.edit("other.rs").unwrap();
    assert_eq!(track(&env), "skipped skipped skipped active ahead ahead");
}

#[test]
fn steps_that_were_passed_over_show_as_skipped() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Fix the typo").unwrap();
    session.edit("/tmp/probe.py").unwrap();
    assert_json_includes(&env.only(), json!({"phase": "exploring"}));
    session.edit("a.rs").unwrap();
    assert_eq!(track(&env), "skipped skipped skipped active ahead ahead");
}

#[test]
fn reviewers_launched_together_after_a_skill_are_one_round() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.run("Skill", json!({"skill": "code-review"}), "Launching.").unwrap();
    let calls = session
        .calls([reviewer("Review security"), reviewer("Review style"), reviewer("Find usages")])
        .unwrap();
    session.result(&calls[0], "No findings.", json!({})).unwrap();
    assert_json_includes(&env.only()["reviews"], json!([{"round": 1, "reviewers": 2, "verdict": "running"}]));
    session.result(&calls[1], "Some thoughts.", json!({})).unwrap();
    assert_json_includes(&env.only()["reviews"], json!([{"verdict": "unknown"}]));
}

#[test]
fn a_background_reviewer_reports_through_a_notification() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.delegate("Review the diff", "r1").unwrap();
    assert_json_includes(&env.only()["reviews"], json!([{"verdict": "running"}]));
    session.notify("r1", "Verdict: request changes").unwrap();
    assert_json_includes(&env.only()["reviews"], json!([{"verdict": "findings"}]));
}

#[test]
fn a_plan_file_and_a_question_put_a_plan_that_prose_only_answers() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (text, path) = ("# Split the parser\n\nIn **two**.", "src/a/PLAN.md");
    session.prompt("Plan it").unwrap();
    session.run("Write", json!({"file_path": env.write(path, text), "content": text}), "").unwrap();
    session.finish("The plan is written. Shall I go ahead?").unwrap();
    assert_json_includes(&env.only(), json!({"phase": "approval", "plans": [{"status": "pending"}]}));
    assert_has(&TestDashboard::open(&env, 160, 45).click(" Plan ").text(), "In two.");
    session.prompt("Fine by me").unwrap();
    assert_json_includes(&env.only()["plans"], json!([{"title": "Split the parser", "status": "answered"}]));
}

#[test]
fn a_plan_accepted_with_a_cleared_context_carries_its_reviews_over() {
    let env = TestEnv::new();
    let mut earlier = env.claude("a");
    earlier.prompt_in("plan", "Plan it").unwrap();
    earlier.review("Review the plan", "No findings.").unwrap();
    earlier.call("ExitPlanMode", json!({"plan": "# Cache"})).unwrap();
    std::fs::remove_file(&earlier.registry_path).unwrap();
    let footer = "If you need specific details from before exiting plan mode, read the full transcript at:";
    let prompt =
        format!("Implement the following plan:\n\n# Cache\n\n{footer} {}", earlier.transcript.display());
    env.claude_in(&env.folder("a"), "b").prompt(&prompt).unwrap();
    assert_eq!(track(&env), "done done done active ahead ahead");
    assert_json_includes(&env.only()["plans"], json!([{"title": "Cache", "status": "approved"}]));
}

#[test]
fn a_subagents_edits_are_its_parents_work() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.delegate("Port the parser", "s1").unwrap().edit("parser.rs").unwrap();
    assert_json_includes(&env.only(), json!({"phase": "implementing"}));
}

#[test]
fn a_codex_plan_waits_and_its_review_gives_a_verdict_as_data() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.prompt_in("plan", "Plan it").unwrap();
    session.item(json!({"type": "Plan", "text": "# Cache"})).unwrap();
    session.finish("").unwrap();
    assert_json_includes(
        &env.only(),
        json!({"state": "waiting", "waiting_for": "plan", "phase": "approval"}),
    );
    session.prompt("Implement the plan.").unwrap();
    session.edit("a.rs").unwrap();
    session.item(json!({"type": "EnteredReviewMode"})).unwrap();
    session
        .item(json!({"type": "ExitedReviewMode", "review_output": {"findings": [{"title": "A race"}]}}))
        .unwrap();
    assert_json_includes(
        &env.only(),
        json!({"plans": [{"status": "approved"}], "reviews": [{"of": "code", "verdict": "findings"}]}),
    );
}
