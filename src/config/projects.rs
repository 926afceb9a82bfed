//! The `[projects]` table, which sets each project's gates, tests and worktree setup.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Deserialize;
use toml::Spanned;

use super::Environment;
use super::toml_file::TomlSource;
use crate::domain::evidence::gate::Project;

pub type Tables = BTreeMap<Spanned<PathBuf>, ProjectTable>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct ProjectTable {
    require_plan: bool,
    require_review: bool,
    pub(super) worktree_copy: Vec<Spanned<PathBuf>>,
    pub(super) worktree_setup: Vec<String>,
    off_limits: Vec<Spanned<String>>,
    pub(super) test: Option<Spanned<Vec<String>>>,
    pub(super) test_timeout: Option<super::Within<1, 86_400>>,
    pub(super) auto_verify: bool,
}

/// Rejects a pattern that can match nothing, because its gate would protect nothing.
pub fn pattern(pattern: &Spanned<String>, source: &TomlSource) -> Result<String> {
    let text = pattern.get_ref();
    globset::Glob::new(text).map_err(|error| source.error(pattern.span(), error))?;
    let is_outside = text.starts_with(['~', '!']) || text.split('/').any(|part| part == "..");
    let expected = "expected a pattern for paths within the project, such as \"tests/golden/**\"";
    ensure!(!is_outside && !text.trim_matches(['/', '.']).is_empty(), source.error(pattern.span(), expected));
    Ok(text.clone())
}

pub fn resolve(tables: &Tables, source: &TomlSource, environment: &Environment) -> Result<Vec<Project>> {
    let project = |(folder, table): (&Spanned<PathBuf>, &ProjectTable)| {
        Ok(Project {
            folder: source.folder(folder, environment)?,
            require_plan: table.require_plan,
            require_review: table.require_review,
            off_limits: table.off_limits.iter().map(|one| pattern(one, source)).collect::<Result<_>>()?,
        })
    };
    tables.iter().map(project).collect()
}

/// The gates that can still be read from an invalid config file.
pub fn salvage(source: &TomlSource, environment: &Environment) -> Vec<Project> {
    let tables = source.salvage("projects").and_then(|tables| toml::Table::deserialize(tables).ok());
    let project = |(folder, table): (String, toml::Value)| {
        let is_set = |key| table.get(key).and_then(toml::Value::as_bool) == Some(true);
        let patterns = table.get("off_limits").and_then(toml::Value::as_array).into_iter().flatten();
        let valid = |text: &toml::Value| pattern(&Spanned::new(0..0, text.as_str()?.to_owned()), source).ok();
        Some(Project {
            folder: environment.expand(folder.as_ref())?,
            require_plan: is_set("require_plan"),
            require_review: is_set("require_review"),
            off_limits: patterns.filter_map(valid).collect(),
        })
    };
    tables.into_iter().flatten().filter_map(project).collect()
}
