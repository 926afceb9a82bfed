//! `merge` merges only what was shown, and only where it may.

use serde_json::json;

use super::Scene;
use crate::support::assert_has;
use crate::support::github::check_run;
use crate::support::test_env::assert_json_includes;

const MERGE: [&str; 3] = ["merge", "fix", "--yes"];

fn merges(scene: &Scene) -> usize {
    scene.github.state().data.merges.len()
}

#[test]
#[ignore = "needs gh"]
fn it_asks_first_and_merges_the_shown_commit_once_by_an_allowed_method() {
    let scene = Scene::with_pull(json!({"checks": [check_run("test", 1, Some("SUCCESS"))]}));
    scene
        .github
        .set_repository("acme/widget", json!({"squashMergeAllowed": false, "mergeCommitAllowed": false}));
    let asked = scene.env.run(&["merge", "fix"]);
    assert_has(&asked.out, "✓ 1 check passed");
    assert_has(&asked.err, "pass --yes");
    assert_has(&scene.env.refused(&["merge", "fix", "--yes", "--method", "squash"]), "use one of: rebase");
    assert_has(&scene.env.ok(&MERGE), "Merged #7 into main");
    assert_has(&scene.env.ok(&MERGE), "was merged already");
    let merges = json!(scene.github.state().data.merges);
    assert_json_includes(&merges, json!([{"mergeMethod": "REBASE", "expectedHeadOid": scene.head()}]));
}

#[test]
#[ignore = "needs gh"]
fn no_option_overrides_a_protection() {
    let scene = Scene::with_pull(json!({}));
    let usual = json!({"mergeStateStatus": "CLEAN", "mergeable": "MERGEABLE", "isDraft": false, "reviewDecision": null});
    for (fields, reason) in [
        (json!({"mergeStateStatus": "BLOCKED"}), "A protection of main is not satisfied"),
        (json!({"mergeStateStatus": "BEHIND"}), "brought up to date"),
        (json!({"mergeable": "CONFLICTING"}), "It conflicts with main"),
        (json!({"mergeable": "UNKNOWN"}), "still working out"),
        (json!({"reviewDecision": "REVIEW_REQUIRED"}), "needs an approving review"),
        (json!({"isDraft": true}), "It is a draft"),
        (json!({"state": "CLOSED"}), "closed without a merge"),
    ] {
        scene.github.set_pull(7, usual.clone());
        scene.github.set_pull(7, fields);
        assert_has(&scene.env.refused(&["merge", "fix", "--yes", "--anyway"]), reason);
    }
    assert_eq!(scene.github.count("mergePullRequest"), 0);
}

#[test]
#[ignore = "needs gh"]
fn a_failed_check_or_an_unpushed_commit_needs_more_than_a_yes_and_an_agent_may_not_merge() {
    let mut scene = Scene::with_pull(json!({"checks": [check_run("lint", 1, Some("FAILURE"))]}));
    scene.env.commit(&scene.worktree, "Not pushed");
    let refusal = scene.env.refused(&MERGE);
    assert_has(&refusal, "1 check failed: lint. The branch has commits that are not pushed");
    scene.env.set("CLAUDECODE", "1");
    assert_has(&scene.env.refused(&["merge", "fix", "--yes", "--anyway"]), "inside an agent's session");
    assert_eq!(merges(&scene), 0);
    scene.env.set("CLAUDECODE", "");
    assert_has(&scene.env.ok(&["merge", "fix", "--yes", "--anyway"]), "Merged #7");
}

#[test]
#[ignore = "needs gh"]
fn what_changes_after_the_checklist_was_shown_stops_the_merge() {
    let scene = Scene::with_pull(json!({}));
    let mut dashboard = scene.follow();
    for (change, reason) in [
        (json!({"headRefOid": "2".repeat(40)}), "to 22222222"),
        (json!({"baseRefName": "release"}), "Its base is now release"),
        (json!({"checks": [check_run("late", 1, Some("FAILURE"))]}), "1 check failed: late"),
    ] {
        dashboard.press("M");
        scene.github.set_pull(7, change);
        assert_has(&dashboard.press("2").text(), reason);
    }
    scene.github.state().data.before_merge = Some(json!({"headRefOid": "3".repeat(40)}));
    let screen = dashboard.press("M 2").text();
    // The versions of gh put different words before GitHub's message.
    assert_has(&screen, "#7 was not merged: gh failed: ");
    assert_has(&screen, "Head branch was modified");
    assert_eq!(merges(&scene), 0);
}

#[test]
#[ignore = "needs gh"]
fn a_merge_queue_is_not_called_a_merge() {
    let scene = Scene::with_pull(json!({"isMergeQueueEnabled": true}));
    assert_has(&scene.env.ok(&MERGE), "#7 is in the merge queue, and is not merged yet");
    assert_json_includes(&scene.pr(), json!({"state": "open", "status": "queued"}));
    assert_has(&scene.env.refused(&MERGE), "in the merge queue already");
}

#[test]
#[ignore = "needs gh"]
fn an_unpushed_commit_is_noticed_although_the_last_commit_was_made_on_github() {
    let scene = Scene::with_pull(json!({"headRefOid": "2".repeat(40)}));
    scene.env.commit(&scene.worktree, "Not pushed");
    assert_has(&scene.env.refused(&MERGE), "The branch has commits that are not pushed");
    assert_eq!(merges(&scene), 0);
}

#[test]
#[ignore = "needs gh"]
fn the_advice_after_a_merge_is_safe_to_paste_into_a_shell() {
    let scene = Scene::new();
    scene.env.git(&scene.worktree, &["switch", "-qc", "a;b"]);
    scene.github.set_pull(8, json!({"headRefName": "a;b"}));
    assert_has(&scene.env.ok(&MERGE), "`ostler clean 'a;b'`");
}
