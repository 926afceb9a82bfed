//! Parses the forms that MCP servers show through Claude Code, and formats the `Elicitation` hook's replies.

use itertools::Itertools;
use serde_json::json;

use crate::agents::json::{Json, Object};
use crate::domain::inbox::answer::Answer;
use crate::domain::inbox::request::McpForm;

pub fn in_payload(payload: &Object<'_>) -> McpForm {
    let schema = payload.object("requested_schema");
    let required: Vec<String> = schema.get("required").items().filter_map(Json::string).collect();
    let field = |name: &str, field: Object<'_>| {
        let words = ["title", "description", "type"];
        let parts = (words.into_iter().filter_map(|key| field.string(key)))
            .chain(required.iter().any(|one| one == name).then(|| "required".to_owned()))
            .chain(field.others(&words).into_iter().map(|(key, value)| format!("{key}: {value}")));
        (name.to_owned(), parts.collect_vec().join(" · "))
    };
    let texts = [payload.string("message"), schema.string("title"), schema.string("description")];
    McpForm {
        server: payload.str("mcp_server_name").into_owned(),
        message: texts.into_iter().flatten().join("\n"),
        fields: schema.object("properties").entries().map(|(name, own)| field(&name, own.object())).collect(),
        url: payload.string("url"),
    }
}

pub fn reply(answer: &Answer) -> Option<String> {
    let output = match answer {
        Answer::Yes { .. } => json!({"hookEventName": "Elicitation", "action": "accept", "content": {}}),
        Answer::No { .. } => json!({"hookEventName": "Elicitation", "action": "decline"}),
        Answer::Choices(_) | Answer::Reply(_) => return None,
    };
    Some(json!({"hookSpecificOutput": output}).to_string())
}
