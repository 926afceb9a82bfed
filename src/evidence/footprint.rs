//! Finds a change's wider effects: CI, manifests, instructions, pushes, and unplanned, shared or outside files.

use std::path::Path;

use super::{SessionFacts, off_limits};
use crate::domain::evidence::{FileDiff, Footprint, FootprintKind};
use crate::domain::identity::Agent;
use crate::domain::plan::files::name_of;

const MANIFESTS: &str = "Cargo.toml package.json pyproject.toml setup.py setup.cfg Pipfile tox.ini pytest.ini go.mod corral.json Gemfile pom.xml build.gradle build.gradle.kts Makefile justfile Dockerfile CMakeLists.txt flake.nix";
const LOCKS: [&str; 5] = [".lock", "-lock.json", "-lock.yaml", "go.sum", "lock.json"];
const CI: &str = ".github/workflows .github/actions .gitlab-ci.yml .circleci .ci .buildkite Jenkinsfile azure-pipelines.yml .travis.yml .pre-commit-config.yaml";
/// The instruction files that agents share. Each agent declares its own too.
const INSTRUCTIONS: &str = "AGENTS.override.md SKILL.md .agents .mcp.json";
/// These file stems are so common that a plan which uses the word may not mean the file.
const COMMON_STEMS: [&str; 7] = ["mod", "lib", "main", "index", "test", "tests", "__init__"];

fn is_lock(path: &Path) -> bool {
    LOCKS.iter().any(|end| name_of(path).ends_with(end))
}

fn reach(path: &Path) -> Option<FootprintKind> {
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
    let print = |kind, path: &Path| Footprint {
        kind,
        what: path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned(),
        with: None,
    };
    let mut prints: Vec<Footprint> =
        files.iter().filter_map(|file| Some(print(reach(&file.path)?, &file.path))).collect();
    if let Some(SessionFacts { activity, plan, progress, shared, .. }) = facts {
        let is_plan = |path: &Path| {
            progress
                .plans
                .iter()
                .filter_map(|plan| plan.file.as_deref())
                .any(|file| off_limits::destination(file) == path)
        };
        let written = activity.edits.keys().map(|path| off_limits::destination(path));
        prints.extend(
            written
                .filter(|path| !path.starts_with(root) && !is_plan(path))
                .map(|path| print(FootprintKind::Outside, &path)),
        );
        prints.extend(activity.pushes.iter().map(|command| Footprint {
            kind: FootprintKind::Push,
            what: command.clone(),
            with: None,
        }));
        prints.extend(shared.iter().map(|(path, other)| Footprint {
            with: Some(other.clone()),
            ..print(FootprintKind::Shared, path)
        }));
        let is_unplanned = |file: &&FileDiff| {
            plan.as_ref().is_some_and(|plan| {
                !file.renamed_from.iter().chain([&file.path]).any(|path| mentions(plan, path))
            }) && !is_lock(&file.path)
                && !is_plan(&root.join(&file.path))
        };
        prints.extend(
            files.iter().filter(is_unplanned).map(|file| print(FootprintKind::Unplanned, &file.path)),
        );
    }
    prints.sort();
    prints.dedup();
    prints
}
