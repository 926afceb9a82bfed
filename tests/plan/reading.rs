//! Tests of reading, commenting on and editing a plan in the dashboard.

use crossterm::event::Event;
use ostler::config::keys::Key;
use ostler::tui::app::Request;
use serde_json::json;

use super::{FILE, PLAN, SUBMIT_PLAN, planned};
use crate::support::dashboard::TestDashboard;
use crate::support::hook::Dialog;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

pub fn comment(dashboard: &mut TestDashboard, on: &str, text: &str) {
    dashboard.press("/").type_in(on).press("enter c").type_in(text).press("esc");
}

#[test]
fn comments_outlast_a_restart_and_go_with_any_approval_once() {
    for is_in_terminal in [false, true] {
        let (env, mut session) = planned();
        let dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
        let mut dashboard = TestDashboard::open(&env, 80, 24);
        dashboard.press("enter");
        for (on, text) in [("memory", "Three"), ("EXPIRE", "Two"), ("parser", "One")] {
            comment(&mut dashboard, on, text);
        }
        let mut dashboard = TestDashboard::open(&env, 100, 40);
        assert_has(&dashboard.text(), "3 comments to send");
        let hook_output = match is_in_terminal {
            true => dialog.allowed_by("user_temporary", &env, &mut session),
            false => {
                dashboard.press("y");
                dialog.apply_hook_output(&env, &mut session)
            }
        };
        assert_has(
            &hook_output,
            "> [ ] Add a cache in front of the parser.\n\nOne\n\n> [ ] Expire entries after one hour.\n\nTwo\n\n> Memory may grow.\n\nThree",
        );
        assert_lacks(&dashboard.later(1).text(), "not yet sent");
    }
}

#[test]
fn comments_that_no_answer_took_along_stay_in_sight_until_they_are_sent_or_emptied() {
    let (env, mut session) = planned();
    session.finish("Shall I go ahead?").unwrap();
    let mut dashboard = TestDashboard::open(&env, 100, 24);
    comment(dashboard.click(" Plan ").press("enter"), "memory", "Why");
    session.prompt("Yes.").unwrap();
    session.edit("a.rs").unwrap();
    assert_has(&dashboard.refresh().text(), "1 comment, not yet sent");
    assert_has(&format!("{:?}", dashboard.press("C").requests), "> Memory may grow.\\n\\nWhy");
    assert_lacks(&dashboard.press("c ctrl-u enter").text(), "not yet sent");
}

#[test]
fn the_outline_the_search_and_the_cursor_reach_all_of_a_long_plan() {
    let (env, mut session) = planned();
    let code: String = (0..40).map(|line| format!("line {line}\n")).collect();
    env.write(FILE, format!("{PLAN}\n```\n{code}```\n\n## End\n\nMemory again.\n\n[//]: # (unseen)\n"));
    let _dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.press("enter t 4").text(), "▌  End");
    assert_has(&dashboard.press("/").type_in("memory").press("enter").text(), "▌  Memory again.");
    assert_has(&dashboard.press("ctrl-n").text(), "▌  Memory may grow.");
    let seen: String = (0..40).map(|_| dashboard.press("j").text()).collect();
    (0..40).for_each(|line| assert_has(&seen, &format!("line {line}")));
    assert_has(&seen, "(unseen)");
}

#[test]
fn a_plan_is_edited_in_its_file_or_else_sent_as_edited() {
    let edit = |dashboard: &mut TestDashboard| dashboard.event(Event::Key(Key::parse("E").unwrap().event()));
    let (env, mut session) = planned();
    let dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    let mut dashboard = TestDashboard::open(&env, 100, 40);
    assert!(matches!(edit(&mut dashboard), Some(Request::EditFile { path, .. }) if path.ends_with(FILE)));
    env.write(FILE, "# Mine");
    dashboard.refresh().later(1).press("y");
    assert_has(&dialog.apply_hook_output(&env, &mut session), "so read it again");

    let env = TestEnv::new();
    let mut session = env.codex("app");
    session.item(json!({"type": "Plan", "text": PLAN})).unwrap();
    session.finish("There.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 100, 40);
    assert_eq!(edit(&mut dashboard), Some(Request::Edit(PLAN.to_owned())));
    dashboard.app.edited("# Mine");
    assert_has(&dashboard.refresh().text(), "1 comment to send");
    assert_eq!(edit(&mut dashboard), Some(Request::Edit("# Mine".to_owned())));
}

#[test]
fn the_demo_plays_the_whole_story() {
    let mut demo = ostler::demo::Demo::create().unwrap();
    let mut dashboard = TestDashboard::unread(&demo.config(&TestEnv::new().config()), 160, 60);
    assert_has(&dashboard.refresh().text(), "reviewed clean after 2 rounds");
    comment(dashboard.press(". enter"), "nesting", "Configurable");
    for (keys, next) in [
        ("n enter", "you said: Configurable"),
        ("y", "The reviewer found"),
        ("y", "has changed since you approved it"),
        ("n enter", "Asked to restore the plan"),
    ] {
        dashboard.press(keys);
        demo.listen().unwrap();
        demo.listen().unwrap();
        assert_has(&dashboard.later(1).later(1).text(), next);
    }
    assert_lacks(&dashboard.text(), "drifted");
}
