//! A plan that was submitted to the user, and its approval status.

pub mod change_size;
pub mod checkpoint;
pub mod concern;
mod fresh_rounds;
pub mod progress;
pub mod tasks;
pub mod work;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::timeline::Mark;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Pending,
    Approved,
    Rejected,
    /// The user replied in prose, which ostler does not interpret.
    Answered,
    /// The agent went on without the user's answer.
    Abandoned,
    /// The plan's file differs from the approved text. Only the locked copy shows this, not the transcript.
    Drifted,
}

impl PlanStatus {
    fn is_agreed(self) -> bool {
        matches!(self, Self::Approved | Self::Answered | Self::Drifted)
    }
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Rejected => "sent back",
            Self::Answered => "answered in prose",
            Self::Abandoned => "left unanswered",
            Self::Drifted => "changed since its approval",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlanSource {
    /// The plan was submitted in a dialog, and is in the transcript record at this offset.
    Record(u64),
    File(PathBuf),
    /// A file that was submitted with `ostler checkpoint plan`.
    Checkpoint(PathBuf),
}

/// How the work on a plan ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    PullRequest(Option<Time>),
    Dropped,
}

/// The index of the last plan that was agreed to. If an amendment was not approved, the plan before it still counts.
pub fn last_agreed(plans: &[Plan]) -> Option<usize> {
    let file = &plans.last()?.file;
    let is_failed_amendment = |plan: &Plan| {
        plan.is_checkpoint()
            && plan.file == *file
            && matches!(plan.status, PlanStatus::Rejected | PlanStatus::Abandoned)
    };
    let index = plans.iter().rposition(|plan| !is_failed_amendment(plan))?;
    (plans[index].status.is_agreed() && plans[index].file == *file && plans[index].end != Some(End::Dropped))
        .then_some(index)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub title: String,
    pub status: PlanStatus,
    /// The hash of the locked text.
    pub locked: Option<String>,
    pub source: PlanSource,
    /// The id of the call that submitted the plan, or else a name made from its record's offset.
    pub reference: String,
    pub file: Option<PathBuf>,
    /// The hash of the plan's file when it was submitted, if the record has it.
    pub hash: Option<String>,
    /// When the status was last set.
    pub at: Option<Time>,
    pub end: Option<End>,
    /// The id of the session in which the plan was submitted, if that is an earlier session.
    pub origin: Option<String>,
}

impl Plan {
    pub fn pending(title: String, source: PlanSource, call: Option<String>, mark: Mark) -> Self {
        let file = match &source {
            PlanSource::File(path) | PlanSource::Checkpoint(path) => Some(path.clone()),
            PlanSource::Record(_) => None,
        };
        let reference = call.unwrap_or_else(|| format!("plan {}", mark.offset));
        Self {
            title,
            status: PlanStatus::Pending,
            locked: None,
            source,
            reference,
            file,
            hash: None,
            at: mark.at,
            end: None,
            origin: None,
        }
    }

    pub fn is_checkpoint(&self) -> bool {
        matches!(self.source, PlanSource::Checkpoint(_))
    }

    /// Whether the agent is expected to follow this plan, assuming that it is the last one submitted.
    pub fn is_in_force(&self) -> bool {
        self.end.is_none() && self.status.is_agreed()
    }
}
