//! Marker files that prove that the hook runs in an agent's process. An installed plugin may be disabled.

use std::path::PathBuf;

use super::Paths;
use crate::system::{files, process};

impl Paths {
    /// The name depends on the config file, because a hook that reads a different config enforces different gates.
    fn hook_run_marker(&self, session: &str, pid: u32) -> PathBuf {
        self.state.hook_run_marker(&format!(
            "{session} {pid} {}",
            self.config.clone().unwrap_or_default().display()
        ))
    }

    /// A new process may reuse an earlier one's pid and session, so a session start rewrites the marker.
    pub(super) fn record_hook_run(&self, session: &str, pid: u32, is_starting: bool) {
        let marker = self.hook_run_marker(session, pid);
        if is_starting || !marker.exists() {
            // A failure is safe: the dashboard then just does not report that the hook runs.
            let _ = birth(pid).map(|birth| self.state.write_marker(&marker, &birth));
        }
    }

    /// Whether a hook with these paths has run for the session, in the process that now has this pid.
    pub fn has_hook_run(&self, session: &str, pid: u32) -> bool {
        files::read_text(&self.hook_run_marker(session, pid)).is_ok_and(|noted| Some(noted) == birth(pid))
    }
}

fn birth(pid: u32) -> Option<String> {
    process::running(pid).map(|running| running.birth().to_string())
}
