//! Reads the issues of the repository in whose folder `gh` runs.

use anyhow::{Result, ensure};

use super::Gh;
use crate::domain::issue::{Issue, IssueTitle};

/// This many issues fit in one request.
const LIST_LIMIT: &str = "100";

impl Gh {
    /// The newest open issues.
    pub fn open_issues(&self) -> Result<Vec<IssueTitle>> {
        Ok(self.json(&[
            "issue",
            "list",
            "--state",
            "open",
            "--limit",
            LIST_LIMIT,
            "--json",
            "number,title",
        ])?)
    }

    pub fn issue(&self, number: u64) -> Result<Issue> {
        let issue: Issue =
            self.json(&["issue", "view", &number.to_string(), "--json", "number,title,body,url"])?;
        // `gh` answers for a pull request too.
        ensure!(!issue.url.ends_with(&format!("/pull/{number}")), "it is a pull request");
        Ok(issue)
    }
}
