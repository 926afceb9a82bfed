//! Tests of the Help page.

use ostler::config::keys::Action;

use crate::support::dashboard::TestDashboard;
use crate::support::hook::ask_to_run;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

fn first_section(dashboard: &mut TestDashboard) -> String {
    let screen = dashboard.press("?").text();
    let lines = screen.lines().skip_while(|line| !line.contains("Works here"));
    dashboard.press("esc");
    lines.take_while(|line| line.contains(char::is_alphanumeric)).collect()
}

#[test]
fn help_starts_with_what_works_here_and_lists_each_action_once() {
    let env = TestEnv::new();
    env.write(".claude/CLAUDE.md", "# Mine\n");
    let _asking = ask_to_run(&env, &mut env.claude("a"), "make");
    let mut dashboard = TestDashboard::open(&env, 140, 200);
    let (on_card, on_file) = (first_section(&mut dashboard), first_section(dashboard.press("i")));
    for (action, here, not_here) in [(Action::Reject, &on_card, &on_file), (Action::Edit, &on_file, &on_card)]
    {
        assert_has(here, &action.help());
        assert_lacks(not_here, &action.help());
    }
    let screen = dashboard.press("?").text();
    for action in Action::ALL {
        assert_eq!(screen.matches(&format!("  {}  ", action.help())).count(), 1, "{action:?}\n{screen}");
    }
}

#[test]
fn help_is_searched_as_the_user_types_on_either_screen() {
    let env = TestEnv::new();
    let _session = env.claude("a");
    for keys in ["? /", "i ? /"] {
        let mut dashboard = TestDashboard::open(&env, 80, 24);
        let typed = dashboard.press(keys).type_in("snooze").text();
        assert_has(&typed, &Action::Snooze.help());
        assert_lacks(&typed, &Action::Palette.help());
        assert_has(&dashboard.press("enter").text(), "search: snooze");
        assert_has(&dashboard.press("/ ctrl-u").type_in("stale").text(), "The tests passed, but");
        assert_has(&dashboard.type_in("zz").text(), "No key or symbol matches");
        assert_has(&dashboard.press("enter esc").text(), "Works here");
        assert_lacks(&dashboard.press("esc").text(), "Works here");
    }
}

#[test]
fn a_single_letter_finds_its_key() {
    let screen = TestDashboard::open(&TestEnv::new(), 80, 24).press("? / x").text();
    assert_has(&screen, &Action::Dismiss.help());
    assert_lacks(&screen, &Action::NextWaiting.help());
}
