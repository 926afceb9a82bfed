//! Starts and ends passing the keyboard through, and passes each key.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind};

use super::key_bytes;
use super::state::Passing;
use crate::config::keys::{Action, Key, KeyScope};
use crate::protocol::Command;
use crate::protocol::live::Keystroke;
use crate::tui::app::App;
use crate::tui::detail::state::View;
use crate::tui::keys::WHEEL_ROWS;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::Scroll;

/// Ctrl+Z would stop the agent in a terminal where the user is not there to resume it.
const SUSPEND: &str = "\x1a";

impl App {
    pub(crate) fn live_action_label(&self, action: Action) -> Option<&'static str> {
        let session = self.selected().filter(|_| self.layers.screen() == UiLayer::Sessions)?;
        let applies = match action {
            Action::PassKeys => View::offered(session, false).contains(&View::Live),
            Action::Read => self.view() == Some(View::Live),
            _ => false,
        };
        applies.then_some("type into it")
    }

    pub(crate) fn start_passing(&mut self) -> Option<()> {
        let session = self.selected()?;
        let why_not = self.live.of(&session.key).and_then(|shown| shown.screen.as_ref().err());
        if let Some(why) = why_not.map(|why| format!("No keys can be passed: {why}")) {
            self.hint(&why);
        } else if self.keymap.label(Action::TakeKeys).is_none() {
            self.hint(&format!(
                "Bind a key to `{}` first, to get the keyboard back",
                Action::TakeKeys.name()
            ));
        } else {
            self.live.passing = Some(Passing {
                session: session.key.clone(),
                title: session.title(),
                scroll: Scroll::following(),
                is_drawn: false,
                is_starting: true,
            });
            self.notice = None;
        }
        Some(())
    }

    /// Handles an event while the keyboard is passed through.
    pub(crate) fn pass(&mut self, event: Event) {
        let is_repeat = self.inbox.key_repeat.is_repeating();
        let Some(passing) = &mut self.live.passing else { return };
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                passing.is_starting &= is_repeat;
                if self.keymap.action(key, KeyScope::Sessions) == Some(Action::TakeKeys) {
                    (self.live.passing, self.notice) = (None, None);
                } else if let Some(pages) = pages_to_scroll(key) {
                    passing.scroll.by_pages(pages);
                } else if !passing.is_starting {
                    match key_bytes::of(key).filter(|bytes| bytes != SUSPEND) {
                        Some(bytes) => self.pass_keystroke(Keystroke::Key(bytes)),
                        None => self.hint(&format!("{} is not passed to the agent", Key::from(key).label())),
                    }
                }
            }
            Event::Paste(text) => self.pass_keystroke(Keystroke::Paste(text)),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => passing.scroll.by(-WHEEL_ROWS),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => passing.scroll.by(WHEEL_ROWS),
            _ => {}
        }
    }

    fn pass_keystroke(&mut self, keystroke: Keystroke) {
        match self.live.passing.as_ref().filter(|passing| passing.is_drawn) {
            Some(passing) => {
                self.notice = None;
                self.issue(Command::PassKey(passing.session.clone(), keystroke));
            }
            None => self.hint("Keys are passed only while the agent's screen is shown"),
        }
    }
}

fn pages_to_scroll(key: KeyEvent) -> Option<isize> {
    match (key.modifiers, key.code) {
        (KeyModifiers::ALT, KeyCode::PageUp) => Some(-1),
        (KeyModifiers::ALT, KeyCode::PageDown) => Some(1),
        _ => None,
    }
}
