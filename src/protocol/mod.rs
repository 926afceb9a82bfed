//! The messages between a client, such as the dashboard, and the engine. They serialise both ways, apart from
//! those that never leave the client's process.
//!
//! Their form may change with any release. The JSON for scripts is in `report/`.

mod command;
pub mod hosts;
pub mod instructions;
pub mod live;
pub mod new_session;
pub mod pull_requests;
mod reply;
pub mod review;
pub mod steering;
pub mod upkeep;
pub mod verify;
pub mod worktrees;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::conversation::Page;
use crate::domain::history::SearchResults;
use crate::domain::session::detail::Detail;
use crate::domain::snapshot::Snapshot;
pub use command::{Command, EvidenceQuery};
use instructions::InstructionsUpdate;
pub use reply::{Failure, FailureKind, Outcome, Reply};

/// A client and an engine understand each other only if they have the same version.
pub const VERSION: u32 = 1;

/// The client chooses the id, and the engine repeats it in the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestId(pub u64);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub command: Command,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Update {
    /// A snapshot that differs from the previous one.
    Snapshot(Arc<Snapshot>),
    Detail(Arc<Detail>),
    Conversation(Arc<Page>),
    Screen(Arc<live::LiveScreen>),
    Found(Arc<SearchResults>),
    Worktrees(worktrees::WorktreeUpdate),
    Instructions(InstructionsUpdate),
    Alert(Alert),
    /// A request that only stores text or chooses what to follow gets no reply unless it fails.
    /// There is no id if the engine acted by itself, as when it asks for a handoff note.
    Reply(Option<RequestId>, Reply),
}

impl From<InstructionsUpdate> for Update {
    fn from(update: InstructionsUpdate) -> Self {
        Self::Instructions(update)
    }
}

impl Update {
    /// Whether a client that gets this update has no need of `earlier`.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        matches!(
            (self, earlier),
            (Self::Snapshot(_), Self::Snapshot(_))
                | (Self::Detail(_), Self::Detail(_))
                | (Self::Screen(_), Self::Screen(_))
                | (Self::Conversation(_), Self::Conversation(_))
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Alert {
    /// An escape sequence to write to the terminal unchanged.
    Escape(String),
    /// An alert for `ostler watch` to print, as text or as JSON.
    Line { text: String, document: Value },
}
