//! A text editing buffer with a cursor, a selection, and undo and redo.

use std::collections::VecDeque;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

const UNDO_STEPS: usize = 10_000;

#[derive(Clone, Copy, Debug)]
pub enum Motion {
    Back,
    Forward,
    WordBack,
    WordForward,
    LineStart,
    LineEnd,
    Top,
    Bottom,
}

/// A byte range and the text that replaces it.
type Replacement = (Range<usize>, String);

/// The length in bytes of any leading whitespace plus the word or the run of punctuation after it.
fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>) -> usize {
    let mut first = None;
    let is_part = |grapheme: &&str| {
        let is_word = grapheme.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        let kind = (!grapheme.starts_with(char::is_whitespace)).then_some(is_word);
        first = first.or(kind);
        kind == first
    };
    graphemes.take_while(is_part).map(str::len).sum()
}

/// An editable text. Positions are byte offsets.
#[derive(Clone, Debug, Default)]
pub struct EditBuffer {
    text: String,
    cursor: usize,
    /// The other end of the selection.
    anchor: Option<usize>,
    undo: VecDeque<Replacement>,
    redo: Vec<Replacement>,
}

impl EditBuffer {
    /// Creates a buffer with the cursor at the end.
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), cursor: text.len(), ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// The selected range. If nothing is selected, it is the empty range at the cursor.
    pub fn selection(&self) -> Range<usize> {
        let anchor = self.anchor.unwrap_or(self.cursor);
        anchor.min(self.cursor)..anchor.max(self.cursor)
    }

    pub fn go(&mut self, place: usize, selects: bool) {
        self.anchor = self.anchor.or(Some(self.cursor)).filter(|_| selects);
        self.cursor = self.text.floor_char_boundary(place);
    }

    pub fn reach(&self, motion: Motion) -> usize {
        let (before, after) = self.text.split_at(self.cursor);
        match motion {
            Motion::Back => before.grapheme_indices(true).next_back().map_or(0, |(at, _)| at),
            Motion::Forward => self.cursor + after.graphemes(true).next().map_or(0, str::len),
            Motion::WordBack => self.cursor - word_length(before.graphemes(true).rev()),
            Motion::WordForward => self.cursor + word_length(after.graphemes(true)),
            Motion::LineStart => before.rfind('\n').map_or(0, |at| at + 1),
            Motion::LineEnd => self.cursor + after.find('\n').unwrap_or(after.len()),
            Motion::Top => 0,
            Motion::Bottom => self.text.len(),
        }
    }

    /// Applies a change, and returns the change that undoes it.
    fn make(&mut self, (range, new): Replacement) -> Replacement {
        let old = self.text[range.clone()].to_owned();
        self.text.replace_range(range.clone(), &new);
        (self.cursor, self.anchor) = (range.start + new.len(), None);
        (range.start..self.cursor, old)
    }

    /// Replaces the selection with `text`. Like `undo` and `redo`, it returns whether there was anything to do.
    pub fn insert(&mut self, text: &str) -> bool {
        if text.is_empty() && self.selection().is_empty() {
            return false;
        }
        let back = self.make((self.selection(), text.to_owned()));
        self.undo.drain(..self.undo.len().saturating_sub(UNDO_STEPS - 1));
        self.undo.push_back(back);
        self.redo.clear();
        true
    }

    pub fn undo(&mut self) -> bool {
        self.undo.pop_back().map(|change| self.make(change)).map(|back| self.redo.push(back)).is_some()
    }

    pub fn redo(&mut self) -> bool {
        self.redo.pop().map(|change| self.make(change)).map(|back| self.undo.push_back(back)).is_some()
    }
}
