//! Tests of counting how often skills are used.

use std::fs;
use std::time::{Duration, SystemTime};

use chrono::TimeDelta;
use ostler::index::Index;
use serde_json::json;

use super::{list, project};
use crate::support::awkward::skill;
use crate::support::test_env::assert_json_includes;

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
