//! The operating system: files, processes, locks, git and tmux. All that differs by platform is here.

pub mod clock;
pub mod files;
pub mod git;
pub mod keeper;
pub mod launch;
pub mod locks;
pub mod notify;
pub mod plumbing;
pub mod process;
pub mod run;
pub mod save;
pub mod tail;
pub mod tmux;
pub mod wake;
pub mod watch;
