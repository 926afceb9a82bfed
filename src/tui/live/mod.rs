//! The Live view: the agent's own screen, and passing the keyboard through to it.

mod fitting;
mod key_bytes;
mod keys;
pub mod state;
mod style;
pub mod view;
