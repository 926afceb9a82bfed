//! Measures the instructions of every known project.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::TimeDelta;
use itertools::Itertools;

use super::loading::{budget, installed_homes, live_window, read_stack};
use crate::agents::LoadContext;
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::identity::{Agent, Home};
use crate::domain::problem::Problem;
use crate::engine::{Context, Effect, Task, history};
use crate::index::IndexSnapshot;
use crate::instructions::changeset::real;
use crate::instructions::earlier_sizes;
use crate::instructions::projects::{GROWTH_DAYS, Owned, Project, Survey};
use crate::instructions::stack::{FileText, Stack};
use crate::instructions::subfolders::Tree;
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::Budget;
use crate::protocol::instructions::{InstructionsUpdate, StackKey};
use crate::system::git::Checkout;
use crate::system::parallel;

/// How many projects one job measures, so that the first rows are shown while the rest are measured.
const BATCH: usize = 32;
/// After this long a project is measured again, because a new file in a subfolder changes no file that was read.
const LIFETIME: TimeDelta = TimeDelta::minutes(5);

/// A project's sizes, with what tells whether they still hold.
struct Measured {
    project: Project,
    probes: Vec<Probe>,
    at: Time,
}

/// The projects that have been measured, by folder.
#[derive(Clone, Default)]
pub struct Measurements(BTreeMap<PathBuf, Arc<Measured>>);

/// What one job found. `has_more` is set if it left projects for the next job.
pub struct Batch {
    survey: Survey,
    measured: Measurements,
    has_more: bool,
}

/// Keeps the table of projects up to date while it is on screen.
#[derive(Default)]
pub struct ProjectTable {
    measured: Measurements,
    pub is_due: bool,
    is_running: bool,
}

impl ProjectTable {
    pub fn poll(
        &mut self,
        cx: &Context,
        is_shown: bool,
        index: Option<&Arc<IndexSnapshot>>,
    ) -> Option<Effect> {
        if !is_shown {
            (self.measured, self.is_due) = Default::default();
        }
        (self.is_due && !self.is_running).then(|| {
            (self.is_due, self.is_running) = (false, true);
            cx.job(Task::MeasureProjects(self.measured.clone(), index.cloned()))
        })
    }

    pub fn on_measured(&mut self, cx: &Context, batch: Result<Box<Batch>, String>) -> Effect {
        self.is_running = false;
        let survey = match batch {
            Ok(batch) => {
                (self.measured, self.is_due) = (batch.measured, self.is_due || batch.has_more);
                batch.survey
            }
            Err(reason) => {
                let problem = Problem::new(
                    &cx.config.user_home,
                    format!("the projects could not be measured: {reason}"),
                );
                Survey { problems: vec![problem], is_complete: true, ..Survey::default() }
            }
        };
        Effect::Update(InstructionsUpdate::Projects(Arc::new(survey)).into())
    }
}

/// What measuring needs, in a form that threads can share.
struct Surveyor<'a> {
    config: &'a EngineConfig,
    /// One home for each agent, and whether the agent is installed.
    homes: Vec<(&'a Home, bool)>,
    budget: Budget,
    now: Time,
}

pub fn measure_batch(cx: &Context, known: &Measurements, index: Option<&IndexSnapshot>) -> Batch {
    measure(cx, known, index, BATCH)
}

pub fn measure_all(cx: &Context, index: Option<&IndexSnapshot>) -> Survey {
    measure(cx, &Measurements::default(), index, usize::MAX).survey
}

fn measure(cx: &Context, known: &Measurements, index: Option<&IndexSnapshot>, most: usize) -> Batch {
    let installed = installed_homes(cx);
    let home_of = |agent: Agent| {
        let homes = cx.config.homes.iter().filter(|home| home.agent == agent);
        homes.map(|home| (home, installed.contains(&home))).min_by_key(|(_, is_installed)| !is_installed)
    };
    let homes = Agent::ALL.into_iter().filter_map(home_of).collect();
    let surveyor = Surveyor { config: &cx.config, homes, budget: budget(cx), now: cx.now };
    let folders = project_folders(cx, index);
    let is_current =
        |old: &Arc<Measured>| (cx.now - old.at).abs() < LIFETIME && !old.probes.iter().any(Probe::is_stale);
    let mut due = folders.iter().filter(|folder| !known.0.get(*folder).is_some_and(is_current)).collect_vec();
    // The oldest go first, so that projects which keep changing cannot hold up the others.
    due.sort_by_key(|folder| known.0.get(*folder).map(|old| old.at));
    let windows = |folder: &PathBuf| {
        let key = |home: &Home| StackKey { home: home.clone(), folder: folder.clone() };
        surveyor.homes.iter().map(|(home, _)| live_window(cx, &key(home))).collect_vec()
    };
    let work = due.iter().take(most).map(|folder| (&***folder, windows(folder)));
    let fresh = parallel::map(work, |(folder, windows)| surveyor.project(folder, &windows));
    let kept = folders.iter().filter_map(|folder| Some((folder.clone(), Arc::clone(known.0.get(folder)?))));
    let measured: BTreeMap<_, _> =
        kept.chain(fresh.into_iter().map(|one| (one.project.folder.clone(), Arc::new(one)))).collect();
    let global = surveyor.global(cx);
    let mut survey = Survey {
        global: global.sizes,
        projects: measured.values().map(|one| one.project.clone()).collect(),
        is_complete: measured.len() == folders.len() && index.is_some_and(IndexSnapshot::is_complete),
        problems: global.problems,
    };
    // The user's own files are read for every project, and are reported once.
    survey
        .projects
        .iter_mut()
        .for_each(|project| project.problems.retain(|one| !survey.problems.contains(one)));
    let unreadable =
        |root: &PathBuf| Some(Problem::new(root, format!("cannot be listed: {}", root.read_dir().err()?)));
    survey.problems.extend(cx.config.roots.iter().filter_map(unreadable));
    survey.sort();
    Batch { survey, measured: Measurements(measured), has_more: due.len() > most }
}

/// One folder for each project: its main working tree, or a worktree where there is none.
pub fn project_folders(cx: &Context, index: Option<&IndexSnapshot>) -> Vec<PathBuf> {
    let of = |folder: PathBuf| match Checkout::containing(&folder) {
        Some(own) if own.repository.join(".git").is_dir() => (own.repository.clone(), own.repository),
        Some(own) => (own.repository, own.root),
        None => (folder.clone(), folder),
    };
    let known = history::known_folders(cx, index.unwrap_or(&IndexSnapshot::default()), None);
    let projects =
        known.iter().map(|folder| of(real(folder))).unique_by(|(repository, _)| repository.clone());
    projects.map(|(_, folder)| folder).collect()
}

impl Surveyor<'_> {
    fn load(
        &self,
        home: &Home,
        tree: &Arc<Tree>,
        window: Option<u64>,
        with_personal_skills: bool,
    ) -> (Stack, Probe) {
        let (user_home, system_root, folder) =
            (&self.config.user_home, &self.config.system_root, &tree.folder);
        let place = LoadContext {
            home: &home.path,
            config_home: &self.config.config_home(),
            user_home,
            system_root,
            folder,
            window,
            in_full: true,
            with_personal_skills,
        };
        let mut probe = Probe::with_tree(Arc::clone(tree));
        (read_stack(home.agent, &place, &mut probe), probe)
    }

    fn project(&self, folder: &Path, windows: &[Option<u64>]) -> Measured {
        let tree = Arc::new(Tree::of(folder));
        let (stacks, probes): (Vec<Stack>, Vec<Probe>) = self
            .homes
            .iter()
            .zip(windows)
            .map(|((home, _), window)| self.load(home, &tree, *window, false))
            .unzip();
        let mut project = self.row(folder, &stacks, Owned::by_project, |_| None);
        project.problems.extend(
            folder.read_dir().err().map(|error| Problem::new(folder, format!("cannot be listed: {error}"))),
        );
        Measured { project, probes, at: self.now }
    }

    /// Where git does not have one of the user's own files, the sizes that ostler has recorded are used.
    fn global(&self, cx: &Context) -> Project {
        let tree = Arc::new(Tree::empty(Path::new("/")));
        let stacks = self.homes.iter().map(|(home, _)| self.load(home, &tree, None, true).0).collect_vec();
        self.row(&tree.folder, &stacks, Owned::by_user, |source| {
            let sizes = cx.store.read(|store| store.sizes(&source.real));
            let earlier = sizes.iter().rfind(|size| size.at <= self.since())?;
            Some(source.chars().cast_signed() - earlier.chars.cast_signed())
        })
    }

    fn since(&self) -> Time {
        self.now - TimeDelta::days(GROWTH_DAYS)
    }

    fn row<'s>(
        &self,
        folder: &Path,
        stacks: &'s [Stack],
        owned: fn(&'s Stack) -> Owned<'s>,
        recorded_growth: impl Fn(&FileText) -> Option<i64>,
    ) -> Project {
        let owned = stacks.iter().map(owned).collect_vec();
        let of_installed = stacks.iter().zip(&self.homes).filter(|(_, (_, is_installed))| *is_installed);
        let mut problems =
            of_installed.flat_map(|(stack, _)| stack.problems.clone()).sorted().dedup().collect_vec();
        let files = owned.iter().flat_map(Owned::at_start);
        let by_tree =
            files.filter_map(|file| Some((Checkout::containing(&file.real)?.root, file))).into_group_map();
        let mut growth = HashMap::new();
        for (root, files) in by_tree.into_iter().sorted_by(|one, other| one.0.cmp(&other.0)) {
            match earlier_sizes::growth(&root, &files, self.since()) {
                Ok(known) => growth.extend(known),
                Err(error) => {
                    problems.push(Problem::new(root, format!("its growth is not known: {error:#}")))
                }
            }
        }
        let growth_of = |file: &FileText| growth.get(&file.real).copied().or_else(|| recorded_growth(file));
        let sizes = owned
            .iter()
            .zip(&self.homes)
            .map(|(owned, (_, is_installed))| owned.size(self.budget, *is_installed, growth_of));
        let repository = stacks.first().map_or(folder, |stack| &stack.repository).to_owned();
        Project { folder: folder.to_owned(), repository, sizes: sizes.collect(), problems }
    }
}
