//! The full-screen pages: Help, Problems, Usage and Recap.

pub mod help;
mod legend;
pub mod state;
pub mod usage;
pub mod view;
