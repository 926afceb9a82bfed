//! Tests of opening the real agents' tmux panes, and of alerts in tmux.

use serde_json::json;

use crate::support::model::say;
use crate::support::pty::Pty;
use crate::support::real::{RealAgents, bash, escalated};
use crate::support::test_env::OSTLER;
use crate::support::tmux::Tmux;
use crate::support::{assert_lacks, until, until_shown};

const DIALOG: &str = "Do you want to proceed?";

fn attached(agents: &RealAgents, tmux: &Tmux) -> Pty {
    let client = Pty::start(&agents.env, &["tmux", "-u", "-S", tmux.socket.to_str().unwrap(), "attach"]);
    client.shows("[work]");
    client
}

#[test]
#[ignore = "runs the real agents"]
fn the_dashboard_outside_tmux_attaches_and_takes_the_terminal_back() {
    let agents = RealAgents::new(&["app"]);
    agents.claude("app", &[], [bash("touch one")]);
    // By default tmux takes keys that follow an attach within a millisecond for a paste, and ignores their bindings.
    agents.tmux.run(&["set-option", "-g", "assume-paste-time", "0"]);
    let mut dashboard = Pty::start(&agents.env, &[OSTLER]);
    dashboard.shows("$ touch one");
    dashboard.send("o");
    dashboard.shows(DIALOG);
    dashboard.send("\x02d");
    dashboard.shows("Needs you");
    dashboard.send("?");
    dashboard.shows("Works here");
}

#[test]
#[ignore = "runs the real agents"]
fn next_and_open_reach_a_pane_on_this_server_or_another() {
    let agents = RealAgents::new(&["app", "other"]);
    agents.claude("app", &[], [bash("touch one")]);
    agents.session("app", json!({"state": "waiting"}));
    agents.codex("other", &[], [escalated("touch ../two")]);
    agents.session("other", json!({"state": "waiting"}));
    agents.tmux.run(&["set-option", "-g", "assume-paste-time", "0"]);
    let mut client = attached(&agents, &agents.tmux);
    agents.tmux.run(&["bind-key", "N", "run-shell", &format!("{OSTLER} next")]);
    client.send("\x02N");
    client.shows(DIALOG);
    drop(client);

    let elsewhere = Tmux::start(&agents.env, "elsewhere");
    let client = attached(&agents, &elsewhere);
    elsewhere.open(&agents.env.home, &[OSTLER, "open", "other"]);
    client.shows("Would you like to run");
    elsewhere.stop();
}

#[test]
#[ignore = "runs the real agents"]
fn an_alert_reaches_the_terminal_through_tmux_but_not_for_the_pane_in_front() {
    let agents = RealAgents::new(&["front", "behind"]);
    let client = attached(&agents, &agents.tmux);
    agents.tmux.open(&agents.env.home, &[OSTLER]).shows("No sessions");
    let front = agents.claude("front", &[], [say("Shall I?").held()]);
    agents.tmux.run(&["select-window", "-t", &front.id]);
    agents.model.wait_until_holding();
    agents.model.release();
    agents.session("front", json!({"needs_you": true}));
    agents.claude("behind", &[], [bash("touch one")]);
    assert_lacks(
        &until_shown("\x1b]9;ostler: behind needs permission: touch\x1b", || client.raw()),
        "ostler: front",
    );
}

#[test]
#[ignore = "runs the real agents"]
fn turning_to_the_pane_hands_a_subagents_request_back() {
    let agents = RealAgents::set_up(&["app"]);
    let client = attached(&agents, &agents.tmux);
    agents.tmux.open(&agents.env.home, &[OSTLER]).shows("No sessions");
    let task = json!({"description": "Tidy up", "prompt": agents.model.cue([bash("touch one")]), "subagent_type": "general-purpose"});
    let pane = agents.claude("app", &[], [crate::support::model::call("Agent", task)]);
    agents.decision(json!({"summary": "touch one"}));
    agents.tmux.run(&["select-window", "-t", &pane.id]);
    until("the hook to leave", || agents.env.hooks(), Vec::is_empty);
    client.shows(DIALOG);
}

#[test]
#[ignore = "runs the real agents"]
fn a_thread_whose_terminal_has_gone_is_resumed_and_not_taken_for_its_neighbour() {
    let agents = RealAgents::new(&["app"]);
    let gone = agents.codex("app", &[], [escalated("touch ../first")]);
    let id = agents.session("app", json!({"activity": "touch ../first"}))["id"].as_str().unwrap().to_owned();
    agents.codex("app", &[], [say("I am the neighbour.")]).shows("I am the neighbour.");
    // Wait until Codex has renamed the thread. The scripted model gives every thread this name.
    agents.session("app", json!({"name": "Scripted", "last_turn": {"outcome": "finished"}}));
    crate::support::test_env::signal(gone.pid, rustix::process::Signal::KILL);
    let client = attached(&agents, &agents.tmux);
    agents.tmux.open(&agents.env.home, &[OSTLER, "open", &id]);
    client.shows("touch ../first");
}

#[test]
#[ignore = "runs the real agents"]
fn a_dialog_of_the_agents_own_is_in_the_inbox_unless_the_user_is_in_its_pane() {
    let agents = RealAgents::new(&["app", "other"]);
    agents.tmux.open(&agents.env.repository("served"), &["claude", "mcp", "serve"]);
    let pane = agents.claude("app", &[], [say("Done.")]);
    agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
    pane.enter("/model");
    agents.session("app", json!({"waiting_for": "dialog", "needs_you": true}));
    let _client = attached(&agents, &agents.tmux);
    agents.tmux.run(&["select-window", "-t", &pane.id]);
    agents.session("app", json!({"waiting_for": "dialog", "needs_you": false}));
    agents.tmux.open(&agents.env.folder("other"), &["claude", "--resume"]);
    agents.session("other", json!({"waiting_for": "dialog", "needs_you": true}));
    agents.tmux.open(&agents.env.repository("untrusted"), &["claude"]).shows("trust");
    agents.session("untrusted", json!({"waiting_for": "dialog", "needs_you": true}));
    assert!(!agents.env.ok(&["sessions"]).contains("served"), "a subcommand is no session");
}
