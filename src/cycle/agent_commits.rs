//! Finds who moved the branch during a run, and folds an agent's commits into the feature's commit where possible.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::git::Tree;

/// Agents run with this as `GIT_COMMITTER_NAME`, which git records in their commits and in the reflog.
pub const AGENT_COMMITTER: &str = "ostler cycle agent";

/// Where `HEAD` was at the start of a run.
#[derive(Serialize, Deserialize)]
pub struct Position {
    head: String,
    branch: Option<String>,
    reflog_length: usize,
}

/// A move of `HEAD` by an agent that the cycle cannot undo.
#[derive(Debug, thiserror::Error)]
pub enum AgentMove {
    #[error("the agent has left the branch")]
    LeftBranch,
    #[error(
        "the agent moved the branch from {from:.8}, and that cannot be undone, because someone else \
         has committed too or another ref has its commits; review them with `git reflog`"
    )]
    Entangled { from: String },
}

/// Returns the reflog of `HEAD`, newest first: each entry's commit, and whether an agent made the entry.
fn reflog(tree: &Tree) -> Vec<(String, bool)> {
    let text = tree.line(&["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gn", "HEAD", "--"]);
    let entry = |line: &str| line.split_once(' ').map(|(id, name)| (id.to_owned(), name == AGENT_COMMITTER));
    text.unwrap_or_default().lines().filter_map(entry).collect()
}

impl Position {
    pub fn new(tree: &Tree, head: String, branch: Option<String>) -> Self {
        Self { head, branch, reflog_length: reflog(tree).len() }
    }

    /// Resets the branch to this position and keeps the changes, if only an agent moved it and no other ref contains
    /// the agent's commits. No other part of a cycle removes a commit from a branch.
    pub fn fold_agent_commits(&self, tree: &Tree) -> Result<Option<AgentMove>> {
        let (now, mut moves) = (tree.head()?, reflog(tree));
        moves.truncate(moves.len().saturating_sub(self.reflog_length));
        if !moves.iter().any(|(_, by_agent)| *by_agent) {
            return Ok(None);
        }
        if tree.branch() != self.branch {
            return Ok(moves.first().is_some_and(|(_, by_agent)| *by_agent).then_some(AgentMove::LeftBranch));
        }
        if moves.iter().all(|(commit, by_agent)| *commit == self.head || !by_agent) {
            // A stash, for example, adds an entry and moves nothing. A reset may have dropped the user's commit.
            let dropped = moves.iter().any(|(commit, _)| !tree.descends_from(commit));
            return Ok(dropped.then(|| AgentMove::Entangled { from: self.head.clone() }));
        }
        let is_only_mover = moves.iter().all(|(commit, by_agent)| *by_agent || *commit == self.head);
        if !is_only_mover || !self.has_only_private_agent_commits(tree, &now)? {
            return Ok(Some(AgentMove::Entangled { from: self.head.clone() }));
        }
        // With the old value given, git refuses if someone has committed since it was read.
        tree.line(&["update-ref", "-m", "ostler: fold the agent's commits", "HEAD", &self.head, &now])?;
        Ok(None)
    }

    fn has_only_private_agent_commits(&self, tree: &Tree, now: &str) -> Result<bool> {
        let range = format!("{}..{now}", self.head);
        for line in tree.line(&["log", "--no-show-signature", "--format=%H %cn", &range, "--"])?.lines() {
            let Some((commit, AGENT_COMMITTER)) = line.split_once(' ') else { return Ok(false) };
            let refs = tree.line(&["for-each-ref", "--format=%(refname)", "--contains", commit])?;
            if refs.lines().any(|name| Some(name) != self.branch.as_deref()) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
