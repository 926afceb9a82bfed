//! Problems: what could not be read or done, with the path that it concerns.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::serialize;

/// Something that could not be read. The rest is shown regardless.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    #[serde(serialize_with = "serialize::path")]
    pub path: PathBuf,
    pub message: String,
}

impl Problem {
    pub fn new(path: impl Into<PathBuf>, message: impl ToString) -> Self {
        Self { path: path.into(), message: message.to_string() }
    }
}
