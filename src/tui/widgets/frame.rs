//! What drawing a frame finds out. Views only read the app, so they return this as data.

use ratatui::layout::{Position, Rect};

use super::page::Link;
use super::{Scroll, narrow};
use crate::config::keys::Action;
use crate::domain::inbox::decision::DecisionId;
use crate::domain::session::identity::SessionKey;
use crate::tui::pane::state::View;

/// What is under the pointer for a click or wheel event.
#[derive(Clone, Debug)]
pub enum Target {
    List,
    Session(SessionKey),
    Decision(DecisionId),
    Choice(usize),
    /// A link in the scrolling text.
    Link(Link),
    /// A row of the history list, the instruction file list or the outline.
    Row(usize),
    View(View),
    Text,
    Action(Action),
}

/// A position that drawing had to adjust to fit the screen, or something that it showed.
pub enum Learned {
    InboxTop(usize),
    SessionsTop(usize),
    HistoryTop(usize),
    FilesTop(usize),
    OutlineTop(usize),
    InstructionsScroll(Scroll),
    PickerCursor(usize),
    /// All of the open menu's lines were on screen.
    MenuShown,
}

#[derive(Debug, Default)]
pub struct Targets(Vec<(Rect, Target)>);

impl Targets {
    pub fn add(&mut self, area: Rect, target: Target) {
        self.0.push((area, target));
    }

    /// Adds a target that covers `cells` columns of the first row of `area`, starting at `column`.
    pub fn add_span(&mut self, area: Rect, column: usize, cells: usize, target: Target) {
        let x = area.x.saturating_add(narrow(column));
        self.add(Rect { x, width: narrow(cells), height: 1, ..area }.intersection(area), target);
    }

    /// The target at `position`. Where targets overlap, the one drawn last wins.
    pub fn at(&self, position: Position) -> Option<Target> {
        self.0.iter().rfind(|(area, _)| area.contains(position)).map(|(_, target)| target.clone())
    }
}
