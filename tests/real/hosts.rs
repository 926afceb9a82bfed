//! The real agents on another machine, behind a real sshd.

use std::fs;

use serde_json::json;

use crate::support::model::say;
use crate::support::pty::Pty;
use crate::support::real::{RealAgents, bash, escalated};
use crate::support::sshd::{Direction, Sshd};
use crate::support::test_env::{OSTLER, TestEnv, assert_json_includes};
use crate::support::{assert_has, until};

fn has(text: &'static str) -> impl Fn(&Pty) -> bool {
    move |pty| pty.screen().contents().contains(text)
}

#[test]
#[ignore = "needs the real agents and sshd"]
fn sessions_behind_ssh_are_listed_approved_replied_to_and_their_instructions_edited() {
    let (mut near, far) = (TestEnv::new(), RealAgents::set_up(&["api", "web"]));
    near.set("EDITOR", "sed -i s/First/Second/");
    let sshd = Sshd::start(&near, &far.env);
    let rules = far.env.write("src/api/CLAUDE.md", "# Rules\n");

    far.codex("web", &[], [escalated("touch approved"), say("Done.")]);
    let id = format!("{}@far", far.decision(json!({"kind": "permission"})));
    assert_json_includes(&near.json(&["sessions"])["sessions"], json!([{"repo": "web", "host": "far"}]));
    assert_json_includes(&near.json(&["inbox"])["decisions"], json!([{"id": id, "host": "far"}]));
    near.ok(&["approve", &id]);
    assert!(sshd.carried() > 0);
    until("the command", || far.has("web/approved"), |has_run| *has_run);
    far.session("web", json!({"state": "idle"}));
    near.ok(&["stop", "web", "--yes"]);
    until("no session", || far.env.snapshot().sessions.len(), |count| *count == 0);

    far.claude("api", &[], [bash("touch approved"), say("Which name shall it have?")]);
    let mut pty = Pty::start(&near, &[OSTLER]);
    assert_has(&pty.shows("y allow"), "api@far");
    pty.press_until("y", |_| far.has("api/approved"));
    pty.shows("Which name shall it have?");
    pty.send("r");
    pty.shows("To api@far");
    pty.send("Call it quince.\r");
    far.model.receives("Call it quince.");

    pty.send("i");
    pty.shows("api@far, as Claude Code loads it");
    pty.press_until("j", has("e edit"));
    pty.send("e");
    pty.shows("ctrl-s");
    pty.send("First \x13");
    until("the save", || fs::read_to_string(&rules).unwrap(), |text| text == "First # Rules\n");
    pty.shows("─ saved · line");
    pty.send("\x07");
    until("the editor's save", || fs::read_to_string(&rules).unwrap(), |text| text == "Second # Rules\n");

    pty.shows("far: Done: Save");
    pty.send("i");
    pty.shows("Sessions 1");
    pty.send("o");
    let clients = || far.tmux.run(&["list-clients", "-F", "#{client_name}"]);
    // An ordinary user's sshd can give out a terminal only if /dev/pts has the group `tty`. Its log says so.
    let (client, ..) = until(
        "an attached terminal",
        || (clients(), pty.screen().contents(), far.env.read("sshd.log")),
        |(names, ..)| !names.trim().is_empty(),
    );
    far.tmux.run(&["detach-client", "-t", client.trim()]);
    pty.shows("Sessions 1");

    // The ssh config has `StdinNull yes`, which would leave this terminal without a keyboard.
    let mut opened = Pty::start(&near, &[OSTLER, "open", "api@far"]);
    opened.shows("Call it quince.");
    opened.send("Or medlar.");
    opened.shows("Or medlar.");
}

#[test]
#[ignore = "needs the real agents and sshd"]
fn a_connection_that_freezes_or_dies_during_an_answer_neither_doubles_nor_loses_it() {
    let (near, far) = (TestEnv::new(), RealAgents::set_up(&["api"]));
    let sshd = Sshd::start(&near, &far.env);
    let runs = || fs::read_to_string(far.env.home.join("src/api/runs")).unwrap_or_default();
    far.claude("api", &[], [bash("echo first >> runs"), bash("echo second >> runs"), say("Done.")]);
    let mut pty = Pty::start(&near, &[OSTLER]);

    // The answer is stuck on its way, and reaches the host after the dashboard has given it up.
    pty.shows("y allow");
    sshd.freeze(&[Direction::ToHost, Direction::FromHost]);
    pty.press_until("y", |_| sshd.held() > 500);
    assert_has(&pty.shows("unknown whether your answer arrived"), "stale");
    sshd.freeze(&[]);
    pty.shows("your answer did not arrive");
    assert_eq!(runs(), "");

    // The answer arrives, and the connection dies before the reply.
    pty.shows("y allow");
    sshd.freeze(&[Direction::FromHost]);
    pty.press_until("y", |_| !runs().is_empty());
    sshd.cut();
    pty.shows("unknown whether your answer arrived");
    sshd.freeze(&[]);
    pty.shows("far is back, and has the answer");
    pty.shows("echo second");
    assert_eq!(runs(), "first\n");

    pty.press_until("y", |_| runs().contains("second"));
    far.session("api", json!({"state": "idle"}));
    assert_eq!(runs(), "first\nsecond\n");
}
