//! Tests of the store's permissions, and of damaged, locked, older and newer stores.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use ostler::store::{Folder, Store};
use serde_json::json;

use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Hook, ask_to_run};
use crate::support::test_env::{TestEnv, assert_json_includes};

fn created(env: &TestEnv) -> PathBuf {
    let folder = Folder(env.config().engine.state);
    Store::open(&folder).unwrap();
    folder.database()
}

#[test]
fn it_is_private() {
    let env = TestEnv::new();
    let database = created(&env);
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(database.parent().unwrap()), mode(&database)), (0o700, 0o600));
}

#[test]
fn a_damaged_or_newer_store_is_named_and_left_alone_and_blocks_nobody() {
    for is_newer in [false, true] {
        let env = TestEnv::new();
        let database = created(&env);
        match is_newer {
            true => rusqlite::Connection::open(&database)
                .unwrap()
                .pragma_update(None, "user_version", 999)
                .unwrap(),
            false => fs::write(&database, "not a database, and long enough to be taken for none".repeat(50))
                .unwrap(),
        }
        let before = fs::read(&database).unwrap();
        let (_, payload) = env.claude("a").ask("Bash", json!({"command": "make"})).unwrap();
        assert_eq!(Hook::start(&env, payload.to_string().as_bytes()).finish(), "");
        let mut dashboard = TestDashboard::open(&env, 120, 24);
        assert_has(&dashboard.later(1).text(), "$ make");
        assert_eq!(dashboard.later(1).escapes.len(), 2, "it alerts all the same");
        let cause = if is_newer { "upgrade ostler" } else { "the database is damaged" };
        assert_has(&dashboard.later(10).press("!").text(), cause);
        assert_has(&env.run(&["doctor"]).out, cause);
        assert_eq!(fs::read(&database).unwrap(), before);
        fs::remove_file(&database).unwrap();
        assert_eq!(dashboard.later(10).snapshot.problems, []);
    }
}

#[test]
fn a_locked_store_refuses_the_answer_and_takes_it_once_it_is_free() {
    let env = TestEnv::new();
    let (waiting, _) = ask_to_run(&env, &mut env.claude("a"), "make");
    let mut dashboard = TestDashboard::open(&env, 100, 24);
    let holder = rusqlite::Connection::open(created(&env)).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let (_, payload) = env.claude("b").ask("Bash", json!({"command": "other"})).unwrap();
    assert_eq!(Hook::start(&env, payload.to_string().as_bytes()).finish(), "");
    assert_has(&dashboard.press("y").text(), "the database is locked");
    assert_json_includes(&env.json(&["sessions"]), json!({"sessions": [{}, {}]}));
    drop(holder);
    dashboard.later(1).press("y");
    assert_eq!(waiting.decision()["behavior"], "allow");
}

#[test]
fn a_store_of_the_first_version_opens_with_all_that_it_held() {
    let env = TestEnv::new();
    let first = rusqlite::Connection::open(env.write(".local/state/ostler/ostler.db", "")).unwrap();
    first.execute_batch(include_str!("../../src/store/migrations/1.sql")).unwrap();
    first
        .execute_batch("INSERT INTO drafts VALUES ('claude/a', 'Half a thought'); PRAGMA user_version = 1")
        .unwrap();
    env.claude("a");
    assert_has(&TestDashboard::open(&env, 80, 24).press("r").text(), "Half a thought");
    assert_has(&env.refused(&["instructions", "undo"]), "no change");
}
