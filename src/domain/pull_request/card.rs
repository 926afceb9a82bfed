//! The cards that a pull request raises.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::news::PullTopic;
use super::{CheckStatus, PullRequest, quotation};
use crate::domain::Time;
use crate::text::units::count;

/// A card holds nothing that changes with each fetch, because a changed card has to be read again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullCard {
    pub topic: PullTopic,
    pub number: u64,
    pub url: String,
    /// Alerts carry this, so it has no text from GitHub.
    pub summary: String,
    pub offer: Offer,
}

/// What a yes to the card does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Offer {
    /// Sends this message to the agent, after resuming its session if that has ended.
    HandOver(String),
    Merge(Box<PullRequest>),
    /// Removes this worktree.
    CleanUp(PathBuf),
    Nothing,
}

impl PullCard {
    pub fn new(pull: &PullRequest, topic: PullTopic, worktree: Option<PathBuf>) -> Self {
        let number = pull.number;
        let (summary, offer) = match topic {
            PullTopic::FailedChecks => (
                format!(
                    "{} failed on #{number}",
                    count(pull.checks_that(CheckStatus::Failed).count(), "check")
                ),
                Offer::HandOver(quotation::failed_checks(pull)),
            ),
            PullTopic::Comments => (
                match pull.unresolved {
                    0 => format!("A reviewer asks for changes to #{number}"),
                    threads => format!("#{number} has {}", count(threads, "unresolved comment")),
                },
                Offer::HandOver(quotation::comments(pull)),
            ),
            PullTopic::Conflict => {
                (format!("#{number} conflicts with its base"), Offer::HandOver(quotation::conflict(pull)))
            }
            PullTopic::Ready => (
                format!("#{number} is ready to merge"),
                Offer::Merge(Box::new(PullRequest { as_of: Time::default(), ..pull.clone() })),
            ),
            PullTopic::Merged => {
                (format!("#{number} is merged"), worktree.map_or(Offer::Nothing, Offer::CleanUp))
            }
        };
        Self { topic, number, url: pull.url.clone(), summary, offer }
    }

    /// The card for a session whose folder has left the pull request's `branch`.
    pub fn away_from(mut self, branch: &str) -> Self {
        if let Offer::HandOver(message) = &mut self.offer {
            *message = format!("{}\n\n{message}", quotation::other_branch(branch));
        }
        self
    }

    pub fn label(&self) -> &'static str {
        match self.topic {
            PullTopic::FailedChecks => "checks failed",
            PullTopic::Comments => "review comments",
            PullTopic::Conflict => "conflict",
            PullTopic::Ready => "ready",
            PullTopic::Merged => "merged",
        }
    }

    pub fn message(&self) -> Option<&str> {
        if let Offer::HandOver(message) = &self.offer { Some(message) } else { None }
    }

    /// The text that a yes sends, with the user's note after it.
    pub fn message_with(&self, note: Option<&str>) -> Result<String, String> {
        match &self.offer {
            Offer::HandOver(message) => Ok(format!("{message}\n\n{}", note.unwrap_or_default())),
            Offer::Merge(_) => Err("use `ostler merge`, which shows what would be merged".to_owned()),
            Offer::CleanUp(_) => Err("use `ostler clean`, which shows what would be removed".to_owned()),
            Offer::Nothing => Err("this card asks nothing; dismiss it".to_owned()),
        }
    }
}
