//! Loads and judges what an agent reads in a folder.

use std::path::Path;

use super::LoadedStack;
use crate::agents::{LoadContext, vendor};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::{Agent, Home};
use crate::engine::Context;
use crate::index::IndexSnapshot;
use crate::instructions::changeset::real;
use crate::instructions::limits::Readers;
use crate::instructions::moved_paths;
use crate::instructions::stack::{Skill, Stack, Uses};
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{self, Budget, WarningCode};
use crate::protocol::instructions::StackKey;
use crate::system::git::Checkout;

pub fn load(
    cx: &Context,
    stack_key: &StackKey,
    index: Option<&IndexSnapshot>,
    in_full: bool,
) -> (Stack, LoadedStack) {
    let mut probe = Probe::default();
    let mut stack =
        for_stack(cx, stack_key, in_full, |place| read_stack(stack_key.home.agent, place, &mut probe));
    let index = index.filter(|index| index.is_complete());
    for skill in &mut stack.skills {
        skill.uses = index.map(|index| uses_of(skill, stack.agent, index).unwrap_or_default());
    }
    let since = index.and_then(|index| index.since.get(&stack.agent).copied());
    warnings::warn(&mut stack, budget(cx), &cx.config.user_home, since, cx.now);
    let always_loads = |path: &Path| stack.at_start().any(|layer| layer.source.path == path);
    let is_over = stack.warnings.iter().any(|warning| {
        matches!(warning.code, WarningCode::FileTooLarge | WarningCode::TotalTooLarge | WarningCode::Cut)
            && always_loads(&warning.path)
    });
    (stack, LoadedStack { probe, at: cx.now, is_over })
}

/// Loads a stack in full, with the warnings that need git's history too.
pub fn load_with_history(
    cx: &Context,
    stack_key: &StackKey,
    index: Option<&IndexSnapshot>,
) -> (Stack, LoadedStack) {
    let (mut stack, loaded) = load(cx, stack_key, index, true);
    if let Some(Checkout { root, .. }) = Checkout::containing(&stack.folder) {
        // Where git cannot be asked, nothing shows a path to have moved.
        let moved = moved_paths::warnings(&root, stack.own_sources()).unwrap_or_default();
        let hints = stack.warnings.partition_point(|warning| !warning.hint);
        stack.warnings.splice(hints..hints, moved);
    }
    (stack, loaded)
}

/// Adds each file's readers among all agents to [`load_with_history`].
pub fn load_for_display(
    cx: &Context,
    stack_key: &StackKey,
    index: Option<&IndexSnapshot>,
) -> (Stack, LoadedStack) {
    let (mut stack, loaded) = load_with_history(cx, stack_key, index);
    let others = installed_homes(cx).into_iter().filter(|home| **home != stack_key.home);
    let others = stacks_of(cx, others, &stack_key.folder);
    let readers = |real: &Path| Readers::of(real, [&stack].into_iter().chain(&others), budget(cx));
    stack.readers = stack.real_paths().into_iter().map(|real| (real.clone(), readers(&real))).collect();
    (stack, loaded)
}

/// The installed agents that load the file `real` in or below `folder`, with their limits. If no installed agent loads
/// it, the file is there for the others, so theirs are given.
pub fn readers(cx: &Context, folder: &Path, real: &Path) -> Readers {
    let among = |homes: Vec<&Home>| Readers::of(real, &stacks_of(cx, homes, folder), budget(cx));
    Some(among(installed_homes(cx)))
        .filter(|readers| !readers.agents.is_empty())
        .unwrap_or_else(|| among(cx.config.homes.iter().collect()))
}

/// The homes that exist. An agent creates its home when it first runs. If none exists, all are returned.
pub fn installed_homes(cx: &Context) -> Vec<&Home> {
    let found: Vec<&Home> = cx.config.homes.iter().filter(|home| home.path.is_dir()).collect();
    if found.is_empty() { cx.config.homes.iter().collect() } else { found }
}

fn stacks_of<'a>(cx: &Context, homes: impl IntoIterator<Item = &'a Home>, folder: &Path) -> Vec<Stack> {
    let stack = |home: &Home| {
        let stack_key = StackKey { home: home.clone(), folder: folder.to_owned() };
        for_stack(cx, &stack_key, true, |place| read_stack(home.agent, place, &mut Probe::default()))
    };
    homes.into_iter().map(stack).collect()
}

/// The stack with what could not be read, and with only the warnings that are specific to the agent.
pub(super) fn read_stack(agent: Agent, place: &LoadContext<'_>, probe: &mut Probe) -> Stack {
    let stack = vendor(agent).stack(place, probe);
    Stack { problems: probe.finish(), ..stack }
}

/// A skill is used under its name or, unless it belongs to a plugin, under the name of its folder.
fn uses_of(skill: &Skill, agent: Agent, index: &IndexSnapshot) -> Option<Uses> {
    let path = &skill.source.path;
    let folder = path.parent().filter(|_| path.ends_with("SKILL.md") && !skill.name.contains(':'));
    let mut names = [skill.name.clone()].into_iter().chain(folder.map(name_of));
    names.find_map(|name| index.uses.get(&(agent, name)).copied()).filter(|_| !skill.load.is_shadowed())
}

pub fn budget(cx: &Context) -> Budget {
    Budget { file: cx.config.budgets.file, total: cx.config.budgets.total }
}

pub fn for_stack<T>(
    cx: &Context,
    stack_key: &StackKey,
    in_full: bool,
    visit: impl FnOnce(&LoadContext<'_>) -> T,
) -> T {
    let (user_home, system_root) = (&cx.config.user_home, &cx.config.system_root);
    let (home, folder, window) = (&stack_key.home.path, &real(&stack_key.folder), live_window(cx, stack_key));
    let config_home = &cx.config.config_home();
    visit(&LoadContext {
        home,
        user_home,
        config_home,
        system_root,
        folder,
        window,
        in_full,
        with_personal_skills: true,
    })
}

/// The smallest context window of the live sessions in the folder.
pub(super) fn live_window(cx: &Context, stack_key: &StackKey) -> Option<u64> {
    let snapshot = cx.snapshot();
    let there = snapshot.sessions.iter().filter(|session| {
        session.key.home == stack_key.home && session.place.cwd.as_ref() == Some(&stack_key.folder)
    });
    there.filter(|session| session.model.is_some()).map(|session| session.context.window).min()
}
