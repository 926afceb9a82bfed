//! Starting, naming, continuing, resuming and stopping a session.

mod adoption;
mod keys;
pub mod new_session;
