//! Opens dialogs, and handles the keys that they capture.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::{Choice, Dialog, Input, InputKind, Menu, digit};
use crate::config::keys::{Action, KeyScope};
use crate::domain::comment::Comment;
use crate::domain::identity::DraftKey;
use crate::domain::inbox::answer::Message;
use crate::protocol::Command;
use crate::tui::app::{App, Request};
use crate::tui::widgets::Field;

impl App {
    /// Opens a menu whose choices issue commands.
    pub(crate) fn offer(
        &mut self,
        title: impl Into<String>,
        lines: Vec<String>,
        choices: Vec<(String, Vec<Command>)>,
    ) {
        self.open_confirmation(title.into(), lines, choices.into_iter().map(Choice::issuing).collect());
    }

    /// Opens a menu that takes no choice until all of `lines` have been on screen.
    pub(crate) fn open_confirmation(&mut self, title: String, lines: Vec<String>, choices: Vec<Choice>) {
        let menu = Menu { title, is_read: lines.is_empty(), lines, choices, cursor: 0 };
        self.layers.open(Dialog::Menu(menu));
    }

    pub(crate) fn open_menu(&mut self, title: &str, choices: Vec<Choice>) {
        if choices.is_empty() {
            return self.show_error("there is nothing to choose from");
        }
        self.open_confirmation(title.to_owned(), Vec::new(), choices);
    }

    pub(crate) fn open_input(&mut self, title: &str, text: &str, kind: InputKind) {
        let input = Input { title: title.to_owned(), field: Field::new(text), kind };
        self.layers.open(Dialog::Input(Box::new(input)));
    }

    /// Asks for one line, which starts as `text`.
    pub(crate) fn ask(
        &mut self,
        title: &str,
        text: &str,
        on_submit: impl Fn(&mut App, &str) -> Result<(), String> + 'static,
    ) {
        self.open_input(title, text, InputKind::Line(Box::new(on_submit)));
    }

    /// Asks for a message, which starts as the saved `draft`.
    pub(crate) fn write(
        &mut self,
        title: &str,
        draft: Option<DraftKey>,
        on_submit: impl Fn(&mut App, &str) -> Result<(), String> + 'static,
    ) {
        let text = draft.as_ref().and_then(|key| self.stored_draft(key)).unwrap_or_default();
        self.open_input(title, &text, InputKind::Message(draft, Box::new(on_submit)));
    }

    /// Asks for a message that the user may leave empty, and issues the `command` for it.
    pub(crate) fn write_optional(
        &mut self,
        title: &str,
        draft: DraftKey,
        command: impl Fn(Option<Message>) -> Command + 'static,
    ) {
        self.write(title, Some(draft), move |app, text| {
            app.issue(command(if text.trim().is_empty() { None } else { Some(Message::words(text)?) }));
            Ok(())
        });
    }

    pub(crate) fn press_in_dialog(&mut self, key: KeyEvent) -> Option<Request> {
        let input = match self.layers.get_mut()? {
            Dialog::Input(input) => input,
            Dialog::Menu(_) => return self.press_in_menu(key).and(None),
            Dialog::Form => return self.press_in_form(key),
        };
        let is_multiline = matches!(input.kind, InputKind::Message(..) | InputKind::Comment(..));
        let is_newline = is_multiline && key.modifiers.intersects(KeyModifiers::ALT | KeyModifiers::SHIFT);
        match key.code {
            KeyCode::Esc => drop(self.layers.close::<Dialog>()),
            KeyCode::Enter if !is_newline => self.submit(),
            KeyCode::Char('g') if is_multiline && key.modifiers == KeyModifiers::CONTROL => {
                return Some(Request::Edit(input.field.text().to_owned()));
            }
            KeyCode::PageDown if is_multiline => self.pane.scroll.by_pages(1),
            KeyCode::PageUp if is_multiline => self.pane.scroll.by_pages(-1),
            _ => self.change_text(|field| field.press(key)),
        }
        None
    }

    fn press_in_menu(&mut self, key: KeyEvent) -> Option<()> {
        let Dialog::Menu(Menu { cursor, choices, .. }) = self.layers.get_mut()? else { return None };
        let selected = *cursor;
        match (key.code, self.keymap.action(key, KeyScope::Sessions)) {
            (KeyCode::Esc, _) => drop(self.layers.close::<Dialog>()),
            (KeyCode::Enter, _) | (_, Some(Action::Approve)) => self.pick(selected),
            (_, Some(Action::Down)) => *cursor = (selected + 1).min(choices.len().saturating_sub(1)),
            (_, Some(Action::Up)) => *cursor = selected.saturating_sub(1),
            (_, Some(Action::Reject | Action::Quit)) => drop(self.layers.close::<Dialog>()),
            _ => self.pick(digit(key)?),
        }
        Some(())
    }

    pub(crate) fn pick(&mut self, index: usize) {
        if self.has_form() {
            return self.click_in_form(index);
        }
        let Some(Dialog::Menu(menu)) = self.layers.get_mut() else { return };
        match menu.choices.get(index) {
            None => {}
            Some(_) if !menu.is_read => {
                self.show_error("part of this dialog has not been on screen; make the terminal larger")
            }
            Some(_) => {
                let choice = menu.choices.remove(index);
                self.layers.close::<Dialog>();
                (choice.on_pick)(self);
            }
        }
    }

    /// Applies `change` to the dialog's text field. `change` returns whether it changed the text.
    pub(crate) fn change_text(&mut self, change: impl FnOnce(&mut Field) -> bool) {
        if self.has_form() {
            return self.change_text_in_form(change);
        }
        let Some(Dialog::Input(input)) = self.layers.get_mut() else { return };
        if !change(&mut input.field) {
            return;
        }
        let text = input.field.text().to_owned();
        match &mut input.kind {
            InputKind::Comment(session, comment) => {
                let (session, comment) = (session.clone(), Comment { text, ..comment.clone() });
                self.issue(Command::Comment { session, comment });
            }
            InputKind::Message(Some(key), _) => {
                let key = key.clone();
                self.keep_draft(key, text);
            }
            InputKind::Line(_) | InputKind::Message(None, _) => {}
        }
    }

    /// `None` if there is no draft, or if it is empty.
    pub(crate) fn stored_draft(&self, key: &DraftKey) -> Option<String> {
        let draft = self.drafts.get(key).or(self.list.snapshot.drafts.get(&key.stored()));
        draft.filter(|text| !text.is_empty()).cloned()
    }

    pub(crate) fn keep_draft(&mut self, key: DraftKey, text: String) {
        self.drafts.insert(key.clone(), text.clone());
        self.issue(Command::KeepDraft { key, text });
    }

    fn submit(&mut self) {
        let Some(Dialog::Input(input)) = self.layers.close() else { return };
        let text = input.field.text();
        let is_accepted = match &input.kind {
            InputKind::Comment(..) => true,
            InputKind::Line(on_submit) | InputKind::Message(_, on_submit) => {
                on_submit(self, text).map_err(|error| self.show_error(&error)).is_ok()
            }
        };
        if !is_accepted {
            self.layers.open(Dialog::Input(input));
        }
    }
}
