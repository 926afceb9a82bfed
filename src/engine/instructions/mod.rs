//! Tracks instruction files: the stack that is on screen, and the stacks of live sessions.

mod growth;
mod moves;
pub mod oneshot;
pub(super) mod undo_log;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use chrono::TimeDelta;

use super::unsaved_text::TypedText;
use super::{Context, Effect};
use crate::agents::{LoadContext, vendor};
use crate::domain::Time;
use crate::domain::command::Outcome;
use crate::domain::session::identity::Home;
use crate::index::IndexSnapshot;
use crate::instructions::changeset::{Changeset, real};
use crate::instructions::check::{self, Budget, WarningCode};
use crate::instructions::stack::{Load, Stack};
use crate::instructions::tracked_reads::Probe;
use crate::store::instructions::ChangeStage;
use growth::growth;
pub use growth::{Crossing, Growth};
pub use moves::{Destination, MoveRequest, Preview, Selection};
use undo_log::recorded;

/// How often the instruction files of live sessions are checked.
const CHECK_INTERVAL: TimeDelta = TimeDelta::seconds(5);
/// How often subfolders are searched again for the stack on screen.
const SEARCH_INTERVAL: TimeDelta = TimeDelta::seconds(30);
/// Identifies an instruction stack: one agent in one folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StackKey {
    pub home: Home,
    pub folder: PathBuf,
}

/// A command from the instructions screen. File paths have their symlinks resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InstructionsCommand {
    /// Keep this stack up to date.
    Show(Option<StackKey>),
    /// Keep this file's text up to date.
    Edit(Option<PathBuf>),
    /// `base` is the file as it was read, or `None` if there was none.
    Save {
        path: PathBuf,
        base: Option<Arc<str>>,
        raw: String,
    },
    KeepUnsaved {
        path: PathBuf,
        base: Option<Arc<str>>,
        text: Option<String>,
    },
    Seen {
        path: PathBuf,
        raw: Arc<str>,
    },
    NewSkill {
        name: String,
        description: String,
        is_personal: bool,
    },
    Plan(MoveRequest),
    Apply(Changeset),
    /// Undo the last change to a file of the stack on screen.
    Undo,
}

#[derive(Clone, Debug, PartialEq)]
pub enum InstructionsUpdate {
    StackView(Arc<StackView>),
    /// The file being edited. It is sent when opened, and whenever someone else changes it.
    Document {
        path: PathBuf,
        raw: Option<Arc<str>>,
        unsaved: Option<(Option<String>, String)>,
    },
    Saved {
        path: PathBuf,
        raw: Arc<str>,
    },
    Created(PathBuf),
    Preview(Box<Preview>),
}

/// An instruction stack with its stored history, for display.
#[derive(Clone, Debug, PartialEq)]
pub struct StackView {
    pub stack_key: StackKey,
    pub stack: Stack,
    pub budget: Budget,
    pub growth: BTreeMap<PathBuf, Growth>,
    pub unsaved: Vec<PathBuf>,
    /// The fraction of transcripts indexed so far. `recorded_since` is when the oldest one began.
    pub indexed: f64,
    pub recorded_since: Option<Time>,
    /// The label of the change that undo would revert.
    pub last_change: Option<String>,
}

struct LoadedStack {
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
    tally: Option<Arc<IndexSnapshot>>,
    /// Budget crossings that have not been alerted yet.
    pub crossings: Vec<Crossing>,
}

impl InstructionFiles {
    pub fn is_over_budget(&self, home: &Home, folder: &Path) -> bool {
        self.live.iter().any(|(stack_key, loaded)| {
            loaded.is_over && stack_key.home == *home && stack_key.folder == folder
        })
    }

    /// Makes the next poll reload the stack on screen and recheck those of live sessions.
    pub fn forget(&mut self) {
        self.shown.iter_mut().for_each(|(_, loaded)| *loaded = None);
        self.last_live_check = None;
    }

    pub fn set_tally(&mut self, tally: Arc<IndexSnapshot>) {
        self.tally = Some(tally);
        self.forget();
    }

    pub fn is_open(&self) -> bool {
        self.shown.is_some()
    }

    fn load(&self, cx: &Context, stack_key: &StackKey, in_full: bool) -> (Stack, LoadedStack) {
        let mut probe = Probe::default();
        let mut stack =
            for_stack(cx, stack_key, in_full, |place| vendor(stack_key.home.agent).stack(place, &mut probe));
        stack.problems = std::mem::take(&mut probe.problems);
        stack.problems.sort();
        stack.problems.dedup();
        let tally = self.tally.as_deref().filter(|tally| tally.is_complete());
        for skill in &mut stack.skills {
            let folder = skill
                .source
                .path
                .parent()
                .map(crate::domain::plan::files::name_of)
                .filter(|_| skill.source.path.ends_with("SKILL.md"));
            let uses = |tally: &IndexSnapshot| {
                [Some(skill.name.clone()), folder.filter(|_| !skill.name.contains(':'))]
                    .into_iter()
                    .flatten()
                    .find_map(|name| tally.uses.get(&(stack.agent, name)).copied())
            };
            skill.uses =
                tally.map(|tally| uses(tally).filter(|_| !skill.load.is_shadowed()).unwrap_or_default());
        }
        let since = tally.and_then(|tally| tally.since.get(&stack.agent).copied());
        check::warn(&mut stack, budget(cx), &cx.config.user_home, since, cx.now);
        let always_loads = |path: &Path| {
            stack
                .files
                .iter()
                .any(|layer| layer.source.path == path && !matches!(layer.load, Load::Conditional(_)))
        };
        let is_over = stack.warnings.iter().any(|warning| {
            matches!(warning.code, WarningCode::FileTooLarge | WarningCode::TotalTooLarge | WarningCode::Cut)
                && always_loads(&warning.path)
        });
        (stack, LoadedStack { probe, at: cx.now, is_over })
    }

    pub(super) fn poll(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) {
        if self.last_live_check.is_none_or(|last| (cx.now - last).abs() >= CHECK_INTERVAL) {
            self.last_live_check = Some(cx.now);
            self.check_live_stacks(cx);
        }
        if let Some((path, _)) = self.edited.take_if(|(_, probe)| probe.is_stale()) {
            effects.push(self.open_document(cx, path, false).unwrap_or_else(refusal));
        }
        let Some((stack_key, loaded)) = &self.shown else { return };
        if loaded
            .as_ref()
            .is_none_or(|loaded| loaded.probe.is_stale() || (cx.now - loaded.at).abs() >= SEARCH_INTERVAL)
        {
            let stack_key = stack_key.clone();
            let (stack, loaded) = self.load(cx, &stack_key, true);
            let view = self.build_stack_view(cx, stack_key.clone(), stack);
            effects.push(Effect::Instructions(InstructionsUpdate::StackView(Arc::new(view))));
            self.shown = Some((stack_key, Some(loaded)));
        }
    }

    fn check_live_stacks(&mut self, cx: &mut Context) {
        let mut before = std::mem::take(&mut self.live);
        for stack_key in live_stack_keys(cx) {
            if !self.live.contains_key(&stack_key) {
                let loaded = before
                    .remove(&stack_key)
                    .filter(|loaded| !loaded.probe.is_stale())
                    .unwrap_or_else(|| {
                        let (stack, loaded) = self.load(cx, &stack_key, false);
                        self.note_sizes(cx, &stack);
                        loaded
                    });
                self.live.insert(stack_key, loaded);
            }
        }
    }

    fn build_stack_view(&mut self, cx: &mut Context, stack_key: StackKey, stack: Stack) -> StackView {
        self.note_sizes(cx, &stack);
        let paths = stack.real_paths();
        let unsaved = paths.iter().filter(|path| cx.unsaved(path).is_some()).cloned().collect();
        let last_change =
            recorded(cx, ChangeStage::Made, &paths).ok().flatten().map(|(_, changeset)| changeset.label);
        let tally = self.tally.as_deref();
        StackView {
            indexed: tally.map_or(0.0, IndexSnapshot::share),
            recorded_since: tally.and_then(|tally| tally.since.get(&stack.agent).copied()),
            growth: stack
                .files
                .iter()
                .map(|layer| (layer.source.real.clone(), growth(cx, &layer.source)))
                .collect(),
            last_change,
            budget: budget(cx),
            stack_key,
            stack,
            unsaved,
        }
    }

    fn open_document(&mut self, cx: &Context, path: PathBuf, is_first: bool) -> Result<Effect> {
        let mut probe = Probe::default();
        let source = probe.read(&path);
        let problem = probe.problems.pop();
        self.edited = (problem.is_none() || !is_first).then(|| (path.clone(), probe));
        if let Some(problem) = problem {
            bail!("{} {}", path.display(), problem.message);
        }
        let unsaved = is_first.then(|| cx.unsaved(&path)).flatten();
        Ok(Effect::Instructions(InstructionsUpdate::Document {
            raw: source.and_then(|source| source.text.ok()),
            path,
            unsaved,
        }))
    }

    pub(super) fn serve(&mut self, cx: &mut Context, command: InstructionsCommand) -> Vec<Effect> {
        self.try_serve(cx, command).unwrap_or_else(|error| vec![refusal(error)])
    }

    fn try_serve(&mut self, cx: &mut Context, command: InstructionsCommand) -> Result<Vec<Effect>> {
        let stack_key = self.shown.as_ref().map(|(key, _)| key.clone()).context("no project is open");
        let done = |report: String| Effect::Tell(Outcome::Done(report));
        if !matches!(command, InstructionsCommand::KeepUnsaved { .. } | InstructionsCommand::Plan(_)) {
            self.forget();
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
                cx.save_typed_text(TypedText::File { path, base, text })
            }
            InstructionsCommand::Seen { path, raw } => {
                cx.store.write_if_healthy(|store| store.set_seen(&path, &raw, cx.now));
                Vec::new()
            }
            InstructionsCommand::Save { path, base, raw } => {
                let mut changeset =
                    Changeset::new(format!("Save {}", crate::domain::plan::files::name_of(&path)));
                changeset.write(&path, base.as_deref(), raw.clone(), None);
                let report = self.make(cx, &changeset)?;
                // Record the saved state, so that only a later change counts as someone else's.
                let mut probe = Probe::default();
                if probe.read(&path).is_some_and(|source| source.content() == raw) {
                    self.edited
                        .iter_mut()
                        .filter(|(edited, _)| *edited == path)
                        .for_each(|(_, own)| *own = std::mem::take(&mut probe));
                }
                vec![Effect::Instructions(InstructionsUpdate::Saved { path, raw: raw.into() }), done(report)]
            }
            InstructionsCommand::NewSkill { name, description, is_personal } => {
                let (changeset, path) = self.plan_skill(cx, &stack_key?, &name, &description, is_personal)?;
                vec![
                    done(self.make(cx, &changeset)?),
                    Effect::Instructions(InstructionsUpdate::Created(path)),
                ]
            }
            InstructionsCommand::Plan(move_request) => {
                let preview = self.plan(cx, &stack_key?.folder, move_request)?;
                vec![Effect::Instructions(InstructionsUpdate::Preview(Box::new(preview)))]
            }
            InstructionsCommand::Apply(changeset) => vec![done(self.make(cx, &changeset)?)],
            InstructionsCommand::Undo => {
                let files = self.load(cx, &stack_key?, true).0.real_paths();
                vec![done(self.undo(cx, &files)?)]
            }
        })
    }
}

fn budget(cx: &Context) -> Budget {
    Budget { file: cx.config.budgets.file, total: cx.config.budgets.total }
}

fn for_stack<T>(
    cx: &Context,
    stack_key: &StackKey,
    in_full: bool,
    visit: impl FnOnce(&LoadContext<'_>) -> T,
) -> T {
    let snapshot = cx.snapshot();
    let there = snapshot.sessions.iter().filter(|session| {
        session.key.home == stack_key.home && session.place.cwd.as_ref() == Some(&stack_key.folder)
    });
    let window = there.filter(|session| session.model.is_some()).map(|session| session.context.window).min();
    let (user_home, system_root) = (&cx.config.user_home, &cx.config.system_root);
    visit(&LoadContext {
        home: &stack_key.home.path,
        user_home,
        system_root,
        folder: &real(&stack_key.folder),
        window,
        in_full,
    })
}

fn live_stack_keys(cx: &Context) -> Vec<StackKey> {
    let stack_key = |session: &crate::domain::session::Session| {
        Some(StackKey { home: session.key.home.clone(), folder: session.place.cwd.clone()? })
    };
    cx.snapshot().sessions.iter().filter_map(stack_key).collect()
}

fn refusal(error: anyhow::Error) -> Effect {
    Effect::Tell(Outcome::Refused(format!("{error:#}")))
}
