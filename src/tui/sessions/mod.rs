//! The session list, and the views of one session's activity.

pub mod arrangement;
pub mod cells;
mod columns;
pub mod context;
mod counts;
pub mod cycle;
pub mod empty;
mod keys;
pub mod state;
pub mod summary;
pub mod timeline;
pub mod view;
