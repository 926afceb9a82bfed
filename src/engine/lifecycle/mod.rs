//! Starts, stops, resumes and continues sessions.

pub mod continuation;
pub mod launches;
pub mod lost_sessions;
pub mod restarts;
