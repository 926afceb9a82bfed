//! Finds who holds a file lock without taking it. Even a brief attempt could make the owner's own attempt fail.

use std::io;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    pub path: PathBuf,
    /// The holder's pid. `None` if the system does not report it.
    pub pid: Option<u32>,
}

/// The most bytes that one read of `/proc/locks` returns.
#[cfg(target_os = "linux")]
const PAGE: usize = 4096;

/// Those of `paths` on which some process holds an exclusive `flock`.
#[cfg(target_os = "linux")]
pub fn held(mut paths: Vec<PathBuf>) -> io::Result<Vec<Held>> {
    const READINGS: usize = 10;
    let (mut found, mut last) = (Vec::new(), None);
    // `/proc/locks` skips a line if a lock is released between two reads, so each attempt splits it elsewhere.
    for reading in 0..READINGS {
        if paths.is_empty() {
            break;
        }
        let table = table(PAGE - reading % 3 * PAGE / 3)?;
        if last.as_ref() == Some(&table) {
            break;
        }
        found.extend(held_in(&table, paths.clone()));
        paths.retain(|path| found.iter().all(|held: &Held| held.path != *path));
        last = Some(table);
    }
    Ok(found)
}

#[cfg(target_os = "linux")]
fn table(first_read: usize) -> io::Result<String> {
    use std::io::Read;

    // With a smaller buffer, the first read would be a short probe that returns only one line.
    let (mut file, mut text) = (std::fs::File::open("/proc/locks")?, String::with_capacity(16 * PAGE));
    file.by_ref().take(first_read as u64).read_to_string(&mut text)?;
    file.read_to_string(&mut text).map(|_| text)
}

#[cfg(target_os = "linux")]
fn held_in(table: &str, paths: Vec<PathBuf>) -> Vec<Held> {
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    use rustix::fs::{major, minor};

    let locks: Vec<(u32, &str, u64)> = table.lines().filter_map(exclusive_lock).collect();
    let find = |path: PathBuf| {
        let file = fs::metadata(&path).ok()?;
        let device = format!("{:02x}:{:02x}", major(file.dev()), minor(file.dev()));
        // On btrfs and overlayfs, `/proc/locks` and stat report different devices, so open files are checked too.
        let has_open = |pid: u32| {
            let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
            descriptors
                .filter_map(|entry| fs::metadata(entry.path()).ok())
                .any(|open| (open.dev(), open.ino()) == (file.dev(), file.ino()))
        };
        let (pid, ..) = locks
            .iter()
            .find(|(pid, on, inode)| *inode == file.ino() && (*on == device || has_open(*pid)))?;
        // The table gives 0 for a holder in another pid namespace.
        Some(Held { path, pid: Some(*pid).filter(|pid| *pid != 0) })
    };
    paths.into_iter().filter_map(find).collect()
}

/// The pid, device and inode in `1: FLOCK  ADVISORY  WRITE 507 fe:00:10011 0 EOF`.
#[cfg(target_os = "linux")]
pub(super) fn exclusive_lock(line: &str) -> Option<(u32, &str, u64)> {
    let fields: Vec<&str> = line.split_ascii_whitespace().collect();
    let [_, "FLOCK", _, "WRITE", pid, file, ..] = fields[..] else { return None };
    let (device, inode) = file.rsplit_once(':')?;
    Some((pid.parse().ok()?, device, inode.parse().ok()?))
}

/// Those of `paths` on which some process holds an exclusive `flock`.
///
/// On macOS and the BSDs, `F_GETLK` reports a `flock`, but not its owner, which `lock_holders.rs` finds.
#[cfg(not(target_os = "linux"))]
pub fn held(paths: Vec<PathBuf>) -> io::Result<Vec<Held>> {
    use rustix::process::{Flock, FlockType, fcntl_getlk};

    let is_held = |path: &PathBuf| {
        super::files::open(path).is_ok_and(|(file, _)| {
            matches!(fcntl_getlk(&file, &Flock::from(FlockType::ReadLock)), Ok(Some(_)))
        })
    };
    Ok(paths.into_iter().filter(is_held).map(|path| Held { path, pid: None }).collect())
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn a_lock_is_never_missed_while_others_come_and_go() {
        let (folder, is_over) = (tempfile::tempdir().unwrap(), AtomicBool::new(false));
        let locked = |name: String| {
            File::create(folder.path().join(name)).inspect(|file| file.lock().unwrap()).unwrap()
        };
        for count in [1_usize, 200] {
            let paths: Vec<PathBuf> =
                (0..count).map(|number| folder.path().join(format!("{count}-{number}"))).collect();
            let _held: Vec<File> = (0..count).map(|number| locked(format!("{count}-{number}"))).collect();
            is_over.store(false, Ordering::Relaxed);
            let misses = std::thread::scope(|scope| {
                for name in ["a", "b", "c"] {
                    let (file, is_over) = (locked(name.to_owned()), &is_over);
                    scope.spawn(move || {
                        while !is_over.load(Ordering::Relaxed) {
                            file.unlock().and_then(|()| file.lock()).unwrap();
                        }
                    });
                }
                let misses = (0..2_000 / count.isqrt())
                    .filter(|_| !held(paths.clone()).is_ok_and(|found| found.len() == count))
                    .count();
                is_over.store(true, Ordering::Relaxed);
                misses
            });
            assert_eq!(misses, 0, "of {count} locks");
        }
    }
}
