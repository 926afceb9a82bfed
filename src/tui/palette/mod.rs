//! The command palette, which finds actions, views, sessions and themes, and the theme picker.

mod entries;
mod keys;
mod search;
mod state;
pub mod themes;
pub mod view;
