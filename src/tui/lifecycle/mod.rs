//! Starting, continuing, resuming and stopping a session.

mod keys;
pub mod state;
pub mod view;
