//! Something that is wrong in how a session's work goes.

use serde::{Deserialize, Serialize};

/// The variants are in order of importance, the most important first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ConcernKind {
    Drift,
    BrokenGate,
    StuckReview,
    Unreviewed,
    /// Another live session has edited the same file.
    SharedFile,
    UnsentComments,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Concern {
    pub kind: ConcernKind,
    pub text: String,
}

impl ConcernKind {
    pub fn with(self, text: impl Into<String>) -> Concern {
        Concern { kind: self, text: text.into() }
    }

    /// A word or two for the session's row.
    pub fn label(self) -> &'static str {
        match self {
            Self::Drift => "plan changed",
            Self::BrokenGate => "broke a gate",
            Self::StuckReview => "review stuck",
            Self::Unreviewed => "unreviewed",
            Self::SharedFile => "shared file",
            Self::UnsentComments => "unsent notes",
        }
    }
}
