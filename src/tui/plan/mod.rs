//! Reading, commenting on and locking a plan.

mod keys;
pub mod state;
pub mod view;
