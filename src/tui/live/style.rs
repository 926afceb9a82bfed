//! The styles of an agent's screen, in ratatui's terms.

use ratatui::style::{Color, Modifier, Style};

use crate::domain::session::screen::{Colour, Glyph};

pub fn of(glyph: &Glyph, has_colour: bool) -> Style {
    let colour = |colour: Option<Colour>| {
        colour.filter(|_| has_colour).map(|colour| match colour {
            Colour::Indexed(index) => Color::Indexed(index),
            Colour::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
        })
    };
    let own = glyph.style;
    let flags = [
        (own.is_bold, Modifier::BOLD),
        (own.is_dim, Modifier::DIM),
        (own.is_italic, Modifier::ITALIC),
        (own.is_underlined, Modifier::UNDERLINED),
        (own.is_inverse || glyph.has_cursor, Modifier::REVERSED),
    ];
    let modifiers = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, modifier)| modifier).collect();
    Style { fg: colour(own.foreground), bg: colour(own.background), ..Style::new() }.add_modifier(modifiers)
}
