//! Which pull request belongs to a branch, and what is read of it.

use serde_json::{Value, json};

use super::{Scene, start_on_branch, thread};
use crate::support::assert_has;
use crate::support::github::{REPOSITORY, check_run};
use crate::support::test_env::assert_json_includes;

#[test]
#[ignore = "needs gh"]
fn pr_prints_the_checks_the_end_of_a_failed_log_and_the_comments() {
    let other = json!({"__typename": "StatusContext", "context": "deploy", "state": "PENDING"});
    let checks = [check_run("test", 20, Some("CANCELLED")), check_run("lint", 21, Some("SKIPPED")), other];
    let scene = Scene::with_pull(json!({
        "checks": [checks[0], checks[1], checks[2], check_run("test", 22, Some("FAILURE"))],
        "reviewThreads": [thread("a", 4, "Rename this."), {"id": "b", "isResolved": true}],
    }));
    let noise = "2026-01-01T00:00:00.1Z compiling\n".repeat(100_000);
    let end = "2026-01-01T00:00:01.1Z \x1b[31mboom\x1b[0m\n##[error]exit 1\nPost job cleanup.\n";
    scene.github.state().logs.insert(22, noise + end);
    assert_json_includes(
        &scene.pr(),
        json!({
            "number": 7, "url": "https://github.com/acme/widget/pull/7", "state": "open", "unresolved": 1,
            "checks": [
                {"name": "test", "status": "failed", "log": "compiling\n".repeat(38) + "boom\n##[error]exit 1"},
                {"name": "deploy", "status": "pending"},
                {"name": "lint", "status": "skipped"},
            ],
        }),
    );
    let printed = scene.env.ok(&["pr", "fix"]);
    for part in ["1 check failed: test", "src/lib.rs:4", "reviewer: Rename this.", "│ boom"] {
        assert_has(&printed, part);
    }
    assert_eq!(scene.github.count("/logs"), 1, "a log is fetched once");
}

#[test]
#[ignore = "needs gh"]
fn checks_and_threads_past_the_first_hundred_count() {
    let check =
        |job| check_run(&format!("job {job}"), job, Some(if job == 230 { "TIMED_OUT" } else { "SUCCESS" }));
    let threads = (1..=150).map(|line| match line {
        150 => thread("last", line, "Still wrong."),
        _ => json!({"id": line.to_string(), "isResolved": true}),
    });
    let scene = Scene::with_pull(
        json!({"checks": Value::from_iter((1..=230).map(check)), "reviewThreads": Value::from_iter(threads)}),
    );
    let pull = scene.pr();
    assert_eq!(pull["checks"].as_array().unwrap().len(), 230);
    assert_json_includes(&pull, json!({"status": "failed", "unresolved": 1, "threads": [{"line": 150}]}));
}

#[test]
#[ignore = "needs gh"]
fn strangers_branches_of_the_same_name_are_passed_over() {
    let scene = Scene::new();
    for number in 10..20 {
        scene
            .github
            .set_pull(number, json!({"headRefName": "fix", "headRepositoryOwner": {"login": "stranger"}}));
    }
    assert_has(&scene.env.refused(&["pr", "fix"]), "the branch fix has no pull request");
    scene.github.set_pull(7, json!({"headRefName": "fix", "isDraft": true}));
    assert_json_includes(&scene.pr(), json!({"number": 7, "state": "draft"}));
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_from_the_users_fork_is_found_with_or_without_a_remote_for_its_parent() {
    let scene = Scene::with_pull(json!({"headRepositoryOwner": {"login": "Me"}}));
    scene.github.set_pull(8, json!({"headRefName": "fix"}));
    scene
        .github
        .set_repository("me/widget", json!({"parent": {"name": "widget", "owner": {"login": "acme"}}}));
    scene.env.git(&scene.repository, &["remote", "remove", "origin"]);
    scene.github.add_remote(&scene.env, &scene.repository, "origin", "me/widget");
    scene.env.git(&scene.worktree, &["push", "-q", "origin", "fix"]);
    assert_eq!(scene.pr()["number"], 7);
    scene.github.add_remote(&scene.env, &scene.repository, "upstream", REPOSITORY);
    assert_eq!(scene.pr()["number"], 7);
}

#[test]
#[ignore = "needs gh"]
fn an_old_merge_does_not_count_for_new_work_under_the_same_name() {
    let scene = Scene::with_pull(json!({"state": "MERGED", "closedAt": "2020-02-02T00:00:00Z"}));
    assert_eq!(scene.pr()["state"], "merged", "the branch is at the merged commit");
    scene.env.commit(&scene.worktree, "More work");
    assert_has(&scene.env.refused(&["pr", "fix"]), "has no pull request");
    scene.github.set_pull(7, json!({"headRefOid": "1".repeat(40)}));
    assert_has(&scene.env.refused(&["pr", "fix"]), "has no pull request");
    scene.github.set_pull(7, json!({"closedAt": "2999-01-01T00:00:00Z"}));
    assert_eq!(scene.pr()["state"], "merged", "somebody else pushed to the branch before its merge");
}

#[test]
#[ignore = "needs gh"]
fn the_default_branch_is_not_asked_about_and_a_branch_may_be_called_by_a_number() {
    let scene = Scene::with_pull(json!({"headRefName": "main"}));
    let _on_main = scene.env.claude_in(&scene.repository, "trunk");
    assert_has(&scene.env.refused(&["pr", "trunk"]), "the branch main has no pull request");
    assert_eq!(scene.rounds(), 0);
    let _numbered = start_on_branch(&scene.env, "7");
    scene.github.set_pull(9, json!({"headRefName": "7"}));
    assert_eq!(scene.env.json(&["pr", "7"])["number"], 9);
}

#[test]
#[ignore = "needs gh"]
fn a_commit_after_the_merge_does_not_make_the_sessions_pull_request_open_again() {
    let mut scene = Scene::with_pull(json!({"state": "MERGED", "closedAt": "2020-02-02T00:00:00Z"}));
    scene.session.prompt("Open it.").unwrap();
    scene.session.shell("gh pr create --fill", "https://github.com/acme/widget/pull/7").unwrap();
    scene.session.finish("It is open.").unwrap();
    scene.env.commit(&scene.worktree, "Too late");
    assert_eq!(scene.pr()["state"], "merged");
    assert_eq!(scene.env.json(&["sessions"])["sessions"][0]["label"], "merged");
}
