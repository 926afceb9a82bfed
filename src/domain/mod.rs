//! What ostler knows about sessions. Pure: no I/O, clock or environment.

pub mod comment;
mod compact_time;
pub mod conversation;
pub mod cycle;
pub mod doctor_check;
pub mod evidence;
pub mod file_kinds;
pub mod handoff;
pub mod history;
pub mod host_status;
pub mod identity;
pub mod inbox;
pub mod issue;
pub mod launch;
pub mod machine;
pub mod new_session;
pub mod plan;
pub mod problem;
pub mod prose;
pub mod pull_request;
pub mod review;
pub mod serialize;
pub mod session;
pub mod snapshot;
pub mod timeline;
pub mod verification;
pub mod working_folder;
pub mod worktree;

pub type Time = chrono::DateTime<chrono::Utc>;

/// Claude Code truncates a hook's text beyond this length.
pub const HOOK_TEXT_LIMIT: usize = 9_500;
