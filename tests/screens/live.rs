//! Tests of when the Live view asks for a screen, and of where keys go while they are passed through.

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ostler::domain::identity::SessionKey;
use ostler::protocol::live::{Keystroke, LiveScreen};
use ostler::protocol::{Command, Update};
use ostler::terminals::PaneScreen;
use ratatui::style::Color;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

fn session(dashboard: &TestDashboard) -> SessionKey {
    dashboard.app.selected().unwrap().key.clone()
}

/// Stands in for the engine, since a fake session has no terminal. Returns the frame.
fn show(dashboard: &mut TestDashboard, rows: &[&str]) -> String {
    dashboard.app.take_commands();
    let screen = Ok(PaneScreen::of_rows(rows, 160, (0, 0), false).unwrap().styled);
    dashboard.app.update(Update::Screen(Arc::new(LiveScreen { session: session(dashboard), screen })));
    dashboard.text()
}

/// Returns the keys that the event passes on.
fn passed(dashboard: &mut TestDashboard, code: KeyCode, modifiers: KeyModifiers) -> Vec<Keystroke> {
    assert_eq!(dashboard.app.handle(Event::Key(KeyEvent::new(code, modifiers))), None);
    let keystroke =
        |command| if let Command::PassKey(_, keystroke) = command { Some(keystroke) } else { None };
    dashboard.app.take_commands().into_iter().filter_map(keystroke).collect()
}

#[test]
fn a_screen_is_asked_for_only_while_shown_and_its_absence_is_explained() {
    let env = TestEnv::new();
    let _session = env.claude("app");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let watched = |dashboard: &TestDashboard| {
        let is_on = |command: &Command| {
            if let Command::WatchScreen(own) = command { Some(own.is_some()) } else { None }
        };
        Vec::from_iter(dashboard.sent_commands.iter().filter_map(is_on))
    };
    assert!(watched(&dashboard).is_empty());
    assert_has(&dashboard.open_view("Live").text(), "There is no screen to show: the session");
    assert_has(&dashboard.press("enter").text(), "No keys can be passed");
    dashboard.press("? esc").open_view("Timeline");
    assert_eq!(watched(&dashboard), [true, false, true, false]);
    assert_has(&env.refused(&["peek", "app"]), "the session");
}

#[test]
fn a_large_screen_shows_its_bottom_in_colour_without_its_escapes() {
    let env = TestEnv::new();
    let _session = env.claude("app");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.open_view("Live");
    let mut rows = Vec::from_iter((0..50).map(|row| format!("row {row}.")));
    rows.push(format!("left{}right", " ".repeat(140)));
    rows.push("\x1b[38;2;1;2;3mlast\x1b]52;c;c2VjcmV0\x07\u{202e}\x1b[m".to_owned());
    let text = show(&mut dashboard, &Vec::from_iter(rows.iter().map(String::as_str)));
    assert!(text.lines().any(|line| line.contains("left  ") && line.contains("  right")), "{text}");
    ["row 0.", "\x1b", "c2VjcmV0", "\u{202e}"].iter().for_each(|part| assert_lacks(&text, part));
    assert_eq!(dashboard.cell_at("last").fg, Color::Rgb(1, 2, 3));
    for _ in 0..10 {
        passed(&mut dashboard, KeyCode::PageUp, KeyModifiers::NONE);
    }
    assert_has(&dashboard.text(), "row 0.");
}

#[test]
fn every_key_goes_to_the_shown_screen_until_the_keyboard_is_taken_back() {
    use KeyCode::*;
    let env = TestEnv::new();
    let _session = env.claude("app");
    let (none, control) = (KeyModifiers::NONE, KeyModifiers::CONTROL);
    let dashboard = &mut TestDashboard::open(&env, 80, 24);
    passed(dashboard, Char('o'), control);
    assert_eq!(passed(dashboard, Char('y'), none), [], "the screen has not been seen");
    assert_has(&show(dashboard, &["Proceed?"]), "ctrl-] take the keyboard back");
    let keys = [
        (Char('q'), none, "q"),
        (Char('c'), control, "\x03"),
        (Esc, none, "\x1b"),
        (Down, none, "\x1b[B"),
        (Left, control, "\x1b[1;5D"),
        (BackTab, KeyModifiers::SHIFT, "\x1b[Z"),
        (Enter, KeyModifiers::ALT, "\x1b\r"),
        (Enter, none, "\r"),
    ];
    for (code, modifiers, bytes) in keys {
        assert_eq!(passed(dashboard, code, modifiers), [Keystroke::Key(bytes.to_owned())]);
    }
    assert_eq!(passed(dashboard, Char('z'), control), []);

    let ended = LiveScreen { session: session(dashboard), screen: Err("the agent has exited".to_owned()) };
    dashboard.app.update(Update::Screen(Arc::new(ended)));
    assert_has(&dashboard.text(), "the agent has exited");
    assert_eq!(passed(dashboard, Char('q'), none), [], "it neither goes on nor quits");
    // This is how crossterm reports Ctrl+].
    passed(dashboard, Char('5'), control);
    assert_lacks(&dashboard.text(), "take the keyboard back");
}
