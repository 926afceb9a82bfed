//! Tests of the test status with the real agents.

use serde_json::json;

use crate::support::model::{call, say};
use crate::support::real::{RealAgents, bash};

/// Creates the agents, with a script that prints a passing result in both `app/lib` and the repository `other`.
fn with_tests() -> RealAgents {
    let agents = RealAgents::new(&["app", "other"]);
    agents.env.write(".claude/settings.json", json!({"skipDangerousModePermissionPrompt": true}).to_string());
    for folder in ["app/lib", "other"] {
        agents.env.write(format!("src/{folder}/check.sh"), "echo '3 passed in 0.01s'\n");
    }
    agents
}

#[test]
#[ignore = "runs the real agents"]
fn claude_is_green_after_a_cd_until_the_user_edits() {
    let agents = with_tests();
    let script = [bash("cd lib && sh check.sh"), say("All tests pass.")];
    agents.claude("app", &["--permission-mode", "bypassPermissions"], script);
    agents.session("app", json!({"activity": "All tests pass.", "tests": {"status": "passed", "passed": 3}}));
    agents.env.write("src/app/a.py", "");
    agents.session("app", json!({"activity": "All tests pass.", "tests": {"status": "stale"}}));
}

#[test]
#[ignore = "runs the real agents"]
fn codex_gets_no_green_from_another_workdir_after_an_edit() {
    let agents = with_tests();
    let exec = |command: &str, folder: &str| {
        let arguments = json!({"cmd": command, "workdir": agents.env.folder(folder)});
        call("exec", json!(format!("text(await tools.exec_command({arguments}))")))
    };
    let script = [
        exec("sh check.sh; sed -i s/3/4/ check.sh", "app/lib"),
        exec("sh check.sh", "other"),
        say("All tests pass."),
    ];
    agents.codex("app", &["--sandbox", "danger-full-access", "--ask-for-approval", "never"], script);
    let activity = "Says the tests pass, but files changed after they ran";
    agents.session("app", json!({"activity": activity, "tests": {"status": "stale"}}));
}
