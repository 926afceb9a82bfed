use ostler::demo::Demo;
use serde_json::json;

use crate::support::board::Board;
use crate::support::hook::{ask, ask_to_run};
use crate::support::world::World;
use crate::support::{assert_has, assert_lacks, until_shown};

fn card(world: &World, tool: &str, input: serde_json::Value) -> String {
    let _asking = ask(world, &mut world.claude("a"), tool, input);
    Board::open(world, 100, 40).text()
}

#[test]
fn a_command_is_shown_whole_with_its_folder_and_options_and_hides_nothing() {
    let input = json!({"command": "echo safe\r\x1b[2K\u{202e}\nrm -r x", "dangerouslyDisableSandbox": true});
    let screen = card(&World::new(), "Bash", input);
    for text in [
        "$ echo safe<U+000D><U+001B>[2K<U+202E>\n   rm -r x",
        "/home/src/a",
        "dangerouslyDisableSandbox  true",
    ] {
        assert_has(&screen, text);
    }
}

#[test]
fn an_edit_and_an_overwrite_are_shown_as_diffs() {
    let input = json!({"file_path": "/a.rs", "old_string": "keep\nold", "new_string": "keep\nnew", "replace_all": true});
    assert_has(&card(&World::new(), "Edit", input), "edit every match in /a.rs\n    keep\n   -old\n   +new");
    let world = World::new();
    let screen =
        card(&world, "Write", json!({"file_path": world.write("b.txt", "before\n"), "content": "after\n"}));
    assert_has(&screen, "-before\n   +after");
}

#[test]
fn a_request_that_does_not_fit_or_is_not_in_view_takes_a_second_yes() {
    let world = World::new();
    let script =
        (0..15).map(|line| format!("step {line}\n")).collect::<String>() + &"x\n".repeat(3) + "the end";
    let (mut hook, _) = ask_to_run(&world, &mut world.claude("a"), &script);
    let mut board = Board::open(&world, 80, 24);
    assert_has(&board.press("l y").text(), "[Decision]");
    assert_lacks(&board.text(), "the end");
    assert_has(&board.later(1).press("y").text(), "the end");
    assert_eq!(board.snapshot.needing_user(), 1);
    assert!(hook.is_waiting());
    board.later(1).press("y");
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn when_a_card_retires_the_cursor_goes_to_its_session_and_not_to_anothers_request() {
    let world = World::new();
    let mut session = world.claude("a");
    let ((hook, call), _other) =
        (ask_to_run(&world, &mut session, "one"), ask_to_run(&world, &mut world.claude("b"), "two"));
    let mut board = Board::open(&world, 80, 24);
    board.press("y");
    session.obey(&call, &hook.finish()).unwrap();
    assert_eq!(board.later(5).press("y").selected(), "a");
    assert_eq!(board.snapshot.needing_user(), 1);
    assert_has(&board.press("tab").text(), "$ two");
}

#[test]
fn every_card_of_the_demo_can_be_answered() {
    let mut demo = Demo::stage().unwrap();
    let mut board = Board::unread(&demo.config(&World::new().config()), 160, 45);
    board.refresh();
    for (keys, sequel) in [
        ("n enter", "Work in your comments"),
        ("enter y", "The reviewer found"),
        ("y", "has changed since you approved it"),
        ("y", "Locked: Decode in chunks"),
        ("g y", "How should the pull request open?"),
        ("2", "The pull request is open."),
        ("g y", "I have your message"),
        ("g y", "Port the remaining passes"),
        ("x", "nobody needs you"),
    ] {
        board.later(1).press(keys);
        until_shown(sequel, || {
            demo.listen().unwrap();
            board.refresh().text()
        });
    }
    assert_eq!(board.snapshot.needing_user(), 0);
}

#[test]
fn words_typed_after_the_reply_key_are_never_taken_for_keys() {
    let world = World::new();
    let (hook, _) = ask_to_run(&world, &mut world.claude("a"), "make");
    Board::open(&world, 80, 24).press("r").type_in("why not try").press("enter");
    assert_eq!(hook.decision()["message"], "The user refused this, and said: why not try");
}
