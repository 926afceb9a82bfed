//! Finds who holds each lock. Where the system does not report it, as on macOS, that is the file's only opener.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use super::file_locks::Held;
use super::files::Stamp;
use super::{process, run};

const TIMEOUT: Duration = Duration::from_secs(1);
/// How long to wait before searching again for a holder that was not found.
const RETRY_DELAY: TimeDelta = TimeDelta::seconds(30);

/// Remembers each lock's holder, because a search runs another program.
#[derive(Default)]
pub struct LockHolders {
    /// Keyed by path and inode, because the next holder may create the file anew.
    known: HashMap<(PathBuf, u64), Holder>,
    #[cfg(target_os = "linux")]
    descriptors: super::lock_descriptors::LockDescriptors,
}

#[derive(Clone, Copy)]
enum Holder {
    Found { pid: u32, birth: i64 },
    NotFound { at: DateTime<Utc> },
}

impl LockHolders {
    /// Those of `paths` that are locked. Their holders are expected to be `likely`, or processes called `program`.
    pub fn held(
        &mut self,
        paths: Vec<PathBuf>,
        program: &str,
        likely: Option<u32>,
        now: DateTime<Utc>,
    ) -> std::io::Result<Vec<Held>> {
        let mut held = self.reported(paths, program, likely)?;
        // Linux omits only a holder in another pid namespace, which no search would find.
        if !cfg!(target_os = "linux") {
            self.complete_from(&mut held, now, || open_files(program));
        }
        Ok(held)
    }

    #[cfg(target_os = "linux")]
    fn reported(
        &mut self,
        paths: Vec<PathBuf>,
        program: &str,
        likely: Option<u32>,
    ) -> std::io::Result<Vec<Held>> {
        self.descriptors.held(paths, likely.into_iter().chain(process::newest_named(program)))
    }

    #[cfg(not(target_os = "linux"))]
    fn reported(&mut self, paths: Vec<PathBuf>, _: &str, _: Option<u32>) -> std::io::Result<Vec<Held>> {
        super::file_locks::held(paths)
    }

    /// Calls `search` at most once, however many holders are unknown.
    fn complete_from(&mut self, held: &mut [Held], now: DateTime<Utc>, search: impl FnOnce() -> String) {
        let (mut before, listing) = (std::mem::take(&mut self.known), std::cell::LazyCell::new(search));
        for lock in held.iter_mut().filter(|lock| lock.pid.is_none()) {
            let Some(inode) = Stamp::of(&lock.path).map(|stamp| stamp.identity.1) else { continue };
            let key = (lock.path.clone(), inode);
            let holder = before.remove(&key).filter(|holder| holder.is_current(now)).unwrap_or_else(|| {
                let found = only_opener(&listing, &lock.path, inode)
                    .and_then(|pid| Some(Holder::Found { pid, birth: process::running(pid)?.birth() }));
                found.unwrap_or(Holder::NotFound { at: now })
            });
            if let Holder::Found { pid, .. } = holder {
                lock.pid = Some(pid);
            }
            self.known.insert(key, holder);
        }
    }
}

impl Holder {
    fn is_current(&self, now: DateTime<Utc>) -> bool {
        match *self {
            Self::Found { pid, birth } => process::is_running(pid, birth),
            Self::NotFound { at } => (now - at).abs() < RETRY_DELAY,
        }
    }
}

/// One field on each line: `p` and a pid, and then for each open file `i` and its inode, and `n` and its path.
fn open_files(program: &str) -> String {
    // The first options turn off name lookups and warnings. No file is named, as lsof fails if one is not open.
    let mut command = run::command(&["lsof", "-nPw", "-F", "pin", "-c", program]);
    run::output(&mut command, &[], TIMEOUT).unwrap_or_default()
}

/// `None` if several processes have the file open, because any of them could be the holder.
fn only_opener(listing: &str, file: &Path, inode: u64) -> Option<u32> {
    let (mut pid, mut listed_inode, mut openers) = (None::<u32>, None::<u64>, Vec::new());
    for (field, value) in listing.lines().filter_map(|line| line.split_at_checked(1)) {
        match field {
            "p" => pid = value.parse().ok(),
            "i" => listed_inode = value.parse().ok(),
            // Folders are not compared, because lsof resolves links and escapes unusual characters.
            "n" if listed_inode.take() == Some(inode)
                && value.rsplit('/').next().map(OsStr::new) == file.file_name() =>
            {
                openers.extend(pid)
            }
            _ => {}
        }
    }
    openers.dedup();
    openers.pop().filter(|_| openers.is_empty())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::fs::File;

    use super::*;
    use crate::system::clock;

    #[test]
    fn a_file_has_a_holder_only_if_one_process_has_it_open() {
        let cases = [
            ("p7\nf3\ni40\nn/private/locks/a.lock\nf4\ni40\nn/private/locks/a.lock\n", Some(7)),
            ("p7\ni41\nn/other/a.lock\np8\ni40\nn/locks/b.lock\np9\ni40\nn/locks/a.lock\n", Some(9)),
            ("p7\ni40\nn/locks/a.lock\np8\ni40\nn/locks/a.lock\n", None),
            ("p7\ni40\nn/elsewhere\nn/locks/a.lock\n", None),
            ("", None),
        ];
        for (listing, wanted) in cases {
            assert_eq!(only_opener(listing, Path::new("/locks/a.lock"), 40), wanted, "{listing}");
        }
    }

    #[test]
    fn one_search_serves_all_locks_until_a_holder_ends_or_a_retry_is_due() {
        let (folder, searches, now) = (tempfile::tempdir().unwrap(), Cell::new(0), clock::now());
        let paths = ["a", "b", "unseen"].map(|name| folder.path().join(name));
        paths.iter().for_each(|path| drop(File::create(path).unwrap()));
        let mut child = run::command(&["cat"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
        let pids = [std::process::id(), child.id()];
        let entry = |(pid, path): (&u32, &PathBuf)| {
            format!("p{pid}\ni{}\nn{}\n", Stamp::of(path).unwrap().identity.1, path.display())
        };
        let mut holders = LockHolders::default();
        let mut found = |now| {
            let mut held = paths.clone().map(|path| Held { path, pid: None });
            holders.complete_from(&mut held, now, || {
                searches.set(searches.get() + 1);
                pids.iter().zip(&paths).map(entry).collect()
            });
            (held.map(|lock| lock.pid), searches.get())
        };
        let both = [Some(pids[0]), Some(pids[1]), None];
        assert_eq!([found(now), found(now), found(now + RETRY_DELAY)], [(both, 1), (both, 1), (both, 2)]);
        child.wait().unwrap();
        assert_eq!(found(now + RETRY_DELAY), ([Some(pids[0]), None, None], 3));
    }

    #[test]
    #[ignore = "runs lsof"]
    fn the_real_lsof_names_the_process_that_has_the_file_open() {
        let folder = tempfile::Builder::new().prefix("a b é").tempdir().unwrap();
        let path = folder.path().join("thread.lock");
        let mut command = run::command(&["cat"]);
        command.stdin(std::process::Stdio::piped()).stdout(File::create(&path).unwrap());
        let mut child = command.spawn().unwrap();
        let mut held = [Held { path, pid: None }];
        LockHolders::default().complete_from(&mut held, clock::now(), || open_files("cat"));
        assert_eq!(held[0].pid, Some(child.id()));
        child.wait().unwrap();
    }
}
