//! Follows the live sessions, and builds their rows and detail.

pub mod branches;
pub mod detail;
pub mod open_pane;
pub mod reader;
pub mod sources;
pub mod summary;
pub mod tracked;
