//! How times and paths appear in JSON.

use std::path::{Path, PathBuf};

use chrono::SecondsFormat;
use serde::{Serialize, Serializer};

use crate::domain::Time;

pub fn time<S: Serializer>(time: &Option<Time>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true)).serialize(serializer)
}

/// Lossy, because serde refuses a path that is not UTF-8 and would fail the whole document.
pub fn path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(serializer)
}

pub fn optional_path<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

pub fn shared<T: serde::Serialize, S: Serializer>(
    value: &Option<std::sync::Arc<T>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&value.as_deref(), serializer)
}
