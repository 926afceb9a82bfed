//! Keeps the history index up to date while it is needed, and builds search results and the recap from it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use chrono::TimeDelta;

use super::{Done, Effect, Engine, RunMode};
use crate::domain::Time;
use crate::domain::history::{Findings, Milestone, PastSession, Recap};
use crate::domain::identity::SessionKey;
use crate::domain::snapshot::Snapshot;
use crate::index::{Entry, Index, IndexSnapshot};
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
    pub tally: Option<Arc<IndexSnapshot>>,
    fault: Option<String>,
    is_reading: bool,
    /// When the last complete index update ended.
    read: Option<Time>,
    /// Whether any session has changed since the last index update.
    pub is_behind: bool,
    /// The search query on screen, and the results last sent for it.
    browsed: Option<(String, Option<Arc<Findings>>)>,
    repositories: Option<Vec<PathBuf>>,
}

impl HistoryIndex {
    pub fn find(&self, key: &SessionKey) -> Option<&Arc<PastSession>> {
        self.tally.as_ref()?.entries.iter().map(|entry| &entry.past).find(|past| past.key == *key)
    }

    pub fn browse(&mut self, query: Option<String>) {
        if self.browsed.is_none() {
            (self.read, self.repositories) = (None, None);
        }
        self.browsed = query.map(|query| (query, None));
    }

    /// Discards the cached search results, because their inputs have changed.
    pub fn invalidate_results(&mut self) {
        self.browsed.iter_mut().for_each(|(_, told)| *told = None);
    }
}

impl Engine {
    pub(super) fn on_indexed(&mut self, tally: Result<IndexSnapshot, String>, now: Time) {
        let history = &mut self.history;
        (history.is_reading, history.fault) = (false, tally.as_ref().err().cloned());
        history.read = tally.as_ref().map_or(true, IndexSnapshot::is_complete).then_some(now);
        if let Some(tally) = tally.ok().filter(|tally| history.tally.as_deref() != Some(tally)) {
            (history.tally, history.repositories) = (Some(Arc::new(tally)), None);
            self.instructions.forget();
        }
        history.invalidate_results();
    }

    pub(super) fn poll_history(&mut self, now: Time, effects: &mut Vec<Effect>) {
        if let Some((query, None)) = self.history.browsed.clone() {
            let findings = Arc::new(self.findings(&query));
            effects.push(Effect::Found(Arc::clone(&findings)));
            self.history.browsed = Some((query, Some(findings)));
        }
        let is_wanted =
            self.history.browsed.is_some() || self.instructions.is_open() || self.away_since(now).is_some();
        let history = &mut self.history;
        if is_wanted
            && !history.is_reading
            && history.read.is_none_or(|read| history.is_behind && (now - read).abs() >= READ_INTERVAL)
        {
            (history.is_reading, history.is_behind) = (true, false);
            let (cache, homes) = (self.config.cache.clone(), self.config.homes.clone());
            let advance = move |mut index: Index| {
                index.advance(&homes, if index.is_in_memory { u64::MAX } else { SLICE })
            };
            effects.push(Effect::Run(Box::new(move || {
                Done::Indexed(Index::open(&cache).and_then(advance).map_err(|error| format!("{error:#}")))
            })));
        }
    }

    /// Indexes all transcripts, for a one-shot command. `progress` receives the fraction read.
    pub(super) fn index_all(&mut self, progress: &mut dyn FnMut(f64)) -> Result<(Index, Arc<IndexSnapshot>)> {
        let mut index = Index::open(&self.config.cache)?;
        loop {
            let tally = index.advance(&self.config.homes, SLICE).with_context(|| {
                format!("cannot use the index in {}; delete it", self.config.cache.display())
            })?;
            if tally.is_complete() {
                return Ok((index, Arc::clone(self.history.tally.insert(Arc::new(tally)))));
            }
            progress(tally.share());
        }
    }

    pub(super) fn search<'a>(
        &self,
        index: &Index,
        tally: &'a IndexSnapshot,
        query: &str,
    ) -> Result<Vec<&'a Entry>> {
        let live: BTreeSet<&SessionKey> = self
            .published
            .iter()
            .flat_map(|snapshot| &snapshot.sessions)
            .map(|session| &session.key)
            .collect();
        let mut hits = index.search(&tally.entries, query)?;
        hits.retain(|entry| !live.contains(&entry.past.key));
        Ok(hits)
    }

    fn findings(&mut self, query: &str) -> Findings {
        let tally = self.history.tally.clone().unwrap_or_default();
        let hits = Index::open(&self.config.cache).and_then(|index| {
            self.history.read.take_if(|_| !index.knows(&tally.entries));
            self.search(&index, &tally, query)
        });
        if self.history.repositories.is_none() {
            self.history.repositories = Some(self.repositories(&tally));
        }
        Findings {
            query: query.to_owned(),
            fault: hits.as_ref().err().map(|error| format!("{error:#}")).or(self.history.fault.clone()),
            hits: hits.into_iter().flatten().map(|entry| Arc::clone(&entry.past)).collect(),
            spending: tally.spending.clone(),
            repositories: self.history.repositories.clone().unwrap_or_default(),
            indexed: self.history.tally.as_deref().map_or(0.0, IndexSnapshot::share),
        }
    }

    fn repositories(&self, tally: &IndexSnapshot) -> Vec<PathBuf> {
        let snapshot = self.snapshot();
        let places = snapshot
            .sessions
            .iter()
            .map(|session| &session.place)
            .chain(tally.entries.iter().map(|entry| &entry.past.place));
        let mut under_roots: Vec<PathBuf> = self
            .config
            .roots
            .iter()
            .flat_map(|root| files::list(root).unwrap_or_default())
            .flat_map(|folder| {
                // Search one level deeper, for layouts such as `~/src/OWNER/REPOSITORY`.
                if folder.join(".git").exists() {
                    vec![folder]
                } else {
                    files::list(&folder).unwrap_or_default()
                }
            })
            .filter(|folder| folder.join(".git").exists())
            .collect();
        under_roots.sort();
        let (mut folders, mut repositories) = (BTreeSet::new(), BTreeSet::new());
        let known = places
            .filter_map(|place| place.cwd.clone())
            .chain(self.config.terminal_info.folder.clone())
            .chain(under_roots);
        known
            .filter(|folder| folders.insert(folder.clone()) && folder.is_dir())
            .map(|folder| Checkout::containing(&folder).map_or(folder, |checkout| checkout.repository))
            .filter(|repository| repositories.insert(repository.clone()))
            .collect()
    }

    fn away_since(&mut self, now: Time) -> Option<Time> {
        (self.mode == RunMode::Dashboard)
            .then(|| self.store.read(|store| store.presence()))?
            .filter(|left| now - *left >= AWAY_TIMEOUT)
    }

    pub(super) fn recap(&mut self, snapshot: &Snapshot, now: Time) -> Option<Recap> {
        let mut recap = Recap { since: self.away_since(now)?, projects: Default::default() };
        for (session, milestone, _, text) in self
            .history
            .tally
            .iter()
            .flat_map(|tally| &tally.milestones)
            .filter(|(_, _, at, _)| *at > recap.since)
        {
            let (milestones, one) = (
                &mut recap.projects.entry(session.place.project()).or_default().milestones,
                (*milestone, text.clone().unwrap_or_else(|| session.title.clone())),
            );
            // A session with subagents ends many turns, so drop repeated milestones.
            milestones
                .extend((*milestone == Milestone::Compacted || !milestones.contains(&one)).then_some(one));
        }
        for session in snapshot.sessions.iter().filter(|session| session.needs_you) {
            let project = recap.projects.entry(session.place.project()).or_default();
            project.waits.extend(session.status.since.map(|since| since.max(recap.since)));
        }
        Some(recap).filter(|recap| !recap.projects.is_empty())
    }
}
