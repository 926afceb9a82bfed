//! Tests of locking an approved plan and detecting drift from it.

use ostler::domain::identity::digest;
use serde_json::json;

use super::{FILE, PLAN, SUBMIT_PLAN, approved, planned, round};
use crate::support::dashboard::TestDashboard;
use crate::support::hook::Dialog;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

fn status(env: &TestEnv) -> String {
    env.only()["plans"].as_array().unwrap().last().unwrap()["status"].as_str().unwrap().to_owned()
}

#[test]
fn an_approval_here_or_in_the_terminal_locks_the_text_and_another_hooks_does_not() {
    let locked = json!({"phase": "implementing", "plans": [{"status": "approved", "sha256": digest(PLAN)}]});
    assert_json_includes(&approved().0.only(), locked.clone());

    let (env, mut session) = planned();
    let dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    TestDashboard::open(&env, 100, 40).press("y");
    assert_has(&dialog.apply_hook_output(&env, &mut session), "The user approved the plan");
    assert_json_includes(&env.only(), locked);

    let (env, mut session) = planned();
    assert_has(
        &Dialog::open(&env, &mut session, SUBMIT_PLAN).allowed_by("hook", &env, &mut session),
        "has not answered",
    );
    assert_json_includes(&env.only()["plans"], json!([{"status": "pending", "sha256": null}]));
}

#[test]
fn a_file_that_changes_after_it_was_shown_is_not_approved() {
    let (env, mut session) = planned();
    let dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    let shown = env.json(&["inbox"])["decisions"][0]["id"].take();
    env.write(FILE, PLAN.replace("hour", "year"));
    assert_has(
        &env.refused(&["approve", shown.as_str().unwrap()]),
        "the plan has changed since it was shown",
    );
    assert_has(&dialog.allowed_by("user_temporary", &env, &mut session), "it is not approved");
    assert_eq!(status(&env), "abandoned");

    let dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    TestDashboard::open(&env, 100, 40).press("y");
    env.write(FILE, PLAN);
    assert_has(&dialog.apply_hook_output(&env, &mut session), "it is not approved");
}

#[test]
fn ticks_are_steps_done_and_any_other_change_is_drift() {
    let (env, mut session) = approved();
    session
        .write(
            "PLAN.md",
            &format!("\u{feff}{}", PLAN.replacen("[ ]", "[X]", 1).replace('\n', "\r\n").trim_end()),
        )
        .unwrap();
    assert_json_includes(&env.only(), json!({"steps": [1, 2], "plans": [{"status": "approved"}]}));
    assert_has(&TestDashboard::open(&env, 100, 24).text(), "1 of 2 done");
    env.write(FILE, PLAN.replace("hour", "year"));
    let wanted = json!([{"kind": "drift", "blocking": false, "answerable": true}]);
    assert_json_includes(&env.json(&["inbox"])["decisions"], wanted);
    assert_has(&env.ok(&["inbox"]), "+- [ ] Expire entries after one year.");
    std::fs::remove_file(env.home.join(FILE)).unwrap();
    assert_eq!(status(&env), "drifted");
}

#[test]
fn reviews_under_a_drifted_plan_stay_stale_and_only_the_user_locks_it_again() {
    let (mut env, mut session) = approved();
    let changed = PLAN.replace("hour", "year");
    session.write("PLAN.md", &changed).unwrap();
    round(&mut session, "code", 0);
    assert_json_includes(&env.only()["reviews"], json!([{"stale": true}]));
    let id = env.json(&["inbox"])["decisions"][0]["id"].take();
    env.set("CLAUDECODE", "1");
    assert_has(&env.refused(&["approve", id.as_str().unwrap()]), "only the user answers");
    env.set("CLAUDECODE", "");
    env.ok(&["approve", id.as_str().unwrap()]);
    round(&mut session, "code", 0);
    assert_json_includes(
        &env.only(),
        json!({"plans": [{"status": "approved", "sha256": digest(&changed)}], "reviews": [{"stale": true}, {"stale": false}]}),
    );
}

#[test]
fn the_agent_is_given_the_exact_text_to_restore() {
    let (env, _session) = approved();
    env.write(FILE, "Gone.");
    let mut dashboard = TestDashboard::open(&env, 100, 24);
    let sent = format!("{:?}", dashboard.press("n enter").requests);
    let copy = sent.split_once("Restore it from ").unwrap().1.split(',').next().unwrap();
    std::fs::copy(copy, env.home.join(FILE)).unwrap();
    assert_lacks(&dashboard.refresh().text(), "drift");
}

#[test]
fn an_approval_ends_with_the_pull_request_or_the_next_plan_and_with_nothing_less() {
    let (env, mut session) = approved();
    session.write("docs/test-plan.md", "# Other").unwrap();
    env.write(FILE, "Changed.");
    assert_eq!(status(&env), "drifted");
    round(&mut session, "code", 0);
    session.shell("gh pr create", "https://example.com/o/r/pull/1").unwrap();
    assert_eq!(status(&env), "drifted", "a pull request settles nothing");
    assert_has(&env.only()["warnings"].to_string(), "no clean review");
    env.ok(&["approve", env.json(&["inbox"])["decisions"][0]["id"].as_str().unwrap()]);
    env.write(FILE, "Changed after the pull request.");
    assert_eq!(status(&env), "approved");

    let (env, mut session) = approved();
    session.edit("a.rs").unwrap();
    round(&mut session, "code", 0);
    session.write("PLAN.md", "# Anew").unwrap();
    let dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    assert_json_includes(&env.json(&["inbox"])["decisions"], json!([{"kind": "plan", "summary": "Anew"}]));
    assert_json_includes(&env.only()["reviews"], json!([{"stale": true}]));
    TestDashboard::open(&env, 100, 40).press("n enter");
    dialog.apply_hook_output(&env, &mut session);
    assert_json_includes(&env.only()["plans"], json!([{"status": "drifted"}, {"status": "rejected"}]));
}

#[test]
fn a_plan_that_was_answered_in_prose_takes_one_key_to_lock() {
    for is_changed in [false, true] {
        let (env, mut session) = planned();
        session.finish("Shall I go ahead?").unwrap();
        session.ago = chrono::TimeDelta::seconds(i64::from(is_changed));
        session.prompt("Yes, do.").unwrap();
        assert_eq!(status(&env), "answered");
        let mut dashboard = TestDashboard::open(&env, 100, 30);
        if is_changed {
            assert_has(&dashboard.press("L").text(), "has changed since you answered");
            assert_has(&dashboard.click(" Plan ").text(), "Memory may grow.");
        } else {
            env.write(FILE, PLAN.replacen("[ ]", "[x]", 1));
            session.edit("PLAN.md").unwrap();
        }
        assert_has(&dashboard.press("L").text(), "Locked: Cache it");
        env.write(FILE, "Changed.");
        assert_eq!(status(&env), "drifted");
    }
}

#[test]
fn plan_modes_own_approval_is_locked_with_no_hook_until_the_next_plan() {
    let env = TestEnv::new();
    let (mut session, file) = (env.claude("app"), env.write(".claude/plans/fox.md", PLAN));
    let call = session.call("ExitPlanMode", json!({"plan": PLAN, "planFilePath": file})).unwrap();
    session.ago = chrono::TimeDelta::seconds(1);
    session.result(&call, "Approved.", json!({"plan": PLAN})).unwrap();
    env.write(&file, "Changed.");
    assert_eq!(status(&env), "drifted");
    assert!(!env.home.join(".local").exists());
    session.prompt_in("plan", "Now the next thing.").unwrap();
    assert_eq!(status(&env), "approved");
}

#[test]
fn a_long_approval_fits_the_hooks_limit_and_loses_no_word() {
    let (env, mut session) = planned();
    let dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    let mut dashboard = TestDashboard::open(&env, 100, 40);
    dashboard
        .press("enter c")
        .event(crossterm::event::Event::Paste(format!("{}The end.", "word ".repeat(3_000))));
    dashboard.press("enter y");
    let hook_output = dialog.apply_hook_output(&env, &mut session);
    assert!(hook_output.len() < 10_000);
    assert_has(
        &env.read(hook_output.split_once("all of them in ").unwrap().1.split(' ').next().unwrap()),
        "The end.",
    );
    assert_eq!(status(&env), "approved");
}
