//! Tests of reaching the real agents in a plain terminal, through `run` and `adopt`.

use std::process::Stdio;

use ostler::system::process;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::model::say;
use crate::support::pty::Pty;
use crate::support::real::{RealAgents, bash};
use crate::support::test_env::{KillOnDrop, OSTLER, signal};
use crate::support::{assert_has, until};

const QUESTION: &str = "What should the module be called?";

/// Starts Claude Code on a bare pseudo-terminal, and returns once it has asked its question.
fn asking(agents: &mut RealAgents, prefix: &str) -> (Pty, Value) {
    let cue = agents.model.cue([say(QUESTION)]);
    let options = "--disallowedTools 'Bash(touch *)' --allowedTools Bash --permission-mode manual";
    let line = format!(r#"cd src/app; TOKEN=from-the-tab exec {prefix} claude {options} --name app "$0""#);
    let terminal = Pty::start(&agents.env, &["bash", "-c", &line, &cue]);
    // New panes open on the test's server.
    agents.env.set("TMUX", &format!("{},1,0", agents.tmux.socket.display()));
    terminal.shows(QUESTION);
    (terminal, agents.session("app", json!({"state": "idle", "needs_you": true})))
}

fn pid(session: &Value) -> u32 {
    session["process"]["pid"].as_u64().unwrap() as u32
}

fn drafts(agents: &RealAgents) -> Vec<String> {
    TestDashboard::open(&agents.env, 80, 24).snapshot.drafts.values().cloned().collect()
}

fn wait_for_end(pid: u32) {
    until("the end of the process", || process::running(pid), Option::is_none);
}

/// A message after which the model tries a forbidden command, and an allowed one.
fn attempts(agents: &RealAgents) -> String {
    agents.model.cue([bash("touch forbidden"), bash("mkdir allowed"), say("Tried both.")])
}

/// Asserts that a new process has the session, in a pane, and that it ran only the allowed one of the `attempts`.
fn assert_restricted(agents: &RealAgents, session: &Value) {
    let now = agents.session("app", json!({"id": session["id"], "state": "idle", "activity": "Tried both."}));
    assert!(agents.has("app/allowed") && !agents.has("app/forbidden"));
    assert!(process::running(pid(session)).is_none() && pid(&now) == agents.tmux.newest().pid);
}

fn resume_and_ask(agents: &RealAgents, session: &Value) {
    agents.env.ok(&["resume", session["id"].as_str().unwrap()]);
    agents.session("app", json!({"state": "idle"}));
    agents.env.ok(&["send", "app", &attempts(agents)]);
    assert_restricted(agents, session);
}

fn start_adopting(agents: &RealAgents, reply: &str) -> KillOnDrop {
    let mut command = agents.env.program(OSTLER);
    command.args(["adopt", "app", "--yes", "-m", reply]).stderr(Stdio::null());
    KillOnDrop(command.spawn().unwrap())
}

/// Makes Claude Code's exit write `~/ending`, and wait for `~/go`.
fn with_slow_exit() -> RealAgents {
    let mut agents = RealAgents::new(&["app"]);
    let command = "touch ~/ending; until test -e ~/go || ! test -e ~/ending; do sleep 0.05; done";
    let hooks = json!({"SessionEnd": [{"hooks": [{"type": "command", "command": command, "timeout": 60}]}]});
    agents.env.write("src/app/.claude/settings.json", json!({"hooks": hooks}).to_string());
    agents.env.set("CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS", "60000");
    agents
}

fn wait_until_ending(agents: &RealAgents) {
    until("the exit hook", || agents.env.home.join("ending").exists(), |exists| *exists);
}

#[test]
#[ignore = "runs the real agents"]
fn a_question_is_answered_under_run_and_a_killed_client_leaves_it_resumable() {
    let mut agents = RealAgents::new(&["app"]);
    let (terminal, session) = asking(&mut agents, &format!("{OSTLER} run"));
    let family = [terminal.pid()].into_iter().chain(process::ancestors(pid(&session)).take(2));
    assert!(family.map(|pid| process::launch(pid, &[])).all(|one| one.program() != "ostler"));
    assert_has(&agents.env.run(&["doctor"]).out, "app: in tmux pane %0");

    let reply = format!("Call it lexer. {}", agents.model.cue([say("Lexer it is.")]));
    agents.env.ok(&["answer", &agents.decision(json!({"kind": "turn"})), &reply]);
    terminal.shows("Lexer it is.");

    signal(terminal.pid(), Signal::KILL);
    wait_for_end(pid(&session));
    resume_and_ask(&agents, &session);
}

#[test]
#[ignore = "runs the real agents"]
fn an_adopted_session_keeps_its_restrictions_environment_and_latest_mode() {
    let mut agents = RealAgents::new(&["app"]);
    let (mut terminal, session) = asking(&mut agents, "");
    terminal.send("\x1b[Z");
    terminal.shows("accept edits on");

    assert_has(&agents.env.ok(&["adopt", "app", "--yes", "-m", &attempts(&agents)]), "Adopted");
    assert_restricted(&agents, &session);
    assert!(drafts(&agents).is_empty());
    let pane = agents.tmux.newest();
    pane.shows("accept edits on");
    assert_eq!(process::launch(pane.pid, &["TOKEN"]).variable("TOKEN"), Some("from-the-tab"));
    agents.env.ok(&["send", "app", "And now?"]);
}

#[test]
#[ignore = "runs the real agents"]
fn an_adoption_survives_the_killing_of_the_command_that_began_it() {
    let mut agents = with_slow_exit();
    let (_terminal, session) = asking(&mut agents, "");
    let asked = Pty::start(&agents.env, &[OSTLER, "adopt", "app"]);
    asked.shows("Adopt it?");
    drop(asked);
    agents.session("app", json!({"state": "idle", "process": {"pid": pid(&session)}}));

    let adopting = start_adopting(&agents, &attempts(&agents));
    wait_until_ending(&agents);
    drop(adopting);
    assert_has(&agents.env.refused(&["resume", session["id"].as_str().unwrap()]), "that session is");
    agents.env.write("go", "");
    assert_restricted(&agents, &session);
    assert!(drafts(&agents).is_empty());
}

#[test]
#[ignore = "runs the real agents"]
fn a_busy_embedded_codex_is_adopted_with_its_options_once_it_is_idle() {
    let mut agents = RealAgents::new(&["app"]);
    let cue = agents.model.cue([say("Named it.").held()]);
    let line = r#"cd src/app; TOKEN=from-the-tab exec codex -c model_reasoning_effort=low -s read-only "$0""#;
    let terminal = Pty::start(&agents.env, &["bash", "-c", line, &cue]);
    agents.env.set("TMUX", &format!("{},1,0", agents.tmux.socket.display()));
    agents.model.wait_until_holding();
    let session = agents.session("app", json!({"state": "working"}));

    let reply = format!("Go on. {}", agents.model.cue([say("Went on.")]));
    let mut adopting = start_adopting(&agents, &reply);
    until("the draft", || drafts(&agents), |drafts| *drafts == [&*reply]);
    assert!(process::running(terminal.pid()).is_some());
    agents.model.release();
    let status = until("the adoption", || adopting.0.try_wait().unwrap(), Option::is_some);
    let pane = agents.tmux.newest();
    assert!(status.unwrap().success() && process::running(terminal.pid()).is_none(), "{}", pane.screen());
    agents.session("app", json!({"id": session["id"], "activity": "Went on.", "process": {"pid": pane.pid}}));
    let started = process::launch(pane.pid, &["TOKEN"]);
    assert_eq!(started.variable("TOKEN"), Some("from-the-tab"));
    assert_has(&started.arguments.join(" "), "--config model_reasoning_effort=low --sandbox read-only");
    assert!(drafts(&agents).is_empty());
}

#[test]
#[ignore = "runs the real agents"]
fn a_session_is_resumable_if_every_ostler_is_killed_while_it_ends() {
    let mut agents = with_slow_exit();
    let (_terminal, session) = asking(&mut agents, "");
    let adopting = start_adopting(&agents, "Call it lexer.");
    wait_until_ending(&agents);
    drop(adopting);
    signal(agents.tmux.newest().pid, Signal::KILL);
    agents.env.write("go", "");
    wait_for_end(pid(&session));
    resume_and_ask(&agents, &session);
    assert_eq!(drafts(&agents), ["Call it lexer."]);
}
