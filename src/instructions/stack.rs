//! The stack: all the instruction files and skills that one agent loads in one folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::limits::{Limit, Readers};
use super::warnings::Warning;
use crate::domain::Time;
use crate::domain::identity::Agent;
use crate::domain::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LayerScope {
    Managed,
    User,
    Project,
    Local,
    Memory,
    Plugin,
    /// Shipped with the agent.
    Bundled,
}

impl LayerScope {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether files of this scope are the same in every project.
    pub fn is_global(self) -> bool {
        !matches!(self, Self::Project | Self::Local | Self::Memory)
    }

    /// Whether the user owns files of this scope. In the other scopes, an update would overwrite any edit.
    pub fn is_user_owned(self) -> bool {
        !matches!(self, Self::Managed | Self::Plugin | Self::Bundled)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Load {
    Always,
    /// Loaded under the given condition, such as `when src/** is read`.
    Conditional(String),
    /// Truncated from `line` on, counted from 1, for the reason `why`.
    Cut {
        line: usize,
        why: String,
    },
    Shadowed(String),
}

impl Load {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Always => "always",
            Self::Conditional(_) => "conditional",
            Self::Cut { .. } => "cut",
            Self::Shadowed(_) => "shadowed",
        }
    }

    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Always => None,
            Self::Cut { line: 1, why } => Some(format!("dropped: {why}")),
            Self::Cut { line, why } => Some(format!("cut from line {line}: {why}")),
            Self::Conditional(text) | Self::Shadowed(text) => Some(text.clone()),
        }
    }

    pub fn is_shadowed(&self) -> bool {
        matches!(self, Self::Shadowed(_))
    }
}

/// A file as it was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileText {
    /// The path as the agent names it.
    pub path: PathBuf,
    /// The path with symlinks resolved.
    pub real: PathBuf,
    pub bytes: u64,
    pub modified: Option<Time>,
    /// The file's text, or the reason why it could not be read.
    pub text: Result<Arc<str>, String>,
}

impl FileText {
    pub fn content(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    pub fn require_text(&self) -> anyhow::Result<&str> {
        self.text.as_deref().map_err(|reason| anyhow::anyhow!("{} {reason}", self.path.display()))
    }

    /// Returns the length in characters, or in bytes if the file could not be read.
    pub fn chars(&self) -> u64 {
        self.text.as_deref().map_or(self.bytes, chars)
    }

    pub fn link_target(&self) -> Option<&Path> {
        (self.real != self.path).then_some(&self.real)
    }
}

/// Counts characters as Claude Code does, in UTF-16 code units.
pub fn chars(text: &str) -> u64 {
    if text.is_ascii() { text.len() as u64 } else { text.encode_utf16().count() as u64 }
}

/// Estimates tokens: one for every four ASCII characters, and one for each other character.
pub fn tokens(text: &str) -> u64 {
    let ascii = if text.is_ascii() { text.len() } else { text.bytes().filter(u8::is_ascii).count() };
    (ascii / 4 + text.chars().count() - ascii) as u64
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    pub source: FileText,
    pub scope: LayerScope,
    pub load: Load,
    /// The number of imports between this file and a file that the agent loads directly.
    pub depth: usize,
    pub is_rule: bool,
    /// The folder whose sessions load this file, or `None` if all sessions load it.
    pub owner: Option<PathBuf>,
    /// The part of the text that is sent to the model at the start of a session.
    pub sent: Arc<str>,
    /// The sizes at which the agent stops reading this file.
    pub cuts: Vec<Limit>,
}

impl Layer {
    /// A file that the agent loads directly, and sends unchanged if it sends it at all.
    pub fn whole(source: FileText, scope: LayerScope, load: Load, owner: Option<&Path>) -> Self {
        let sent = source.text.clone().ok().filter(|_| load == Load::Always).unwrap_or_default();
        let owner = owner.map(Path::to_owned);
        Self { source, scope, load, depth: 0, is_rule: false, owner, sent, cuts: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    pub source: FileText,
    pub scope: LayerScope,
    /// Whether the skill is listed to the model. A `Cut` skill is listed without its description.
    pub load: Load,
    /// The size of the skill's line in the listing.
    pub listed: u64,
    /// `None` until the transcripts have been read.
    pub uses: Option<Uses>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uses {
    pub count: u64,
    pub last: Option<Time>,
}

/// A path where the agent looks for an instruction file, but where none exists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub path: PathBuf,
    pub scope: LayerScope,
    /// The text that a new file here must begin with, so that everything that loads now still loads.
    pub opening: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SizeUnit {
    Characters,
    Bytes,
    Tokens,
    Lines,
}

impl SizeUnit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Characters => "characters",
            Self::Bytes => "bytes",
            Self::Tokens => "tokens",
            Self::Lines => "lines",
        }
    }

    pub fn count(self, text: &str) -> u64 {
        match self {
            Self::Characters => chars(text),
            Self::Bytes => text.len() as u64,
            Self::Tokens => tokens(text),
            Self::Lines => text.lines().count() as u64,
        }
    }
}

/// How much of a limit is used, in the agent's own unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    pub used: u64,
    pub limit: u64,
    pub unit: SizeUnit,
}

impl Allowance {
    /// The limit of an agent that has none.
    pub const NO_LIMIT: u64 = u32::MAX as u64;

    pub fn is_exceeded(self) -> bool {
        self.used > self.limit
    }

    pub fn share(self) -> f64 {
        self.used as f64 / self.limit.max(1) as f64
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    pub agent: Agent,
    pub folder: PathBuf,
    /// The main working tree of the folder's repository, or else the folder.
    pub repository: PathBuf,
    /// The files in load order, each followed by its imports.
    pub files: Vec<Layer>,
    pub skills: Vec<Skill>,
    pub slots: Vec<Slot>,
    /// The context window, which is a guess unless a live session gives it.
    pub window: u64,
    /// The agent's own limits: on one file, on all always-loaded text (`total`), and on the skill listing (`listing`).
    pub file_limit: Option<u64>,
    pub total: Allowance,
    pub listing: Allowance,
    pub warnings: Vec<Warning>,
    pub problems: Vec<Problem>,
    /// Each file's readers among all agents, by its resolved path. Only the stack on screen has these.
    pub readers: BTreeMap<PathBuf, Readers>,
}

impl Stack {
    /// Whether the layer belongs to a subfolder, so that a session in this folder does not start with it.
    pub fn is_nested(&self, layer: &Layer) -> bool {
        layer.owner.as_ref().is_some_and(|owner| *owner != self.folder && owner.starts_with(&self.folder))
    }

    /// Whether every session in this folder starts with the layer, whole or cut.
    pub fn starts_with(&self, layer: &Layer) -> bool {
        matches!(layer.load, Load::Always | Load::Cut { .. }) && !self.is_nested(layer)
    }

    pub fn at_start(&self) -> impl Iterator<Item = &Layer> {
        self.files.iter().filter(|layer| self.starts_with(layer))
    }

    pub fn sent_chars(&self) -> u64 {
        self.files.iter().map(|layer| chars(&layer.sent)).sum()
    }

    pub fn sent_tokens(&self) -> u64 {
        self.files.iter().map(|layer| tokens(&layer.sent)).sum()
    }

    /// The files that load, at least at times.
    pub fn loading(&self) -> impl Iterator<Item = &Layer> {
        self.files.iter().filter(|layer| !layer.load.is_shadowed())
    }

    /// Finds the skill whose resolved path is `real`.
    pub fn skill(&self, real: &Path) -> Option<&Skill> {
        self.skills.iter().find(|skill| skill.source.real == real)
    }

    pub fn sources(&self) -> impl Iterator<Item = &FileText> {
        self.files.iter().map(|layer| &layer.source).chain(self.skills.iter().map(|skill| &skill.source))
    }

    /// The project's files and skills, without the user's global ones.
    pub fn own_sources(&self) -> impl Iterator<Item = &FileText> {
        let layers = self.loading().map(|layer| (layer.scope, &layer.source));
        let all = layers.chain(self.skills.iter().map(|skill| (skill.scope, &skill.source)));
        all.filter(|(scope, _)| !scope.is_global()).map(|(_, source)| source)
    }

    /// Returns the resolved paths of the stack's files and of its slots.
    pub fn real_paths(&self) -> Vec<PathBuf> {
        self.sources()
            .map(|source| source.real.clone())
            .chain(self.slots.iter().map(|slot| super::changeset::real(&slot.path)))
            .collect()
    }

    /// Finds the layer whose resolved path is `real`. A layer that loads is preferred to a shadowed one.
    pub fn layer(&self, real: &Path) -> Option<&Layer> {
        let layers = self.files.iter().filter(|layer| layer.source.real == real);
        layers.min_by_key(|layer| layer.load.is_shadowed())
    }
}
