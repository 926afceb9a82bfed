//! Tests of what happens to a message or a handoff request that cannot be typed.

use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_refused_reply_joins_the_sessions_draft_and_its_decision_stays_open() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.finish("Which way?").unwrap();
    let mut dashboard = TestDashboard::open(&env, 100, 24);
    dashboard.press("r").type_in("Begun here.").press("esc").refresh();

    for _ in 0..2 {
        assert_has(&env.refused(&["send", "a", "Left."]), "kept as its draft");
    }
    let decision = env.json(&["inbox"])["decisions"][0].take();
    env.refused(&["answer", decision["id"].as_str().unwrap(), "Then right."]);
    assert_json_includes(&env.json(&["inbox"])["decisions"], json!([{"id": decision["id"], "sent": false}]));
    dashboard.refresh();
    assert_eq!(Vec::from_iter(dashboard.snapshot.drafts.values()), ["Begun here.\n\nLeft.\n\nThen right."]);
    assert_has(&dashboard.press("r").text(), "Then right.");
}

#[test]
fn words_that_the_user_did_not_write_are_not_kept() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.fail("Overloaded").unwrap();
    let decision = env.json(&["inbox"])["decisions"][0].take();
    assert_lacks(&env.refused(&["approve", decision["id"].as_str().unwrap()]), "kept");
    assert!(TestDashboard::open(&env, 100, 24).snapshot.drafts.is_empty());
}

#[test]
fn a_refused_handoff_request_is_a_problem_and_is_retried_with_growing_delays() {
    let env = TestEnv::new();
    env.configure("context.auto_handoff = true");
    let mut session = env.claude("a");
    session.tokens = 150_000;
    session.finish("Done.").unwrap();
    // Messages go to a file in this folder, which does not exist yet.
    let mailboxes = env.home.join("mail");
    let open = || {
        let mut config = env.config();
        config.engine.mailboxes = Some(mailboxes.clone());
        let mut dashboard = TestDashboard::unread(&config, 120, 24);
        dashboard.refresh();
        dashboard
    };
    let sent = || std::fs::read_to_string(mailboxes.join("a")).unwrap_or_default().lines().count();

    assert_has(&open().text(), "cannot ask for a handoff note");
    let mut dashboard = open();
    for _ in 0..6 {
        dashboard.later(200).refresh();
    }
    assert_has(&dashboard.snapshot.problems[0].message, "will try again");
    std::fs::create_dir(&mailboxes).unwrap();
    dashboard.later(5).refresh();
    assert_eq!((sent(), dashboard.snapshot.problems.len()), (0, 1));
    dashboard.later(120).refresh();
    assert_eq!((sent(), dashboard.snapshot.problems.len()), (1, 0));
    dashboard.later(300).refresh();
    assert_eq!(sent(), 1);
}

#[test]
fn a_handoff_request_that_cannot_be_prepared_is_retried() {
    let env = TestEnv::new();
    env.configure("context.auto_handoff = true");
    let mut session = env.codex("a");
    session.prompt("Work.").unwrap();
    session.count(240_000, &[]).unwrap();
    session.finish("Done.").unwrap();
    let folder = env.folder("a");
    std::fs::remove_dir_all(&folder).unwrap();
    let mut config = env.config();
    config.engine.mailboxes = Some(env.home.clone());
    let mut dashboard = TestDashboard::unread(&config, 120, 24);
    dashboard.refresh().refresh();
    assert!(
        dashboard.snapshot.problems.iter().any(|problem| problem.message.contains("cannot make a folder"))
    );
    std::fs::create_dir(&folder).unwrap();
    dashboard.later(3).refresh();
    assert_has(&env.read(&session.id), "Write a handoff note");
}
