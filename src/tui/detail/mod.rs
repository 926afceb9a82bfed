//! The detail pane, which shows one view of the selected session.

pub mod state;
pub mod view;
