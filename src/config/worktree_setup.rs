//! What a project's table says to do in a new worktree.

use std::path::{Component, PathBuf};

use anyhow::{Result, ensure};
use toml::Spanned;

use super::Environment;
use super::projects::Tables;
use super::toml_file::TomlSource;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorktreeSetup {
    pub project: PathBuf,
    /// Files and folders, relative to the project and inside it.
    pub copy: Vec<PathBuf>,
    /// A program and its arguments. It is empty if nothing is to be run.
    pub command: Vec<String>,
}

pub fn resolve(
    tables: &Tables,
    source: &TomlSource,
    environment: &Environment,
) -> Result<Vec<WorktreeSetup>> {
    let inside = |path: &Spanned<PathBuf>| {
        let parts: Vec<_> = path.get_ref().components().filter(|part| *part != Component::CurDir).collect();
        let is_plain =
            |part: &Component<'_>| matches!(part, Component::Normal(name) if *name != ".git" && *name != "~");
        let expected = "expected the path of a file or folder within the project, such as \".env\"";
        ensure!(!parts.is_empty() && parts.iter().all(is_plain), source.error(path.span(), expected));
        Ok(PathBuf::from_iter(parts))
    };
    let used = tables
        .iter()
        .filter(|(_, table)| !table.worktree_copy.is_empty() || !table.worktree_setup.is_empty());
    used.map(|(folder, table)| {
        Ok(WorktreeSetup {
            project: source.folder(folder, environment)?,
            copy: table.worktree_copy.iter().map(inside).collect::<Result<_>>()?,
            command: environment.expand_program(table.worktree_setup.clone()),
        })
    })
    .collect()
}
