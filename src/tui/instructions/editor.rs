//! A file that is open in the built-in editor. Changes that other programs make to it are merged in.

use std::path::PathBuf;
use std::sync::Arc;

use crate::instructions::line_endings::{plain, with_line_endings_of};
use crate::instructions::stack::{chars, tokens};
use crate::protocol::instructions::InstructionsCommand;
use crate::text::merge::{self, merge};
use crate::tui::widgets::Field;

#[derive(Debug)]
pub struct Editor {
    pub path: PathBuf,
    pub field: Field,
    /// The file contents that the edits are based on. `None` if the file does not exist.
    base: Option<Arc<str>>,
    /// The size of the text as it would be saved.
    pub chars: u64,
    pub tokens: u64,
    pub is_changed: bool,
    has_conflict: bool,
}

impl Editor {
    /// `text` is an edited version of `base`. `line` counts from 0.
    pub fn new(path: PathBuf, base: Option<Arc<str>>, text: &str, line: usize) -> Self {
        let has_conflict = merge::unresolved(text.lines()).is_some()
            && merge::unresolved(base.as_deref().unwrap_or_default().lines()).is_none();
        let field = Field::new(text);
        let mut editor = Self { path, field, base, chars: 0, tokens: 0, is_changed: false, has_conflict };
        editor.field.go_to((line, 0));
        editor.measure();
        editor
    }

    fn raw(&self) -> String {
        with_line_endings_of(self.base.as_deref().unwrap_or_default(), self.field.text())
    }

    fn measure(&mut self) {
        let raw = self.raw();
        (self.chars, self.tokens, self.is_changed) =
            (chars(&raw), tokens(&raw), self.base.as_deref() != Some(&raw));
    }

    /// Call this after each change. Returns the command that stores the unsaved text, so that it survives a crash.
    pub fn keep(&mut self) -> InstructionsCommand {
        self.measure();
        InstructionsCommand::KeepUnsaved {
            path: self.path.clone(),
            base: self.base.clone(),
            text: self.is_changed.then(|| self.field.text().to_owned()),
        }
    }

    /// The line of the first conflict marker that remains, if any.
    pub fn conflict(&self) -> Option<usize> {
        self.has_conflict.then(|| merge::unresolved(self.field.text().lines()))?
    }

    pub fn save(&mut self) -> Result<InstructionsCommand, &'static str> {
        if let Some(line) = self.conflict() {
            self.field.go_to((line, 0));
            return Err("resolve the conflict first: keep the text you want, and delete the three markers");
        }
        Ok(InstructionsCommand::Save { path: self.path.clone(), base: self.base.clone(), raw: self.raw() })
    }

    pub fn was_saved(&mut self, raw: Arc<str>) {
        (self.base, self.has_conflict) = (Some(raw), false);
    }

    /// Merges in the file's current contents, and returns a notice for the user. A merge clears the undo history.
    pub fn merge_from_disk(
        &mut self,
        on_disk: Option<Arc<str>>,
    ) -> Option<Result<&'static str, &'static str>> {
        let before = std::mem::replace(&mut self.base, on_disk);
        let Some(raw) = self.base.clone() else {
            return before.map(|_| Err("the file was deleted; saving creates it again"));
        };
        if before.as_ref() == Some(&raw) {
            return None;
        }
        let merged = merge(&plain(before.as_deref().unwrap_or_default()), self.field.text(), &plain(&raw));
        self.field.reload(&merged.text);
        self.has_conflict |= merged.has_conflict;
        if let Some(line) = self.conflict().filter(|_| merged.has_conflict) {
            self.field.go_to((line, 0));
            return Some(Err(
                "the file changed on disk in the lines that you edited; both versions are marked",
            ));
        }
        Some(Ok(if self.is_changed {
            "The file changed on disk, and the changes are merged in"
        } else {
            "The file changed on disk, and is reloaded"
        }))
    }

    pub fn revert(&mut self) {
        self.field.replace_all(&plain(self.base.as_deref().unwrap_or_default()));
    }
}
