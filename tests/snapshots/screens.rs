//! Snapshot tests of the dashboard's screens.

use super::{Fixture, assert_snapshot};
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

const SIZES: [(u16, u16); 2] = [(80, 24), (170, 45)];

/// Each screen, with the keys that lead to it from the first frame.
const SCREENS: &[(&str, &str)] = &[
    ("plan_card", "g"),
    ("plan_reader", "enter"),
    ("plan_comment", "enter j c W h y"),
    ("permission_card", "j"),
    ("refusal_box", "j n"),
    ("turn_card", "j j"),
    ("reply_box", "j j r G o"),
    ("context_card", "j j j"),
    ("conversation", "j j l l"),
    ("timeline", "l l l"),
    ("plan_view", "j j l l l l"),
    ("changes", "j j h h"),
    ("diff", "j j h h ]"),
    ("context", "j j j h"),
    ("filter", "/ l o r i"),
    ("help", "?"),
    ("usage", "u"),
    ("worktrees", "W"),
    ("history", "s"),
    ("history_result", "s t l s enter enter"),
    ("new_session", "N"),
    ("stop_question", "G k X"),
    ("instructions", "i"),
    ("instructions_outline", "i enter"),
    ("instructions_move", "i enter s enter enter W h e n enter"),
    ("instructions_warnings", "i w"),
    ("instructions_editor", "i e"),
    ("instructions_projects", "i p"),
];

pub fn assert_sizes(name: &str, dashboard: &mut TestDashboard) {
    let draw = |size: (u16, u16)| {
        dashboard.size = size;
        format!("{}x{}\n{}", size.0, size.1, dashboard.text())
    };
    assert_snapshot(&format!("screen_{name}"), &SIZES.map(draw).join("\n"));
}

pub fn open(fixture: &Fixture) -> TestDashboard {
    let mut dashboard = TestDashboard::unread(&fixture.config, SIZES[0].0, SIZES[0].1);
    dashboard.refresh().refresh();
    dashboard
}

#[test]
fn screens_of_the_demo() {
    for (name, keys) in SCREENS {
        let fixture = Fixture::new();
        assert_sizes(name, open(&fixture).press(keys).refresh());
    }
}

#[test]
fn cards_that_follow_an_answer() {
    let mut fixture = Fixture::new();
    let mut dashboard = open(&fixture);
    for (name, keys, sequel) in [
        ("revised_plan_card", ". n enter", "Work in your comments"),
        ("dispute_card", "enter y", "The reviewer found"),
        ("drift_card", "y", "has changed since you approved it"),
        ("locked_plan", "y", "Locked: Decode in chunks"),
        ("question_card", ". g . y", "How should the pull request open?"),
    ] {
        dashboard.size = SIZES[1];
        dashboard.later(1).press(keys);
        crate::support::until_shown(sequel, || {
            fixture.demo.listen().unwrap();
            dashboard.refresh().text()
        });
        assert_sizes(name, dashboard.later(20));
    }
}

#[test]
fn screens_of_a_cycle_a_problem_and_a_return() {
    let fixture = Fixture::new();
    fixture.add_cycle();
    fixture.env.write(".claude/sessions/broken.json", "{");
    let mut dashboard = open(&fixture);
    assert_sizes("cycle", dashboard.press("/ c a r t enter l enter"));
    assert_sizes("problems", dashboard.press("esc esc !"));
    assert_sizes("recap", dashboard.press("esc").later(3_600).press("w"));
}

#[test]
fn screens_with_no_sessions_or_no_room() {
    let env = TestEnv::new();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_sizes("empty", &mut dashboard);
    dashboard.size = (30, 8);
    assert_snapshot("screen_too_small", &dashboard.text());
}
