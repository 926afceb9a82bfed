//! The open palette: its entries, those that match the typed text, and what was on screen when it opened.

use super::entries::Entry;
use super::search::{Match, search};
use crate::config::keys::Action;
use crate::config::theme::Theme;
use crate::domain::identity::SessionKey;
use crate::tui::inbox::state::Card;
use crate::tui::layer::{LayerState, UiLayer};
use crate::tui::widgets::{Field, Scroll};

pub struct Palette {
    pub purpose: Purpose,
    pub field: Field,
    /// The entries are those of the moment of opening, so that no row moves while the user chooses.
    pub entries: Vec<Entry>,
    pub matches: Vec<Match>,
    /// An index into `matches`. It is `None` until the user types or moves, so that a stray Enter runs nothing.
    pub cursor: Option<usize>,
    pub scroll: Scroll,
    pub subject: Subject,
    /// The chosen action, while the screen on which it works is loading.
    pub pending: Option<Action>,
}

impl LayerState for Palette {
    const LAYER: UiLayer = UiLayer::Palette;
}

pub enum Purpose {
    Commands,
    /// The screen has the theme under the cursor, and gets `original` back unless the user keeps that one.
    Themes {
        original: Theme,
    },
}

/// What the user had in front of them when they opened the palette.
pub struct Subject {
    pub session: Option<SessionKey>,
    pub card: Option<Card>,
    /// Whether the card had appeared by itself too shortly before to have been read.
    pub had_just_changed: bool,
}

impl Palette {
    pub fn new(purpose: Purpose, entries: Vec<Entry>, subject: Subject) -> Self {
        let (field, matches, scroll) = (Field::new(""), search(&entries, ""), Scroll::default());
        Self { purpose, field, entries, matches, cursor: None, scroll, subject, pending: None }
    }

    pub fn selected(&self) -> Option<&Entry> {
        Some(&self.entries[self.matches.get(self.cursor?)?.entry])
    }

    /// Applies `change` to the typed text. `change` returns whether it changed the text.
    pub fn edit(&mut self, change: impl FnOnce(&mut Field) -> bool) {
        if change(&mut self.field) {
            self.matches = search(&self.entries, self.field.text());
            self.cursor = (!self.field.text().trim().is_empty()).then_some(0);
            self.scroll = Scroll::default();
        }
    }

    pub fn move_by(&mut self, rows: isize) {
        let row = self.cursor.map_or(0, |cursor| cursor.saturating_add_signed(rows));
        self.cursor = Some(row.min(self.matches.len().saturating_sub(1)));
    }
}
