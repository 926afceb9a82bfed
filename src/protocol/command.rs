//! What a client can ask of the engine.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::hosts::HostCommand;
use super::instructions::InstructionsCommand;
use super::live::Keystroke;
use super::new_session::NewSessionCommand;
use super::pull_requests::PullCommand;
use super::verify::VerifyCommand;
use super::worktrees::WorktreeCommand;
use crate::domain::comment::Comment;
use crate::domain::conversation;
use crate::domain::evidence::Depth;
use crate::domain::evidence::gate::Gate;
use crate::domain::evidence::reading::Look;
use crate::domain::history::PastSession;
use crate::domain::identity::{DraftKey, SessionKey};
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, DecisionId};
use crate::domain::launch::{Launch, PaneAddress};
use crate::domain::new_session::SessionName;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
pub enum Command {
    /// Answers a request. The engine refuses if the request no longer matches `shown`.
    Answer {
        shown: Arc<Decision>,
        answer: Answer,
    },
    Send {
        session: SessionKey,
        message: Message,
    },
    Steer(super::steering::SteeringCommand),
    Dismiss(DecisionId),
    /// Like `Dismiss`, but reports no outcome. It is for an update that the user has read.
    Seen(DecisionId),
    Snooze(DecisionId),
    /// Releases the hook that holds a request, so that the agent shows its own dialog.
    HandBack(DecisionId),
    Open(SessionKey),
    KeepDraft {
        key: DraftKey,
        text: String,
    },
    /// Sets the unsent comment on a block. Empty text deletes the comment.
    Comment {
        session: SessionKey,
        comment: Comment,
    },
    SendComments(SessionKey),
    Review {
        session: SessionKey,
        command: super::review::ReviewCommand,
    },
    ReadPlan {
        session: SessionKey,
        text: Arc<str>,
    },
    /// Marks a version of a changed file as read. `None` removes the mark.
    MarkFileRead {
        session: SessionKey,
        path: String,
        version: Option<String>,
    },
    /// The user has seen a changed file's diff to its end.
    SawFile {
        session: SessionKey,
        path: String,
        look: Look,
    },
    /// Locks the current plan. If `shown` is `None`, the plan must be unchanged since the user answered.
    Lock {
        session: SessionKey,
        shown: Option<Arc<str>>,
    },
    Lift {
        session: SessionKey,
        gate: Gate,
        is_lifted: bool,
    },
    Verify(SessionKey, VerifyCommand),
    AskForHandoff(SessionKey),
    /// Asks for a restart proposal of a new session that starts from this one's handoff note, plan and rulings.
    Continue(SessionKey),
    /// Asks for a restart proposal to resume each of these sessions.
    Resume(Vec<PastSession>),
    /// Asks for a restart proposal that moves a session to a terminal that ostler can reach.
    Adopt {
        session: SessionKey,
        reply: Option<Message>,
    },
    /// Stops waiting for the session to be idle, and leaves it where it is.
    CancelAdoption(SessionKey),
    NewSession(NewSessionCommand),
    Rename {
        session: SessionKey,
        name: SessionName,
    },
    Launch(Launch),
    /// Stops a session. While it is in a turn, the engine refuses unless `is_sure` is set.
    Stop {
        session: SessionKey,
        is_sure: bool,
    },
    /// Removes a session from the list of lost sessions.
    Forget(SessionKey),
    PullRequest(PullCommand),
    OpenPane(PaneAddress),
    Worktrees(WorktreeCommand),
    /// The user is at the keyboard.
    Present,
    SetUp,
    Instructions(InstructionsCommand),
    /// Keeps the detail of this session up to date.
    Select(Option<SessionKey>),
    /// Keeps the results of this history search up to date.
    Browse(Option<String>),
    ReadEvidence(EvidenceQuery),
    /// Keeps this page of a conversation up to date.
    ReadConversation(Option<conversation::Query>),
    /// Keeps the screen of this session's terminal up to date.
    WatchScreen(Option<SessionKey>),
    /// Sends a key to the session's own process, after those that were passed before it.
    PassKey(SessionKey, Keystroke),
    /// Whether another program is using the dashboard's terminal.
    Away(bool),
    #[serde(skip)]
    Host(HostCommand),
    /// Reads the files again, because the user may have edited one.
    Refresh,
}

/// The session whose evidence is on screen, and how much of it is shown.
pub type EvidenceQuery = Option<(SessionKey, Depth)>;

impl Command {
    /// Whether the command carries text that the user is typing, which must be stored even if the engine fails.
    pub fn is_typing(&self) -> bool {
        use InstructionsCommand::KeepUnsaved;
        matches!(self, Self::KeepDraft { .. } | Self::Comment { .. } | Self::Instructions(KeepUnsaved { .. }))
    }

    /// Whether running this command makes it needless to run `earlier` just before.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        use InstructionsCommand::KeepUnsaved;
        match (self, earlier) {
            (
                Self::Instructions(KeepUnsaved { path, .. }),
                Self::Instructions(KeepUnsaved { path: other, .. }),
            ) => path == other,
            (Self::KeepDraft { key, .. }, Self::KeepDraft { key: other, .. }) => key == other,
            (Self::Comment { session, comment }, Self::Comment { session: other, comment: earlier }) => {
                session == other && comment.replaces(earlier)
            }
            (Self::Browse(_), Self::Browse(Some(_))) | (Self::Select(_), Self::Select(_)) => true,
            (Self::ReadConversation(_), Self::ReadConversation(_)) => true,
            _ => false,
        }
    }
}
