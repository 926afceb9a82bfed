//! The open dialog, and what happens when the user answers it.

use crossterm::event::KeyEvent;

use crate::domain::comment::Comment;
use crate::domain::identity::{DraftKey, SessionKey};
use crate::protocol::Command;
use crate::tui::app::App;
use crate::tui::layer::{LayerState, UiLayer};
use crate::tui::widgets::Field;

pub enum Dialog {
    Menu(Menu),
    Input(Box<Input>),
    /// The form for a new session, whose state outlives the dialog.
    Form,
}

impl LayerState for Dialog {
    const LAYER: UiLayer = UiLayer::Dialog;
}

pub struct Menu {
    pub title: String,
    /// What the user must know before they choose.
    pub lines: Vec<String>,
    pub choices: Vec<Choice>,
    pub cursor: usize,
    /// Whether all of `lines` have been on screen. No choice is accepted until then.
    pub is_read: bool,
}

pub struct Choice {
    pub label: String,
    pub on_pick: Box<dyn FnOnce(&mut App)>,
}

impl Choice {
    pub fn new<T>(label: impl Into<String>, on_pick: impl FnOnce(&mut App) -> T + 'static) -> Self {
        Self { label: label.into(), on_pick: Box::new(|app| drop(on_pick(app))) }
    }

    pub fn issuing((label, commands): (String, Vec<Command>)) -> Self {
        Self::new(label, |app| commands.into_iter().for_each(|command| app.issue(command)))
    }
}

pub struct Input {
    pub title: String,
    pub field: Field,
    pub kind: InputKind,
}

/// Takes the typed text. If it returns an error, the error is shown and the dialog stays open.
pub type OnSubmit = Box<dyn Fn(&mut App, &str) -> Result<(), String>>;

pub enum InputKind {
    Line(OnSubmit),
    /// Text for an agent, which stays a draft until the agent has received it. A secret has no draft.
    Message(Option<DraftKey>, OnSubmit),
    /// A comment, which is saved as it is typed and is sent with the answer to the plan.
    Comment(SessionKey, Comment),
}

impl App {
    pub(crate) fn has_form(&self) -> bool {
        matches!(self.layers.get(), Some(Dialog::Form))
    }

    pub(crate) fn input_kind(&self) -> Option<&InputKind> {
        if let Dialog::Input(input) = self.layers.get()? { Some(&input.kind) } else { None }
    }
}

/// The zero-based index of the choice that a digit key selects.
pub fn digit(key: KeyEvent) -> Option<usize> {
    let digit = key.code.as_char().filter(|_| key.modifiers.is_empty())?.to_digit(10)?;
    (digit as usize).checked_sub(1)
}
