//! A session's changes, test runs and gates.

mod diff;
mod file_list;
mod keys;
mod layout;
mod reading;
mod runs;
pub mod state;
pub mod view;
