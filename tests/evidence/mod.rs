//! Changes, fake greens, test runs, the checklist and gates.

mod changes;
mod checklist;
pub mod fakes;
mod gates;
mod green;
mod runs;

use ostler::agents::claude::stand_in::StandIn;
use serde_json::Value;

use crate::support::world::World;

const GREEN: &str = include_str!("recorded/cargo.passed");
const RED: &str = include_str!("recorded/cargo.failed");

/// A session on a branch that has just left `main`, which has these files.
fn on_branch(files: &[(&str, &str)]) -> (World, StandIn) {
    let world = World::new();
    let root = world.repository("app");
    files.iter().for_each(|(name, text)| drop(world.write(root.join(name), text)));
    world.commit(&root, "Before");
    world.git(&root, &["checkout", "-qb", "work"]);
    let mut session = world.claude("app");
    session.prompt("Work.").unwrap();
    (world, session)
}

fn evidence(world: &World) -> Value {
    world.json(&["evidence", "app"])
}

/// Each as `kind path`.
fn findings(world: &World) -> Vec<String> {
    let spelt =
        |one: &Value| format!("{} {}", one["kind"].as_str().unwrap(), one["path"].as_str().unwrap_or("-"));
    evidence(world)["findings"].as_array().unwrap().iter().map(spelt).collect()
}
