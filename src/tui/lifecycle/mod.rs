//! Starting, continuing, resuming and stopping a session.

mod keys;
mod new_session;
