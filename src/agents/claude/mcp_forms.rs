//! Parses the forms that MCP servers show through Claude Code, and formats the `Elicitation` hook's replies.

use serde_json::json;

use crate::agents::json::Object;
use crate::agents::mcp_form;
use crate::domain::inbox::answer::Answer;
use crate::domain::inbox::request::McpForm;

pub fn in_payload(payload: &Object<'_>) -> McpForm {
    mcp_form::describe(&payload.str("mcp_server_name"), payload, &payload.object("requested_schema"))
}

pub fn reply(answer: &Answer) -> Option<String> {
    let output = match answer {
        Answer::Yes { .. } => json!({"hookEventName": "Elicitation", "action": "accept", "content": {}}),
        Answer::No { .. } => json!({"hookEventName": "Elicitation", "action": "decline"}),
        Answer::Choices(_) | Answer::Reply(_) => return None,
    };
    Some(json!({"hookSpecificOutput": output}).to_string())
}
