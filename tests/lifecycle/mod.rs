//! Tests of handoffs, quota, history, and starting and stopping sessions.

mod forks;
mod handoffs;
mod history;
mod launches;
mod moved_transcripts;
mod quota;
mod restarts;
mod signals;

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
