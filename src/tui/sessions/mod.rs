//! The session list, and the views of one session's activity.

pub mod context;
pub mod conversation;
pub mod cycle;
pub mod empty;
pub mod facts;
pub mod state;
pub mod timeline;
pub mod view;
