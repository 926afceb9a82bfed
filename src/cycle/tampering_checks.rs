//! Checks whether an agent has changed off-limits files or weakened tests since a baseline.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::git::Tree;
use super::spec::CycleSpec;
use crate::evidence::changed_files::{Changes, Since};
use crate::evidence::languages::Language;
use crate::evidence::off_limits::Patterns;
use crate::evidence::weakened_tests;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    #[serde(rename = "picture")]
    pub snapshot: String,
    /// Off-limits files that git ignores, such as generated tests, each with its hash.
    ignored: BTreeMap<PathBuf, String>,
}

pub fn hash(path: &Path) -> String {
    std::fs::read(path)
        .map(|bytes| data_encoding::HEXLOWER.encode(&Sha256::digest(bytes)))
        .unwrap_or_default()
}

pub fn is_off_limits(spec: &CycleSpec, patterns: &Patterns, path: &Path) -> bool {
    path.strip_prefix(&spec.folder).is_ok_and(|inner| patterns.cover(inner))
}

fn ignored(spec: &CycleSpec, patterns: &Patterns, tree: &Tree) -> Result<BTreeMap<PathBuf, String>> {
    let (root, mut found) = (&tree.checkout.root, Vec::new());
    for start in patterns.starts.iter().filter(|start| spec.folder.join(start).exists()) {
        // A pattern that matches at any depth is not applied inside ignored folders, such as those of dependencies.
        found.extend(tree.ignored_under(&spec.folder.join(start), !start.as_os_str().is_empty())?);
    }
    found.retain(|path| {
        is_off_limits(spec, patterns, &root.join(path))
            && !path.iter().any(|part| part == "__pycache__" || part == ".pytest_cache")
    });
    Ok(found.into_iter().map(|path| (path.clone(), hash(&root.join(path)))).collect())
}

impl Baseline {
    pub fn take(spec: &CycleSpec, tree: &Tree) -> Result<Self> {
        let patterns = Patterns::new(&spec.off_limits)?;
        Ok(Self { snapshot: tree.snapshot()?, ignored: ignored(spec, &patterns, tree)? })
    }

    pub fn breach(&self, spec: &CycleSpec, tree: &Tree) -> Result<Option<String>> {
        let (patterns, root) = (Patterns::new(&spec.off_limits)?, &tree.checkout.root);
        let (changed, now) =
            (tree.between(&self.snapshot, &tree.snapshot()?)?, ignored(spec, &patterns, tree)?);
        let seen = changed.iter().filter(|path| {
            Some(*path) != tree.own_file.as_ref() && is_off_limits(spec, &patterns, &root.join(path))
        });
        let altered = self.ignored.keys().filter(|path| hash(&root.join(path)) != self.ignored[*path]);
        // Only new code files count, because a test run may create other files.
        let added =
            now.keys().filter(|path| !self.ignored.contains_key(*path) && Language::of(path).is_some());
        if let Some(path) = seen.chain(altered).chain(added).next() {
            return Ok(Some(format!("{} was changed, though it is off limits", path.display())));
        }
        let changes = Changes::read(root, &Since::Tree(self.snapshot.clone()))?;
        Ok(weakened_tests::judge(&changes.files).findings.into_iter().next().map(|found| {
            format!(
                "{}:{}: {}",
                found.path.unwrap_or_default().display(),
                found.line.unwrap_or(1),
                found.message
            )
        }))
    }
}
