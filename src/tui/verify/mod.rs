//! A session's verification: its keys and its view.

mod keys;
pub mod view;
