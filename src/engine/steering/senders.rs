//! Says whether any process runs that sends queued messages, which a dashboard and `watch` do.

use std::path::PathBuf;

use tempfile::TempPath;

use crate::engine::{Context, RunMode};
use crate::system::{files, process};

/// This process's marker file, which is deleted when this is dropped.
#[derive(Default)]
pub struct Presence(Option<TempPath>);

const PREFIX: &str = "sender-";

impl Presence {
    pub fn announce(&mut self, cx: &Context) {
        if cx.mode == RunMode::Once || self.0.as_ref().is_some_and(|marker| marker.exists()) {
            return;
        }
        // A process that was killed leaves its file behind.
        for (marker, _) in markers(cx).filter(|(_, owner)| owner.is_none()) {
            let _ = std::fs::remove_file(marker);
        }
        let (folder, pid) = (&cx.store.folder, std::process::id());
        self.0 = process::running(pid).and_then(|own| {
            folder.create().ok()?;
            let prefix = format!("{PREFIX}{pid}-{}-", own.birth());
            Some(
                tempfile::Builder::new().prefix(&prefix).tempfile_in(folder.signals()).ok()?.into_temp_path(),
            )
        });
    }
}

/// Each marker, with its process if that still runs.
fn markers(cx: &Context) -> impl Iterator<Item = (PathBuf, Option<process::Running>)> + use<> {
    files::entries(&cx.store.folder.signals()).into_iter().filter_map(|marker| {
        let mut parts = marker.file_name()?.to_str()?.strip_prefix(PREFIX)?.split('-');
        let (pid, birth): (u32, i64) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some((marker, process::running(pid).filter(|running| running.birth() == birth)))
    })
}

pub fn is_any_running(cx: &Context) -> bool {
    cx.mode != RunMode::Once || markers(cx).any(|(_, owner)| owner.is_some_and(|owner| !owner.stopped))
}
