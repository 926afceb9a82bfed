//! Keys that move through the main list and edit its filter. On the History screen they edit the search instead.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use crate::tui::app::{App, Focus};
use crate::tui::history::state::History;

impl App {
    /// Moves the cursor to `row`. A decision opens on its card, and a session keeps the chosen view.
    pub(crate) fn select_row(&mut self, row: usize) {
        self.list.move_to(row);
        if self.list.inbox_cursor().is_some() {
            self.pane.reset_view();
        }
    }

    pub(crate) fn filter(&self) -> &str {
        self.layers.get::<History>().map_or(self.list.filter(), |history| &history.query)
    }

    pub(crate) fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        match self.layers.get_mut::<History>() {
            Some(history) => edit(&mut history.query),
            None => self.list.edit_filter(edit),
        }
    }

    /// Returns whether the filter consumed the key.
    pub(crate) fn type_in_filter(&mut self, key: KeyEvent) -> bool {
        match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Char(character), KeyModifiers::NONE) => {
                self.edit_filter(|filter| filter.push(character))
            }
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.edit_filter(String::clear),
            (KeyCode::Backspace, _) => self.edit_filter(|filter| {
                filter.truncate(filter.grapheme_indices(true).next_back().map_or(0, |(index, _)| index));
            }),
            (KeyCode::Enter, _) => self.focus = Focus::List,
            (KeyCode::Esc, _) => self.back(),
            _ => return false,
        }
        true
    }
}
