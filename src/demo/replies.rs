//! Delivers the user's answers and messages to the demo's sessions, through the real hook or a mailbox file.

use std::fs;
use std::io::Result;
use std::path::Path;

use serde_json::{Value, json};

use crate::agents::claude::fake::FakeSession;
use crate::agents::hook::Caller;
use crate::hook::{Paths, PermissionWait, WaitStep, respond};
use crate::store::Folder;
use crate::system::clock;

/// The open permission dialog of a fake session.
pub struct OpenDialog {
    call: String,
    /// The tool call's fields in a hook payload.
    fields: Value,
    paths: Paths,
    permission_wait: Option<PermissionWait>,
}

/// What the user decided.
pub enum UserAnswer {
    Yes,
    No,
}

impl OpenDialog {
    pub fn begin(
        session: &mut FakeSession,
        state: &Path,
        tool: &str,
        input: Value,
        suggestions: Value,
    ) -> Result<Self> {
        let (call, mut payload) = session.ask(tool, input.clone())?;
        payload["permission_suggestions"] = suggestions;
        let paths = Paths { state: Folder::from(state), config: None };
        let fields = json!({"tool_name": tool, "tool_input": input, "tool_use_id": call});
        respond(&paths, &session.hook_payload("PreToolUse", fields.clone()).to_string(), &Caller::default());
        let asked_at = clock::now() - session.ago;
        let permission_wait =
            PermissionWait::begin(&paths.state, &payload.to_string(), &Caller::default(), asked_at);
        let mut dialog = Self { call, fields, paths, permission_wait };
        dialog.listen(session)?;
        Ok(dialog)
    }

    /// Asks for permission to run a shell command.
    pub fn to_run(session: &mut FakeSession, state: &Path, command: &str) -> Result<Self> {
        Self::begin(session, state, "Bash", json!({"command": command}), Value::Null)
    }

    pub fn state_folder(&self) -> &Path {
        &self.paths.state.0
    }

    /// Records the call's result once there is an answer.
    pub fn listen(&mut self, session: &mut FakeSession) -> Result<Option<UserAnswer>> {
        let step = self.permission_wait.as_mut().map(|wait| wait.poll(clock::now()));
        let Some(WaitStep::Exit(reply)) = step else { return Ok(None) };
        self.permission_wait = None;
        let Some(reply) = reply else { return Ok(None) };
        session.ago = chrono::TimeDelta::zero();
        let answer =
            if session.apply_hook_output(&self.call, &reply)? { UserAnswer::Yes } else { UserAnswer::No };
        let batch = session.hook_payload("PostToolBatch", json!({"tool_calls": [self.fields]}));
        respond(&self.paths, &batch.to_string(), &Caller::default())
            .map_or(Ok(()), |printed| session.record_hook_context(&printed))?;
        Ok(Some(answer))
    }
}

/// Removes and returns the messages in a session's mailbox.
pub fn collect(mailboxes: &Path, session: &str) -> Result<Vec<String>> {
    let path = mailboxes.join(session);
    let text = fs::read_to_string(&path).unwrap_or_default();
    if text.ends_with('\n') {
        fs::remove_file(path)?;
    }
    Ok(text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}
