//! The Conversation view: what the user and the agent said, and each call with its outcome.

mod entries;
mod keys;
mod layout;
mod prompt;
pub mod state;
mod view;
