//! Tells hooks whether this dashboard is available to answer. A hook holds a subagent's request only if one is.

use tempfile::TempPath;

use crate::engine::{Context, RunMode};
use crate::system::process;

#[derive(Default)]
pub struct Presence {
    /// The file is deleted when this is dropped.
    marker: Option<TempPath>,
    is_away: bool,
}

impl Presence {
    pub fn set_away(&mut self, cx: &Context, is_away: bool) {
        *self = Presence { marker: None, is_away };
        self.announce(cx);
    }

    pub fn announce(&mut self, cx: &Context) {
        let Presence { marker, is_away } = self;
        if cx.mode != RunMode::Dashboard || *is_away || marker.as_ref().is_some_and(|marker| marker.exists())
        {
            return;
        }
        let (folder, pid) = (&cx.store.folder, std::process::id());
        for dashboard in folder.dashboards() {
            // A dashboard that was killed leaves its file behind.
            if !process::is_running(dashboard.pid, dashboard.birth) {
                let _ = std::fs::remove_file(dashboard.marker);
            }
        }
        *marker = process::running(pid).and_then(|own| folder.add_dashboard(pid, own.birth()).ok());
    }
}
