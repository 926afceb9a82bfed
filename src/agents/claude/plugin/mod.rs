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

pub fn upgraded(folder: &Path) -> Option<(PathBuf, String)> {
    let hooks = files::read_text(&folder.join(HOOKS)).ok()?;
    let earlier = EARLIER_GATED_TOOLS.into_iter().find(|earlier| hooks.contains(earlier))?;
    Some((folder.join(HOOKS), hooks.replace(earlier, GATED_TOOLS)))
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
    }});
    let manifest =
        json!({"name": "ostler", "description": "Lets you answer this session's requests from ostler"});
    let document = |value: Value| format!("{value:#}\n");
    vec![(".claude-plugin/plugin.json", document(manifest)), (HOOKS, document(hooks))]
}
