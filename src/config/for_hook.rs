//! The parts of the config that the hook needs. An error in the other parts does not stop the hook from working.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::toml_file::TomlSource;
use super::{ContextTable, Environment, File, Handoffs, projects};
use crate::domain::evidence::gate::Project;

pub struct ForHook {
    pub handoffs: Handoffs,
    pub windows: BTreeMap<String, u64>,
}

impl ForHook {
    pub fn load(file: &Path) -> Option<Self> {
        let source = TomlSource::read(file).ok()?;
        let context =
            source.salvage("context").map_or(Ok(ContextTable::default()), ContextTable::deserialize).ok()?;
        Some(Self { handoffs: context.handoffs(), windows: context.windows() })
    }
}

/// The projects that a config file lists.
pub enum Projects {
    /// The file is valid, or does not exist.
    Complete(Vec<Project>),
    /// The file is invalid or unreadable, so this list may be incomplete.
    Partial(Vec<Project>),
}

impl Projects {
    pub fn load(file: &Path, user_home: &Path) -> Self {
        let Ok(source) = TomlSource::read_or_empty(file) else { return Self::Partial(Vec::new()) };
        let environment = Environment::at(user_home);
        // The whole file is checked, because a misspelt `[project."…"]` is an unknown key outside `projects`.
        let strict =
            || -> Result<_> { projects::resolve(&source.parse::<File>()?.projects, &source, &environment) };
        strict().map_or_else(|_| Self::Partial(projects::salvage(&source, &environment)), Self::Complete)
    }
}
