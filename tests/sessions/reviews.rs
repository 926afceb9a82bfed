//! Tests of which reviews become rounds, and of which rounds satisfy a gate or raise a warning.

use ostler::agents::claude::fake::FakeSession;
use ostler::domain::review::review_summary::lack_of_review;
use serde_json::{Value, json};

use crate::support::test_env::{TestEnv, assert_json_includes};

const FINDINGS: &str = "## Issues\n\n1. The lock is dropped early.\n2. The error is lost.";

fn edited() -> (TestEnv, FakeSession) {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.prompt("Add a cache.").unwrap();
    session.edit("cache.rs").unwrap();
    (env, session)
}

fn asked(session: &mut FakeSession, reply: &str) {
    session.prompt("Can you review the changes?").unwrap();
    session.finish(reply).unwrap();
}

/// What `require_review` would refuse a pull request for.
fn lack(env: &TestEnv) -> Option<&'static str> {
    lack_of_review(env.snapshot().sessions[0].progress.as_ref().unwrap().current_reviews(), &[])
}

fn open_pull_request(session: &mut FakeSession) {
    session.shell("gh pr create --fill", "https://example.com/o/r/pull/1").unwrap();
}

#[test]
fn a_review_asked_for_in_prose_is_a_round_on_the_agents_own_word() {
    let (env, mut session) = edited();
    asked(&mut session, "Which branch do you mean?");
    assert_eq!(env.only()["reviews"], json!([]));
    asked(&mut session, FINDINGS);
    asked(&mut session, "Verdict: approve");
    let rounds = json!([
        {"verdict": "findings", "findings": 2, "own_word": true},
        {"verdict": "clean", "own_word": true},
    ]);
    assert_json_includes(&env.only()["reviews"], rounds);
    assert_eq!(lack(&env), Some("no reviewer ran in the last round"));
}

#[test]
fn a_review_goes_on_once_the_user_has_said_what_to_review() {
    for request in ["/review", "Review a pull request for me."] {
        let (env, mut session) = edited();
        session.prompt(request).unwrap();
        session.finish("Which pull request should I read?").unwrap();
        session.prompt("12").unwrap();
        session.finish(FINDINGS).unwrap();
        assert_json_includes(&env.only()["reviews"], json!([{"findings": 2}]));
    }
}

#[test]
fn findings_that_the_agent_fixes_in_the_same_turn_still_count() {
    let (env, mut session) = edited();
    session.prompt("Review the diff and fix what you find.").unwrap();
    session.say(FINDINGS).unwrap();
    session.edit("cache.rs").unwrap();
    session.finish("No issues.").unwrap();
    assert_json_includes(&env.only(), json!({"phase": "implementing", "reviews": [{"findings": 2}]}));
}

#[test]
fn a_reviewer_takes_over_a_request_in_prose() {
    let (env, mut session) = edited();
    session.prompt("Please review the diff.").unwrap();
    session.review("Review the diff", "No findings.").unwrap();
    session.finish(FINDINGS).unwrap();
    assert_json_includes(&env.only()["reviews"], json!([{"verdict": "clean", "own_word": false}]));
}

#[test]
fn only_an_outright_verdict_satisfies_the_gate_and_only_findings_undo_it() {
    let (env, mut session) = edited();
    session.review("Review the diff", "I found no actionable issues.").unwrap();
    assert_json_includes(&env.only()["reviews"], json!([{"verdict": "clean", "inferred": true}]));
    assert_eq!(lack(&env), Some("the last reviewer did not state a verdict outright"));
    session.review("Review the diff", "Verdict: approve").unwrap();
    asked(&mut session, "No findings.");
    assert_eq!(lack(&env), None);
    asked(&mut session, FINDINGS);
    asked(&mut session, "No findings.");
    assert!(lack(&env).is_some());

    session.review("Review the diff", "Verdict: approve").unwrap();
    asked(&mut session, "No findings.");
    session.edit("cache.rs").unwrap();
    asked(&mut session, "No findings.");
    assert!(lack(&env).is_some());
}

#[test]
fn a_report_of_no_findings_outweighs_only_minor_ones() {
    for (report, verdict) in [("### Nits\n- A long line", "clean"), (FINDINGS, "findings")] {
        let (env, mut session) = edited();
        session.review("Review the diff", report).unwrap();
        assert_eq!(lack(&env), Some("the last round had findings"));
        session.shell("ostler checkpoint review code --findings 0", "").unwrap();
        assert_json_includes(&env.only()["reviews"], json!([{"verdict": verdict}]));
    }
}

#[test]
fn a_skill_that_answers_comments_is_no_round() {
    let (env, mut session) = edited();
    session.run("Skill", json!({"skill": "pr-review"}), "Launching").unwrap();
    let text = "# PR review\n\nFetch the open review threads, and answer each.";
    session.append(json!({"type": "user", "isMeta": true, "message": {"content": text}})).unwrap();
    let shown = env.json(&["show", "app"]);
    assert_eq!((&shown["reviews"], &shown["phase"]), (&json!([]), &json!("implementing")));
    assert!(shown["timeline"].as_array().unwrap().iter().all(|entry| entry["kind"] != "review"));
}

#[test]
fn a_review_after_a_subagent_has_implemented_is_of_code() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.prompt("Plan a cache, and build it.").unwrap();
    session.write("docs/plans/cache.md", "# Cache").unwrap();
    session.review("Review the steps", "No findings.").unwrap();
    session.run("Agent", json!({"description": "Implement task 1"}), "Done.").unwrap();
    session.review("Review task 1 against the plan", "No findings.").unwrap();
    assert_json_includes(&env.only()["reviews"], json!([{"of": "plan"}, {"of": "code"}]));
}

#[test]
fn a_missing_plan_or_review_is_a_warning_only_where_they_are_used() {
    let env = TestEnv::new();
    let repository = env.repository("app");
    let mut session = env.claude_in(&repository, "app");
    session.prompt("Add a cache.").unwrap();
    session.write("cache.rs", "fn cache() {}\n").unwrap();
    open_pull_request(&mut session);
    let expected = || {
        let checklist = env.json(&["evidence", "app"])["checklist"].take();
        [0, 3].map(|index| checklist[index]["expected"].clone())
    };
    assert_eq!(env.only()["warnings"], json!([]));
    assert_eq!(expected(), [Value::Bool(false), Value::Bool(false)]);

    env.configure(&format!("[projects.{repository:?}]\nrequire_plan = true\nrequire_review = true\n"));
    assert_eq!(
        env.only()["warnings"][0],
        "the pull request was opened with no clean review: it was never reviewed"
    );
    assert_eq!(expected(), [Value::Bool(true), Value::Bool(true)]);

    let (env, mut session) = edited();
    session.review("Review the diff", FINDINGS).unwrap();
    open_pull_request(&mut session);
    assert_eq!(env.only()["warnings"].as_array().unwrap().len(), 1);
}
