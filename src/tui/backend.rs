//! ratatui's crossterm backend, with plain ANSI colour codes and one synchronized write for each frame.
//!
//! crossterm writes a named colour as an index into the 256-colour table, which terminals with sixteen
//! colours and screen recorders get wrong.

use std::io::{self, Write};

use ratatui::backend::{Backend, ClearType, CrosstermBackend, WindowSize};
use ratatui::buffer::Cell;
use ratatui::layout::{Position, Size};
use ratatui::style::Color;

use crate::text::width::width;

/// Hides the cursor and starts a synchronized update, so terminals that support it show the whole frame at once.
const BEGIN: &[u8] = b"\x1b[?2026h\x1b[?25l";
const END: &[u8] = b"\x1b[?2026l";

#[derive(Default)]
pub struct AnsiBackend {
    /// The output since the last frame was taken.
    pub escapes: Vec<u8>,
}

impl AnsiBackend {
    pub fn take_frame(&mut self) -> Vec<u8> {
        [BEGIN, &std::mem::take(&mut self.escapes), END].concat()
    }

    fn crossterm(&mut self) -> CrosstermBackend<&mut Vec<u8>> {
        CrosstermBackend::new(&mut self.escapes)
    }
}

impl Backend for AnsiBackend {
    type Error = io::Error;

    fn draw<'a, I: Iterator<Item = (u16, u16, &'a Cell)>>(&mut self, content: I) -> io::Result<()> {
        let uncoloured = |cell: &Cell| cell.clone().set_fg(Color::Reset).set_bg(Color::Reset).clone();
        let cells: Vec<_> =
            content.map(|(x, y, cell)| ((cell.fg, cell.bg), x, y, uncoloured(cell))).collect();
        // A run also ends after a wide character, because terminals disagree on how far that moves the cursor.
        for run in cells.chunk_by(|(own, .., cell), (next, ..)| own == next && width(cell.symbol()) == 1) {
            let (fg, bg) = run[0].0;
            write!(self.escapes, "\x1b[{};{}m", code(fg, 30), code(bg, 40))?;
            self.crossterm().draw(run.iter().map(|(_, x, y, cell)| (*x, *y, cell)))?;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// crossterm's own version would run `tput` once the terminal has closed.
    fn size(&self) -> io::Result<Size> {
        let size = rustix::termios::tcgetwinsize(io::stdout())?;
        Ok(Size::new(size.ws_col, size.ws_row))
    }

    fn window_size(&mut self) -> io::Result<WindowSize> {
        self.crossterm().window_size()
    }

    fn hide_cursor(&mut self) -> io::Result<()> {
        self.crossterm().hide_cursor()
    }

    fn show_cursor(&mut self) -> io::Result<()> {
        self.crossterm().show_cursor()
    }

    fn get_cursor_position(&mut self) -> io::Result<Position> {
        self.crossterm().get_cursor_position()
    }

    fn set_cursor_position<P: Into<Position>>(&mut self, position: P) -> io::Result<()> {
        self.crossterm().set_cursor_position(position)
    }

    fn clear(&mut self) -> io::Result<()> {
        self.crossterm().clear()
    }

    fn clear_region(&mut self, region: ClearType) -> io::Result<()> {
        self.crossterm().clear_region(region)
    }
}

/// The SGR parameters of a colour. `base` is 30 for the foreground and 40 for the background.
fn code(colour: Color, base: usize) -> String {
    use Color::*;
    const NAMED: [[Color; 8]; 2] = [
        [Black, Red, Green, Yellow, Blue, Magenta, Cyan, Gray],
        [DarkGray, LightRed, LightGreen, LightYellow, LightBlue, LightMagenta, LightCyan, White],
    ];
    match (colour, NAMED.as_flattened().iter().position(|named| *named == colour)) {
        (_, Some(index)) => (base + index / 8 * 60 + index % 8).to_string(),
        (Indexed(index), _) => format!("{};5;{index}", base + 8),
        (Rgb(red, green, blue), _) => format!("{};2;{red};{green};{blue}", base + 8),
        _ => (base + 9).to_string(),
    }
}
