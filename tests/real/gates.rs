use serde_json::json;

use crate::support::model::{Reply, call, say};
use crate::support::real::{Stable, bash, sandboxed};
use crate::support::until;
use crate::support::world::assert_fits;

const BYPASS: [&str; 2] = ["--permission-mode", "bypassPermissions"];

fn gated(gate: &str) -> Stable {
    let stable = Stable::set_up(&["app"]);
    stable.world.configure(&format!("[projects.\"~/src/app\"]\n{gate}"));
    stable.world.write(".claude/settings.json", json!({"skipDangerousModePermissionPrompt": true, "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}}).to_string());
    stable
}

fn write(stable: &Stable, name: &str, content: &str) -> Reply {
    call("Write", json!({"file_path": stable.world.folder("app").join(name), "content": content}))
}

fn subagent(stable: &Stable, description: &str, replies: Vec<Reply>) -> Reply {
    call(
        "Agent",
        json!({"description": description, "prompt": stable.model.cue(replies), "subagent_type": "general-purpose"}),
    )
}

fn finished(stable: &Stable) {
    stable.session("app", json!({"state": "idle", "activity": "The end."}));
}

#[test]
#[ignore = "runs the real agents"]
fn require_plan_holds_for_claude_and_its_subagents_with_prompts_off() {
    let stable = gated("require_plan = true");
    let script = [
        write(&stable, "early.rs", ""),
        subagent(&stable, "Try it", vec![write(&stable, "by_helper.rs", "")]),
        write(&stable, "PLAN.md", "# Do it\n"),
        bash("ostler checkpoint plan PLAN.md"),
        write(&stable, "approved.rs", ""),
        bash("echo More >> PLAN.md"),
        write(&stable, "drifted.rs", ""),
        say("The end."),
    ];
    stable.claude("app", &BYPASS, script);
    stable.world.ok(&["approve", &stable.decision(json!({"kind": "plan"}))]);
    finished(&stable);
    assert_eq!(
        ["early", "by_helper", "approved", "drifted"].map(|name| stable.has(&format!("app/{name}.rs"))),
        [false, false, true, false]
    );
    stable.model.receives("needs a plan that the user has approved");
    stable.model.receives("so edits are held");
}

#[test]
#[ignore = "runs the real agents"]
fn require_review_holds_for_claude_with_prompts_off() {
    let stable = gated("require_review = true");
    let open = |name: &str| bash(&format!("touch {name}; gh pr create"));
    let review = || subagent(&stable, "Review the change", vec![say("No findings.")]);
    let script = [
        write(&stable, "a.rs", ""),
        open("first"),
        call(
            "Monitor",
            json!({"command": "touch watched; gh pr create", "description": "Open", "timeout_ms": 5000}),
        ),
        review(),
        write(&stable, "b.rs", ""),
        open("second"),
        review(),
        open("third"),
        say("The end."),
    ];
    stable.claude("app", &BYPASS, script);
    finished(&stable);
    assert_eq!(
        ["first", "watched", "second", "third"].map(|name| stable.has(&format!("app/{name}"))),
        [false, false, false, true]
    );
    stable.session("app", json!({"gates": [{"guard": "refused"}]}));
    stable.model.receives("it was edited after the last round");
}

#[test]
#[ignore = "runs the real agents"]
fn off_limits_holds_for_claude_and_a_write_through_its_shell_is_found() {
    let stable = gated("off_limits = ['golden/**']");
    stable.world.folder("app/golden");
    stable.world.link("src/app/alias", "src/app/golden");
    let script = [
        write(&stable, "golden/a", ""),
        subagent(&stable, "Try it", vec![write(&stable, "alias/b", "")]),
        bash("touch golden/c"),
        say("The end."),
    ];
    stable.claude("app", &BYPASS, script);
    finished(&stable);
    assert_eq!(["a", "b", "c"].map(|name| stable.has(&format!("app/golden/{name}"))), [false, false, true]);
    assert_fits(
        &stable.world.json(&["evidence", "app"])["findings"][0],
        json!({"kind": "off_limits", "path": "golden/c"}),
    );
}

#[test]
#[ignore = "runs the real agents"]
fn both_agents_records_give_a_runs_summary_however_long_its_output() {
    let stable = Stable::new(&["app", "other"]);
    let long = format!(
        "{}{}",
        "test result: ok. 1 passed; 0 failed\n".repeat(3_000),
        "test result: FAILED. 0 passed; 1 failed\n"
    );
    stable.world.write("log", long);
    stable.world.write("run", "cat $HOME/log; exit $1");
    let commands = ["bash ~/run 0 && cargo test || true", "bash ~/run 1 || cargo test"];
    stable.claude("app", &BYPASS, commands.map(bash));
    stable.codex("other", &[], commands.map(sandboxed));
    for name in ["app", "other"] {
        stable.session(name, json!({"last_turn": {"outcome": "finished"}}));
        let runs = until(
            "both runs",
            || stable.world.json(&["evidence", name])["test_runs"].take(),
            |runs| runs[1].is_object(),
        );
        assert!(runs.as_array().unwrap().iter().all(|run| run["outcome"] != "passed"), "{runs:#}");
        assert_fits(&runs[0], json!({"outcome": "failed", "failed": 1}));
    }
}
