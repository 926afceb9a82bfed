//! When the dashboard asks GitHub, and what it shows when that fails.

use serde_json::json;

use super::{Scene, start_on_branch};
use crate::support::dashboard::TestDashboard;
use crate::support::github::{Fault, check_run};
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

fn running() -> Scene {
    Scene::with_pull(json!({"checks": [check_run("test", 1, None)]}))
}

#[test]
#[ignore = "needs gh"]
fn nothing_is_fetched_before_a_yes_and_the_question_is_asked_once() {
    let scene = running();
    let mut dashboard = TestDashboard::open(&scene.env, 80, 24);
    assert_has(&dashboard.later(600).text(), "ostler can follow your pull requests");
    dashboard.press("# 3").later(600);
    assert_lacks(&TestDashboard::open(&scene.env, 80, 24).text(), "can follow");
    assert_eq!(scene.github.count(""), 0);

    let scene = running();
    assert_has(&TestDashboard::open(&scene.env, 80, 24).press("# 1").text(), "#7 running");
}

#[test]
#[ignore = "needs gh"]
fn several_dashboards_share_one_call_for_all_branches() {
    let scene = running();
    let _other = start_on_branch(&scene.env, "other");
    scene.github.set_pull(8, json!({"headRefName": "other", "isDraft": true}));
    let mut dashboards = [(); 3].map(|()| scene.follow());
    assert_eq!(scene.rounds(), 1);
    for dashboard in &mut dashboards {
        dashboard.later(3_000);
    }
    assert_eq!(scene.rounds(), 2);
    assert_has(&dashboards[2].text(), "#7 running");
    assert_has(&dashboards[2].text(), "#8 draft");
}

#[test]
#[ignore = "needs gh"]
fn a_repository_that_is_gone_does_not_hide_the_others() {
    let scene = running();
    let gone = scene.env.repository("gone");
    scene.github.set_repository("acme/gone", json!({}));
    scene.github.add_remote(&scene.env, &gone, "origin", "acme/gone");
    scene.env.git(&gone, &["switch", "-qc", "lost"]);
    let _session = scene.env.claude_in(&gone, "lost");
    let mut dashboard = scene.follow();
    scene.github.state().data.repositories.remove("acme/gone");
    scene.github.set_pull(7, json!({"checks": []  , "state": "CLOSED"}));
    let screen = dashboard.later(3_000).text();
    assert_has(&screen, "#7 closed");
    assert_has(&screen, "lost: gh failed: Could not resolve");
    assert_lacks(&dashboard.press("j").later(3_000).text(), "Could not resolve");
}

#[test]
#[ignore = "needs gh"]
fn a_failure_is_said_once_and_old_facts_show_their_age() {
    for (fault, words) in [(Fault::BadToken, "refuses gh's token"), (Fault::ServerError, "Bad Gateway")] {
        let scene = running();
        let mut dashboard = scene.follow();
        scene.github.fail(Some(fault));
        assert_has(&dashboard.later(3_600).text(), words);
        let screen = dashboard.press("l").later(3_700).text();
        assert_lacks(&screen, words);
        assert_has(&screen, "#7 running 2h");
        assert_eq!((scene.rounds(), dashboard.snapshot.problems.len()), (3, 0));
        scene.github.fail(None);
        assert_lacks(&dashboard.later(1_000).text(), "#7 running 2h");
    }
}

#[test]
#[ignore = "needs gh"]
fn nothing_is_asked_until_a_rate_limit_ends() {
    for is_secondary in [false, true] {
        let scene = running();
        let mut dashboard = scene.follow();
        let reset = dashboard.now().timestamp() + 4_000;
        scene.github.fail(Some(if is_secondary {
            Fault::SecondaryLimit(3_000)
        } else {
            Fault::RateLimit(reset)
        }));
        assert_has(&dashboard.later(1_000).text(), "rate limit is reached");
        scene.github.fail(None);
        dashboard.later(2_000);
        assert_eq!(scene.rounds(), 2, "{is_secondary}");
        dashboard.later(1_100);
        assert_eq!(scene.rounds(), 3, "{is_secondary}");
    }
}

#[test]
#[ignore = "needs gh"]
fn another_forge_is_named_once_and_a_missing_login_or_network_by_pr() {
    let scene = running();
    std::fs::remove_file(scene.env.temporary.join("github.sock")).unwrap();
    assert_has(&scene.env.refused(&["pr", "fix"]), "cannot reach GitHub");
    scene.env.git(&scene.repository, &["remote", "set-url", "origin", "https://forge.invalid/a/b.git"]);
    let mut dashboard = scene.follow();
    assert_has(&dashboard.later(1_000).text(), "no remote on GitHub");
    assert_lacks(&dashboard.press("l").later(1_000).text(), "no remote on GitHub");
    std::fs::remove_file(scene.env.home.join(".config/gh/hosts.yml")).unwrap();
    assert_has(&scene.env.refused(&["pr", "fix"]), "not logged in; run `gh auth login`");
}

#[test]
fn a_missing_gh_is_said_once_and_is_no_problem_of_the_sessions() {
    let env = TestEnv::new();
    env.configure("[github]\nwatch = true");
    let _session = env.claude_in(&env.repository("widget"), "fix");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.text(), "gh is not installed");
    assert_lacks(&dashboard.press("l").later(1_000).text(), "gh is not installed");
    assert_eq!(dashboard.snapshot.problems, []);
    assert_has(&env.refused(&["pr", "fix"]), "gh is not installed");
}

#[test]
#[ignore = "needs gh"]
fn ended_work_stays_in_view_until_it_is_merged_or_dismissed() {
    for is_merged in [true, false] {
        let scene = running();
        let mut dashboard = scene.follow();
        std::fs::remove_file(&scene.session.registry_path).unwrap();
        let screen = dashboard.later(1_000).text();
        assert_has(&screen, "ended");
        assert_has(&screen, "#7 checks running");
        assert_eq!(scene.env.json(&["sessions"])["sessions"], json!([]));
        assert_has(&dashboard.press("X").text(), "The session has ended; R resumes it");
        if is_merged {
            scene.github.set_pull(7, json!({"state": "MERGED"}));
            assert_has(&dashboard.later(1_000).text(), "y clean up");
            dashboard.later(1).press("y enter");
            assert!(!scene.worktree.exists(), "{}", dashboard.text());
        } else {
            dashboard.press("x");
        }
        let rounds = scene.rounds();
        assert_has(&dashboard.later(1_000).text(), "No sessions are running");
        assert_eq!(scene.rounds(), rounds);
    }
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_that_is_opened_after_its_session_has_ended_comes_into_view() {
    let scene = Scene::new();
    let mut dashboard = scene.follow();
    std::fs::remove_file(&scene.session.registry_path).unwrap();
    assert_has(&dashboard.later(1_000).text(), "No sessions are running");
    scene.github.set_pull(7, json!({"headRefName": "fix", "isDraft": true}));
    assert_has(&dashboard.later(1_000).text(), "#7 draft");
}

#[test]
#[ignore = "needs gh"]
fn a_branch_that_gets_no_pull_request_is_given_up() {
    let scene = Scene::new();
    let mut dashboard = scene.follow();
    std::fs::remove_file(&scene.session.registry_path).unwrap();
    dashboard.later(1_000).later(1_000);
    let rounds = scene.rounds();
    assert!(rounds > 1);
    dashboard.later(4 * 24 * 3_600);
    assert_eq!(scene.rounds(), rounds);
}

#[test]
#[ignore = "needs gh"]
fn work_that_ended_while_no_dashboard_was_open_comes_into_view_until_it_is_dismissed() {
    let scene = running();
    std::fs::remove_file(&scene.session.registry_path).unwrap();
    let mut dashboard = scene.follow();
    assert_has(&dashboard.later(1_000).later(1_000).text(), "#7 running");
    dashboard.press("x");
    assert_has(&scene.follow().later(1_000).text(), "No sessions are running");
}
