//! Compares two agents' instruction files, and plans a copy or an import between them.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;

use crate::agents::vendor;
use crate::domain::file_kinds::name_of;
use crate::domain::identity::{Agent, Home};
use crate::engine::Context;
use crate::engine::instructions::moves::{newly_tracked_note, tracking_repository};
use crate::engine::instructions::readers::stack_in;
use crate::instructions::changeset::{Changeset, mode_of};
use crate::instructions::stack::{LayerScope, Stack};
use crate::instructions::statements::Statements;
use crate::instructions::target_file::TargetFile;
use crate::instructions::{comparison, imports, relative};
use crate::protocol::instructions::StackKey;
use crate::protocol::upkeep::{ChangePreview, Comparison, FilePair, Side};
use crate::text::units::{count, thousands};

pub fn compare(cx: &Context, shown_stack: &StackKey, owner: Option<&Path>) -> Result<Comparison> {
    let main_file = |home: &Home| {
        let stack = stack_in(cx, home, owner.unwrap_or(&shown_stack.folder)).1;
        TargetFile::main(&stack, owner).ok().flatten()
    };
    let others = cx.config.homes.iter().filter(|home| home.agent != shown_stack.home.agent).collect_vec();
    let own = (others.len() > 1).then(|| main_file(&shown_stack.home)).flatten();
    // Among several agents, the first that has a file of its own is compared.
    let rank = |home: &&Home| {
        let file = own.as_ref().and_then(|own| main_file(home).filter(|file| file.real != own.real));
        (file.is_none(), !file.is_some_and(|file| file.exists))
    };
    let other = others.into_iter().min_by_key(rank);
    let homes = [&shown_stack.home, other.context("only one agent is configured")?];
    let stacks = homes.map(|home: &Home| stack_in(cx, home, owner.unwrap_or(&shown_stack.folder)).1);
    let main = |stack: &Stack| {
        let reason = || {
            format!("{} loads no file of its own there; its list of files says why", stack.agent.product())
        };
        TargetFile::main(stack, owner)?.with_context(reason)
    };
    let files = [main(&stacks[0])?, main(&stacks[1])?];
    // A file that is linked to the other, or that both agents look for, is one file.
    ensure!(
        files[0].real != files[1].real,
        "both agents read {}, so there is nothing to compare",
        cx.display_path(&files[0].real)
    );
    let layers = stacks.each_ref().map(|stack| {
        let own =
            stack.loading().filter(|layer| matches!(layer.scope, LayerScope::User | LayerScope::Project));
        own.filter(|layer| layer.owner.as_deref() == owner && !layer.is_rule)
            .map(|layer| &layer.source)
            .collect_vec()
    });
    let loaded: [HashSet<String>; 2] = layers.each_ref().map(|sources| {
        sources.iter().flat_map(|source| Statements::of(source.content()).all).map(|one| one.id).collect()
    });
    let rows = comparison::align(&files.each_ref().map(|file| Statements::of(&file.raw)), &loaded);
    let sides = [0, 1].map(|side| Side {
        agent: stacks[side].agent,
        file: files[side].clone(),
        loads_other: layers[side].iter().any(|source| source.real == files[1 - side].real),
    });
    Ok(Comparison { files: FilePair { owner: owner.map(Path::to_owned), sides }, rows })
}

pub fn copy(cx: &Context, files: &FilePair, from: usize, chosen: &[usize]) -> Result<ChangePreview> {
    let [source, target] = if from == 0 { [0, 1] } else { [1, 0] }.map(|side| &files.sides[side]);
    let (statements, paths) =
        (Statements::of(&source.file.raw), [source, target].map(|side| side.file.real.clone()));
    let text = comparison::copied(&statements, chosen, &target.file.raw, &paths, &cx.config.user_home)?;
    let (what, name) = (count(chosen.len(), "passage"), cx.display_path(&target.file.path));
    let mut changeset =
        Changeset::new(format!("{} {what} to {name}", if source.loads_other { "Move" } else { "Copy" }));
    target.file.write(&mut changeset, &text, Some(mode_of(&source.file.real) & 0o666 | 0o200));
    let (chosen, mut notes) =
        (chosen.iter().filter_map(|at| statements.all.get(*at)).collect_vec(), Vec::new());
    if source.loads_other {
        source.file.write(
            &mut changeset,
            &statements.without(|one| chosen.iter().any(|own| own.id == one.id)),
            None,
        );
        let product = source.agent.product();
        notes.push(format!("{product} loads both files, so the text is moved. A copy would load twice."));
    }
    notes.extend(cut_note(cx, files.owner.as_deref(), target, &text));
    let has_import = chosen
        .iter()
        .any(|one| imports::find(statements.text_of(one)).iter().any(imports::Import::means_a_file));
    if has_import && !target.agent.profile().has_imports {
        notes.push(format!("{} has no imports, so it reads an @path as plain text.", target.agent.product()));
    }
    if let [None, Some(repository)] = paths.map(|path| tracking_repository(&path)) {
        notes.push(newly_tracked_note(cx, &repository));
    }
    Ok(ChangePreview::new(changeset, notes))
}

/// Warns if the agent would stop reading a new file before the end of `text`.
fn cut_note(cx: &Context, owner: Option<&Path>, side: &Side, text: &str) -> Option<String> {
    let home = cx.config.homes.iter().find(|home| home.agent == side.agent && !side.file.exists)?;
    let Stack { file_limit, total, .. } = stack_in(cx, home, owner?).1;
    let (product, limit) = (side.agent.product(), thousands(total.limit));
    (file_limit.is_none() && total.used + text.len() as u64 > total.limit).then(|| {
        format!("{product} will not read all of it: it stops after {limit} bytes of a project's files.")
    })
}

pub fn import(cx: &Context, FilePair { owner, sides }: &FilePair) -> Result<ChangePreview> {
    let can_import = |agent: Agent| {
        agent.profile().has_imports && (owner.is_some() || vendor(agent).imports_from_anywhere())
    };
    let Some(side) =
        (0..2).filter(|side| can_import(sides[*side].agent)).min_by_key(|side| sides[*side].agent)
    else {
        bail!("neither agent can import the other's file; copy passages instead");
    };
    let (Side { agent, file, loads_other }, imported) = (&sides[side], &sides[1 - side].file);
    let (name, other) = (name_of(&file.path), cx.display_path(&imported.path));
    ensure!(imported.exists, "there is no {other} to import; copy passages to it first");
    let folder = file.real.parent().unwrap_or(&file.real);
    let path = match owner {
        Some(owner) => {
            let reason =
                "is a link to a file outside the project, and such an import loads only once it is allowed";
            if let Some(outside) = [file, imported].into_iter().find(|one| !one.real.starts_with(owner)) {
                bail!("{} {reason}; copy passages instead", cx.display_path(&outside.path));
            }
            relative(folder, &imported.path).display().to_string()
        }
        None => cx.display_path(&imported.path),
    };
    let (before, imported_text) = (Statements::of(&file.raw), Statements::of(&imported.raw));
    let text = comparison::with_import(&before, (!loads_other).then_some(&path), &imported_text);
    ensure!(
        text != before.text,
        "{} already loads {other}, and no passage is in both files",
        agent.product()
    );
    let mut changeset = Changeset::new(format!("Make {name} import {other}"));
    file.write(&mut changeset, &text, None);
    let product = agent.product();
    let second = sides[1 - side].agent;
    let reason = if second.profile().has_imports { "" } else { " has no imports, so it" };
    let mut notes =
        vec![format!("{product} will load both files. {}{reason} reads only {other}.", second.product())];
    let rest = Statements::of(&comparison::with_import(&before, None, &imported_text));
    let removed = before.all.len().saturating_sub(rest.all.len());
    if removed > 0 {
        notes.push(format!(
            "{name} gives up {} that both files have, so that nothing loads twice.",
            count(removed, "passage")
        ));
        notes.extend(owner.as_ref().map(|_| {
            format!(
                "In a session that starts in a subfolder, {product} asks once before it loads the import."
            )
        }));
    }
    if tracking_repository(&file.real).is_some()
        && tracking_repository(&imported.real).is_none()
        && owner.is_some()
    {
        notes.push(format!(
            "git ignores {other}, so other people's copies of the repository will not have its text."
        ));
    }
    Ok(ChangePreview::new(changeset, notes))
}
