//! Tests of test runs whose result comes after their call: in the background, or through polls.

use chrono::TimeDelta;
use ostler::agents::claude::fake::FakeSession;
use serde_json::{Value, json};

use super::{GREEN, RED, evidence, on_branch};
use crate::support::test_env::{TestEnv, assert_json_includes};

fn outcomes(env: &TestEnv) -> Vec<Value> {
    evidence(env)["test_runs"].as_array().unwrap().iter().map(|run| run["outcome"].clone()).collect()
}

/// Starts a command in the background, after the files of the working tree were written.
fn launched(command: &str) -> (TestEnv, FakeSession) {
    let (env, mut session) = on_branch(&[("a.c", "1\n")]);
    session.ago = TimeDelta::seconds(-5);
    let call = session.call("Bash", json!({"command": command, "run_in_background": true})).unwrap();
    session.result(&call, "Command running in background.", json!({"backgroundTaskId": "b1"})).unwrap();
    (env, session)
}

fn notify(env: &TestEnv, session: &mut FakeSession, status: &str, output: Option<&str>) {
    let file = output.map(|output| env.write("b1.output", output)).unwrap_or_default();
    let fields = format!(
        "<task-id>b1</task-id><output-file>{}</output-file><status>{status}</status>",
        file.display()
    );
    let content = format!("<task-notification>{fields}</task-notification>");
    session.append(json!({"type": "queue-operation", "operation": "enqueue", "content": content})).unwrap();
    session.prompt(&content).unwrap();
}

#[test]
fn a_background_run_counts_once_when_it_ends() {
    for (command, status, output, wanted) in [
        ("cargo test", "completed", Some(GREEN), "passed"),
        ("./scripts/all", "completed", Some(GREEN), "passed"),
        ("cargo test", "failed", Some(RED), "failed"),
        ("cargo test", "failed", Some(GREEN), "unknown"),
        ("cargo test", "killed", Some(GREEN), "unknown"),
        ("cargo test", "completed", None, "unknown"),
    ] {
        let (env, mut session) = launched(command);
        assert_ne!(env.only()["tests"]["status"], "passed");
        notify(&env, &mut session, status, output);
        assert_eq!(outcomes(&env), [wanted], "{command} {status}");
        assert_eq!(env.only()["tests"]["status"], wanted, "{command} {status}");
    }
}

#[test]
fn an_edit_during_a_background_run_makes_it_stale() {
    let (env, mut session) = launched("cargo fmt && cargo test");
    session.ago = TimeDelta::seconds(-10);
    session.edit("a.c").unwrap();
    session.ago = TimeDelta::seconds(-15);
    notify(&env, &mut session, "completed", Some(GREEN));
    assert_eq!(env.only()["tests"]["status"], "stale");
}

#[test]
fn a_background_run_whose_file_is_gone_counts_if_the_agent_read_it() {
    let (env, mut session) = launched("cargo test");
    for (status, wanted) in [("running", "unknown"), ("completed", "passed")] {
        let call = session.call("TaskOutput", json!({"task_id": "b1"})).unwrap();
        session.result(&call, GREEN, json!({"task": {"status": status, "output": GREEN}})).unwrap();
        assert_eq!(outcomes(&env), [wanted]);
        notify(&env, &mut session, status, None);
    }
    assert_eq!(outcomes(&env), ["passed"]);
}

#[test]
fn a_polled_command_of_codex_is_read_from_all_its_parts() {
    let (passed, failed) = ("ok  \tcart\t0.1s\n", "--- FAIL: TestSums (0s)\n");
    for (first, code, wanted) in [(passed, 0, "passed"), (failed, 0, "failed"), (passed, 1, "unknown")] {
        let env = TestEnv::new();
        let mut session = env.codex("app");
        let part =
            |state: &str, output: &str| format!("Wall time: 1.0 seconds\nProcess {state}\nOutput:\n{output}");
        let call = session.call("exec_command", &json!({"cmd": "go test ./... | cat"})).unwrap();
        session.output(&call, &part("running with session ID 7", first)).unwrap();
        for state in ["running with session ID 7".to_owned(), format!("exited with code {code}")] {
            assert_eq!(outcomes(&env), ["unknown"]);
            let call = session.call("write_stdin", &json!({"session_id": 7})).unwrap();
            session.output(&call, &part(&state, passed)).unwrap();
        }
        assert_eq!(outcomes(&env), [wanted]);
    }
}

#[test]
fn a_command_in_code_mode_counts_once_with_or_without_its_own_record() {
    let start = r#"const r = await tools.exec_command({cmd:"cargo test",yield_time_ms:2000});"#;
    let (whole, plain) = (format!("{start} text(r)"), format!("{start} text(r.output)"));
    let poll = "text(await tools.write_stdin({session_id:7}))".to_owned();
    let (running, ended) = (json!({"session_id": 7, "output": ""}), json!({"exit_code": 0, "output": GREEN}));
    for (calls, has_record, wanted) in [
        (vec![(&whole, 0.5, ended.to_string())], false, "passed"),
        (vec![(&whole, 0.5, ended.to_string())], true, "passed"),
        (vec![(&whole, 2.0, running.to_string()), (&poll, 0.1, ended.to_string())], false, "passed"),
        (vec![(&whole, 2.0, running.to_string()), (&poll, 0.1, ended.to_string())], true, "passed"),
        (vec![(&plain, 0.5, GREEN.to_owned())], false, "passed"),
        (vec![(&plain, 2.0, GREEN.to_owned())], false, "unknown"),
    ] {
        let env = TestEnv::new();
        let mut session = env.codex("app");
        for (number, (source, seconds, printed)) in calls.iter().enumerate() {
            let call = json!({"type": "custom_tool_call", "name": "exec", "call_id": number.to_string(), "input": source});
            session.append("response_item", call).unwrap();
            if has_record && number + 1 == calls.len() {
                let command = ["bash", "-lc", "cargo test"];
                let item = json!({"type": "CommandExecution", "process_id": "7", "command": command, "exit_code": 0, "aggregated_output": GREEN});
                session.item(item).unwrap();
            }
            let output = format!("Script completed\nWall time {seconds} seconds\nOutput:\n\n{printed}");
            session.output(&number.to_string(), &output).unwrap();
        }
        assert_json_includes(&evidence(&env)["test_runs"], json!([{"outcome": wanted}]));
    }
}
