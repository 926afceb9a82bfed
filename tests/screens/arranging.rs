//! Tests of how the list is arranged: projects, folds, hidden sessions, orders and the room for names.

use ostler::agents::claude::fake::FakeSession;
use ostler::demo::Demo;
use proptest::prelude::*;
use ratatui::style::Color;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks, seeded};

fn working(env: &TestEnv, project: &str, name: &str, tokens: u64) -> FakeSession {
    let mut session = env.claude_in(&env.folder(project), name);
    session.tokens = tokens;
    session.prompt("Go").and_then(|()| session.say("On it.")).unwrap();
    session
}

/// The names in the order in which the list shows them.
fn listed(dashboard: &mut TestDashboard, names: &[&'static str]) -> Vec<&'static str> {
    let screen = dashboard.text();
    let list = &screen[screen.find(" Sessions 3").expect(&screen)..];
    let mut found: Vec<_> = names.iter().filter_map(|name| Some((list.find(name)?, *name))).collect();
    found.sort();
    found.into_iter().map(|(_, name)| name).collect()
}

#[test]
fn a_folded_project_counts_its_sessions_and_keeps_its_requests_in_the_inbox() {
    let env = TestEnv::new();
    let (_lexer, mut parser) = (working(&env, "app", "lexer", 1), working(&env, "app", "parser", 1));
    let _site = working(&env, "web", "site", 1);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.press("Z").text(), "▌▸ app  2 sessions · 2 working");
    assert_has(&dashboard.press("X").text(), "This project is folded; enter unfolds it");
    parser.finish("Shall I go on?").unwrap();
    let screen = dashboard.refresh().text();
    assert_has(&screen, "▸ app  2 sessions · 1 needs you · 1 working");
    assert_has(&screen, "app  parser  Shall I go on?");
    assert_eq!(dashboard.press("j").selected(), "site");
    assert_lacks(&dashboard.press("k enter").text(), "▸");
    assert_eq!(
        dashboard.snapshot.session(&dashboard.app.selected().unwrap().key).unwrap().place.project(),
        "app"
    );
}

#[test]
fn one_key_shows_a_single_project_and_one_hides_the_idle() {
    let env = TestEnv::new();
    let mut lexer = working(&env, "app", "lexer", 1);
    let (_resting, mut site) = (env.claude("resting"), working(&env, "web", "site", 1));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let screen = dashboard.press(".").text();
    assert_has(&screen, "Sessions 1 of 3 · only app");
    assert_lacks(&screen, "site");
    site.finish("Ship it?").unwrap();
    assert_has(&dashboard.refresh().text(), "1 needs you");
    let screen = dashboard.press("esc -").text();
    assert_has(&screen, "Sessions 2 of 3 · idle hidden");
    assert_has(&screen, "◆ needs you");
    assert_lacks(&screen, "resting");
    lexer.finish("Done.").unwrap();
    assert_eq!(dashboard.refresh().selected(), "lexer");
}

#[test]
fn sorted_rows_keep_their_places_until_the_next_sort() {
    let env = TestEnv::new();
    let names = ["lexer", "parser", "site"];
    let (mut lexer, _parser) = (working(&env, "app", "lexer", 1_000), working(&env, "lib", "parser", 90_000));
    working(&env, "web", "site", 50_000).finish("Ship it?").unwrap();
    let mut dashboard = TestDashboard::open(&env, 100, 24);
    assert_eq!(listed(dashboard.press("O"), &names), ["site", "lexer", "parser"]);
    assert_eq!(listed(dashboard.press("O"), &names), ["parser", "site", "lexer"]);
    lexer.tokens = 120_000;
    lexer.say("More.").unwrap();
    assert_eq!(listed(dashboard.refresh(), &names), ["parser", "site", "lexer"]);
    assert_has(&dashboard.text(), "by context · O sorts again");
    assert_eq!(listed(dashboard.press("O"), &names), ["lexer", "parser", "site"]);
    assert_has(&dashboard.press("O").text(), "by age");
    assert_has(&dashboard.press("O").text(), "▾ app");
}

#[test]
fn with_many_sessions_names_keep_their_room_and_trouble_out_of_view_is_named() {
    let env = TestEnv::new();
    let name = |index| format!("rework the retry loop of client {index:02}");
    for index in 0..24 {
        let mut session = working(&env, &format!("repo{}", index / 4), &format!("s{index:02}"), 1);
        session.registry["name"] = json!(name(index));
        session.status("busy").unwrap();
    }
    let mut last = working(&env, "web", "site", 160_000);
    last.shell("cargo test", "test result: FAILED. 3 passed; 1 failed; 0 ignored; 0 measured").unwrap();
    let screen = TestDashboard::open(&env, 200, 50).text();
    (0..24).for_each(|index| assert_has(&screen, &name(index)));
    let screen = TestDashboard::open(&env, 80, 24).text();
    assert_has(&screen, "rework the retry");
    assert_has(&screen, "more · tests fail: web · compacts soon: web");
}

#[test]
fn a_small_fix_has_no_track_and_nothing_red() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session
        .prompt("Fix it")
        .and_then(|()| session.edit("a.rs"))
        .and_then(|()| session.finish("Fixed."))
        .unwrap();
    let mut dashboard = TestDashboard::open(&env, 160, 45);
    for word in ["✗", "no plan", "approval"] {
        assert_lacks(&dashboard.text(), word);
    }
    assert!(dashboard.buffer().content.iter().all(|cell| cell.fg != Color::Red));
    assert_lacks(&dashboard.text(), "Needs you");
}

#[test]
fn a_row_names_its_own_concern_and_a_low_pane_keeps_the_question_above_the_checklist() {
    let env = TestEnv::new();
    (0..20).for_each(|index| drop(env.claude(&format!("repo{index:02}"))));
    let mut sessions = ["lexer", "parser"].map(|name| working(&env, "app", name, 1));
    sessions.iter_mut().for_each(|session| session.edit("a.rs").unwrap());
    sessions[0].finish("One.\n\nTwo.\n\nThat is done.\n\nShall I go on?").unwrap();
    let screen = TestDashboard::open(&env, 80, 24).later(1).text();
    assert_has(&screen, "shared file");
    assert_has(&screen[screen.find("[Decision]").unwrap()..], "That is done.");
}

#[test]
fn a_narrow_inbox_row_keeps_the_question_and_drops_what_leads_up_to_it() {
    let env = TestEnv::new();
    let lead = "I updated both of the example files with the real client id.";
    env.claude("a").finish(&format!("{lead} Want me to commit this?")).unwrap();
    assert_has(&TestDashboard::open(&env, 80, 24).text(), "a  a  Want me to commit this?");
}

#[test]
fn two_keys_give_the_list_or_the_view_more_room() {
    let env = TestEnv::new();
    (0..30).for_each(|index| drop(env.claude(&format!("repo{index:02}"))));
    for (columns, rows) in [(80, 24), (200, 50)] {
        let mut dashboard = TestDashboard::open(&env, columns, rows);
        let mut tabs = |keys| {
            let screen = dashboard.press(keys).text();
            let place = |(row, line): (usize, &str)| Some(row + line[..line.find("[Conv")?].chars().count());
            screen.lines().enumerate().find_map(place).expect(&screen)
        };
        let (usual, wider_list, wider_view) = (tabs("g"), tabs("> > >"), tabs("< < < < < <"));
        assert!(wider_view < usual && usual < wider_list, "{wider_view} {usual} {wider_list}");
        assert_has(&dashboard.press("<").text(), "The view has all the room");
    }
}

#[test]
fn the_headers_tabs_lead_to_the_three_screens() {
    let mut dashboard = TestDashboard::open(&TestEnv::new(), 100, 24);
    assert_has(&dashboard.click("Instructions").text(), "esc sessions");
    assert_lacks(&dashboard.click("History").text(), "No sessions are running");
    assert_has(&dashboard.click("Sessions").text(), "No sessions are running");
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn however_the_list_is_arranged_the_cursor_is_on_screen_and_escape_brings_back_every_request(
        size in (60..210_u16, 16..60_u16),
        keys in prop::collection::vec(prop::sample::select(&["j", "j", "k", "G", "Z", ".", "-", "O", "<", ">", "tab"][..]), 1..30),
    ) {
        let demo = Demo::create().unwrap();
        let mut dashboard = TestDashboard::unread(&demo.config(&TestEnv::new().config()), size.0, size.1);
        let needing = dashboard.refresh().snapshot.needing_user();
        for key in keys {
            assert_has(&dashboard.press(key).text(), "│▌");
        }
        dashboard.size = (140, 90);
        assert_eq!(dashboard.press("esc > > >").snapshot.needing_user(), needing);
        for request in ["Approve the plan?", "Run git push", "Says the tests pass", "About to compact"] {
            assert_has(&dashboard.text(), request);
        }
    }
}
