//! The commands and updates for the upkeep of skills, for principles, and for comparing two agents' files.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::identity::Agent;
use crate::instructions::changeset::Changeset;
use crate::instructions::comparison::ComparedRow;
use crate::instructions::repeats::Repeat;
use crate::instructions::statements::Place;
use crate::instructions::target_file::TargetFile;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UpkeepCommand {
    List(Query),
    Plan(Change),
    /// Adds the principle at once, because the user has seen its text and its place.
    Add(Principle),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UpkeepUpdate {
    /// The answer to a query, or the reason why there is none.
    Listed(Query, Result<Listing, String>),
    Preview(ChangePreview),
    /// The principle with this text is in its file.
    Added(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Query {
    /// The files of the skill with this file.
    SkillFiles(PathBuf),
    Repeats,
    /// Two agents' files in this folder, or their global files.
    Comparison(Option<PathBuf>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Listing {
    SkillFiles(Vec<SkillFile>),
    Repeats(Vec<Repeat>),
    Comparison(Box<Comparison>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SkillFile {
    /// The path within the skill's folder.
    pub name: String,
    pub real: PathBuf,
    pub bytes: u64,
    /// The start of the file's text, or the reason why it has none.
    pub start: Result<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub files: FilePair,
    pub rows: Vec<ComparedRow>,
}

/// The main instruction files of two agents for one folder, as they were read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilePair {
    /// `None` for the global files.
    pub owner: Option<PathBuf>,
    pub sides: [Side; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side {
    pub agent: Agent,
    pub file: TargetFile,
    /// Whether the agent also loads the other side's file.
    pub loads_other: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// `path` is the skill's folder or its file.
    Skill { path: PathBuf, action: SkillAction },
    /// Move the passage from every project to the global files.
    Promote(Repeat),
    /// Copy statements of the side `from` to the other side.
    Copy { files: Box<FilePair>, from: usize, statements: Vec<usize> },
    /// Make the side whose agent has imports import the other.
    Import(Box<FilePair>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SkillAction {
    Delete,
    Rename(String),
    Disable,
    Enable,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principle {
    pub file: TargetFile,
    pub place: Place,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangePreview {
    pub changeset: Changeset,
    /// The same change in fewer steps, for showing only.
    pub simplified: Option<Changeset>,
    pub notes: Vec<String>,
}

impl ChangePreview {
    pub fn new(changeset: Changeset, notes: Vec<String>) -> Self {
        Self { changeset, simplified: None, notes }
    }

    pub fn shown(&self) -> &Changeset {
        self.simplified.as_ref().unwrap_or(&self.changeset)
    }
}
