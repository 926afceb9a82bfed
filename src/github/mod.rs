//! Talks to GitHub through the user's own `gh`. Every call blocks, so the engine makes them in jobs.

mod error;
mod gh;
mod issues;

pub use error::GhError;
pub use gh::Gh;
