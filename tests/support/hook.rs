//! Runs the real hook as Claude Code would.

use std::io::{Read, Write};
use std::process::Stdio;

use ostler::agents::claude::fake::FakeSession;
use ostler::config::Environment;
use ostler::store::{Folder, Store};
use serde_json::{Value, json};

use super::eventually;
use super::test_env::{KillOnDrop, OSTLER, TestEnv};

pub struct Hook(pub KillOnDrop);

impl Hook {
    pub fn start(env: &TestEnv, input: &[u8]) -> Self {
        let (mut command, environment) = (env.program(OSTLER), Environment::at(&env.home));
        command
            .args(["hook", "--state"])
            .arg(environment.state_folder())
            .arg("--config")
            .arg(environment.config_folder().join("config.toml"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // The hook may exit without reading all of its input.
        let _ = child.stdin.take().unwrap().write_all(input);
        Self(KillOnDrop(child))
    }

    /// Starts the hook and waits until its request is in the store.
    pub fn waiting(env: &TestEnv, payload: &Value) -> Self {
        let hook = Self::start(env, payload.to_string().as_bytes());
        let folder = Folder(env.config().engine.state);
        eventually("the hook's request", || {
            let rows = Store::open(&folder)
                .and_then(|store| store.requests())
                .map_err(|error| format!("{error:#}"))?;
            rows.iter().any(|row| row.waiting.pid == hook.0.0.id()).then_some(()).ok_or(format!("{rows:?}"))
        });
        hook
    }

    pub fn is_waiting(&mut self) -> bool {
        self.0.0.try_wait().unwrap().is_none()
    }

    /// Waits for the hook to exit and returns its output. It must exit with 0 and print nothing to stderr.
    #[track_caller]
    pub fn finish(mut self) -> String {
        let child = &mut self.0.0;
        assert_eq!(
            eventually("the hook's exit", || child.try_wait().unwrap().ok_or("running")).code(),
            Some(0)
        );
        let [mut printed, mut complaint] = [String::new(), String::new()];
        child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
        child.stderr.take().unwrap().read_to_string(&mut complaint).unwrap();
        assert_eq!(complaint, "");
        printed
    }

    #[track_caller]
    pub fn decision(self) -> Value {
        serde_json::from_str::<Value>(&self.finish()).unwrap()["hookSpecificOutput"]["decision"].take()
    }
}

/// Makes the session ask for a permission. Returns the waiting hook and the call's id.
pub fn ask(env: &TestEnv, session: &mut FakeSession, tool: &str, input: Value) -> (Hook, String) {
    let (call, payload) = session.ask(tool, input).unwrap();
    (Hook::waiting(env, &payload), call)
}

pub fn ask_to_run(env: &TestEnv, session: &mut FakeSession, command: &str) -> (Hook, String) {
    ask(env, session, "Bash", json!({"command": command}))
}

/// Returns the payload of a request from the subagent "Tidy up" of a new session.
pub fn subagent_request(env: &TestEnv) -> Value {
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    let input = json!({"command": "make"});
    session.delegate("Tidy up", "s1").unwrap().call("Bash", input.clone()).unwrap();
    let mut payload = session.payload("Bash", input);
    payload["agent_id"] = json!("s1");
    payload
}

/// Runs the hook for an event on which it does not wait. Returns its `hookSpecificOutput`, or null.
pub fn hook_output(env: &TestEnv, payload: &Value) -> Value {
    let printed = Hook::start(env, payload.to_string().as_bytes()).finish();
    serde_json::from_str::<Value>(&printed)
        .map_or(Value::Null, |mut printed| printed["hookSpecificOutput"].take())
}

/// A checkpoint command that waits at its permission dialog.
pub struct Dialog {
    pub hook: Hook,
    pub call: String,
    fields: Value,
}

impl Dialog {
    pub fn open(env: &TestEnv, session: &mut FakeSession, command: &str) -> Self {
        let (call, request) = session.ask("Bash", json!({"command": command})).unwrap();
        let fields = json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call});
        assert_eq!(
            hook_output(env, &session.hook_payload("PreToolUse", fields.clone()))["permissionDecision"],
            "ask"
        );
        Self { hook: Hook::waiting(env, &request), call, fields }
    }

    /// Applies the answer that was given in ostler. Returns the text that the agent then receives.
    pub fn apply_hook_output(self, env: &TestEnv, session: &mut FakeSession) -> String {
        let printed = self.hook.finish();
        session.apply_hook_output(&self.call, &printed).unwrap();
        let refusal =
            serde_json::from_str::<Value>(&printed).unwrap()["hookSpecificOutput"]["decision"]["message"]
                .take();
        refusal.as_str().map_or_else(|| end_batch(env, session, &self.fields), str::to_owned)
    }

    /// Runs the command as allowed by `source`: `user_temporary` for the terminal, or `hook`.
    pub fn allowed_by(self, source: &str, env: &TestEnv, session: &mut FakeSession) -> String {
        let block = json!({"type": "tool_result", "tool_use_id": self.call, "content": ""});
        session.append(json!({"type": "user", "message": {"content": [block]}, "permissionDecision": {"decision": "accept", "source": source}})).unwrap();
        session.status("busy").unwrap();
        end_batch(env, session, &self.fields)
    }
}

fn end_batch(env: &TestEnv, session: &mut FakeSession, fields: &Value) -> String {
    let output = hook_output(env, &session.hook_payload("PostToolBatch", json!({"tool_calls": [fields]})));
    session.record_hook_context(&json!({"hookSpecificOutput": output}).to_string()).unwrap();
    output["additionalContext"].as_str().unwrap().to_owned()
}
