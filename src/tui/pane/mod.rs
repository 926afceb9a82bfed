//! The detail pane, which shows one view of the selected session.

pub mod layout;
pub mod state;
pub mod view;
