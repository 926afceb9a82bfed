//! Turns the difference between two frames into terminal escapes.
//!
//! crossterm writes a named colour as an index into the 256-colour table, which terminals with sixteen
//! colours and screen recorders get wrong. This module writes the plain ANSI code instead.

use std::io::{self, Write};

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Position;
use ratatui::style::{Color, Modifier};

use crate::text::width::width;

/// Hides the cursor and starts a synchronized update, so terminals that support it show the whole frame at once.
const BEGIN: &str = "\x1b[?2026h\x1b[?25l";
const END: &str = "\x1b[?2026l";

const ATTRIBUTES: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];

/// `shown` is the frame now on the terminal. If its size differs from `next`, everything is redrawn.
pub fn frame(
    out: &mut impl Write,
    shown: &Buffer,
    next: &Buffer,
    cursor: Option<Position>,
) -> io::Result<()> {
    out.write_all(BEGIN.as_bytes())?;
    let blank = (shown.area != next.area).then(|| Buffer::empty(next.area));
    if blank.is_some() {
        out.write_all(b"\x1b[0m\x1b[2J")?;
    }
    let (mut at, mut pen) = (None, None);
    for (x, y, cell) in blank.as_ref().unwrap_or(shown).diff(next) {
        if at != Some((x, y)) {
            write!(out, "\x1b[{};{}H", y + 1, x + 1)?;
        }
        if pen.replace((cell.fg, cell.bg, cell.modifier)) != Some((cell.fg, cell.bg, cell.modifier)) {
            style(out, cell)?;
        }
        out.write_all(cell.symbol().as_bytes())?;
        // Terminals disagree on how far a wide character moves the cursor.
        at = (width(cell.symbol()) == 1).then_some((x + 1, y));
    }
    out.write_all(b"\x1b[0m")?;
    if let Some(Position { x, y }) = cursor {
        write!(out, "\x1b[{};{}H\x1b[?25h", y + 1, x + 1)?;
    }
    out.write_all(END.as_bytes())
}

fn style(out: &mut impl Write, cell: &Cell) -> io::Result<()> {
    out.write_all(b"\x1b[0")?;
    for (_, code) in ATTRIBUTES.iter().filter(|(modifier, _)| cell.modifier.contains(*modifier)) {
        write!(out, ";{code}")?;
    }
    colour(out, cell.fg, 30)?;
    colour(out, cell.bg, 40)?;
    out.write_all(b"m")
}

/// `base` is 30 for the foreground and 40 for the background.
fn colour(out: &mut impl Write, colour: Color, base: usize) -> io::Result<()> {
    use Color::*;
    const NAMED: [[Color; 8]; 2] = [
        [Black, Red, Green, Yellow, Blue, Magenta, Cyan, Gray],
        [DarkGray, LightRed, LightGreen, LightYellow, LightBlue, LightMagenta, LightCyan, White],
    ];
    match (colour, NAMED.as_flattened().iter().position(|named| *named == colour)) {
        (_, Some(index)) => write!(out, ";{}", base + index / 8 * 60 + index % 8),
        (Indexed(index), _) => write!(out, ";{};5;{index}", base + 8),
        (Rgb(red, green, blue), _) => write!(out, ";{};2;{red};{green};{blue}", base + 8),
        _ => Ok(()),
    }
}
