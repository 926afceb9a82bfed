//! The files of the plugin through which Claude Code runs ostler's hook.

pub mod switches;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::system::files;

pub const RELOAD: &str = "/reload-plugins";
/// The permission hook's timeout in seconds. It is long because a request may wait over a weekend.
const PERMISSION_TIMEOUT_SECS: u64 = 7 * 86_400;
const SHORT_TIMEOUT_SECS: u64 = 5;
/// The timeout in seconds for hooks that may have to wait for the transcript, or read it.
const LONG_TIMEOUT_SECS: u64 = 30;

/// The file that lists the hooks.
const HOOKS: &str = "hooks/hooks.json";
/// Matches the tools whose calls the gates check.
const GATED_TOOLS: &str =
    "^(Bash|Monitor|PowerShell|Edit|MultiEdit|Write|NotebookEdit|mcp__.*__create_pull_request)$";
/// The values of [`GATED_TOOLS`] in earlier versions of ostler.
const EARLIER_GATED_TOOLS: [&str; 1] =
    ["^(Bash|Edit|MultiEdit|Write|NotebookEdit|mcp__.*__create_pull_request)$"];

/// The events that earlier versions of ostler did not handle, each with an event whose handler it shares.
const ADDED_EVENTS: [(&str, &str); 3] =
    [("Elicitation", "PermissionRequest"), ("ElicitationResult", "PostToolUse"), ("Stop", "PostToolUse")];

pub fn upgraded(folder: &Path) -> Option<(PathBuf, String)> {
    let old = files::read_text(&folder.join(HOOKS)).ok()?;
    let text =
        EARLIER_GATED_TOOLS.iter().fold(old.clone(), |text, earlier| text.replace(earlier, GATED_TOOLS));
    let text = serde_json::from_str(&text).ok().and_then(with_added_events).map_or(text, document);
    (text != old).then(|| (folder.join(HOOKS), text))
}

/// `None` if the file has any of these events, because then the user has removed the others.
fn with_added_events(mut file: Value) -> Option<Value> {
    let hooks = file.get_mut("hooks")?.as_object_mut()?;
    ADDED_EVENTS.iter().all(|(event, _)| !hooks.contains_key(*event)).then_some(())?;
    for (event, like) in ADDED_EVENTS {
        hooks.extend(hooks.get(like).cloned().map(|handlers| (event.to_owned(), handlers)));
    }
    Some(file)
}

fn document(value: Value) -> String {
    format!("{value:#}\n")
}

pub fn files(words: &[&str]) -> Vec<(&'static str, String)> {
    let run = |seconds: u64| json!([{"hooks": [{"type": "command", "command": words.first(), "args": words.get(1..), "timeout": seconds}]}]);
    let mut before_calls = run(LONG_TIMEOUT_SECS);
    before_calls[0]["matcher"] = json!(GATED_TOOLS);
    let hooks = json!({"hooks": {
        "PreToolUse": before_calls,
        "PostToolBatch": run(LONG_TIMEOUT_SECS),
        "SubagentStart": run(LONG_TIMEOUT_SECS),
        "PermissionRequest": run(PERMISSION_TIMEOUT_SECS),
        "PostToolUse": run(SHORT_TIMEOUT_SECS),
        "PostToolUseFailure": run(SHORT_TIMEOUT_SECS),
        "SessionStart": run(LONG_TIMEOUT_SECS),
        "Elicitation": run(PERMISSION_TIMEOUT_SECS),
        "ElicitationResult": run(SHORT_TIMEOUT_SECS),
        "Stop": run(SHORT_TIMEOUT_SECS),
    }});
    let manifest =
        json!({"name": "ostler", "description": "Lets you answer this session's requests from ostler"});
    vec![(".claude-plugin/plugin.json", document(manifest)), (HOOKS, document(hooks))]
}
