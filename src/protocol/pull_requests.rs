//! What a client can ask about pull requests.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::identity::SessionKey;
use crate::domain::pull_request::{MergeMethod, PullRequest};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PullCommand {
    /// Stores whether pull requests may be followed on the session's machine.
    Follow(SessionKey, bool),
    /// Asks GitHub now about the session's branch, whether or not pull requests are followed.
    Fetch(SessionKey),
    /// Removes the row of a session that has ended, with its cards.
    Dismiss(SessionKey),
    Merge(Merge),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    pub session: SessionKey,
    /// The engine refuses if the pull request now has another commit or base, or a warning that this one lacks.
    pub shown: Arc<PullRequest>,
    pub method: MergeMethod,
}

impl PullCommand {
    pub fn session(&self) -> &SessionKey {
        match self {
            Self::Follow(session, _) | Self::Fetch(session) | Self::Dismiss(session) => session,
            Self::Merge(merge) => &merge.session,
        }
    }
}
