//! Past sessions, and the recap of the user's absence.

mod keys;
pub mod recap;
pub mod state;
pub mod view;
