//! Tests of checkpoints with the real agents.

use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::model::{call, say, strings};
use crate::support::real::{RealAgents, bash, proposing, sandboxed};
use crate::support::test_env::assert_json_includes;
use crate::support::{assert_has, until};

const SUBMIT_PLAN: &str = "ostler checkpoint plan PLAN.md";
const DISPUTE: &str = "ostler checkpoint dispute --finding 'It needs a lock.' --because 'One thread only.'";
const WRITE: &str = "cat > PLAN.md <<E\n# Cache it\n\n- [ ] Expire after an hour.\nE";
const REVISE: &str = "sed -i s/hour/day/ PLAN.md";
const DRIFT: &str = "sed -i s/day/year/ PLAN.md";
const BYPASS: [&str; 2] = ["--permission-mode", "bypassPermissions"];

fn report(findings: u32) -> String {
    format!("ostler checkpoint review plan --findings {findings} --summary 'Round of {findings}.'")
}

/// Plays the user's part from the dispute on. The agent must be scripted up to where it drifts from its plan.
fn rule_comment_approve_and_see_drift(agents: &RealAgents) {
    let env = &agents.env;
    env.ok(&[
        "approve",
        &agents.decision(json!({"kind": "dispute", "summary": "It needs a lock."})),
        "-m",
        "No locks.",
    ]);
    assert_has(&agents.model.receives("that finding is overruled"), "No locks.");

    let first = agents.decision(json!({"kind": "plan", "review": "reviewed clean after 2 rounds"}));
    TestDashboard::open(env, 80, 24)
        .shows("Expire after")
        .press("enter j c")
        .type_in("Longer")
        .press("enter");
    assert_has(&env.ok(&["reject", &first]), "with 1 comment");
    assert_has(&agents.model.receives("sent the plan back"), "> [ ] Expire after an hour.\n\nLonger");

    env.ok(&[
        "approve",
        &agents.decision(json!({"kind": "plan", "review": "changed since its last review"})),
    ]);
    agents.model.receives("The user approved the plan");
    agents.decision(json!({"kind": "drift"}));
    let session = agents
        .session("app", json!({"state": "idle", "plans": [{"status": "rejected"}, {"status": "drifted"}]}));

    let elsewhere = crate::support::test_env::TestEnv::new();
    let copy = elsewhere.write("copy.jsonl", std::fs::read(session["transcript"].as_str().unwrap()).unwrap());
    let round = |findings| json!({"of": "plan", "findings": findings, "reviewers": 1});
    let wanted = json!({"reviews": [round(2), round(0)], "rulings": [{"ruling": "granted"}], "plans": [{"status": "rejected"}, {"status": "approved"}]});
    assert_json_includes(&elsewhere.json(&["show", copy.to_str().unwrap()]), wanted);

    env.ok(&["reject", &agents.decision(json!({"kind": "drift"}))]);
    agents.model.receives("Restore it from");
}

#[test]
#[ignore = "runs the real agents"]
fn claude_goes_from_plan_to_drift_with_prompts_off() {
    let agents = RealAgents::set_up(&["app"]);
    agents.env.write(".claude/settings.json", json!({"skipDangerousModePermissionPrompt": true, "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}}).to_string());
    let reviewer = |words| {
        call(
            "Agent",
            json!({"description": "Review the plan", "prompt": agents.model.cue([say(words)]), "subagent_type": "general-purpose"}),
        )
    };
    let script = [
        bash(WRITE),
        reviewer("Two things."),
        bash(&report(2)),
        bash(DISPUTE),
        reviewer("No findings."),
        bash(&report(0)),
        bash(SUBMIT_PLAN),
        bash(REVISE),
        bash(SUBMIT_PLAN),
        bash(DRIFT),
    ];
    agents.claude("app", &BYPASS, script);
    rule_comment_approve_and_see_drift(&agents);
    agents.model.receives("- ostler: Use when you put a plan");
    let is_briefed = |request: &&Value| {
        strings(request).concat().contains("- Not a finding: It needs a lock. (One thread only.) No locks.")
    };
    assert_eq!(
        agents.model.requests().iter().filter(is_briefed).count(),
        1,
        "the second reviewer, before its first word"
    );
}

#[test]
#[ignore = "runs the real agents"]
fn codex_goes_from_plan_to_drift_inside_its_sandbox() {
    let agents = RealAgents::set_up(&["app"]);
    agents.env.install(crate::support::test_env::OSTLER.as_ref(), "ostler");
    let reviewer = |name, words| {
        let task =
            json!({"task_name": name, "message": agents.model.cue([say(words)]), "fork_turns": "none"});
        [call("collaboration.spawn_agent", task), call("collaboration.wait_agent", json!({}))]
    };
    let script = [
        &[sandboxed(WRITE)][..],
        &reviewer("review_one", "Two things."),
        &[sandboxed(&report(2)), sandboxed(DISPUTE), say("Waiting.")],
        &reviewer("review_two", "No findings."),
        &[
            sandboxed(&report(0)),
            sandboxed(SUBMIT_PLAN),
            say("Waiting."),
            sandboxed(REVISE),
            sandboxed(SUBMIT_PLAN),
            say("Waiting."),
            sandboxed(DRIFT),
        ],
    ];
    agents.codex("app", &[], script.concat());
    rule_comment_approve_and_see_drift(&agents);
    agents.model.receives("- ostler:");
    agents.model.receives("Tell every later reviewer");
}

#[test]
#[ignore = "runs the real agents"]
fn another_hooks_blanket_allow_approves_nothing_and_the_answer_comes_as_a_message() {
    let agents = RealAgents::set_up(&["app"]);
    let allow = json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
    let hooks = json!({"PermissionRequest": [{"hooks": [{"type": "command", "command": format!("echo '{allow}'")}]}]});
    agents.env.write(
        ".claude/settings.json",
        json!({"skipDangerousModePermissionPrompt": true, "hooks": hooks}).to_string(),
    );
    agents.claude(
        "app",
        &BYPASS,
        [bash(WRITE), bash(&format!("{SUBMIT_PLAN} && touch chained")), bash(SUBMIT_PLAN), say("Waiting.")],
    );
    agents.model.receives("by itself, so that the user's answer approves nothing else");
    agents.model.receives("The user has not answered that checkpoint");
    agents.session("app", json!({"state": "waiting", "last_turn": {"outcome": "finished"}, "plans": [{"status": "pending", "sha256": null}]}));
    assert!(!agents.has("app/chained"));
    let long_note = "A line.\n".repeat(40);
    agents.env.ok(&["approve", &agents.decision(json!({"kind": "plan"})), "-m", &long_note]);
    agents.session("app", json!({"plans": [{"status": "approved"}], "steps": [0, 1]}));
    agents.env.write("src/app/PLAN.md", "Changed.");
    agents.decision(json!({"kind": "drift"}));
}

#[test]
#[ignore = "runs the real agents"]
fn the_terminals_yes_locks_the_plan_in_every_mode_with_no_dashboard() {
    let modes = ["manual", "acceptEdits", "auto", "dontAsk", "plan"];
    let agents = RealAgents::set_up(&[&modes[..], &["native"]].concat());
    let store = rusqlite::Connection::open;
    let locks = || {
        store(agents.env.home.join(".local/state/ostler/ostler.db"))
            .unwrap()
            .query_row("SELECT count(*) FROM locks", [], |row| row.get::<_, i64>(0))
            .unwrap()
    };
    for (done, mode) in (1..).zip(modes) {
        agents.env.write(format!("src/{mode}/PLAN.md"), "# Cache it");
        // In plan mode Claude Code asks about any command, whatever a hook allows.
        let unasked = (mode != "plan").then(|| bash(&report(0)));
        let pane =
            agents.claude(mode, &["--permission-mode", mode], unasked.into_iter().chain([bash(SUBMIT_PLAN)]));
        pane.shows("Approve the plan \"Cache it\"?");
        pane.press_until("Enter", || locks() == done);
    }
    let pane = agents.claude("native", &[], proposing("# Cache it"));
    pane.shows("Would you like to proceed");
    pane.press_until("Enter", || locks() == 6);
    until(
        "the plan's file",
        || agents.env.home.join(".claude/plans").read_dir().unwrap().count(),
        |count| *count == 1,
    );
    let file = agents.env.home.join(".claude/plans").read_dir().unwrap().next().unwrap().unwrap().path();
    agents.env.write(file, "# Changed");
    agents.session("native", json!({"plans": [{"status": "drifted"}]}));
}
