//! The rows of `history`, `usage` and `worktrees`, from all machines.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Survey, merged};
use crate::config::EngineConfig;
use crate::domain::history::{PastSession, Spend};
use crate::domain::problem::Problem;
use crate::domain::snapshot::Snapshot;
use crate::domain::worktree::{Worktree, WorktreeList};
use crate::engine::oneshot::history::{self, HistoryRunner};
use crate::engine::oneshot::worktrees;
use crate::hosts::vetting::LIST_LIMIT;
use crate::hosts::wire::ToHost;

/// A host's first listing reads all its transcripts. The heartbeat shows a dead connection much sooner.
const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Topic {
    History { words: String, has_reports: bool },
    Usage,
    Worktrees,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastRow {
    pub session: Arc<PastSession>,
    /// The session in the format of `sessions --json`, if the topic asks for that.
    pub report: Option<Box<RawValue>>,
}

/// A topic fills only its own list.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rows {
    /// Latest first.
    pub past: Vec<PastRow>,
    /// Largest first.
    pub spending: Vec<Spend>,
    pub worktrees: Vec<Worktree>,
}

#[derive(Default)]
pub struct Listing {
    /// Has the problems, the quotas and the lost sessions, but no live ones.
    pub snapshot: Arc<Snapshot>,
    pub rows: Rows,
}

impl Listing {
    /// `progress` receives the share of this machine's transcripts that has been read.
    pub fn everywhere(config: &EngineConfig, topic: &Topic, progress: impl FnMut(f64)) -> Result<Self> {
        let survey = Survey::asking(&config.hosts, || ToHost::List(topic.clone()));
        let Self { snapshot, mut rows } =
            if config.lists_only_hosts { Self::default() } else { Self::here(config, topic, progress)? };
        let mut hosts = survey.finish(TIMEOUT);
        for visit in hosts.iter_mut().filter_map(|host| host.visit.as_mut()) {
            rows.add(std::mem::take(&mut visit.rows));
        }
        Ok(Self { snapshot: Arc::new(merged(&snapshot, &hosts)), rows })
    }

    /// This machine's part, cut to what fits in one message.
    pub(in crate::hosts) fn for_caller(config: &EngineConfig, topic: &Topic) -> Result<Self> {
        let Self { mut snapshot, mut rows } = Self::here(config, topic, |_| ())?;
        if rows.past.len() > LIST_LIMIT {
            let message = format!("only the latest {LIST_LIMIT} sessions are listed; search for more words");
            Arc::make_mut(&mut snapshot).problems.push(Problem::new("history", message));
            rows.past.truncate(LIST_LIMIT);
        }
        Ok(Self { snapshot, rows })
    }

    fn here(config: &EngineConfig, topic: &Topic, progress: impl FnMut(f64)) -> Result<Self> {
        let (mut snapshot, mut rows) = (Snapshot::default(), Rows::default());
        match topic {
            Topic::History { words, has_reports } => {
                let runner = HistoryRunner::open(config.clone(), progress)?;
                for entry in runner.search(words)? {
                    let report = has_reports.then(|| runner.describe(entry)).transpose()?;
                    rows.past.push(PastRow { session: Arc::clone(&entry.past), report });
                }
                snapshot.problems.clone_from(&runner.snapshot().problems);
                snapshot.lost = history::lost(config.clone());
            }
            Topic::Usage => {
                let runner = HistoryRunner::open(config.clone(), progress)?;
                let Snapshot { quotas, problems, .. } = Arc::unwrap_or_clone(runner.snapshot());
                (snapshot.quotas, snapshot.problems) = (quotas, problems);
                rows.spending = runner.spending().to_vec();
            }
            Topic::Worktrees => {
                let WorktreeList { worktrees, problems } = worktrees::list(config.clone());
                (rows.worktrees, snapshot.problems) = (worktrees, problems);
            }
        }
        Ok(Self { snapshot: Arc::new(snapshot), rows })
    }
}

impl Rows {
    fn add(&mut self, Self { past, spending, worktrees }: Self) {
        self.past.extend(past.into_iter().map(PastRow::labelled));
        self.past.sort_by_key(|row| Reverse(row.session.last));
        self.spending.extend(spending);
        self.spending.sort_by_key(|spend| Reverse(spend.week));
        self.worktrees.extend(worktrees);
    }
}

impl PastRow {
    /// A host writes its reports as this machine's would be, so their `host` is set here.
    fn labelled(self) -> Self {
        let label = |report: Box<RawValue>| {
            let mut fields: Map<String, Value> = serde_json::from_str(report.get()).ok()?;
            fields.insert("host".to_owned(), self.session.key.machine().name().into());
            serde_json::value::to_raw_value(&fields).ok()
        };
        Self { report: self.report.and_then(label), session: self.session }
    }
}
