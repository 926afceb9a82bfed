//! Drafts and revises pruning plans. This reads trees, git and transcripts, so it runs in a job.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use itertools::Itertools;

use super::plan_destinations::Destinations;
use super::plan_loading::LoadCheck;
use super::readers::{self, LoadingAgent};
use super::{budget, load, moves};
use crate::domain::file_kinds::name_of;
use crate::engine::{Context, history};
use crate::index::mentions;
use crate::instructions::changeset::{Changeset, real};
use crate::instructions::limits::{LimitKind, Readers};
use crate::instructions::line_endings::plain;
use crate::instructions::passages::Document;
use crate::instructions::pruning::candidates::{self, Candidate};
use crate::instructions::pruning::rewrite::Rewriter;
use crate::instructions::pruning::selection::{Planner, listed_size};
use crate::instructions::pruning::subjects::Tree;
use crate::instructions::pruning::{Place, Plan, PlannedMove, target_of};
use crate::instructions::rule_patterns::project_files;
use crate::instructions::stack::{FileText, Load};
use crate::protocol::Update;
use crate::protocol::instructions::{InstructionsUpdate, StackKey};
use crate::system::git::Checkout;
use crate::text::units::{series, thousands};

/// If the readers would not load this many new skills, the names are not the cause, and the plan uses plain files.
const MOST_REFUSED_SKILLS: usize = 16;

/// Finds the file's readers as they see it from the folder that it belongs to.
fn readers_of(cx: &Context, folder: &Path, source: &FileText) -> Result<Vec<LoadingAgent>> {
    source.require_text()?;
    let mut found = readers::find(cx, folder, source)?;
    if readers::is_personal(&found) {
        // A global file is also a project file in the repository that keeps it, but that limit is not the plan's.
        for reader in &mut found {
            reader.stack.files.retain(|layer| layer.owner.is_none() || layer.source.real != source.real);
        }
    }
    // A skill in a plugin's repository loads only once it is installed, but it has the same limits.
    if !source.real.ends_with("SKILL.md") {
        readers::require_any(&found, source)?;
    }
    match found.iter().filter_map(|reader| reader.owner.clone()).max() {
        Some(owner) if found.iter().any(|reader| real(&reader.stack_key.folder) != owner) => {
            let there = readers::find(cx, &owner, source)?;
            Ok(if there.is_empty() { found } else { there })
        }
        _ => Ok(found),
    }
}

fn limits(cx: &Context, folder: &Path, source: &FileText, readers: &[LoadingAgent]) -> Readers {
    let limits = Readers::of(&source.real, readers.iter().map(|reader| &reader.stack), budget(cx));
    if limits.agents.is_empty() && source.real.ends_with("SKILL.md") {
        Readers::of_any_skill(budget(cx))
    } else {
        // Sessions in `folder` may load more files than those in the folder that the file belongs to.
        let key = |reader: &LoadingAgent| StackKey { folder: folder.to_owned(), ..reader.stack_key.clone() };
        let here = readers.iter().map(|reader| load(cx, &key(reader), None, false).0).collect_vec();
        let stacks = readers.iter().map(|reader| &reader.stack).chain(&here);
        limits.with_shares_of_totals(&source.real, stacks, budget(cx))
    }
}

/// The share of its target that the file takes.
fn fullness(cx: &Context, folder: &Path, source: &FileText, readers: &[LoadingAgent]) -> f64 {
    let limit = limits(cx, folder, source, readers).strictest(source.content());
    limit.measure(source.content()).used as f64 / target_of(limit).max(1) as f64
}

/// Plans the moves for `source`. If that needs none, but imports a file that does, the plan is for that file.
pub fn draft(cx: &Context, folder: &Path, source: &FileText) -> Result<Plan> {
    let readers = readers_of(cx, folder, source)?;
    let imported = readers.iter().flat_map(|reader| {
        let mut from_source = reader.stack.loading().skip_while(|layer| layer.source.real != source.real);
        let depth = from_source.next().map_or(0, |own| own.depth);
        from_source.take_while(move |layer| layer.depth > depth)
    });
    let largest = imported.max_by_key(|layer| layer.source.bytes);
    if fullness(cx, folder, source, &readers) <= 1.0
        && let Some(layer) = largest
        && let Ok(theirs) = readers_of(cx, folder, &layer.source)
        && fullness(cx, folder, &layer.source, &theirs) > 1.0
    {
        return Ok(draft_for(&Destinations::new(cx, &layer.source, theirs), folder));
    }
    Ok(draft_for(&Destinations::new(cx, source, readers), folder))
}

fn draft_for(to: &Destinations<'_>, folder: &Path) -> Plan {
    let Destinations { cx, source, readers, .. } = to;
    let document = Document::of(plain(source.content()));
    // A rule's text already loads only with certain files.
    let mut layers = readers.iter().filter_map(|reader| reader.stack.layer(&source.real));
    let is_scoped = to.is_skill || layers.any(|layer| layer.is_rule && layer.load != Load::Always);
    let owner = to.owner.as_deref().filter(|_| !is_scoped && !to.is_private);
    let tree = owner.map(|owner| Tree::new(owner, project_files(owner))).unwrap_or_default();
    let mut candidates = candidates::find(&document, &tree, to.is_skill);
    let sessions = add_evidence(to, &document, &mut candidates);
    let (limits, mut refused) = (limits(cx, folder, source, readers), Vec::<Place>::new());
    loop {
        let locate = |place: &Place| {
            let is_refused = refused.iter().any(|other| other.has_scope_of(place));
            let is_usable = !is_refused && (to.all_have_rules() || !matches!(place, Place::Rule { .. }));
            is_usable.then(|| to.pointed(place).ok()).flatten()
        };
        let refused_skills = refused.iter().filter(|place| matches!(place, Place::Skill { .. }));
        let refused_names = refused_skills.filter_map(Place::name).collect_vec();
        let planner = Planner {
            document: &document,
            raw: source.content(),
            readers: &limits,
            project: to.project.as_deref(),
            listing_room: listing_room(readers),
            sessions,
            locate: &locate,
            is_name_taken: &|name| refused_names.contains(&name) || to.is_name_taken(name),
            makes_skills: to.makes_skills() && refused_names.len() < MOST_REFUSED_SKILLS,
        };
        let (plan, unfit) = assemble(to, folder, &document, planner.plan(&candidates));
        match unfit.filter(|place| locate(place).is_some()) {
            Some(place) => refused.push(place),
            None => return plan,
        }
    }
}

/// Makes the changeset and the notes anew, after the user has changed a choice.
pub fn revise(cx: &Context, plan: &Plan) -> Result<Plan> {
    let to = Destinations::new(cx, &plan.source, readers_of(cx, &plan.folder, &plan.source)?);
    Ok(assemble(&to, &plan.folder, &Document::of(plain(plan.source.content())), plan.moves.clone()).0)
}

pub fn update(asked: &FileText, plan: Result<Plan>) -> Update {
    InstructionsUpdate::Plan(asked.real.clone(), plan.map(Box::new).map_err(|error| format!("{error:#}")))
        .into()
}

fn listing_room(readers: &[LoadingAgent]) -> usize {
    let rooms =
        readers.iter().map(|reader| reader.stack.listing.limit.saturating_sub(reader.stack.listing.used));
    rooms.min().unwrap_or(0) as usize
}

/// Notes in which past sessions each candidate came up. Returns the number of sessions that were searched.
fn add_evidence(to: &Destinations<'_>, document: &Document, candidates: &mut [Candidate]) -> usize {
    // A plan needs no evidence, so an index that cannot be opened only leaves it out.
    let Ok(index) = history::index_slice(to.cx) else { return 0 };
    let owner = to.readers.iter().find_map(|reader| reader.owner.as_deref());
    let root = |folder: &Path| Checkout::containing(folder).map(|checkout| checkout.repository);
    let repository = owner.and_then(root);
    let is_there = |cwd: &Path| {
        owner.is_some_and(|owner| cwd.starts_with(owner)) || (repository.is_some() && root(cwd) == repository)
    };
    let all = index.entries.iter().map(|entry| &*entry.past);
    let sessions = all.filter(|past| to.is_personal() || past.place.cwd.as_deref().is_some_and(is_there));
    let sessions = sessions.take(mentions::MOST_SESSIONS).collect_vec();
    let terms = candidates::distinctive_terms(document, candidates);
    for ((candidate, terms), found) in
        candidates.iter_mut().zip(&terms).zip(mentions::sessions_with(&sessions, &terms))
    {
        candidate.sessions = (!terms.is_empty()).then_some(found);
    }
    sessions.len()
}

/// Also returns the place that has no room for its text or would not load it, if that is the plan's problem.
fn assemble(
    to: &Destinations<'_>,
    folder: &Path,
    document: &Document,
    mut moves: Vec<PlannedMove>,
) -> (Plan, Option<Place>) {
    let (source, mut unfit) = (to.source, None);
    let label = format!("Prune {}", name_of(&source.path));
    let built = build(to, document, &mut moves, &label).and_then(|(changeset, was_escaped)| {
        let loading = LoadCheck::new(to, &changeset);
        for (place, path) in moves.iter().filter_map(|one| Some((&one.choice.place, one.path.as_ref()?))) {
            let is_layer = matches!(place, Place::Folder(_) | Place::Rule { .. });
            let room = if is_layer { to.check_room(path, &changeset) } else { Ok(()) };
            room.and_then(|()| loading.check(place, path)).inspect_err(|_| unfit = Some(place.clone()))?;
        }
        changeset.check()?;
        Ok((changeset, was_escaped))
    });
    let problem = built.as_ref().err().map(|error| format!("{error:#}"));
    let (changeset, was_escaped) = built.unwrap_or_else(|_| (Changeset::new(label), false));
    let after = changeset.edit_of(&source.real).map_or(source.content(), |step| step.after.text());
    let limit = limits(to.cx, folder, source, &to.readers).strictest(after);
    let mut plan = Plan {
        source: source.clone(),
        folder: folder.to_owned(),
        limit,
        moves,
        notes: Vec::new(),
        problem,
        changeset,
    };
    plan.notes = notes(to, &plan);
    plan.notes.extend(was_escaped.then(|| moves::ESCAPED.to_owned()));
    (plan, unfit)
}

fn build(
    to: &Destinations<'_>,
    document: &Document,
    moves: &mut [PlannedMove],
    label: &str,
) -> Result<(Changeset, bool)> {
    let (mut changeset, mut resolved, chosen) = (Changeset::new(label), Vec::new(), moves.to_vec());
    for (planned, own) in moves.iter_mut().zip(&chosen) {
        (planned.path, planned.matches) = (None, None);
        if !own.choice.moves {
            continue;
        }
        let cannot = || format!("\"{}\" cannot move there", own.title);
        let one = to.resolve(own, &mut changeset).with_context(cannot)?;
        if let Place::Rule { patterns, .. } = &own.choice.place {
            planned.matches = moves::rule_readers(&to.readers)
                .next()
                .map(|reader| moves::rule_matches(to.cx, reader, patterns))
                .transpose()
                .with_context(cannot)?;
        }
        planned.path = Some(one.path.clone());
        resolved.push(one);
    }
    let places = || resolved.iter().map(|one| &one.planned.choice.place);
    if let Some((_, name)) =
        places().filter_map(|place| Some((place.kind(), place.name()?))).duplicates().next()
    {
        anyhow::bail!("two moves have the name \"{name}\"; rename one");
    }
    let (listed, room) = (places().map(listed_size).sum::<usize>(), listing_room(&to.readers));
    ensure!(
        listed <= room,
        "the new skills take {} characters to list, and only {} are left; shorten a description, or move a part to a plain file",
        thousands(listed as u64),
        thousands(room as u64)
    );
    let Destinations { source, is_skill, .. } = *to;
    Rewriter { source, document, is_skill, is_personal: to.is_personal(), user_home: &to.cx.config.user_home }
        .changeset(resolved, changeset)
}

/// Says what changes for each reader, and what else the user should know before the plan is applied.
fn notes(to: &Destinations<'_>, plan: &Plan) -> Vec<String> {
    let agents = to.readers.iter().map(|reader| reader.stack.agent).unique().collect_vec();
    let mut notes = Vec::new();
    for planned in plan.chosen().unique_by(|planned| planned.choice.place.kind()) {
        match planned.choice.place {
            Place::Skill { .. } => {
                let products = series(agents.iter().map(|agent| agent.product()), "and");
                notes.push(format!(
                    "{products} will load a skill only when its listing or its pointer fits the task."
                ));
            }
            Place::Folder(_) => notes.extend(agents.iter().map(|agent| {
                format!(
                    "{} will load a folder's file {}.",
                    agent.product(),
                    agent.profile().folder_file_timing
                )
            })),
            Place::Rule { .. } => {
                notes.extend(agents.iter().map(|agent| match agent.profile().rules_folder {
                    Some(_) => {
                        format!("{} will load a rule once it reads a file that matches.", agent.product())
                    }
                    None => format!(
                        "{} has no rules, and will read one only if it follows the pointer.",
                        agent.product()
                    ),
                }))
            }
            Place::File { .. } => {
                let is_full = to.makes_skills()
                    && listing_room(&to.readers) < plan.chosen().map(|own| listed_size(&own.drafts[0])).sum();
                let reason = match () {
                    () if to.is_private => " The source is private, so its text stays out of git.",
                    () if is_full => " The list of skills has no room for more.",
                    () => "",
                };
                notes.push(format!(
                    "An agent will read a plain file only when it follows the pointer.{reason}"
                ));
            }
        }
        notes.extend(
            planned
                .path
                .iter()
                .flat_map(|path| moves::tracking_notes(to.cx, &to.source.real, path, &to.readers)),
        );
    }
    if let LimitKind::Cut(agent) = plan.limit.kind
        && let Some(reader) = to.readers.iter().find(|reader| reader.stack.agent == agent)
        && let Some(above) = reader
            .stack
            .at_start()
            .filter(|layer| layer.owner.is_some())
            .take_while(|layer| layer.source.real != to.source.real)
            .max_by_key(|layer| layer.source.bytes)
        && reader.stack.file_limit.is_none()
    {
        let (path, bytes) = (to.cx.display_path(&above.source.path), thousands(above.source.bytes));
        notes.push(format!("{} reads {path} first, which takes {bytes} of its bytes. Pruning that file leaves more room for this one.", agent.product()));
    }
    notes.into_iter().unique().collect()
}
