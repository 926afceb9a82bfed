//! Plans the moves that bring a file under its limit, from its text and the project's paths alone.
//!
//! `candidates` divides the file, `selection` chooses among the parts, and `rewrite` makes the changeset.

mod blocks;
pub mod candidates;
mod naming;
pub mod pending;
pub mod rewrite;
pub mod selection;
pub mod subjects;
mod vocabulary;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::changeset::Changeset;
use super::limits::Limit;
use super::passages::Passage;
use super::stack::FileText;

/// A plan aims at this share of the limit, so that the file has room to grow.
pub const TARGET_PERCENT: u64 = 80;

pub fn target_of(limit: Limit) -> u64 {
    limit.most * TARGET_PERCENT / 100
}

/// Where a move takes its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Skill {
        name: String,
        description: String,
    },
    /// The instruction file of a subfolder, whose path is relative to the source's project folder.
    Folder(PathBuf),
    Rule {
        name: String,
        patterns: Vec<String>,
    },
    /// A plain file, which an agent reads when the pointer tells it to.
    File {
        name: String,
    },
}

impl Place {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Skill { .. } => "skill",
            Self::Folder(_) => "folder",
            Self::Rule { .. } => "rule",
            Self::File { .. } => "file",
        }
    }

    /// Whether both places load with the same files. A skill and a plain file load with none.
    pub fn has_scope_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folder(own), Self::Folder(other)) => own == other,
            (Self::Rule { patterns: own, .. }, Self::Rule { patterns: other, .. }) => own == other,
            _ => false,
        }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Skill { name, .. } | Self::Rule { name, .. } | Self::File { name } => Some(name),
            Self::Folder(_) => None,
        }
    }
}

/// The part of a move that the user can change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// If this is false, the text stays.
    pub moves: bool,
    pub place: Place,
}

/// Passages that go to one place together, or that stay together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedMove {
    pub title: String,
    pub passages: Vec<Passage>,
    pub chars: u64,
    pub why: String,
    pub choice: Choice,
    /// A draft of each kind of place that the text could go to.
    pub drafts: Vec<Place>,
    pub pointer: Pointer,
    /// The destination file. It is set for the moves of a plan that has a changeset.
    pub path: Option<PathBuf>,
    /// For a rule, the number of files that its patterns match.
    pub matches: Option<usize>,
}

/// What the line that is left in the source says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    pub label: String,
    /// Whether the text is the later part of a list item, whose first paragraph stays.
    pub is_details: bool,
    /// Safety rules that are in the middle of a moved paragraph. The pointer repeats them.
    pub quotes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The file as it was when the plan was made.
    pub source: FileText,
    /// The folder from which the file's readers were found.
    pub folder: PathBuf,
    /// The strictest limit on the file as the plan leaves it.
    pub limit: Limit,
    /// The moves that were proposed, and then the parts that stay.
    pub moves: Vec<PlannedMove>,
    /// What changes for the file's readers.
    pub notes: Vec<String>,
    /// Why the choices cannot be carried out. The changeset is then empty.
    pub problem: Option<String>,
    pub changeset: Changeset,
}

impl Plan {
    pub fn chosen(&self) -> impl Iterator<Item = &PlannedMove> {
        self.moves.iter().filter(|planned| planned.choice.moves)
    }

    pub fn staying(&self) -> impl Iterator<Item = &PlannedMove> {
        self.moves.iter().filter(|planned| !planned.choice.moves)
    }

    pub fn text_after(&self) -> &str {
        self.changeset.edit_of(&self.source.real).map_or(self.source.content(), |step| step.after.text())
    }

    pub fn reaches_target(&self) -> bool {
        self.limit.measure(self.text_after()).used <= target_of(self.limit)
    }
}
