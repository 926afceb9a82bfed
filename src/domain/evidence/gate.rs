//! Gates: what the user's config forbids in a project.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    RequirePlan,
    RequireReview,
    OffLimits,
}

impl Gate {
    pub const ALL: [Self; 3] = [Self::RequirePlan, Self::RequireReview, Self::OffLimits];

    /// The gate's key in the config.
    pub fn name(self) -> &'static str {
        match self {
            Self::RequirePlan => "require_plan",
            Self::RequireReview => "require_review",
            Self::OffLimits => "off_limits",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Project {
    pub folder: std::path::PathBuf,
    pub require_plan: bool,
    pub require_review: bool,
    pub off_limits: Vec<String>,
}

impl Project {
    pub fn has(&self, gate: Gate) -> bool {
        match gate {
            Gate::RequirePlan => self.require_plan,
            Gate::RequireReview => self.require_review,
            Gate::OffLimits => !self.off_limits.is_empty(),
        }
    }

    /// Whether this project's gates forbid everything that those of `other` forbid.
    pub fn covers(&self, other: &Self) -> bool {
        let mut both = self.clone();
        both.merge(other.clone());
        self.folder == other.folder && both == *self
    }

    /// Adds the gates of `other`.
    pub fn merge(&mut self, mut other: Self) {
        self.require_plan |= other.require_plan;
        self.require_review |= other.require_review;
        other.off_limits.retain(|pattern| !self.off_limits.contains(pattern));
        self.off_limits.append(&mut other.off_limits);
    }
}

/// How a gate is enforced in one session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    /// The hook refuses the call. A write through the shell is only detected afterwards.
    Refused,
    /// The hook is not known to run in the session, so a violation is only detected afterwards.
    Found,
    Lifted,
}

impl Guard {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Refused => "refused by the hook, but found only afterwards if done through the shell",
            Self::Found => "not refused in this session, only found afterwards",
            Self::Lifted => "lifted",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gating {
    pub gate: Gate,
    pub guard: Guard,
}
