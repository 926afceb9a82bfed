//! Tracks instruction files: the stack that is on screen, and the stacks of live sessions.

mod after_change;
mod growth;
pub mod loading;
pub mod moves;
mod plan_destinations;
mod plan_loading;
pub mod project_check;
pub mod projects;
pub mod pruning;
mod readers;
pub mod undo_log;
pub mod upkeep;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use chrono::TimeDelta;

use super::unsaved_text::TypedText;
use super::{Context, Effect, Task};
use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Home;
use crate::domain::inbox::alert::Crossing;
use crate::index::IndexSnapshot;
use crate::instructions::changeset::Changeset;
use crate::instructions::line_endings::plain;
use crate::instructions::stack::Stack;
use crate::instructions::tracked_reads::Probe;
use crate::protocol::instructions::{InstructionsCommand, InstructionsUpdate, StackKey, StackView};
use crate::protocol::{Outcome, RequestId, Update};
use crate::system::files::read_text;
use growth::growth;
pub(super) use loading::load;
use loading::{budget, for_stack};
use undo_log::Direction;

/// How often the instruction files of live sessions are checked.
const CHECK_INTERVAL: TimeDelta = TimeDelta::seconds(5);
/// How often subfolders are searched again for the stack on screen.
const SEARCH_INTERVAL: TimeDelta = TimeDelta::seconds(30);
pub struct LoadedStack {
    probe: Probe,
    at: Time,
    is_over: bool,
}

#[derive(Default)]
pub struct InstructionFiles {
    shown: Option<(StackKey, Option<LoadedStack>)>,
    edited: Option<(PathBuf, Probe)>,
    live: BTreeMap<StackKey, LoadedStack>,
    last_live_check: Option<Time>,
    /// Whether the stack on screen may have changed since its last load began.
    is_outdated: bool,
    is_loading: bool,
    /// Changes run one at a time, in order. The first of these is running.
    changes: VecDeque<(Option<RequestId>, InstructionsCommand, Option<StackKey>)>,
    /// The editor's last save. Its later commands build on that, though they may have been sent before it knew.
    saved: Option<(PathBuf, Arc<str>)>,
    index: Option<Arc<IndexSnapshot>>,
    pub projects: projects::ProjectTable,
    /// By the file's real path.
    pub crossings: BTreeMap<PathBuf, Crossing>,
}

impl InstructionFiles {
    pub fn is_over_budget(&self, home: &Home, folder: &Path) -> bool {
        self.live.iter().any(|(key, loaded)| loaded.is_over && key.home == *home && key.folder == folder)
    }

    /// Makes the next poll reload the stack on screen and recheck those of live sessions.
    pub fn invalidate(&mut self) {
        (self.is_outdated, self.last_live_check) = (true, None);
    }

    pub fn set_index(&mut self, index: Arc<IndexSnapshot>) {
        self.index = Some(index);
        self.invalidate();
    }

    pub fn is_open(&self) -> bool {
        self.shown.is_some()
    }

    pub(super) fn poll(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) {
        if self.last_live_check.is_none_or(|last| (cx.now - last).abs() >= CHECK_INTERVAL) {
            self.last_live_check = Some(cx.now);
            self.check_live_stacks(cx);
        }
        effects.extend(self.projects.poll(cx, self.shown.is_some(), self.index.as_ref()));
        // While a save runs, its own write would look like someone else's.
        if let Some((path, _)) = self.edited.take_if(|(_, probe)| self.changes.is_empty() && probe.is_stale())
        {
            let document = self.open_document(cx, path, false);
            effects.push(document.unwrap_or_else(|error| Effect::reply(None, Err(error.into()))));
        }
        let Some((stack_key, loaded)) = self.shown.as_ref().filter(|_| !self.is_loading) else { return };
        let is_stale =
            |loaded: &LoadedStack| loaded.probe.is_stale() || (cx.now - loaded.at).abs() >= SEARCH_INTERVAL;
        if self.is_outdated || loaded.as_ref().is_some_and(is_stale) {
            (self.is_outdated, self.is_loading) = (false, true);
            effects.push(cx.job(Task::LoadInstructions(stack_key.clone(), self.index.clone())));
        }
    }

    pub(super) fn on_loaded(
        &mut self,
        cx: &mut Context,
        key: StackKey,
        loaded: Option<Box<(Stack, LoadedStack)>>,
    ) -> Option<Effect> {
        (self.is_loading, self.projects.is_due) = (false, true);
        let (_, known) = self.shown.as_mut().filter(|(shown, _)| *shown == key)?;
        *known = None;
        let (stack, loaded) = *loaded?;
        *known = Some(LoadedStack { at: cx.now, ..loaded });
        let view = Arc::new(self.build_stack_view(cx, key, stack));
        Some(Effect::Update(InstructionsUpdate::StackView(view).into()))
    }

    fn check_live_stacks(&mut self, cx: &mut Context) {
        let mut before = std::mem::take(&mut self.live);
        for stack_key in live_stack_keys(cx) {
            let fresh = before.remove(&stack_key).filter(|loaded| !loaded.probe.is_stale());
            let loaded = fresh.unwrap_or_else(|| {
                let (stack, loaded) = load(cx, &stack_key, self.index.as_deref(), false);
                self.note_sizes(cx, &stack);
                loaded
            });
            self.live.insert(stack_key, loaded);
        }
    }

    fn build_stack_view(&mut self, cx: &mut Context, stack_key: StackKey, stack: Stack) -> StackView {
        self.note_sizes(cx, &stack);
        let paths = stack.real_paths();
        let unsaved = paths.iter().filter(|path| cx.unsaved(path).is_some()).cloned().collect();
        let scope = upkeep::undo_scope(cx, &stack_key, &stack);
        let label = |direction| undo_log::next(cx, direction, &scope).ok().map(|(_, next)| next.label);
        let (last_change, last_undone) = (label(Direction::Undo), label(Direction::Redo));
        let index = self.index.as_deref();
        let sources = stack.files.iter().map(|layer| &layer.source);
        StackView {
            indexed: index.map_or(0.0, IndexSnapshot::share),
            recorded_since: index.and_then(|index| index.since.get(&stack.agent).copied()),
            growth: sources.map(|source| (source.real.clone(), growth(cx, source))).collect(),
            last_change,
            last_undone,
            budget: budget(cx),
            stack_key,
            stack,
            unsaved,
        }
    }

    fn open_document(&mut self, cx: &Context, path: PathBuf, is_first: bool) -> Result<Effect> {
        self.saved = None;
        let mut probe = Probe::default();
        let source = probe.read(&path);
        let problem = probe.problems.pop();
        self.edited = (problem.is_none() || !is_first).then(|| (path.clone(), probe));
        if let Some(problem) = problem {
            bail!("{} {}", path.display(), problem.message);
        }
        let unsaved = is_first.then(|| cx.unsaved(&path)).flatten();
        let raw = source.and_then(|source| source.text.ok());
        Ok(Effect::Update(InstructionsUpdate::Document { raw, path, unsaved }.into()))
    }

    pub(super) fn serve(&mut self, cx: &mut Context, command: InstructionsCommand) -> Result<Vec<Effect>> {
        if !matches!(command, InstructionsCommand::KeepUnsaved { .. } | InstructionsCommand::Plan(_)) {
            self.invalidate();
        }
        Ok(match command {
            InstructionsCommand::Show(stack_key) => {
                self.shown = stack_key.map(|stack_key| (stack_key, None));
                Vec::new()
            }
            InstructionsCommand::Edit(Some(path)) => vec![self.open_document(cx, path, true)?],
            InstructionsCommand::Edit(None) => {
                self.edited = None;
                cx.warn_of_unstored()
            }
            InstructionsCommand::KeepUnsaved { path, base, text } => {
                cx.save_typed_text(TypedText::File { base: self.base_of(&path, base), path, text })
            }
            InstructionsCommand::Seen { path, raw } => {
                cx.store.write_if_healthy(|store| store.set_seen(&path, &raw, cx.now));
                Vec::new()
            }
            command => {
                let shown = self.shown.as_ref().map(|(key, _)| key.clone());
                self.changes.push_back((cx.request, command, shown));
                Vec::from_iter((self.changes.len() == 1).then(|| self.start_change(cx)).flatten())
            }
        })
    }

    fn base_of(&self, path: &Path, given: Option<Arc<str>>) -> Option<Arc<str>> {
        self.saved.as_ref().filter(|(saved, _)| saved == path).map(|(_, raw)| Arc::clone(raw)).or(given)
    }

    fn start_change(&self, cx: &mut Context) -> Option<Effect> {
        let (request, mut command, shown) = self.changes.front()?.clone();
        if let InstructionsCommand::Save { path, base, .. } = &mut command {
            *base = self.base_of(path, base.take());
        }
        let outer = std::mem::replace(&mut cx.request, request);
        let job = cx.job(Task::ChangeInstructions(command, shown));
        cx.request = outer;
        Some(job)
    }

    pub(super) fn on_changed(&mut self, cx: &mut Context, updates: Vec<Update>, effects: &mut Vec<Effect>) {
        self.invalidate();
        for update in updates {
            if let Update::Instructions(InstructionsUpdate::Saved { path, raw }) = &update {
                // Record the saved state, so that only a later change counts as someone else's.
                let mut probe = Probe::default();
                if probe.read(path).is_some_and(|source| source.content() == &**raw)
                    && let Some((_, own)) = self.edited.as_mut().filter(|(edited, _)| edited == path)
                {
                    *own = probe;
                }
                // The editor may be closed by now, so its unsaved text is brought up to date here.
                let text = cx.unsaved(path).map(|(_, text)| text).filter(|text| *text != plain(raw));
                effects.extend(cx.save_typed_text(TypedText::File {
                    path: path.clone(),
                    base: Some(Arc::clone(raw)),
                    text,
                }));
                self.saved = Some((path.clone(), Arc::clone(raw)));
            }
            effects.push(Effect::Update(update));
        }
        self.changes.pop_front();
        effects.extend(self.start_change(cx));
    }
}

/// Plans or makes a change to files. This runs in a job, because it may wait for git or for the edit lock.
pub(super) fn change(
    cx: &mut Context,
    command: &InstructionsCommand,
    shown: Option<&StackKey>,
) -> Vec<Update> {
    cx.store.refresh_connection(cx.now);
    let (shown, request) = (shown.context("no project is open"), cx.request);
    let done = |report: String| Update::Reply(request, Ok(Outcome::Done(report)));
    let change = || -> Result<Vec<Update>> {
        Ok(match command.clone() {
            InstructionsCommand::Save { path, base, raw } => {
                let mut changeset = Changeset::new(format!("Save {}", name_of(&path)));
                changeset.write(&path, base.as_deref(), raw.clone(), None);
                let folder = shown.map_or(path.parent().unwrap_or(&path), |shown| &shown.folder);
                let report = after_change::make_and_warn(cx, folder, &changeset)?;
                vec![InstructionsUpdate::Saved { path, raw: raw.into() }.into(), done(report)]
            }
            InstructionsCommand::NewSkill { name, description, is_personal } => {
                let (changeset, path) = moves::plan_skill(cx, shown?, &name, &description, is_personal)?;
                vec![done(undo_log::make(cx, &changeset)?), InstructionsUpdate::Created(path).into()]
            }
            InstructionsCommand::Upkeep(command) => upkeep::serve(cx, shown?, *command)?,
            InstructionsCommand::Plan(move_request) => {
                let preview = moves::plan(cx, &shown?.folder, move_request)?;
                vec![InstructionsUpdate::Preview(Box::new(preview)).into()]
            }
            InstructionsCommand::Apply(changeset) => match undo_log::make(cx, &changeset) {
                Err(error) if is_outdated(&changeset) => vec![
                    Update::Reply(request, Err(error.into())),
                    InstructionsUpdate::Outdated(changeset).into(),
                ],
                made => vec![done(made?)],
            },
            InstructionsCommand::DraftPlan(source) => {
                // The screen's copy of the file may be older than the file.
                let current = Probe::default().read(&source.path).unwrap_or_else(|| source.clone());
                vec![pruning::update(&source, pruning::draft(cx, &shown?.folder, &current))]
            }
            InstructionsCommand::RevisePlan(plan) => {
                vec![pruning::update(&plan.source, pruning::revise(cx, &plan))]
            }
            own @ (InstructionsCommand::Undo | InstructionsCommand::Redo) => {
                let direction =
                    if own == InstructionsCommand::Undo { Direction::Undo } else { Direction::Redo };
                let shown = shown?;
                let files = upkeep::undo_scope(cx, shown, &load(cx, shown, None, true).0);
                vec![done(undo_log::step(cx, direction, &files)?)]
            }
            _ => Vec::new(),
        })
    };
    change().unwrap_or_else(|error| vec![Update::Reply(request, Err(error.into()))])
}

/// Whether someone has changed a file since the changeset was made from it.
fn is_outdated(changeset: &Changeset) -> bool {
    changeset.edits().any(|step| read_text(&step.path).unwrap_or_default() != step.before.text())
}

fn live_stack_keys(cx: &Context) -> BTreeSet<StackKey> {
    cx.snapshot().sessions.iter().filter_map(StackKey::of).collect()
}
