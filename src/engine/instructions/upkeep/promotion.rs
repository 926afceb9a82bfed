//! Finds the passages that the known projects repeat, and plans to move one into the global files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use itertools::Itertools;

use super::projects;
use crate::agents::LoadContext;
use crate::domain::identity::Home;
use crate::engine::Context;
use crate::engine::instructions::loading::{for_stack, installed_homes, read_stack};
use crate::engine::instructions::moves::{newly_tracked_note, tracking_repository};
use crate::engine::instructions::readers::stack_in;
use crate::instructions::changeset::{Changeset, mode_of};
use crate::instructions::repeats::{self, Repeat};
use crate::instructions::stack::{Layer, LayerScope, Load, Stack};
use crate::instructions::statements::Statements;
use crate::instructions::target_file::TargetFile;
use crate::instructions::tracked_reads::Probe;
use crate::protocol::instructions::StackKey;
use crate::protocol::upkeep::ChangePreview;
use crate::text::units::count;

/// The layers that the stacks load from projects' own files.
fn project_layers(stacks: &[Stack]) -> impl Iterator<Item = (&Stack, &Layer)> {
    let layers = || stacks.iter().flat_map(|stack| stack.loading().map(move |layer| (stack, layer)));
    // A global file is also a project file in the repository that contains it.
    let global: BTreeSet<&Path> =
        layers().filter(|(_, layer)| layer.owner.is_none()).map(|(_, layer)| &*layer.source.real).collect();
    layers().filter(move |(_, layer)| {
        matches!(layer.scope, LayerScope::Project | LayerScope::Local)
            && !global.contains(&*layer.source.real)
    })
}

/// What each agent loads in each project, without the personal skills, which are slow to read for every project.
fn stacks(cx: &Context, projects: &[PathBuf]) -> Vec<Stack> {
    let stack = |(folder, home): (&PathBuf, &Home)| {
        for_stack(cx, &StackKey { home: home.clone(), folder: folder.clone() }, true, |place| {
            read_stack(
                home.agent,
                &LoadContext { with_personal_skills: false, ..*place },
                &mut Probe::default(),
            )
        })
    };
    projects.iter().cartesian_product(&cx.config.homes).map(stack).collect()
}

pub fn repeats(cx: &Context, folder: &Path) -> Vec<Repeat> {
    let stacks = stacks(cx, &projects(cx, folder));
    let files = project_layers(&stacks).map(|(stack, layer)| (&*stack.folder, &layer.source));
    repeats::find(&files.unique_by(|(_, file)| &file.real).collect_vec())
}

pub fn plan(cx: &Context, folder: &Path, repeat: &Repeat) -> Result<ChangePreview> {
    let stacks = stacks(cx, &repeat.projects);
    let copies =
        project_layers(&stacks).filter(|(_, layer)| repeat.files.contains(&layer.source.real)).collect_vec();
    let mut sources = Vec::new();
    for path in &repeat.files {
        let layer = copies.iter().map(|(_, layer)| layer).find(|layer| layer.source.real == *path);
        let source = layer.map(|layer| (&layer.source, Statements::of(layer.source.content())));
        let has_all = |own: &Statements| repeat.ids.iter().all(|id| own.all.iter().any(|one| one.id == *id));
        sources.push(
            source
                .filter(|(_, own)| has_all(own))
                .with_context(|| format!("{} has changed since it was read", cx.display_path(path)))?,
        );
    }
    let first = &sources.first().context("no file has the passage")?.1;
    let mut changeset = Changeset::new(format!(
        "Move a passage from {} to your global instructions",
        count(repeat.projects.len(), "project")
    ));
    let (mut notes, mut written) = (Vec::new(), Vec::<PathBuf>::new());
    // An agent with imports comes last, because it may load another agent's global file.
    let homes =
        cx.config.homes.iter().filter(|home| copies.iter().any(|(stack, _)| stack.agent == home.agent));
    for home in homes.sorted_by_key(|home| home.agent.profile().has_imports) {
        let (stack, product) = (stack_in(cx, home, folder).1, home.agent.product());
        let global =
            stack.loading().filter(|layer| layer.owner.is_none() && layer.load == Load::Always).collect_vec();
        let loaded =
            global.iter().flat_map(|layer| Statements::of(layer.source.content()).all).map(|one| one.id);
        let mut lacking = &repeat.ids - &loaded.collect();
        let file = TargetFile::main(&stack, None)?.filter(|_| installed_homes(cx).contains(&home));
        let reads = global.iter().map(|layer| &layer.source.real).chain(file.as_ref().map(|file| &file.real));
        let gains =
            |path: &Path| format!("{product} will load it from {} in every project.", cx.display_path(path));
        match &file {
            _ if lacking.is_empty() => {
                notes.push(format!("{product} already has it in its global instructions."))
            }
            _ if let Some(shared) = reads.into_iter().find(|path| written.contains(path)) => {
                notes.push(gains(shared))
            }
            None => notes.push(format!(
                "{product} loses the passage: it reads a copy, and is not set up here to load a global file."
            )),
            Some(file) => {
                let chosen = first.all.iter().positions(|one| lacking.remove(&one.id)).collect_vec();
                let text = first.copy(&chosen, &file.raw, str::to_owned)?;
                let mode = repeat.files.iter().fold(0o666, |mode, path| mode & mode_of(path)) | 0o200;
                file.write(&mut changeset, &text, Some(mode));
                notes.push(gains(&file.real));
                written.push(file.real.clone());
            }
        }
    }
    for (source, statements) in &sources {
        let rest = statements.without(|one| repeat.ids.contains(&one.id));
        TargetFile::existing(source)?.write(&mut changeset, &rest, None);
    }
    let (shared, private): (Vec<_>, Vec<_>) =
        repeat.files.iter().partition(|path| tracking_repository(path).is_some());
    if !shared.is_empty() {
        let files = shared.iter().map(|path| cx.display_path(path)).join(", ");
        notes.push(format!("Once you commit {files}, the other readers lose the passage, because they do not have your global file."));
    }
    if let Some(repository) =
        written.iter().find_map(|path| tracking_repository(path)).filter(|_| !private.is_empty())
    {
        notes.push(newly_tracked_note(cx, &repository));
    }
    Ok(ChangePreview::new(changeset, notes))
}
