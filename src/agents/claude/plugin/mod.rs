//! The plugin folder through which Claude Code runs our hook.

pub mod switches;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub const RELOAD: &str = "/reload-plugins";
/// A link here puts `ostler` on the PATH of the agent's commands.
pub const PROGRAM: &str = "bin/ostler";
/// The agent ends a hook after this many seconds, and a request may wait over a weekend.
const LONGEST_WAIT: u64 = 7 * 86_400;
const QUICK: u64 = 5;
/// For those that may have to wait for the transcript, or read it.
const SLOW: u64 = 30;

/// The file that lists the hooks.
pub const HOOKS: &str = "hooks/hooks.json";
/// The tools whose calls pass the gates.
const GATED_TOOLS: &str =
    "^(Bash|Monitor|PowerShell|Edit|MultiEdit|Write|NotebookEdit|mcp__.*__create_pull_request)$";
/// The same, as earlier versions wrote it.
const EARLIER_GATED_TOOLS: [&str; 1] =
    ["^(Bash|Edit|MultiEdit|Write|NotebookEdit|mcp__.*__create_pull_request)$"];

/// The new text of a [`HOOKS`] file that an earlier version wrote. Its paths, and any edits, are kept.
pub fn upgraded(hooks: &str) -> Option<String> {
    EARLIER_GATED_TOOLS
        .into_iter()
        .find(|earlier| hooks.contains(earlier))
        .map(|earlier| hooks.replace(earlier, GATED_TOOLS))
}

/// It loads from here with no change to `settings.json`.
pub fn folder(home: &Path) -> PathBuf {
    home.join("skills/ostler")
}

/// Each file's path within the folder, and its text. `words` are the hook's command line.
pub fn files(words: &[&str]) -> Vec<(&'static str, String)> {
    let run = |seconds: u64| json!([{"hooks": [{"type": "command", "command": words.first(), "args": words.get(1..), "timeout": seconds}]}]);
    let mut before_calls = run(SLOW);
    before_calls[0]["matcher"] = json!(GATED_TOOLS);
    let hooks = json!({"hooks": {
        "PreToolUse": before_calls,
        "PostToolBatch": run(SLOW),
        "SubagentStart": run(SLOW),
        "PermissionRequest": run(LONGEST_WAIT),
        "PostToolUse": run(QUICK),
        "PostToolUseFailure": run(QUICK),
        "SessionStart": run(SLOW),
    }});
    let manifest =
        json!({"name": "ostler", "description": "Lets you answer this session's requests from ostler"});
    let document = |value: Value| format!("{value:#}\n");
    vec![(".claude-plugin/plugin.json", document(manifest)), (HOOKS, document(hooks))]
}
