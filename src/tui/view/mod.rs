//! Draws the parts of a frame. Nothing here, or in any view, changes the app.

pub mod foot;
mod header;
mod key_bar;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::app::App;
use super::layout::{Part, SMALLEST};
use super::sessions::empty;
use super::widgets::{Canvas, Row, symbols};
use super::{history, inbox, instructions, pages, pane, sessions};
use crate::config::theme::Role;

/// Returns the terminal cursor's position while the user types a filter or search.
pub fn draw(app: &App, parts: Vec<(Rect, Part)>, canvas: &mut Canvas<'_>) -> Option<Position> {
    canvas.fill(canvas.buffer.area, Role::Base);
    let mut cursor = None;
    for (area, part) in parts {
        match part {
            Part::TooSmall => {
                let message = format!("ostler needs at least {} columns and {} rows", SMALLEST.0, SMALLEST.1);
                canvas.rows(area, &Row::of(message, Role::Muted).wrapped(area.width.into()));
            }
            Part::Header => header::draw(app, canvas, area),
            Part::Inbox => inbox::view::draw(app, canvas, area),
            Part::Sessions => sessions::view::draw(app, canvas, area),
            Part::Empty => empty::draw(app, canvas, area),
            Part::Divider => canvas.divider(area),
            Part::Pane(layout) => pane::view::draw(app, layout, canvas, area),
            Part::History => history::view::draw(app, canvas, area),
            Part::Instructions => instructions::view::draw(app, canvas, area),
            Part::Page(rows) => pages::view::draw(app, &rows, canvas, area),
            Part::Foot => foot::draw(app, canvas, area),
            Part::KeyBar => cursor = key_bar::draw(app, canvas, area),
        }
    }
    if app.ui.ascii {
        to_ascii(canvas.buffer);
    }
    cursor
}

fn to_ascii(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if let Some(plain) = cell.symbol().parse().ok().and_then(symbols::ascii) {
            cell.set_char(plain);
        }
    }
}
