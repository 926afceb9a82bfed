//! Tells hooks whether this dashboard is available to answer. A hook holds a subagent's request only if one is.

use tempfile::TempPath;

use crate::engine::{Engine, RunMode};
use crate::system::process;

#[derive(Default)]
pub struct Presence {
    /// The file is deleted when this is dropped.
    marker: Option<TempPath>,
    is_away: bool,
}

impl Engine {
    pub(crate) fn set_away(&mut self, is_away: bool) {
        self.presence = Presence { marker: None, is_away };
        self.announce_presence();
    }

    pub(crate) fn announce_presence(&mut self) {
        let Presence { marker, is_away } = &mut self.presence;
        if self.mode != RunMode::Dashboard
            || *is_away
            || marker.as_ref().is_some_and(|marker| marker.exists())
        {
            return;
        }
        let (folder, pid) = (&self.store.folder, std::process::id());
        for dashboard in folder.dashboards() {
            // A dashboard that was killed leaves its file behind.
            if process::running(dashboard.pid).is_none_or(|running| running.birth() != dashboard.birth) {
                let _ = std::fs::remove_file(dashboard.marker);
            }
        }
        *marker = process::running(pid).and_then(|own| folder.add_dashboard(pid, own.birth()).ok());
    }
}
