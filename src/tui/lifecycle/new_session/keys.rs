//! Opens the form, and handles its keys.

use std::path::PathBuf;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::form::{Entry, Form, cycled};
use super::issues::IssuePicker;
use crate::domain::identity::DraftKey;
use crate::domain::machine::Machine;
use crate::protocol::Command;
use crate::protocol::new_session::NewSessionCommand;
use crate::tui::app::{App, Request};
use crate::tui::dialog::state::Dialog;
use crate::tui::widgets::Field;

impl App {
    pub(crate) fn open_form_on(&mut self, machine: &Machine) {
        let Some(home) = self.homes_on(machine).first().cloned() else { return };
        self.new_session.form.take_if(|form| form.home.machine != *machine);
        let draft_of = |key: DraftKey| Some((self.stored_draft(&key)?, key));
        let found = self.homes_on(machine).iter().cloned().map(DraftKey::Task).find_map(draft_of);
        let (task, draft) = found.unwrap_or((String::new(), DraftKey::Task(home.clone())));
        let kept = self.new_session.form.take().filter(|form| !task.is_empty() && form.task.text() == task);
        let form = kept.unwrap_or_else(|| Form::new(home, draft, &task));
        self.new_session.form = Some(Form {
            focus: Entry::Repository,
            query: Field::new(""),
            cursor: 0,
            drawn_mode: None,
            ..form
        });
        self.layers.open(Dialog::Form);
        self.issue(Command::NewSession(NewSessionCommand::Recall).on(machine));
    }

    pub(super) fn matching_repositories(&self, form: &Form) -> Vec<PathBuf> {
        let machine = &form.home.machine;
        let known = self.search.findings.as_ref().map(|findings| findings.repositories_on(machine));
        form.repositories(&known.unwrap_or_default(), self.user_home_on(machine))
    }

    /// The keys for the key bar, if the form is open.
    pub(crate) fn form_keys(&self) -> Option<Vec<(&'static str, &'static str)>> {
        let form = self.new_session.form.as_ref().filter(|_| self.has_form())?;
        let (next, close, to_task) = (("tab", "next"), ("esc", "keep for later"), ("enter", "to the task"));
        Some(match (form.focus, &form.issues) {
            (Entry::Repository, _) => vec![("enter", "choose"), next, close],
            (Entry::Issue, IssuePicker::Showing(preview, _)) => {
                vec![("enter", if preview.is_read() { "use this issue" } else { "read on" }), ("esc", "back")]
            }
            (Entry::Issue, IssuePicker::Reading(..)) => vec![("esc", "back")],
            (Entry::Issue, _) if !form.matching_issues().is_empty() => vec![("enter", "read"), next, close],
            (Entry::Issue, IssuePicker::NotAsked | IssuePicker::Failed(_)) => {
                vec![("enter", "list issues"), next, close]
            }
            (Entry::Issue, _) => vec![next, close],
            (Entry::Agent | Entry::Mode, _) => vec![("left/right", "change"), next, to_task, close],
            (Entry::Worktree, _) if form.branch.text().is_empty() => {
                vec![("space", "change"), next, to_task, close]
            }
            (Entry::Worktree, _) => vec![("ctrl-u", "clear"), next, to_task, close],
            (Entry::Name | Entry::Model, _) => vec![next, to_task, close],
            (Entry::Task, _) => {
                vec![("enter", "start"), next, ("alt-enter", "new line"), close, ("ctrl-g", "$EDITOR")]
            }
        })
    }

    pub(crate) fn press_in_form(&mut self, key: KeyEvent) -> Option<Request> {
        use KeyCode::*;
        let homes = self.homes_on(&self.new_session.form.as_ref()?.home.machine).to_vec();
        let form = self.new_session.form.as_mut()?;
        let is_plain =
            !key.modifiers.intersects(KeyModifiers::ALT | KeyModifiers::SHIFT | KeyModifiers::CONTROL);
        let steps = if matches!(key.code, Up | Left | PageUp | BackTab) { -1 } else { 1 };
        let (focus, has_list) =
            (form.focus, matches!(&form.issues, IssuePicker::Listed(all) if !all.is_empty()));
        match (focus, key.code) {
            (Entry::Issue, Esc)
                if matches!(form.issues, IssuePicker::Reading(..) | IssuePicker::Showing(..)) =>
            {
                form.issues.go_back();
            }
            (_, Esc) => drop(self.layers.close::<Dialog>()),
            (_, Tab | BackTab) => self.focus_entry(focus.after(steps)),
            (Entry::Issue, Enter) => self.advance_issue(),
            (Entry::Issue, code) if let IssuePicker::Showing(preview, _) = &mut form.issues => match code {
                Up | Down => preview.scroll.by(steps),
                PageUp | PageDown | Char(' ') => preview.scroll.by_pages(steps),
                _ => {}
            },
            (Entry::Task, Enter) if is_plain => self.start_from_form(),
            (Entry::Task, Char('g')) if key.modifiers == KeyModifiers::CONTROL => {
                return Some(Request::Edit(form.task.text().to_owned()));
            }
            (Entry::Task, Up) if is_plain => {
                let before = form.task.cursor();
                form.task.press(key);
                if before.0 == 0 && form.task.cursor() == before {
                    self.focus_entry(Entry::Worktree);
                }
            }
            (Entry::Task, _) => self.change_text_in_form(|field| field.press(key)),
            (_, Enter) => self.focus_entry(Entry::Task),
            (Entry::Repository, Up | Down) => form.cursor = form.cursor.saturating_add_signed(steps),
            (Entry::Issue, Up | Down) if has_list => form.cursor = form.cursor.saturating_add_signed(steps),
            (_, Up | Down) => self.focus_entry(focus.after(steps)),
            (Entry::Agent, Left | Right | Char(' ')) => {
                let now = homes.iter().position(|home| *home == form.home).unwrap_or(0);
                let home = homes.get(cycled(now, steps, homes.len()))?.clone();
                form.set_home(home, &self.new_session.remembered);
            }
            (Entry::Mode, Left | Right | Char(' ')) => form.change_mode(steps),
            (Entry::Worktree, Left | Right | Char(' ')) if form.branch.text().is_empty() => {
                form.uses_worktree ^= true
            }
            _ => self.change_text_in_form(|field| field.press(key)),
        }
        self.keep_task();
        None
    }

    /// `index` counts the entries, and then the rows of the open list.
    pub(crate) fn click_in_form(&mut self, index: usize) {
        match (Entry::ALL.get(index), &mut self.new_session.form) {
            (Some(entry), _) => self.focus_entry(*entry),
            (None, Some(form)) => {
                form.cursor = index - Entry::ALL.len();
                self.press_in_form(KeyCode::Enter.into());
            }
            (None, None) => {}
        }
        self.keep_task();
    }

    pub(crate) fn change_text_in_form(&mut self, change: impl FnOnce(&mut Field) -> bool) {
        let Some(form) = &mut self.new_session.form else { return };
        let is_task = form.focus == Entry::Task;
        let Some(field) = form.field() else { return };
        if !change(field) {
            return;
        }
        if !is_task && field.text().contains('\n') {
            *field = Field::new(field.text().replace('\n', " ").trim_end());
        }
        form.cursor = 0;
        form.uses_worktree |= !form.branch.text().is_empty();
        self.keep_task();
    }

    /// Stores the task as a draft, if it has changed.
    fn keep_task(&mut self) {
        let Some(Form { draft, task, .. }) = self.new_session.form.as_ref().filter(|_| self.has_form())
        else {
            return;
        };
        if self.stored_draft(draft).unwrap_or_default() != task.text() {
            self.keep_draft(draft.clone(), task.text().to_owned());
        }
    }

    /// Leaving the repositories chooses the one at the cursor.
    fn focus_entry(&mut self, entry: Entry) {
        let Some(form) = self.new_session.form.as_ref().filter(|form| form.focus != entry) else { return };
        let homes = self.homes_on(&form.home.machine).to_vec();
        let chosen = (form.focus == Entry::Repository)
            .then(|| self.matching_repositories(form).into_iter().take(form.cursor + 1).next_back());
        let Some(form) = &mut self.new_session.form else { return };
        match chosen {
            Some(Some(folder)) => form.set_folder(folder, &self.new_session.remembered, &homes),
            Some(None) => return self.hint("Choose a repository first"),
            None => {}
        }
        form.issues.go_back();
        (form.focus, form.query, form.cursor) = (entry, Field::new(""), 0);
    }

    fn start_from_form(&mut self) {
        match self.new_session.form.as_ref().map(Form::launch) {
            Some(Ok((launch, choices))) => {
                self.layers.close::<Dialog>();
                self.issue(Command::NewSession(NewSessionCommand::Remember(choices)));
                self.issue(Command::Launch(launch));
            }
            Some(Err((entry, reason))) => {
                self.focus_entry(entry);
                self.show_error(&reason);
            }
            None => {}
        }
    }
}
