//! Access to the operating system: files, processes, locks, git and tmux. All platform-specific code is here.

pub mod clock;
pub mod file_locks;
pub mod files;
pub mod git;
pub mod git_plumbing;
pub mod launch;
pub mod notify;
pub mod process;
pub mod run;
pub mod save;
pub mod supervisor;
pub mod tail;
pub mod tmux;
pub mod wake;
pub mod watch;
