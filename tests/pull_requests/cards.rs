//! The cards of a pull request.

use ostler::demo::Demo;
use serde_json::{Value, json};

use super::{Scene, thread};
use crate::support::dashboard::TestDashboard;
use crate::support::github::check_run;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

#[test]
#[ignore = "needs gh"]
fn each_new_fact_raises_one_card() {
    let scene = Scene::with_pull(json!({}));
    let failed = |job| json!({"checks": [check_run("test", job, Some("FAILURE"))]});
    let threads =
        |ids: &[&str]| json!({"reviewThreads": Value::from_iter(ids.iter().map(|id| thread(id, 1, "No.")))});
    let reply = |by: &str| json!({"reviews": [{"id": by, "state": "COMMENTED", "author": {"login": by}}]});
    for (change, raised) in [
        (failed(1), Some("1 check failed on #7")),
        (json!({"title": "Renamed"}), None),
        (failed(2), Some("1 check failed on #7")),
        (threads(&["a", "b"]), Some("#7 has 2 unresolved comments")),
        (threads(&["a"]), None),
        (reply("me"), None),
        (reply("reviewer"), Some("#7 has 1 unresolved comment")),
        (json!({"mergeable": "CONFLICTING"}), Some("#7 conflicts with its base")),
        (json!({"mergeable": "UNKNOWN"}), None),
        (json!({"mergeable": "CONFLICTING"}), None),
        // The checks of a new commit have not started yet.
        (
            json!({"mergeable": "MERGEABLE", "checks": [], "reviewThreads": [], "headRefOid": "2".repeat(40)}),
            None,
        ),
        (json!({"checks": [check_run("test", 3, Some("SUCCESS"))]}), Some("#7 is ready to merge")),
        (json!({"state": "MERGED"}), Some("#7 is merged")),
    ] {
        scene.github.set_pull(7, change.clone());
        let cards = scene.cards();
        assert_eq!(
            Vec::from_iter(cards.iter().map(|card| &card["summary"])),
            Vec::from_iter(raised),
            "{change}"
        );
        for card in cards {
            scene.env.ok(&["dismiss", card["id"].as_str().unwrap()]);
        }
    }
}

#[test]
#[ignore = "needs gh"]
fn an_alert_has_no_text_from_github() {
    let mut scene = Scene::with_pull(json!({
        "title": "private title", "checks": [check_run("private name", 1, Some("FAILURE"))],
        "reviewThreads": [thread("a", 1, "private comment")],
    }));
    scene.github.state().logs.insert(1, "private log".to_owned());
    scene.session.prompt("Go on.").unwrap();
    let file = scene.env.home.join("alerts");
    let command = json!(["/bin/sh", "-c", "cat >>\"$0\"", file]);
    let table = scene.github.config_table(&scene.env);
    scene.env.configure(&format!("[alerts]\ncommand = {command}\n{table}watch = true"));
    let mut dashboard = TestDashboard::open(&scene.env, 80, 24);
    dashboard.later(2).later(40);
    let sent = scene.env.read("alerts") + &dashboard.escapes.concat();
    assert_has(&sent, "\"kind\":\"pull_request\"");
    assert_has(&sent, "#7");
    assert_lacks(&sent, "private");
}

#[test]
#[ignore = "needs gh"]
fn an_agent_whose_folder_has_left_the_branch_is_told_which_one_to_work_on() {
    let scene = Scene::with_pull(json!({"checks": [check_run("test", 1, Some("FAILURE"))]}));
    let inbox = || scene.env.ok(&["inbox"]);
    scene.pr();
    assert_lacks(&inbox(), "no longer on");
    scene.env.git(&scene.worktree, &["switch", "-qc", "other"]);
    assert_has(&inbox(), "This folder is no longer on the pull request's branch:\n\n    > fix\n");
    std::fs::remove_file(&scene.session.registry_path).unwrap();
    assert_has(&inbox(), "Go to that branch before you change anything");
}

#[test]
#[ignore = "needs gh"]
fn a_comments_line_follows_a_new_commit() {
    let scene = Scene::with_pull(json!({"reviewThreads": [thread("a", 4, "No.")]}));
    assert_eq!(scene.pr()["threads"][0]["line"], 4);
    scene.github.set_pull(7, json!({"headRefOid": "2".repeat(40), "reviewThreads": [thread("a", 9, "No.")]}));
    assert_eq!(scene.pr()["threads"][0]["line"], 9);
}

fn demo_at(name: &str, rows: u16) -> (Demo, TestDashboard) {
    let mut demo = Demo::create().unwrap();
    demo.add_more_sessions().unwrap();
    demo.add_pull_requests().unwrap();
    let mut dashboard = TestDashboard::unread(&demo.config(&TestEnv::new().config()), 80, rows);
    dashboard.refresh().press("/").type_in(name).press("enter g").later(1);
    (demo, dashboard)
}

#[test]
fn a_log_goes_to_the_agent_once_and_only_after_it_was_on_screen() {
    let (mut demo, mut dashboard) = demo_at("edition-2024", 16);
    let is_raised =
        |dashboard: &TestDashboard| dashboard.snapshot.inbox().any(|one| one.summary.contains("#88"));
    assert_has(&dashboard.text(), "y read on");
    dashboard.press("y");
    assert!(is_raised(&dashboard));
    dashboard.size = (80, 40);
    assert_has(&dashboard.later(1).text(), "> help: raise `rust-version`");
    dashboard.press("y");
    demo.listen().unwrap();
    dashboard.shows("Sent to the agent: 1 check failed on #88");
    assert!(!is_raised(&dashboard));
    let session = dashboard.snapshot.named("move to edition 2024")[0].clone();
    let transcript = std::fs::read_to_string(session.transcript.unwrap()).unwrap();
    assert_has(&transcript, "> help: raise `rust-version`");
}

#[test]
fn a_ready_card_leads_to_the_checklist_and_a_second_yes_does_not_merge() {
    let (_demo, mut dashboard) = demo_at("docs-build", 24);
    assert_has(&dashboard.text(), "#412 ✓ ready");
    let dialog = dashboard.press("y").text();
    assert_has(&dialog, "A reviewer has approved it");
    assert_has(&dialog, "would be merged into main");
    assert_has(&dashboard.press("y").later(1).text(), "#412 ✓ ready");
    let screen = dashboard.press("M 2").later(1).text();
    assert_has(&screen, "Merged #412 into main");
    assert_has(&screen, "✓ #412 merged");
    assert_eq!(
        dashboard.snapshot.named("fix the docs build")[0].progress.as_ref().unwrap().label(),
        "merged"
    );
}
