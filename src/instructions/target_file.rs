//! An instruction file that text can be added to, whether or not it exists yet.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changeset::{Changeset, real};
use super::line_endings::with_line_endings_of;
use super::stack::{FileText, LayerScope, Slot, Stack};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetFile {
    pub path: PathBuf,
    pub real: PathBuf,
    pub exists: bool,
    /// The file's text or, if there is no file, the text that it must begin with.
    pub raw: Arc<str>,
}

impl TargetFile {
    pub fn existing(source: &FileText) -> Result<Self> {
        let raw = source.require_text()?.into();
        Ok(Self { path: source.path.clone(), real: source.real.clone(), exists: true, raw })
    }

    pub fn missing(slot: &Slot) -> Self {
        Self {
            path: slot.path.clone(),
            real: real(&slot.path),
            exists: false,
            raw: slot.opening.as_str().into(),
        }
    }

    /// The agent's main file for the folder `owner`, or its global file. `None` if the agent would read none there.
    pub fn main(stack: &Stack, owner: Option<&Path>) -> Result<Option<Self>> {
        let scope = if owner.is_some() { LayerScope::Project } else { LayerScope::User };
        let layers = stack.files.iter().filter(|layer| {
            (layer.scope, layer.owner.as_deref(), layer.depth, layer.is_rule) == (scope, owner, 0, false)
                && (!layer.load.is_shadowed() || layer.source.content().trim().is_empty())
        });
        if let Some(layer) = layers.min_by_key(|layer| layer.load.is_shadowed()) {
            return Self::existing(&layer.source).map(Some);
        }
        let is_there =
            |slot: &&Slot| slot.scope == scope && owner.is_none_or(|owner| slot.path.parent() == Some(owner));
        Ok(stack.slots.iter().find(is_there).map(Self::missing))
    }

    /// Adds a step that gives the file `text`, with the file's own line endings. `mode` is for a new file.
    pub fn write(&self, changeset: &mut Changeset, text: &str, mode: Option<u32>) {
        changeset.write(
            &self.real,
            self.exists.then_some(&*self.raw),
            with_line_endings_of(&self.raw, text),
            mode,
        );
    }
}
