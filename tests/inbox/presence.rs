//! Tests that the hook holds a subagent's request only while a dashboard can take the answer.

use rustix::process::Signal;

use crate::support::hook::{Hook, subagent_request};
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv, signal};
use crate::support::until;

// In both tests, `finish` times out sooner than a hook that holds a request would.

#[test]
fn a_stopped_dashboard_holds_no_request() {
    let env = TestEnv::new();
    let payload = subagent_request(&env);
    let pty = Pty::start(&env, &[OSTLER]);
    pty.shows("Tidy up");
    let held = Hook::waiting(&env, &payload);
    pty.shows("from the subagent");
    signal(pty.pid(), Signal::STOP);
    assert_eq!(held.finish(), "");
    assert_eq!(Hook::start(&env, payload.to_string().as_bytes()).finish(), "");
    signal(pty.pid(), Signal::CONT);
    until("it to run", || ostler::system::process::running(pty.pid()).unwrap().stopped, |stopped| !stopped);
    Hook::waiting(&env, &payload);
}

#[test]
fn a_dashboard_that_has_lent_its_terminal_holds_no_request() {
    let mut env = TestEnv::new();
    env.set("EDITOR", "sh -c 'echo Editing; read line'");
    let payload = subagent_request(&env);
    let mut pty = Pty::start(&env, &[OSTLER]);
    pty.shows("Tidy up");
    pty.send("r");
    pty.shows("ctrl-g");
    let held = Hook::waiting(&env, &payload);
    pty.send("\x07");
    pty.shows("Editing");
    assert_eq!(held.finish(), "");
    pty.send("\n");
    let state = ostler::store::Folder(env.config().engine.state);
    until("its return", || state.dashboards().count(), |count| *count == 1);
    Hook::waiting(&env, &payload);
}
