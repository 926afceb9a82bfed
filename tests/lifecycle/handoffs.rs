//! Tests of handoff notes, compaction and continuing in a fresh session.

use chrono::TimeDelta;
use ostler::agents::claude::fake::FakeSession;
use ostler::domain::handoff::{self, Handoff, Occasion};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Dialog, hook_output};
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks, seeded};

fn working(env: &TestEnv, tokens: u64) -> FakeSession {
    let mut session = env.claude("app");
    session.prompt("Work.").unwrap();
    grow(&mut session, tokens);
    session
}

fn grow(session: &mut FakeSession, tokens: u64) {
    session.tokens = tokens;
    session.say("Going on.").unwrap();
}

fn leave_note(session: &mut FakeSession, text: &str) {
    session.write(".ostler/note.md", text).unwrap();
    session.shell("ostler checkpoint handoff .ostler/note.md", "").unwrap();
}

fn inbox(env: &TestEnv) -> Value {
    env.json(&["inbox"])["decisions"].take()
}

fn approve_and_rule(env: &TestEnv, session: &mut FakeSession) {
    session.write("PLAN.md", "# Cache it\n").unwrap();
    for command in [
        "ostler checkpoint plan PLAN.md",
        "ostler checkpoint dispute --finding 'Needs a lock.' --because 'One thread.'",
    ] {
        Dialog::open(env, session, command).allowed_by("user_temporary", env, session);
    }
}

#[test]
fn one_decision_is_raised_between_two_compactions() {
    let env = TestEnv::new();
    let mut session = working(&env, 140_000);
    assert_eq!(inbox(&env), json!([]));
    grow(&mut session, 143_000);
    let first = inbox(&env)[0].take();
    assert_json_includes(&first, json!({"kind": "context"}));
    grow(&mut session, 150_000);
    env.ok(&["dismiss", first["id"].as_str().unwrap()]);
    grow(&mut session, 160_000);
    assert_eq!(inbox(&env), json!([]));
    session.compact(Some(30_000)).unwrap();
    grow(&mut session, 150_000);
    assert_json_includes(&inbox(&env), json!([{"kind": "context"}]));
}

#[test]
fn the_note_is_shown_with_its_age_and_opens_in_the_editor() {
    let env = TestEnv::new();
    let mut session = working(&env, 145_000);
    leave_note(&mut session, "Next: the **parser**.");
    grow(&mut session, 147_500);
    let mut dashboard = TestDashboard::open(&env, 100, 40);
    assert_has(&dashboard.text(), "Next: the parser.");
    let request = dashboard.event(crossterm::event::Event::Key(crossterm::event::KeyCode::Char('E').into()));
    assert_has(&format!("{request:?}"), ".ostler/note.md");
    env.write("src/app/.ostler/note.md", "Next: the lexer.");
    assert_has(&dashboard.refresh().text(), "Next: the lexer.");
    assert_has(&dashboard.open_view("Context").text(), "Handoff note · 2,500 tokens old");
}

#[test]
fn the_hook_asks_once_in_mid_turn_and_only_if_config_says_so() {
    let env = TestEnv::new();
    let mut session = working(&env, 100_000);
    let asked = |session: &FakeSession| {
        hook_output(&env, &session.hook_payload("PostToolBatch", json!({"tool_calls": []})))["additionalContext"]
            .take()
    };
    env.configure("context.auto_handoff = true");
    assert_eq!(asked(&session), Value::Null);
    grow(&mut session, 150_000);
    env.configure("");
    assert_eq!(asked(&session), Value::Null);
    env.configure("context.auto_handoff = true");
    assert_has(asked(&session).as_str().unwrap(), "ostler checkpoint handoff");
    assert_eq!(asked(&session), Value::Null);
    assert_eq!(env.read("src/app/.ostler/.gitignore"), "*\n");
}

#[test]
fn after_a_compaction_the_agent_gets_the_edited_note_the_approved_plan_and_the_rulings() {
    let env = TestEnv::new();
    let mut session = working(&env, 150_000);
    approve_and_rule(&env, &mut session);
    leave_note(&mut session, "As written.");
    env.write("src/app/.ostler/note.md", "As edited.");
    env.write("src/app/PLAN.md", "# Something else\n");
    session.compact(Some(30_000)).unwrap();
    let started = |source| {
        hook_output(&env, &session.hook_payload("SessionStart", json!({"source": source})))["additionalContext"]
            .take()
    };
    assert_eq!(started("startup"), Value::Null);
    let text = started("compact").as_str().unwrap().to_owned();
    let (note, rest) = text.split_once("The approved plan is in ").unwrap();
    assert_has(note, "As edited.");
    let (plan, rulings) = rest.split_once(". Read it").unwrap();
    assert_eq!(env.read(plan), "# Cache it\n");
    assert_has(rulings, "Needs a lock.");
}

#[test]
fn a_fresh_session_takes_the_track_and_the_lock_over() {
    let env = TestEnv::new();
    let mut first = working(&env, 150_000);
    approve_and_rule(&env, &mut first);
    first.edit("a.rs").unwrap();
    std::fs::remove_file(&first.registry_path).unwrap();
    let plan = env.home.join("src/app/PLAN.md");
    let task = handoff::recall(Occasion::Takeover(&first.transcript, None), None, Some(&plan), &[]).unwrap();
    env.claude_in(&env.folder("app"), "second").prompt(&task).unwrap();
    assert_json_includes(
        &env.only(),
        json!({"id": "second", "phase": "implementing", "plans": [{"status": "approved"}], "rulings": [{"ruling": "granted"}]}),
    );
    env.write(&plan, "# Something else\n");
    assert_json_includes(&inbox(&env), json!([{"kind": "drift", "session": "second"}]));
}

#[test]
fn the_context_view_marks_compactions_and_names_what_took_the_room() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.ago = TimeDelta::minutes(20);
    session.prompt("Work.").unwrap();
    session.shell("cat forgotten", &"x".repeat(90_000)).unwrap();
    session.ago = TimeDelta::minutes(12);
    session.compact(Some(47_000)).unwrap();
    for (minutes, tokens, command, bytes) in [(8, 67_000, "ls", 400), (4, 87_000, "cat big.log", 40_000)] {
        (session.ago, session.tokens) = (TimeDelta::minutes(minutes), tokens);
        session.shell(command, &"x".repeat(bytes)).unwrap();
    }
    let screen = TestDashboard::open(&env, 100, 40).open_view("Context").text();
    assert_has(&screen, "compacts after ~16m");
    assert_has(&screen, "─↑─");
    assert!(screen.lines().any(|line| line.contains("cat big.log") && line.contains("~10,000")), "{screen}");
    assert_lacks(&screen, "forgotten");
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn what_is_given_back_fits_a_hook_and_keeps_the_plans_path(piece in "[a-zé語 \n]{1,40}", times in 1..2_000_usize) {
        let handoff = Handoff { file: "/p/note.md".into(), at: None, tokens_old: 0, compactions_since: 1 };
        let note = format!("Start{}", piece.repeat(times));
        let text = handoff::recall(Occasion::Compaction, Some((&handoff, &note)), Some("/p/PLAN.md".as_ref()), &[]).unwrap();
        prop_assert!(text.encode_utf16().count() <= 10_000);
        prop_assert!(text.find("Start").unwrap() < text.find("/p/PLAN.md").unwrap());
        prop_assert!(text.contains(note.trim_end()) != text.contains("(Cut here."));
    }
}

#[test]
fn a_question_stays_open_through_a_handoff_and_the_note_through_a_pull_request() {
    let env = TestEnv::new();
    let mut session = working(&env, 50_000);
    session.finish("Shall I implement it?").unwrap();
    session.prompt(&handoff::request("note.md".as_ref())).unwrap();
    leave_note(&mut session, "So far.");
    session.finish("Noted.").unwrap();
    assert_json_includes(&inbox(&env), json!([{"summary": "Shall I implement it?", "blocking": true}]));
    session.prompt("Yes.").unwrap();
    session.shell("gh pr create", "https://example.com/app/pull/1").unwrap();
    session.finish("Opened.").unwrap();
    assert_json_includes(&env.only(), json!({"needs_you": false, "handoff": {"compactions_since": 0}}));
}

#[test]
fn the_status_line_counts_a_decision_that_takes_the_whole_transcript_to_find() {
    let env = TestEnv::new();
    let mut session = working(&env, 1_000);
    session.run("Read", json!({}), &"x".repeat(1_000_000)).unwrap();
    session.prompt("Go on.").unwrap();
    grow(&mut session, 150_000);
    assert_has(&env.ok(&["status"]), "1 needs you");
}
