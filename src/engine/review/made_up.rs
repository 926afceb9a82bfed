//! The demo's reviewer, which runs no agent.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::material::Material;
use super::round::Output;
use crate::agents::ReviewerReply;
use crate::domain::identity::SessionKey;
use crate::system::files;

/// The file beside the session's mailbox lists faults. Each is reported for as long as its `code` is in its file.
pub fn review(mailboxes: &Path, session: &SessionKey, material: &Material) -> Output {
    let seconds =
        files::read_text(&mailboxes.join("reviewer.seconds")).ok().and_then(|text| text.parse().ok());
    std::thread::sleep(Duration::from_secs(seconds.unwrap_or(0)));
    let listed = files::read_text(&mailboxes.join(&session.id).with_extension("faults")).unwrap_or_default();
    let finding = |fault: Value| {
        let text = files::read_text(&material.tree.as_ref()?.root.join(fault["path"].as_str()?)).ok()?;
        let code = fault["code"].as_str().filter(|code| material.text.contains(code))?;
        // The prompt has the text of a finding that the user overruled.
        (!material.prompt.contains(fault["text"].as_str()?)).then_some(())?;
        let line = text.lines().position(|line| line.contains(code))? + 1;
        Some(json!({"path": fault["path"], "line": line, "text": fault["text"]}))
    };
    let findings: Vec<Value> =
        listed.lines().filter_map(|line| finding(serde_json::from_str(line).ok()?)).collect();
    let verdict = if findings.is_empty() { "clean" } else { "findings" };
    let text = json!({"verdict": verdict, "findings": findings}).to_string();
    Output { reply: ReviewerReply { text, tokens: material.prompt.len() as u64 / 4 }, ..Output::default() }
}
