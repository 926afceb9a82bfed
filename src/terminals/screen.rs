//! A pane's screen as rows of styled cells.

use std::num::NonZero;

use crate::domain::session::screen::{Colour, Glyph, GlyphStyle, Screen};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PaneScreen {
    pub rows: Vec<ScreenRow>,
    pub width: usize,
    pub cursor_row: usize,
    pub cursor_column: usize,
    pub is_cursor_shown: bool,
    /// The same screen, for showing it to the user.
    pub styled: Screen,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScreenRow {
    /// The whole row, with no spaces at its end.
    pub text: String,
    /// The cells that are not blank.
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub column: usize,
    pub is_dim: bool,
    pub is_inverse: bool,
    pub is_coloured: bool,
}

impl PaneScreen {
    /// Parses a line with the cursor's column, row and flag and the pane's width, then the rows with their escapes.
    pub fn parse(capture: &str) -> Option<Self> {
        let (heading, body) = capture.split_once('\n')?;
        let numbers: Vec<u16> = heading.split(' ').map(|word| word.parse().ok()).collect::<Option<_>>()?;
        let [cursor_column, cursor_row, cursor_flag, width] = numbers[..] else { return None };
        Self::of_rows(&Vec::from_iter(body.lines()), width, (cursor_row, cursor_column), cursor_flag == 1)
    }

    /// `rows` have their colour escapes, and `cursor` is a row and a column.
    pub fn of_rows(rows: &[&str], width: u16, cursor: (u16, u16), is_cursor_shown: bool) -> Option<Self> {
        let height = u16::try_from(rows.len()).ok()?;
        // The spare columns keep a row from wrapping where the terminal measures a character differently.
        let columns = width.checked_mul(2)?;
        let mut parser = vt100::Parser::new(NonZero::new(height.checked_add(2)?)?, NonZero::new(columns)?, 0);
        parser.process(rows.join("\r\n").as_bytes());
        Some(Self {
            width: width.into(),
            ..Self::read(parser.screen(), (height, columns), cursor, is_cursor_shown)
        })
    }

    pub(super) fn of_terminal(screen: &vt100::Screen) -> Self {
        let (height, width) = screen.size();
        Self::read(screen, (height.get(), width.get()), screen.cursor_position(), !screen.hide_cursor())
    }

    fn read(screen: &vt100::Screen, size: (u16, u16), cursor: (u16, u16), is_cursor_shown: bool) -> Self {
        let (height, width) = size;
        let cell = |row, column| {
            screen.cell(row, column).filter(|cell| !cell.contents().trim().is_empty()).map(|cell| Cell {
                column: column.into(),
                is_dim: cell.dim(),
                is_inverse: cell.inverse(),
                is_coloured: cell.fgcolor() != vt100::Color::Default,
            })
        };
        let rows = (0..height).zip(screen.rows(0, width)).map(|(row, text)| ScreenRow {
            text: text.trim_end_matches(' ').to_owned(),
            cells: (0..width).filter_map(|column| cell(row, column)).collect(),
        });
        Self {
            rows: rows.collect(),
            width: width.into(),
            cursor_row: cursor.0.into(),
            cursor_column: cursor.1.into(),
            is_cursor_shown,
            styled: styled(screen, size, is_cursor_shown.then_some(cursor)),
        }
    }
}

fn styled(screen: &vt100::Screen, (height, width): (u16, u16), cursor: Option<(u16, u16)>) -> Screen {
    let row = |row| {
        let at = |column| {
            let cell = screen.cell(row, column).filter(|cell| !cell.is_wide_continuation())?;
            Some(glyph(cell, cursor == Some((row, column))))
        };
        let last = (0..width).rfind(|column| at(*column).is_some_and(|glyph| !glyph.is_blank()));
        last.map_or_else(Vec::new, |last| (0..=last).filter_map(at).collect())
    };
    let mut rows = Vec::from_iter((0..height).map(row));
    while rows.pop_if(|row| row.is_empty()).is_some() {}
    Screen { rows }
}

fn glyph(cell: &vt100::Cell, has_cursor: bool) -> Glyph {
    let colour = |colour| match colour {
        vt100::Color::Default => None,
        vt100::Color::Idx(index) => Some(Colour::Indexed(index)),
        vt100::Color::Rgb(red, green, blue) => Some(Colour::Rgb(red, green, blue)),
    };
    let style = GlyphStyle {
        foreground: colour(cell.fgcolor()),
        background: colour(cell.bgcolor()),
        is_bold: cell.bold(),
        is_dim: cell.dim(),
        is_italic: cell.italic(),
        is_underlined: cell.underline(),
        is_inverse: cell.inverse(),
    };
    Glyph { text: if cell.has_contents() { cell.contents() } else { " " }.to_owned(), style, has_cursor }
}
