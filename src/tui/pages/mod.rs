//! The full-screen pages: Help, Problems, Usage and Recap.

pub mod state;
pub mod usage;
pub mod view;
