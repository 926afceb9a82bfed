//! Tests of the dashboard's layout at different sizes, in ASCII mode and with the default theme.

use ostler::demo::Demo;
use proptest::prelude::*;
use ratatui::style::{Color, Modifier};

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, seeded};

fn demo(env: &TestEnv, columns: u16, rows: u16) -> (Demo, TestDashboard) {
    let demo = Demo::create().unwrap();
    let mut dashboard = TestDashboard::unread(&demo.config(&env.config()), columns, rows);
    dashboard.refresh();
    (demo, dashboard)
}

#[test]
fn every_session_shows_its_state_progress_tests_and_context_at_each_usual_size() {
    for (columns, rows) in [(80, 24), (120, 36), (160, 45), (300, 80)] {
        let screen = demo(&TestEnv::new(), columns, rows).1.text();
        let size = if columns < 120 { "+27 -5" } else { "5 files" };
        for parts in [
            ["lock file v2", "● working", "review 2", "✓ 64 pass", "41%"],
            ["streaming decoder", "◆ needs you", "approval", "━", "~42%"],
            ["llvm upgrade", "● working", "step 3 of 4", "unknown", "~75%"],
            ["header limits", "◆ needs you", size, "✗ 2 failed", "~31%"],
        ] {
            assert!(
                screen.lines().any(|line| parts.iter().all(|part| line.contains(part))),
                "{parts:?}\n{screen}"
            );
        }
        assert_has(&screen, "4 need you");
    }
}

#[test]
fn with_no_sessions_it_says_where_it_looked() {
    let screen = TestDashboard::open(&TestEnv::new(), 80, 24).text();
    for text in ["No sessions are running.", "~/.claude", "~/.codex", "Press d to try the demo"] {
        assert_has(&screen, text);
    }
}

#[test]
fn ascii_mode_draws_nothing_else() {
    let env = TestEnv::new();
    env.configure("ascii = true");
    for size in [(80, 24), (160, 45)] {
        let (_demo, mut dashboard) = demo(&env, size.0, size.1);
        for key in ["j", "j", "l", "l", "tab", "enter", "?", "G"] {
            let screen = dashboard.press(key).text();
            assert!(screen.is_ascii(), "{screen}");
        }
    }
}

#[test]
fn the_default_theme_keeps_the_terminals_own_background() {
    let buffer = demo(&TestEnv::new(), 160, 45).1.buffer();
    let mut unselected = buffer.content.iter().filter(|cell| !cell.modifier.contains(Modifier::REVERSED));
    assert!(unselected.all(|cell| cell.bg == Color::Reset && !matches!(cell.fg, Color::Rgb(..))));
    assert!(buffer.content.iter().any(|cell| cell.fg == Color::Red));
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_keys_at_any_size_leave_a_way_back_to_the_list(
        steps in prop::collection::vec(
            (0..220_u16, 0..70_u16, prop::sample::select(&["j", "k", "G", "g", "l", "h", "tab", "enter", "esc", "/", "?", "space", "b", "é"][..])),
            1..20,
        ),
    ) {
        let (_demo, mut dashboard) = demo(&TestEnv::new(), 80, 24);
        for (columns, rows, key) in steps {
            dashboard.size = (columns, rows);
            dashboard.press(key);
        }
        dashboard.size = (80, 24);
        assert_has(&dashboard.press("ctrl-] esc esc esc").text(), "Sessions 5");
    }
}
