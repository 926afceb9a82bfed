//! How far the user has got with a changed file: whether they marked it as read, and which version they last saw.

use serde::{Deserialize, Serialize};

use super::FileDiff;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// A digest of the file's old and new text. A mark or a look holds only for the version that it was made on.
    pub version: String,
    pub is_read: bool,
    /// Whether this is the version that the user saw last.
    pub is_seen: bool,
    /// The changes since the last other version that the user saw. `None` if no such version is known.
    pub since_look: Option<Box<FileDiff>>,
}

/// A version of a file that the user has seen, as a patch on the text that the diff starts from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Look {
    pub version: String,
    /// The numbers of the removed lines in the old text, in ascending order.
    pub removed: Vec<usize>,
    /// The added lines with their numbers in the new text, in ascending order.
    pub added: Vec<(usize, String)>,
}

impl Look {
    pub fn at(file: &FileDiff) -> Self {
        let lines = |sign| file.hunks.iter().flatten().filter(move |line| line.sign == sign);
        Self {
            version: file.reading.version.clone(),
            removed: lines('-').map(|line| line.number).collect(),
            added: lines('+').map(|line| (line.number, line.text.clone())).collect(),
        }
    }
}

/// What is stored about the user's reading of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadingRecord {
    pub read_version: Option<String>,
    /// The most recent look comes first.
    pub looks: Vec<Look>,
}
