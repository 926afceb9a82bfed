//! Tests of starting, handing off, stopping and resuming the real agents.

use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::model::{Reply, say, strings};
use crate::support::real::{RealAgents, bash, sandboxed};
use crate::support::test_env::{KillOnDrop, OSTLER, assert_json_includes, signal};
use crate::support::tmux::Tmux;
use crate::support::{assert_has, until};

const SYNTAX: &str =
    "!touch ran; $(touch ran) `touch ran` && echo \"#{pane_id} $HOME\" 'a' \\; > ran\n--help C-c";
const NOTE: &str = "mkdir -p .ostler && echo 'Next: mend the lexer.' > .ostler/note.md";
const REPORT: &str = "ostler checkpoint handoff .ostler/note.md";

fn inside_tmux() -> RealAgents {
    let mut agents = RealAgents::set_up(&["app"]);
    agents.env.set("TMUX", &format!("{},1,0", agents.tmux.socket.display()));
    agents.env.install(OSTLER.as_ref(), "ostler");
    agents
        .env
        .configure("claude.flags = ['--model', 'claude-opus-4-6', '--permission-mode', 'bypassPermissions']");
    agents
}

fn id(session: &Value) -> String {
    session["id"].as_str().unwrap().to_owned()
}

fn whole_life(agent: &str, shell: fn(&str) -> Reply, nearly_full: u64) {
    let agents = inside_tmux();
    let (env, model) = (&agents.env, &agents.model);
    let _watch = KillOnDrop(env.program(OSTLER).arg("watch").stdout(Stdio::null()).spawn().unwrap());
    let script = [
        say("A start.").using(nearly_full),
        shell(NOTE).using(nearly_full),
        shell(REPORT).using(nearly_full),
        say("Noted.").using(nearly_full),
    ];
    let task = format!("{SYNTAX} {}", model.cue(script));
    assert_has(
        &env.ok(&["new", "src/app", &task, "--agent", agent, "--worktree", "lexer"]),
        "~/src/app.worktrees/lexer",
    );
    assert_eq!(model.receives("touch ran").trim(), task);
    let session = id(&agents.session("app", json!({"branch": "lexer", "state": "idle"})));
    assert!(!agents.has("app.worktrees/lexer/ran") && !agents.has("app/ran"));

    env.ok(&["approve", &agents.decision(json!({"kind": "context"}))]);
    model.receives("Write a handoff note");
    agents.session("app", json!({"state": "idle", "handoff": {"compactions_since": 0}}));
    env.write("src/app.worktrees/lexer/.ostler/note.md", "Next: mend the parser.");
    let pane = agents.tmux.newest();
    pane.shows("Noted.");
    pane.enter("/compact");
    agents.session("app", json!({"state": "idle", "compactions": 1}));
    env.ok(&["send", &session, "Go on."]);
    assert_has(&model.receives("Next: mend the parser."), "Your context was compacted");

    agents.session("app", json!({"state": "idle"}));
    env.ok(&["stop", &session, "--yes"]);
    assert_eq!(env.json(&["sessions"])["sessions"], json!([]));
    assert_json_includes(
        &env.json(&["history", "lexer", "noted"]),
        json!({"sessions": [{"id": session, "compactions": 1}], "lost": []}),
    );
    assert_has(&env.ok(&["resume", &session[..13]]), "Resumed");
    agents.session("app", json!({"id": session, "branch": "lexer", "state": "idle"}));
    env.ok(&["send", &session, "Back again."]);
    model.receives("Back again.");
    assert!(strings(model.requests().last().unwrap()).concat().contains("Go on."));

    agents.session("app", json!({"state": "idle"}));
    env.ok(&["send", &session, &model.cue([say("Shall I go on?")])]);
    agents.session("app", json!({"needs_you": true}));
    env.ok(&["handoff", &session, "--continue"]);
    let takeover = model.receives("This session takes over");
    assert_has(&takeover, "Next: mend the parser.");
    assert_has(&takeover, "has not answered this: Shall I go on?");
}

#[test]
#[ignore = "runs the real agents"]
fn claude_is_started_handed_off_stopped_found_and_resumed() {
    whole_life("claude", bash, 150_000);
}

#[test]
#[ignore = "runs the real agents"]
fn codex_is_started_handed_off_stopped_found_and_resumed() {
    whole_life("codex", sandboxed, 420_000);
}

#[test]
#[ignore = "runs the real agents"]
fn a_continued_codex_thread_keeps_its_name() {
    let agents = inside_tmux();
    let task = agents.model.cue([sandboxed(NOTE), sandboxed(REPORT), say("Noted.")]);
    agents.env.ok(&["new", "src/app", &task, "--agent", "codex"]);
    let pane = agents.tmux.newest();
    pane.shows("Noted.");
    agents.session("app", json!({"state": "idle"}));
    pane.enter("/rename lexer work");
    let first = id(&agents.session("app", json!({"name": "lexer work"})));
    agents.env.ok(&["handoff", &first, "--continue"]);
    assert_json_includes(
        &agents.env.json(&["sessions"])["sessions"],
        json!([{"name": "lexer work"}, {"name": "lexer work"}]),
    );
}

#[test]
#[ignore = "runs the real agents"]
fn a_task_of_one_word_is_no_subcommand_and_a_crashed_session_comes_back() {
    let agents = inside_tmux();
    agents.env.ok(&["new", "src/app", "doctor"]);
    agents.model.receives("doctor ");
    let session = agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
    signal(session["process"]["pid"].as_u64().unwrap() as u32, Signal::KILL);
    until(
        "its loss",
        || agents.env.json(&["history"])["lost"].take(),
        |lost| *lost == json!([session["id"]]),
    );
    agents.env.ok(&["resume", "--lost"]);
    agents.session("app", json!({"id": session["id"], "cwd": session["cwd"], "state": "idle"}));
    // The turns of a resumed session are numbered on, so its next prompt is no rewind to the first.
    agents.env.ok(&["send", "app", &format!("Go on. {}", agents.model.cue([say("Shall I go further?")]))]);
    agents.decision(json!({"summary": "Shall I go further?"}));
    assert!(!agents.env.ok(&["show", "app"]).contains("Went back"));

    TestDashboard::open(&agents.env, 80, 24)
        .press("N")
        .refresh()
        .press("enter")
        .type_in("Half a thought")
        .press("esc");
    agents.env.refused(&["new", "src/app", "--worktree", "again", "--", "--no-such-flag"]);
    agents.env.ok(&["new", "src/app", "/clear the cache on logout", "--worktree", "again"]);
    agents.model.receives("Message: /clear the cache on logout");
    assert_has(
        &TestDashboard::open(&agents.env, 80, 24).press("N").refresh().press("enter").text(),
        "Half a thought",
    );
}

#[test]
#[ignore = "runs the real agents"]
fn a_trust_dialog_or_a_bad_flag_is_no_success_and_outside_tmux_a_server_is_started() {
    let agents = RealAgents::new(&["app"]);
    let _server = Tmux::usual(&agents.env);
    agents.env.repository("stranger");
    for agent in ["claude", "codex"] {
        let complaint = agents.env.refused(&["new", "src/stranger", "Hello there", "--agent", agent]);
        assert_has(&complaint, "held at a trust dialog; go to its pane with: tmux -S");
        assert_has(
            &agents.env.refused(&["new", "src/app", "--agent", agent, "--", "--no-such-flag"]),
            "--no-such-flag",
        );
    }
}

#[test]
#[ignore = "runs the real agents"]
fn without_tmux_claude_runs_in_the_background_and_is_asked_for_its_note_by_the_hook() {
    let agents = RealAgents::set_up(&["app"]);
    agents.env.uninstall("tmux");
    agents.env.configure("context.auto_handoff = true\nclaude.flags = ['--model', 'claude-opus-4-6']");
    let cue = agents.model.cue([bash("ls").using(150_000), bash("ls").using(150_100), say("Done.")]);
    agents.env.ok(&["new", "src/app", &cue]);
    let session = agents.session("app", json!({"process": {"host": "background"}}));
    agents.model.receives("Write a handoff note");
    agents.env.ok(&["stop", &id(&session), "--yes"]);
}

#[test]
#[ignore = "runs the real agents"]
fn claude_still_shows_the_users_own_status_line() {
    let agents = RealAgents::new(&["app"]);
    agents.env.write(
        ".claude/settings.json",
        r#"{"statusLine": {"type": "command", "command": "grep -q session_id && echo my own line"}}"#,
    );
    agents.env.ok(&["setup", "--yes", "--quota"]);
    agents.claude("app", &[], []).shows("my own line");
}

#[test]
#[ignore = "runs the real agents"]
fn stopping_a_codex_thread_spares_a_terminal_that_has_moved_on_to_another() {
    let agents = inside_tmux();
    agents.env.ok(&["new", "src/app", "The first", "--agent", "codex"]);
    let title_of = |pane: &str| agents.tmux.run(&["display-message", "-p", "-t", pane, "#{pane_title}"]);
    // Codex renames the thread after its first turn, and ostler finds a terminal by its title.
    let first = id(&agents.session("app", json!({"name": "Scripted", "last_turn": {"outcome": "finished"}})));
    until("the new title", || title_of(&agents.tmux.newest().id), |title| title.contains("Scripted"));
    agents.env.ok(&["stop", &first]);
    agents.env.ok(&["resume", &first]);
    let pane = agents.tmux.newest();
    pane.shows("The first");
    let title = || title_of(&pane.id);
    let names_the_first = |title: &String| title.contains("Scripted") || title.contains(&first[..29]);
    until("the thread's title", title, names_the_first);
    pane.enter("/new");
    pane.shows("Where should the new conversation run?");
    // The title changes a moment after the screen is cleared.
    pane.press_until("Enter", || !names_the_first(&title()));
    assert_has(&agents.env.refused(&["stop", &first]), "its terminal was not found");
    assert!(ostler::system::process::running(pane.pid).is_some());
}

#[test]
#[ignore = "runs the real agents"]
fn claude_keeps_a_denied_tool_and_the_mode_from_shift_tab_when_continued_and_resumed() {
    let agents = inside_tmux();
    let (env, model) = (&agents.env, &agents.model);
    env.write("src/app/.ostler/note.md", "Next: mend the lexer.");
    let flags =
        ["--disallowedTools", "Bash(touch *)", "--permission-mode", "acceptEdits", "--allowedTools=Bash"];
    let pane = agents.claude("app", &flags, [bash(REPORT), say("Noted.")]);
    let first = id(&agents.session("app", json!({"state": "idle", "handoff": {}})));
    for footer in ["plan mode on", "auto mode on", "manual mode on"] {
        pane.press("BTab");
        pane.shows(footer);
    }
    let is_restricted = |session: &str| {
        agents.session("app", json!({"id": session, "state": "idle", "permission_mode": "default"}));
        let words = format!("Tried in {session}.");
        env.ok(&["send", session, &model.cue([bash("touch made"), say(&words)])]);
        agents.session("app", json!({"id": session, "activity": words}));
        assert!(!agents.has("app/made"));
    };
    is_restricted(env.ok(&["handoff", &first, "--continue"]).split(' ').nth(1).unwrap());
    env.ok(&["stop", &first]);
    env.ok(&["resume", &first]);
    is_restricted(&first);
}

#[test]
#[ignore = "runs the real agents"]
fn codex_keeps_its_sandbox_and_profile_when_resumed() {
    let agents = inside_tmux();
    let (env, model) = (&agents.env, &agents.model);
    env.configure("codex.flags = ['--dangerously-bypass-approvals-and-sandbox']");
    env.write(".codex/strict.config.toml", "developer_instructions = 'From the profile.'");
    agents.codex("app", &["-p", "strict", "-s", "read-only", "-a", "never"], [say("Ready.")]);
    let session =
        id(&agents.session("app", json!({"name": "Scripted", "last_turn": {"outcome": "finished"}})));
    env.ok(&["stop", &session]);
    assert_has(&env.run(&["resume", &session]).err, "--profile strict");
    let pane = agents.tmux.newest();
    pane.shows("Ready.");
    pane.enter(&model.cue([sandboxed("touch made"), say("Tried.")]));
    agents.session("app", json!({"activity": "Tried.", "permission_mode": "never"}));
    assert!(!agents.has("app/made"));
}

#[test]
#[ignore = "runs the real agents"]
fn stop_spares_the_server_of_an_editor() {
    let agents = RealAgents::new(&["app"]);
    let mut command = agents.env.program("codex");
    let mut server =
        KillOnDrop(command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
    for message in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "editor", "version": "1"}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "thread/start", "params": {"cwd": agents.env.folder("app")}}),
    ] {
        writeln!(server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
    let thread = id(&agents.listed("sessions", "sessions", &json!({"agent": "codex"})));
    assert_has(&agents.env.refused(&["stop", &thread, "--yes"]), "the session runs in a server");
    assert!(server.0.try_wait().unwrap().is_none());
}

#[test]
#[ignore = "runs the real agents"]
fn an_automatic_reviewer_does_not_count_as_another_session_of_its_terminal() {
    let agents = inside_tmux();
    agents.codex("app", &["--no-daemon", "--approve-for-me"], [say("Ready.")]);
    let session =
        id(&agents.session("app", json!({"name": "Scripted", "last_turn": {"outcome": "finished"}})));
    agents.env.ok(&["stop", &session]);
    assert_has(&agents.env.run(&["resume", &session]).err, "auto_review");
}
