//! Tests of Gemini CLI's sessions, as its transcripts show them.

use chrono::{DateTime, TimeDelta, Utc};
use ostler::agents::gemini::fake::FakeSession;
use serde_json::{Value, json};

use super::{pretend, pretend_with};
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{KillOnDrop, TestEnv, assert_json_includes, json_includes};
use crate::support::{assert_has, assert_lacks, until};

/// What the launcher sets for the process that is the agent.
const IS_AGENT: (&str, &str) = ("GEMINI_CLI_NO_RELAUNCH", "true");

fn new_chat(env: &TestEnv, id: &str) -> FakeSession {
    FakeSession::start(&env.home.join(".gemini"), &env.folder("app"), id, TimeDelta::zero()).unwrap()
}

fn running(env: &TestEnv) -> (FakeSession, KillOnDrop) {
    let process = pretend_with(env, "gemini", &env.repository("app"), &[], &[IS_AGENT]);
    let mut chat = new_chat(env, "first");
    chat.prompt("Fix the parser of the config file").unwrap();
    (chat, process)
}

#[track_caller]
fn becomes(env: &TestEnv, wanted: Value) {
    until(
        "the session",
        || env.json(&["sessions"])["sessions"].take(),
        |found| json_includes(found, &json!([wanted])),
    );
}

#[test]
fn each_state_is_read_from_the_log_of_changes() {
    let env = TestEnv::new();
    let (mut chat, process) = running(&env);
    becomes(&env, json!({"id": "first", "state": "working", "process": {"pid": process.0.id()}}));
    assert_eq!(env.only()["process"].get("guessed"), None);
    let screen = TestDashboard::open(&env, 160, 40).shows("Gemini CLI").shows("open pane").text();
    assert_lacks(&screen, "I interrupt");

    // Outside a pane, nothing shows whether the call waits.
    let command = chat.call("Shall I?", "run_shell_command", json!({"command": "pytest"})).unwrap();
    becomes(&env, json!({"state": "unknown", "activity": "may need approval: pytest", "last_turn": null}));
    let mut dashboard = TestDashboard::open(&env, 100, 40);
    dashboard.later(5).shows("only in its own terminal").shows("passes your keys");
    let output = "<untrusted_context>\nOutput: === 1 failed, 4 passed in 0.1s ===\nExit Code: 1\nProcess Group PGID: 7\n</untrusted_context>";
    chat.end(command, "success", json!({"output": output})).unwrap();
    becomes(&env, json!({"state": "working", "tests": {"status": "failed", "failed": 1}}));

    env.write(".gemini/tmp/app/first/plans/p.md", "# Parse in chunks\n");
    let plan = chat.call("Shall I?", "exit_plan_mode", json!({"plan_filename": "p.md"})).unwrap();
    becomes(&env, json!({"waiting_for": "plan", "activity": "Parse in chunks"}));
    let decision = env.json(&["inbox"])["decisions"][0].take();
    assert_json_includes(&decision, json!({"answerable": false, "request": {"text": "# Parse in chunks\n"}}));
    assert_has(&env.refused(&["approve", decision["id"].as_str().unwrap()]), "only in its own terminal");
    chat.end(plan, "success", json!({"output": "Plan rejected. No feedback provided."})).unwrap();
    becomes(&env, json!({"plans": [{"status": "rejected"}]}));

    let edit = chat.call("Shall I?", "write_file", json!({"file_path": "a.py", "content": "new\n"})).unwrap();
    let id = edit["id"].clone();
    chat.end(edit, "cancelled", json!({"error": "User denied execution."}))
        .unwrap()
        .add("info", json!("Request cancelled."))
        .unwrap();
    chat.line(json!({"$rewindTo": id})).unwrap();
    becomes(&env, json!({"state": "idle", "last_turn": {"outcome": "interrupted"}, "changes": {"files": 0}}));
    chat.prompt("Again")
        .unwrap()
        .add("error", json!(r#"[API Error: {"error":{"message":"Overloaded"}}]"#))
        .unwrap();
    becomes(&env, json!({"state": "failed", "activity": "Overloaded"}));
    chat.tokens = 300_000;
    chat.prompt("Once more").unwrap().reply("The zeppelin is parsed.").unwrap();
    let context = json!({"used": 300_000, "percent": 29, "compacts_at": 524_288});
    becomes(&env, json!({"state": "idle", "last_turn": {"outcome": "finished"}, "context": &context}));
    // A reply that was followed by calls never ended a turn.
    assert_lacks(&env.json(&["show", "first"])["timeline"].to_string(), "Shall I?");

    drop(process);
    assert_json_includes(
        &env.json(&["history", "zeppelin"])["sessions"],
        json!([{"id": "first", "agent": "gemini", "repo": "app"}]),
    );
    // While `gemini -r` starts, it keeps a second file with the same id, which stays if it is killed.
    let header = json!({"sessionId": "first", "projectHash": "0", "startTime": Utc::now(), "kind": "main"});
    env.write(".gemini/tmp/app/chats/session-0-resumed.jsonl", format!("{header}\n"));
    assert_json_includes(
        &env.json(&["show", "first"]),
        json!({"agent": "gemini", "state": "ended", "context": context}),
    );
}

#[test]
fn the_copies_of_a_compression_are_no_new_prompts_and_a_prompt_after_a_resume_is_one() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    chat.tokens = 524_288;
    chat.reply("Done.").unwrap();
    compress(&mut chat, false, &["Fix the parser of the config file"]);
    becomes(&env, json!({"state": "idle", "compactions": 1, "context": {"used": null}}));
    chat.line(json!({"$set": {"sessionId": "first"}})).unwrap().prompt("Go on with the lexer").unwrap();
    becomes(&env, json!({"state": "working", "compactions": 1}));
    assert_eq!(prompts(&env), ["Fix the parser of the config file", "Go on with the lexer"]);
}

fn prompts(env: &TestEnv) -> Vec<String> {
    let timeline = env.json(&["show", "first"])["timeline"].take();
    let prompts = timeline.as_array().unwrap().iter().filter(|entry| entry["kind"] == "prompt");
    prompts.map(|entry| entry["text"].as_str().unwrap().to_owned()).collect()
}

/// Writes a compression that keeps these prompts. Returns the ids of the summary and of their copies.
fn compress(chat: &mut FakeSession, has_opening: bool, kept: &[&str]) -> Vec<String> {
    chat.line(json!({"$set": {"sessionId": "first"}})).unwrap();
    if has_opening {
        chat.prompt("<session_context>\nThe folder\n</session_context>").unwrap();
    }
    let summary = ("The summary", "Got it. Thanks for the additional context!");
    let mut ids = Vec::new();
    for (prompt, reply) in [summary].into_iter().chain(kept.iter().map(|prompt| (*prompt, "Done."))) {
        ids.push(format!("m{}", chat.prompt(prompt).unwrap().messages));
        chat.add("gemini", json!([{"text": reply}])).unwrap();
    }
    chat.line(json!({"$patch": {"removeIds": ["m2", "m3"]}})).unwrap().add("info", json!("")).unwrap();
    ids
}

#[test]
fn a_rewind_is_followed_to_what_a_compression_kept() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    chat.reply("Done.").unwrap();
    chat.prompt("Go on").unwrap().reply("Done.").unwrap();
    chat.prompt("Add a lexer").unwrap().reply("Done.").unwrap();
    chat.prompt("Failed").unwrap().add("error", json!("[API Error: Overloaded]")).unwrap();
    chat.prompt("Go on").unwrap().reply("Shall I commit?").unwrap();
    let ids = compress(&mut chat, false, &["Go on", "Add a lexer", "Go on"]);
    assert_json_includes(&env.only(), json!({"needs_you": true, "compactions": 1}));
    let timeline = env.json(&["show", "first"])["timeline"].take();
    assert!(timeline.as_array().unwrap().iter().all(|entry| entry["at"].is_string()), "{timeline:#}");

    chat.line(json!({"$rewindTo": ids[2]})).unwrap();
    assert_eq!(prompts(&env)[1..], ["Go on"]);
    // The count from before the compression does not come back.
    assert_json_includes(&env.only(), json!({"needs_you": false, "context": {"used": null}}));
    chat.line(json!({"$rewindTo": ids[0]})).unwrap();
    assert_eq!(prompts(&env), [""; 0]);
}

#[test]
fn a_compression_that_writes_the_opening_again_is_still_one() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    chat.reply("Done.").unwrap();
    chat.prompt("Go on").unwrap().reply("Done.").unwrap();
    compress(&mut chat, true, &["Go on"]);
    assert_json_includes(&env.only(), json!({"state": "idle", "compactions": 1}));
    assert_eq!(prompts(&env)[1..], ["Go on"]);
}

#[test]
fn outside_a_pane_only_a_call_that_the_policy_asks_about_may_need_approval() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    let todos = chat.call("", "write_todos", json!({"todos": []})).unwrap();
    becomes(&env, json!({"state": "unknown", "activity": "may need approval: Update tasks"}));
    chat.end(todos, "success", json!({"output": ""})).unwrap();
    chat.call("", "tracker_list_tasks", json!({})).unwrap();
    assert_lacks(
        &TestDashboard::open(&env, 160, 40).later(60).shows("tracker_list_tasks").text(),
        "approval",
    );
}

#[test]
fn a_tie_is_a_guess_as_soon_as_another_session_could_be_the_one() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    let long_ago = Utc::now() - TimeDelta::hours(1);
    // A starting agent adds a summary to an old session.
    let header = json!({"sessionId": "old", "projectHash": "0", "startTime": long_ago});
    env.write(
        ".gemini/tmp/app/chats/session-old.jsonl",
        format!("{header}\n{}\n", json!({"$set": {"summary": "Old"}})),
    );
    assert_json_includes(&env.only(), json!({"id": "first"}));
    assert_eq!(env.only()["process"].get("guessed"), None);

    // A session that waits in a call has not been left.
    let question = chat.call("Shall I?", "ask_user", json!({"questions": [{"question": "Which?"}]})).unwrap();
    let other = new_chat(&env, "headless");
    assert_json_includes(
        &env.only(),
        json!({"id": "first", "waiting_for": "question", "process": {"guessed": true}}),
    );
    std::fs::remove_file(other.transcript).unwrap();
    chat.end(question, "success", json!({"output": "{}"})).unwrap().reply("Done.").unwrap();
    new_chat(&env, "cleared");
    assert_json_includes(&env.only(), json!({"id": "cleared", "process": {"guessed": true}}));
    assert_has(&env.refused(&["stop", "cleared", "--yes"]), "can only guess");
}

#[test]
fn only_a_rewind_of_the_user_takes_prompts_out_of_the_timeline() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    let prompts = || Vec::from_iter(prompts(&env).into_iter().skip(1));
    let ask = |chat: &mut FakeSession, text: &str| json!({"$rewindTo": format!("m{}", chat.prompt(text).unwrap().messages)});
    chat.reply("Done.").unwrap();
    let before_kept = ask(&mut chat, "Kept");
    chat.reply("Done.").unwrap();

    let rewind = ask(&mut chat, "Refused");
    let call = chat.call("Shall I?", "run_shell_command", json!({"command": "rm -r build"})).unwrap();
    chat.end(call, "cancelled", json!({"error": "User denied execution."})).unwrap();
    chat.add("info", json!("Request cancelled."))
        .unwrap()
        .line(json!({"$patch": {}}))
        .unwrap()
        .line(rewind)
        .unwrap();
    assert_eq!(prompts(), ["Kept"]);

    // Gemini CLI takes back a prompt after it says that it was cancelled, but before it says that it failed.
    let own = ask(&mut chat, "Cancelled");
    chat.add("info", json!("Request cancelled.")).unwrap().line(own).unwrap();
    let own = ask(&mut chat, "Failed");
    chat.line(own).unwrap().add("error", json!("[API Error: Overloaded]")).unwrap();
    assert_eq!(prompts(), ["Kept", "Cancelled", "Failed"]);
    assert_eq!(env.only()["state"], "failed");
    chat.line(before_kept).unwrap();
    assert_eq!(prompts(), [""; 0]);
    assert_eq!(env.only()["state"], "idle");

    chat.prompt("Last").unwrap().reply("Shall I go on?").unwrap();
    chat.line(json!({"$rewindTo": "m1"})).unwrap();
    assert_json_includes(&env.json(&["show", "first"])["timeline"], json!([{"kind": "rewind"}]));
}

#[test]
fn a_card_names_every_call_that_the_dialog_may_be_about() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    let mut reply = chat.call("Shall I?", "run_shell_command", json!({"command": "touch a"})).unwrap();
    reply["toolCalls"].as_array_mut().unwrap().extend([
        json!({"id": "b", "name": "run_shell_command", "args": {"command": "rm -r b"}, "status": "scheduled"}),
        json!({"id": "c", "name": "read_file", "args": {"file_path": "unasked"}, "status": "scheduled"}),
    ]);
    chat.line(reply).unwrap();
    let inbox = until("the card", || env.ok(&["inbox"]), |inbox| inbox.contains("~touch a"));
    assert_has(&inbox, "or: rm -r b");
    assert_lacks(&inbox, "unasked");
}

#[test]
fn a_headless_run_in_the_same_folder_does_not_take_the_row() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    chat.reply("Done.").unwrap();
    let mut headless = new_chat(&env, "headless");
    // The prompt is dated as early as the start, however slow the machine is.
    headless.ago = TimeDelta::minutes(1);
    headless.prompt("Write a commit message").unwrap().reply("Fix the parser").unwrap();
    assert_json_includes(&env.only(), json!({"id": "first", "process": {"guessed": true}}));

    let mut cleared = new_chat(&env, "cleared");
    cleared.ago = -TimeDelta::seconds(5);
    cleared.prompt("A prompt that was typed").unwrap();
    assert_eq!(env.only()["id"], "cleared");
}

#[test]
fn the_launcher_is_no_session_when_the_agent_has_ended() {
    let env = TestEnv::new();
    let _launcher = pretend(&env, "gemini", &env.folder("app"), &[]);
    let (_chat, process) = running(&env);
    assert_eq!(env.only()["process"]["pid"], process.0.id());
    drop(process);
    assert_eq!(env.json(&["sessions"])["sessions"], json!([]));
}

#[test]
fn a_process_has_the_pane_that_its_environment_names() {
    let env = TestEnv::new();
    let variables = [IS_AGENT, ("TMUX", "/nowhere,0,0"), ("TMUX_PANE", "%7")];
    let _process = pretend_with(&env, "gemini", &env.repository("app"), &[], &variables);
    new_chat(&env, "first");
    assert_eq!(env.only()["process"]["tmux"], "%7");
}

#[test]
fn a_rewind_takes_the_meter_back() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    chat.reply("Done.").unwrap();
    let prompt = format!("m{}", chat.prompt("Read the whole project").unwrap().messages);
    chat.tokens = 400_000;
    chat.reply("Done.").unwrap();
    assert_eq!(env.only()["context"]["used"], 400_000);
    chat.line(json!({"$rewindTo": prompt})).unwrap();
    let row =
        json!({"state": "idle", "activity": "went back to an earlier prompt", "context": {"used": 1_000}});
    assert_json_includes(&env.only(), row);
    let timeline = env.json(&["show", "first"])["timeline"].take();
    assert!(timeline.as_array().unwrap().iter().all(|entry| entry["at"].is_string()), "{timeline:#}");
}

#[test]
fn after_clear_the_session_is_idle_since_it_began() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    chat.reply("Done.").unwrap();
    // The process's start cannot be set back, so the new session begins later.
    let (home, earliest) = (env.home.join(".gemini"), Utc::now() + TimeDelta::minutes(9));
    FakeSession::start(&home, &env.folder("app"), "cleared", -TimeDelta::minutes(10)).unwrap();
    let row = env.only();
    assert_json_includes(&row, json!({"id": "cleared", "state": "idle"}));
    assert!(row["since"].as_str().unwrap().parse::<DateTime<Utc>>().unwrap() > earliest, "{row:#}");
}

#[test]
fn a_turn_that_gemini_gives_up_has_failed() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    for (kind, text) in [
        ("info", "A potential loop was detected. The request has been halted."),
        ("info", "The session has reached the maximum number of turns: 5."),
        ("info", "Agent execution stopped: a hook said so"),
        ("error", "The model returned an empty response."),
    ] {
        let call = chat.prompt("Go on").unwrap().call("", "glob", json!({"pattern": "*"})).unwrap();
        chat.end(call, "success", json!({"output": ""})).unwrap().add("info", json!("A notice")).unwrap();
        assert_eq!(env.only()["state"], "working");
        chat.add(kind, json!(text)).unwrap();
        assert_json_includes(&env.only(), json!({"state": "failed", "activity": text}));
    }
    // The error of a command that the user types between turns is no turn's.
    chat.prompt("Go on").unwrap().reply("Done.").unwrap();
    chat.add("error", json!("Unknown command: /hepl")).unwrap();
    becomes(&env, json!({"state": "idle", "activity": "Done."}));
}

#[test]
fn setup_installs_nothing() {
    let env = TestEnv::new();
    let home = env.write(".gemini/settings.json", "{}").with_file_name("");
    env.ok(&["setup", "--yes"]);
    assert_has(&env.refused(&["setup", "--agent", "gemini", "--yes"]), "only watches it");
    assert_eq!(std::fs::read_dir(home).unwrap().count(), 1);
}
