use chrono::TimeDelta;
use serde_json::json;

use super::past;
use crate::support::board::Board;
use crate::support::world::{World, assert_fits};
use crate::support::{assert_has, assert_lacks};

fn found(world: &World, query: &str) -> Vec<String> {
    let sessions = world.json(&["history", query])["sessions"].take();
    let mut names: Vec<String> = sessions
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["cwd"].as_str().unwrap().rsplit('/').next().unwrap().to_owned())
        .collect();
    names.sort();
    names
}

#[test]
fn past_sessions_of_both_agents_are_found_by_place_title_and_words() {
    let world = World::new();
    let mut first = past(&world, "lori", "Mend the handshake", "The Zürich peer 超时错误 is fixed.");
    first
        .append(json!({"type": "user", "gitBranch": "tls-retry", "message": {"content": "And the docs"}}))
        .unwrap();
    first.shell("ls", "toolword").unwrap();
    let mut second = world.codex("corral");
    second.prompt("Mend the lock file").unwrap();
    second.finish("Checksums are in.").unwrap();
    second.name("version two").unwrap();
    drop(second);
    world.claude("live").prompt("Mend nothing").unwrap();
    for (query, wanted) in [
        ("", &["corral", "lori"][..]),
        ("mend", &["corral", "lori"]),
        ("MEND checks", &["corral"]),
        ("lori", &["lori"]),
        ("tls-retry", &["lori"]),
        ("version two", &["corral"]),
        ("zürich", &["lori"]),
        ("错误", &["lori"]),
        ("toolword", &[]),
        ("mend\" OR \"x* NEAR(", &[]),
    ] {
        assert_eq!(found(&world, query), wanted, "{query}");
    }
    assert_fits(
        &world.json(&["history", "lori"])["sessions"],
        json!([{"id": "lori-id", "agent": "claude", "state": "ended", "repo": "lori"}]),
    );
}

#[test]
fn the_index_follows_the_files_and_can_be_deleted_or_damaged_at_any_time() {
    let world = World::new();
    let mut session = past(&world, "lori", "First", "Done.");
    let mut board = Board::open(&world, 100, 30);
    assert_has(&board.press("s").refresh().text(), "1 session");
    session.append(json!({"type": "user", "message": {"content": "Afterthought"}})).unwrap();
    assert_eq!(found(&world, "afterthought"), ["lori"]);
    let cache = world.config().watching.cache;
    std::fs::remove_dir_all(&cache).unwrap();
    board.type_in("afterth").shows("1 session with \"afterth\"");
    drop(board);
    std::fs::read_dir(&cache).unwrap().for_each(|file| {
        std::fs::write(file.unwrap().path(), "not a database, and long enough to say so").unwrap()
    });
    assert_eq!(found(&world, "afterthought"), ["lori"]);
    std::fs::remove_file(&session.transcript).unwrap();
    assert_eq!(found(&world, ""), [""; 0]);
}

#[test]
fn the_history_screen_has_the_same_views_and_takes_no_answers() {
    let world = World::new();
    past(&world, "lori", "Mend the handshake", "A close wakes the reader.");
    world.configure("claude.command = ['no-such-claude']");
    past(&world, "site", "Draft the notes", "Drafted.");
    let mut board = Board::open(&world, 80, 24);
    let screen = board.press("s").refresh().type_in("handsh").press("enter").refresh().text();
    assert_has(&screen, "A close wakes the reader.");
    assert_has(&screen, "R resume");
    assert_lacks(&screen, "Draft");
    assert_lacks(&screen, "r reply");
    assert_has(&board.press("l").text(), "[Timeline]");
    assert_has(&board.press("R enter").text(), "claude is not on the PATH");
}

#[test]
fn on_return_it_says_what_happened_in_each_repository() {
    let world = World::new();
    let (mut one, mut other) = (world.claude("lori"), world.claude("site"));
    one.ago = TimeDelta::hours(1);
    one.prompt("Earlier").unwrap();
    one.fail("Old trouble").unwrap();
    let mut board = Board::open(&world, 100, 30);
    board.press("j");
    (one.ago, other.ago) = (TimeDelta::minutes(-10), TimeDelta::minutes(-20));
    one.prompt("Go on").unwrap();
    one.compact(Some(9_000)).unwrap();
    one.shell("gh pr create", "https://example.com/lori/pull/8").unwrap();
    one.finish("Opened.").unwrap();
    other.prompt("Go").unwrap();
    other.fail("Overloaded").unwrap();
    assert_lacks(&board.later(600).text(), "Since you left");
    assert_has(
        &board.later(3000).later(30).text(),
        "Since you left: 1 finished, 1 failed, 1 compacted, 1 PR, 1 session waited 40m",
    );
    let page = board.press("w").text();
    assert_has(&page, "opened     https://example.com/lori/pull/8");
    assert_has(page.split_once(" site\n").unwrap().1, "failed");
    assert_lacks(&board.press("esc").later(1).text(), "Since you left");
}

#[test]
fn a_session_keeps_its_repository_once_its_worktree_is_gone() {
    let world = World::new();
    let repository = world.repository("app");
    for (tree, is_indexed) in [("../elsewhere", true), ("../app.worktrees/lexer", false)] {
        world.git(&repository, &["worktree", "add", "-q", tree]);
        let mut session =
            world.claude_in(&repository.join(tree).canonicalize().unwrap(), &is_indexed.to_string());
        session.prompt("Work.").unwrap();
        std::fs::remove_file(session.registry_path).unwrap();
        is_indexed.then(|| found(&world, ""));
        world.git(&repository, &["worktree", "remove", tree]);
    }
    assert_eq!(found(&world, "app"), ["elsewhere", "lexer"]);
}
