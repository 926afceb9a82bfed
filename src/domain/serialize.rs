//! Serde helpers for values that JSON cannot hold as they are.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

/// Lossy, because serde refuses a path that is not UTF-8 and would fail the whole document.
pub fn path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(serializer)
}

pub fn optional_path<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}
