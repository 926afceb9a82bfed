//! Access to the operating system: files, processes, locks and git. All platform-specific code is here.

pub mod cancel;
pub mod clock;
pub mod file_locks;
pub mod file_reads;
pub mod files;
pub mod folder_scan;
pub mod git;
pub mod git_branches;
pub mod git_plumbing;
#[cfg(target_os = "linux")]
mod lock_descriptors;
pub mod lock_holders;
pub mod log;
pub mod memory;
pub mod mutex;
pub mod notify;
pub mod parallel;
pub mod process;
pub mod run;
pub mod save;
pub mod scratch_folder;
pub mod socket;
pub mod supervisor;
pub mod table;
pub mod tail;
pub mod temp_files;
pub mod tree_snapshots;
pub mod wake;
pub mod watch;
pub mod worktrees;
