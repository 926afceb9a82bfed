//! Judges a repository's own instruction files, in the same way on every machine.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use itertools::Itertools;

use super::loading::read_stack;
use crate::agents::LoadContext;
use crate::domain::Time;
use crate::domain::identity::Agent;
use crate::domain::problem::Problem;
use crate::instructions::changeset::real;
use crate::instructions::moved_paths;
use crate::instructions::stack::Stack;
use crate::instructions::subfolders::Tree;
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{self, Budget, Warning};

/// Stands for the agents' homes and the system's folders. No path below it can exist.
const NOWHERE: &str = "/dev/null";

/// Judges the files in and below `top`, for every agent. In a repository, those are the files that git would commit.
pub fn check(
    top: &Path,
    budget: Budget,
    user_home: &Path,
    now: Time,
) -> Result<(Vec<Warning>, Vec<Problem>)> {
    let is_repository = top.join(".git").exists();
    let (tree, visible) = if is_repository {
        let tree = Tree::of_repository(top)
            .with_context(|| format!("cannot list the files of {}", top.display()))?;
        let files: BTreeSet<_> = tree.entries().iter().map(|entry| top.join(entry)).collect();
        (tree, files)
    } else {
        (Tree::of(top), BTreeSet::from([top.to_owned()]))
    };
    let (tree, visible, nowhere) = (Arc::new(tree), Arc::new(visible), Path::new(NOWHERE));
    let load = |agent: Agent, folder: &Path| {
        let place = LoadContext {
            home: nowhere,
            config_home: nowhere,
            user_home,
            system_root: nowhere,
            folder,
            window: None,
            in_full: folder == top,
            with_personal_skills: false,
        };
        read_stack(agent, &place, &mut Probe::with_tree(Arc::clone(&tree)).limited_to(Arc::clone(&visible)))
    };
    let agents = Agent::ALL.into_iter().filter(|agent| is_written_for(*agent, &tree));
    let mut stacks = agents.map(|agent| load(agent, top)).collect_vec();
    let mut found = Vec::new();
    for stack in &mut stacks {
        warnings::warn(stack, budget, user_home, None, now);
        found.append(&mut stack.warnings);
        // A session in a subfolder starts with that folder's files too, which can take it over the total.
        if !budget.of_total(stack).is_exceeded() {
            let nested = stack.loading().filter(|layer| stack.is_nested(layer));
            for folder in nested.filter_map(|layer| layer.owner.as_deref()).unique() {
                let name = folder.strip_prefix(top).unwrap_or(folder).display();
                let total = warnings::total(&load(stack.agent, folder), budget);
                found.extend(
                    total.map(|one| Warning { message: format!("in {name}/, {}", one.message), ..one }),
                );
            }
        }
    }
    if is_repository {
        // A partial clone lacks the old files that show a move, and that is no fault of the instructions.
        found.extend(
            moved_paths::warnings(top, stacks.iter().flat_map(Stack::own_sources)).unwrap_or_default(),
        );
    }
    // Two agents may read one file, each under its own name.
    let found = found.into_iter().unique_by(|one| (real(&one.path), one.line, one.message.clone()));
    let problems = stacks.into_iter().flat_map(|stack| stack.problems).sorted().dedup();
    Ok((found.sorted_by_key(|one| (one.hint, one.path.clone(), one.line)).collect(), problems.collect()))
}

/// Whether the repository is meant for the agent. One that is not always listed needs a file that only it reads.
fn is_written_for(agent: Agent, tree: &Tree) -> bool {
    let own = agent.profile();
    let is_shared =
        Agent::always_listed().any(|other| other.profile().instruction_file == own.instruction_file);
    let is_own = |part: &std::ffi::OsStr| part == own.folder || (!is_shared && part == own.instruction_file);
    own.is_always_listed || tree.entries().iter().any(|entry| entry.iter().any(is_own))
}
