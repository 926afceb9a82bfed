//! Tests of how the engine builds sessions from the agents' files.

mod checkpoints;
mod context;
mod daemon;
mod identity;
mod load;
mod parsing;
mod rewinds;
mod splitting;
mod state;
