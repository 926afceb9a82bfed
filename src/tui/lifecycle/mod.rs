//! Starting, continuing, resuming and stopping a session.

mod adoption;
mod keys;
mod new_session;
