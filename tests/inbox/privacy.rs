//! Tests that command arguments and secrets appear only on screen, and do not stay in ostler's files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ostler::domain::inbox::answer::{Answer, Scope};
use ostler::protocol::Command;
use ostler::store::{Folder, Store};
use ostler::text::redact;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Hook, ask_to_run, hook_output};
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks, seeded};

/// Commands that contain a secret, for which `§` stands.
const COMMANDS: &[&str] = &[
    "DB_PASSWORD=§ make deploy",
    "A='x §' B=\"§ y\" make",
    "export TOKEN=§; make",
    "TOKEN=§",
    "mysql -p§ -e 'select 1'",
    "sudo -p § env -u A B=§ psql §",
    "sudo -u § timeout 5 curl -H 'Authorization: Bearer §' https://me:§@example.com/§?k=§",
    "env -S '§ x' make",
    "echo § | sudo -S make",
    "bash -lc 'cd § && login §'",
    "login 'a; §",
    "login \\\n  §",
    "cat <<E | login\n§\nE",
    "login <<< § > §",
    "for word in §; do login $word; done",
    "# §\nmake",
    "https://example.com/§",
];
/// Sentences in which only its position shows that a word is a secret.
const MARKED: &[&str] = &[
    "Shall I run `mysql -u root §`?",
    "Shall I set DB_PASS=§ first?",
    "Is the password: § right?",
    "I set the password to § as you asked.",
    "The passphrase is \"my §\".",
    "The API key is §.",
    "Shall I log in with the password §?",
    "I ran sshpass -p 'my §' ssh.",
    "Retry with --token § or stop?",
    "I ran mysql -p§ and it failed.",
    "Use postgres://me:§@db/app?",
    "See https://example.com/hooks/§?sig=§.",
    "DB_PASS: § is in use, keep?",
    "Use user: bob, pass: § here?",
    "**secretKeyBase**: § is set.",
    "It has `SMTP_PW` = § now.",
    "Is TOKEN_FOR_CI: § right?",
    "The creds: § work.",
    "DBPASS is §.",
    "Log in as admin:§?",
    "401 for Authorization: Bearer §",
    "It sent {\"secret\": \"§\"}.",
];
const UNMARKED: &[&str] =
    &["§", "Is § still valid?", "Use `§`?", "(§)", "トークンは§ですか？", "Found **§**, in a/b.rs.", "'§'!"];
const PASSWORD: &str = "zq[a-zA-Z]{6,14}";
const TOKEN: &str = "ghp_[A-Za-z0-9]{36}|sk-ant-[A-Za-z0-9_-]{40}|AKIA[A-Z0-9]{16}|[0-9a-f]{32,64}|[A-Za-z0-9+/]{40}==|\
    [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|eyJ[A-Za-z0-9]{20}\\.[A-Za-z0-9_-]{30}|[a-z]{6,10}[0-9]{2,4}|[a-z]{6}[0-9]-[A-Z]{7}|\
    [A-Z]{7,9}[a-r]|([B-DF-H][b-df-h]{2}){3}";

/// Asserts that the text has no 8-byte piece of the secret, because a partial secret is a leak too.
#[track_caller]
fn assert_hides(text: &str, secret: &str) {
    (0..=secret.len() - 8).for_each(|at| assert_lacks(text, &secret[at..at + 8]));
}

fn marked_or_generated() -> impl Strategy<Value = (&'static str, String)> {
    prop_oneof![(select(MARKED), PASSWORD), (select(MARKED), TOKEN), (select(UNMARKED), TOKEN)]
}

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn no_argument_is_taken_for_a_program(first in select(COMMANDS), joint in select(&["; ", " && ", " | ", "\n"][..]), secret in PASSWORD) {
        for script in [first.to_owned(), format!("true{joint}{first}")] {
            assert_hides(&redact::programs(&script.replace('§', &secret)), &secret);
        }
    }

    #[test]
    fn no_secret_stays_in_prose((sentence, secret) in marked_or_generated()) {
        assert_hides(&redact::prose(&sentence.replace('§', &secret)), &secret);
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn no_alert_of_any_kind_carries_a_secret(command in select(COMMANDS), password in PASSWORD, (sentence, secret) in marked_or_generated()) {
        let env = TestEnv::new();
        env.configure(&format!("alerts.command = ['sh', '-c', 'cat >> $0', '{}']", env.home.join("log").display()));
        let (command, prose) = (command.replace('§', &password), sentence.replace('§', &secret));
        let requests = [
            ("Bash", json!({"command": command})),
            ("Monitor", json!({"command": command})),
            ("WebFetch", json!({"url": format!("https://example.com/{password}")})),
            ("mcp__db__query", json!({"sql": password})),
            ("AskUserQuestion", json!({"questions": [{"question": prose, "options": [{"label": password}]}]})),
            ("ExitPlanMode", json!({"plan": format!("# {prose}")})),
        ];
        for (number, (tool, input)) in requests.iter().enumerate() {
            env.claude(&format!("s{number}")).ask(tool, input.clone()).unwrap();
        }
        env.claude("turn").finish(&prose).unwrap();
        env.claude("failure").fail(&prose).unwrap();
        let mut dashboard = TestDashboard::open(&env, 80, 24);
        dashboard.later(2).later(2).later(2);
        let log = env.read("log");
        assert_eq!(log.lines().count(), requests.len() + 2, "{log}");
        for secret in [password, secret] {
            assert_hides(&format!("{log}{:?}", dashboard.escapes), &secret);
        }
    }
}

#[test]
fn programs_are_named_and_ordinary_prose_is_kept() {
    for (script, programs) in [
        ("A=1 sudo -u me env B=2 /usr/bin/psql -c x", "psql"),
        ("cd app && cargo test | tail -3; cargo fmt", "cargo, tail"),
        ("bash -lc 'timeout 5 make'", "make"),
        ("sudo --unknown x make", "sudo"),
        ("A=1", "a shell command"),
    ] {
        assert_eq!(redact::programs(script), programs);
    }
    for text in [
        "Says the tests pass, but 1 failed",
        "Two links are dead. Remove or archive them?",
        "Shall I rename `StreamingDecoder` in src/codec/decoder.rs:120?",
        "API Error: 529 Overloaded",
        "Bump serde to 1.0.230 - is that OK?",
        "Add a password reset page, with token refresh",
        "`Config::load` now fails at 10:30 on 2027-01-02.",
        "All tests pass: shall I commit?",
        "Tests passed: 12. Author: Bob. Keyboard: done",
        "Use `KeyEvent::new` or toLocaleString in src/auth.rs?",
        "Do the README, OAuth URLs, PostgreSQL, SQLite and XMLHttpRequest work on macOS?",
        "The first pass is done. Is DB_PASS set in CI?",
        "続けますか？",
    ] {
        assert_eq!(redact::prose(text), text);
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn files_holding(folder: &Path, text: &str) -> Vec<PathBuf> {
    let holds = |file: &PathBuf| memchr::memmem::find(&fs::read(file).unwrap(), text.as_bytes()).is_some();
    files_in(folder).into_iter().filter(holds).collect()
}

#[test]
fn a_settled_request_leaves_no_argument_in_the_store_and_the_timeline_still_shows_it() {
    let env = TestEnv::new();
    let (mut session, state) = (env.claude("a"), env.config().engine.state);
    let command = "DB_PASSWORD=swordfish make deploy";
    // The open dashboard keeps the write-ahead log alive, and the long input takes pages of its own.
    let mut dashboard = TestDashboard::open(&env, 120, 40);
    let (call, mut payload) =
        session.ask("Bash", json!({"command": command, "description": "swordfish ".repeat(2_000)})).unwrap();
    payload["permission_suggestions"] =
        json!([{"type": "addRules", "rules": [{"toolName": "Bash", "ruleContent": command}]}]);
    let hook = Hook::waiting(&env, &payload);
    let shown = dashboard.refresh().snapshot.decisions[0].clone();
    dashboard.command(Command::Answer { shown, answer: Answer::Yes { scope: Scope::Always, note: None } });
    session.apply_hook_output(&call, &hook.finish()).unwrap();
    assert_eq!(files_holding(&state, "swordfish"), Vec::<PathBuf>::new());
    assert_has(&env.ok(&["show", "a"]), &format!("Always allowed: {command}"));
}

#[test]
fn the_request_of_a_killed_hook_is_removed_with_no_dashboard() {
    let env = TestEnv::new();
    let (mut session, state) = (env.claude("a"), env.config().engine.state);
    drop(ask_to_run(&env, &mut session, "login swordfish"));
    assert_ne!(files_holding(&state, "swordfish").len(), 0);
    hook_output(&env, &session.hook_payload("SessionStart", json!({"source": "startup"})));
    assert_eq!(files_holding(&state, "swordfish").len(), 0);
}

#[test]
fn text_that_the_first_release_left_in_free_pages_is_removed() {
    let env = TestEnv::new();
    let state = Folder(env.config().engine.state);
    drop(Store::open(&state).unwrap());
    let store = rusqlite::Connection::open(state.database()).unwrap();
    store
        .execute(
            "INSERT INTO requests VALUES (1, 'a', 1, 1, '', ?, 0, 0, NULL)",
            ["swordfish ".repeat(9_000)],
        )
        .unwrap();
    store.execute("DELETE FROM requests", []).unwrap();
    drop(store);
    assert_eq!(files_holding(&state.0, "swordfish").len(), 1);
    TestDashboard::open(&env, 80, 24).refresh();
    assert_eq!(files_holding(&state.0, "swordfish").len(), 0);
}

#[test]
fn the_words_of_a_deleted_transcript_leave_the_files_of_the_cache() {
    for opens_history in [true, false] {
        let env = TestEnv::new();
        let cache = env.config().engine.cache;
        for (name, prompt) in [("gone", "It is zqswordfish"), ("kept", "It is a herring")] {
            let mut session = env.claude(name);
            session.prompt(prompt).unwrap();
            session.finish("Noted.").unwrap();
        }
        fs::remove_dir_all(env.home.join(".claude/sessions")).unwrap();
        let found = |word: &str| env.json(&["history", word])["sessions"].as_array().unwrap().len();
        assert_eq!(found("zqswordfish"), 1);
        for file in files_in(&cache) {
            assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
        }
        fs::remove_file(files_holding(&env.home.join(".claude"), "zqswordfish").remove(0)).unwrap();
        match opens_history {
            true => assert_eq!(found("zqswordfish"), 0),
            false => assert_eq!(TestDashboard::open(&env, 80, 24).refresh().snapshot.problems, []),
        }
        assert_eq!(files_holding(&cache, "swordfish").len(), 0);
        assert_eq!(found("herring"), 1);
    }
}
