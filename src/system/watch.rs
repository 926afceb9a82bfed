//! Watches folders for changes. Events only reduce latency, because polling finds every change anyway.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::files::Stamp;

#[derive(Default)]
pub struct Watcher {
    /// `None` if the system could not create a watcher.
    backend: Option<RecommendedWatcher>,
    /// Each watched folder with its device and inode, because a recreated folder needs a new watch.
    watched: BTreeMap<PathBuf, (u64, u64)>,
}

impl Watcher {
    /// `changed` is called with the changed paths, or with an empty list if events were lost.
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
                // This fails only if the system has already dropped the watch.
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

/// How many working-tree folders may be watched: a quarter of the inotify limit that the user's programs share.
/// It is 0 without inotify, as other systems allow only a few watches.
pub fn allowance() -> usize {
    let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
    limit.trim().parse().unwrap_or(0) / 4
}

/// The type numbers that Linux gives to the file systems that only this machine writes to.
const LOCAL_FILE_SYSTEMS: [u32; 8] = [
    0xEF53,      // ext2, ext3 and ext4
    0x5846_5342, // XFS
    0x9123_683E, // Btrfs
    0x2FC1_2FC1, // ZFS
    0xF2F5_2010, // F2FS
    0xCA45_1A4E, // bcachefs
    0x0102_1994, // tmpfs
    0x794C_7630, // overlayfs
];

/// Whether changes in the folder raise events. On a network drive or a shared folder, another machine's do not.
pub fn raises_events(folder: &Path) -> bool {
    let is_among = |kind| LOCAL_FILE_SYSTEMS.contains(&(kind as u32));
    rustix::fs::statfs(folder).is_ok_and(|system| is_among(i128::from(system.f_type)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Whole,
    /// A watch was added. Changes made just before it have raised no event.
    Widened,
    /// Some folder cannot be watched, for example because the user's inotify limit is reached.
    Partial,
}
