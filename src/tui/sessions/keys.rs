//! Keys that move through the main list, arrange it and edit its filter. On the History screen, typing edits the search.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use super::arrangement::{Arrangement, Order};
use crate::config::keys::Action;
use crate::domain::identity::SessionKey;
use crate::tui::app::{App, Focus};
use crate::tui::history::state::History;
use crate::tui::layer::UiLayer;

impl App {
    /// Moves the cursor to `row`. A decision opens on its card, and a session keeps the chosen view.
    pub(crate) fn select_row(&mut self, row: usize) {
        self.list.move_to(row);
        self.follows_launch = false;
        if self.list.inbox_cursor().is_some() {
            self.pane.reset_view();
        }
    }

    /// Puts the cursor on a live session's row, from any screen.
    pub(crate) fn go_to_session(&mut self, key: &SessionKey) -> Option<()> {
        let row = self.list.reveal(key)?;
        self.go_to_screen(UiLayer::Sessions);
        self.select_row(row);
        self.pane.reset_view();
        Some(())
    }

    /// The key bar's label for an action that arranges the list, if the action applies now.
    pub(crate) fn list_action_label(&self, action: Action) -> Option<&'static str> {
        let is_shown = self.layers.screen() == UiLayer::Sessions && !matches!(self.focus, Focus::Reading);
        let arrangement = Some(self.list.arrangement()).filter(|_| is_shown)?;
        let has_sessions = !self.list.snapshot.sessions.is_empty();
        let can_fold = arrangement.order() == Order::Project && arrangement.filter.is_empty();
        Some(match action {
            Action::FoldProject | Action::Read | Action::NextView if self.list.folded_project().is_some() => {
                "unfold"
            }
            Action::FoldProject if can_fold && self.list.project().is_some() => "fold",
            Action::OnlyProject if arrangement.only_project.is_some() => "all projects",
            Action::OnlyProject if self.list.project().is_some() => "only this project",
            Action::HideIdle if has_sessions => "hide idle",
            Action::Sort if has_sessions => "sort",
            _ => return None,
        })
    }

    pub(crate) fn act_on_list(&mut self, action: Action) -> Option<()> {
        let project = self.list.project();
        match action {
            Action::OnlyProject => {
                self.list.arrange(|own, _| own.only_project = project.filter(|_| own.only_project.is_none()))
            }
            Action::HideIdle => self.list.arrange(|own, _| own.hides_idle ^= true),
            Action::Sort => self.list.arrange(Arrangement::sort),
            _ => self.toggle_fold(project?),
        }
        Some(())
    }

    pub(crate) fn toggle_fold(&mut self, project: String) {
        self.list.arrange(|Arrangement { folded, .. }, _| {
            if !folded.remove(&project) {
                folded.insert(project.clone());
            }
        });
        if let Some(row) = self.list.row_of_folded(&project).filter(|_| self.list.inbox_cursor().is_none()) {
            self.list.move_to(row);
        }
    }

    pub(crate) fn filter(&self) -> &str {
        self.layers.get::<History>().map_or(self.list.filter(), |history| &history.query)
    }

    pub(crate) fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        match self.layers.get_mut::<History>() {
            Some(history) => edit(&mut history.query),
            None => self.list.arrange(|arrangement, _| edit(&mut arrangement.filter)),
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
