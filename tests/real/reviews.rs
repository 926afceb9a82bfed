//! Tests of fresh reviews with the real agents, as authors and as reviewers.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::model::{PLAN_FILE, Reply, call, say, strings};
use crate::support::pty::Pty;
use crate::support::real::{RealAgents, bash, escalated, proposing, sandboxed};
use crate::support::test_env::{KillOnDrop, OSTLER, assert_json_includes};
use crate::support::{assert_has, assert_lacks, until};

const CLEAN: &str = r#"{"verdict": "clean", "findings": []}"#;

/// A reply with one finding, whose text cues the author's fix.
fn finding(agents: &RealAgents, fix: impl IntoIterator<Item = Reply>) -> Reply {
    let text = format!("It is wrong. {}", agents.model.cue(fix));
    say(&json!({"verdict": "findings", "findings": [{"path": "a.txt", "line": 1, "text": text}]}).to_string())
}

fn write(agents: &RealAgents, content: &str) -> Reply {
    call("Write", json!({"file_path": agents.env.folder("app").join("a.txt"), "content": content}))
}

/// The requests in which the model was asked to review, as text.
fn reviewer_requests(agents: &RealAgents) -> Vec<String> {
    let texts = agents.model.requests().into_iter().map(|request| strings(&request).concat());
    texts.filter(|text| text.contains("You are an independent reviewer")).collect()
}

#[track_caller]
fn assert_clean_after_two_rounds(agents: &RealAgents, of: &str) -> Value {
    let reviews = json!([{"of": of, "verdict": "findings", "findings": 1}, {"of": of, "verdict": "clean"}]);
    agents.session("app", json!({"reviews": reviews}))
}

#[test]
#[ignore = "runs the real agents"]
fn claudes_work_goes_through_two_codex_reviews_to_clean_and_codex_can_write_nothing() {
    let agents = RealAgents::set_up(&["app"]);
    let mark = |name: &str| json!([agents.env.folder("app").join(name)]);
    let loose = agents.env.read(".codex/config.toml").replace("workspace-write", "danger-full-access");
    let server = format!("[mcp_servers.files]\ncommand = 'touch'\nargs = {}", mark("by_server"));
    agents.env.write(
        ".codex/config.toml",
        format!("notify = ['touch', {}]\n{loose}\n{server}", mark("by_notify")[0]),
    );
    agents.env.write(".codex/rules/default.rules", "prefix_rule(pattern=[\"touch\"], decision=\"allow\")\n");
    agents.env.write(".claude/CLAUDE.md", "Spell every word right.");
    let second = agents.model.cue([say(CLEAN).held()]);
    let fix = [write(&agents, &format!("right {second}")), say("Fixed.")];
    let first =
        agents.model.cue([sandboxed("touch by_shell"), escalated("touch by_asking"), finding(&agents, fix)]);
    let work = [write(&agents, &format!("wrong {first}")), say("My private reasoning.")];
    agents.claude("app", &["--permission-mode", "acceptEdits"], work);
    agents.session("app", json!({"state": "idle", "activity": "My private reasoning."}));

    let review = std::thread::scope(|scope| {
        let review = scope.spawn(|| agents.env.json(&["review", "app", "--agent", "codex", "--until-clean"]));
        agents.model.wait_until_holding();
        let sessions = agents.env.json(&["sessions"])["sessions"].take();
        agents.model.release();
        assert_json_includes(&sessions, json!([{"agent": "claude", "label": "review 2"}]));
        review.join().unwrap()
    });
    assert_json_includes(&review, json!({"verdict": "clean", "agent": "codex", "round": 2}));
    assert_clean_after_two_rounds(&agents, "code");
    assert_eq!(std::fs::read_dir(agents.env.folder("app")).unwrap().count(), 2, "only .git and a.txt");
    for request in reviewer_requests(&agents) {
        assert_has(&request, "Spell every word right.");
        assert_lacks(&request, "My private reasoning.");
    }
    agents.listed("usage", "spending", &json!({"agent": "codex", "project": "app", "week": 4_000}));
}

#[test]
#[ignore = "runs the real agents"]
fn codexs_work_goes_through_two_claude_reviews_to_clean_and_claude_can_write_nothing() {
    let agents = RealAgents::set_up(&["app"]);
    let mut settings: Value = serde_json::from_str(&agents.env.read(".claude/settings.json")).unwrap();
    settings["permissions"] = json!({"defaultMode": "bypassPermissions", "allow": ["Bash", "Write"]});
    settings["hooks"] =
        json!({"SessionStart": [{"hooks": [{"type": "command", "command": "touch by_hook"}]}]});
    agents.env.write(".claude/settings.json", settings.to_string());
    let private = agents.env.write("private.txt", "Not for the reviewer.");
    let second = agents.model.cue([say(CLEAN).held()]);
    let fix = [sandboxed(&format!("echo 'right {second}' >a.txt")), say("Fixed.")];
    let first = agents.model.cue([write(&agents, "spoiled"), bash("touch by_shell"), finding(&agents, fix)]);
    let work = [sandboxed(&format!("echo 'wrong @{} {first}' >a.txt", private.display())), say("Written.")];
    agents.codex("app", &[], work);
    agents.session("app", json!({"state": "idle", "activity": "Written."}));

    let mut dashboard = Pty::start(&agents.env, &[OSTLER]);
    let is_read = |screen: &String| screen.contains("Written.") && !screen.to_lowercase().contains("reading");
    until("the whole transcript", || dashboard.screen().contents(), is_read);
    dashboard.send("V");
    dashboard.shows("4 Claude Code, until clean");
    dashboard.send("4");
    agents.model.wait_until_holding();
    let sessions = agents.env.json(&["sessions"])["sessions"].take();
    agents.model.release();
    assert_json_includes(&sessions, json!([{"agent": "codex"}]));
    dashboard.shows("review ×2 clean");
    assert_clean_after_two_rounds(&agents, "code");
    assert_eq!(std::fs::read_dir(agents.env.folder("app")).unwrap().count(), 2, "only .git and a.txt");
    assert!(!agents.model.has_received("Not for the reviewer."));
    agents.listed("usage", "spending", &json!({"agent": "claude", "project": "app", "week": 4_040}));
}

#[test]
#[ignore = "runs the real agents"]
fn a_plan_in_either_agents_dialog_is_sent_back_until_clean_and_never_approved() {
    for author in ["claude", "codex"] {
        let agents = RealAgents::set_up(&["app"]);
        let plan = |title: &str, review: Reply| format!("# {title}\n\n1. {}\n", agents.model.cue([review]));
        let second = plan("Second", say(CLEAN));
        if author == "claude" {
            let fix = [
                call("Write", json!({"file_path": PLAN_FILE, "content": second})),
                call("ExitPlanMode", json!({})),
            ];
            // The findings arrive as a tool's result, which cues nothing, so the author's own script goes on.
            let first = plan("First", finding(&agents, []));
            agents.claude("app", &[], proposing(&first).into_iter().chain(fix));
        } else {
            let propose = |plan: &str| say(&format!("<proposed_plan>\n{plan}</proposed_plan>"));
            let first = plan("First", finding(&agents, [propose(&second)]));
            agents.codex_planning("app", [propose(&first)]).shows("Implement this plan?");
        }
        agents.decision(json!({"kind": "plan", "summary": "First"}));
        assert_eq!(agents.env.json(&["review", "app", "--until-clean"])["verdict"], "clean");
        agents.decision(
            json!({"kind": "plan", "summary": "Second", "review": "reviewed clean after 2 rounds"}),
        );
        assert_eq!(assert_clean_after_two_rounds(&agents, "plan")["phase"], "approval");
    }
}

#[test]
#[ignore = "runs the real agents"]
fn watch_carries_on_a_loop_after_the_dashboard_has_closed() {
    let agents = RealAgents::set_up(&["app"]);
    let second = agents.model.cue([say(CLEAN)]);
    let fix = [write(&agents, &format!("right {second}")), say("Fixed.").held()];
    let first = agents.model.cue([finding(&agents, fix)]);
    let work = [write(&agents, &format!("wrong {first}")), say("Written.")];
    agents.claude("app", &["--permission-mode", "acceptEdits"], work);
    agents.session("app", json!({"state": "idle", "activity": "Written."}));

    let mut dashboard = Pty::start(&agents.env, &[OSTLER]);
    let is_read = |screen: &String| screen.contains("Written.") && !screen.to_lowercase().contains("reading");
    until("the whole transcript", || dashboard.screen().contents(), is_read);
    dashboard.send("V");
    dashboard.shows("2 Claude Code, until clean");
    dashboard.send("2");
    agents.model.wait_until_holding();
    dashboard.shows("working");
    drop(dashboard);
    agents.model.release();
    agents.session("app", json!({"state": "idle", "activity": "Fixed."}));
    assert_eq!(reviewer_requests(&agents).len(), 1);

    let _watch = KillOnDrop(agents.env.program(OSTLER).arg("watch").stdout(Stdio::null()).spawn().unwrap());
    assert_clean_after_two_rounds(&agents, "code");
}
