//! Applies, undoes and redoes file changes. Each is logged first, so that one interrupted by a crash can be rolled back.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use itertools::Itertools;

use super::{live_stack_keys, load};
use crate::agents::vendor;
use crate::domain::file_kinds::name_of;
use crate::engine::Context;
use crate::instructions::changeset::{Changeset, PathState};
use crate::protocol::Failure;
use crate::protocol::instructions::StackKey;
use crate::store::instructions::ChangeStage;

/// Applies the changeset. Returns a report of what was done and which sessions will see it.
pub fn make(cx: &mut Context, changeset: &Changeset) -> Result<String> {
    let _lock = lock_edits(cx)?;
    changeset.check()?;
    let record = serde_json::to_string(changeset)?;
    let logged = cx.store.write(|store| store.begin_change(&record, cx.now));
    let id = logged.context("nothing was changed, as no undo could be kept")?;
    let made = changeset.apply();
    // If this write fails, recovery later finds out from the files how far the change got.
    let _ = cx.store.write(|store| store.set_stage(id, made.is_ok().then_some(ChangeStage::Made)));
    made.context("nothing was changed")?;
    // An undone change that is left over does no harm, as its redo is refused.
    let _ = forget_undone(cx, changeset);
    Ok(format!("Done: {}. {}", changeset.label, report_affected_sessions(cx, changeset)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

impl Direction {
    pub fn verb(self) -> &'static str {
        if self == Self::Undo { "undo" } else { "redo" }
    }

    /// A change's stage before the step, during it and after it.
    fn stages(self) -> [ChangeStage; 3] {
        match self {
            Self::Undo => [ChangeStage::Made, ChangeStage::Undoing, ChangeStage::Undone],
            Self::Redo => [ChangeStage::Undone, ChangeStage::Redoing, ChangeStage::Made],
        }
    }

    fn steps_for(self, changeset: Changeset) -> Changeset {
        if self == Self::Undo { changeset.reversed() } else { changeset }
    }
}

/// The change to `files`, or to any file if that is empty, that is next to be undone or redone, with the steps to take.
pub fn next(cx: &Context, direction: Direction, files: &[PathBuf]) -> Result<(i64, Changeset)> {
    let (id, changeset) = recorded(cx, direction.stages()[0], files)?.context(match direction {
        Direction::Undo => "ostler has made no change that can be undone",
        Direction::Redo => "no undone change can be redone",
    })?;
    Ok((id, direction.steps_for(changeset)))
}

pub fn step(cx: &mut Context, direction: Direction, files: &[PathBuf]) -> Result<String> {
    let _lock = lock_edits(cx)?;
    let (id, changeset) = next(cx, direction, files)?;
    changeset.check().with_context(|| format!("cannot {} \"{}\"", direction.verb(), changeset.label))?;
    cx.store.write(|store| store.set_stage(id, Some(direction.stages()[1])))?;
    let applied = changeset.apply();
    // If this write fails, recovery later finds out from the files how far the step got.
    let _ = settle(cx, id, direction, applied.is_ok());
    applied.context("nothing was changed")?;
    let done = if direction == Direction::Undo { "Undone" } else { "Redone" };
    Ok(format!("{done}: {}. {}", changeset.label, report_affected_sessions(cx, &changeset)))
}

fn settle(cx: &mut Context, id: i64, direction: Direction, is_done: bool) -> Result<()> {
    let [before, _, after] = direction.stages();
    cx.store.write(|store| {
        if is_done { store.finish_change(id, after) } else { store.set_stage(id, Some(before)) }
    })?;
    Ok(())
}

/// A new change to a file ends the chance to redo that file's undone changes.
fn forget_undone(cx: &mut Context, changeset: &Changeset) -> Result<()> {
    let steps = changeset.steps.iter().filter(|step| step.after != PathState::Folder);
    let files = steps.map(|step| step.path.clone()).collect_vec();
    while let Some((id, _)) = recorded(cx, ChangeStage::Undone, &files)?.filter(|_| !files.is_empty()) {
        cx.store.write(|store| store.set_stage(id, None))?;
    }
    Ok(())
}

fn report_affected_sessions(cx: &mut Context, changeset: &Changeset) -> String {
    // Mark the new text as seen, because the user made this change.
    for step in changeset.edits() {
        if cx.store.read(|store| store.seen(&step.path)).is_none_or(|(text, _)| text == step.before.text()) {
            cx.store.write_if_healthy(|store| store.set_seen(&step.path, step.after.text(), cx.now));
        }
    }
    let mut groups = BTreeMap::<&str, Vec<String>>::new();
    for key in live_stack_keys(cx) {
        if let Some(when) = reload_timing(cx, &key, changeset) {
            let name = format!("{} ({})", name_of(&key.folder), key.home.agent.name());
            groups.entry(when).or_default().push(name);
        }
    }
    if groups.is_empty() {
        return "No live session loads it.".to_owned();
    }
    let reached = groups.iter().map(|(when, names)| format!("{} {when}", names.join(", "))).join("; ");
    format!("The change reaches {reached}.")
}

/// Says when a session will see the change. Layers come before skills, as a session may miss a layer's change.
fn reload_timing(cx: &Context, stack_key: &StackKey, changeset: &Changeset) -> Option<&'static str> {
    let (stack, _) = load(cx, stack_key, None, true);
    let of_layers = changeset.edits().filter_map(|step| {
        let layer = stack.layer(&step.path).filter(|layer| !layer.load.is_shadowed())?;
        Some(vendor(stack.agent).reload_timing(layer.scope, step.before == PathState::Absent))
    });
    let has_skill = changeset.edits().any(|step| stack.skill(&step.path).is_some());
    let is_in_skills = || changeset.touches(&super::upkeep::skill_folders(cx, stack_key));
    let of_skills = has_skill.then_some("when the skill is next used");
    of_layers.min().or(of_skills).or_else(|| is_in_skills().then_some("after a restart at the latest"))
}

/// Returns the latest changeset at `stage` that changed something at or below one of `files`, or any file if `files` is empty.
fn recorded(cx: &Context, stage: ChangeStage, files: &[PathBuf]) -> Result<Option<(i64, Changeset)>> {
    let parse = |text: &str| {
        serde_json::from_str::<Changeset>(text).context("the record of the last change cannot be read")
    };
    let is_wanted =
        |text: &str| files.is_empty() || parse(text).is_ok_and(|changeset| changeset.touches(files));
    let change = cx.store.read(|store| store.last_change(stage, is_wanted));
    change.map(|(id, text)| Ok((id, parse(&text)?))).transpose()
}

/// Takes the edit lock, waiting for other processes, and recovers from any interrupted change.
fn lock_edits(cx: &mut Context) -> Result<File> {
    let folder = cx.store.folder.0.display();
    let lock = cx.store.folder.lock_edits().map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => {
            Failure::refused("nothing was changed, because another ostler is changing files")
                .hint("try again, or end that process if it is suspended")
        }
        _ => Failure::refused(format!("cannot write in {folder}, so no undo could be kept: {error}")),
    })?;
    cx.store.write(|_| Ok(()))?;
    let keep_or_roll_back = |changeset: Changeset| {
        let is_done = changeset.is_done();
        if !is_done {
            changeset.roll_back();
        }
        is_done
    };
    while let Some((id, changeset)) = recorded(cx, ChangeStage::Making, &[])? {
        let stage = keep_or_roll_back(changeset).then_some(ChangeStage::Made);
        cx.store.write(|store| store.set_stage(id, stage))?;
    }
    for direction in [Direction::Undo, Direction::Redo] {
        while let Some((id, changeset)) = recorded(cx, direction.stages()[1], &[])? {
            settle(cx, id, direction, keep_or_roll_back(direction.steps_for(changeset)))?;
        }
    }
    Ok(lock)
}

pub fn recover_changes(cx: &mut Context) {
    let has_change = |stage| cx.store.read(|store| store.last_change(stage, |_| true)).is_some();
    if [ChangeStage::Making, ChangeStage::Undoing, ChangeStage::Redoing].into_iter().any(has_change) {
        // If recovery fails, it is tried again before the next change.
        let _ = lock_edits(cx);
    }
}
