//! The log for bug reports, and the reporting of panics.
//!
//! An event may hold only names from the source, numbers and paths: never a prompt, a command or an error's text.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

/// At this size the log replaces its one older copy, and starts again.
const LIMIT: u64 = 512 * 1024;

thread_local! {
    /// Where the last panic on this thread happened.
    static PANICKED_AT: RefCell<String> = const { RefCell::new(String::new()) };
}

pub fn start(path: PathBuf) {
    let writer =
        move || open(&path).map_or_else(|_| Box::new(io::sink()) as Box<dyn Write>, |file| Box::new(file));
    // This fails only if the log has been started already.
    let _ = tracing_subscriber::fmt().with_writer(writer).log_internal_errors(false).try_init();
}

/// The file is opened for each event, because events are rare and several processes share it.
fn open(path: &Path) -> io::Result<File> {
    if path.metadata().is_ok_and(|file| file.len() >= LIMIT) {
        fs::rename(path, path.with_added_extension("old"))?;
    }
    File::options().create(true).append(true).mode(0o600).open(path)
}

/// Logs panics in place of printing them, which would garble the screen. Their messages may quote the user's text.
pub fn record_panics() {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        tracing::error!(place, "panic");
        PANICKED_AT.set(format!(" at {place}"));
    }));
}

/// Runs `work`, and turns a panic into a message for the user.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
        format!(
            "ostler has a bug{}; please report it with the log that `ostler doctor` names",
            PANICKED_AT.take()
        )
    })
}
