//! Hints that files have changed. They only make things sooner: a timer finds every change regardless.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::files::Stamp;

#[derive(Default)]
pub struct Watcher {
    /// `None` if the system would not give one.
    backend: Option<RecommendedWatcher>,
    /// Each folder with its device and inode: one that is made anew needs a new watch.
    watched: BTreeMap<PathBuf, (u64, u64)>,
}

impl Watcher {
    /// `changed` gets the paths, or none when events were lost.
    pub fn new(changed: impl Fn(Vec<PathBuf>) + Send + 'static) -> Self {
        let handler = move |event: notify::Result<notify::Event>| {
            changed(event.map(|event| event.paths).unwrap_or_default())
        };
        // The default mask includes opens, so our own reads would wake us.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        Self { backend: RecommendedWatcher::new(handler, config).ok(), watched: BTreeMap::new() }
    }

    pub fn count(&self) -> usize {
        self.watched.len()
    }

    /// Watches those of `folders` that exist, and no others.
    pub fn watch(&mut self, folders: &BTreeSet<PathBuf>) -> Coverage {
        let Some(backend) = &mut self.backend else { return Coverage::Partial };
        let wanted: BTreeMap<&PathBuf, _> =
            folders.iter().filter_map(|folder| Some((folder, Stamp::of(folder)?.identity))).collect();
        self.watched.retain(|folder, identity| {
            let keep = wanted.get(folder) == Some(identity);
            if !keep {
                // It fails only if the system has already dropped the watch.
                let _ = backend.unwatch(folder);
            }
            keep
        });
        let before = self.watched.len();
        for (folder, identity) in &wanted {
            if !self.watched.contains_key(*folder)
                && backend.watch(folder, RecursiveMode::NonRecursive).is_ok()
            {
                self.watched.insert((*folder).clone(), *identity);
            }
        }
        match self.watched.len() {
            count if count > before => Coverage::Widened,
            count if count < wanted.len() => Coverage::Partial,
            _ => Coverage::Whole,
        }
    }
}

/// How many folders of working trees may be watched: a quarter of what the user's programs share.
/// It is 0 without inotify, as other systems allow only a few watches.
pub fn allowance() -> usize {
    let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
    limit.trim().parse().unwrap_or(0) / 4
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Whole,
    /// A watch was added. Changes made just before it have raised no event.
    Widened,
    /// Some folder cannot be watched, as when the user's inotify allowance is spent.
    Partial,
}
