//! Loads what each agent would read after a change, and warns of what an agent would then miss.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::loading::{for_stack, installed_homes, read_stack};
use super::readers::LoadingAgent;
use super::undo_log;
use crate::engine::Context;
use crate::instructions::changeset::{Changeset, PathState, real};
use crate::instructions::pruning::pending::PendingFiles;
use crate::instructions::stack::{Layer, Stack};
use crate::instructions::tracked_reads::Probe;
use crate::protocol::instructions::StackKey;

pub fn stack_with(cx: &Context, key: &StackKey, in_full: bool, pending: PendingFiles) -> Stack {
    let mut probe = Probe::with_pending(pending);
    for_stack(cx, key, in_full, |place| read_stack(key.home.agent, place, &mut probe))
}

/// The files that sessions of `key` would stop loading, although the change leaves text in them.
pub fn hidden_files(cx: &Context, key: &StackKey, changeset: &Changeset) -> Vec<Layer> {
    let [before, after] = [PendingFiles::default(), PendingFiles::of(changeset)]
        .map(|pending| stack_with(cx, key, false, pending));
    let is_hidden = |Layer { source, depth, .. }: &&Layer| {
        let text = changeset.edit_of(&source.real).map_or(source.content(), |step| step.after.text());
        *depth == 0 && !text.trim().is_empty() && after.loading().all(|kept| kept.source.real != source.real)
    };
    before.loading().filter(is_hidden).cloned().collect()
}

/// A new file for one agent may take the place of a file that another agent loads now.
pub fn hiding_notes(cx: &Context, folder: &Path, changeset: &Changeset) -> Vec<String> {
    let created = changeset.edits().filter(|step| step.before == PathState::Absent);
    let folder = real(folder);
    // Sessions in `folder` load the files above it, and the user's own.
    let affected =
        created.map(|step| step.path.parent().filter(|own| own.starts_with(&folder)).unwrap_or(&folder));
    let notes = affected.unique().cartesian_product(installed_homes(cx)).flat_map(|(folder, home)| {
        let key = StackKey { home: home.clone(), folder: folder.to_owned() };
        hidden_files(cx, &key, changeset).into_iter().map(|layer| {
            let (product, path) = (home.agent.product(), cx.display_path(&layer.source.path));
            format!("{product} will no longer load {path}, because the new file takes its place.")
        })
    });
    notes.unique().collect()
}

/// Makes a change that had no preview, so that its report must name the files that it hides.
pub fn make_and_warn(cx: &mut Context, folder: &Path, changeset: &Changeset) -> Result<String> {
    let notes = hiding_notes(cx, folder, changeset);
    let report = undo_log::make(cx, changeset)?;
    Ok(notes.into_iter().chain([report]).join(" "))
}

/// An agent may load a file from a folder in which it does not look for skills.
pub fn unfound_skill_notes(
    cx: &Context,
    readers: &[LoadingAgent],
    skill: &Path,
    changeset: &Changeset,
) -> Vec<String> {
    let misses =
        |key: &&StackKey| stack_with(cx, key, true, PendingFiles::of(changeset)).skill(skill).is_none();
    let note = |key: &StackKey| {
        let (product, folder) = (key.home.agent.product(), cx.display_path(&key.folder));
        format!("{product} will not find the skill in sessions that start in {folder}.")
    };
    readers.iter().map(|reader| &reader.stack_key).filter(misses).map(note).collect()
}
