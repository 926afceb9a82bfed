use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::board::Board;
use crate::support::model::{Reply, say, strings};
use crate::support::real::{Stable, bash, sandboxed};
use crate::support::tmux::Tmux;
use crate::support::world::{OSTLER, Owned, assert_fits, signal};
use crate::support::{assert_has, until};

const SYNTAX: &str =
    "!touch ran; $(touch ran) `touch ran` && echo \"#{pane_id} $HOME\" 'a' \\; > ran\n--help C-c";
const NOTE: &str = "mkdir -p .ostler && echo 'Next: mend the lexer.' > .ostler/note.md";
const REPORT: &str = "ostler checkpoint handoff .ostler/note.md";

fn inside_tmux() -> Stable {
    let mut stable = Stable::set_up(&["app"]);
    stable.world.set("TMUX", &format!("{},1,0", stable.tmux.socket.display()));
    stable.world.install(OSTLER.as_ref(), "ostler");
    stable
        .world
        .configure("claude.flags = ['--model', 'claude-opus-4-6', '--permission-mode', 'bypassPermissions']");
    stable
}

fn id(session: &Value) -> String {
    session["id"].as_str().unwrap().to_owned()
}

fn whole_life(agent: &str, shell: fn(&str) -> Reply, nearly_full: u64) {
    let stable = inside_tmux();
    let (world, model) = (&stable.world, &stable.model);
    let _watch = Owned(world.program(OSTLER).arg("watch").stdout(Stdio::null()).spawn().unwrap());
    let script = [
        say("A start.").using(nearly_full),
        shell(NOTE).using(nearly_full),
        shell(REPORT).using(nearly_full),
        say("Noted.").using(nearly_full),
    ];
    let task = format!("{SYNTAX} {}", model.cue(script));
    assert_has(
        &world.ok(&["new", "src/app", &task, "--agent", agent, "--worktree", "lexer"]),
        "~/src/app.worktrees/lexer",
    );
    assert_eq!(model.receives("touch ran").trim(), task);
    let session = id(&stable.session("app", json!({"branch": "lexer", "state": "idle"})));
    assert!(!stable.has("app.worktrees/lexer/ran") && !stable.has("app/ran"));

    world.ok(&["approve", &stable.decision(json!({"kind": "context"}))]);
    model.receives("Write a handoff note");
    stable.session("app", json!({"state": "idle", "handoff": {"compactions_since": 0}}));
    world.write("src/app.worktrees/lexer/.ostler/note.md", "Next: mend the parser.");
    let pane = stable.tmux.newest();
    pane.shows("Noted.");
    pane.enter("/compact");
    stable.session("app", json!({"state": "idle", "compactions": 1}));
    world.ok(&["send", &session, "Go on."]);
    assert_has(&model.receives("Next: mend the parser."), "Your context was compacted");

    stable.session("app", json!({"state": "idle"}));
    world.ok(&["stop", &session, "--yes"]);
    assert_eq!(world.json(&["sessions"])["sessions"], json!([]));
    assert_fits(
        &world.json(&["history", "lexer", "noted"]),
        json!({"sessions": [{"id": session, "compactions": 1}], "lost": []}),
    );
    assert_has(&world.ok(&["resume", &session[..13]]), "Resumed");
    stable.session("app", json!({"id": session, "branch": "lexer", "state": "idle"}));
    world.ok(&["send", &session, "Back again."]);
    model.receives("Back again.");
    assert!(strings(model.requests().last().unwrap()).concat().contains("Go on."));

    stable.session("app", json!({"state": "idle"}));
    world.ok(&["send", &session, &model.cue([say("Shall I go on?")])]);
    stable.session("app", json!({"needs_you": true}));
    world.ok(&["handoff", &session, "--continue"]);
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
    let stable = inside_tmux();
    let task = stable.model.cue([sandboxed(NOTE), sandboxed(REPORT), say("Noted.")]);
    stable.world.ok(&["new", "src/app", &task, "--agent", "codex"]);
    let pane = stable.tmux.newest();
    pane.shows("Noted.");
    stable.session("app", json!({"state": "idle"}));
    pane.enter("/rename lexer work");
    let first = id(&stable.session("app", json!({"name": "lexer work"})));
    stable.world.ok(&["handoff", &first, "--continue"]);
    assert_fits(
        &stable.world.json(&["sessions"])["sessions"],
        json!([{"name": "lexer work"}, {"name": "lexer work"}]),
    );
}

#[test]
#[ignore = "runs the real agents"]
fn a_task_of_one_word_is_no_subcommand_and_a_crashed_session_comes_back() {
    let stable = inside_tmux();
    stable.world.ok(&["new", "src/app", "doctor"]);
    stable.model.receives("doctor ");
    let session = stable.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
    signal(session["process"]["pid"].as_u64().unwrap() as u32, Signal::KILL);
    until(
        "its loss",
        || stable.world.json(&["history"])["lost"].take(),
        |lost| *lost == json!([session["id"]]),
    );
    stable.world.ok(&["resume", "--lost"]);
    stable.session("app", json!({"id": session["id"], "cwd": session["cwd"]}));

    Board::open(&stable.world, 80, 24)
        .press("N")
        .refresh()
        .press("enter 1")
        .type_in("Half a thought")
        .press("esc");
    stable.world.refused(&["new", "src/app", "--worktree", "again", "--", "--no-such-flag"]);
    stable.world.ok(&["new", "src/app", "/clear the cache on logout", "--worktree", "again"]);
    stable.model.receives("Message: /clear the cache on logout");
    assert_has(
        &Board::open(&stable.world, 80, 24).press("N").refresh().press("enter 1").text(),
        "Half a thought",
    );
}

#[test]
#[ignore = "runs the real agents"]
fn a_trust_dialog_or_a_bad_flag_is_no_success_and_outside_tmux_a_server_is_started() {
    let stable = Stable::new(&["app"]);
    let _server = Tmux::usual(&stable.world);
    stable.world.repository("stranger");
    for agent in ["claude", "codex"] {
        let complaint = stable.world.refused(&["new", "src/stranger", "Hello there", "--agent", agent]);
        assert_has(&complaint, "held at a trust dialog; go to its pane with: tmux -S");
        assert_has(
            &stable.world.refused(&["new", "src/app", "--agent", agent, "--", "--no-such-flag"]),
            "--no-such-flag",
        );
    }
}

#[test]
#[ignore = "runs the real agents"]
fn without_tmux_claude_runs_in_the_background_and_is_asked_for_its_note_by_the_hook() {
    let stable = Stable::set_up(&["app"]);
    stable.world.uninstall("tmux");
    stable.world.configure("context.auto_handoff = true\nclaude.flags = ['--model', 'claude-opus-4-6']");
    let cue = stable.model.cue([bash("ls").using(150_000), bash("ls").using(150_100), say("Done.")]);
    stable.world.ok(&["new", "src/app", &cue]);
    let session = stable.session("app", json!({"process": {"host": "background"}}));
    stable.model.receives("Write a handoff note");
    stable.world.ok(&["stop", &id(&session), "--yes"]);
}

#[test]
#[ignore = "runs the real agents"]
fn claude_still_shows_the_users_own_status_line() {
    let stable = Stable::new(&["app"]);
    stable.world.write(
        ".claude/settings.json",
        r#"{"statusLine": {"type": "command", "command": "grep -q session_id && echo my own line"}}"#,
    );
    stable.world.ok(&["setup", "--yes", "--quota"]);
    stable.claude("app", &[], []).shows("my own line");
}

#[test]
#[ignore = "runs the real agents"]
fn stopping_a_codex_thread_spares_a_terminal_that_has_moved_on_to_another() {
    let stable = inside_tmux();
    stable.world.ok(&["new", "src/app", "The first", "--agent", "codex"]);
    let title_of = |pane: &str| stable.tmux.run(&["display-message", "-p", "-t", pane, "#{pane_title}"]);
    // Codex renames the thread after its first turn, and a terminal is known by its title.
    let first = id(&stable.session("app", json!({"name": "Scripted", "last_turn": {"outcome": "finished"}})));
    until("the new title", || title_of(&stable.tmux.newest().id), |title| title.contains("Scripted"));
    stable.world.ok(&["stop", &first]);
    stable.world.ok(&["resume", &first]);
    let pane = stable.tmux.newest();
    pane.shows("The first");
    let title = || title_of(&pane.id);
    let names_the_first = |title: &String| title.contains("Scripted") || title.contains(&first[..29]);
    until("the thread's title", title, names_the_first);
    pane.enter("/new");
    pane.shows("Where should the new conversation run?");
    // The screen is cleared a moment before the title follows.
    pane.insist("Enter", || !names_the_first(&title()));
    assert_has(&stable.world.refused(&["stop", &first]), "its terminal was not found");
    assert!(ostler::system::process::running(pane.pid).is_some());
}

#[test]
#[ignore = "runs the real agents"]
fn claude_keeps_a_denied_tool_and_the_mode_from_shift_tab_when_continued_and_resumed() {
    let stable = inside_tmux();
    let (world, model) = (&stable.world, &stable.model);
    world.write("src/app/.ostler/note.md", "Next: mend the lexer.");
    let flags =
        ["--disallowedTools", "Bash(touch *)", "--permission-mode", "acceptEdits", "--allowedTools=Bash"];
    let pane = stable.claude("app", &flags, [bash(REPORT), say("Noted.")]);
    let first = id(&stable.session("app", json!({"state": "idle", "handoff": {}})));
    for footer in ["plan mode on", "auto mode on", "manual mode on"] {
        pane.press("BTab");
        pane.shows(footer);
    }
    let is_restricted = |session: &str| {
        stable.session("app", json!({"id": session, "state": "idle", "permission_mode": "default"}));
        let words = format!("Tried in {session}.");
        world.ok(&["send", session, &model.cue([bash("touch made"), say(&words)])]);
        stable.session("app", json!({"id": session, "activity": words}));
        assert!(!stable.has("app/made"));
    };
    is_restricted(world.ok(&["handoff", &first, "--continue"]).split(' ').nth(1).unwrap());
    world.ok(&["stop", &first]);
    world.ok(&["resume", &first]);
    is_restricted(&first);
}

#[test]
#[ignore = "runs the real agents"]
fn codex_keeps_its_sandbox_and_profile_when_resumed() {
    let stable = inside_tmux();
    let (world, model) = (&stable.world, &stable.model);
    world.configure("codex.flags = ['--dangerously-bypass-approvals-and-sandbox']");
    world.write(".codex/strict.config.toml", "developer_instructions = 'From the profile.'");
    stable.codex("app", &["-p", "strict", "-s", "read-only", "-a", "never"], [say("Ready.")]);
    let session =
        id(&stable.session("app", json!({"name": "Scripted", "last_turn": {"outcome": "finished"}})));
    world.ok(&["stop", &session]);
    assert_has(&world.run(&["resume", &session]).err, "--profile strict");
    let pane = stable.tmux.newest();
    pane.shows("Ready.");
    pane.enter(&model.cue([sandboxed("touch made"), say("Tried.")]));
    stable.session("app", json!({"activity": "Tried.", "permission_mode": "never"}));
    assert!(!stable.has("app/made"));
}

#[test]
#[ignore = "runs the real agents"]
fn stop_spares_the_server_of_an_editor() {
    let stable = Stable::new(&["app"]);
    let mut command = stable.world.program("codex");
    let mut server =
        Owned(command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
    for message in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "editor", "version": "1"}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "thread/start", "params": {"cwd": stable.world.folder("app")}}),
    ] {
        writeln!(server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
    let thread = id(&stable.listed("sessions", "sessions", &json!({"agent": "codex"})));
    assert_has(&stable.world.refused(&["stop", &thread, "--yes"]), "it runs in a server");
    assert!(server.0.try_wait().unwrap().is_none());
}

#[test]
#[ignore = "runs the real agents"]
fn an_automatic_reviewer_does_not_count_as_another_session_of_its_terminal() {
    let stable = inside_tmux();
    stable.codex("app", &["--no-daemon", "--approve-for-me"], [say("Ready.")]);
    let session =
        id(&stable.session("app", json!({"name": "Scripted", "last_turn": {"outcome": "finished"}})));
    stable.world.ok(&["stop", &session]);
    assert_has(&stable.world.run(&["resume", &session]).err, "auto_review");
}
