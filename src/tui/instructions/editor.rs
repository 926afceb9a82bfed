//! A file that is open in the built-in editor. Changes that other programs make to it are merged in.

use std::path::PathBuf;
use std::sync::Arc;

use crate::domain::file_kinds::is_markdown;
use crate::instructions::frontmatter;
use crate::instructions::line_endings::{plain, with_line_endings_of};
use crate::instructions::stack::{chars, tokens};
use crate::protocol::instructions::InstructionsCommand;
use crate::text::merge::{self, merge};
use crate::text::reflow::reflow;
use crate::text::units::thousands;
use crate::tui::widgets::Field;

/// The length of a reflowed line.
const COLUMNS: usize = 80;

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

    /// A skill's supporting file may be a script, in which `#` and line breaks mean something else.
    pub fn is_markdown(&self) -> bool {
        is_markdown(&self.path) || self.path.file_stem().is_some_and(|stem| is_markdown(stem.as_ref()))
    }

    /// Where the cursor is among the matches of the search, such as `match 3 of 12`.
    pub fn match_count(&self) -> Option<String> {
        self.field.search_text()?;
        let all = self.field.matches().len() as u64;
        Some(match (self.field.current_match(), all) {
            (Some(index), _) => format!("match {} of {}", thousands(index as u64 + 1), thousands(all)),
            (None, 1) => "1 match".to_owned(),
            (None, _) => format!("{} matches", thousands(all)),
        })
    }

    /// Reflows the selection, or the paragraph at the cursor. Returns whether the text changed.
    pub fn reflow(&mut self) -> Result<bool, &'static str> {
        if !self.is_markdown() {
            return Err("only Markdown can be reflowed, and this file has another extension");
        }
        if self.conflict().is_some() {
            return Err("resolve the conflict first, because its markers must stay on their own lines");
        }
        let (text, selection) = (self.field.text(), self.field.selection());
        let body = frontmatter::split(text).1;
        let in_body = selection.end.checked_sub(body).map(|end| selection.start.saturating_sub(body)..end);
        let (range, new) = in_body
            .and_then(|selection| reflow(&text[body..], selection, COLUMNS))
            .ok_or("there is no paragraph here; headings, code, tables and frontmatter are not reflowed")?;
        let range = body + range.start..body + range.end;
        if text[range.clone()] == new {
            return Ok(false);
        }
        // The cursor stays after the same character. Quotation marks and spaces are not counted, as they change.
        let is_kept = |c: &char| !c.is_whitespace() && *c != '>';
        let passed = text[range.start..selection.end.clamp(range.start, range.end)].chars().filter(is_kept);
        let last = passed.count().checked_sub(1);
        let before = last.and_then(|last| new.char_indices().filter(|(_, c)| is_kept(c)).nth(last));
        self.field.replace(range.clone(), &new);
        self.field.jump(range.start + before.map_or(0, |(at, c)| at + c.len_utf8()));
        Ok(true)
    }

    pub fn revert(&mut self) {
        self.field.replace_all(&plain(self.base.as_deref().unwrap_or_default()));
    }
}
