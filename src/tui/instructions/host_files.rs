//! Files on other machines. The user's editor gets a copy of the text, and a host's path is never opened here.

use std::path::{Path, PathBuf};

use super::editor::Editor;
use crate::domain::identity::Home;
use crate::domain::machine::Machine;
use crate::instructions::changeset::real;
use crate::instructions::line_endings::plain;
use crate::protocol::Command;
use crate::protocol::hosts::TEXT_IS_KEPT;
use crate::protocol::instructions::{InstructionsCommand, InstructionsUpdate};
use crate::text::units::tilde;
use crate::tui::app::{App, Request};
use crate::tui::widgets::Field;

/// A host's file on its way through the user's editor.
pub enum HostEdit {
    /// The host has been asked for the text. Any key cancels this. `line` counts from 1.
    Reading {
        machine: Machine,
        path: PathBuf,
        line: usize,
    },
    Editing(Machine, Box<Editor>),
}

/// Resolves symlinks, unless the path is on another machine.
pub fn real_on(machine: &Machine, path: &Path) -> PathBuf {
    if machine.is_local() { real(path) } else { path.to_owned() }
}

impl App {
    /// The machine that the paths on screen belong to.
    pub(crate) fn machine_on_screen(&self) -> Machine {
        let home = self.instructions().map(|screen| &screen.stack_key.home);
        let home = home.or(self.selected().map(|session| &session.key.home));
        home.map(|home| home.machine.clone()).unwrap_or_default()
    }

    pub(crate) fn homes_on(&self, machine: &Machine) -> &[Home] {
        let host = self.list.snapshot.host(machine);
        host.map_or(if machine.is_local() { &self.homes } else { &[] }, |host| &host.homes)
    }

    pub(crate) fn user_home_on(&self, machine: &Machine) -> &Path {
        self.list.snapshot.host(machine).map_or(&self.ui.user_home, |host| &host.user_home)
    }

    /// A path for display, with its host.
    pub(crate) fn path_on(&self, machine: &Machine, path: &Path) -> String {
        machine.qualify(&tilde(path, self.user_home_on(machine)))
    }

    /// Every request passes through here. One to edit a host's file becomes a command to fetch the file.
    pub fn keep_host_paths_out(&mut self, request: Option<Request>) -> Option<Request> {
        let Some(Request::EditFile { path, line }) = request else { return request };
        let machine = self.machine_on_screen();
        if machine.is_local() {
            return Some(Request::EditFile { path, line });
        }
        // The built-in editor has no changes at this point, and would not learn of the save.
        if let Some(screen) = self.instructions_mut()
            && screen.editor().is_some()
        {
            screen.overlay = None;
        }
        self.issue_for_file(&machine, InstructionsCommand::Edit(Some(path.clone())));
        self.host_edit = Some(HostEdit::Reading { machine, path, line });
        None
    }

    /// Passes on an update only if it is from the machine whose files are on screen.
    pub(crate) fn on_instructions_update(&mut self, update: InstructionsUpdate) -> Option<Request> {
        let (sender, update) = match update {
            InstructionsUpdate::OnHost(machine, update) => (machine, *update),
            update => (Machine::LOCAL, update),
        };
        match (update, &self.host_edit) {
            (
                InstructionsUpdate::Document { path, raw, unsaved },
                Some(HostEdit::Reading { machine, path: wanted, line }),
            ) if (machine, wanted) == (&sender, &path) => {
                let (base, text) = match unsaved {
                    Some((base, text)) => (base.map(Into::into), text),
                    None => (raw.clone(), plain(raw.as_deref().unwrap_or_default())),
                };
                let (line, mut editor) = (*line, Editor::new(path, base, &text, 0));
                editor.merge_from_disk(raw);
                let (text, is_markdown) = (editor.field.text().to_owned(), editor.is_markdown());
                self.issue_for_file(&sender, InstructionsCommand::Edit(None));
                self.host_edit = Some(HostEdit::Editing(sender, Box::new(editor)));
                Some(Request::EditCopy { text, line, is_markdown })
            }
            (update, _) if sender == self.machine_on_screen() => {
                self.on_instructions(update);
                self.run_pending_action()
            }
            _ => None,
        }
    }

    /// Takes what the user's editor left of a [`Request::EditCopy`].
    pub fn copy_edited(&mut self, text: &str) {
        let Some((machine, mut editor)) = self.keep_copy(text) else { return };
        if !editor.is_changed {
            return self.notify("Nothing has changed");
        }
        match editor.save() {
            Ok(save) => self.issue_for_file(&machine, save),
            Err(why) => self.show_error(why),
        }
    }

    /// Keeps what a failed editor left, but does not save it. Failing is also how an editor cancels.
    pub(crate) fn copy_failed(&mut self, text: &str, failure: &anyhow::Error) {
        let is_kept = self.keep_copy(text).is_some_and(|(_, editor)| editor.is_changed);
        let consequence =
            if is_kept { format!(", so the file was not saved, and {TEXT_IS_KEPT}") } else { String::new() };
        self.show_error(&format!("{failure:#}{consequence}"));
    }

    /// The text is stored first, so that it survives a refusal or a dropped connection.
    fn keep_copy(&mut self, text: &str) -> Option<(Machine, Box<Editor>)> {
        let Some(HostEdit::Editing(machine, mut editor)) = self.host_edit.take() else { return None };
        editor.field = Field::new(&plain(text));
        self.issue_for_file(&machine, editor.keep());
        Some((machine, editor))
    }

    fn issue_for_file(&mut self, machine: &Machine, command: InstructionsCommand) {
        self.issue(Command::Instructions(command).on(machine));
    }
}
