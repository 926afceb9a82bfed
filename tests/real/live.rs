//! Tests of the Live view and `peek` on the real agents' screens.

use ostler::system::process;
use rustix::process::Signal;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::model::say;
use crate::support::pty::Pty;
use crate::support::real::RealAgents;
use crate::support::test_env::{OSTLER, signal};
use crate::support::{assert_has, assert_lacks, until};

#[test]
#[ignore = "runs the real agents"]
fn a_dialog_that_ostler_cannot_read_is_answered_through_its_screen() {
    let agents = RealAgents::new(&["app"]);
    let pane = agents.claude("app", &[], [say("All done here.")]);
    agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
    pane.shows("All done here.");
    let peeked = agents.env.ok(&["peek", "app"]);
    assert_has(&peeked, "All done here.");
    assert_lacks(&peeked, "\x1b");
    pane.enter("/model");

    let mut dashboard = Pty::start(&agents.env, &[OSTLER]);
    dashboard.shows("ctrl-o answer here");
    dashboard.send("\x0f");
    dashboard.shows("Select model");
    let format = "#{session_attached} #{pane_width}x#{pane_height}";
    assert_eq!(agents.tmux.run(&["display-message", "-p", "-t", &pane.id, format]), "0 120x40\n");
    dashboard.send("\x1b");
    agents.session("app", json!({"state": "idle"}));
    dashboard.shows("Kept model");
    dashboard.send("lost\x03quit, yes, in order");
    dashboard.shows("❯\u{a0}quit, yes, in order");
    dashboard.send("\r");
    assert_eq!(agents.model.receives("in order").trim(), "quit, yes, in order");
    dashboard.send("\x1dq");
    assert_eq!(dashboard.exit_code(), 0);
}

#[test]
#[ignore = "runs the real agents"]
fn keys_reach_codex_and_never_the_shell_that_it_leaves() {
    let agents = RealAgents::new(&["app"]);
    let shell = agents.tmux.open(&agents.env.folder("app"), &["PS1=ready$ ", "bash", "--norc"]);
    shell.shows("ready$");
    shell.enter(&format!("codex '{}'", agents.model.cue([say("All done here.")])));
    agents.session("app", json!({"name": "Scripted", "last_turn": {"outcome": "finished"}}));
    let mut dashboard = Pty::start(&agents.env, &[OSTLER]);
    dashboard.shows("Scripted");
    dashboard.send("\x0f");
    dashboard.shows("Your keys go to");
    dashboard.shows("All done here.");
    dashboard.send("hello");
    shell.shows("hello");
    // The first clears the prompt, and the next ones quit.
    dashboard.send("\x03\x03\x03touch astray\r");
    dashboard.shows("There is no screen to show");
    until("Codex to exit", || process::children(shell.pid), Vec::is_empty);
    shell.press("C-u");
    shell.enter("echo $((6 * 7))");
    assert_lacks(&shell.shows("\n42\n"), "stray");
}

/// The engine's check is tested alone, because a dashboard stops sending keys once it learns of the suspension.
#[test]
#[ignore = "runs the real agents"]
fn no_key_is_passed_to_the_shell_of_a_suspended_agent() {
    use ostler::protocol::Command;
    use ostler::protocol::live::Keystroke;

    let agents = RealAgents::new(&["app"]);
    let shell = agents.tmux.open(&agents.env.folder("app"), &["PS1=ready$ ", "bash", "--norc"]);
    shell.shows("ready$");
    shell.enter(&format!("claude --name app '{}'", agents.model.cue([say("All done here.")])));
    let session = agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
    shell.press("C-z");
    shell.shows("Stopped");
    assert_has(&agents.env.refused(&["peek", "app"]), "suspended");
    let mut dashboard = TestDashboard::open(&agents.env, 100, 30);
    let key = dashboard.snapshot.sessions[0].key.clone();
    dashboard.command(Command::PassKey(key, Keystroke::Paste("astray".to_owned())));
    assert_has(&dashboard.text(), "Keys not passed: the agent is suspended");
    assert_lacks(&shell.screen(), "astray");
    signal(session["process"]["pid"].as_u64().unwrap() as u32, Signal::KILL);
}
