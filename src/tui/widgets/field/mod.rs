//! A multi-line text input and its key bindings.
//!
//! No library fits: ratatui-textarea rewraps the whole text on each key (over 5× slower at 200 KB), and edtui wraps mid-word.

mod drawing;
mod search;
mod wrapping;

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::text::edit_buffer::{EditBuffer, Motion};
use search::Search;
use wrapping::Window;

#[derive(Clone, Debug)]
pub struct Field {
    typing: EditBuffer,
    window: Window,
    /// The column that the cursor tries to keep while it moves up or down.
    goal: Option<usize>,
    /// The text that was last cut.
    cut: String,
    search: Option<Search>,
}

impl Field {
    /// Creates a field with the cursor at the end of `text`.
    pub fn new(text: &str) -> Self {
        Self {
            typing: EditBuffer::new(text),
            window: Window::default(),
            goal: None,
            cut: String::new(),
            search: None,
        }
    }

    pub fn text(&self) -> &str {
        self.typing.text()
    }

    /// The selected bytes, or the empty range at the cursor.
    pub fn selection(&self) -> Range<usize> {
        self.typing.selection()
    }

    pub fn has_selection(&self) -> bool {
        !self.typing.selection().is_empty()
    }

    /// The cursor's line and column, counted from 0.
    pub fn cursor(&self) -> (usize, usize) {
        let (above, beside) =
            self.text()[..self.typing.cursor()].split_at(self.typing.reach(Motion::LineStart));
        (memchr::memchr_iter(b'\n', above.as_bytes()).count(), beside.chars().count())
    }

    pub fn go_to(&mut self, (line, column): (usize, usize)) {
        let start: usize = self.text().split_inclusive('\n').take(line).map(str::len).sum();
        let beside = self.text()[start..].chars().take_while(|c| *c != '\n').take(column);
        self.jump(start + beside.map(char::len_utf8).sum::<usize>());
    }

    pub fn jump(&mut self, place: usize) {
        self.typing.go(place, false);
        (self.goal, self.window.top) = (None, None);
    }

    /// Replaces the text and clears the undo history. The cut text and the search pattern are kept.
    pub fn reload(&mut self, text: &str) {
        let cursor = self.cursor();
        self.typing = EditBuffer::new(text);
        self.find_matches();
        self.go_to(cursor);
    }

    /// Replaces the text in an edit that can be undone.
    pub fn replace_all(&mut self, text: &str) {
        let cursor = self.cursor();
        self.replace(0..self.text().len(), text);
        self.go_to(cursor);
    }

    /// Replaces a range in an edit that can be undone, and leaves the cursor after the new text.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.typing.go(range.start, false);
        self.typing.go(range.end, true);
        self.typing.insert(text);
        self.find_matches();
    }

    /// Handles a key. Returns whether the text changed.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        self.edit(key).then(|| self.find_matches()).is_some()
    }

    fn edit(&mut self, key: KeyEvent) -> bool {
        use KeyCode::*;
        let [control, alt, shift] = [KeyModifiers::CONTROL, KeyModifiers::ALT, KeyModifiers::SHIFT]
            .map(|held| key.modifiers.contains(held));
        let (goal, page) = (self.goal.take(), self.window.height.cast_signed());
        let motion = match (key.code, control, alt) {
            (Char(c), false, false) => return self.typing.insert(c.encode_utf8(&mut [0; 4])),
            (Enter, ..) | (Char('j'), true, _) => return self.typing.insert("\n"),
            (Tab, ..) => return self.typing.insert(&"    "[self.cursor().1 % 4..]),
            (Char('z'), true, _) => return self.typing.undo(),
            (Char('y'), true, _) => return self.typing.redo(),
            (Char('v'), true, _) => return self.typing.insert(&self.cut),
            (Backspace, false, false) | (Char('h'), true, _) => return self.erase(&[Motion::Back]),
            (Delete, false, false) | (Char('d'), true, _) => return self.erase(&[Motion::Forward]),
            (Backspace, ..) | (Char('w'), true, _) => return self.cut(&[Motion::WordBack]),
            (Delete | Char('d'), ..) => return self.cut(&[Motion::WordForward]),
            (Char('u'), true, _) => return self.cut(&[Motion::LineStart, Motion::Back]),
            (Char('k'), true, _) => return self.cut(&[Motion::LineEnd, Motion::Forward]),
            (Char('x'), true, _) => return self.cut(&[]),
            (Up, ..) | (Char('p'), true, _) => return self.move_vertically(-1, goal, shift),
            (Down, ..) | (Char('n'), true, _) => return self.move_vertically(1, goal, shift),
            (PageUp, ..) => return self.move_vertically(-page, goal, shift),
            (PageDown, ..) => return self.move_vertically(page, goal, shift),
            (Left, false, false) | (Char('b'), true, _) => Motion::Back,
            (Right, false, false) | (Char('f'), true, _) => Motion::Forward,
            (Left | Char('b'), ..) => Motion::WordBack,
            (Right | Char('f'), ..) => Motion::WordForward,
            (Home, false, _) | (Char('a'), true, _) => Motion::LineStart,
            (End, false, _) | (Char('e'), true, _) => Motion::LineEnd,
            (Home | Char('<'), ..) => Motion::Top,
            (End | Char('>'), ..) => Motion::Bottom,
            _ => return false,
        };
        self.typing.go(self.typing.reach(motion), shift && !matches!(key.code, Char(_)));
        false
    }

    /// If nothing is selected, selects up to the target of the first motion that moves the cursor.
    fn select(&mut self, motions: &[Motion]) {
        for motion in motions {
            if self.typing.selection().is_empty() {
                self.typing.go(self.typing.reach(*motion), true);
            }
        }
    }

    fn erase(&mut self, motions: &[Motion]) -> bool {
        self.select(motions);
        self.typing.insert("")
    }

    fn cut(&mut self, motions: &[Motion]) -> bool {
        self.select(motions);
        if self.has_selection() {
            self.cut = self.text()[self.typing.selection()].to_owned();
        }
        self.typing.insert("")
    }

    /// Inserts pasted text. Terminals paste line breaks as carriage returns, so those are converted.
    pub fn paste(&mut self, text: &str) -> bool {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
        self.typing.insert(&text).then(|| self.find_matches()).is_some()
    }
}
