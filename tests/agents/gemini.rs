//! Tests of Gemini CLI's sessions, as its transcripts show them.

use std::path::{Path, PathBuf};

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::pretend;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{KillOnDrop, TestEnv, append, assert_json_includes, json_includes};
use crate::support::{assert_has, assert_lacks, until};

struct Chat {
    path: PathBuf,
    messages: usize,
}

impl Chat {
    fn new(env: &TestEnv, folder: &Path, id: &str) -> Self {
        env.write(
            ".gemini/projects.json",
            json!({"projects": {folder.to_str().unwrap(): "app"}}).to_string(),
        );
        env.write(".gemini/tmp/app/.project_root", folder.to_str().unwrap());
        let header = json!({"sessionId": id, "projectHash": "0", "startTime": Utc::now(), "kind": "main"});
        let path = env.write(format!(".gemini/tmp/app/chats/session-{id}.jsonl"), format!("{header}\n"));
        let mut chat = Self { path, messages: 0 };
        chat.prompt("<session_context>\nThe folder\n</session_context>");
        chat
    }

    fn line(&mut self, record: Value) -> &mut Self {
        append(&self.path, format!("{record}\n{}\n", json!({"$set": {"lastUpdated": Utc::now()}})));
        self
    }

    fn message(&mut self, kind: &str, content: Value) -> Value {
        self.messages += 1;
        json!({"id": format!("m{}", self.messages), "timestamp": Utc::now(), "type": kind, "content": content})
    }

    fn add(&mut self, kind: &str, content: Value) -> &mut Self {
        let message = self.message(kind, content);
        self.line(message)
    }

    fn prompt(&mut self, text: &str) -> &mut Self {
        self.add("user", json!([{"text": text}]))
    }

    fn reply(&mut self, text: &str, tokens: u64) -> Value {
        let mut reply = self.message("gemini", json!(text));
        (reply["model"], reply["tokens"]) =
            (json!("gemini-2.5-pro"), json!({"input": tokens, "cached": 100, "output": 5_000}));
        self.line(reply.clone());
        reply
    }

    /// Returns the reply with its open call.
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut reply = self.reply("Shall I?", 1_000);
        reply["toolCalls"] = json!([{"id": format!("c{}", self.messages), "name": tool, "args": arguments, "status": "scheduled"}]);
        self.line(reply.clone());
        reply
    }

    fn end(&mut self, mut reply: Value, status: &str, response: Value) -> &mut Self {
        let result = json!([{"functionResponse": {"response": response}}]);
        (reply["toolCalls"][0]["status"], reply["toolCalls"][0]["result"]) = (json!(status), result.clone());
        self.line(reply).add("user", result)
    }
}

fn running(env: &TestEnv) -> (Chat, KillOnDrop) {
    let folder = env.repository("app");
    let process = pretend(env, "gemini", &folder, &[]);
    let mut chat = Chat::new(env, &folder, "first");
    chat.prompt("Fix the parser of the config file");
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

    // Outside a pane, nothing shows whether the call waits.
    let command = chat.call("run_shell_command", json!({"command": "pytest"}));
    becomes(&env, json!({"state": "unknown", "activity": "may need approval: pytest", "last_turn": null}));
    let mut dashboard = TestDashboard::open(&env, 100, 40);
    dashboard.later(5).shows("only in its own terminal").shows("passes your keys");
    let output = "<untrusted_context>\nOutput: === 1 failed, 4 passed in 0.1s ===\nExit Code: 1\nProcess Group PGID: 7\n</untrusted_context>";
    chat.end(command, "success", json!({"output": output}));
    becomes(&env, json!({"state": "working", "tests": {"status": "failed", "failed": 1}}));

    env.write(".gemini/tmp/app/first/plans/p.md", "# Parse in chunks\n");
    let plan = chat.call("exit_plan_mode", json!({"plan_filename": "p.md"}));
    becomes(&env, json!({"waiting_for": "plan", "activity": "Parse in chunks"}));
    let decision = env.json(&["inbox"])["decisions"][0].take();
    assert_json_includes(&decision, json!({"answerable": false, "request": {"text": "# Parse in chunks\n"}}));
    assert_has(&env.refused(&["approve", decision["id"].as_str().unwrap()]), "only in its own terminal");
    chat.end(plan, "success", json!({"output": "Plan rejected. No feedback provided."}));
    becomes(&env, json!({"plans": [{"status": "rejected"}]}));

    let edit = chat.call("write_file", json!({"file_path": "a.py", "content": "new\n"}));
    let id = edit["id"].clone();
    chat.end(edit, "cancelled", json!({"error": "User denied execution."}))
        .add("info", json!("Request cancelled."));
    chat.line(json!({"$rewindTo": id}));
    becomes(&env, json!({"state": "idle", "last_turn": {"outcome": "interrupted"}, "changes": {"files": 0}}));
    chat.prompt("Again").add("error", json!(r#"[API Error: {"error":{"message":"Overloaded"}}]"#));
    becomes(&env, json!({"state": "failed", "activity": "Overloaded"}));
    chat.prompt("Once more").reply("The zeppelin is parsed.", 300_000);
    let context = json!({"used": 300_000, "percent": 29, "compacts_at": 524_288});
    becomes(&env, json!({"state": "idle", "last_turn": {"outcome": "finished"}, "context": context}));
    // A reply that was followed by calls never ended a turn.
    assert_lacks(&env.json(&["show", "first"])["timeline"].to_string(), "Shall I?");

    drop(process);
    assert_json_includes(
        &env.json(&["history", "zeppelin"])["sessions"],
        json!([{"id": "first", "agent": "gemini", "repo": "app"}]),
    );
}

#[test]
fn the_copies_of_a_compression_are_no_new_prompts_and_a_prompt_after_a_resume_is_one() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    chat.reply("Done.", 524_288);
    chat.line(json!({"$set": {"sessionId": "first"}})).prompt("The summary");
    chat.add("gemini", json!([{"text": "Got it. Thanks for the additional context!"}]));
    chat.prompt("Fix the parser of the config file").add("gemini", json!([{"text": "Done."}]));
    chat.line(json!({"$patch": {"removeIds": ["m2", "m3"]}})).add("info", json!(""));
    becomes(&env, json!({"state": "idle", "compactions": 1, "context": {"used": null}}));
    chat.line(json!({"$set": {"sessionId": "first"}})).prompt("Go on with the lexer");
    becomes(&env, json!({"state": "working", "compactions": 1}));
    let timeline = env.json(&["show", "first"])["timeline"].take();
    let prompts = timeline.as_array().unwrap().iter().filter(|entry| entry["kind"] == "prompt");
    assert_eq!(
        Vec::from_iter(prompts.map(|entry| &entry["text"])),
        ["Fix the parser of the config file", "Go on with the lexer"]
    );
}

#[test]
fn a_tie_is_a_guess_as_soon_as_another_session_could_be_the_one() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    let (folder, long_ago) = (env.folder("app"), Utc::now() - TimeDelta::hours(1));
    // A starting agent adds a summary to an old session.
    let header = json!({"sessionId": "old", "projectHash": "0", "startTime": long_ago});
    env.write(
        ".gemini/tmp/app/chats/session-old.jsonl",
        format!("{header}\n{}\n", json!({"$set": {"summary": "Old"}})),
    );
    assert_json_includes(&env.only(), json!({"id": "first"}));
    assert_eq!(env.only()["process"].get("guessed"), None);

    // A session that waits in a call has not been left.
    let question = chat.call("ask_user", json!({"questions": [{"question": "Which?"}]}));
    let other = Chat::new(&env, &folder, "headless");
    assert_json_includes(
        &env.only(),
        json!({"id": "first", "waiting_for": "question", "process": {"guessed": true}}),
    );
    std::fs::remove_file(other.path).unwrap();
    chat.end(question, "success", json!({"output": "{}"})).reply("Done.", 1_000);
    Chat::new(&env, &folder, "cleared");
    assert_json_includes(&env.only(), json!({"id": "cleared", "process": {"guessed": true}}));
    assert_has(&env.refused(&["stop", "cleared", "--yes"]), "can only guess");
}

#[test]
fn only_a_rewind_of_the_user_takes_prompts_out_of_the_timeline() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    let prompts = || {
        let timeline = env.json(&["show", "first"])["timeline"].take();
        let prompts = timeline.as_array().unwrap().iter().filter(|entry| entry["kind"] == "prompt");
        Vec::from_iter(prompts.skip(1).map(|entry| entry["text"].as_str().unwrap().to_owned()))
    };
    let ask = |chat: &mut Chat, text: &str| json!({"$rewindTo": format!("m{}", chat.prompt(text).messages)});
    chat.reply("Done.", 1_000);
    let before_kept = ask(&mut chat, "Kept");
    chat.reply("Done.", 1_000);

    let rewind = ask(&mut chat, "Refused");
    let call = chat.call("run_shell_command", json!({"command": "rm -r build"}));
    chat.end(call, "cancelled", json!({"error": "User denied execution."}));
    chat.add("info", json!("Request cancelled.")).line(json!({"$patch": {}})).line(rewind);
    assert_eq!(prompts(), ["Kept"]);

    // Gemini CLI takes back a prompt after it says that it was cancelled, but before it says that it failed.
    let own = ask(&mut chat, "Cancelled");
    chat.add("info", json!("Request cancelled.")).line(own);
    let own = ask(&mut chat, "Failed");
    chat.line(own).add("error", json!("[API Error: Overloaded]"));
    assert_eq!(prompts(), ["Kept", "Cancelled", "Failed"]);
    assert_eq!(env.only()["state"], "failed");
    chat.line(before_kept);
    assert_eq!(prompts(), [""; 0]);
    assert_eq!(env.only()["state"], "idle");

    chat.prompt("Last").reply("Shall I go on?", 1_000);
    chat.line(json!({"$rewindTo": "m1"}));
    assert_json_includes(&env.json(&["show", "first"])["timeline"], json!([{"kind": "rewind"}]));
}

#[test]
fn a_card_names_every_call_that_the_dialog_may_be_about() {
    let env = TestEnv::new();
    let (mut chat, _process) = running(&env);
    let mut reply = chat.call("run_shell_command", json!({"command": "touch a"}));
    reply["toolCalls"].as_array_mut().unwrap().extend([
        json!({"id": "b", "name": "run_shell_command", "args": {"command": "rm -r b"}, "status": "scheduled"}),
        json!({"id": "c", "name": "read_file", "args": {"file_path": "unasked"}, "status": "scheduled"}),
    ]);
    chat.line(reply);
    let inbox = until("the card", || env.ok(&["inbox"]), |inbox| inbox.contains("~touch a"));
    assert_has(&inbox, "or: rm -r b");
    assert_lacks(&inbox, "unasked");
}

#[test]
fn setup_installs_nothing() {
    let env = TestEnv::new();
    let home = env.write(".gemini/settings.json", "{}").with_file_name("");
    env.ok(&["setup", "--yes"]);
    assert_has(&env.refused(&["setup", "--agent", "gemini", "--yes"]), "only watches it");
    assert_eq!(std::fs::read_dir(home).unwrap().count(), 1);
}
