//! The Worktrees page, and the confirmation of a clean-up.

pub mod keys;
pub mod state;
pub mod view;
