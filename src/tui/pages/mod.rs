//! The full-screen pages: Help, Problems, Usage and Recap.

mod help;
pub mod state;
pub mod usage;
pub mod view;
