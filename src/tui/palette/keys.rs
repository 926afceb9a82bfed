//! Opens the palette, handles its keys and clicks, and runs the chosen entry.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::entries::{Availability, Entry, Item};
use super::state::{Palette, Purpose, Subject};
use crate::config::keys::{Action, KeyScope};
use crate::tui::app::{App, Request};
use crate::tui::layer::UiLayer;
use crate::tui::pages::state::OpenPage;
use crate::tui::widgets::Target;

const CHANGED: &str = "the screen changed while the palette was open, so nothing was done";

impl App {
    pub(crate) fn open_palette(&mut self) {
        // Under a page, hardly any action could act.
        self.layers.close::<OpenPage>();
        self.layers.open(Palette::new(Purpose::Commands, self.palette_entries(), self.subject()));
    }

    pub(super) fn subject(&self) -> Subject {
        Subject {
            session: self.selected().map(|session| session.key.clone()),
            card: self.card().cloned(),
            had_just_changed: self.card().is_some_and(|card| card.has_just_changed(self.now.to_utc())),
        }
    }

    pub(crate) fn handle_in_palette(&mut self, event: Event) -> Option<Request> {
        let request = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press_in_palette(key),
            Event::Mouse(mouse) => self.point_in_palette(mouse),
            Event::Paste(text) => {
                self.take_input()?.edit(|field| field.paste(&text.replace(['\r', '\n', '\t'], " ")));
                None
            }
            _ => return None,
        };
        self.preview_theme();
        request
    }

    /// Any input clears the last error, and cancels an action that waits for its screen.
    fn take_input(&mut self) -> Option<&mut Palette> {
        self.notice.take_if(|notice| notice.is_refusal());
        let palette = self.layers.get_mut::<Palette>()?;
        palette.pending = None;
        Some(palette)
    }

    fn press_in_palette(&mut self, key: KeyEvent) -> Option<Request> {
        let palette = self.take_input()?;
        let page = palette.scroll.shown().len().cast_signed();
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Esc, _) => drop(self.close_palette()),
            (KeyCode::Enter, _) => return self.run_selected(),
            (KeyCode::Down | KeyCode::Tab, _) | (KeyCode::Char('n' | 'j'), true) => palette.move_by(1),
            (KeyCode::Up | KeyCode::BackTab, _) | (KeyCode::Char('p'), true) => palette.move_by(-1),
            (KeyCode::PageDown, _) => palette.move_by(page),
            (KeyCode::PageUp, _) => palette.move_by(-page),
            _ => palette.edit(|field| field.press(key)),
        }
        None
    }

    fn point_in_palette(&mut self, mouse: MouseEvent) -> Option<Request> {
        match (mouse.kind, self.targets.at(Position::new(mouse.column, mouse.row))) {
            (MouseEventKind::ScrollDown, _) => self.take_input()?.move_by(1),
            (MouseEventKind::ScrollUp, _) => self.take_input()?.move_by(-1),
            (MouseEventKind::Down(MouseButton::Left), Some(Target::Choice(row))) => {
                let palette = self.take_input()?;
                // In the theme picker the first click only previews.
                if palette.cursor.replace(row) == Some(row) || matches!(palette.purpose, Purpose::Commands) {
                    return self.run_selected();
                }
            }
            (MouseEventKind::Down(MouseButton::Left), None) => drop(self.close_palette()),
            _ => {}
        }
        None
    }

    fn close_palette(&mut self) -> Option<Palette> {
        let palette = self.layers.close::<Palette>()?;
        if let Purpose::Themes { original } = &palette.purpose {
            self.ui.theme.clone_from(original);
        }
        Some(palette)
    }

    fn run_selected(&mut self) -> Option<Request> {
        let Entry { item, availability, .. } = self.layers.get::<Palette>()?.selected()?.clone();
        let mut palette = self.close_palette()?;
        match (item, availability) {
            (_, Availability::Unavailable(reason)) => self.hint(&reason),
            (Item::Theme(name), _) => return self.keep_theme(&name),
            // A dialog that opened under the palette would get the keys that follow.
            _ if self.layers.has(UiLayer::Dialog) => self.show_error(CHANGED),
            (Item::Action(action), _) if concerns_subject(action) && !self.still_shows(&palette.subject) => {
                self.show_error(CHANGED)
            }
            (Item::Action(action), _) => {
                // An answer may rest only on what had been drawn when the key for the palette was pressed.
                if let (Some(card), Some(earlier)) = (&mut self.inbox.card, &palette.subject.card)
                    && concerns_subject(action)
                {
                    card.drawn = earlier.drawn;
                }
                self.go_to_scope(action.screen());
                if !self.is_loading_instructions() || action.screen() != KeyScope::Instructions {
                    return self.act_or_say_why(action);
                }
                palette.pending = Some(action);
                self.layers.open(palette);
            }
            (Item::View(view), _) => match self.why_not_view(view) {
                Some(reason) => self.hint(&reason),
                None => {
                    self.go_to_scope(KeyScope::Sessions);
                    self.pane.choose(view);
                }
            },
            (Item::Session(key), _) => {
                self.go_to_session(&key).unwrap_or_else(|| self.hint("That session has ended"))
            }
        }
        None
    }

    /// Runs the action that waited for the Instructions screen, once that has loaded.
    pub(crate) fn run_pending_action(&mut self) -> Option<Request> {
        let action = self.layers.get::<Palette>()?.pending.filter(|_| !self.is_loading_instructions())?;
        self.close_palette();
        self.act_or_say_why(action)
    }

    fn is_loading_instructions(&self) -> bool {
        self.instructions().is_some_and(|screen| screen.stack_view.is_none())
    }

    fn act_or_say_why(&mut self, action: Action) -> Option<Request> {
        let Some(reason) = self.why_not(action) else { return self.act(action) };
        self.hint(&reason);
        None
    }

    fn go_to_scope(&mut self, screen: KeyScope) {
        if !screen.overlaps(self.screen()) {
            self.act(Action::Instructions);
        }
    }

    fn still_shows(&self, earlier: &Subject) -> bool {
        let is_same_card = match (self.card(), &earlier.card) {
            (Some(card), Some(earlier)) => card.decision.asks_the_same(&earlier.decision),
            (card, earlier) => card.is_none() && earlier.is_none(),
        };
        is_same_card && !earlier.had_just_changed && self.subject().session == earlier.session
    }
}

/// Whether the action can apply to the selected session or to its card.
fn concerns_subject(action: Action) -> bool {
    action.screen() == KeyScope::Sessions || action == Action::Approve
}
