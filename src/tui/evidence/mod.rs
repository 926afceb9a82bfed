//! A session's changes, test runs and gates.

pub mod diff;
mod keys;
pub mod state;
pub mod view;
