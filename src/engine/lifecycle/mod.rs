//! Starts, names, stops, resumes, continues and adopts sessions.

pub mod adoption;
mod awaited_adoptions;
pub mod continuation;
pub mod launches;
pub mod lost_sessions;
pub mod naming;
pub mod new_session;
mod new_worktree;
pub mod reach;
pub mod restarts;
pub mod restoration;
pub mod takeover;
pub mod worktree_locks;
