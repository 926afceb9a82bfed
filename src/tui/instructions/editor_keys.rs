//! The keys of the built-in editor.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::editor::Editor;
use crate::protocol::instructions::InstructionsCommand;
use crate::text::units::thousands;
use crate::tui::app::{App, Request};
use crate::tui::dialog::state::Choice;

impl App {
    pub(crate) fn keep_unsaved(&mut self) {
        if let Some(command) = self.editor_mut().map(Editor::keep) {
            self.issue_instructions(command);
        }
    }

    /// The key bar's keys and labels while the editor is open.
    pub(crate) fn editor_keys(&self) -> Option<Vec<(&'static str, &'static str)>> {
        let Some(editor) = self.editor() else { return self.principle_keys() };
        let middle = match editor.field.has_selection() {
            true => [("ctrl-x/v", "cut/paste"), ("ctrl-q", "reflow")],
            false => [("ctrl-f/n", "find"), ("ctrl-t", "replace")],
        };
        let mut keys = vec![("ctrl-s", "save"), ("esc", "close"), middle[0], middle[1], ("ctrl-z/y", "undo")];
        keys.push(if editor.is_changed { ("ctrl-r", "revert") } else { ("ctrl-g", "$EDITOR") });
        keys.extend((!editor.field.has_selection()).then_some(("ctrl-q", "reflow")));
        Some(keys)
    }

    /// Whether keys go to the editor, or to the draft of a principle.
    pub(crate) fn is_editing(&self) -> bool {
        self.editor().is_some() || self.principle_draft().is_some()
    }

    pub(crate) fn paste_in_editor(&mut self, text: &str) {
        self.change_principle(|field| field.paste(text));
        if self.editor_mut().is_some_and(|editor| editor.field.paste(text)) {
            self.keep_unsaved();
        }
    }

    pub(crate) fn press_in_editor(&mut self, key: KeyEvent) -> Option<Request> {
        if self.principle_draft().is_some() {
            return self.press_in_principle(key).and(None);
        }
        let screen = self.instructions_mut()?;
        let editor = screen.editor()?;
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Esc, _) => {
                let is_changed = editor.is_changed;
                screen.overlay = None;
                self.issue_instructions(InstructionsCommand::Edit(None));
                self.refresh_list();
                let kept = "Not saved. Your text is kept, and comes back when you edit the file again";
                is_changed.then(|| self.notify(kept));
            }
            (KeyCode::Char('s'), true) => match editor.save() {
                Ok(_) if !editor.is_changed => self.notify("Nothing has changed"),
                Ok(command) => self.issue_instructions(command),
                Err(error) => self.show_error(error),
            },
            (KeyCode::Char('f'), true) => self.ask("Find", "", |app, text| {
                if app.editor_mut().is_some_and(|editor| !editor.field.find(text)) {
                    app.show_error("no match");
                }
                Ok(())
            }),
            (KeyCode::Char('n'), true) => (!editor.field.find_next()).then(|| self.show_error("no match"))?,
            (KeyCode::Char('t'), true) => self.ask_what_to_replace()?,
            (KeyCode::Char('q'), is_control) if is_control || key.modifiers == KeyModifiers::ALT => {
                match editor.reflow() {
                    Ok(true) => self.keep_unsaved(),
                    Ok(false) => self.notify("There is nothing to reflow: the lines stay as they are"),
                    Err(reason) => self.show_error(reason),
                }
            }
            (KeyCode::Char('g'), true) if editor.is_changed => {
                self.show_error("save or revert first, so that $EDITOR has your text")
            }
            (KeyCode::Char('g'), true) => {
                let line = editor.field.cursor().0 + 1;
                return Some(Request::EditFile { path: editor.path.clone(), line });
            }
            (KeyCode::Char('r'), true) => {
                editor.revert();
                self.keep_unsaved();
                self.notify("Reverted. ctrl-z brings your text back");
            }
            _ => editor.field.press(key).then(|| self.keep_unsaved())?,
        }
        None
    }

    fn ask_what_to_replace(&mut self) -> Option<()> {
        let last = self.editor()?.field.search_text().unwrap_or_default().to_owned();
        self.ask("Replace", &last, |app, old| {
            app.editor_mut().is_some_and(|editor| editor.field.find(old)).then_some(()).ok_or("no match")?;
            app.ask(&format!("Replace \"{old}\" with"), "", |app, text| {
                app.offer_replacement(text.to_owned());
                Ok(())
            });
            Ok(())
        });
        Some(())
    }

    fn offer_replacement(&mut self, text: String) -> Option<()> {
        let editor = self.editor()?;
        let title = format!("Replace {} with \"{text}\"?", editor.match_count()?);
        let all = format!("Replace all {}", thousands(editor.field.matches().len() as u64));
        // Each action returns whether there is another match to ask about.
        let choice = |label: &str, action: fn(&mut Editor, &str) -> bool| {
            let text = text.clone();
            Choice::new(label, move |app| {
                let goes_on = action(app.editor_mut()?, &text);
                app.keep_unsaved();
                goes_on.then(|| app.offer_replacement(text))
            })
        };
        let choices = vec![
            choice("Replace this one", |editor, text| {
                let is_last = editor.field.matches().len() == 1;
                editor.field.replace_match(text) && !is_last
            }),
            choice("Skip this one", |editor, _| editor.field.find_next()),
            choice(&all, |editor, text| {
                editor.field.replace_matches(text);
                false
            }),
        ];
        self.open_menu(&title, choices);
        Some(())
    }
}
