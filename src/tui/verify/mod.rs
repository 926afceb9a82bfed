//! A session's verification: its keys, its view and its cell in the list.

mod keys;
pub mod view;
