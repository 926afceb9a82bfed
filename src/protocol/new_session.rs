//! What the form for a new session asks of the engine, and the replies.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::issue::{Issue, IssueTitle};
use crate::domain::new_session::ProjectChoices;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NewSessionCommand {
    /// Asks for the remembered choices of all projects.
    Recall,
    Remember(ProjectChoices),
    /// Asks for the open issues of the folder's repository. This runs `gh`.
    ListIssues(PathBuf),
    /// Asks for one issue of the folder's repository. This runs `gh`.
    ReadIssue(PathBuf, u64),
}

/// A reply about issues names the folder that was asked about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NewSessionReply {
    Remembered(Vec<ProjectChoices>),
    Issues(PathBuf, Result<Vec<IssueTitle>, String>),
    Issue(PathBuf, u64, Result<Issue, String>),
}
