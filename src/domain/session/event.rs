//! Transcript events, in a form that is the same for every agent.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::quota::QuotaWindow;
use crate::domain::evidence::activity::TestRun;
use crate::domain::evidence::publication::Publication;
use crate::domain::file_kinds::Change;
use crate::domain::inbox::request::Question;
use crate::domain::plan::checkpoint::{Ask, ReviewReport, Settlement};
use crate::domain::plan::tasks::TaskChange;
use crate::domain::review::SubagentOutcome;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Identified(String),
    MovedTo(PathBuf),
    OnBranch(String),
    Titled {
        title: String,
        by_user: bool,
    },
    Model(String),
    /// The permission mode, as the agent names it. Only the name `plan` counts as plan mode.
    Mode(String),

    /// A message that the user wrote.
    Prompt(String),
    /// A message from the user that is queued until the running call ends.
    Queued(String),
    /// The user ran one of the agent's own commands, such as `/clear`.
    Commanded(String),
    PluginsReloaded,
    /// The agent will start a turn by itself at this time. `None` cancels that.
    WakesAt(Option<crate::domain::Time>),
    /// The agent asked questions, and continued without waiting for the answers.
    Asked {
        id: String,
        questions: Vec<Question>,
    },
    /// The prompt that follows answers only the questions with this id.
    Replied(String),
    /// The user answered the request for this call in the agent's own dialog.
    AnsweredInTerminal(String),
    /// A turn began, possibly without a prompt from the user.
    TurnBegan,
    Said(String),
    CallBegan(Call),
    CallEnded {
        id: String,
        /// The size of the text in the call's result.
        bytes: u64,
    },
    TurnEnded(Ending),
    /// The conversation can later be rewound to this point.
    RewindPoint,
    /// The conversation was rewound to the earliest of the last `points` rewind points.
    Rewound {
        points: usize,
    },
    /// The user took back the last turn, and can still restore it. The next prompt makes this a rewind.
    Undone,
    Redone,

    /// Tokens in the context now.
    Used(u64),
    /// The agent stated the size of its window.
    Window(u64),
    Compacted(Compaction),
    Cleared,
    Quota(Vec<QuotaWindow>),

    SubagentBegan(Subagent),
    /// The call returned, but its subagent continues under `id` and may outlive the turn.
    SubagentDetached {
        call: String,
        id: String,
    },
    /// `id` identifies either the call or the detached subagent.
    SubagentEnded {
        id: String,
        outcome: SubagentOutcome,
    },

    PlanModeEntered,
    PlanModeLeft,
    /// A plan was submitted to the user in a dialog.
    PlanProposed(String),
    /// The plan that was just proposed is kept in this file.
    PlanKeptIn(PathBuf),
    /// A hook allowed the plan. Only a [`Self::Settled`] shows that the user approved it.
    PlanAllowedByHook,
    /// A checkpoint command that asks the user was called, and may be waiting at a dialog.
    Asking {
        call: String,
        ask: Ask,
    },
    /// The checkpoint request reached the user, or now waits for their message.
    Submitted {
        call: String,
        ask: Ask,
    },
    /// A ruling. It comes from ostler's hook or the agent's own dialog, never from what the agent says or prints.
    Settled(Settlement),
    Reported(ReviewReport),
    HandedOff(PathBuf),
    /// The user approved the plan. This holds its final text, if the record has it.
    PlanApproved(Option<String>),
    /// The user approved a plan that is kept in a file. The code that reads the files fills in `title`.
    PlanFileApproved {
        path: PathBuf,
        title: Option<String>,
    },
    PlanRejected,
    /// The user's reply to a proposed plan was neither yes nor no.
    PlanAnswered,
    /// The work began in another transcript.
    ContinuedFrom(PathBuf),
    /// A review skill or command was invoked. Its reviewers, if any, follow.
    ReviewRequested(String),
    /// The text that a skill or command put into the conversation.
    SkillLoaded(String),
    TasksChanged(TaskChange),
    Edited(Edit),
    /// The size of an edit.
    LinesChanged {
        path: PathBuf,
        added: usize,
        removed: usize,
    },
    /// The number of commits that a command made.
    Committed(usize),
    Tested(Box<TestRun>),
    Pushed(String),
    /// A command tried to push or to open a pull request. `has_failed` is false if the outcome is not known.
    PublishAttempted {
        what: Publication,
        has_failed: bool,
    },
    Removed(PathBuf),
    /// A command has ended whose sandbox kept mount points in the session's folder.
    SandboxExited,
    PullRequestOpened {
        url: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    /// One line, such as the command or `Edit main.rs`.
    pub label: String,
    pub kind: CallKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallKind {
    Plain,
    /// Asks to leave the sandbox, so the user is likely to be asked first.
    Escalated,
    /// Blocks until the user answers.
    Question,
    Plan,
    /// Asks for an exception to the review loop.
    Waiver,
    /// Starts a subagent or waits for one.
    Delegation,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Finished,
    Interrupted,
    Failed(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compaction {
    pub automatic: bool,
    pub before: Option<u64>,
    pub after: Option<u64>,
}

/// A subagent or background command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subagent {
    pub call: String,
    pub label: String,
    pub role: SubagentRole,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SubagentRole {
    Command,
    /// A command that the agent leaves running while it reports itself idle.
    Terminal,
    Subagent,
    /// Reviewers with the same `batch` were launched together.
    Reviewer {
        batch: String,
    },
}

impl SubagentRole {
    pub fn is_agent(&self) -> bool {
        matches!(self, Self::Subagent | Self::Reviewer { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub path: PathBuf,
    pub change: Change,
}
