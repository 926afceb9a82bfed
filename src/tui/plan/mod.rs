//! Reading, commenting on and locking a plan.

mod keys;
mod revision;
pub mod state;
pub mod view;
