//! Starts, stops, resumes, continues and adopts sessions.

pub mod adoption;
pub mod continuation;
pub mod launches;
pub mod lost_sessions;
pub mod reach;
pub mod restarts;
pub mod restoration;
pub mod takeover;
