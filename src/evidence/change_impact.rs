//! Finds a change's wider effects: CI, manifests, instructions, pushes, and unplanned, shared or outside files.

use std::path::{Path, PathBuf};

use super::SessionFacts;
use super::off_limits::destination;
use crate::domain::evidence::{FileDiff, Footprint, FootprintKind};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;

const MANIFESTS: &str = "Cargo.toml package.json pyproject.toml setup.py setup.cfg Pipfile tox.ini pytest.ini go.mod corral.json Gemfile pom.xml build.gradle build.gradle.kts Makefile justfile Dockerfile CMakeLists.txt flake.nix";
const LOCK_ENDINGS: [&str; 4] = [".lock", "-lock.json", ".lock.json", "-lock.yaml"];
const LOCK_NAMES: [&str; 2] = ["go.sum", "lock.json"];
const CI: &str = ".github/workflows .github/actions .gitlab-ci.yml .circleci .ci .buildkite Jenkinsfile azure-pipelines.yml .travis.yml .pre-commit-config.yaml";
/// The instruction files that agents share. Each agent declares its own too.
const INSTRUCTIONS: &str = "AGENTS.override.md SKILL.md .agents .mcp.json";
/// These file stems are so common that a plan which uses the word may not mean the file.
const COMMON_STEMS: [&str; 7] = ["mod", "lib", "main", "index", "test", "tests", "__init__"];

fn is_lock(path: &Path) -> bool {
    let name = name_of(path);
    LOCK_NAMES.contains(&&*name) || LOCK_ENDINGS.iter().any(|end| name.ends_with(end))
}

fn kind_of(path: &Path) -> Option<FootprintKind> {
    let is_among =
        |names: &str| names.split(' ').any(|name| path.ancestors().any(|part| part.ends_with(name)));
    let is_requirements = name_of(path).starts_with("requirements") && name_of(path).ends_with(".txt");
    let mut of_agents = Agent::profiles()
        .flat_map(|agent| [agent.instruction_file, agent.folder].into_iter().chain(agent.private_file));
    match () {
        () if is_among(CI) => Some(FootprintKind::Ci),
        () if is_among(INSTRUCTIONS) || of_agents.any(is_among) => Some(FootprintKind::Instructions),
        () if is_among(MANIFESTS) || is_lock(path) || is_requirements => Some(FootprintKind::Manifest),
        () => None,
    }
}

/// Whether the plan mentions the file by its name, with or without the extension, or by a parent folder.
fn mentions(plan: &str, path: &Path) -> bool {
    let words = || {
        plan.split(|c: char| !(c.is_alphanumeric() || "_-./".contains(c)))
            .map(|word| word.trim_end_matches('.').trim_start_matches("./"))
    };
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    words().filter(|word| !word.is_empty()).any(|word| {
        path.ends_with(word)
            || Path::new(word).ends_with(path)
            || (word.contains('/') && path.starts_with(word))
            || (word.eq_ignore_ascii_case(&stem) && !COMMON_STEMS.contains(&&*stem))
    })
}

pub fn of(root: &Path, files: &[FileDiff], facts: Option<&SessionFacts>) -> Vec<Footprint> {
    let effect = |kind, path: &Path| Footprint {
        kind,
        what: path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned(),
        with: None,
    };
    let mut effects: Vec<Footprint> =
        files.iter().filter_map(|file| Some(effect(kind_of(&file.path)?, &file.path))).collect();
    if let Some(SessionFacts { activity, plan, progress, shared, .. }) = facts {
        let plan_files = progress.plans.iter().filter_map(|plan| plan.file.as_deref());
        let plan_files: Vec<PathBuf> = plan_files.map(destination).collect();
        let written = activity.edits.keys().map(|path| destination(path));
        for path in written.filter(|path| !path.starts_with(root) && !plan_files.contains(path)) {
            effects.push(effect(FootprintKind::Outside, &path));
        }
        for command in &activity.pushes {
            effects.push(Footprint { kind: FootprintKind::Push, what: command.clone(), with: None });
        }
        for (path, other) in shared {
            effects.push(Footprint { with: Some(other.clone()), ..effect(FootprintKind::Shared, path) });
        }
        for FileDiff { path, renamed_from, .. } in files {
            let is_mentioned =
                |plan: &String| renamed_from.iter().chain([path]).any(|path| mentions(plan, path));
            if !(plan.as_ref().is_none_or(is_mentioned)
                || is_lock(path)
                || plan_files.contains(&root.join(path)))
            {
                effects.push(effect(FootprintKind::Unplanned, path));
            }
        }
    }
    effects.sort();
    effects.dedup();
    effects
}
