//! Keeps the history index up to date while it is needed, and builds search results and the recap from it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use chrono::TimeDelta;
use itertools::Itertools;

use super::reviewer_tokens::with_reviewers;
use super::{Context, Done, Effect, RunMode, Task};
use crate::domain::Time;
use crate::domain::history::{Milestone, PastSession, Recap, SearchResults};
use crate::domain::identity::{Home, SessionKey};
use crate::domain::snapshot::Snapshot;
use crate::index::{Index, IndexEntry, IndexSnapshot};
use crate::protocol::Update;
use crate::system::files::{self, MB};
use crate::system::git::Checkout;

/// The number of transcript bytes indexed between two progress reports.
const SLICE: u64 = 64 * MB;
/// The minimum time between two index updates while sessions keep changing.
const READ_INTERVAL: TimeDelta = TimeDelta::seconds(20);
/// The user counts as away after this long without a key press.
const AWAY_TIMEOUT: TimeDelta = TimeDelta::minutes(20);

#[derive(Default)]
pub struct HistoryIndex {
    indexed: Option<Arc<IndexSnapshot>>,
    fault: Option<String>,
    is_reading: bool,
    /// When the last complete index update ended.
    read: Option<Time>,
    /// Whether any session has changed since the last index update.
    pub is_behind: bool,
    /// The search query on screen, and whether the last search for it is still current.
    browsed: Option<(String, bool)>,
    is_searching: bool,
    repositories: Option<Vec<PathBuf>>,
}

impl HistoryIndex {
    pub fn find(&self, key: &SessionKey) -> Option<&Arc<PastSession>> {
        self.indexed.as_ref()?.entries.iter().map(|entry| &entry.past).find(|past| past.key == *key)
    }

    pub fn browse(&mut self, query: Option<String>) {
        if self.browsed.is_none() {
            (self.read, self.repositories) = (None, None);
        }
        self.browsed = query.map(|query| (query, false));
    }

    /// Discards the cached search results, because their inputs have changed.
    pub fn invalidate_results(&mut self) {
        self.browsed.iter_mut().for_each(|(_, is_current)| *is_current = false);
    }

    /// Returns the new snapshot of the index if it has changed.
    pub fn on_indexed(
        &mut self,
        cx: &Context,
        indexed: Result<IndexSnapshot, String>,
    ) -> Option<Arc<IndexSnapshot>> {
        (self.is_reading, self.fault) = (false, indexed.as_ref().err().cloned());
        self.read = indexed.as_ref().map_or(true, IndexSnapshot::is_complete).then_some(cx.now);
        self.invalidate_results();
        let indexed = indexed.ok().filter(|indexed| self.indexed.as_deref() != Some(indexed))?;
        (self.indexed, self.repositories) = (Some(Arc::new(indexed)), None);
        self.indexed.clone()
    }

    pub fn poll(&mut self, cx: &Context, is_needed: bool, effects: &mut Vec<Effect>) {
        if let (Some((query, is_current @ false)), false) = (&mut self.browsed, self.is_searching) {
            (*is_current, self.is_searching) = (true, true);
            let (query, indexed, repositories) =
                (query.clone(), self.indexed.clone(), self.repositories.clone());
            effects.push(cx.job(Task::SearchHistory(Search { query, indexed, repositories })));
        }
        let is_wanted = self.browsed.is_some() || is_needed || away_since(cx).is_some();
        if is_wanted
            && !self.is_reading
            && self.read.is_none_or(|read| self.is_behind && (cx.now - read).abs() >= READ_INTERVAL)
        {
            (self.is_reading, self.is_behind) = (true, false);
            effects.push(cx.job(Task::IndexHistory));
        }
    }

    /// Drops the results if the user has typed on.
    pub fn on_found(&mut self, mut findings: SearchResults, is_index_stale: bool) -> Option<Effect> {
        self.is_searching = false;
        self.read.take_if(|_| is_index_stale);
        let (_, is_current) = self.browsed.as_ref().filter(|(query, _)| *query == findings.query)?;
        if *is_current && findings.fault.is_none() {
            self.repositories = Some(findings.repositories.clone());
        }
        findings.fault = findings.fault.or(self.fault.clone());
        Some(Effect::Update(Update::Found(Arc::new(findings))))
    }

    pub fn recap(&self, cx: &Context, snapshot: &Snapshot) -> Option<Recap> {
        let mut recap = Recap { since: away_since(cx)?, projects: Default::default() };
        let all = self.indexed.iter().flat_map(|indexed| &indexed.milestones);
        for (session, milestone, _, text) in all.filter(|(_, _, at, _)| *at > recap.since) {
            let milestones = &mut recap.projects.entry(session.place.project()).or_default().milestones;
            let one = (*milestone, text.clone().unwrap_or_else(|| session.title.clone()));
            // A session with subagents ends many turns, so drop repeated milestones.
            if *milestone == Milestone::Compacted || !milestones.contains(&one) {
                milestones.push(one);
            }
        }
        for session in snapshot.sessions.iter().filter(|session| session.needs_you) {
            let project = recap.projects.entry(session.place.project()).or_default();
            project.waits.extend(session.status.since.map(|since| since.max(recap.since)));
        }
        Some(recap).filter(|recap| !recap.projects.is_empty())
    }
}

pub struct Search {
    pub query: String,
    indexed: Option<Arc<IndexSnapshot>>,
    repositories: Option<Vec<PathBuf>>,
}

impl Search {
    pub(super) fn run(&self, cx: &Context) -> Done {
        let (indexed, mut is_index_stale) = (self.indexed.clone().unwrap_or_default(), false);
        let hits = Index::open(&cx.config.cache).and_then(|index| {
            is_index_stale = !index.knows(&indexed.entries);
            search(cx, &index, &indexed, &self.query)
        });
        let findings = SearchResults {
            query: self.query.clone(),
            fault: hits.as_ref().err().map(|error| format!("{error:#}")),
            hits: hits.into_iter().flatten().map(|entry| Arc::clone(&entry.past)).collect(),
            spending: with_reviewers(cx, indexed.spending.clone()),
            host_repositories: Vec::new(),
            repositories: self.repositories.clone().unwrap_or_else(|| repositories(cx, &indexed)),
            indexed: self.indexed.as_deref().map_or(0.0, IndexSnapshot::share),
        };
        Done::Found { findings, is_index_stale }
    }
}

pub fn index_slice(cx: &Context) -> Result<IndexSnapshot> {
    let mut index = Index::open(&cx.config.cache)?;
    index.advance(&cx.config.homes, if index.is_in_memory { u64::MAX } else { SLICE })
}

/// Indexes all transcripts, for a one-shot command. `progress` receives the fraction read.
pub fn index_all(cx: &Context, progress: &mut dyn FnMut(f64)) -> Result<(Index, Arc<IndexSnapshot>)> {
    index_homes(&cx.config.cache, &cx.config.homes, progress)
}

/// Like [`index_all`], for a process that has no config.
pub fn index_homes(
    cache: &Path,
    homes: &[Home],
    progress: &mut dyn FnMut(f64),
) -> Result<(Index, Arc<IndexSnapshot>)> {
    let mut index = Index::open(cache)?;
    loop {
        let indexed = index.advance(homes, SLICE).with_context(|| advice_on_failure(cache))?;
        if indexed.is_complete() {
            return Ok((index, Arc::new(indexed)));
        }
        progress(indexed.share());
    }
}

pub fn advice_on_failure(cache: &Path) -> String {
    format!("cannot use the index in {}; delete it", cache.display())
}

pub fn search<'a>(
    cx: &Context,
    index: &Index,
    indexed: &'a IndexSnapshot,
    query: &str,
) -> Result<Vec<&'a IndexEntry>> {
    let snapshot = cx.snapshot();
    let live: BTreeSet<&SessionKey> = snapshot.sessions.iter().map(|session| &session.key).collect();
    let mut hits = index.search(&indexed.entries, query)?;
    hits.retain(|entry| !live.contains(&entry.past.key));
    Ok(hits)
}

fn repositories(cx: &Context, indexed: &IndexSnapshot) -> Vec<PathBuf> {
    let folders = known_folders(cx, indexed, cx.config.terminal_info.folder.clone());
    let repository = |folder: PathBuf| Checkout::containing(&folder).map_or(folder, |own| own.repository);
    folders.into_iter().map(repository).unique().collect()
}

/// The folders of live and past sessions, then `extra`, then the repositories under `roots`. Only those that exist.
pub fn known_folders(cx: &Context, indexed: &IndexSnapshot, extra: Option<PathBuf>) -> Vec<PathBuf> {
    let snapshot = cx.snapshot();
    let live = snapshot.sessions.iter().map(|session| &session.place);
    let places = live.chain(indexed.entries.iter().map(|entry| &entry.past.place));
    let used = places.filter_map(|place| place.cwd.clone()).chain(extra);
    let list = |folder: &PathBuf| files::list(folder).unwrap_or_default();
    let is_repository = |folder: &PathBuf| folder.join(".git").exists();
    // Search one level deeper, for layouts such as `~/src/OWNER/REPOSITORY`.
    let candidates = |folder| if is_repository(&folder) { vec![folder] } else { list(&folder) };
    let under_roots = cx.config.roots.iter().flat_map(list).flat_map(candidates).filter(is_repository);
    used.chain(under_roots.sorted()).unique().filter(|folder| folder.is_dir()).collect()
}

fn away_since(cx: &Context) -> Option<Time> {
    (cx.mode == RunMode::Dashboard)
        .then(|| cx.store.read(|store| store.presence()))?
        .filter(|left| cx.now - *left >= AWAY_TIMEOUT)
}
