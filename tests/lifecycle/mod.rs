//! Tests of handoffs, quota, history, and starting and stopping sessions.

mod adoption;
mod adoption_kills;
mod forks;
mod handoffs;
mod history;
mod issues;
mod launches;
mod moved_transcripts;
mod naming;
mod new_sessions;
mod quota;
mod restarts;
mod run;
mod signals;
mod upgrade;
mod worktree_setup;

use ostler::agents::claude::fake::FakeSession;

use crate::support::test_env::TestEnv;

/// Creates a session that ran one turn and exited normally.
fn past(env: &TestEnv, name: &str, prompt: &str, reply: &str) -> FakeSession {
    let mut session = env.claude_in(&env.repository(name), &format!("{name}-id"));
    session.prompt(prompt).unwrap();
    session.finish(reply).unwrap();
    std::fs::remove_file(&session.registry_path).unwrap();
    session
}

/// Puts a shell script on the `PATH` under this name.
pub fn stand_in(env: &TestEnv, name: &str, script: &str) {
    // Another thread's child may inherit a file that this process writes, and then it cannot be run.
    let (text, path) = (env.write("stand-in", format!("#!/bin/bash\n{script}\n")), env.temporary.join(name));
    let copy = env.program("/usr/bin/install").arg(text).arg(&path).status();
    assert!(copy.unwrap().success());
    env.uninstall(name);
    env.install(&path, name);
}
