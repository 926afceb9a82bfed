//! Finds a lock's holder on Linux through the descriptor that holds it.
//!
//! `/proc/locks` lists every lock, but the kernel makes its reader wait about ten milliseconds.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::file_locks::{self, Held};
use super::files::Stamp;

/// Remembers the descriptor of each lock file. `None` if a search has found none.
#[derive(Default)]
pub struct LockDescriptors(HashMap<PathBuf, Option<Descriptor>>);

struct Descriptor {
    pid: u32,
    number: u32,
}

impl LockDescriptors {
    /// The same as [`file_locks::held`]. A new file's holder is first looked for among the `likely` processes.
    pub fn held(&mut self, paths: Vec<PathBuf>, likely: impl Iterator<Item = u32>) -> io::Result<Vec<Held>> {
        self.0.retain(|path, _| paths.contains(path));
        self.search(paths.iter().filter(|path| !self.0.contains_key(*path)).cloned().collect(), likely);
        let (mut held, mut others) = (Vec::new(), Vec::new());
        for path in paths {
            let descriptor = self.0.entry(path.clone()).or_default();
            match descriptor.as_ref().and_then(|descriptor| descriptor.lock_on(&path)) {
                Some(lock) => held.push(lock),
                None => others.push(path),
            }
        }
        let listed = file_locks::held(others)?;
        for Held { path, pid } in &listed {
            self.search(vec![path.clone()], pid.iter().copied());
        }
        held.extend(listed);
        held.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(held)
    }

    /// Takes no more from `pids` than it needs, because listing processes is slow too.
    fn search(&mut self, mut paths: Vec<PathBuf>, mut pids: impl Iterator<Item = u32>) {
        while !paths.is_empty()
            && let Some(pid) = pids.next()
        {
            for (number, target) in open_files(pid) {
                let descriptor = Descriptor { pid, number };
                let is_held = |path: &PathBuf| {
                    path.file_name() == target.file_name() && descriptor.lock_on(path).is_some()
                };
                if let Some(at) = paths.iter().position(is_held) {
                    self.0.insert(paths.swap_remove(at), Some(descriptor));
                }
            }
        }
    }
}

fn open_files(pid: u32) -> impl Iterator<Item = (u32, PathBuf)> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        Some((entry.file_name().to_str()?.parse().ok()?, fs::read_link(entry.path()).ok()?))
    })
}

impl Descriptor {
    /// `None` unless the descriptor is still that of `path`, and holds its lock.
    fn lock_on(&self, path: &Path) -> Option<Held> {
        let Self { pid, number } = self;
        let open = Stamp::of(Path::new(&format!("/proc/{pid}/fd/{number}")))?.identity;
        (Stamp::of(path)?.identity == open).then_some(())?;
        let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{number}")).ok()?;
        let mut locks =
            info.lines().filter_map(|line| file_locks::exclusive_lock(line.strip_prefix("lock:")?));
        let (holder, ..) = locks.find(|(.., inode)| *inode == open.1)?;
        Some(Held { path: path.to_owned(), pid: Some(holder).filter(|pid| *pid != 0) })
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    #[test]
    fn the_descriptors_always_agree_with_the_table_of_locks() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let paths = Vec::from_iter(["a", "b", "c"].map(|name| folder.path().join(name)));
        let mut files = Vec::from_iter(paths.iter().map(|path| File::create(path).unwrap()));
        let (mut descriptors, mut by_descriptor) = (LockDescriptors::default(), 0);
        for _ in 0..200 {
            let at = random.usize(..paths.len());
            match random.u8(..5) {
                0 => files[at].unlock().unwrap(),
                1 => files[at].lock_shared().unwrap(),
                // The old file may stay locked, though the path now leads to another.
                2 => fs::remove_file(&paths[at]).and_then(|()| File::create(&paths[at])).map(drop).unwrap(),
                3 => files[at]
                    .unlock()
                    .and_then(|()| File::open(&paths[at]))
                    .map(|new| files[at] = new)
                    .unwrap(),
                _ => files[at].lock().unwrap(),
            }
            let likely = random.bool().then(std::process::id).into_iter();
            let mut listed = file_locks::held(paths.clone()).unwrap();
            listed.sort_by(|one, other| one.path.cmp(&other.path));
            assert_eq!(descriptors.held(paths.clone(), likely).unwrap(), listed);
            let is_known =
                |path: &PathBuf| descriptors.0[path].as_ref().is_some_and(|own| own.lock_on(path).is_some());
            assert!(listed.iter().all(|lock| is_known(&lock.path)));
            by_descriptor += listed.len();
        }
        assert!(by_descriptor > 20);
    }
}
