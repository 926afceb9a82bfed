//! The commands and updates of the instructions screen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::upkeep::{UpkeepCommand, UpkeepUpdate};
use crate::domain::Time;
use crate::domain::identity::Home;
use crate::domain::machine::Machine;
use crate::domain::session::Session;
use crate::instructions::changeset::Changeset;
use crate::instructions::projects::Survey;
use crate::instructions::pruning::Plan;
use crate::instructions::stack::{FileText, Stack};
use crate::instructions::warnings::Budget;

/// Identifies an instruction stack: one agent in one folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StackKey {
    pub home: Home,
    pub folder: PathBuf,
}

impl StackKey {
    pub fn of(session: &Session) -> Option<Self> {
        Some(Self { home: session.key.home.clone(), folder: session.place.cwd.clone()? })
    }
}

/// A command from the instructions screen. File paths have their symlinks resolved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InstructionsCommand {
    /// Keep this stack up to date.
    Show(Option<StackKey>),
    /// Keep this file's text up to date.
    Edit(Option<PathBuf>),
    /// `base` is the file as it was read, or `None` if there was none.
    Save {
        path: PathBuf,
        base: Option<Arc<str>>,
        raw: String,
    },
    KeepUnsaved {
        path: PathBuf,
        base: Option<Arc<str>>,
        text: Option<String>,
    },
    Seen {
        path: PathBuf,
        raw: Arc<str>,
    },
    NewSkill {
        name: String,
        description: String,
        is_personal: bool,
    },
    Plan(MoveRequest),
    Upkeep(Box<UpkeepCommand>),
    Apply(Changeset),
    /// Undo the last change to a file of the stack on screen.
    Undo,
    Redo,
    DraftPlan(FileText),
    /// Make the plan's changeset anew, from its choices.
    RevisePlan(Box<Plan>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum InstructionsUpdate {
    StackView(Arc<StackView>),
    Projects(Arc<Survey>),
    /// An update whose paths are on another machine. Only this process can make one.
    #[serde(skip)]
    OnHost(Machine, Box<Self>),
    /// The changeset was refused, because one of its files has changed since it was read.
    Outdated(Changeset),
    /// The file being edited. It is sent when opened, and whenever someone else changes it.
    Document {
        path: PathBuf,
        raw: Option<Arc<str>>,
        unsaved: Option<(Option<String>, String)>,
    },
    Saved {
        path: PathBuf,
        raw: Arc<str>,
    },
    Upkeep(Box<UpkeepUpdate>),
    Created(PathBuf),
    Preview(Box<Preview>),
    /// The pruning plan that was asked for this file, or the reason why there is none.
    Plan(PathBuf, Result<Box<Plan>, String>),
}

/// An instruction stack with its stored history, for display.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StackView {
    pub stack_key: StackKey,
    pub stack: Stack,
    pub budget: Budget,
    pub growth: BTreeMap<PathBuf, Growth>,
    pub unsaved: Vec<PathBuf>,
    /// The fraction of transcripts indexed so far. `recorded_since` is when the oldest one began.
    pub indexed: f64,
    pub recorded_since: Option<Time>,
    /// The label of the change that undo would revert.
    pub last_change: Option<String>,
    pub last_undone: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Growth {
    /// The growth in characters over the last week, or since the file was first seen.
    pub this_week: i64,
    /// The recorded sizes, oldest first.
    pub sizes: Vec<u64>,
    /// The text that the user last saw, and when. `None` unless the file has changed since.
    pub last_seen: Option<(Arc<str>, Time)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveRequest {
    /// The source file as it was shown to the user.
    pub from: FileText,
    pub what: Selection,
    pub to: Destination,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Selection {
    /// Nodes of the source file's outline.
    Passages {
        nodes: BTreeSet<usize>,
        leaves_pointer: bool,
    },
    WholeSkill,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Destination {
    NewSkill { name: String, description: String },
    Skill(PathBuf),
    Layer(PathBuf),
    NewRule { name: String, patterns: Vec<String> },
    // A new file in the folder of the skill that the text leaves. `name` has no extension.
    BesideSkill { name: String },
    Nowhere,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preview {
    pub move_request: MoveRequest,
    pub changeset: Changeset,
    /// The file that `chars_before` and `chars_after` measure.
    pub measured: PathBuf,
    pub chars_before: u64,
    pub chars_after: u64,
    pub notes: Vec<String>,
}
