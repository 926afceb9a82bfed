//! What a session's terminal shows. It holds characters and their styles, and never an escape.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screen {
    /// Each row, without the blanks at its end. Blank rows at the bottom are left out too.
    pub rows: Vec<Vec<Glyph>>,
}

/// One character on the screen. A wide one takes two columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Glyph {
    pub text: String,
    pub style: GlyphStyle,
    /// Whether the terminal's cursor is shown here.
    pub has_cursor: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GlyphStyle {
    pub foreground: Option<Colour>,
    pub background: Option<Colour>,
    pub is_bold: bool,
    pub is_dim: bool,
    pub is_italic: bool,
    pub is_underlined: bool,
    pub is_inverse: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Colour {
    Indexed(u8),
    Rgb(u8, u8, u8),
}

impl Glyph {
    pub fn is_blank(&self) -> bool {
        self.text == " " && self.style.background.is_none() && !self.style.is_inverse && !self.has_cursor
    }
}
