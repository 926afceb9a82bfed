//! Tells a user's lock on a worktree from an agent's, which matters only while that agent runs.

use crate::agents::vendor;
use crate::domain::identity::Agent;
use crate::system::process;

/// The pid of the agent that wrote this reason for a lock, and its start time in ticks.
pub fn holder(reason: &str) -> Option<(u32, Option<u64>)> {
    Agent::ALL.into_iter().find_map(|agent| vendor(agent).worktree_lock_holder(reason))
}

pub fn is_in_force(reason: &str) -> bool {
    let Some((pid, ticks)) = holder(reason) else { return true };
    match (process::running(pid).map(|running| running.start_ticks), ticks) {
        (Some(None), _) | (Some(_), None) => true,
        // In a container the process has another pid, but the same start time.
        (_, Some(ticks)) => !process::started_at(ticks).is_empty(),
        (None, None) => false,
    }
}
