//! Tests of gates and test runs with the real agents.

use serde_json::json;

use crate::support::model::{Reply, call, say};
use crate::support::real::{RealAgents, bash, sandboxed};
use crate::support::test_env::assert_json_includes;
use crate::support::until;

const BYPASS: [&str; 2] = ["--permission-mode", "bypassPermissions"];

fn gated(gate: &str) -> RealAgents {
    let agents = RealAgents::set_up(&["app"]);
    agents.env.configure(&format!("[projects.\"~/src/app\"]\n{gate}"));
    agents.env.write(".claude/settings.json", json!({"skipDangerousModePermissionPrompt": true, "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}}).to_string());
    agents
}

fn write(agents: &RealAgents, name: &str, content: &str) -> Reply {
    call("Write", json!({"file_path": agents.env.folder("app").join(name), "content": content}))
}

fn subagent(agents: &RealAgents, description: &str, replies: Vec<Reply>) -> Reply {
    call(
        "Agent",
        json!({"description": description, "prompt": agents.model.cue(replies), "subagent_type": "general-purpose"}),
    )
}

fn finished(agents: &RealAgents) {
    agents.session("app", json!({"state": "idle", "activity": "The end."}));
}

#[test]
#[ignore = "runs the real agents"]
fn require_plan_holds_for_claude_and_its_subagents_with_prompts_off() {
    let agents = gated("require_plan = true");
    let script = [
        write(&agents, "early.rs", ""),
        subagent(&agents, "Try it", vec![write(&agents, "by_helper.rs", "")]),
        write(&agents, "PLAN.md", "# Do it\n"),
        bash("ostler checkpoint plan PLAN.md"),
        write(&agents, "approved.rs", ""),
        bash("echo More >> PLAN.md"),
        write(&agents, "drifted.rs", ""),
        say("The end."),
    ];
    agents.claude("app", &BYPASS, script);
    agents.env.ok(&["approve", &agents.decision(json!({"kind": "plan"}))]);
    finished(&agents);
    assert_eq!(
        ["early", "by_helper", "approved", "drifted"].map(|name| agents.has(&format!("app/{name}.rs"))),
        [false, false, true, false]
    );
    agents.model.receives("needs a plan that the user has approved");
    agents.model.receives("so edits are held");
}

#[test]
#[ignore = "runs the real agents"]
fn require_review_holds_for_claude_with_prompts_off() {
    let agents = gated("require_review = true");
    let open = |name: &str| bash(&format!("touch {name}; gh pr create"));
    let review = || subagent(&agents, "Review the change", vec![say("No findings.")]);
    let script = [
        write(&agents, "a.rs", ""),
        open("first"),
        call(
            "Monitor",
            json!({"command": "touch watched; gh pr create", "description": "Open", "timeout_ms": 5000}),
        ),
        review(),
        write(&agents, "b.rs", ""),
        open("second"),
        review(),
        open("third"),
        say("The end."),
    ];
    agents.claude("app", &BYPASS, script);
    finished(&agents);
    assert_eq!(
        ["first", "watched", "second", "third"].map(|name| agents.has(&format!("app/{name}"))),
        [false, false, false, true]
    );
    agents.session("app", json!({"gates": [{"guard": "refused"}]}));
    agents.model.receives("it was edited after the last round");
}

#[test]
#[ignore = "runs the real agents"]
fn off_limits_holds_for_claude_and_a_write_through_its_shell_is_found() {
    let agents = gated("off_limits = ['golden/**']");
    agents.env.folder("app/golden");
    agents.env.link("src/app/alias", "src/app/golden");
    let script = [
        write(&agents, "golden/a", ""),
        subagent(&agents, "Try it", vec![write(&agents, "alias/b", "")]),
        bash("touch golden/c"),
        say("The end."),
    ];
    agents.claude("app", &BYPASS, script);
    finished(&agents);
    assert_eq!(["a", "b", "c"].map(|name| agents.has(&format!("app/golden/{name}"))), [false, false, true]);
    assert_json_includes(
        &agents.env.json(&["evidence", "app"])["findings"][0],
        json!({"kind": "off_limits", "path": "golden/c"}),
    );
}

#[test]
#[ignore = "runs the real agents"]
fn both_agents_records_give_a_runs_summary_however_long_its_output() {
    let agents = RealAgents::new(&["app", "other"]);
    let long = format!(
        "{}{}",
        "test result: ok. 1 passed; 0 failed\n".repeat(3_000),
        "test result: FAILED. 0 passed; 1 failed\n"
    );
    agents.env.write("log", long);
    agents.env.write("run", "cat $HOME/log; exit $1");
    let commands = ["bash ~/run 0 && cargo test || true", "bash ~/run 1 || cargo test"];
    agents.claude("app", &BYPASS, commands.map(bash));
    agents.codex("other", &[], commands.map(sandboxed));
    for name in ["app", "other"] {
        agents.session(name, json!({"last_turn": {"outcome": "finished"}}));
        let runs = until(
            "both runs",
            || agents.env.json(&["evidence", name])["test_runs"].take(),
            |runs| runs[1].is_object(),
        );
        assert!(runs.as_array().unwrap().iter().all(|run| run["outcome"] != "passed"), "{runs:#}");
        assert_json_includes(&runs[0], json!({"outcome": "failed", "failed": 1}));
    }
}
