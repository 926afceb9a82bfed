//! Tests of searching past sessions, and of the recap.

use chrono::TimeDelta;
use serde_json::json;

use super::past;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

fn found(env: &TestEnv, query: &str) -> Vec<String> {
    let sessions = env.json(&["history", query])["sessions"].take();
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
    let env = TestEnv::new();
    let mut first = past(&env, "lori", "Mend the handshake", "The Zürich peer 超时错误 is fixed.");
    first
        .append(json!({"type": "user", "gitBranch": "tls-retry", "message": {"content": "And the docs"}}))
        .unwrap();
    first.shell("ls", "toolword").unwrap();
    let mut second = env.codex("corral");
    second.prompt("Mend the lock file").unwrap();
    second.finish("Checksums are in.").unwrap();
    second.name("version two").unwrap();
    drop(second);
    env.claude("live").prompt("Mend nothing").unwrap();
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
        assert_eq!(found(&env, query), wanted, "{query}");
    }
    assert_json_includes(
        &env.json(&["history", "lori"])["sessions"],
        json!([{"id": "lori-id", "agent": "claude", "state": "ended", "repo": "lori"}]),
    );
}

#[test]
fn the_index_follows_the_files_and_can_be_deleted_or_damaged_at_any_time() {
    let env = TestEnv::new();
    let mut session = past(&env, "lori", "First", "Done.");
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    assert_has(&dashboard.press("s").refresh().text(), "Past sessions · 1");
    session.append(json!({"type": "user", "message": {"content": "Afterthought"}})).unwrap();
    assert_eq!(found(&env, "afterthought"), ["lori"]);
    let cache = env.config().engine.cache;
    std::fs::remove_dir_all(&cache).unwrap();
    dashboard.type_in("afterth").shows("1 with \"afterth\"");
    drop(dashboard);
    std::fs::read_dir(&cache).unwrap().for_each(|file| {
        std::fs::write(file.unwrap().path(), "not a database, and long enough to say so").unwrap()
    });
    assert_eq!(found(&env, "afterthought"), ["lori"]);
    std::fs::remove_file(&session.transcript).unwrap();
    assert_eq!(found(&env, ""), [""; 0]);
}

#[test]
fn the_history_screen_has_the_same_views_and_takes_no_answers() {
    let env = TestEnv::new();
    past(&env, "lori", "Mend the handshake", "A close wakes the reader.");
    env.configure("claude.command = ['no-such-claude']");
    past(&env, "site", "Draft the notes", "Drafted.");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let screen = dashboard.press("s").refresh().type_in("handsh").press("enter").refresh().text();
    assert_has(&screen, "A close wakes the reader.");
    assert_has(&screen, "R resume");
    assert_lacks(&screen, "Draft");
    assert_lacks(&screen, "r reply");
    assert_has(&dashboard.press("l").text(), "[Timeline]");
    assert_has(&dashboard.press("R enter").text(), "claude is not on the PATH");
}

#[test]
fn on_return_it_says_what_happened_in_each_repository() {
    let env = TestEnv::new();
    let (mut one, mut other) = (env.claude("lori"), env.claude("site"));
    one.ago = TimeDelta::hours(1);
    one.prompt("Earlier").unwrap();
    one.fail("Old trouble").unwrap();
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    dashboard.press("j");
    (one.ago, other.ago) = (TimeDelta::minutes(-10), TimeDelta::minutes(-20));
    one.prompt("Go on").unwrap();
    one.compact(Some(9_000)).unwrap();
    one.shell("gh pr create", "https://example.com/lori/pull/8").unwrap();
    one.finish("Opened.").unwrap();
    other.prompt("Go").unwrap();
    other.fail("Overloaded").unwrap();
    assert_lacks(&dashboard.later(600).text(), "Since you left");
    assert_has(
        &dashboard.later(3000).later(30).text(),
        "Since you left: 1 finished, 1 failed, 1 compacted, 1 PR, 1 session waited 40m",
    );
    let page = dashboard.press("w").inside();
    assert_has(&page, "opened     https://example.com/lori/pull/8");
    assert_has(page.split_once(" site\n").unwrap().1, "failed");
    assert_lacks(&dashboard.press("esc").later(1).text(), "Since you left");
}

#[test]
fn the_recap_counts_a_turn_whose_end_only_the_next_prompt_shows() {
    let env = TestEnv::new();
    let mut session = env.claude("lori");
    session.prompt("Earlier").unwrap();
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    dashboard.press("j");
    session.ago = TimeDelta::minutes(-10);
    session.say("The parser is fixed.").unwrap();
    session.ago = TimeDelta::minutes(-20);
    session.prompt("Go on").unwrap();
    dashboard.later(600);
    assert_has(&dashboard.later(3000).later(30).text(), "Since you left: 1 finished");
}

#[test]
fn a_session_keeps_its_repository_once_its_worktree_is_gone() {
    let env = TestEnv::new();
    let repository = env.repository("app");
    for (tree, is_indexed) in [("../elsewhere", true), ("../app.worktrees/lexer", false)] {
        env.git(&repository, &["worktree", "add", "-q", tree]);
        let mut session =
            env.claude_in(&repository.join(tree).canonicalize().unwrap(), &is_indexed.to_string());
        session.prompt("Work.").unwrap();
        std::fs::remove_file(session.registry_path).unwrap();
        is_indexed.then(|| found(&env, ""));
        env.git(&repository, &["worktree", "remove", tree]);
    }
    assert_eq!(found(&env, "app"), ["elsewhere", "lexer"]);
}

#[test]
fn a_session_in_a_removed_worktree_inside_its_repository_is_found_by_the_repository() {
    let env = TestEnv::new();
    let mut session = env.claude_in(&env.home.join("gone/lori/.worktrees/2"), "a");
    session.prompt("Mend it").unwrap();
    std::fs::remove_file(&session.registry_path).unwrap();
    assert_eq!(found(&env, "lori"), ["2"]);
}
