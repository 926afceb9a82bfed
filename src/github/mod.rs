//! Talks to GitHub through the user's own `gh`. Every call blocks, so the engine makes them in jobs.

mod api;
mod error;
mod gh;
mod issues;
mod local_branch;
mod merge;
mod nodes;
mod status;
mod texts;

pub use api::Api;
pub use error::GhError;
pub use gh::Gh;
pub use local_branch::{LocalBranch, Remotes, last_push};
pub use merge::{Merged, merge};
pub use status::{Wanted, fetch, find_upstream};
