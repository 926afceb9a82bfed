//! The full-screen pages: Help, Problems, Usage, Pull request, Recap and Worktrees.

pub mod help;
mod legend;
pub mod state;
pub mod usage;
pub mod view;
