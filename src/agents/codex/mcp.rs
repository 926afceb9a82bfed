//! Elicitations: Codex's request to allow an MCP tool, and an MCP server's own request to the user.

use serde_json::{Value, json};

use crate::agents::json::Object;
use crate::agents::mcp_form;
use crate::domain::identity::digest;
use crate::domain::inbox::answer::{Answer, Scope};
use crate::domain::inbox::request::{Act, McpForm, Permission, Request};

pub const METHOD: &str = "mcpServer/elicitation/request";
const BOOKKEEPING: [&str; 8] = [
    "threadId",
    "turnId",
    "environmentId",
    "serverName",
    "mode",
    "requestedSchema",
    "elicitationId",
    "_meta",
];
/// The fields of `_meta` that only control Codex's dialog, or repeat what is already shown.
const DIALOG_FIELDS: [&str; 5] =
    ["codex_approval_kind", "persist", "tool_name", "tool_params", "tool_params_display"];

/// An elicitation has no item, so its key is its JSON-RPC id. The digest tells it from another daemon's.
pub fn reference(message: &Object<'_>) -> String {
    format!("mcp/{}/{}", message.get("id").raw(), &digest(message.get("params").raw())[..12])
}

fn form(params: &Object<'_>) -> McpForm {
    let schema = params.get("requestedSchema");
    let mut form = mcp_form::describe(&params.str("serverName"), params, &schema.object());
    // Codex has modes of its own, such as a proof from the user's device, which a plain yes cannot satisfy.
    if params.str("mode") != "form" && form.takes_yes_or_no() {
        let texts = ["title", "description", "message"].into_iter().filter_map(|key| params.string(key));
        form.message = texts.collect::<Vec<_>>().join("\n");
        form.fields.push((params.str("mode").into_owned(), schema.raw().to_owned()));
    }
    form
}

fn can_persist(params: &Object<'_>) -> bool {
    let offered = params.object("_meta").get("persist");
    offered.items().chain([offered]).any(|scope| scope.text().is_some_and(|scope| scope == "session"))
}

pub fn request(params: &Object<'_>) -> Request {
    let (form, meta) = (form(params), params.object("_meta"));
    if !form.takes_yes_or_no() || !meta.get("codex_approval_kind").exists() {
        return Request::McpForm(form);
    }
    let tool = meta.string("tool_name").map(|tool| format!("__{tool}")).unwrap_or_default();
    let arguments = meta.get("tool_params");
    // `others` would leave out a null argument, which can have a meaning.
    let mut details: Vec<_> = arguments
        .object()
        .entries()
        .map(|(name, value)| (name.into_owned(), value.text().unwrap_or(value.raw().into()).into_owned()))
        .collect();
    if arguments.exists() && !arguments.raw().starts_with('{') {
        details.push(("arguments".to_owned(), arguments.raw().to_owned()));
    }
    details.extend(params.others(&BOOKKEEPING).into_iter().chain(meta.others(&DIALOG_FIELDS)));
    let always =
        can_persist(params).then(|| "allow this tool with any arguments, for this session".to_owned());
    Request::Permission(Permission {
        act: Act::Use(format!("mcp__{}{tool}", form.server)),
        details,
        always: always.into_iter().collect(),
    })
}

pub fn result(params: &Object<'_>, answer: &Answer) -> Option<Value> {
    match answer {
        _ if !form(params).takes_yes_or_no() => None,
        Answer::Yes { scope: Scope::Always, .. } => can_persist(params)
            .then(|| json!({"action": "accept", "content": {}, "_meta": {"persist": "session"}})),
        Answer::Yes { .. } => Some(json!({"action": "accept", "content": {}})),
        Answer::No { .. } => Some(json!({"action": "decline"})),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_form_with_no_fields_can_be_accepted() {
        let approval = json!({"codex_approval_kind": "mcp_tool_call"});
        let cases = [
            (json!({"mode": "form", "message": "Go?", "requestedSchema": {"properties": {}}}), true),
            (
                json!({"mode": "form", "message": "Go?", "requestedSchema": {"properties": {"a": {}}}, "_meta": approval}),
                false,
            ),
            (json!({"mode": "url", "message": "Go?", "url": "https://example.com"}), false),
            (json!({"mode": "openai/form", "message": "Go?", "requestedSchema": true}), false),
            (json!({"mode": "openai/userVerification", "title": "Go?", "challenge": "c"}), false),
        ];
        for (params, takes_yes) in cases {
            let text = params.to_string();
            let (params, yes) = (Object::of(&text), Answer::Yes { scope: Scope::Once, note: None });
            let Request::McpForm(form) = request(&params) else { panic!("{text}") };
            let found = (&*form.message, form.takes_yes_or_no(), result(&params, &yes).is_some());
            assert_eq!(found, ("Go?", takes_yes, takes_yes), "{text}");
        }
    }
}
