//! What a transcript says happened, in no vendor's words.

use std::path::PathBuf;

use serde::Serialize;

use super::Time;
use super::activity::TestRun;
use super::checkpoint::{Ask, Report, Settlement};
use super::quota::QuotaWindow;
use super::request::Question;
use super::verdict::Verdict;

/// Where and when an event was recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub at: Option<Time>,
    /// The first byte of the record, from which its full text can be read again.
    pub offset: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Identified(String),
    MovedTo(PathBuf),
    OnBranch(String),
    Titled {
        title: String,
        by_user: bool,
    },
    Model(String),
    /// The permission mode, in the agent's own word. Both agents call plan mode `plan`.
    Mode(String),

    /// The user's own words.
    Prompt(String),
    /// The user's words, which wait for the running call to end.
    Queued(String),
    /// The user ran one of the agent's own commands, such as `/clear`.
    Commanded(String),
    PluginsReloaded,
    /// The agent asked, and went on without the answer.
    Asked {
        id: String,
        questions: Vec<Question>,
    },
    /// The prompt that follows answers only the questions with this id.
    Replied(String),
    /// The user answered the request for this call in the agent's own dialog.
    AnsweredInTerminal(String),
    /// A turn began, perhaps without the user.
    TurnBegan,
    Said(String),
    CallBegan(Call),
    CallEnded {
        id: String,
        /// Of the text in its result.
        bytes: u64,
    },
    TurnEnded(Ending),
    /// The conversation can later be taken back to here.
    RewindPoint,
    /// It was taken back to the earliest of this many latest points.
    Rewound {
        points: usize,
    },

    /// Tokens in the context now.
    Used(u64),
    /// The agent stated the size of its window.
    Window(u64),
    Compacted(Compaction),
    Cleared,
    Quota(Vec<QuotaWindow>),

    SubagentBegan(Subagent),
    /// The call returned. Its helper is known by `id` from here on, and may outlive the turn.
    SubagentDetached {
        call: String,
        id: String,
    },
    /// `id` is that of the call or of the detached helper.
    SubagentEnded {
        id: String,
        outcome: Outcome,
    },

    PlanModeEntered,
    PlanModeLeft,
    /// A plan was put to the user in a dialog.
    PlanProposed(String),
    /// The plan that was just proposed is kept in this file.
    PlanKeptIn(PathBuf),
    /// A hook let the plan through. Only a [`Self::Settled`] says that the user was behind that.
    PlanLetThrough,
    /// A checkpoint command that asks has been called, and may be held at a dialog.
    Asking {
        call: String,
        ask: Ask,
    },
    /// It got as far as the user, or now waits for their message.
    Put {
        call: String,
        ask: Ask,
    },
    /// From ostler's hook or the agent's own dialog, and never from what the agent says or prints.
    Settled(Settlement),
    Reported(Report),
    HandedOff(PathBuf),
    /// The user accepted the plan, whose final text this is when the record holds it.
    PlanApproved(Option<String>),
    /// The same, of a plan that is kept in a file. Whoever reads the files fills in its title.
    PlanFileApproved {
        path: PathBuf,
        title: Option<String>,
    },
    PlanRejected,
    /// The user replied to a proposed plan with words that are neither yes nor no.
    PlanAnswered,
    /// The work began in another transcript.
    ContinuedFrom(PathBuf),
    /// A review skill or command was invoked. Its reviewers, if any, follow.
    ReviewRequested(String),
    Edited(Edit),
    Tested(Box<TestRun>),
    Pushed(String),
    Removed(PathBuf),
    PullRequestOpened {
        url: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub id: String,
    /// One line, such as the command or `Edit main.rs`.
    pub label: String,
    pub kind: CallKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Plain,
    /// Asks to leave the sandbox, so the user is likely to be asked first.
    Escalated,
    /// Blocks until the user answers.
    Question,
    Plan,
    /// Asks leave to depart from the review loop.
    Waiver,
    /// Starts a subagent or waits for one.
    Delegation,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "outcome", content = "message")]
pub enum Ending {
    Finished,
    Interrupted,
    Failed(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compaction {
    pub automatic: bool,
    pub before: Option<u64>,
    pub after: Option<u64>,
}

/// A subagent or background command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subagent {
    pub call: String,
    pub label: String,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Command,
    /// A command that the agent leaves running while it reports itself idle.
    Terminal,
    Subagent,
    /// Reviewers with the same `batch` were launched together.
    Reviewer {
        batch: String,
    },
}

impl Role {
    pub fn is_agent(&self) -> bool {
        matches!(self, Self::Subagent | Self::Reviewer { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Reported(String),
    /// The agent gave the verdict as data, beside the reviewer's words.
    Judged(Verdict, String),
    /// It stopped, and the record holds no report.
    Silent,
    NeverRan,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: PathBuf,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// The whole file was written. `heading` is the title of a Markdown file.
    Written {
        heading: Option<String>,
    },
    Patched,
}
