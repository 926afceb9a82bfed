//! Tests of the test status with the real agents.

use serde_json::json;

use crate::support::model::{call, say};
use crate::support::real::{RealAgents, bash, sandboxed};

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

#[test]
#[ignore = "runs the real agents"]
fn codex_stays_green_through_sandboxed_commands_until_one_removes_a_file() {
    let agents = with_tests();
    agents.env.write("src/app/cases.json", "[]");
    let script = [sandboxed("sh lib/check.sh"), sandboxed("cat cases.json"), say("All tests pass.")];
    let pane = agents.codex("app", &[], script);
    agents.session("app", json!({"activity": "All tests pass.", "tests": {"status": "passed"}}));
    pane.enter(&agents.model.cue([sandboxed("ls"), say("They still pass.")]));
    agents.session("app", json!({"activity": "They still pass.", "tests": {"status": "passed"}}));
    pane.enter(&agents.model.cue([sandboxed("/bin/rm cases.json"), sandboxed("ls"), say("Removed.")]));
    agents.session("app", json!({"activity": "Removed.", "tests": {"status": "stale"}}));
}

/// A command that prints a passing result only once the test has made the file `go` in the home folder.
const WAITING: &str = "until test -e ~/go; do sleep 0.1; done; sh lib/check.sh";

#[test]
#[ignore = "runs the real agents"]
fn claude_is_green_once_its_background_run_ends() {
    let agents = with_tests();
    let launch = call("Bash", json!({"command": WAITING, "run_in_background": true}));
    agents.claude(
        "app",
        &["--permission-mode", "bypassPermissions"],
        [launch, say("Started."), say("Ended.")],
    );
    agents.model.receives("running in background");
    agents.env.write("go", "");
    agents.session("app", json!({"tests": {"status": "passed", "passed": 3}}));
}

#[test]
#[ignore = "runs the real agents"]
fn codex_is_green_once_a_command_that_outlasted_its_turn_ends() {
    let agents = with_tests();
    let arguments = json!({"cmd": WAITING, "yield_time_ms": 250});
    let script =
        [call("exec", json!(format!("text(await tools.exec_command({arguments}))"))), say("Started.")];
    agents.codex("app", &["--sandbox", "danger-full-access", "--ask-for-approval", "never"], script);
    agents.model.receives("chunk_id");
    agents.env.write("go", "");
    agents.session("app", json!({"tests": {"status": "passed", "passed": 3}}));
}
