//! Handoffs, quota, starting and stopping, and history.

mod handoffs;
mod history;
mod launches;
mod quota;
mod restarts;
mod signals;

use ostler::agents::claude::stand_in::StandIn;

use crate::support::world::World;

/// A session of one turn, which has ended in order.
fn past(world: &World, name: &str, prompt: &str, reply: &str) -> StandIn {
    let mut session = world.claude_in(&world.repository(name), &format!("{name}-id"));
    session.prompt(prompt).unwrap();
    session.finish(reply).unwrap();
    std::fs::remove_file(&session.registry_path).unwrap();
    session
}
