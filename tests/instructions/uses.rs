//! Tests of counting how often skills are used.

use std::fs;
use std::time::{Duration, SystemTime};

use chrono::TimeDelta;
use ostler::index::Index;
use serde_json::{Value, json};

use super::{list, project};
use crate::support::awkward::skill;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

#[test]
fn calls_and_slash_commands_count_once_however_often_they_are_read_or_forked() {
    let env = project("Rules.");
    env.write(".claude/skills/lint/SKILL.md", skill("lint"));
    let uses = || list(&env, "src/app", "claude")["skills"][0]["uses"].clone();
    let mut session = env.claude("app");
    session.prompt("What does <command-name>/lint</command-name> mean?").unwrap();
    assert_eq!(uses(), 0);
    session.call("Skill", json!({"skill": "lint"})).unwrap();
    assert_eq!(uses(), 1);
    session.prompt("<command-name>/lint</command-name>").unwrap();
    session.delegate("Help", "helper").unwrap().call("Skill", json!({"skill": "lint"})).unwrap();
    fs::copy(&session.transcript, session.transcript.with_file_name("fork.jsonl")).unwrap();
    assert_eq!(uses(), 3);
    env.write(".cache/ostler/index-2.db", "damaged ".repeat(100));
    assert_eq!(uses(), 3);
}

#[test]
fn codex_uses_a_skill_by_reading_it() {
    let env = project("Rules.");
    let path = env.write(".agents/skills/lint/SKILL.md", skill("lint"));
    let mut session = env.codex("app");
    for program in ["cat", "git add"] {
        session.call("exec_command", &json!({"cmd": format!("{program} {}", path.display())})).unwrap();
    }
    assert_json_includes(&list(&env, "src/app", "codex")["skills"], json!([{"uses": 1}]));
}

#[test]
fn a_skill_is_called_unused_only_once_it_has_had_a_week() {
    let env = project("Rules.");
    let path = env.write(".claude/skills/lint/SKILL.md", skill("lint"));
    let mut session = env.claude("app");
    session.ago = TimeDelta::days(20);
    session.prompt("Hello.").unwrap();
    assert_eq!(list(&env, "src/app", "claude")["warnings"], json!([]));
    fs::File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(8 * 86_400)).unwrap();
    let message = "never used in 20 days of transcripts; sharpen its description, or remove it";
    assert_json_includes(
        &list(&env, "src/app", "claude")["warnings"],
        json!([{"hint": true, "message": message}]),
    );
}

#[test]
fn the_index_is_built_in_slices_and_tells_how_far_it_is() {
    let env = project("Rules.");
    for name in ["a", "b"] {
        env.claude(name).prompt("Hello.").unwrap();
    }
    let engine_config = env.config().engine;
    let mut index = Index::open(&engine_config.cache).unwrap();
    let first = index.advance(&engine_config.homes, 1).unwrap();
    assert!(0 < first.read && first.read < first.total, "{first:?}");
    assert!(index.advance(&engine_config.homes, 1).unwrap().is_complete());
}

/// A skill that was never used, one that was, and more unread bytes than a command indexes itself.
fn with_much_to_count() -> TestEnv {
    let env = project("Rules.");
    for name in ["idle", "lint"] {
        let path = env.write(format!(".claude/skills/{name}/SKILL.md"), skill(name));
        fs::File::open(path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(8 * 86_400))
            .unwrap();
    }
    let mut session = env.claude("app");
    session.ago = TimeDelta::days(20);
    session.call("Skill", json!({"skill": "lint"})).unwrap();
    fs::File::create(session.transcript.with_file_name("long.jsonl")).unwrap().set_len(33 << 20).unwrap();
    env
}

fn counted() -> Value {
    json!({"is_counting_uses": false, "skills": [{"uses": 0}, {"uses": 1}], "warnings": [{"code": "unused_skill"}]})
}

#[test]
fn a_long_count_calls_nothing_unused_and_ends_by_itself() {
    let env = with_much_to_count();
    let unknown = json!({"uses": null, "last_used": null});
    assert_json_includes(
        &list(&env, "src/app", "claude"),
        json!({"is_counting_uses": true, "uses_since": null, "skills": [unknown, unknown], "warnings": []}),
    );
    // The indexer holds this lock until it ends.
    fs::File::open(env.home.join(".cache/ostler/indexer.lock")).unwrap().lock_shared().unwrap();
    assert_json_includes(&list(&env, "src/app", "claude"), counted());
}

#[test]
fn while_another_process_counts_the_list_says_so_unless_it_is_told_to_wait() {
    let env = with_much_to_count();
    let lock = fs::File::open(env.write(".cache/ostler/indexer.lock", "")).unwrap();
    lock.lock().unwrap();
    let text = env.ok(&["instructions", "list", "src/app"]);
    assert_has(&text, "Uses are still being counted.");
    assert_lacks(&text, "never");
    assert_json_includes(&env.json(&["instructions", "list", "src/app", "--wait"]), counted());
}
