use std::fs;

use serde_json::json;

use crate::support::assert_has;
use crate::support::board::Board;
use crate::support::world::{World, append, assert_fits};

const REPLY: &str =
    r#"{"type":"assistant","message":{"content":[{"type":"text","text":"WORDS"}],"stop_reason":"end_turn"}}"#;

fn reply(words: &str) -> String {
    REPLY.replace("WORDS", words)
}

#[test]
fn unknown_records_are_skipped_wherever_they_stand() {
    let world = World::new();
    let lines =
        [r#"{"type":"queue-operation"}"#, "[1]", &reply("Hello."), r#"{"type":"cost-state","message":7}"#];
    let path = world.write("t.jsonl", lines.join("\n"));
    let shown = world.json(&["show", path.to_str().unwrap()]);
    assert_fits(&shown, json!({"agent": "claude", "last_turn": {"outcome": "finished"}, "problems": []}));
}

#[test]
fn a_half_written_line_waits_and_a_whole_one_needs_no_newline() {
    let world = World::new();
    let mut session = world.claude("a");
    session.finish("First.").unwrap();
    let mut board = Board::open(&world, 80, 24);
    let line = reply("Second {one}.");
    let (start, rest) = line.split_at(line.find('}').unwrap() + 1);
    append(&session.transcript, start);
    assert_eq!(board.refresh().snapshot.sessions[0].status.activity.as_deref(), Some("First."));
    assert_eq!(board.snapshot.problems, []);
    append(&session.transcript, rest);
    assert_has(&board.refresh().text(), "Second {one}.");
    append(&session.transcript, "\n");
    let screen = board.refresh().click("Conversation").press("enter").text();
    assert_eq!(screen.matches("Second {one}.").count(), 1, "{screen}");
}

#[test]
fn odd_but_legal_json_is_read() {
    let world = World::new();
    let mut session = world.claude("a");
    session.prompt("Go").unwrap();
    session.status("idle").unwrap();
    let deep = format!(r#"{{"\ud83d":1e999,"x":{}{},"#, "[".repeat(2000), "]".repeat(2000));
    append(&session.transcript, reply(r"Half \ud83d an emoji\u0000").replacen('{', &deep, 1) + "\r\n");
    assert_has(&Board::open(&world, 80, 24).text(), " an emoji");
    assert_eq!(world.snapshot().problems, []);
}

#[test]
fn a_damaged_line_is_a_problem_and_the_rest_is_read() {
    let world = World::new();
    let mut session = world.claude("a");
    session.prompt("Go").unwrap();
    append(&session.transcript, b"{\"type\": \xff\n");
    session.finish("Done.").unwrap();
    let problems =
        json!([{"path": session.transcript, "message": "line 2 is not valid JSON, and was skipped"}]);
    assert_fits(
        &world.json(&["sessions"]),
        json!({"sessions": [{"activity": "Done."}], "problems": problems}),
    );
    let mut board = Board::open(&world, 80, 24);
    assert_has(&board.click("1 problem").text(), "line 2 is not valid JSON");
}

#[test]
fn a_line_past_the_limit_is_skipped_by_name() {
    let world = World::new();
    let mut session = world.claude("a");
    session.prompt("Go").unwrap();
    fs::File::options().write(true).open(&session.transcript).unwrap().set_len(65 << 20).unwrap();
    append(&session.transcript, "\n");
    session.finish("Done.").unwrap();
    let problems = json!([{"message": "line 2 is over the 64 MB line limit, and was skipped"}]);
    assert_fits(
        &world.json(&["sessions"]),
        json!({"sessions": [{"activity": "Done."}], "problems": problems}),
    );
}

#[test]
fn a_fifo_in_a_files_place_is_a_problem_and_not_a_hang() {
    let world = World::new();
    let session = world.claude("a");
    fs::create_dir_all(session.transcript.parent().unwrap()).unwrap();
    for path in [&session.transcript, &session.registry_path.with_file_name("other.json")] {
        assert!(world.program("mkfifo").arg(path).status().unwrap().success());
    }
    let problem = json!({"message": "cannot be read: not a regular file"});
    assert_fits(
        &world.json(&["sessions"]),
        json!({"sessions": [{"name": "a"}], "problems": [problem, problem]}),
    );
}

#[test]
fn a_registry_caught_mid_rewrite_keeps_its_row() {
    let world = World::new();
    let mut session = world.claude("a");
    session.prompt("Go").unwrap();
    let mut board = Board::open(&world, 80, 24);
    fs::write(&session.registry_path, "").unwrap();
    assert_eq!(board.refresh().state(), "working");
    assert_eq!(board.later(10).state(), "unknown");
    assert_eq!(board.snapshot.problems.len(), 1);
}

#[test]
fn a_transcript_that_is_rewritten_is_read_anew() {
    let world = World::new();
    let mut session = world.claude("a");
    session.finish("Before.").unwrap();
    let mut board = Board::open(&world, 80, 24);
    for text in ["Shorter.".to_owned(), "Longer. ".repeat(200)] {
        fs::write(&session.transcript, reply(&text) + "\n").unwrap();
        assert_has(&board.refresh().text(), &text[..7]);
        assert_eq!(board.snapshot.problems, []);
    }
}

#[test]
fn a_registry_that_is_rewritten_after_a_long_calm_is_no_problem() {
    let world = World::new();
    let session = world.claude("a");
    let mut board = Board::open(&world, 80, 24);
    board.ahead += chrono::TimeDelta::seconds(3);
    fs::write(&session.registry_path, "{\"pid\": ").unwrap();
    assert_eq!(board.refresh().state(), "idle");
    fs::write(&session.registry_path, format!("{}the old end\"}}", session.registry)).unwrap();
    assert_eq!((world.only()["state"].as_str(), world.snapshot().problems.len()), (Some("idle"), 0));
}
