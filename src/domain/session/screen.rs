//! What a session's terminal shows. It holds characters and their styles, and never an escape.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screen {
    /// Each row, without the blanks at its end. Blank rows at the bottom are left out too.
    #[serde(with = "runs")]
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

/// Serialises glyphs of one style together, which makes a screen some thirty times smaller for another machine.
mod runs {
    use itertools::Itertools;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Glyph, GlyphStyle};

    /// No glyph holds a control character.
    const SEPARATOR: &str = "\n";
    /// More columns than any terminal has.
    const WIDEST: usize = 2_000;

    type Run = (GlyphStyle, bool, String);

    pub fn serialize<S: Serializer>(rows: &[Vec<Glyph>], serializer: S) -> Result<S::Ok, S::Error> {
        let run = |run: &[Glyph]| {
            (run[0].style, run[0].has_cursor, run.iter().map(|own| &own.text).join(SEPARATOR))
        };
        let is_alike =
            |one: &Glyph, next: &Glyph| (one.style, one.has_cursor) == (next.style, next.has_cursor);
        serializer.collect_seq(rows.iter().map(|row| row.chunk_by(is_alike).map(run).collect::<Vec<Run>>()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec<Glyph>>, D::Error> {
        let row = |runs: &Vec<Run>| {
            let glyphs = runs.iter().flat_map(|&(style, has_cursor, ref texts)| {
                texts.split(SEPARATOR).map(move |text| Glyph { text: text.to_owned(), style, has_cursor })
            });
            glyphs.take(WIDEST).collect()
        };
        Ok(Vec::<Vec<Run>>::deserialize(deserializer)?.iter().take(WIDEST).map(row).collect())
    }
}
