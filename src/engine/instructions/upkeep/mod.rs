//! Lists and plans the upkeep of skills, principles, repeated passages and two agents' files. All of it runs in a job.

mod promotion;
mod skills;
mod two_agents;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use itertools::Itertools;

use super::after_change::{hiding_notes, make_and_warn};
use super::loading;
use super::projects::project_folders;
use super::readers::stack_in;
use crate::domain::file_kinds::name_of;
use crate::engine::{Context, history};
use crate::instructions::changeset::{Changeset, real};
use crate::instructions::principles::{self, SentenceIndex};
use crate::instructions::skills::folder_of;
use crate::instructions::stack::Stack;
use crate::instructions::statements::Statements;
use crate::instructions::target_file::TargetFile;
use crate::instructions::tracked_reads::Probe;
use crate::protocol::instructions::{InstructionsUpdate, StackKey};
use crate::protocol::upkeep::{
    Change, ChangePreview, Listing, Principle, Query, UpkeepCommand, UpkeepUpdate,
};
use crate::protocol::{Outcome, Update};
use crate::system::git::Checkout;
use crate::text::units::thousands;
use crate::text::width::clip;
pub use skills::skill_folders;

pub fn serve(cx: &mut Context, shown: &StackKey, command: UpkeepCommand) -> Result<Vec<Update>> {
    let (update, report) = match command {
        UpkeepCommand::List(query) => {
            let listing = match &query {
                Query::SkillFiles(file) => skills::files(file).map(Listing::SkillFiles),
                Query::Repeats => Ok(Listing::Repeats(promotion::repeats(cx, &shown.folder))),
                Query::Comparison(owner) => {
                    two_agents::compare(cx, shown, owner.as_deref()).map(Box::new).map(Listing::Comparison)
                }
            };
            (UpkeepUpdate::Listed(query, listing.map_err(|error| format!("{error:#}"))), None)
        }
        UpkeepCommand::Plan(change) => (UpkeepUpdate::Preview(plan(cx, &shown.folder, &change)?), None),
        UpkeepCommand::Add(principle) => {
            let report = make_and_warn(cx, &shown.folder, &addition(&principle)?)?;
            (UpkeepUpdate::Added(principle.text), Some(report))
        }
    };
    let reply = report.map(|report| Update::Reply(cx.request, Ok(Outcome::Done(report))));
    Ok([InstructionsUpdate::Upkeep(Box::new(update)).into()].into_iter().chain(reply).collect())
}

/// `folder` is the project that the user is in.
pub fn plan(cx: &Context, folder: &Path, change: &Change) -> Result<ChangePreview> {
    let mut preview = match change {
        Change::Skill { path, action } => skills::plan(cx, folder, path, action)?,
        Change::Promote(repeat) => promotion::plan(cx, folder, repeat)?,
        Change::Copy { files, from, statements } => two_agents::copy(cx, files, *from, statements)?,
        Change::Import(files) => two_agents::import(cx, files)?,
    };
    preview.changeset.check()?;
    preview.notes.extend(hiding_notes(cx, folder, &preview.changeset));
    preview.notes.extend(limit_notes(cx, folder, &preview.changeset));
    Ok(preview)
}

fn addition(Principle { file, place, text }: &Principle) -> Result<Changeset> {
    let mut changeset = Changeset::new(format!("Add a principle to {}", name_of(&file.path)));
    file.write(&mut changeset, &principles::add(&Statements::of(&file.raw), place, text)?, None);
    Ok(changeset)
}

/// Plans a principle for a command. The notes have what the dashboard shows beside a draft.
pub fn plan_principle(cx: &Context, path: &Path, heading: &str, text: &str) -> Result<ChangePreview> {
    let folder = real(path.parent().context("give the path of a file")?);
    let stacks = stacks(cx, &folder);
    let slot = stacks.iter().flat_map(|stack| &stack.slots).find(|slot| real(&slot.path) == real(path));
    let file = match Probe::default().read(path) {
        Some(source) => TargetFile::existing(&source)?,
        None => TargetFile::missing(slot.with_context(|| format!("there is no file {}", path.display()))?),
    };
    if let Some(source) = stacks.iter().flat_map(Stack::sources).find(|source| source.real == file.real) {
        super::readers::find(cx, &folder, source)?;
    }
    let place = principles::place_named(&Statements::of(&file.raw), heading)?;
    let mut notes =
        Vec::from_iter(place.new_headings.last().map(|title| format!("The section \"{title}\" is new.")));
    let index = SentenceIndex::of(stacks.iter().flat_map(Stack::loading).map(|layer| &layer.source));
    notes.extend(index.like(text, 3).into_iter().map(|like| {
        format!("It is like {}:{}: {}", cx.display_path(&like.path), like.line, clip(&like.text, 200))
    }));
    let changeset = addition(&Principle { file: file.clone(), place, text: text.to_owned() })?;
    let after = changeset.edit_of(&file.real).map_or("", |step| step.after.text());
    let size = loading::readers(cx, &folder, &file.real).allowance(after);
    let ([used, limit], name) = ([size.used, size.limit].map(thousands), name_of(path));
    let over = if size.is_exceeded() { ", which is over its limit" } else { "" };
    notes.push(format!("{name} comes to {used} of {limit} {}{over}.", size.unit.name()));
    notes.extend(hiding_notes(cx, &folder, &changeset));
    changeset.check()?;
    Ok(ChangePreview::new(changeset, notes))
}

/// Warns of each file that grows and is then over a limit of one of its readers.
fn limit_notes(cx: &Context, folder: &Path, changeset: &Changeset) -> Vec<String> {
    let grown = changeset
        .edits()
        .filter(|step| step.path.exists() && step.after.text().len() > step.before.text().len());
    let notes = grown.filter_map(|step| {
        let limit = loading::readers(cx, folder, &step.path).strictest(step.after.text());
        let note = || format!("{} will be over {}.", cx.display_path(&step.path), limit.describe());
        limit.measure(step.after.text()).is_exceeded().then(note)
    });
    notes.collect()
}

/// The known projects, and the one that the user is in.
fn projects(cx: &Context, folder: &Path) -> Vec<PathBuf> {
    let mut known = project_folders(cx, history::index_slice(cx).ok().as_ref());
    let repository =
        |folder: &Path| Checkout::containing(folder).map_or_else(|| real(folder), |own| own.repository);
    if !known.iter().map(|known| repository(known)).contains(&repository(folder)) {
        known.push(real(folder));
    }
    known
}

/// The files and folders whose changes can be undone from the stack's screen. A deleted skill is no longer in the stack.
pub fn undo_scope(cx: &Context, stack_key: &StackKey, stack: &Stack) -> Vec<PathBuf> {
    let own = stack.skills.iter().filter_map(|skill| folder_of(&skill.source.real)).map(Path::to_owned);
    let checkout =
        Checkout::containing(&stack.folder).map(|own| own.root).filter(|root| *root != cx.config.user_home);
    let compared = cx.config.homes.iter().flat_map(|home| {
        [&home.path, &stack.folder].map(|folder| real(&folder.join(home.agent.profile().instruction_file)))
    });
    stack
        .real_paths()
        .into_iter()
        .chain(skill_folders(cx, stack_key))
        .chain(own)
        .chain(checkout)
        .chain(compared)
        .collect()
}

/// What each agent loads in `folder`.
fn stacks(cx: &Context, folder: &Path) -> Vec<Stack> {
    cx.config.homes.iter().map(|home| stack_in(cx, home, folder).1).collect()
}

/// Unsaved text is kept under its file's path, so it would be lost if the file moved.
fn ensure_saved(cx: &Context, path: &Path) -> Result<()> {
    ensure!(
        cx.unsaved(path).is_none(),
        "{} has unsaved text; save or revert it in the editor first",
        cx.display_path(path)
    );
    Ok(())
}
