//! Tests of the command palette.

use crossterm::event::Event;
use ostler::agents::claude::fake::FakeSession;
use ostler::config::keys::Action;
use ostler::protocol::Command;
use ratatui::style::Modifier;

use crate::support::dashboard::TestDashboard;
use crate::support::hook::ask_to_run;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

fn find<'a>(dashboard: &'a mut TestDashboard, query: &str) -> &'a mut TestDashboard {
    dashboard.press(":").event(Event::Paste(query.to_owned()));
    dashboard
}

fn run(dashboard: &mut TestDashboard, query: &str) -> String {
    find(dashboard, query).press("enter").text()
}

/// The palette's row under the cursor, from the cursor to the box's edge.
fn chosen_row(dashboard: &mut TestDashboard) -> String {
    let screen = dashboard.text();
    let row = screen.lines().skip_while(|line| !line.contains("│ › ")).nth(2).expect(&screen);
    row.rsplit_once("│▌").expect(&screen).1.split('│').next().unwrap().trim().to_owned()
}

fn named(mut session: FakeSession, name: &str) -> FakeSession {
    session.registry["name"] = name.into();
    session.status("idle").unwrap();
    session
}

fn has_answered(dashboard: &TestDashboard) -> bool {
    dashboard.sent_commands.iter().any(|command| matches!(command, Command::Answer { .. }))
}

#[test]
fn every_action_is_found_by_its_name_and_shows_its_key_as_bound() {
    let env = TestEnv::new();
    env.configure("keys = { usage = 'f9', stop = [] }");
    let (_session, keymap) = (env.claude("a"), env.config().keymap);
    let mut dashboard = TestDashboard::open(&env, 120, 36);
    assert_has(&chosen_row(find(&mut dashboard, "stop")), &Action::Stop.help());
    dashboard.press("esc");
    for action in Action::ALL {
        let name = action.name().replace('_', " ");
        // A view can have the same title, so the description tells them apart.
        let row = chosen_row(find(&mut dashboard, &format!("{name} {}", action.help())));
        assert!(row.to_lowercase().starts_with(&format!("{name}  ")), "{name}: {row}");
        let end = keymap.label(*action).map_or(action.help(), |key| format!("  {key}"));
        assert!(row.ends_with(&end), "{name}: {row}");
        dashboard.press("esc");
    }
}

#[test]
fn a_session_is_found_by_letters_of_its_name_or_project_even_when_filtered_out() {
    let env = TestEnv::new();
    let _sessions = [env.claude("alpha"), named(env.claude_in(&env.repository("zoo"), "b"), "quiz night")];
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    for (query, name) in [("qznght", "quiz night"), ("alpha", "alpha"), ("zoo main", "quiz night")] {
        run(dashboard.press("/").type_in("nothing").press("enter"), query);
        assert_eq!(dashboard.selected(), name);
    }
}

#[test]
fn the_matched_letters_are_marked_also_after_wide_and_combining_letters() {
    let env = TestEnv::new();
    let _session = named(env.claude("a"), "日本 e\u{301}x quiz");
    let buffer = find(&mut TestDashboard::open(&env, 80, 24), "quiz").buffer();
    let marked = buffer.content.iter().filter(|cell| cell.modifier.contains(Modifier::UNDERLINED));
    assert!(marked.map(|cell| cell.symbol()).collect::<String>().starts_with("quiz"));
}

#[test]
fn what_cannot_act_comes_last_unless_it_is_named_and_says_why() {
    let env = TestEnv::new();
    let _session = env.claude("a");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_lacks(&dashboard.press(":").text(), "Approve");
    assert_has(&dashboard.press("enter").text(), "Type to find");
    assert_has(&run(dashboard.press("esc"), "appr"), "This session asks nothing");
    assert_has(&run(&mut dashboard, "decision view"), "no Decision view");
    assert_has(&run(&mut dashboard, "qqqqq"), "Nothing matches");
}

#[test]
fn an_action_or_a_view_of_another_screen_goes_there_first() {
    let env = TestEnv::new();
    env.write(".claude/CLAUDE.md", "# Mine\n\nBe brief.\n");
    let _session = env.claude("a");
    let mut dashboard = TestDashboard::open(&env, 120, 36);
    run(&mut dashboard, "edit");
    dashboard.shows("ctrl-s save").press("esc");
    assert_has(&run(&mut dashboard, "timeline"), "[Timeline]");
    assert_has(&run(dashboard.press("i"), "usage"), "Tokens by session");
}

#[test]
fn a_request_that_was_drawn_in_full_is_approved() {
    let env = TestEnv::new();
    let (hook, _) = ask_to_run(&env, &mut env.claude("a"), "make");
    run(TestDashboard::open(&env, 80, 24).later(1), "approve");
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn a_projects_name_finds_its_session_even_if_an_action_starts_with_it() {
    let env = TestEnv::new();
    let _other = named(env.claude_in(&env.repository("app"), "b"), "quiz night");
    let (_hook, _) = ask_to_run(&env, &mut env.claude("a"), "make");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    run(dashboard.later(1), "app");
    assert!(!has_answered(&dashboard));
    assert_eq!(dashboard.selected(), "quiz night");
}

#[test]
fn rows_that_were_on_screen_only_under_the_palette_are_unread() {
    let env = TestEnv::new();
    let script: String = (0..40).map(|line| format!("step{line}\n")).collect();
    let _asking = ask_to_run(&env, &mut env.claude("a"), &script);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    find(dashboard.later(1), "approve").size = (80, 120);
    dashboard.buffer();
    dashboard.size = (80, 24);
    assert_has(&dashboard.press("enter").text(), "unread");
    assert!(!has_answered(&dashboard));
}

#[test]
fn a_card_that_was_not_on_screen_is_not_approved() {
    let env = TestEnv::new();
    let _asking = ask_to_run(&env, &mut env.claude("a"), "make");
    for keys in ["?", "i", "l"] {
        let mut dashboard = TestDashboard::open(&env, 80, 24);
        run(dashboard.later(1).press(keys), "approve");
        assert!(!has_answered(&dashboard), "{keys}");
    }
}

#[test]
fn a_request_that_replaces_the_card_under_the_palette_is_not_approved() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (first, call) = ask_to_run(&env, &mut session, "make");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    find(dashboard.later(1), "approve");
    session.result(&call, "Done.", serde_json::Value::Null).unwrap();
    session.status("busy").unwrap();
    first.finish();
    let _second = ask_to_run(&env, &mut session, "make clean");
    assert_has(&dashboard.later(1).later(5).press("enter").text(), "changed while the palette was open");
    assert!(!has_answered(&dashboard));
}

#[test]
fn a_request_that_appears_just_before_the_palette_opens_is_not_approved() {
    let env = TestEnv::new();
    ostler::system::clock::fix_on_this_thread(chrono::Utc::now() + chrono::TimeDelta::minutes(1));
    let mut session = env.claude("a");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let _asking = ask_to_run(&env, &mut session, "make");
    find(dashboard.shows("$ make"), "approve");
    assert_has(&dashboard.later(5).press("enter").text(), "changed while the palette was open");
    assert!(!has_answered(&dashboard));
}

#[test]
fn a_click_runs_a_row_and_a_click_beside_the_box_only_closes_it() {
    let env = TestEnv::new();
    let _asking = ask_to_run(&env, &mut env.claude("a"), "make");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&find(dashboard.later(1), "usage").click("Show quotas").text(), "Tokens by session");
    assert_lacks(&dashboard.press("esc :").click("enter choose").text(), "Commands");
    assert!(!has_answered(&dashboard));
}
