//! A log that is kept as the rows of a database, and is read like a file of lines.
//!
//! Each row counts as [`ROW`] bytes, whatever its size. Offsets, lengths and budgets therefore work as for a file.

use std::fmt::Debug;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use chrono::{DateTime, Utc};

use super::files::Stamp;

/// About the size of a usual row.
pub const ROW: u64 = 1024;

/// Holds logs whose rows are numbered from 0, and never change once they are written.
pub trait Table: Debug + Sync {
    /// Whether `path` names one of these logs. Only the path is looked at.
    fn holds(&self, path: &Path) -> bool;

    /// The database's identity, and the log's length. It fails if there is no such log.
    fn stamp(&self, path: &Path) -> io::Result<Stamp>;

    fn modified(&self, path: &Path) -> Option<DateTime<Utc>>;

    /// Passes on each row from number `first` on, with its number, until `each` breaks.
    fn rows(
        &self,
        path: &Path,
        first: u64,
        each: &mut dyn FnMut(u64, &str) -> ControlFlow<()>,
    ) -> io::Result<()>;
}
