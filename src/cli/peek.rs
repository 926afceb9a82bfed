//! `ostler peek`: prints a session's screen. Its colours are written anew, so none of its own escapes is passed on.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;

use super::output::Output;
use crate::config::EngineConfig;
use crate::domain::session::screen::{Colour, Glyph, GlyphStyle};
use crate::engine::oneshot::command::CommandRunner;
use crate::text::escape::sanitize;

pub fn run(config: EngineConfig, session: &str, output: &Output<'_>) -> Result<()> {
    let screen = CommandRunner::open(config).peek(session)?;
    if !io::stdout().is_terminal() || !output.ui.theme.has_colour() {
        return output.lines(screen.rows.iter().map(|row| text(row)));
    }
    let styled = |run: &[Glyph]| format!("\x1b[{}m{}", parameters(run[0].style), text(run));
    let line = |row: &Vec<Glyph>| {
        row.chunk_by(|one, next| one.style == next.style).map(styled).collect::<String>() + "\x1b[m\n"
    };
    Ok(io::stdout().write_all(screen.rows.iter().map(line).collect::<String>().as_bytes())?)
}

fn text(glyphs: &[Glyph]) -> String {
    glyphs.iter().map(|glyph| sanitize(&glyph.text)).collect()
}

/// The SGR parameters that set this style, and no other.
fn parameters(style: GlyphStyle) -> String {
    let flags = [
        (style.is_bold, 1),
        (style.is_dim, 2),
        (style.is_italic, 3),
        (style.is_underlined, 4),
        (style.is_inverse, 7),
    ];
    let flags = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, code)| format!(";{code}"));
    let colour = |(colour, code)| match colour {
        Some(Colour::Indexed(index)) => format!(";{code};5;{index}"),
        Some(Colour::Rgb(red, green, blue)) => format!(";{code};2;{red};{green};{blue}"),
        None => String::new(),
    };
    let colours = [(style.foreground, 38), (style.background, 48)].map(colour);
    ["0".to_owned()].into_iter().chain(flags).chain(colours).collect()
}
