//! The user's consent to following pull requests, and what was last fetched for each branch.

use std::path::Path;

use anyhow::Result;

use super::{Store, millis};
use crate::domain::Time;
use crate::domain::pull_request::PullRequest;

impl Store {
    /// `None` if the user has not answered yet. `watch` in the config overrides this.
    pub fn github_consent(&self) -> Result<Option<bool>> {
        Ok(self.row("SELECT consent FROM github", [], |row| row.get(0))?.flatten())
    }

    pub fn set_github_consent(&mut self, is_given: bool) -> Result<()> {
        let upsert = "INSERT INTO github (id, consent) VALUES (1, ?1) ON CONFLICT DO UPDATE SET consent = ?1";
        self.execute(upsert, [is_given])
    }

    /// The branch's pull request when it was last fetched. `repository` is the path of the main working tree.
    ///
    /// The branch may have moved since then, so compare its commit with the pull request's `head`.
    pub fn pull_request(&self, repository: &Path, branch: &str) -> Result<Option<PullRequest>> {
        let query = "SELECT pull_request FROM pull_requests WHERE repository = ? AND branch = ?";
        let json: Option<String> =
            self.row(query, (repository.to_string_lossy(), branch), |row| row.get(0))?.flatten();
        // The row is only a cache, so one that another version wrote counts as missing.
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub fn keep_pull_request(
        &mut self,
        repository: &Path,
        branch: &str,
        pull_request: Option<&PullRequest>,
        now: Time,
    ) -> Result<()> {
        let upsert =
            "INSERT INTO pull_requests (repository, branch, pull_request, at) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET pull_request = ?3, at = ?4";
        let json = pull_request.map(serde_json::to_string).transpose()?;
        self.execute(upsert, (repository.to_string_lossy(), branch, json, millis(now)))
    }
}
