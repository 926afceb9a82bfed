//! The user's consent to following pull requests, the shared pacing, and what was last fetched for each branch.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use chrono::TimeDelta;
use rusqlite::{OptionalExtension, Params};

use super::{Store, from_json, millis, time};
use crate::domain::Time;
use crate::domain::history::PastSession;
use crate::domain::inbox::decision::DecisionId;
use crate::domain::pull_request::PullRequest;
use crate::domain::pull_request::followed::{BranchKey, FollowedBranch, Upstream};
use crate::domain::pull_request::pacing::Pacing;

const COUNT_CHANGE: &str =
    "INSERT INTO github (id, revision) VALUES (1, 1) ON CONFLICT DO UPDATE SET revision = revision + 1";
/// After this long, `gh` is asked again which repository a checkout belongs to.
const UPSTREAM_LIFETIME: TimeDelta = TimeDelta::days(1);
/// A fetch takes less than this. A row that is further ahead was written before the clock was set back.
const LONGEST_FETCH: TimeDelta = TimeDelta::minutes(10);

impl Store {
    /// `None` if the user has not answered yet. `watch` in the config overrides this.
    pub fn github_consent(&self) -> Result<Option<bool>> {
        Ok(self.row("SELECT consent FROM github", [], |row| row.get(0))?.flatten())
    }

    pub fn set_github_consent(&mut self, is_given: bool) -> Result<()> {
        self.change_followed("UPDATE github SET consent = ?", [is_given])
    }

    /// This changes whenever the consent, the pacing or a branch does.
    pub fn github_revision(&self) -> Result<Option<i64>> {
        self.row("SELECT revision FROM github", [], |row| row.get(0))
    }

    pub fn pacing(&self) -> Result<Pacing> {
        Ok(from_json(self.row("SELECT pacing FROM github", [], |row| row.get(0))?.flatten())
            .unwrap_or_default())
    }

    /// Reads and writes in one transaction, so that only one process can reserve a round.
    pub fn change_pacing<T>(&mut self, change: impl FnOnce(&mut Pacing) -> T) -> Result<T> {
        self.write(|store| {
            store.execute(COUNT_CHANGE, [])?;
            let json = store.query_row("SELECT pacing FROM github", [], |row| row.get(0)).optional()?;
            let mut pacing = from_json(json.flatten()).unwrap_or_default();
            let result = change(&mut pacing);
            store.execute("UPDATE github SET pacing = ?", [serde_json::to_string(&pacing).ok()])?;
            Ok(result)
        })
    }

    /// The branch's pull request when it was last fetched. `repository` is the path of the main working tree.
    ///
    /// The branch may have moved since then, so compare its commit with the pull request's `head`.
    pub fn pull_request(&self, repository: &Path, branch: &str) -> Result<Option<PullRequest>> {
        let query = "SELECT pull_request FROM pull_requests WHERE repository = ? AND branch = ?";
        Ok(from_json(self.row(query, (repository.to_string_lossy(), branch), |row| row.get(0))?.flatten()))
    }

    pub fn followed_branches(&self) -> Result<BTreeMap<BranchKey, FollowedBranch>> {
        let query =
            "SELECT repository, branch, pull_request, session, is_dismissed, fault, at FROM pull_requests";
        self.rows(query, [], |row| {
            let branch = FollowedBranch {
                pull_request: from_json(row.get(2)?),
                session: from_json(row.get(3)?),
                is_dismissed: row.get(4)?,
                fault: row.get(5)?,
                asked: time(row.get(6)?),
            };
            Ok((BranchKey { repository: row.get::<_, String>(0)?.into(), name: row.get(1)? }, branch))
        })
    }

    /// `asked` is when the fetch began. The result of a fetch that began later is not replaced.
    pub fn keep_pull_request(
        &mut self,
        repository: &Path,
        branch: &str,
        pull_request: Option<&PullRequest>,
        asked: Time,
    ) -> Result<()> {
        let upsert =
            "INSERT INTO pull_requests (repository, branch, pull_request, at) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET pull_request = ?3, fault = NULL, at = ?4 WHERE at <= ?4 OR at > ?5";
        let json = pull_request.map(serde_json::to_string).transpose()?;
        let values =
            (repository.to_string_lossy(), branch, json, millis(asked), millis(asked + LONGEST_FETCH));
        self.change_followed(upsert, values)
    }

    /// Keeps the pull request that was known before.
    pub fn keep_branch_fault(&mut self, key: &BranchKey, fault: &str, asked: Time) -> Result<()> {
        let upsert = "INSERT INTO pull_requests (repository, branch, fault, at) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET fault = ?3, at = ?4";
        self.change_followed(upsert, (key.repository.to_string_lossy(), &key.name, fault, millis(asked)))
    }

    pub fn set_branch_session(
        &mut self,
        key: &BranchKey,
        session: &PastSession,
        is_dismissed: bool,
    ) -> Result<()> {
        let update =
            "UPDATE pull_requests SET session = ?, is_dismissed = ? WHERE repository = ? AND branch = ?";
        let json = serde_json::to_string(session).ok();
        self.change_followed(update, (json, is_dismissed, key.repository.to_string_lossy(), &key.name))
    }

    /// Gives a branch the session, unless it has one. A new row is dated back, so that it is due but does not expire.
    pub fn add_branch_session(&mut self, key: &BranchKey, session: &PastSession, now: Time) -> Result<()> {
        let upsert = "INSERT INTO pull_requests (repository, branch, session, at) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET session = ?3 WHERE session IS NULL";
        let json = serde_json::to_string(session).ok();
        let asked = millis(now - TimeDelta::hours(1));
        self.change_followed(upsert, (key.repository.to_string_lossy(), &key.name, json, asked))
    }

    /// The outer `None` means that `gh` has to be asked. The inner one means that the repository is not on GitHub.
    pub fn upstream(&self, repository: &Path, remotes: &str, now: Time) -> Result<Option<Option<Upstream>>> {
        let query = "SELECT upstream FROM upstreams WHERE repository = ? AND remotes = ? AND abs(? - at) < ?";
        let values =
            (repository.to_string_lossy(), remotes, millis(now), UPSTREAM_LIFETIME.num_milliseconds());
        self.row(query, values, |row| Ok(from_json(row.get(0)?)))
    }

    pub fn keep_upstream(
        &mut self,
        repository: &Path,
        remotes: &str,
        upstream: Option<&Upstream>,
        now: Time,
    ) -> Result<()> {
        let json = upstream.map(serde_json::to_string).transpose()?;
        let values = (repository.to_string_lossy(), remotes, json, millis(now));
        self.execute_without_notifying("REPLACE INTO upstreams VALUES (?, ?, ?, ?)", values)
    }

    pub fn is_answered_or_dismissed(&self, decision: &DecisionId) -> Result<bool> {
        let query = "SELECT 1 FROM answers WHERE decision = ?1
            UNION ALL SELECT 1 FROM marks WHERE decision = ?1 AND until IS NULL";
        self.exists(query, [&decision.0])
    }

    fn change_followed(&mut self, statement: &str, values: impl Params) -> Result<()> {
        self.write(|store| {
            store.execute(COUNT_CHANGE, [])?;
            store.execute(statement, values).map(drop)
        })
    }
}
