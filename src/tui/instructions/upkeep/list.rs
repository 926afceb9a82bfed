//! A list that the engine fills: a skill's files, the repeated passages, or two agents' files side by side.

use crate::config::keys::Action;
use crate::protocol::upkeep::{Change, Listing, Query, SkillFile};
use crate::tui::widgets::{Row, Scroll};

#[derive(Debug)]
pub struct List {
    pub query: Query,
    /// `None` until the engine has answered.
    pub listing: Option<Result<Listing, String>>,
    pub cursor: usize,
    /// The first item on screen.
    pub top: usize,
    /// The rows of each item on screen.
    pub shown: Vec<Vec<Row>>,
    /// The rows that describe the item under the cursor.
    pub detail: Vec<Row>,
    pub detail_scroll: Scroll,
}

impl List {
    pub fn new(query: Query) -> Self {
        let (shown, detail, detail_scroll) = Default::default();
        Self { query, listing: None, cursor: 0, top: 0, shown, detail, detail_scroll }
    }

    pub fn content(&self) -> Option<&Listing> {
        self.listing.as_ref()?.as_ref().ok()
    }

    pub fn items(&self) -> usize {
        match self.content() {
            Some(Listing::SkillFiles(files)) => files.len(),
            Some(Listing::Repeats(repeats)) => repeats.len(),
            Some(Listing::Comparison(comparison)) => comparison.rows.len(),
            None => 0,
        }
    }

    pub fn move_by(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.items().saturating_sub(1));
        self.detail_scroll = Scroll::default();
    }

    pub fn file(&self) -> Option<&SkillFile> {
        if let Listing::SkillFiles(files) = self.content()? { files.get(self.cursor) } else { None }
    }

    /// The side of a comparison that the action copies from, if the other agent lacks text under the cursor.
    fn copied_side(&self, action: Action) -> Option<usize> {
        let Listing::Comparison(comparison) = self.content()? else { return None };
        match (action, comparison.rows.get(self.cursor)?.lacking.each_ref().map(Vec::is_empty)) {
            (Action::NextView, [false, _]) | (Action::Read, [false, true]) => Some(0),
            (Action::PreviousView, [_, false]) | (Action::Read, [true, false]) => Some(1),
            _ => None,
        }
    }

    pub fn action_label(&self, action: Action) -> Option<&'static str> {
        Some(match (self.content()?, action) {
            (Listing::SkillFiles(_), Action::Edit) => self.file()?.start.as_ref().ok().map(|_| "edit")?,
            (Listing::SkillFiles(_), Action::EditOutside) => self.file().map(|_| "$EDITOR")?,
            (Listing::Repeats(repeats), Action::Read) if !repeats.is_empty() => "move to global",
            (Listing::Comparison(_), Action::NextView) => self.copied_side(action).map(|_| "copy right")?,
            (Listing::Comparison(_), Action::PreviousView) => {
                self.copied_side(action).map(|_| "copy left")?
            }
            (Listing::Comparison(_), Action::Import) => "import",
            _ => return None,
        })
    }

    /// The change that the action asks for, or the reason why there is none.
    pub fn change(&self, action: Action) -> Result<Change, &'static str> {
        match (self.content(), action) {
            (Some(Listing::Repeats(repeats)), Action::Read) => {
                repeats.get(self.cursor).cloned().map(Change::Promote).ok_or("No passage is repeated")
            }
            (Some(Listing::Comparison(own)), Action::Import) => {
                Ok(Change::Import(Box::new(own.files.clone())))
            }
            (Some(Listing::Comparison(own)), Action::Read | Action::NextView | Action::PreviousView) => {
                let is_shared =
                    own.rows.get(self.cursor).is_none_or(|row| row.lacking.iter().all(Vec::is_empty));
                let from = self.copied_side(action).ok_or(match action {
                    _ if is_shared => "Both agents already load this",
                    Action::Read => "Each side has text here that the other lacks; copy left or right",
                    _ => "The text is on that side; copy it the other way",
                })?;
                let statements = own.rows[self.cursor].lacking[from].clone();
                Ok(Change::Copy { files: Box::new(own.files.clone()), from, statements })
            }
            _ => Err("That key does nothing in this list; go back to the files first"),
        }
    }
}
