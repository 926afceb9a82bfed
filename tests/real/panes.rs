use serde_json::json;

use crate::support::model::say;
use crate::support::pty::Pty;
use crate::support::real::{Stable, bash, escalated};
use crate::support::tmux::Tmux;
use crate::support::world::OSTLER;
use crate::support::{assert_lacks, until, until_shown};

const DIALOG: &str = "Do you want to proceed?";

fn attached(stable: &Stable, tmux: &Tmux) -> Pty {
    let client = Pty::start(&stable.world, &["tmux", "-u", "-S", tmux.socket.to_str().unwrap(), "attach"]);
    client.shows("[work]");
    client
}

#[test]
#[ignore = "runs the real agents"]
fn the_dashboard_outside_tmux_attaches_and_takes_the_terminal_back() {
    let stable = Stable::new(&["app"]);
    stable.claude("app", &[], [bash("touch one")]);
    let mut board = Pty::start(&stable.world, &[OSTLER]);
    board.shows("$ touch one");
    board.send("o");
    board.shows(DIALOG);
    board.send("\x02d");
    board.shows("NEEDS YOU");
    board.send("?");
    board.shows("KEYS");
}

#[test]
#[ignore = "runs the real agents"]
fn next_and_open_reach_a_pane_on_this_server_or_another() {
    let stable = Stable::new(&["app", "other"]);
    stable.claude("app", &[], [bash("touch one")]);
    stable.session("app", json!({"state": "waiting"}));
    stable.codex("other", &[], [escalated("touch ../two")]);
    stable.session("other", json!({"state": "waiting"}));
    let mut client = attached(&stable, &stable.tmux);
    stable.tmux.run(&["bind-key", "N", "run-shell", &format!("{OSTLER} next")]);
    client.send("\x02N");
    client.shows(DIALOG);
    drop(client);

    let elsewhere = Tmux::start(&stable.world, "elsewhere");
    let client = attached(&stable, &elsewhere);
    elsewhere.open(&stable.world.home, &[OSTLER, "open", "other"]);
    client.shows("Would you like to run");
    elsewhere.stop();
}

#[test]
#[ignore = "runs the real agents"]
fn an_alert_reaches_the_terminal_through_tmux_but_not_for_the_pane_in_front() {
    let stable = Stable::new(&["front", "behind"]);
    let client = attached(&stable, &stable.tmux);
    stable.tmux.open(&stable.world.home, &[OSTLER]).shows("No sessions");
    let front = stable.claude("front", &[], [say("Shall I?").held()]);
    stable.tmux.run(&["select-window", "-t", &front.id]);
    stable.model.is_holding();
    stable.model.release();
    stable.session("front", json!({"needs_you": true}));
    stable.claude("behind", &[], [bash("touch one")]);
    assert_lacks(
        &until_shown("\x1b]9;ostler: behind needs permission: touch one", || client.raw()),
        "ostler: front",
    );
}

#[test]
#[ignore = "runs the real agents"]
fn turning_to_the_pane_hands_a_subagents_request_back() {
    let stable = Stable::set_up(&["app"]);
    let client = attached(&stable, &stable.tmux);
    stable.tmux.open(&stable.world.home, &[OSTLER]).shows("No sessions");
    let task = json!({"description": "Tidy up", "prompt": stable.model.cue([bash("touch one")]), "subagent_type": "general-purpose"});
    let pane = stable.claude("app", &[], [crate::support::model::call("Agent", task)]);
    stable.decision(json!({"summary": "touch one"}));
    stable.tmux.run(&["select-window", "-t", &pane.id]);
    until("the hook to leave", || stable.world.hooks(), Vec::is_empty);
    client.shows(DIALOG);
}

#[test]
#[ignore = "runs the real agents"]
fn a_thread_whose_terminal_has_gone_is_resumed_and_not_taken_for_its_neighbour() {
    let stable = Stable::new(&["app"]);
    let gone = stable.codex("app", &[], [escalated("touch ../first")]);
    let id = stable.session("app", json!({"activity": "touch ../first"}))["id"].as_str().unwrap().to_owned();
    stable.codex("app", &[], [say("I am the neighbour.")]).shows("I am the neighbour.");
    // The scripted model gives every thread this name, and Codex may still be about to.
    stable.session("app", json!({"name": "Scripted", "last_turn": {"outcome": "finished"}}));
    crate::support::world::signal(gone.pid, rustix::process::Signal::KILL);
    let client = attached(&stable, &stable.tmux);
    stable.tmux.open(&stable.world.home, &[OSTLER, "open", &id]);
    client.shows("touch ../first");
}

#[test]
#[ignore = "runs the real agents"]
fn a_dialog_of_the_agents_own_is_in_the_inbox_unless_the_user_is_in_its_pane() {
    let stable = Stable::new(&["app", "other"]);
    stable.tmux.open(&stable.world.repository("served"), &["claude", "mcp", "serve"]);
    let pane = stable.claude("app", &[], [say("Done.")]);
    stable.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
    pane.enter("/model");
    stable.session("app", json!({"waiting_for": "dialog", "needs_you": true}));
    let _client = attached(&stable, &stable.tmux);
    stable.tmux.run(&["select-window", "-t", &pane.id]);
    stable.session("app", json!({"waiting_for": "dialog", "needs_you": false}));
    stable.tmux.open(&stable.world.folder("other"), &["claude", "--resume"]);
    stable.session("other", json!({"waiting_for": "dialog", "needs_you": true}));
    stable.tmux.open(&stable.world.repository("untrusted"), &["claude"]).shows("trust");
    stable.session("untrusted", json!({"waiting_for": "dialog", "needs_you": true}));
    assert!(!stable.world.ok(&["sessions"]).contains("served"), "a subcommand is no session");
}
