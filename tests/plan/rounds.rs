//! Tests of review rounds and the warnings about them.

use serde_json::json;

use super::{FILE, SUBMIT_PLAN, approved, planned, round};
use crate::support::dashboard::TestDashboard;
use crate::support::hook::Dialog;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

const CLEAN: &str = "ostler checkpoint review code --findings 0";

#[test]
fn a_report_and_its_reviewer_are_one_round_and_the_timeline_has_their_words() {
    let (env, mut session) = planned();
    [5, 2, 0].into_iter().for_each(|findings| round(&mut session, "plan", findings));
    let listed = |round, verdict, findings| json!({"of": "plan", "round": round, "verdict": verdict, "findings": findings, "own_word": false});
    assert_json_includes(
        &env.only()["reviews"],
        json!([listed(1, "findings", 5), listed(2, "findings", 2), listed(3, "clean", 0)]),
    );
    let timeline = TestDashboard::open(&env, 100, 40).press("l").text();
    assert_has(&timeline, "Round 3 of plan review: clean (5 → 2 → 0)");
    assert_has(&timeline, "│ My words.");
}

#[test]
fn the_agents_word_is_marked_and_never_outweighs_its_reviewers() {
    let (env, mut session) = approved();
    session.review("Review it", "Verdict: needs changes").unwrap();
    session.shell(CLEAN, "").unwrap();
    session.review("Review it", "Hard to say.").unwrap();
    session.edit("a.rs").unwrap();
    session.shell(CLEAN, "").unwrap();
    let wanted =
        json!([{"verdict": "findings"}, {"verdict": "unknown"}, {"verdict": "clean", "own_word": true}]);
    assert_json_includes(&env.only()["reviews"], wanted);
}

#[test]
fn a_plan_by_any_name_keeps_its_rounds() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.write("DESIGN.md", "# Design").unwrap();
    round(&mut session, "plan", 1);
    session.write("DESIGN.md", "# Better design").unwrap();
    round(&mut session, "plan", 0);
    let _dialog = Dialog::open(&env, &mut session, "ostler checkpoint plan DESIGN.md");
    assert_eq!(env.json(&["inbox"])["decisions"][0]["review"], "reviewed clean after 2 rounds");
}

#[test]
fn the_card_says_how_the_plan_was_reviewed() {
    let (env, mut session) = planned();
    round(&mut session, "plan", 2);
    let _dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    assert_has(&TestDashboard::open(&env, 100, 24).text(), "version 1 · 2 findings still open after 1 round");
    env.write(FILE, "# Changed by a script");
    assert_has(&TestDashboard::open(&env, 100, 24).text(), "changed since its last review");
}

#[test]
fn a_loop_that_brings_the_count_no_lower_is_warned_of() {
    for (counts, is_stuck) in [([3, 2, 3], true), ([3, 4, 2], false), ([3, 0, 3], false)] {
        let (env, mut session) = approved();
        counts.into_iter().for_each(|findings| round(&mut session, "code", findings));
        assert_eq!(
            TestDashboard::open(&env, 80, 24).text().contains("▲ the code review is not converging"),
            is_stuck,
            "{counts:?}"
        );
    }
}

#[test]
fn a_pull_request_with_no_clean_review_is_warned_of_unless_leave_was_given() {
    for (steps, why) in [
        ("", "never reviewed"),
        ("1", "had findings"),
        ("0e", "edited after"),
        ("w", "no reviewer"),
        ("10", ""),
        ("s", ""),
    ] {
        let (env, mut session) = approved();
        for step in steps.chars() {
            match step {
                'e' => session.edit("a.rs").unwrap(),
                'w' => session.shell(CLEAN, "").unwrap(),
                's' => drop(
                    Dialog::open(&env, &mut session, "ostler checkpoint skip-review --because typo")
                        .allowed_by("user_temporary", &env, &mut session),
                ),
                digit => round(&mut session, "code", digit.to_digit(10).unwrap()),
            }
        }
        session.shell("gh pr create", "https://example.com/o/r/pull/1").unwrap();
        let warnings = env.only()["warnings"].to_string();
        if why.is_empty() { assert_lacks(&warnings, "review") } else { assert_has(&warnings, why) }
    }
}

#[test]
fn reviewers_that_ran_together_may_be_reported_one_by_one() {
    let (env, mut session) = approved();
    for call in session
        .calls([("Agent", json!({"description": "Review A"})), ("Agent", json!({"description": "Review B"}))])
        .unwrap()
    {
        session
            .result(&call, "[A notice]\n\nMine.\nagentId: a", json!({"content": [{"text": "Mine."}]}))
            .unwrap();
    }
    session.shell(&CLEAN.replace('0', "3"), "").unwrap();
    session.shell(CLEAN, "").unwrap();
    assert_json_includes(&env.only()["reviews"], json!([{"findings": 3, "reviewers": 2}]));
    assert_lacks(&env.ok(&["show", "app"]), "A notice");
}

#[test]
fn leave_to_skip_the_plans_review_does_not_cover_the_codes() {
    let (env, mut session) = planned();
    Dialog::open(&env, &mut session, "ostler checkpoint skip-review --because short").allowed_by(
        "user_temporary",
        &env,
        &mut session,
    );
    session.edit("a.rs").unwrap();
    session.shell("gh pr create", "https://example.com/o/r/pull/1").unwrap();
    assert_has(&env.only()["warnings"].to_string(), "never reviewed");
}

#[test]
fn another_reviewer_does_not_clear_findings_that_nothing_has_addressed() {
    for (between, next, wanted) in [
        ("", "Style review", "findings"),
        ("", "Security re-review, round 2", "clean"),
        ("edit", "Style review", "clean"),
        ("ruling", "Style review", "clean"),
        ("reports", "Style review", "clean"),
    ] {
        let (env, mut session) = approved();
        session.review("Security review", "## Critical\n1. SQL injection").unwrap();
        match between {
            "edit" => session.edit("a.rs").unwrap(),
            "ruling" => drop(
                Dialog::open(
                    &env,
                    &mut session,
                    "ostler checkpoint dispute --finding SQL --because constant",
                )
                .allowed_by("user_temporary", &env, &mut session),
            ),
            "reports" => session.shell(&CLEAN.replace('0', "1"), "").unwrap(),
            _ => {}
        }
        session.review(next, "No findings.").unwrap();
        if between == "reports" {
            session.shell(CLEAN, "").unwrap();
        }
        assert_eq!(env.only()["reviews"][1]["verdict"], wanted, "{between}, {next}");
    }
}
