//! When a queued message is sent, and when it waits.

use chrono::TimeDelta;
use ostler::agents::claude::fake::FakeSession;
use ostler::domain::session::queue::Hold;
use ostler::protocol::Command;
use serde_json::json;

use super::{dashboard, first, mail, queue};
use crate::support::assert_has;
use crate::support::test_env::{TestEnv, assert_json_includes};

const NOTHING: [&str; 0] = [];

type Ending = fn(&mut FakeSession);

fn working(env: &TestEnv) -> FakeSession {
    let mut session = env.claude("app");
    session.prompt("Fix it.").unwrap();
    session
}

fn interrupt(session: &mut FakeSession) {
    let message = json!({"role": "user", "content": "[Request interrupted by user]"});
    session.append(json!({"type": "user", "message": message})).unwrap();
    session.status("idle").unwrap();
}

#[test]
fn each_clean_end_of_a_turn_releases_one_message_in_order() {
    let env = TestEnv::new();
    let (mut session, mut board) = (working(&env), dashboard(&env));
    queue(&mut board, "First.");
    queue(&mut board, "Second.");
    board.later(5);
    assert_eq!(mail(&env, "app"), NOTHING);
    assert_json_includes(&env.only(), json!({"queued": ["First.", "Second."]}));

    for text in ["First.", "Second."] {
        session.finish("Done.").unwrap();
        board.refresh().later(2).later(2);
        assert_eq!(mail(&env, "app"), [text]);
        session.prompt(text).unwrap();
        board.later(5);
        assert_eq!(mail(&env, "app"), NOTHING);
    }
    assert_json_includes(&env.only(), json!({"queued": []}));
}

#[test]
fn any_other_end_holds_the_queue_until_a_later_turn_ends_cleanly() {
    let endings: [(Hold, Ending); 7] = [
        (Hold::Question, |session| session.finish("Shall I use TOML?").unwrap()),
        (Hold::Failure, |session| session.fail("API Error: 500").unwrap()),
        (Hold::Interrupt, interrupt),
        // An interrupt before the first reply leaves no record.
        (Hold::Interrupt, |session| session.status("idle").unwrap()),
        (Hold::Dialog, |session| drop(session.ask("Bash", json!({"command": "ls"})).unwrap())),
        (Hold::FalseClaim, |session| {
            session.shell("cargo test", "test result: FAILED. 3 passed; 1 failed; 0 ignored").unwrap();
            session.finish("All tests pass.").unwrap();
        }),
        (Hold::Subagents, |session| {
            session.delegate("Explore", "helper").unwrap();
            session.finish("It is running.").unwrap();
            session.status("busy").unwrap();
        }),
    ];
    for (hold, end) in endings {
        let env = TestEnv::new();
        let (mut session, mut board) = (working(&env), dashboard(&env));
        queue(&mut board, "Next.");
        end(&mut session);
        board.refresh().later(10);
        for card in board.snapshot.clone().decisions.iter().filter(|card| card.can_be_dismissed()) {
            board.command(Command::Dismiss(card.id.clone()));
        }
        board.later(10);
        assert_eq!((first(&board).queue.hold.as_ref(), mail(&env, "app")), (Some(&hold), Vec::new()));

        session.notify("helper", "Nothing found.").unwrap();
        session.prompt("Carry on.").unwrap();
        session.finish("Done.").unwrap();
        board.refresh().later(5);
        assert_eq!(mail(&env, "app"), ["Next."], "{hold:?}");
    }
}

#[test]
fn a_message_for_a_session_that_is_idle_or_was_interrupted_earlier_goes_at_once() {
    let endings: [Ending; 2] = [|session| session.finish("Done.").unwrap(), interrupt];
    for end in endings {
        let env = TestEnv::new();
        let mut session = env.claude("app");
        session.ago = TimeDelta::minutes(1);
        session.prompt("Fix it.").unwrap();
        end(&mut session);
        let mut board = dashboard(&env);
        queue(&mut board, "Next.");
        board.refresh();
        assert_eq!(mail(&env, "app"), ["Next."]);
    }
}

#[test]
fn after_a_clear_the_queue_follows_the_terminal_and_waits_for_the_user() {
    let env = TestEnv::new();
    let (mut session, mut board) = (working(&env), dashboard(&env));
    queue(&mut board, "First.");
    queue(&mut board, "Second.");
    session.finish("Done.").unwrap();
    session.fork("cleared").unwrap();
    board.refresh().later(10);
    assert_eq!((&*first(&board).key.id, &first(&board).queue.hold), ("cleared", &Some(Hold::Outdated)));
    assert_eq!([mail(&env, "app"), mail(&env, "cleared")].concat(), NOTHING);

    board.press("G Q 2 2").refresh();
    assert_eq!(mail(&env, "cleared"), ["First."]);
    session.prompt("First.").unwrap();
    session.finish("Done.").unwrap();
    board.refresh().later(5);
    assert_eq!(mail(&env, "cleared"), ["Second."]);
}

#[test]
fn the_messages_of_a_session_that_ends_are_reported_and_can_be_read_and_deleted() {
    let env = TestEnv::new();
    let (mut session, process) = (env.claude("app"), env.process());
    session.run_as(process.0.id()).unwrap();
    session.prompt("Fix it.").unwrap();
    queue(&mut dashboard(&env), "Then update\nthe changelog.");
    drop(process);

    assert_has(&env.run(&["sessions"]).err, "app · app ended with 1 message in its queue");
    assert_has(&env.ok(&["queue"]), "    1  Then update\n       the changelog.\n");
    assert_has(&env.refused(&["queue", "send", "1"]), "the session has ended; resume it first");
    env.ok(&["queue", "delete", "1"]);
    assert_eq!(env.ok(&["queue"]), "No message is queued.\n");
    assert_eq!(env.snapshot().problems, []);
}

#[test]
fn a_message_that_the_agent_never_records_is_left_to_the_user() {
    let env = TestEnv::new();
    let (mut session, mut board) = (working(&env), dashboard(&env));
    queue(&mut board, "Go");
    session.finish("Done.").unwrap();
    board.refresh().later(2).later(20).later(600);
    session.prompt("Going home now.").unwrap();
    session.finish("Bye.").unwrap();
    board.refresh().later(20);
    assert_eq!(mail(&env, "app"), ["Go"]);
    assert_eq!(first(&board).queue.hold, Some(Hold::Unconfirmed));
}

#[test]
fn steering_is_refused_where_it_cannot_work() {
    let mut env = TestEnv::new();
    let mut session = env.claude("app");
    assert_has(&env.refused(&["interrupt", "app"]), "no turn is running");
    assert_has(&env.refused(&["send", "app", "Next.", "--queue"]), "nothing can be typed into it");
    assert_has(&env.refused(&["broadcast", "Hello.", "--project", "other"]), "no session is running in");
    assert_has(&env.refused(&["retry", "app"]), "app · app: ");
    session.prompt("Fix it.").unwrap();
    session.ask("Bash", json!({"command": "ls"})).unwrap();
    assert_has(&env.refused(&["interrupt", "app", "-m", "Stop."]), "is kept as its draft");
    assert_json_includes(&env.only(), json!({"queued": []}));

    env.set("CLAUDECODE", "1");
    for command in [&["interrupt", "app"][..], &["send", "app", "Next.", "--queue"], &["broadcast", "Hello."]]
    {
        assert_has(&env.refused(command), "inside an agent's session");
    }
}

#[test]
fn a_rewind_to_a_finished_turn_releases_nothing() {
    let env = TestEnv::new();
    let mut session = env.codex("app");
    session.prompt("Fix it.").unwrap();
    session.finish("Done.").unwrap();
    session.prompt("Release it.").unwrap();
    let mut board = dashboard(&env);
    queue(&mut board, "Announce it.");
    session.rewind(1).unwrap();
    board.refresh().later(5).later(5);
    assert_eq!(mail(&env, &session.id), NOTHING);
    assert_eq!(first(&board).queue.hold, Some(Hold::Rewind));

    session.prompt("Release it as 2.0.").unwrap();
    session.finish("Done.").unwrap();
    board.refresh().later(5).later(5);
    assert_eq!(mail(&env, &session.id), ["Announce it."]);
}
