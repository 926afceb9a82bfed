//! Classifies edited files as plan, code or scratch, and provides path utilities.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::domain::identity::Agent;
use crate::domain::prose::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Plan,
    Code,
    /// Temporary files and the agent's notes to itself, which are not part of the work.
    Scratch,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// The whole file was written. `heading` is the title of a Markdown file.
    Written {
        heading: Option<String>,
    },
    Patched,
}

const TEMPORARY: [&str; 6] =
    ["/tmp", "/private/tmp", "/var/tmp", "/var/folders", "/private/var/folders", "/dev"];

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

/// `project` is the folder in which the session started.
pub fn classify(path: &Path, project: Option<&Path>, in_plan_mode: bool) -> FileKind {
    let inside = project.and_then(|project| path.strip_prefix(project).ok());
    if path.parent().is_some_and(|folder| folder.ends_with(crate::domain::handoff::FOLDER))
        || describes_a_pull_request(path)
    {
        FileKind::Scratch
    } else if is_markdown(path) && (in_plan_mode || is_named_as_plan(inside.unwrap_or(path))) {
        FileKind::Plan
    } else if inside.is_none() && is_scratch(path) {
        FileKind::Scratch
    } else {
        FileKind::Code
    }
}

fn describes_a_pull_request(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    is_markdown(path)
        && words(&stem).next().is_some_and(|first| first == "pr" || first == "body")
        && words(&stem).all(|word| ["pr", "body", "description", "desc"].contains(&&*word))
}

fn is_named_as_plan(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut folders = path.parent().into_iter().flatten().rev().take(2);
    words(&stem).any(|word| word == "plan") || folders.any(|folder| folder == "plans" || folder == ".plans")
}

fn is_scratch(path: &Path) -> bool {
    let has = |name: &str| path.iter().any(|part| part == name);
    TEMPORARY.iter().any(|root| path.starts_with(root))
        || path.ends_with("SKILL.md")
        || Agent::profiles()
            .any(|agent| path.ends_with(agent.instruction_file) || (has(agent.folder) && !has("worktrees")))
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

pub fn resolve(path: &Path, cwd: Option<&Path>) -> PathBuf {
    cwd.unwrap_or(Path::new("")).join(path).components().collect()
}

/// The path without `.` and `..`. Links are not followed.
pub fn normalize(path: &Path) -> PathBuf {
    let mut plain = PathBuf::with_capacity(path.as_os_str().len());
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part != Component::ParentDir || plain.ends_with("..") || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plans_code_and_scratch_are_told_apart() {
        for (path, kind) in [
            ("/tmp/repo/PLAN.md", FileKind::Plan),
            ("/tmp/repo/docs/plans/cache.md", FileKind::Plan),
            ("/home/u/.claude/plans/red-fox.md", FileKind::Plan),
            ("/tmp/cache-plan.md", FileKind::Plan),
            ("/tmp/repo/planets.md", FileKind::Code),
            ("/tmp/repo/src/plan.rs", FileKind::Code),
            ("/tmp/repo/.claude/rules/a.md", FileKind::Code),
            ("/home/u/sibling-worktree/a.rs", FileKind::Code),
            ("/home/u/dotfiles/AGENTS.md", FileKind::Scratch),
            ("/tmp/probe.py", FileKind::Scratch),
            ("/home/u/.claude/projects/x/memory/MEMORY.md", FileKind::Scratch),
        ] {
            assert_eq!(classify(Path::new(path), Some(Path::new("/tmp/repo")), false), kind, "{path}");
        }
    }

    #[test]
    fn a_project_called_plans_does_not_make_its_readme_a_plan() {
        let kind = classify(Path::new("/w/plans/README.md"), Some(Path::new("/w/plans")), false);
        assert_eq!(kind, FileKind::Code);
    }
}
