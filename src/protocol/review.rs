//! What a client can ask about a session's fresh reviews.

use serde::{Deserialize, Serialize};

use crate::domain::identity::Agent;
use crate::domain::review::Subject;
use crate::domain::review::fresh::finding::FindingId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewOptions {
    /// With `None`, the plan while the session plans, and otherwise the code.
    pub of: Option<Subject>,
    /// With `None`, the reviewer is of the author's kind.
    pub agent: Option<Agent>,
    /// Goes on until a round is clean, for at most this many rounds.
    pub until_clean: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReviewCommand {
    Start(ReviewOptions),
    /// Ends the reviewer and the loop.
    Cancel,
    Overrule {
        finding: FindingId,
        because: String,
    },
    /// Takes an overruling back.
    Keep(FindingId),
    /// Sends the kept findings of the round with this id, and the user's unsent comments.
    Send(usize),
}
