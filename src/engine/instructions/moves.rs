//! Plans moves of instruction text: finds the destination, and the warnings to show before the move.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;

use super::after_change::{hiding_notes, unfound_skill_notes};
use super::live_stack_keys;
use super::readers::{self, LoadingAgent, skill_homes, skills};
use crate::domain::identity::Agent;
use crate::engine::Context;
use crate::instructions::changeset::{Changeset, PathChange, PathState, real};
use crate::instructions::relative;
use crate::instructions::relocate::{self, Move, MoveTarget, Moved};
use crate::instructions::rule_patterns::{self, count_matches};
use crate::instructions::stack::{FileText, LayerScope, Load, Skill, chars, tokens};
use crate::protocol::instructions::{Destination, MoveRequest, Preview, Selection, StackKey};
use crate::system::files::read_text;
use crate::system::git::Checkout;
use crate::text::units::{count, thousands};

pub(super) const ESCAPED: &str = "Text that a skill would run or substitute, such as $1, is escaped.";

/// Returns the repository that would commit the file, unless git ignores the file.
pub(super) fn tracking_repository(path: &Path) -> Option<PathBuf> {
    let checkout = Checkout::containing(path.parent()?)?;
    (!checkout.ignores(path)).then_some(checkout.root)
}

/// Returns warnings if this agent would load the text less often from `target` than it does now.
fn shortfall(reader: &LoadingAgent, target: &Path, changeset: &Changeset) -> Vec<String> {
    let (stack, product) = (&reader.stack, reader.stack.agent.product());
    let skill = stack.skill(target);
    let slot = stack.slots.iter().find(|slot| real(&slot.path) == target).map(|slot| (slot.scope, None));
    let layer = stack.layer(target).map(|layer| (layer.scope, Some(&layer.load)));
    let known = layer.or(skill.map(|skill| (skill.scope, Some(&skill.load))));
    let Some((scope, load)) = known.or(slot) else { return Vec::new() };
    let mut notes = Vec::new();
    let length = |path: &Path| changeset.edit_of(path).map(|step| step.after.text().len() as u64);
    let before = stack.loading().take_while(|layer| layer.source.real != target);
    let is_above = |owner: &PathBuf| target.starts_with(owner) || stack.folder.starts_with(owner);
    let counted = before.filter(|layer| layer.owner.as_ref().is_some_and(is_above));
    let lengths = counted.map(|layer| length(&layer.source.real).unwrap_or(layer.source.bytes));
    let spent: u64 = lengths.chain(length(target)).sum();
    let is_past_cut = stack.file_limit.is_none()
        && skill.is_none()
        && scope == LayerScope::Project
        && spent > stack.total.limit;
    match load {
        _ if is_past_cut => notes.push(format!(
            "{product} will not read all of it there: it falls past the cut at {} bytes.",
            thousands(stack.total.limit)
        )),
        Some(Load::Conditional(when)) => notes.push(format!("{product} loads that only at times: {when}.")),
        Some(Load::Shadowed(why) | Load::Cut { why, .. }) if why != "empty" => {
            notes.push(format!("{product} will not read it there: {why}."))
        }
        _ => {}
    }
    if reader.owner.is_none() && scope != LayerScope::User {
        notes.push(format!(
            "{product} has this text in every project now, and will have it only in this one."
        ));
    }
    notes
}

/// Plans a new skill for each installed agent. Also returns the path of the skill's file.
pub fn plan_skill(
    cx: &Context,
    stack_key: &StackKey,
    name: &str,
    description: &str,
    is_personal: bool,
) -> Result<(Changeset, PathBuf)> {
    let header = relocate::skill_header(name, description)?;
    let folder = real(&stack_key.folder);
    let owner = (!is_personal).then(|| Checkout::containing(&folder).map_or(folder, |own| own.root));
    let stacks = cx.config.homes.iter().map(|home| readers::stack_in(cx, home, &stack_key.folder)).filter(
        |(other, _)| {
            other.home == stack_key.home
                || (other.home.agent != stack_key.home.agent && other.home.path.is_dir())
        },
    );
    let readers: Vec<LoadingAgent> = stacks
        .map(|(stack_key, stack)| LoadingAgent { stack_key, stack, owner: owner.clone(), is_shadowed: false })
        .collect();
    let mut changeset = Changeset::new(format!("Create the skill {name}"));
    let text = format!("{header}\n# {name}\n\n## Steps\n\n1. \n");
    let path = relocate::add_skill(&mut changeset, name, &skill_homes(cx, &readers, name)?, text, None)?;
    Ok((changeset, path))
}

pub fn plan(cx: &Context, folder: &Path, move_request: MoveRequest) -> Result<Preview> {
    let readers = readers::find(cx, folder, &move_request.from)?;
    readers::require_any(&readers, &move_request.from)?;
    let (to, is_personal) = target(cx, &readers, &move_request.from, &move_request.to)?;
    let skills: Vec<&Skill> =
        skills(&readers).filter(|skill| skill.source.real == move_request.from.real).collect();
    let relocation = Move {
        from: &move_request.from,
        is_from_skill: !skills.is_empty(),
        to,
        is_personal,
        user_home: &cx.config.user_home,
    };
    let mut moved = match &move_request.what {
        Selection::Passages { nodes, leaves_pointer } => relocation.passages(nodes, *leaves_pointer)?,
        Selection::WholeSkill => {
            let link = |skill: &&Skill| {
                let folder = skill.source.path.parent()?;
                Some(real(folder.parent()?).join(folder.file_name()?))
            };
            let links: BTreeSet<PathBuf> = skills.iter().filter_map(link).collect();
            let skill = skills.first().context("the selected file is not a skill")?;
            relocation.whole_skill(&skill.name, &Vec::from_iter(links))?
        }
    };
    let mut notes = link_or_warn_readers(cx, &readers, &move_request.to, &mut moved);
    if let (Destination::NewRule { patterns, .. }, Some(reader)) =
        (&move_request.to, rule_readers(&readers).next())
    {
        let (product, files) =
            (reader.stack.agent.product(), count(rule_matches(cx, reader, patterns)?, "file"));
        notes.push(format!("{product} loads the rule once it reads a file that matches: {files} today."));
    }
    if let (Destination::NewSkill { .. }, Some(skill)) = (&move_request.to, &moved.target) {
        notes.extend(unfound_skill_notes(cx, &readers, skill, &moved.changeset));
    }
    notes.extend(hiding_notes(cx, folder, &moved.changeset));
    notes.extend(move_notes(cx, &move_request, &moved, &readers));
    moved.changeset.check()?;
    // Inlining a skill saves nothing, so measure how much its destination grows.
    let measured = match (&moved.target, &move_request.what) {
        (Some(target), Selection::WholeSkill) => target,
        _ => &move_request.from.real,
    };
    let step = moved.changeset.edit_of(measured).cloned().context("the move would change nothing")?;
    Ok(Preview {
        measured: step.path,
        chars_before: chars(step.before.text()),
        chars_after: chars(step.after.text()),
        changeset: moved.changeset,
        notes,
        move_request,
    })
}

pub(super) fn rule_readers(readers: &[LoadingAgent]) -> impl Iterator<Item = &LoadingAgent> {
    readers.iter().filter(|reader| reader.stack.agent.profile().rules_folder.is_some())
}

/// The number of files that would load the rule. A rule that no file loads would lose its text, so it is refused.
pub(super) fn rule_matches(cx: &Context, reader: &LoadingAgent, patterns: &[String]) -> Result<usize> {
    // A personal rule's patterns are relative to the folder of each session.
    let sessions = live_stack_keys(cx).into_iter().map(|key| key.folder);
    let everywhere = || [reader.stack_key.folder.clone()].into_iter().chain(sessions).unique().collect();
    let folders: Vec<PathBuf> = reader.owner.clone().map_or_else(everywhere, |owner| vec![owner]);
    let mut unmatched = None;
    for list in [rule_patterns::project_files, rule_patterns::all_files] {
        let files = folders.iter().flat_map(|folder| list(folder)).collect_vec();
        unmatched = patterns.iter().find(|one| count_matches(std::slice::from_ref(one), &files) == 0);
        if unmatched.is_none() {
            return Ok(count_matches(patterns, &files));
        }
    }
    let shown = folders.iter().map(|folder| cx.display_path(folder)).join(" or ");
    let base = if reader.owner.is_some() { shown } else { format!("a session's folder, such as {shown}") };
    let pattern = unmatched.map_or("", String::as_str);
    bail!("{pattern} matches no file, so it would never load the rule; patterns are relative to {base}")
}

/// Resolves the destination, and returns whether it is personal (the user's own, not a project's).
fn target(
    cx: &Context,
    readers: &[LoadingAgent],
    from: &FileText,
    to: &Destination,
) -> Result<(MoveTarget, bool)> {
    let is_personal = readers::is_personal(readers);
    Ok(match to {
        Destination::Nowhere => (MoveTarget::Nowhere, is_personal),
        Destination::NewSkill { name, description } => {
            relocate::check_name(name)?;
            let homes = skill_homes(cx, readers, name)?;
            let (name, description) = (name.clone(), description.clone());
            (MoveTarget::NewSkill { name, description, homes }, is_personal)
        }
        Destination::BesideSkill { name } => {
            relocate::check_name(name)?;
            ensure!(from.real.ends_with("SKILL.md"), "only a skill's SKILL.md can have files beside it");
            (MoveTarget::NewFile(from.real.with_file_name(format!("{name}.md"))), is_personal)
        }
        Destination::Skill(path) => {
            let skill = skills(readers).find(|skill| skill.source.path == *path);
            let Skill { name, source, scope, .. } = skill.context("the chosen skill no longer exists")?;
            (MoveTarget::Skill { name: name.clone(), source: source.clone() }, *scope == LayerScope::User)
        }
        Destination::Layer(path) => {
            let read = || read_text(path).with_context(|| format!("cannot read {}", path.display()));
            let raw = path.exists().then(read).transpose()?;
            let slot = readers.iter().flat_map(|reader| &reader.stack.slots).find(|slot| slot.path == *path);
            let opening = slot.map(|slot| slot.opening.clone()).unwrap_or_default();
            (MoveTarget::Layer { path: path.clone(), raw, opening }, is_personal)
        }
        Destination::NewRule { name, patterns } => {
            relocate::check_name(name)?;
            let folder = readers.iter().find_map(|reader| reader.rules_folder(cx)).with_context(|| {
                let products = Agent::products(|agent| agent.rules_folder.is_some());
                format!("only {products} has rules, and it does not load this file")
            })?;
            let path = folder.join(format!("{name}.md"));
            (MoveTarget::NewRule { path, patterns: patterns.clone() }, is_personal)
        }
    })
}

/// Symlinks an existing skill for each agent that lacks it. Returns warnings about agents that will lose the text.
fn link_or_warn_readers(
    cx: &Context,
    readers: &[LoadingAgent],
    to: &Destination,
    moved: &mut Moved,
) -> Vec<String> {
    let Some(target) = &moved.target else { return Vec::new() };
    let mut notes = Vec::new();
    for reader in readers {
        let (stack, product) = (&reader.stack, reader.stack.agent.product());
        let has_it = stack.sources().any(|source| source.real == *target)
            || stack.slots.iter().any(|slot| real(&slot.path) == *target);
        let link = || {
            let folder = target.parent().filter(|_| target.ends_with("SKILL.md"))?;
            let home = real(&reader.skill_home(cx).ok()?);
            let path =
                Some(home.join(folder.file_name()?)).filter(|path| path.symlink_metadata().is_err())?;
            Some(PathChange::create(path, PathState::Link(relative(&home, folder))))
        };
        match (to, link()) {
            (Destination::NewSkill { .. } | Destination::BesideSkill { .. }, _) => {}
            (Destination::NewRule { .. }, _) if stack.file_limit.is_some() => {}
            _ if has_it => notes.extend(shortfall(reader, target, &moved.changeset)),
            (Destination::Skill(_), Some(link)) => moved.changeset.add(link),
            _ => notes.push(format!("{product} reads this text now, and will not find it there.")),
        }
    }
    notes
}

pub(super) fn newly_tracked_note(cx: &Context, repository: &Path) -> String {
    format!(
        "This takes text from a private file into one that git tracks in {}.",
        cx.display_path(repository)
    )
}

/// Warns of text that enters or leaves a repository.
pub(super) fn tracking_notes(
    cx: &Context,
    source: &Path,
    target: &Path,
    readers: &[LoadingAgent],
) -> Vec<String> {
    let is_global = readers::is_personal(readers);
    let from = tracking_repository(source).filter(|_| !readers::is_local(readers, source));
    let to = tracking_repository(target).filter(|_| !readers::has_private_name(target));
    let mut notes = Vec::new();
    if let Some(repository) = to.as_deref().filter(|_| from != to) {
        notes.push(newly_tracked_note(cx, repository));
    }
    if let Some(repository) = from.as_deref().filter(|_| from != to).map(|path| cx.display_path(path)) {
        let what = if is_global { "your dotfiles repository" } else { "the repository" };
        notes.push(format!("The text leaves {what}, {repository}, which will no longer keep or share it."));
    }
    notes
}

fn move_notes(cx: &Context, request: &MoveRequest, moved: &Moved, readers: &[LoadingAgent]) -> Vec<String> {
    let Some(target) = &moved.target else { return Vec::new() };
    let mut notes = tracking_notes(cx, &request.from.real, target, readers);
    let text = moved.changeset.edit_of(target).map_or("", |step| step.after.text());
    if matches!(request.to, Destination::NewSkill { .. } | Destination::Skill(_))
        && let Some(limit) = Agent::profiles().filter_map(|agent| agent.skill_tokens).min()
        && tokens(text) > limit
    {
        notes.push(format!("The skill has ~{} tokens, and only its first {} outlast a compaction. Several smaller ones would.", thousands(tokens(text)), thousands(limit)));
    }
    if moved.was_escaped {
        notes.push(ESCAPED.to_owned());
    }
    if matches!(request.to, Destination::NewSkill { .. })
        && let Some(owner) = readers.iter().find_map(|reader| reader.owner.as_deref())
        && Checkout::containing(owner).is_none()
    {
        notes.push(format!(
            "Sessions in repositories below {} will not find the skill.",
            cx.display_path(owner)
        ));
    }
    notes
}
