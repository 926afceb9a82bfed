//! Tests of writing and sending messages, and of their drafts.

use crossterm::event::Event;
use ostler::tui::app::Request;

use crate::support::dashboard::TestDashboard;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv};
use crate::support::{assert_has, assert_lacks};

/// Opens a dashboard that sends messages to the file `a` in the home.
fn with_mailbox(env: &TestEnv) -> TestDashboard {
    let mut config = env.config();
    config.engine.mailboxes = Some(env.home.clone());
    let mut dashboard = TestDashboard::unread(&config, 100, 24);
    dashboard.refresh();
    dashboard
}

fn mail(env: &TestEnv) -> String {
    std::fs::read_to_string(env.home.join("a")).unwrap_or_default()
}

#[test]
fn a_draft_survives_escape_and_a_restart_and_goes_once_the_agent_has_it() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.finish("Which way?").unwrap();
    let mut dashboard = with_mailbox(&env);
    dashboard.press("r").type_in("Left,").event(Event::Paste("\rthen\x1b right.".to_owned()));
    assert_has(&dashboard.press("esc r").text(), "Left,\n then right.");
    let mut dashboard = with_mailbox(&env);
    dashboard.press("r enter");
    assert_eq!(mail(&env), "\"Left,\\nthen right.\"\n");
    assert_has(&dashboard.text(), "› sent");
    session.prompt("Left,\nthen right.").unwrap();
    assert_has(&dashboard.refresh().text(), "Message delivered");
    assert_eq!(dashboard.refresh().snapshot.drafts.len(), 0);
}

#[test]
fn an_unconfirmed_message_is_kept_and_never_sent_again_unasked() {
    let env = TestEnv::new();
    env.claude("a").finish("Which way?").unwrap();
    let mut dashboard = with_mailbox(&env);
    dashboard.press("r").type_in("Left.").press("enter");
    assert_has(&dashboard.later(20).later(600).text(), "has not confirmed it");
    assert_eq!(mail(&env), "\"Left.\"\n");
    assert_has(&dashboard.press("r").text(), "Left.");
}

#[test]
fn an_empty_or_huge_message_is_refused_and_a_slash_asks_what_it_is() {
    let env = TestEnv::new();
    env.claude("a");
    assert_has(&env.refused(&["send", "a", " \n"]), "the message is empty");
    assert_has(&env.refused(&["send", "a", &"x".repeat(100_001)]), "100 KB limit");
    let mut dashboard = with_mailbox(&env);
    assert_has(&dashboard.press("r space enter").text(), "the message is empty");
    assert_has(&dashboard.type_in("/clear").press("enter").text(), "Run it as a command");
    assert_eq!(mail(&env), "");
}

#[test]
fn saved_prompts_come_from_config() {
    let env = TestEnv::new();
    env.claude("a");
    assert_has(&with_mailbox(&env).press("p").text(), "What should we save to memory from this?");
    env.configure("prompts = ['First', 'Second']");
    assert_lacks(&with_mailbox(&env).press("p 2").text(), "First");
    assert_eq!(mail(&env), "\"Second\"\n");
}

#[test]
fn with_no_route_the_text_is_for_the_clipboard() {
    let env = TestEnv::new();
    env.claude("a");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.press("r").type_in("Hello").press("enter");
    assert!(matches!(&dashboard.requests[..], [Request::CopyUndelivered { text, .. }] if text == "Hello"));
    let mut pty = Pty::start(&env, &[OSTLER, "send", "a", "Hello"]);
    pty.shows("not in tmux");
    assert_has(&pty.raw(), "\x1b]52;c;SGVsbG8=");
    assert_eq!(pty.exit_code(), 1);
}

#[test]
fn the_users_editor_takes_the_text_and_gives_it_back() {
    let mut env = TestEnv::new();
    env.claude("a");
    env.set("EDITOR", r#"sh -c 'echo Editing; read line; echo " $line" >> "$0"'"#);
    let mut pty = Pty::start(&env, &[OSTLER]);
    pty.shows("r reply");
    pty.send("rTyped\x07");
    pty.shows("Editing");
    pty.send("and edited\n");
    pty.shows("Typed and edited");
}
