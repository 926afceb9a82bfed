//! The current time. Snapshot tests freeze it, so that every age and date on screen is the same on each run.

use std::cell::Cell;
use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset, Local, Utc};

/// If this environment variable holds an RFC 3339 time, the clock of the whole process is frozen at that time.
pub const VARIABLE: &str = "OSTLER_TEST_NOW";

static FROM_VARIABLE: LazyLock<Option<DateTime<Utc>>> =
    LazyLock::new(|| std::env::var(VARIABLE).ok()?.parse().ok());

thread_local! {
    static FIXED: Cell<Option<DateTime<Utc>>> = const { Cell::new(None) };
}

pub fn now() -> DateTime<Utc> {
    fixed().unwrap_or_else(Utc::now)
}

pub fn fixed() -> Option<DateTime<Utc>> {
    FIXED.get().or(*FROM_VARIABLE)
}

pub fn local_now() -> DateTime<FixedOffset> {
    now().with_timezone(&Local).fixed_offset()
}

/// Freezes the clock of this thread only, since tests share one process.
pub fn fix_on_this_thread(time: DateTime<Utc>) {
    FIXED.set(Some(time));
}
