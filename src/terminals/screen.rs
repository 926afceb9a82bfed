//! A pane's screen as rows of styled cells.

use std::num::NonZero;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PaneScreen {
    pub rows: Vec<ScreenRow>,
    pub width: usize,
    pub cursor_row: usize,
    pub cursor_column: usize,
    pub is_cursor_shown: bool,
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
        let height = u16::try_from(body.lines().count()).ok()?;
        // The spare columns keep a row from wrapping where the terminal measures a character differently.
        let columns = width.checked_mul(2)?;
        let mut parser = vt100::Parser::new(NonZero::new(height.checked_add(2)?)?, NonZero::new(columns)?, 0);
        parser.process(body.replace('\n', "\r\n").as_bytes());
        let screen = parser.screen();
        let cell = |row, column| {
            screen.cell(row, column).filter(|cell| !cell.contents().trim().is_empty()).map(|cell| Cell {
                column: column.into(),
                is_dim: cell.dim(),
                is_inverse: cell.inverse(),
                is_coloured: cell.fgcolor() != vt100::Color::Default,
            })
        };
        let rows = (0..height).zip(screen.rows(0, columns)).map(|(row, text)| ScreenRow {
            text: text.trim_end_matches(' ').to_owned(),
            cells: (0..columns).filter_map(|column| cell(row, column)).collect(),
        });
        Some(Self {
            rows: rows.collect(),
            width: width.into(),
            cursor_row: cursor_row.into(),
            cursor_column: cursor_column.into(),
            is_cursor_shown: cursor_flag == 1,
        })
    }
}
