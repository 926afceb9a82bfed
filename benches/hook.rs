//! The hook, which runs inside every agent.

use std::path::Path;

use serde_json::json;

use crate::dashboard::listing;
use crate::home::{Home, project};
use crate::{SECOND, compare, ostler, time};

pub fn run() {
    let mut home = Home::usual();
    let folder = home.path.join(project(0));
    let config = home.write(
        ".config/ostler/config.toml",
        &format!("[projects.{folder:?}]\nrequire_plan = true\noff_limits = ['tests/golden/**']"),
    );
    let plan = home.sessions[0].call("ExitPlanMode", json!({"plan": "# Go"})).unwrap();
    home.sessions[0].result(&plan, "Approved.", json!({"plan": "# Go"})).unwrap();
    listing(&home, &ostler()).rest(SECOND);
    let nothing = time(201, &mut home.command(Path::new("/bin/true")), "", "");
    for (measure, event, tool, input, wanted) in [
        ("a hook before a command, and true", "PreToolUse", "Bash", json!({"command": "cargo test"}), ""),
        ("a hook after a call, and true", "PostToolUse", "Bash", json!({"command": "cargo test"}), ""),
        (
            "a hook that checks two gates and allows, and true",
            "PreToolUse",
            "Edit",
            json!({"file_path": folder.join("src/a.rs")}),
            "",
        ),
        (
            "a hook that refuses, and true",
            "PreToolUse",
            "Edit",
            json!({"file_path": folder.join("tests/golden/a")}),
            "deny",
        ),
    ] {
        let payload = home.sessions[0]
            .hook_payload(event, json!({"tool_name": tool, "tool_input": input, "tool_use_id": "call"}));
        let mut command = home.command(&ostler());
        command
            .args(["hook", "--state"])
            .arg(home.path.join(".local/state/ostler"))
            .arg("--config")
            .arg(&config);
        compare(measure, "ms", [time(201, &mut command, &payload.to_string(), wanted), nothing]);
    }
}
