//! The size of a session's changes, summed from the edits and commits in its transcript.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// A line that is edited twice counts twice, and lines written by shell commands are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    pub commits: usize,
    /// Whether no edit has followed the last commit.
    pub is_committed: bool,
}

impl Changes {
    /// Adds the lines and commits of later work. Files are left out, because both may have edited the same ones.
    pub fn extend(&mut self, later: Self) {
        self.added += later.added;
        self.removed += later.removed;
        self.commits += later.commits;
        self.is_committed |= later.is_committed;
    }

    /// The commits if they hold all the edits, and otherwise the lines.
    pub fn label(&self) -> Option<String> {
        if self.is_committed { counted(self.commits, "commit") } else { self.lines() }
    }

    pub fn describe(&self) -> Option<String> {
        let parts = [counted(self.files, "file"), self.lines(), counted(self.commits, "commit")];
        Some(parts.into_iter().flatten().join(", ")).filter(|text| !text.is_empty())
    }

    pub fn lines(&self) -> Option<String> {
        let short =
            |lines: usize| if lines < 1_000 { lines.to_string() } else { format!("{}k", lines / 1_000) };
        (self.added > 0 || self.removed > 0)
            .then(|| format!("+{} -{}", short(self.added), short(self.removed)))
    }
}

fn counted(number: usize, noun: &str) -> Option<String> {
    (number > 0).then(|| format!("{number} {noun}{}", if number == 1 { "" } else { "s" }))
}
