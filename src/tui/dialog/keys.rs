//! Opens dialogs, and handles the keys that they capture.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::{Dialog, Menu, Pick, Purpose, Question, Writing, digit};
use crate::config::keys::{Action, KeyScope};
use crate::domain::inbox::answer::{Answer, Message, Scope};
use crate::domain::plan::comment::Comment;
use crate::domain::session::identity::DraftKey;
use crate::protocol::Command;
use crate::tui::app::{App, Request};
use crate::tui::layer::Layer;
use crate::tui::lifecycle::state::LaunchTarget;
use crate::tui::widgets::Field;

impl App {
    /// Opens a menu whose choices issue commands.
    pub(crate) fn offer(
        &mut self,
        title: impl Into<String>,
        lines: Vec<String>,
        choices: Vec<(String, Vec<Command>)>,
    ) {
        let choices = choices.into_iter().map(|(label, commands)| (label, Pick::Commands(commands)));
        self.open_menu(title, lines, choices.collect());
    }

    pub(crate) fn open_menu(
        &mut self,
        title: impl Into<String>,
        lines: Vec<String>,
        choices: Vec<(String, Pick)>,
    ) {
        let (title, is_read) = (title.into(), lines.is_empty());
        self.layers.open(Dialog::Menu(Menu { title, is_read, lines, choices, cursor: 0 }));
    }

    pub(crate) fn ask(&mut self, text: &str, question: Question) {
        self.layers.open(Dialog::Line {
            title: question.title(),
            field: Box::new(Field::new(text)),
            question,
        });
    }

    fn close_dialog(&mut self) {
        self.layers.close::<Dialog>();
    }

    pub(crate) fn write(&mut self, title: String, purpose: Purpose) {
        let draft = purpose
            .draft_key()
            .and_then(|key| self.drafts.get(&key).or(self.list.snapshot.drafts.get(&key.stored())));
        let comment = if let Purpose::Comment(_, comment) = &purpose { &comment.text } else { "" };
        let field = Field::new(draft.map_or(comment, String::as_str));
        self.layers.open(Dialog::Writing(Box::new(Writing { title, purpose, field })));
    }

    pub(crate) fn press_in_dialog(&mut self, key: KeyEvent) -> Option<Request> {
        let (action, is_newline) = (
            self.keymap.action(key, KeyScope::Sessions),
            key.modifiers.intersects(KeyModifiers::ALT | KeyModifiers::SHIFT),
        );
        match (self.layers.get_mut::<Dialog>()?, key.code) {
            (_, KeyCode::Esc) => self.close_dialog(),
            (Dialog::Writing(_), KeyCode::Enter) if !is_newline => self.submit(),
            (Dialog::Writing(writing), KeyCode::Char('g')) if key.modifiers == KeyModifiers::CONTROL => {
                return Some(Request::Edit(writing.field.text().to_owned()));
            }
            (Dialog::Writing(_), KeyCode::PageDown) => self.pane.scroll.by_pages(1),
            (Dialog::Writing(_), KeyCode::PageUp) => self.pane.scroll.by_pages(-1),
            (Dialog::Writing(_), _) => self.change_text(|field| field.press(key)),
            (Dialog::Line { field, question, .. }, KeyCode::Enter) => {
                let (text, question) = (field.text().to_owned(), question.clone());
                self.close_dialog();
                match question {
                    Question::Search if !self.layers.has(Layer::Instructions) => self.find_in_plan(text, 0),
                    Question::Worktree(launch_target) => {
                        let worktree = Some(text.trim().replace(' ', "-")).filter(|name| !name.is_empty());
                        self.choose_launch_target(LaunchTarget { worktree, ..launch_target }, false);
                        None
                    }
                    question => self.submit_line(question, &text),
                };
            }
            (Dialog::Line { field, .. }, _) => drop(field.press(key)),
            (Dialog::Picker(picker), KeyCode::Enter) => {
                let (query, cursor) = (picker.field.text().to_owned(), picker.cursor);
                let found = self.repositories(&query);
                self.choose_agent(found.get(cursor).or(found.last())?);
            }
            (Dialog::Picker(picker), KeyCode::Down | KeyCode::Tab) => picker.cursor += 1,
            (Dialog::Picker(picker), KeyCode::Up | KeyCode::BackTab) => {
                picker.cursor = picker.cursor.saturating_sub(1)
            }
            (Dialog::Picker(picker), _) => {
                picker.cursor = if picker.field.press(key) { 0 } else { picker.cursor }
            }
            (Dialog::Menu(menu), code) => match action {
                _ if code == KeyCode::Enter || action == Some(Action::Approve) => {
                    let choice = menu.cursor;
                    self.pick(choice);
                }
                Some(Action::Down) => {
                    menu.cursor = (menu.cursor + 1).min(menu.choices.len().saturating_sub(1))
                }
                Some(Action::Up) => menu.cursor = menu.cursor.saturating_sub(1),
                Some(Action::Reject | Action::Quit) => self.close_dialog(),
                _ => self.pick(digit(key)?),
            },
        }
        None
    }

    pub(crate) fn pick(&mut self, choice: usize) {
        if let Some(Dialog::Menu(menu)) = self.layers.get()
            && let Some((_, pick)) = menu.choices.get(choice).cloned()
        {
            if !menu.is_read {
                return self.show_error(
                    "not all of this has been on screen; if it does not fit, make the terminal larger",
                );
            }
            self.close_dialog();
            match pick {
                Pick::Commands(commands) => commands.into_iter().for_each(|command| self.issue(command)),
                Pick::InstructionsScreen(step) => drop(self.run_step(step)),
                Pick::LaunchTarget(launch_target, needs_worktree) => {
                    self.choose_launch_target(launch_target, needs_worktree)
                }
                Pick::Stop(stop) => self.pane.go_to_stop(stop),
                Pick::Principle(text) => drop(self.draft_principle(&text)),
            }
        }
    }

    /// Applies `change` to the dialog's text field. `change` returns whether it changed the text.
    pub(crate) fn change_text(&mut self, change: impl FnOnce(&mut Field) -> bool) {
        let writing = match self.layers.get_mut() {
            Some(Dialog::Writing(writing)) => writing,
            Some(Dialog::Line { field, .. }) => {
                change(field);
                return;
            }
            Some(Dialog::Picker(picker)) => {
                change(&mut picker.field);
                return;
            }
            _ => return,
        };
        if !change(&mut writing.field) {
            return;
        }
        let text = writing.field.text().to_owned();
        if let Purpose::Comment(session, comment) = &writing.purpose {
            let command =
                Command::Comment { session: session.clone(), comment: Comment { text, ..comment.clone() } };
            self.issue(command);
        } else if let Some(key) = writing.purpose.draft_key() {
            self.keep_draft(key, text);
        }
    }

    fn keep_draft(&mut self, key: DraftKey, text: String) {
        self.drafts.insert(key.clone(), text.clone());
        self.issue(Command::KeepDraft { key, text });
    }

    /// Closes the text box and submits its text, which stays a draft until the agent has received it.
    fn submit(&mut self) {
        let Some(Dialog::Writing(writing)) = self.layers.close() else { return };
        let text = writing.field.text();
        match (&writing.purpose, Message::words(text)) {
            (Purpose::Comment(..), _) => {}
            (Purpose::Task(launch_target), words) if words.is_ok() || text.trim().is_empty() => {
                self.issue(launch_target.launch(words.ok()))
            }
            (Purpose::Note(shown), words) if words.is_ok() || text.trim().is_empty() => {
                let note = words.ok().map(|words| words.text().to_owned());
                let answer = Answer::Yes { scope: Scope::Once, note };
                self.issue(Command::Answer { shown: Arc::clone(shown), answer });
            }
            (Purpose::Reason(shown), words) if words.is_ok() || text.trim().is_empty() => {
                let reason = words.ok().map(|words| words.text().to_owned());
                self.issue(Command::Answer { shown: Arc::clone(shown), answer: Answer::No { reason } });
            }
            (Purpose::Message(session, turn), Ok(words)) => {
                let say = |message: Message| match turn {
                    Some(shown) if !message.is_command() => {
                        Command::Answer { shown: Arc::clone(shown), answer: Answer::Reply(message) }
                    }
                    _ => Command::Send { session: session.clone(), message },
                };
                match Message::command(text) {
                    Ok(command) => {
                        let choices = vec![
                            ("Send it as text".to_owned(), vec![say(words)]),
                            ("Run it as a command".to_owned(), vec![say(command)]),
                        ];
                        self.offer("This starts with /", Vec::new(), choices);
                    }
                    Err(_) => self.issue(say(words)),
                }
            }
            (Purpose::OwnAnswer { shown, .. }, Ok(words)) => {
                match self.inbox.card.as_mut().filter(|card| card.decision.asks_the_same(shown)) {
                    Some(card) => {
                        if card.write_in(words.text().to_owned()) {
                            self.send_choices();
                        } else {
                            // The answer is now in the form, so clear the draft for the next question.
                            self.keep_draft(DraftKey::Reply(shown.session.clone()), String::new());
                        }
                    }
                    None => self.show_error("the question is no longer open"),
                }
            }
            (_, words) => {
                self.show_error(&words.err().unwrap_or_default());
                self.layers.open(Dialog::Writing(writing));
            }
        }
    }
}
