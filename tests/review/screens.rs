//! Tests of findings on the screen, and of the keys that rule on them and send them.

use ostler::demo::Demo;
use serde_json::json;

use super::{authored, dashboard, reviewer, sent};
use crate::support::dashboard::TestDashboard;
use crate::support::hook::ask;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks, until_shown};

/// The row under the first that has `text`.
#[track_caller]
fn row_under(screen: &str, text: &str) -> String {
    screen.lines().skip_while(|row| !row.contains(text)).nth(1).expect(screen).to_owned()
}

#[test]
fn findings_stand_beside_their_lines_and_one_key_sends_those_that_were_kept() {
    let (env, _session) = authored();
    let mut dashboard = dashboard(&env, &["half", "n / 3"]);
    let menu = dashboard.press("V").text();
    assert_has(&menu, "1 Claude Code, once");
    assert_has(&menu, "Codex, once (sends your code to another vendor)");
    assert_has(&dashboard.press("enter").text(), "Claude Code has 2 findings on the code");

    // The finding follows its line when that moves.
    env.write("src/app/a.rs", format!("// Moved.\n{}", super::CODE));
    assert_has(&row_under(&dashboard.later(30).press("J").text(), "fn half"), "finding 1: Do not use half.");
    dashboard.press("K").type_in("It is a fine name").press("enter");
    assert_has(&row_under(&dashboard.text(), "fn half"), "finding 1, overruled");
    dashboard.press("J K enter");
    assert_has(&dashboard.text(), "finding 2, overruled");
    dashboard.press("K c").type_in("And test it.").press("enter C");
    let [message] = &sent(&env)[..] else { panic!("{}", dashboard.text()) };
    ["Do not use n / 3.", "And test it."].iter().for_each(|part| assert_has(message, part));
    assert_lacks(message, "Do not use half.");
    assert_eq!(env.only()["rulings"][0]["because"], "It is a fine name");
    dashboard.press("C");
    assert_eq!(sent(&env).len(), 1);
}

#[test]
fn findings_on_a_plan_in_its_dialog_stand_beside_their_passages_and_send_it_back() {
    let (env, mut session) = authored();
    env.ok(&["setup", "--yes"]);
    let plan = "# Halve\n\n1. Use a shift.\n2. Skip\n   the tests.\n\nThat is all.\n";
    let (hook, _) = ask(&env, &mut session, "ExitPlanMode", json!({"plan": plan}));
    reviewer(&env, "", r#"{"verdict": "findings", "findings": [{"line": 5, "text": "Test it."}]}"#);
    assert_has(&env.ok(&["review", "app"]), "line 5: Test it.");
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    assert_has(&row_under(&dashboard.text(), " the tests."), "finding 1: Test it.");
    assert_has(&dashboard.text(), "1 finding still open");
    dashboard.press("C");
    let decision = hook.decision();
    assert_eq!(decision["behavior"], "deny");
    assert_has(decision["message"].as_str().unwrap(), "> Test it.");
}

#[test]
fn the_demo_takes_a_session_to_a_clean_review() {
    let mut demo = Demo::create().unwrap();
    let config = demo.config(&TestEnv::new().config());
    std::fs::remove_file(config.engine.mailboxes.as_ref().unwrap().join("reviewer.seconds")).unwrap();
    let mut dashboard = TestDashboard::unread(&config, 120, 36);
    dashboard.refresh().press(":").type_in("header limits").press("enter V 2");
    until_shown("review ×2 clean", || {
        demo.listen().unwrap();
        dashboard.refresh().text()
    });
}
