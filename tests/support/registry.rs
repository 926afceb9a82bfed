//! Generates Claude Code registry entries that may or may not prove which process a session runs in.

use std::os::unix::process::ExitStatusExt;

use chrono::{TimeDelta, Utc};
use ostler::agents::claude::fake::FakeSession;
use ostler::domain::identity::{Agent, Home, SessionKey};
use ostler::engine::{Effect, Engine, Job, RunMode};
use ostler::protocol::Command;
use ostler::system::process;
use serde_json::{Value, json};

use super::rng::Rng;
use super::test_env::{KillOnDrop, TestEnv};

pub const CONTAINER: &str = "linux:0123456789abcdef0123456789abcdef:pid:[1]";

/// Ends the process by closing its input, so its exit status shows whether it was signalled before that.
pub fn was_signalled(mut process: KillOnDrop) -> bool {
    drop(process.0.stdin.take());
    process.0.wait().unwrap().signal().is_some()
}

/// Writes a random entry that names the process. Returns whether the entry proves that the process wrote it.
pub fn register(session: &mut FakeSession, pid: u32, rng: &mut Rng) -> bool {
    session.run_as(pid).unwrap();
    let started = process::running(pid).unwrap().started;
    let after = |seconds| json!((started + TimeDelta::seconds(seconds)).timestamp_millis());
    let exact = json!(started.format("%a %b %e %T %Y").to_string());
    let (is_proof, changes) = match rng.below(12) {
        0 => (false, json!({"pidDomain": CONTAINER})),
        1 => (false, json!({"procStart": "1", "startedAt": after(-3600)})),
        2 => (false, json!({"procStart": null, "startedAt": after(-3600)})),
        3 => (false, json!({"procStart": null, "startedAt": after(3600)})),
        4 => (false, json!({"procStart": null, "startedAt": null})),
        5 => (false, json!({"pid": 0})),
        6 => (true, json!({"procStart": null, "startedAt": after(1)})),
        7 => (true, json!({"procStart": exact, "startedAt": after(3600)})),
        _ => (true, json!({})),
    };
    session.registry["pidDomain"] = Value::Null;
    for (key, value) in changes.as_object().unwrap() {
        session.registry[key] = value.clone();
    }
    session.status("idle").unwrap();
    is_proof
}

/// Asks the engine to stop a session, and returns the resulting jobs without running them.
pub fn stop(env: &TestEnv, id: &str) -> Vec<Job> {
    let home = Home::local(Agent::Claude, env.home.join(".claude"));
    let stop = Command::Stop { session: SessionKey { id: id.to_owned(), home }, is_sure: true };
    let effects =
        Engine::new(env.config().engine, RunMode::Once).step(super::dashboard::request(stop), Utc::now());
    effects
        .into_iter()
        .filter_map(|effect| if let Effect::Run(job) = effect { Some(*job) } else { None })
        .collect()
}
