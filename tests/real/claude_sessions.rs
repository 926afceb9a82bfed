//! Tests of Claude Code's less common sessions: workflows, teams, MCP forms, editors and other models.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::model::{Reply, call, say};
use crate::support::real::{RealAgents, bash};
use crate::support::test_env::{KillOnDrop, OSTLER, assert_json_includes, signal};
use crate::support::{assert_has, assert_lacks, until};

const TEST: &str = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): self.fail()\n";
const RUN_TESTS: &str = "python3 -B -m unittest";

fn write(agents: &RealAgents, name: &str, content: &str) -> Reply {
    call("Write", json!({"file_path": agents.env.folder("app").join(name), "content": content}))
}

fn spawn(agents: &RealAgents, name: &str, task: &str, replies: impl IntoIterator<Item = Reply>) -> Reply {
    call("Agent", json!({"name": name, "description": task, "prompt": agents.model.cue(replies)}))
}

fn with_teams() -> RealAgents {
    let agents = RealAgents::set_up(&["app"]);
    agents.tmux.run(&["set-environment", "-g", "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1"]);
    agents
}

fn prompts(agents: &RealAgents) -> usize {
    let timeline = agents.env.json(&["show", "app"])["timeline"].take();
    timeline.as_array().unwrap().iter().filter(|entry| entry["kind"] == "prompt").count()
}

#[test]
#[ignore = "runs the real agents"]
fn a_workflows_agents_are_answered_and_their_edits_runs_and_reviews_are_seen() {
    let agents = RealAgents::set_up(&["app"]);
    agents.install_python();
    let worker = agents.model.cue([write(&agents, "test_a.py", TEST), bash(RUN_TESTS), say("Written.")]);
    let reviewer = agents.model.cue([say("No findings.")]);
    let script = format!(
        "export const meta = {{name: 'mend', description: 'Mend it'}}\n\
         await agent('{worker}', {{label: 'add a test'}})\nreturn await agent('{reviewer}', {{label: 'review:all'}})"
    );
    let replies = [call("Workflow", json!({"script": script})), say("It runs."), say("The end.")];
    agents.claude("app", &["--allowedTools=Workflow,Write"], replies);

    let request = agents.decision(json!({"summary": RUN_TESTS, "subagent": "add a test"}));
    agents.session("app", json!({"subagents": ["add a test"], "phase": "implementing"}));
    agents.env.ok(&["approve", &request]);
    let reviews = json!([{"of": "code", "verdict": "clean"}]);
    agents.session("app", json!({"state": "idle", "subagents": [], "reviews": reviews}));
    // Each agent of a workflow has its own transcript, which may be written after the workflow's end.
    crate::support::until_shown("1 failed", || agents.env.ok(&["evidence", "app"]));
}

#[test]
#[ignore = "runs the real agents"]
fn a_teammate_in_process_is_answered_and_reports_after_its_turn() {
    let agents = with_teams();
    let dashboard = agents.tmux.open(&agents.env.home, &[OSTLER]);
    dashboard.shows("No sessions");
    let critic = spawn(&agents, "critic", "Review the change", [bash("touch seen"), say("No findings.")]);
    let replies = [write(&agents, "a.py", ""), critic, say("Spawned.")];
    let pane = agents.claude("app", &["--allowedTools=Write", "--teammate-mode=in-process"], replies);

    let request = agents.decision(json!({"summary": "touch seen", "subagent": "Review the change"}));
    agents.session("app", json!({"reviews": [{"verdict": "running"}]}));
    agents.env.ok(&["approve", &request]);
    agents.session("app", json!({"state": "idle", "activity": "Done.", "reviews": [{"verdict": "clean"}]}));
    assert_eq!(prompts(&agents), 1);

    let more = agents.model.cue([write(&agents, "b.py", ""), say("Mended.").held()]);
    let message = json!({"to": "critic", "summary": "More", "message": more});
    pane.enter(&agents.model.cue([call("SendMessage", message), say("Sent.")]));
    agents.session("app", json!({"subagents": ["Review the change"], "phase": "implementing"}));
}

#[test]
#[ignore = "runs the real agents"]
fn a_teammate_in_a_pane_is_part_of_its_leads_row_and_works_under_its_plan() {
    let agents = with_teams();
    agents.env.configure("[projects.\"~/src/app\"]\nrequire_plan = true");
    let mate = spawn(&agents, "mate", "Add a test", [write(&agents, "test_a.py", TEST), say("Added.")]);
    let plan = [write(&agents, "PLAN.md", "# Test it\n"), bash("ostler checkpoint plan PLAN.md")];
    let replies = plan.into_iter().chain([mate, say("Spawned."), say("Shall I go on?")]);
    let pane = agents.claude("app", &["--allowedTools=Write", "--teammate-mode=tmux"], replies);
    agents.env.ok(&["approve", &agents.decision(json!({"kind": "plan"}))]);

    let request = json!({"summary": "create test_a.py", "subagent": "Add a test", "answerable": false});
    agents.listed("inbox", "decisions", &request);
    pane.press_until("Enter", || agents.has("app/test_a.py"));
    // An unregistered process is listed as waiting at a dialog once it is a few seconds old.
    let keys = ostler::system::files::entries(&agents.env.home.join(".claude/sessions"));
    for key in keys.iter().filter(|path| path.extension().is_some_and(|extension| extension == "key")) {
        std::fs::File::open(key).unwrap().set_modified(SystemTime::now() - Duration::from_secs(10)).unwrap();
    }
    assert_eq!(agents.env.json(&["sessions"])["sessions"].as_array().unwrap().len(), 1);
    agents.decision(json!({"kind": "turn", "summary": "Shall I go on?"}));
    agents.session("app", json!({"state": "idle", "phase": "implementing", "subagents": []}));
    assert_eq!(agents.env.json(&["history"])["sessions"], json!([]));
    assert_eq!(prompts(&agents), 1);
}

#[test]
#[ignore = "runs the real agents"]
fn an_mcp_form_is_shown_whole_and_answered_if_it_has_no_fields() {
    let agents = RealAgents::set_up(&["app"]);
    agents.install_python();
    let server = agents.env.write("form_server.py", include_str!("../support/form_server.py"));
    let config = json!({"mcpServers": {"forms": {"command": "python3", "args": [server]}}});
    let dashboard = agents.tmux.open(&agents.env.home, &[OSTLER]);
    dashboard.shows("No sessions");
    let ask = |message: &str, fields: Value| {
        let schema = json!({"type": "object", "properties": fields});
        call("mcp__forms__ask", json!({"message": message, "requestedSchema": schema}))
    };
    let zone = json!({"zone": {"type": "string", "enum": ["north", "south"]}});
    let replies = [ask("Go live?", json!({})), ask("Wipe it?", json!({})), ask("Which zone?", zone)];
    let flags = [&*format!("--mcp-config={config}"), "--allowedTools=mcp__forms__ask"];
    let pane = agents.claude("app", &flags, replies);

    agents.env.ok(&["approve", &agents.decision(json!({"kind": "mcp_form", "summary": "forms: Go live?"}))]);
    agents.model.receives("The form ended with accept.");
    agents.env.ok(&["reject", &agents.decision(json!({"summary": "forms: Wipe it?"}))]);
    agents.model.receives("The form ended with decline.");

    pane.shows("Which zone?");
    agents.listed("inbox", "decisions", &json!({"summary": "forms: Which zone?", "answerable": false}));
    assert_lacks(&dashboard.shows("north"), "permission");
    pane.press_until("Escape", || agents.model.has_received("The form ended with cancel."));
    let folder = ostler::store::Folder(agents.env.config().engine.state);
    let session = agents.session("app", json!({"state": "idle"}));
    assert_eq!(folder.forms(&format!("claude/{}", session["id"].as_str().unwrap())).count(), 0);
}

#[test]
#[ignore = "runs the real agents"]
fn the_guessed_window_is_the_one_that_claude_tells_the_hook_in_subfolders_and_worktrees_too() {
    let agents = RealAgents::set_up(&["app"]);
    let (env, root) = (&agents.env, agents.env.folder("app"));
    env.git(&root, &["worktree", "add", "-q", "../tree"]);
    env.write(
        "src/app/.claude/settings.local.json",
        r#"{"env": {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "500000"}}"#,
    );
    for (folder, model, window) in [
        ("app", "claude-opus-4-8", 1_000_000),
        ("app", "us.anthropic.claude-opus-4-7", 1_000_000),
        ("app", "claude-haiku-4-5@20251001", 200_000),
        ("app/sub", "other-1", 500_000),
        ("tree", "other-2", 500_000),
    ] {
        let cue = agents.model.cue([say("Read.").using(100_000)]);
        let pane = agents.tmux.open(&env.folder(folder), &["claude", "--model", model, &cue]);
        let context = json!({"used": 100_000, "window": window, "window_known": true});
        let told = agents.session("app", json!({"model": model, "state": "idle", "context": context}));
        let session = format!("claude/{}", told["id"].as_str().unwrap());
        let file = ostler::store::Folder(env.config().engine.state).window(&session);
        let kept = until("the hook's file", || ostler::hook::context_window::read(&file), Option::is_some);
        assert_eq!(kept.unwrap().tokens, window);
        std::fs::remove_file(file).unwrap();
        agents.session("app", json!({"model": model, "context": {"window": window}}));
        signal(pane.pid, Signal::KILL);
    }
}

#[test]
#[ignore = "runs the real agents"]
fn an_editors_requests_are_answered_and_its_hooks_own_run_is_headless() {
    let agents = RealAgents::set_up(&["app", "judge"]);
    let (env, judging) = (&agents.env, agents.model.cue([say("Fine.").held()]));
    let command = format!("cd ../judge && claude -p '{judging}' </dev/null >/dev/null");
    let hooks =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command, "async": true}]}]}});
    env.write("src/app/.claude/settings.json", hooks.to_string());
    let mut command = env.program("claude");
    command
        .args(["--output-format=stream-json", "--verbose", "--input-format=stream-json"])
        .args(["--permission-prompt-tool", "stdio", "--permission-mode", "manual"])
        .env("CLAUDE_CODE_ENTRYPOINT", "claude-vscode")
        .current_dir(env.folder("app"));
    let mut editor = KillOnDrop(command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
    let cue = agents.model.cue([bash("touch made"), say("Shall I go on?")]);
    let prompt = json!({"type": "user", "message": {"role": "user", "content": cue}});
    writeln!(editor.0.stdin.as_mut().unwrap(), "{prompt}").unwrap();

    env.ok(&["approve", &agents.decision(json!({"summary": "touch made"}))]);
    let turn =
        agents.listed("inbox", "decisions", &json!({"summary": "Shall I go on?", "answerable": false}));
    assert_has(turn["why_not"].as_str().unwrap(), "editor or desktop app");
    assert!(agents.has("app/made"));

    agents.model.wait_until_holding();
    let judge = agents.session("judge", json!({"process": {"host": "headless"}}));
    assert_eq!(env.ok(&["sessions"]).matches("headless").count(), 1);
    let pid = judge["process"]["pid"].as_u64().unwrap() as u32;
    signal(pid, Signal::KILL);
}

#[test]
#[ignore = "runs the real agents"]
fn a_wakeup_is_not_a_finish_and_a_nested_terminal_is_known_beforehand() {
    let agents = RealAgents::new(&["app"]);
    agents.env.install(&ostler::system::run::find("script").expect("this test needs script"), "script");
    let wakeup = json!({"delaySeconds": 600, "reason": "CI runs", "prompt": "Look at CI"});
    let cue = agents.model.cue([call("ScheduleWakeup", wakeup), say("Later.")]);
    let command = format!("exec claude --permission-mode bypassPermissions '{cue}'");
    let pane = agents.tmux.open(&agents.env.folder("app"), &["script", "-qc", &command, "/dev/null"]);
    let session = agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
    assert_has(session["activity"].as_str().unwrap(), "wakes at ");
    assert_eq!(agents.env.json(&["inbox"])["decisions"], json!([]));

    pane.enter(&agents.model.cue([call("ScheduleWakeup", json!({"stop": true})), say("Over.")]));
    let turn = agents.listed("inbox", "decisions", &json!({"summary": "Over."}));
    assert_json_includes(&turn, json!({"answerable": false}));
    assert_has(turn["why_not"].as_str().unwrap(), "another terminal");
    signal(session["process"]["pid"].as_u64().unwrap() as u32, Signal::KILL);
}
