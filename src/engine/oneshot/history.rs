//! Access to past sessions for one-shot commands.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::value::RawValue;

use crate::agents::records;
use crate::config::EngineConfig;
use crate::domain::history::{PastSession, Spend};
use crate::domain::problem::Problem;
use crate::domain::snapshot::Snapshot;
use crate::engine::Engine;
use crate::engine::history;
use crate::engine::lifecycle::lost_sessions;
use crate::engine::reviewer_tokens::with_reviewers;
use crate::engine::sessions::reader::Reader;
use crate::engine::sessions::summary;
use crate::index::{Index, IndexEntry, IndexSnapshot};
use crate::report::Report;

pub struct HistoryRunner {
    engine: Engine,
    index: Index,
    indexed: Arc<IndexSnapshot>,
    spending: Vec<Spend>,
    /// The transcripts that are left out because they are compressed, each with its session's id.
    compressed: Vec<(String, Problem)>,
}

/// Returns the sessions that a crash or a reboot ended.
pub fn lost(config: EngineConfig) -> Vec<PastSession> {
    lost_sessions::search(&lost_sessions::suspects(&super::poll(config).cx))
}

impl HistoryRunner {
    /// `progress` receives the fraction of transcripts read.
    pub fn open(config: EngineConfig, mut progress: impl FnMut(f64)) -> Result<Self> {
        let engine = super::poll(config);
        let (index, indexed) = history::index_all(&engine.cx, &mut progress)?;
        let compressed = engine.cx.config.homes.iter().flat_map(records::compressed).collect();
        let spending = with_reviewers(&engine.cx, indexed.spending.clone());
        Ok(Self { engine, index, indexed, spending, compressed })
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        let mut snapshot = self.engine.cx.snapshot();
        if let [(_, first), others @ ..] = &self.compressed[..] {
            let more = match others.len() {
                0 => String::new(),
                count => format!("; the same goes for {count} more"),
            };
            Arc::make_mut(&mut snapshot)
                .problems
                .push(Problem::new(&first.path, format!("{}{more}", first.message)));
        }
        snapshot
    }

    pub fn spending(&self) -> &[Spend] {
        &self.spending
    }

    pub fn search(&self, query: &str) -> Result<Vec<&IndexEntry>> {
        history::search(&self.engine.cx, &self.index, &self.indexed, query)
    }

    /// Returns the session in the format of `sessions --json`.
    pub fn describe(&self, entry: &IndexEntry) -> Result<Box<RawValue>> {
        let make = || {
            let mut reader = Reader::open(entry.past.key.home.agent, &entry.past.transcript);
            reader.catch_up_ended(u64::MAX);
            Ok(serde_json::to_string(
                &summary::of_past(&entry.past, &reader, &self.engine.cx.config).report(),
            )?)
        };
        Ok(RawValue::from_string(self.index.summary(entry, make)?)?)
    }

    /// Finds a past session by its id, then by its title, then by an id prefix.
    pub fn named(&self, query: &str) -> Result<Arc<PastSession>> {
        let tests: [&dyn Fn(&PastSession) -> bool; 3] = [
            &|past| past.key.id == query,
            &|past| past.title.to_lowercase() == query.to_lowercase(),
            &|past| !query.is_empty() && past.key.id.starts_with(query),
        ];
        let matching = |test: &dyn Fn(&PastSession) -> bool| {
            self.indexed.entries.iter().map(|entry| &entry.past).filter(|past| test(past)).collect::<Vec<_>>()
        };
        match &tests.into_iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default()[..] {
            [past] => Ok(Arc::clone(past)),
            [] if let Some((_, problem)) =
                self.compressed.iter().find(|(id, _)| !query.is_empty() && id.starts_with(query)) =>
            {
                bail!("{} {}", problem.path.display(), problem.message)
            }
            [] => bail!(
                "no past session is called \"{query}\" or has an id that starts with that; `ostler history` lists them"
            ),
            several => bail!(
                "\"{query}\" fits {} sessions; give more of the id, from `ostler history`",
                several.len()
            ),
        }
    }
}
