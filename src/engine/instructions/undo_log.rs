//! Applies and undoes file changes. Each is logged first, so that one interrupted by a crash can be rolled back.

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
    Ok(format!("Done: {}. {}", changeset.label, report_affected_sessions(cx, changeset)))
}

pub fn undo(cx: &mut Context, files: &[PathBuf]) -> Result<String> {
    let _lock = lock_edits(cx)?;
    let (id, changeset) =
        recorded(cx, ChangeStage::Made, files)?.context("ostler has made no change that can be undone")?;
    let reversed = changeset.reversed();
    reversed.check().with_context(|| format!("cannot undo \"{}\"", changeset.label))?;
    cx.store.write(|store| store.set_stage(id, Some(ChangeStage::Undoing)))?;
    let undone = reversed.apply();
    let _ = cx.store.write(|store| store.set_stage(id, undone.is_err().then_some(ChangeStage::Made)));
    undone.context("nothing was changed")?;
    Ok(format!("Undone: {}. {}", changeset.label, report_affected_sessions(cx, &reversed)))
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
pub fn recorded(cx: &Context, stage: ChangeStage, files: &[PathBuf]) -> Result<Option<(i64, Changeset)>> {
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
    for (stage, if_done, otherwise) in [
        (ChangeStage::Making, Some(ChangeStage::Made), None),
        (ChangeStage::Undoing, None, Some(ChangeStage::Made)),
    ] {
        while let Some((id, changeset)) = recorded(cx, stage, &[])? {
            let changeset = if stage == ChangeStage::Making { changeset } else { changeset.reversed() };
            let is_done = changeset.is_done();
            if !is_done {
                changeset.roll_back();
            }
            cx.store.write(|store| store.set_stage(id, if is_done { if_done } else { otherwise }))?;
        }
    }
    Ok(lock)
}

pub fn recover_changes(cx: &mut Context) {
    let has_change = |stage| cx.store.read(|store| store.last_change(stage, |_| true)).is_some();
    if has_change(ChangeStage::Making) || has_change(ChangeStage::Undoing) {
        // If recovery fails, it is tried again before the next change.
        let _ = lock_edits(cx);
    }
}
