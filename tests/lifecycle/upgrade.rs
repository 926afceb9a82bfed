//! Tests of an upgrade while agents run. `tests/released` tests the data that an old version left.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use chrono::Utc;
use ostler::system::process;
use rusqlite::params;
use serde_json::json;

use crate::support::test_env::{OSTLER, TestEnv};
use crate::support::{assert_has, until};

pub(super) fn store_of_version_7(env: &TestEnv) -> rusqlite::Connection {
    let store = rusqlite::Connection::open(env.write(".local/state/ostler/ostler.db", "")).unwrap();
    for version in 1..=7 {
        let path = format!("{}/src/store/migrations/{version}.sql", env!("CARGO_MANIFEST_DIR"));
        store.execute_batch(&std::fs::read_to_string(path).unwrap()).unwrap();
    }
    store
        .execute_batch("INSERT INTO drafts VALUES ('claude/app', 'Half a thought'); PRAGMA user_version = 7")
        .unwrap();
    store
}

/// Writes the hook's copy of the program, as a setup of a year ago left it.
fn old_copy(env: &TestEnv) -> PathBuf {
    let copy = env.write(".local/share/ostler/ostler", "old");
    let then = Utc::now() - chrono::TimeDelta::days(365);
    fs::File::open(&copy).unwrap().set_modified(then.into()).unwrap();
    copy
}

fn is_this_version(copy: &Path) -> bool {
    fs::metadata(copy).unwrap().len() == fs::metadata(OSTLER).unwrap().len()
}

/// An old copy refuses the upgraded store, so it could not take answers or see that a gate is lifted.
#[test]
fn every_command_that_upgrades_the_store_also_updates_the_hooks_copy() {
    let commands = [
        "status",
        "doctor",
        "history",
        "usage",
        "queue",
        "worktrees",
        "instructions list",
        "cycle cycle.toml --report",
        "verify --repo src/app --base main",
    ];
    for command in commands {
        let env = TestEnv::new();
        let (store, copy) = (store_of_version_7(&env), old_copy(&env));
        env.repository("app");
        env.write("cycle.toml", "");
        env.run(&command.split(' ').collect::<Vec<_>>());
        let version: u32 = store.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap();
        assert!(version > 7, "`{command}` did not open the store");
        assert!(is_this_version(&copy), "`{command}` left the old copy");
    }
}

/// An archive or a package gives the program the date of its build, which can be before the user's last setup.
#[test]
fn a_program_with_an_old_date_updates_the_hooks_copy() {
    let env = TestEnv::new();
    store_of_version_7(&env);
    let (copy, program) = (old_copy(&env), env.home.join("ostler"));
    // Another thread's child could inherit a file that this process writes, and then it could not be run.
    let unpack = r#"cat "$0" > "$1" && touch -t 200001010000 "$1""#;
    assert!(env.program("sh").args(["-c", unpack, OSTLER]).arg(&program).status().unwrap().success());
    fs::set_permissions(&program, fs::metadata(OSTLER).unwrap().permissions()).unwrap();
    assert!(env.program(program.to_str().unwrap()).arg("status").output().unwrap().status.success());
    assert!(is_this_version(&copy));
}

/// The test acts as the hook of 0.1.0. It has that version's statements, and a connection from before the upgrade.
#[test]
fn a_hook_that_waits_since_before_the_upgrade_gets_its_answer() {
    let env = TestEnv::new();
    let (store, hook, mut session) = (store_of_version_7(&env), env.process(), env.claude("app"));
    store.pragma_update(None, "journal_mode", "WAL").unwrap();
    let (call, payload) = session.ask("Bash", json!({"command": "make release"})).unwrap();
    let (key, pid) = (format!("claude/{}", session.id()), hook.0.id());
    let (birth, now) = (process::running(pid).unwrap().birth(), Utc::now().timestamp_millis());
    store
        .execute(
            "INSERT INTO requests (session, pid, started, calls, payload, hides_dialog, at) VALUES (?, ?, ?, ?, ?, 0, ?)",
            params![key, pid, birth, call, payload.to_string(), now],
        )
        .unwrap();
    let mut query = store.prepare("SELECT reply FROM requests WHERE id = ?").unwrap();

    let id = env.json(&["inbox"])["decisions"][0]["id"].as_str().unwrap().to_owned();
    let approval = env.program(OSTLER).args(["approve", &id]).stdout(Stdio::piped()).spawn().unwrap();
    let read = || query.query_row([1], |row| row.get::<_, Option<String>>(0)).unwrap();
    let reply = until("the reply", read, Option::is_some).unwrap();
    // That hook may not write to a newer store, so it exits and leaves its row.
    drop(hook);
    assert!(session.apply_hook_output(&call, &reply).unwrap());

    assert!(approval.wait_with_output().unwrap().status.success());
    assert_eq!(env.json(&["inbox"]), json!({"decisions": [], "problems": []}));
    assert_has(&env.ok(&["show", "app"]), "Allowed: make release");
}
