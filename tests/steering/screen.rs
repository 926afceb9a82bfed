//! The keys that interrupt, queue, mark and broadcast.

use ostler::agents::claude::fake::FakeSession;
use ostler::domain::inbox::answer::Message;
use ostler::domain::session::queue::DEMO_INTERRUPT;
use ostler::engine::{Engine, Input, RunMode};
use ostler::protocol::Command;
use ostler::protocol::steering::SteeringCommand;
use ostler::system::clock;
use serde_json::json;

use super::{config, dashboard, first, mail};
use crate::support::dashboard::request;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv};
use crate::support::{assert_has, assert_lacks};

const NAMES: [&str; 3] = ["app", "lib", "web"];

fn working(env: &TestEnv, name: &str) -> FakeSession {
    let mut session = env.claude(name);
    session.prompt("Fix it.").unwrap();
    session
}

#[test]
fn a_held_key_interrupts_once_and_a_subagent_alone_is_not_interrupted() {
    let env = TestEnv::new();
    let (mut session, mut board) = (working(&env, "app"), dashboard(&env));
    let key = ostler::config::keys::Key::parse("I").unwrap().event();
    for _ in 0..5 {
        board.app.handle(crossterm::event::Event::Key(key));
    }
    board.settle();
    assert_eq!(board.sent_commands.iter().filter(|command| matches!(command, Command::Steer(_))).count(), 1);
    assert_eq!(mail(&env, "app"), [DEMO_INTERRUPT]);

    session.delegate("Explore", "helper").unwrap();
    session.finish("It is running.").unwrap();
    session.status("busy").unwrap();
    assert_has(&board.later(5).press("I").text(), "only work in the background runs");
    assert_eq!(mail(&env, "app").len(), 0);
}

#[test]
fn the_queue_is_shown_and_can_be_edited_reordered_and_emptied() {
    let env = TestEnv::new();
    let (_session, mut board) = (working(&env, "app"), dashboard(&env));
    board.press("Q").type_in("One").press("enter Q 1").type_in("Two").press("enter");
    assert_has(&board.text(), "2 queued · the first goes when the turn ends");
    board.press("Q 3 1").type_in(" more").press("enter Q 3 4");
    assert_eq!(first(&board).queue.texts(), ["Two more", "One"]);
    assert_eq!(board.snapshot.drafts.len(), 0);
    board.press("Q 2 3 Q 2 3");
    assert_lacks(&board.text(), "1 queued");
    assert_eq!((first(&board).queue.messages.len(), mail(&env, "app").len()), (0, 0));
}

#[test]
fn a_broadcast_reports_on_each_session_and_answers_no_request() {
    let env = TestEnv::new();
    let mut sessions = NAMES.map(|name| working(&env, name));
    sessions[1].ask("Bash", json!({"command": "ls"})).unwrap();
    let mut board = dashboard(&env);
    board.press("B").type_in("Rebase.").press("enter").refresh();
    assert_eq!(NAMES.map(|name| mail(&env, name)), [vec!["Rebase."], vec![], vec!["Rebase."]]);
    assert_lacks(&board.text(), "delivered");
    [0, 2].into_iter().for_each(|index| sessions[index].prompt("Rebase.").unwrap());
    let screen = board.refresh().text();
    for line in ["2 of 3 sessions", "✗ lib · lib: it waits for your answer", "✓ web · web: message delivered"]
    {
        assert_has(&screen, line);
    }
    assert!(board.snapshot.sessions.iter().all(|session| session.queue.messages.is_empty()));
    let drafts = Vec::from_iter(board.snapshot.drafts.iter().map(|(key, text)| (&**key, &**text)));
    assert_eq!(drafts, [("claude/lib", "Rebase.")]);
}

#[test]
fn the_results_of_a_broadcast_do_not_take_the_keys_that_are_being_typed() {
    let env = TestEnv::new();
    let mut sessions = NAMES.map(|name| working(&env, name));
    sessions[1].ask("Bash", json!({"command": "ls"})).unwrap();
    let mut board = dashboard(&env);
    board.press("B").type_in("Rebase.").press("enter").refresh().press("/").type_in("w");
    [0, 2].into_iter().for_each(|index| sessions[index].prompt("Rebase.").unwrap());
    assert_has(&board.refresh().text(), "lib · lib: it waits for your answer");
    assert_has(&board.type_in("eb").press("enter").text(), "/web");
}

#[test]
fn an_unsaved_edit_survives_a_restart_and_the_sending_of_its_message() {
    let env = TestEnv::new();
    let (mut session, mut board) = (working(&env, "app"), dashboard(&env));
    board.press("Q").type_in("One").press("enter Q 2 1").type_in(" more").press("esc");
    assert_eq!(first(&board).queue.texts(), ["One"]);
    drop(board);

    let mut board = dashboard(&env);
    assert_has(&board.press("Q 2 1").text(), "One more");
    board.press("esc");
    session.finish("Done.").unwrap();
    board.refresh().later(5);
    assert_eq!(mail(&env, "app"), ["One"]);
    session.prompt("One").unwrap();
    assert_has(&board.refresh().press("Q").text(), "Your unsaved edit: One more");
    board.press("2 enter");
    assert_eq!((first(&board).queue.texts(), board.snapshot.drafts.len()), (vec!["One more"], 0));
}

#[test]
fn the_text_of_an_interrupt_whose_process_was_killed_waits_for_the_user() {
    let env = TestEnv::new();
    let (mut session, mut board) = (working(&env, "app"), dashboard(&env));
    let (key, message) = (first(&board).key.clone(), Message::words("Use TOML.").ok());
    let mut killed = Engine::new(config(&env).engine, RunMode::Once);
    killed.step(Input::Tick, clock::now());
    killed.step(request(Command::Steer(SteeringCommand::Interrupt { session: key, message })), clock::now());
    drop(killed);
    session.finish("Done.").unwrap();
    assert_has(&board.refresh().later(45).text(), "waits for you, because it could not be sent");
    assert_eq!((first(&board).queue.texts(), mail(&env, "app").len()), (vec!["Use TOML."], 0));
}

#[test]
fn the_demo_starts_with_a_queued_message() {
    let env = TestEnv::new();
    let mut terminal = Pty::start(&env, &[OSTLER, "demo"]);
    terminal.shows("msgpack");
    terminal.send("/overflow\r");
    terminal.shows("1 queued");
}

#[test]
fn marked_sessions_are_snoozed_written_to_and_stopped_together() {
    let env = TestEnv::new();
    let _sessions = NAMES.map(|name| {
        let mut session = working(&env, name);
        session.finish("Shall I use TOML?").unwrap();
        session
    });
    let mut board = dashboard(&env);
    let mark_two = "G * k *";
    let screen = board.later(2).press(mark_two).text();
    ["2 marked", "* lib", "* web"].into_iter().for_each(|part| assert_has(&screen, part));
    assert_lacks(&board.press("esc").text(), "2 marked");

    board.press(mark_two).press("z");
    assert_eq!(Vec::from_iter(board.snapshot.inbox().map(|card| &*card.session.id)), ["app"]);

    board.press(mark_two).press("r").type_in("Use JSON.").press("enter").refresh();
    assert_eq!(NAMES.map(|name| mail(&env, name)), [vec![], vec!["Use JSON."], vec!["Use JSON."]]);

    assert_has(&board.press(mark_two).press("X").text(), "Stop the 2 marked sessions?");
    board.press("enter");
    let stopped = board.sent_commands.iter().filter_map(|command| match command {
        Command::Stop { session, .. } => Some(&*session.id),
        _ => None,
    });
    assert_eq!(Vec::from_iter(stopped), ["lib", "web"]);
}
