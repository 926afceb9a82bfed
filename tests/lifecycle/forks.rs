//! Tests of Codex threads that come from another: forks, subagents and reviews.

use std::path::PathBuf;

use chrono::{TimeDelta, Utc};
use ostler::agents::codex::fake::FakeSession;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::seeded;
use crate::support::test_env::{TestEnv, append, assert_json_includes};

type Record = (&'static str, Value);

/// A version 7 id that was made `second` seconds into the last hour.
fn id_at(second: i64) -> String {
    let millis = (Utc::now() - TimeDelta::hours(1)).timestamp_millis() + second * 1000;
    format!("{:08x}-{:04x}-7000-8000-{second:012x}", millis >> 16, millis & 0xffff)
}

fn lines(records: &[Record]) -> String {
    let line = |(kind, payload): &Record| json!({"timestamp": Utc::now(), "type": kind, "payload": payload});
    records.iter().map(|record| format!("{}\n", line(record))).collect()
}

fn rollout(env: &TestEnv, meta: Value, records: &[Record]) -> PathBuf {
    let (day, id) = (Utc::now().format("%Y/%m/%d"), meta["id"].as_str().unwrap());
    let path = format!(".codex/sessions/{day}/rollout-0-{id}.jsonl");
    env.write(path, lines(&[("session_meta", meta.clone())]) + &lines(records))
}

fn count(last: u64, total: u64) -> Record {
    let info = json!({"last_token_usage": {"input_tokens": last, "total_tokens": last}, "total_token_usage": {"total_tokens": total}});
    ("event_msg", json!({"type": "token_count", "info": info}))
}

fn turn(id: Option<String>, middle: &[Record]) -> Vec<Record> {
    let start = [
        json!({"type": "task_started", "turn_id": id}),
        json!({"type": "user_message", "message": "Go on."}),
    ];
    let end = ("event_msg", json!({"type": "task_complete"}));
    start.map(|event| ("event_msg", event)).into_iter().chain(middle.to_vec()).chain([end]).collect()
}

fn spent(env: &TestEnv, id: &str) -> u64 {
    let usage = env.json(&["usage"]);
    let own = usage["spending"].as_array().unwrap().iter().find(|one| one["session"] == id);
    own.map_or(0, |own| own["week"].as_u64().unwrap())
}

proptest! {
    #![proptest_config(seeded(24))]

    /// The index reads the fork after each of its turns. Codex may begin a turn by repeating the last count.
    #[test]
    fn a_fork_that_copies_its_parent_spends_only_its_own_tokens(
        replies in prop::collection::vec((1..9_000_u64, any::<bool>()), 2..6),
        fork_at in 1..3_usize,
        has_turn_ids: bool,
        has_parent: bool,
    ) {
        let (env, parent, fork) = (TestEnv::new(), id_at(0), id_at(100));
        let (mut last, mut total) = (0, 0);
        let mut turns = replies.iter().zip(1..).map(|(&(tokens, repeats), number)| {
            let repeated = (repeats && last > 0).then(|| count(last, total));
            (last, total) = (tokens, total + tokens);
            let id = has_turn_ids.then(|| id_at(if number as usize > fork_at { 100 + number } else { number }));
            turn(id, &Vec::from_iter(repeated.into_iter().chain([count(last, total)])))
        });
        let before: Vec<Record> = turns.by_ref().take(fork_at).flatten().collect();
        let has_parent = has_parent || !has_turn_ids;
        has_parent.then(|| rollout(&env, json!({"id": parent}), &before));
        let copy = [vec![("session_meta", json!({"id": parent}))], before].concat();
        let path = rollout(&env, json!({"id": fork, "forked_from_id": parent}), &copy);
        prop_assert_eq!(spent(&env, &fork), 0);
        for own in turns {
            append(&path, lines(&own));
            env.ok(&["usage"]);
        }
        let sum = |replies: &[(u64, bool)]| replies.iter().map(|(tokens, _)| tokens).sum::<u64>();
        let wanted = (if has_parent { sum(&replies[..fork_at]) } else { 0 }, sum(&replies[fork_at..]));
        prop_assert_eq!((spent(&env, &parent), spent(&env, &fork)), wanted);
    }
}

#[test]
fn every_kind_of_subagent_is_part_of_its_session_and_not_a_session() {
    let env = TestEnv::new();
    let start = |number, meta| {
        let mut session = FakeSession::start_with(&env.home.join(".codex"), number, meta).unwrap();
        append(&session.rollout, lines(&turn(None, &[count(100, 100)])));
        session.finish("Shall I go on?").map(|()| session).unwrap()
    };
    let root = start(1, json!({"source": "cli"}));
    let spawned =
        |parent: &str| json!({"source": {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}});
    let child = start(2, spawned(&root.id));
    let counted = [
        spawned(&child.id),
        json!({"parent_thread_id": child.id, "source": {"subagent": {"other": "guardian"}}}),
        json!({"parent_thread_id": root.id, "source": {"subagent": "review"}}),
        json!({"session_id": root.id, "parent_thread_id": "gone", "thread_source": "subagent"}),
    ];
    let of_no_session =
        [json!({"source": {"subagent": "compact"}}), json!({"source": {"internal": "memory_consolidation"}})];
    let others: Vec<_> = (3..)
        .zip(counted.into_iter().chain(of_no_session))
        .map(|(number, meta)| start(number, meta))
        .collect();
    let only_root = json!([{"id": root.id}]);
    assert_json_includes(&env.json(&["sessions"])["sessions"], only_root.clone());
    assert_eq!((env.snapshot().decisions.len(), spent(&env, &root.id)), (1, 600));
    let wanted = json!({"sessions": only_root, "lost": [root.id]});
    drop((root, child, others));
    assert_json_includes(&env.json(&["history"]), wanted);
}

#[test]
fn a_subagents_copy_of_its_parent_is_not_its_own_work() {
    let env = TestEnv::new();
    let ran = |command: &str| {
        let output = "test result: ok. 3 passed; 0 failed";
        (
            "event_msg",
            json!({"type": "exec_command_end", "command": command, "exit_code": 0, "aggregated_output": output}),
        )
    };
    let (mut session, child) = (env.codex("a"), id_at(10));
    let copy = turn(Some(id_at(1)), &[ran("cargo test early"), count(700, 700)]);
    append(&session.rollout, lines(&copy));
    let own = turn(Some(id_at(11)), &[ran("cargo test late"), count(50, 750)]);
    let meta = json!({"id": child, "forked_from_id": session.id, "parent_thread_id": session.id});
    rollout(&env, meta, &[vec![("session_meta", json!({"id": session.id}))], copy, own].concat());
    session
        .spawn("Review it", &child)
        .and_then(|()| session.finish_subagent(&child, "No findings."))
        .unwrap();
    let runs = env.json(&["evidence", "a"])["test_runs"].take();
    assert_eq!((runs.as_array().unwrap().len(), spent(&env, &session.id)), (2, 750), "{runs}");
}
