//! A snapshot of everything in the index except the search terms, taken after an update.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::TimeDelta;
use itertools::Itertools;
use rusqlite::Transaction;

use super::reading::Facts;
use super::{FileRow, time};
use crate::agents::vendor;
use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::domain::history::{Milestone, PastSession, Spend};
use crate::domain::identity::{Agent, Home, SessionKey};
use crate::domain::working_folder::Place;
use crate::instructions::stack::Uses;
use crate::system::git::{Checkout, WORKTREES};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IndexSnapshot {
    pub uses: HashMap<(Agent, String), Uses>,
    /// The start of each agent's oldest transcript.
    pub since: HashMap<Agent, Time>,
    /// The sessions, including live ones, latest first.
    pub entries: Vec<IndexEntry>,
    pub spending: Vec<Spend>,
    /// The milestones of all sessions, oldest first.
    pub milestones: Vec<(Arc<PastSession>, Milestone, Time, Option<String>)>,
    /// The number of transcript bytes that have been read, out of `total`.
    pub read: u64,
    pub total: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexEntry {
    pub past: Arc<PastSession>,
    pub(super) file: i64,
    /// The ids of the transcripts that the session wrote before a rewind.
    pub(super) earlier: Vec<i64>,
    /// The session's title, repository, branch and agent, in lower case.
    pub(super) labels: String,
}

/// If a worktree has been removed, the name of the folder that held it still gives the repository.
fn repository_name(cwd: &Path) -> Option<String> {
    let held_by = |folder: &Path| match name_of(folder).strip_suffix(WORKTREES)? {
        "" => folder.parent().map(name_of),
        name => Some(name.to_owned()),
    };
    let former = || cwd.ancestors().find_map(held_by);
    Checkout::containing(cwd).map(|checkout| name_of(&checkout.repository)).or_else(former)
}

/// Returns `None` for a session that has no prompt or title. `repositories` caches the git lookup of each folder.
pub(super) fn past(
    key: SessionKey,
    transcript: PathBuf,
    facts: &Facts,
    title: Option<String>,
    repositories: &mut HashMap<String, Option<String>>,
) -> Option<PastSession> {
    let repository = |cwd: &String| {
        repositories.entry(cwd.clone()).or_insert_with(|| repository_name(Path::new(cwd))).clone()
    };
    let place = Place {
        repo: facts.cwd.as_ref().and_then(repository),
        cwd: facts.cwd.as_ref().map(PathBuf::from),
        branch: facts.branch.clone(),
        ..Place::default()
    };
    let own = facts.name.text.clone()?;
    Some(PastSession { key, transcript, title: title.unwrap_or(own), place, last: facts.last })
}

impl IndexSnapshot {
    pub fn is_complete(&self) -> bool {
        self.read >= self.total
    }

    pub fn share(&self) -> f64 {
        if self.is_complete() { 1.0 } else { self.read as f64 / self.total as f64 }
    }

    pub(super) fn fill(
        &mut self,
        store: &Transaction<'_>,
        files: Vec<(SessionKey, PathBuf, FileRow)>,
        now: Time,
    ) -> rusqlite::Result<()> {
        let mut titles = HashMap::<Home, HashMap<String, String>>::new();
        let mut query = store.prepare("SELECT * FROM repositories")?;
        let known: HashMap<String, Option<String>> =
            query.query_map([], |row| row.try_into())?.try_collect()?;
        let mut repositories = known.clone();
        repositories.retain(|cwd, _| !Path::new(cwd).exists());
        let mut owners = HashMap::<i64, SessionKey>::new();
        let mut sessions = HashMap::<SessionKey, Vec<(PathBuf, FileRow)>>::new();
        for (key, path, row) in files {
            let id = row.parent.clone().unwrap_or_else(|| key.id.clone());
            owners.insert(row.id, SessionKey { id, home: key.home.clone() });
            if row.parent.is_none() {
                sessions.entry(key).or_default().push((path, row));
            }
        }
        for (key, mut earlier) in sessions {
            earlier.sort_by_key(|(path, row)| (row.facts.last, path.clone()));
            let Some((path, mut row)) = earlier.pop() else { continue };
            // A session is named after its first prompt, which its later transcripts do not contain.
            if let Some((_, first)) =
                earlier.iter().find(|(_, first)| first.facts.name.source >= row.facts.name.source)
            {
                row.facts.name.clone_from(&first.facts.name);
            }
            let home = key.home.clone();
            let titles = titles.entry(home).or_insert_with_key(|home| vendor(home.agent).titles(&home.path));
            let title = titles.remove(&key.id);
            let Some(past) = past(key, path, &row.facts, title, &mut repositories) else { continue };
            let (branch, agent) =
                (past.place.branch.as_deref().unwrap_or_default(), past.key.home.agent.name());
            let labels = [&past.title, &past.place.project(), branch, agent].join("\n").to_lowercase();
            let earlier = earlier.iter().map(|(_, row)| row.id).collect();
            self.entries.push(IndexEntry { past: Arc::new(past), file: row.id, earlier, labels });
        }
        for (cwd, name) in repositories.iter().filter(|(cwd, name)| known.get(*cwd) != Some(name)) {
            store.execute("REPLACE INTO repositories VALUES (?, ?)", (cwd, name))?;
        }
        self.entries.sort_by_key(|entry| std::cmp::Reverse((entry.past.last, entry.file)));
        let by_key: HashMap<&SessionKey, &Arc<PastSession>> =
            self.entries.iter().map(|entry| (&entry.past.key, &entry.past)).collect();
        let owner = |file: i64| by_key.get(owners.get(&file)?).map(|past| Arc::clone(past));

        let mut spending = HashMap::<SessionKey, Spend>::new();
        let mut query = store
            .prepare("SELECT file, sum(iif(at >= ?, tokens, 0)), sum(tokens) FROM spend GROUP BY file")?;
        for row in query.query_map([(now - TimeDelta::hours(5)).timestamp_millis()], |row| row.try_into())? {
            let (file, five_hours, week): (i64, i64, i64) = row?;
            if let Some(session) = owner(file) {
                let spend =
                    spending.entry(session.key.clone()).or_insert(Spend { session, five_hours: 0, week: 0 });
                (spend.five_hours, spend.week) =
                    (spend.five_hours + five_hours.cast_unsigned(), spend.week + week.cast_unsigned());
            }
        }
        self.spending = spending.into_values().filter(|spend| spend.week > 0).collect();
        self.spending.sort_by_cached_key(|spend| (std::cmp::Reverse(spend.week), spend.session.key.clone()));

        let mut query = store.prepare("SELECT file, deed, at, text FROM deeds ORDER BY at")?;
        let milestone = |(file, kind, at, text): (i64, usize, _, _)| {
            Some((owner(file)?, *Milestone::ALL.get(kind)?, time(at)?, text))
        };
        self.milestones =
            query.query_map([], |row| row.try_into())?.filter_map_ok(milestone).try_collect()?;

        for agent in Agent::ALL {
            let mut query =
                store.prepare("SELECT skill, count(*), max(at) FROM uses WHERE agent = ? GROUP BY skill")?;
            for row in query.query_map([agent.name()], |row| row.try_into())? {
                let (skill, count, last) = row?;
                self.uses.insert((agent, skill), Uses { count, last: time(last) });
            }
            let oldest = "SELECT min(began) FROM spans WHERE agent = ?";
            let since = store.query_row(oldest, [agent.name()], |row| row.get(0))?;
            self.since.extend(time(since).map(|since| (agent, since)));
        }
        Ok(())
    }
}
