//! Records which files a piece of work reads, so that its result can be kept for as long as they do not change.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::files::Stamp;

/// Each file with its stamp at the last read. `None` is for a file that could not be opened.
pub type FileReads = BTreeMap<PathBuf, Option<Stamp>>;

thread_local! {
    static CURRENT: RefCell<Option<FileReads>> = const { RefCell::new(None) };
}

/// Adds the files that `work` opens on this thread to `reads`. Within another recording, they go to that one instead.
pub fn record<T>(reads: &mut FileReads, work: impl FnOnce() -> T) -> T {
    struct Recording<'a>(&'a mut FileReads);
    // A job that panics must not leave its thread recording.
    impl Drop for Recording<'_> {
        fn drop(&mut self) {
            self.0.extend(CURRENT.take().into_iter().flatten());
        }
    }
    if CURRENT.with_borrow(Option::is_some) {
        return work();
    }
    CURRENT.set(Some(FileReads::new()));
    let _recording = Recording(reads);
    work()
}

/// Adds what another thread has recorded to this thread's recording, if there is one.
pub fn add(reads: FileReads) {
    reads.into_iter().for_each(|(path, stamp)| note(&path, stamp));
}

pub(super) fn note(path: &Path, stamp: Option<Stamp>) {
    CURRENT.with_borrow_mut(|reads| reads.as_mut().map(|reads| reads.insert(path.to_owned(), stamp)));
}
