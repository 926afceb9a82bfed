//! Fuzzes the readers of what the agents write.

use std::fs;
use std::path::Path;

use ostler::agents::claude::Claude;
use ostler::agents::claude::keybindings::Bindings;
use ostler::agents::conversation::{PageReader, Source};
use ostler::agents::hook::{Caller, Hook, StatusLine};
use ostler::agents::json::Object;
use ostler::agents::{Agent, HeadlessReport, ReviewerReply, jsonc, vendor};
use ostler::config::EngineConfig;
use ostler::demo::Demo;
use ostler::engine::oneshot;
use ostler::report::Report;
use serde_json::json;

use super::{fuzz, opencode_session};
use crate::support::test_env::TestEnv;

/// Reads a transcript for its row and its report, and as a conversation.
fn read(config: &EngineConfig, agent: Agent, path: &Path) {
    match oneshot::report(config.clone(), path) {
        Ok(report) => assert!(serde_json::to_string(&report.report()).is_ok()),
        Err(error) => assert!(error.to_string().contains("holds no record"), "{error:#}"),
    }
    PageReader::open(&Source::session(agent, path.to_owned(), Vec::new()), None, None).unwrap();
}

#[test]
fn transcripts() {
    let (demo, env) = (Demo::create().unwrap(), TestEnv::new());
    let sessions = oneshot::survey(demo.config(&env.config()).engine).sessions.clone();
    let samples = sessions.iter().filter_map(|session| {
        let text = fs::read_to_string(session.transcript.as_ref()?).ok()?;
        let lines = Vec::from_iter(text.lines().filter(|line| line.len() < 2_000));
        Some(Vec::from_iter(lines.chunks(30).take(3).map(|part| (session.key.home.agent, part.join("\n")))))
    });
    let (agents, samples): (Vec<_>, Vec<_>) = samples.flatten().unzip();
    let config = env.config().engine;
    fuzz(&samples, |sample, text| {
        let agent = agents[samples.iter().position(|own| own == sample).unwrap()];
        read(&config, agent, &env.write("damaged.jsonl", text));
    });
}

#[test]
fn gemini_chats() {
    let (env, at) = (TestEnv::new(), "2026-01-01T00:00:00Z");
    let message =
        |id: &str, kind: &str, content| json!({"id": id, "timestamp": at, "type": kind, "content": content});
    let call = |name: &str, args, output: &str| {
        let mut reply = message(name, "gemini", json!("Shall I?"));
        let (result, diff) = (
            json!([{"functionResponse": {"response": {"output": output}}}]),
            "@@ -1,2 +1,2 @@\n-a\n+b\n c\n",
        );
        reply["toolCalls"] = json!([{"id": name, "name": name, "args": args, "status": "success", "result": result, "resultDisplay": {"fileDiff": diff}}]);
        (reply["model"], reply["tokens"]) =
            (json!("gemini-2.5-pro"), json!({"input": 900, "cached": 100, "output": 50}));
        reply
    };
    let records = [
        json!({"sessionId": "a", "projectHash": "0", "startTime": at, "kind": "main"}),
        message("m1", "user", json!([{"text": "Fix the parser"}])),
        call(
            "run_shell_command",
            json!({"command": "pytest a.py"}),
            "<untrusted_context>\nOutput: === 1 failed in 0.1s ===\nExit Code: 1\n</untrusted_context>",
        ),
        call(
            "replace",
            json!({"file_path": "src/a.py", "old_string": "a b", "new_string": "b c"}),
            "It is done.",
        ),
        call(
            "write_todos",
            json!({"todos": [{"description": "Fix it", "status": "pending"}]}),
            "It is done.",
        ),
        call(
            "ask_user",
            json!({"questions": [{"question": "Which one?", "options": [{"label": "This one"}]}]}),
            "This one",
        ),
        call("exit_plan_mode", json!({"plan_filename": "p.md"}), "Plan rejected. No feedback provided."),
        json!({"$rewindTo": "exit_plan_mode"}),
        json!({"$set": {"sessionId": "a", "lastUpdated": at, "messages": [message("m2", "user", json!("Go on"))]}}),
        json!({"$patch": {"removeIds": ["m1"]}}),
        message("m3", "error", json!(r#"[API Error: {"error":{"message":"Overloaded"}}]"#)),
        message("m4", "gemini", json!("All tests pass.")),
    ];
    let config = env.config().engine;
    fuzz(&[String::from_iter(records.map(|record| format!("{record}\n")))], |_, text| {
        read(&config, Agent::Gemini, &env.write(".gemini/tmp/app/chats/session-a.jsonl", text))
    });
}

#[test]
fn opencode_rows() {
    let env = TestEnv::new();
    let mut session = opencode_session(&env);
    let edit = json!({"filePath": "/src/a.py", "oldString": "a b", "newString": "b c"});
    let task = json!({"description": "Review it", "prompt": "Review it"});
    for (tool, input, output, metadata) in [
        ("bash", json!({"command": "pytest a.py"}), "=== 1 failed in 0.1s ===", json!({"exit": 1})),
        ("edit", edit, "It is done.", json!({"diff": "--- a\n+++ a\n@@ -1,2 +1,2 @@\n-a\n+b\n c\n"})),
        ("task", task, "No findings.", json!({"sessionId": "ses_two"})),
        ("todowrite", json!({"todos": [{"content": "Fix it", "status": "pending"}]}), "", json!({})),
    ] {
        session.step(tool, input, output, metadata).unwrap();
    }
    session.finish("All tests pass.").unwrap();
    let mut rows = session.connection.prepare("SELECT data FROM event ORDER BY seq").unwrap();
    let rows = Vec::from_iter(rows.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap));
    let config = env.config().engine;
    fuzz(&[rows.join("\n")], |_, text| {
        for (seq, data) in (0..).zip(text.lines()) {
            session.connection.execute("UPDATE event SET data = ? WHERE seq = ?", (data, seq)).unwrap();
        }
        read(&config, Agent::OpenCode, &session.transcript());
    });
}

#[test]
fn output_of_headless_runs() {
    let samples = [
        r#"{"type": "assistant", "session_id": "a", "message": {"content": [{"type": "tool_use", "id": "b", "name": "Edit", "input": {"file_path": "/a"}}]}}
{"type": "result", "is_error": true, "result": "It failed.", "usage": {"input_tokens": 1, "cache_creation_input_tokens": 2, "output_tokens": 3}, "modelUsage": {"a": {"inputTokens": 1, "cacheCreationInputTokens": 2, "outputTokens": 3}}}"#,
        r#"{"type": "item.completed", "item": {"id": "a", "type": "agent_message", "text": "It is done."}}
{"type": "turn.completed", "usage": {"input_tokens": 9, "cached_input_tokens": 2, "output_tokens": 3}}"#,
        r#"{"type": "tool_use", "sessionID": "a", "part": {"callID": "b", "tool": "bash", "state": {"input": {"command": "rm a"}, "time": {"start": 1, "end": 2}}}}
{"type": "step_finish", "part": {"tokens": {"input": 9, "output": 3, "reasoning": 1, "cache": {"write": 2}}}}"#,
        r#"{"type": "tool_use", "tool_name": "run_shell_command", "tool_id": "a", "parameters": {"command": "rm a"}}
{"type": "result", "status": "error", "error": {"message": "It failed."}, "stats": {"input_tokens": 9, "cached": 2, "output_tokens": 3}}"#,
    ];
    fuzz(&samples, |_, text| {
        for vendor in Agent::ALL.map(vendor) {
            let (mut report, mut reply) = (HeadlessReport::default(), ReviewerReply::default());
            for record in text.lines().filter_map(|line| Object::parse(line).ok()) {
                vendor.calls(&record);
                vendor.update_report(&record, &mut report);
                vendor.reviewer().inspect(|reviewer| reviewer.update_reply(&record, &mut reply));
            }
        }
    });
}

#[test]
fn hook_payloads_and_settings() {
    let samples = [
        r#"{"hook_event_name": "PermissionRequest", "tool_name": "Edit", "tool_input": {"file_path": "/a", "old_string": "a\n", "new_string": "b"}, "permission_suggestions": [{"type": "addRules", "rules": [{"toolName": "Bash"}]}]}"#,
        r#"{"hook_event_name": "PostToolBatch", "tool_name": "AskUserQuestion", "tool_input": {"questions": [{"question": "?", "options": [{"label": "a"}]}]}, "tool_calls": [{"tool_use_id": "a"}]}"#,
        r#"{ "statusLine": {"command": "echo \"a\""}, "rate_limits": {"five_hour": {"used_percentage": 4, "resets_at": 9}}}"#,
        r#"{"bindings": [{"context": "Chat", "bindings": {"ctrl+x ctrl+é": "chat:submit", "enter": null, "alt+f5": "chat:stash"}}]} // a"#,
    ];
    fuzz(&samples, |_, text| {
        if let Some((payload, _)) = Claude.parse(text) {
            payload.context(&Caller::default(), &Default::default());
            payload.request().0.summary();
        }
        _ = (Bindings::parse(text), jsonc::parse(text));
        Claude.quota(text).1.iter().for_each(|window| _ = window.runs_out(chrono::Utc::now()));
        if let Ok(wrapped) = Claude.wrapped(text, "ostler hook --quota a") {
            assert_eq!(Claude.unwrapped(&wrapped).unwrap(), text);
        }
    });
}
