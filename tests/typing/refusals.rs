use serde_json::json;

use crate::support::board::Board;
use crate::support::world::{World, assert_fits};
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_refused_reply_joins_the_sessions_draft_and_its_decision_stays_open() {
    let world = World::new();
    let mut session = world.claude("a");
    session.finish("Which way?").unwrap();
    let mut board = Board::open(&world, 100, 24);
    board.press("r").type_in("Begun here.").press("esc").refresh();

    for _ in 0..2 {
        assert_has(&world.refused(&["send", "a", "Left."]), "kept as its draft");
    }
    let decision = world.json(&["inbox"])["decisions"][0].take();
    world.refused(&["answer", decision["id"].as_str().unwrap(), "Then right."]);
    assert_fits(&world.json(&["inbox"])["decisions"], json!([{"id": decision["id"], "sent": false}]));
    board.refresh();
    assert_eq!(Vec::from_iter(board.snapshot.drafts.values()), ["Begun here.\n\nLeft.\n\nThen right."]);
    assert_has(&board.press("r").text(), "Then right.");
}

#[test]
fn words_that_the_user_did_not_write_are_not_kept() {
    let world = World::new();
    let mut session = world.claude("a");
    session.fail("Overloaded").unwrap();
    let decision = world.json(&["inbox"])["decisions"][0].take();
    assert_lacks(&world.refused(&["approve", decision["id"].as_str().unwrap()]), "kept");
    assert!(Board::open(&world, 100, 24).snapshot.drafts.is_empty());
}

#[test]
fn a_refused_handoff_request_is_a_problem_and_is_retried_with_growing_delays() {
    let world = World::new();
    world.configure("context.auto_handoff = true");
    let mut session = world.claude("a");
    session.tokens = 150_000;
    session.finish("Done.").unwrap();
    // Messages go to a file in this folder, which does not exist yet.
    let mailboxes = world.home.join("mail");
    let open = || {
        let mut config = world.config();
        config.watching.mailboxes = Some(mailboxes.clone());
        let mut board = Board::unread(&config, 120, 24);
        board.refresh();
        board
    };
    let sent = || std::fs::read_to_string(mailboxes.join("a")).unwrap_or_default().lines().count();

    assert_has(&open().text(), "cannot ask for a handoff note");
    let mut board = open();
    for _ in 0..6 {
        board.later(200).refresh();
    }
    assert_has(&board.snapshot.problems[0].message, "will try again");
    std::fs::create_dir(&mailboxes).unwrap();
    board.later(5).refresh();
    assert_eq!((sent(), board.snapshot.problems.len()), (0, 1));
    board.later(120).refresh();
    assert_eq!((sent(), board.snapshot.problems.len()), (1, 0));
    board.later(300).refresh();
    assert_eq!(sent(), 1);
}

#[test]
fn a_handoff_request_that_cannot_be_prepared_is_retried() {
    let world = World::new();
    world.configure("context.auto_handoff = true");
    let mut session = world.codex("a");
    session.prompt("Work.").unwrap();
    session.count(240_000, &[]).unwrap();
    session.finish("Done.").unwrap();
    let folder = world.folder("a");
    std::fs::remove_dir_all(&folder).unwrap();
    let mut config = world.config();
    config.watching.mailboxes = Some(world.home.clone());
    let mut board = Board::unread(&config, 120, 24);
    board.refresh().refresh();
    assert!(board.snapshot.problems.iter().any(|problem| problem.message.contains("cannot make a folder")));
    std::fs::create_dir(&folder).unwrap();
    board.later(3).refresh();
    assert_has(&world.read(&session.id), "Write a handoff note");
}
