//! Describes an MCP server's form, whose schema the protocol defines for every agent.

use itertools::Itertools;

use super::json::{Json, Object};
use crate::domain::inbox::request::McpForm;

/// `request` has the form's `message`, and its `url` if it opens a page. Each agent names the rest in its own way.
pub fn describe(server: &str, request: &Object<'_>, schema: &Object<'_>) -> McpForm {
    let required: Vec<String> = schema.get("required").items().filter_map(Json::string).collect();
    let field = |name: &str, field: Object<'_>| {
        let words = ["title", "description", "type"];
        let parts = (words.into_iter().filter_map(|key| field.string(key)))
            .chain(required.iter().any(|one| one == name).then(|| "required".to_owned()))
            .chain(field.others(&words).into_iter().map(|(key, value)| format!("{key}: {value}")));
        (name.to_owned(), parts.collect_vec().join(" · "))
    };
    let texts = [request.string("message"), schema.string("title"), schema.string("description")];
    McpForm {
        server: server.to_owned(),
        message: texts.into_iter().flatten().join("\n"),
        fields: schema.object("properties").entries().map(|(name, own)| field(&name, own.object())).collect(),
        url: request.string("url"),
    }
}
