//! Lays the screen out and draws it.

mod foot;
mod header;
mod key_bar;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::app::{App, Focus};
use super::layer::Layer;
use super::sessions::empty;
use super::widgets::{Canvas, Row, SIDE_BY_SIDE, Targets, narrow, split, symbols};
use super::{history, inbox, instructions, pages, pane, sessions};
use crate::config::theme::Role;

const SMALLEST: (u16, u16) = (40, 10);
/// At this height or more, there is a blank row under the header.
const TALL_HEIGHT: u16 = 30;

pub fn draw(app: &mut App, buffer: &mut Buffer) -> Option<Position> {
    let area = buffer.area;
    let theme = app.ui.theme.clone();
    let mut canvas = Canvas { buffer, theme: &theme };
    canvas.fill(area, Role::Base);
    app.targets = Targets::default();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let message = format!("ostler needs at least {} columns and {} rows", SMALLEST.0, SMALLEST.1);
        canvas.rows(area, &Row::of(message, Role::Muted).wrapped(area.width.into()));
        return None;
    }
    let (header, rest) = split(area, 1 + u16::from(area.height >= TALL_HEIGHT));
    let (body, bar) = split(rest, rest.height - 1);
    header::draw(app, &mut canvas, header);
    let (above, foot) = split(body, body.height - foot::height(app, body));
    match (app.layers.screen(), app.focus) {
        (Layer::Page, _) => pages::view::draw(app, &mut canvas, above),
        (Layer::Instructions, _) => instructions::view::draw(app, &mut canvas, above),
        (Layer::History, Focus::List | Focus::Filter) => history::view::draw(app, &mut canvas, above),
        _ if app.selected().is_none() => empty::draw(app, &mut canvas, above),
        (_, Focus::Reading) => pane::view::draw(app, &mut canvas, above),
        _ if body.width >= SIDE_BY_SIDE => side_by_side(app, &mut canvas, above),
        _ if app.layers.has(Layer::Dialog) => pane::view::draw(app, &mut canvas, above),
        _ => stacked(app, &mut canvas, above, body.height),
    }
    foot::draw(app, &mut canvas, foot);
    let cursor = key_bar::draw(app, &mut canvas, bar);
    if app.ui.ascii {
        to_ascii(canvas.buffer);
    }
    cursor
}

fn side_by_side(app: &mut App, canvas: &mut Canvas<'_>, area: Rect) {
    let width = (area.width / 2 + 4).min(110);
    sessions_below_inbox(app, canvas, Rect { width, ..area }, 1, false);
    let divider = Row::of("│", Role::Faint);
    canvas.rows(
        Rect { x: area.x + width, width: 1, ..area },
        std::iter::repeat_n(&divider, area.height.into()),
    );
    pane::view::draw(app, canvas, Rect { x: area.x + width + 1, width: area.width - width - 1, ..area });
}

/// The lists are sized from `full_height`, so that they do not move when a notice appears.
fn stacked(app: &mut App, canvas: &mut Canvas<'_>, area: Rect, full_height: u16) {
    let gap = u16::from(full_height >= TALL_HEIGHT - 3);
    let taken = sessions_below_inbox(app, canvas, split(area, full_height * 11 / 20).0, gap, true);
    pane::view::draw(app, canvas, split(area, taken + gap).1);
}

/// Draws the inbox and the session list. Returns the height that they used.
fn sessions_below_inbox(app: &mut App, canvas: &mut Canvas<'_>, area: Rect, gap: u16, is_tight: bool) -> u16 {
    let for_sessions = narrow(1 + app.list.snapshot.sessions.len()).min(area.height / 2);
    let mut taken = inbox::view::height(app, area.height.saturating_sub(for_sessions + gap));
    if taken > 0 {
        inbox::view::draw(app, canvas, split(area, taken).0);
        taken += gap;
    }
    let rest = split(area, taken).1;
    let list = if is_tight { split(rest, sessions::view::height(app, rest.height)).0 } else { rest };
    sessions::view::draw(app, canvas, list);
    taken + list.height
}

fn to_ascii(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if let Some(plain) = cell.symbol().parse().ok().and_then(symbols::ascii) {
            cell.set_char(plain);
        }
    }
}
