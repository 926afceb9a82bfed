//! The session list, and the views of one session's activity.

pub mod context;
pub mod cycle;
pub mod empty;
mod keys;
pub mod state;
pub mod summary;
pub mod timeline;
pub mod view;
