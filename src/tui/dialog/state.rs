//! The open dialog, and what its text or choice is for.

use std::sync::Arc;

use crossterm::event::KeyEvent;

use crate::domain::inbox::decision::Decision;
use crate::domain::plan::comment::Comment;
use crate::domain::session::identity::{DraftKey, SessionKey};
use crate::protocol::Command;
use crate::tui::instructions::state::Step;
use crate::tui::layer::{Layer, LayerState};
use crate::tui::lifecycle::state::{LaunchTarget, Picker};
use crate::tui::widgets::Field;

#[derive(Debug)]
pub enum Dialog {
    Writing(Box<Writing>),
    Menu(Menu),
    Picker(Box<Picker>),
    Line { title: String, field: Box<Field>, question: Question },
}

impl LayerState for Dialog {
    const LAYER: Layer = Layer::Dialog;
}

#[derive(Clone, Debug)]
pub enum Pick {
    Commands(Vec<Command>),
    InstructionsScreen(Step),
    /// Go to this cursor stop of the page on screen.
    Stop(usize),
    Principle(String),
    /// Start a session here. The flag says whether to create a worktree for it.
    LaunchTarget(LaunchTarget, bool),
}

#[derive(Debug)]
pub struct Writing {
    pub title: String,
    pub purpose: Purpose,
    pub field: Field,
}

/// What a text box's text is for. Each decision here is the version that was shown when the box opened.
#[derive(Debug)]
pub enum Purpose {
    /// A message to the session. The decision is the ended turn that it replies to, if any.
    Message(SessionKey, Option<Arc<Decision>>),
    Reason(Arc<Decision>),
    /// A note to send with an approval.
    Note(Arc<Decision>),
    /// A comment, which is saved as it is typed and is sent with the answer to the plan.
    Comment(SessionKey, Comment),
    Task(LaunchTarget),
    /// A free-text answer to the card's current question.
    OwnAnswer {
        shown: Arc<Decision>,
        is_secret: bool,
    },
}

impl Purpose {
    /// The key to save the draft under. `None` for a comment, which is saved separately, and for a secret, never saved.
    pub fn draft_key(&self) -> Option<DraftKey> {
        match self {
            Self::Message(session, _) => Some(DraftKey::Reply(session.clone())),
            Self::Reason(shown) | Self::Note(shown) | Self::OwnAnswer { shown, is_secret: false } => {
                Some(DraftKey::Reply(shown.session.clone()))
            }
            Self::Task(launch_target) => Some(DraftKey::Task(launch_target.home.clone())),
            Self::Comment(..) | Self::OwnAnswer { is_secret: true, .. } => None,
        }
    }
}

#[derive(Debug)]
pub struct Menu {
    pub title: String,
    /// What the user must know before they choose.
    pub lines: Vec<String>,
    pub choices: Vec<(String, Pick)>,
    pub cursor: usize,
    /// Whether all of `lines` have been on screen. No choice is accepted until then.
    pub is_read: bool,
}

/// The zero-based index of the choice that a digit key selects.
pub fn digit(key: KeyEvent) -> Option<usize> {
    let digit = key.code.as_char().filter(|_| key.modifiers.is_empty())?.to_digit(10)?;
    (digit as usize).checked_sub(1)
}

/// What a prompt asks for. If `is_personal` is `Some`, the new skill is empty. Otherwise it gets the selection.
#[derive(Clone, Debug)]
pub enum Question {
    Folder,
    Search,
    Worktree(LaunchTarget),
    SkillName { is_personal: Option<bool> },
    SkillDescription { name: String, is_personal: Option<bool> },
    RuleName,
    RulePatterns { name: String },
}

impl Question {
    pub fn title(&self) -> String {
        match self {
            Self::Folder => "Folder".to_owned(),
            Self::Search => "Find".to_owned(),
            Self::Worktree(_) => "Name of the worktree and its branch".to_owned(),
            Self::SkillName { .. } => "Name of the skill".to_owned(),
            Self::SkillDescription { name, .. } => format!("When should an agent load {name}?"),
            Self::RuleName => "Name of the rule".to_owned(),
            Self::RulePatterns { .. } => {
                "Load it with which files? Patterns such as src/**, with spaces between".to_owned()
            }
        }
    }
}
