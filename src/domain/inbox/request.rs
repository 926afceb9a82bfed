//! The requests that an agent makes of the user, in a form that is the same for every agent.

use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::question_form::Form;
use crate::domain::file_kinds;
use crate::domain::prose::{self, headline};
use crate::domain::pull_request::card::PullCard;
use crate::domain::review::fresh::ReviewResult;
use crate::domain::review::waiver::Waiver;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    Permission(Permission),
    Questions {
        questions: Vec<Question>,
        /// Whether the agent waits for the answer.
        blocks: bool,
    },
    McpForm(McpForm),
    Plan(Proposal),
    /// A plan was answered from ostler, and the agent's terminal may still show its dialog.
    PlanDialog {
        title: String,
    },
    Waiver(Waiver),
    Drift(Drift),
    PullRequest(PullCard),
    /// A review that ostler ran has ended.
    Review(ReviewResult),
    /// A compaction is near. `note` holds the handoff note, once there is a recent one.
    Context {
        note: Option<String>,
    },
    /// The terminal shows a dialog that ostler cannot read. `question` is from a turn that ended behind the dialog.
    Dialog {
        question: Option<String>,
    },
    Failure {
        message: String,
    },
    /// The last message of a finished turn.
    Turn {
        message: String,
        asks: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permission {
    pub act: Act,
    /// The request's other fields as name and value, such as the folder, the reason and any options.
    pub details: Vec<(String, String)>,
    /// The permissions that answering "always" would add. Empty if the agent does not offer that answer.
    pub always: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Act {
    Run(String),
    Edit(Vec<FileChange>),
    /// Any other tool, by its name.
    Use(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: PathBuf,
    /// Such as `create` or `edit`.
    pub verb: String,
    /// Lines that start with `+`, `-`, a space or `@@`.
    pub diff: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The key by which the agent identifies the answer to this question.
    pub key: String,
    pub text: String,
    pub options: Vec<Choice>,
    pub takes_several: bool,
    /// Whether the answer must not be stored.
    pub is_secret: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub text: String,
    /// The file that the agent reads again on approval.
    pub file: Option<PathBuf>,
    /// The permission modes in which the work can continue.
    pub modes: Vec<Choice>,
    /// Whether a checkpoint command submitted the plan, rather than the agent's own plan mode.
    pub is_checkpoint: bool,
}

/// A question that an MCP server puts to the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct McpForm {
    pub server: String,
    pub message: String,
    /// Each field's name, and what the form says about it.
    pub fields: Vec<(String, String)>,
    /// The page that accepting would open.
    pub url: Option<String>,
}

impl McpForm {
    /// Fields are filled in, and pages are opened, only in the agent's own dialog.
    pub fn takes_yes_or_no(&self) -> bool {
        self.fields.is_empty() && self.url.is_none()
    }

    /// All but the message, as names and values.
    pub fn details(&self) -> Vec<(String, String)> {
        let fields = self.fields.iter().map(|(name, meaning)| (format!("field {name}"), meaning.clone()));
        let url = self.url.iter().map(|url| ("opens".to_owned(), url.clone()));
        [("MCP server".to_owned(), self.server.clone())].into_iter().chain(url).chain(fields).collect()
    }
}

/// An approved plan whose file has since changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drift {
    pub title: String,
    pub file: PathBuf,
    pub diff: String,
    pub approved: String,
    pub text: String,
}

impl Choice {
    pub fn new(label: impl Into<String>, description: impl Into<String>) -> Self {
        Self { label: label.into(), description: description.into() }
    }
}

impl Request {
    /// A request of which only the kind is known.
    pub fn unseen(what: &str) -> Self {
        let act = Act::Use(what.to_owned());
        Self::Permission(Permission { act, details: Vec::new(), always: Vec::new() })
    }

    /// The kind of answer that is needed, for a turn that ends with a question.
    pub fn form(&self) -> Option<Form> {
        match self {
            Self::Turn { message, asks: true } => Some(Form::of(message).unwrap_or(Form::Open)),
            _ => None,
        }
    }

    pub fn is_checkpoint(&self) -> bool {
        matches!(self, Self::Waiver(_) | Self::Plan(Proposal { is_checkpoint: true, .. }))
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Permission(Permission { act: Act::Run(script), .. }) => prose::first_line(script),
            Self::Permission(Permission { act: Act::Edit(changes), .. }) => {
                let describe =
                    |change: &FileChange| format!("{} {}", change.verb, file_kinds::name_of(&change.path));
                headline(&changes.iter().map(describe).join(", "))
            }
            Self::Permission(Permission { act: Act::Use(tool), details, .. }) => {
                headline(&format!("{tool} {}", details.first().map_or("", |(_, value)| value)))
            }
            Self::Questions { questions, .. } => headline(&questions.iter().map(|one| &one.text).join(" ")),
            Self::McpForm(form) => headline(&format!("{}: {}", form.server, form.message.trim_start())),
            Self::Plan(proposal) => prose::title(&proposal.text),
            Self::PlanDialog { title } => format!("Press Esc in its terminal, which may still offer {title}"),
            Self::Waiver(waiver) => waiver.summary(),
            Self::PullRequest(card) => card.summary.clone(),
            Self::Review(result) => headline(&result.summary),
            Self::Drift(drift) => format!("{} has changed since its approval", drift.title),
            Self::Context { note: None } => "A compaction is near. Ask for a handoff note?".to_owned(),
            Self::Context { .. } => "The handoff note is ready".to_owned(),
            Self::Dialog { question: None } => "A dialog is open in its terminal".to_owned(),
            Self::Dialog { question: Some(question) } => format!("Behind an open dialog: {question}"),
            Self::Failure { message } | Self::Turn { message, asks: false } => headline(message),
            Self::Turn { message, asks: true } => {
                prose::question(message).unwrap_or_else(|| headline(message))
            }
        }
    }
}
