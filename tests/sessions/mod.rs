//! Tests of how the engine builds sessions from the agents' files.

mod checkpoints;
mod context;
mod daemon;
mod fold_cache;
mod identity;
mod load;
mod names;
mod parsing;
mod reviews;
mod rewinds;
mod small_work;
mod splitting;
mod state;
