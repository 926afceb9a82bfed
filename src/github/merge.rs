//! Merges one commit of a pull request, and reads the result from the pull request itself.

use super::nodes::{pull_fields, read_pull};
use super::{Api, GhError};
use crate::domain::pull_request::{MergeMethod, Mergeability, PullRequest};

pub enum Merged {
    /// The pull request is merged at this commit, which somebody else's merge may have chosen.
    At(String),
    Queued,
    /// `gh` failed, and the pull request is not merged.
    Refused(GhError),
    /// The merge may or may not have happened, for this reason.
    Unknown(String),
}

/// The exit status of `gh` proves nothing: it is zero for a pull request that was only queued, or merged before.
pub fn merge(api: &mut Api, pull: &PullRequest, method: MergeMethod) -> Merged {
    let words = [
        pull.number.to_string(),
        format!("--repo={}", pull.repository),
        format!("--{}", method.name()),
        format!("--match-head-commit={}", pull.head),
    ];
    api.round.cost += 2;
    let ran = api.gh.text(&[&["pr", "merge"], &words.each_ref().map(String::as_str)[..]].concat());
    let node = api.pull_request((&pull.repository, pull.number), &pull_fields(), None);
    match (node.and_then(|node| read_pull(api, &pull.repository, &node)), ran) {
        (Ok(after), _) if after.is_merged() => Merged::At(after.head),
        (Ok(after), _) if after.mergeability == Mergeability::Queued => Merged::Queued,
        (Err(error), _) | (_, Err(error @ GhError::TimedOut)) => Merged::Unknown(error.to_string()),
        (Ok(_), Err(error)) => Merged::Refused(error),
        (Ok(_), Ok(_)) => {
            Merged::Unknown("gh reported no error, but the pull request is still open".to_owned())
        }
    }
}
