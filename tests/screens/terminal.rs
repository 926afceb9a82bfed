//! Tests of the dashboard in a pseudo-terminal: signals, panics, resizing and the demo.

use rustix::process::Signal;

use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv, signal};
use crate::support::{assert_lacks, until};

const EMPTY: &str = "No sessions are running";

#[test]
fn quitting_and_signals_restore_the_terminal() {
    for (ending, code) in
        [(None, 0), (Some(Signal::TERM), 143), (Some(Signal::HUP), 129), (Some(Signal::INT), 130)]
    {
        let env = TestEnv::new();
        let mut pty = Pty::start(&env, &[OSTLER]);
        pty.shows(EMPTY);
        assert!(pty.screen().alternate_screen());
        match ending {
            Some(ending) => signal(pty.pid(), ending),
            None => pty.send("q"),
        }
        assert_eq!(pty.exit_code(), code);
        pty.wait_until_restored();
    }
}

#[test]
fn a_panic_restores_the_terminal_and_says_where_it_happened() {
    if std::env::var_os("PANIC_ON_SCREEN").is_some() {
        ostler::system::log::record_panics();
        let draw = || ostler::tui::terminal::Screen::enter(true).map(|_screen| panic!("SECRET"));
        return println!("{}", ostler::system::log::catch_panic(draw).unwrap_err());
    }
    let mut env = TestEnv::new();
    env.set("PANIC_ON_SCREEN", "1");
    let this = std::env::current_exe().unwrap();
    let pty = Pty::start(&env, &[this.to_str().unwrap(), "a_panic_restores_the_terminal", "--nocapture"]);
    assert!(!pty.shows("ostler has a bug at tests/screens/terminal.rs").contains("SECRET"));
    assert!(pty.raw().contains("\x1b[?1049h"));
    pty.wait_until_restored();
}

#[test]
fn ctrl_z_hands_the_terminal_to_the_shell_and_fg_takes_it_back() {
    let env = TestEnv::new();
    let mut pty = Pty::start(&env, &["bash", "--norc", "-i"]);
    pty.send(&format!("{OSTLER}\n"));
    pty.shows(EMPTY);
    pty.send("\x1a");
    pty.shows("Stopped");
    assert!(!pty.screen().alternate_screen());
    pty.send("fg\n");
    pty.shows(EMPTY);
    pty.send("?");
    pty.shows("Works here");
}

#[test]
fn a_resize_is_drawn_and_a_click_is_heard() {
    let env = TestEnv::new();
    let mut pty = Pty::start(&env, &[OSTLER]);
    pty.shows(EMPTY);
    pty.resize(30, 8);
    pty.shows("ostler needs at least");
    pty.resize(100, 30);
    let column = pty.shows("? help").lines().last().unwrap().find("? help").unwrap() + 1;
    pty.send(&format!("\x1b[<0;{column};30M"));
    pty.shows("Works here");
}

#[test]
fn the_demo_opens_from_the_empty_screen_and_leaves_no_file() {
    let env = TestEnv::new();
    let mut pty = Pty::start(&env, &[OSTLER]);
    pty.shows(EMPTY);
    pty.send("d");
    pty.shows("msgpack");
    pty.send("q");
    pty.shows(EMPTY);
    until(
        "an empty temporary folder",
        || std::fs::read_dir(&env.temporary).unwrap().count(),
        |count| *count == 0,
    );
}

#[test]
fn the_demo_shows_and_touches_nothing_of_the_users() {
    let env = TestEnv::new();
    env.claude("private");
    let listing = || env.program("find").output().unwrap().stdout;
    let before = listing();
    let mut pty = Pty::start(&env, &[OSTLER, "demo"]);
    assert_lacks(&pty.shows("msgpack"), "private");
    pty.send("q");
    assert_eq!(pty.exit_code(), 0);
    assert_eq!(listing(), before);
}

#[test]
fn no_color_takes_the_colour_from_any_theme() {
    let mut env = TestEnv::new();
    env.configure("theme = 'dark'");
    let is_coloured = |env: &TestEnv| {
        let pty = Pty::start(env, &[OSTLER, "demo"]);
        pty.shows("msgpack");
        pty.raw().contains("\x1b[38;")
    };
    assert!(is_coloured(&env));
    env.set("NO_COLOR", "1");
    assert!(!is_coloured(&env));
}

#[test]
fn the_default_theme_is_drawn_without_24_bit_colour_in_synchronized_frames() {
    let env = TestEnv::new();
    let pty = Pty::start(&env, &[OSTLER, "demo"]);
    pty.shows("msgpack");
    assert!(pty.raw().contains("\x1b[?2026h") && pty.raw().contains("\x1b[34;49m"));
    assert_lacks(&pty.raw(), "8;2;");
}
