//! Divides the screen and draws a frame. A feature's `lay_out` updates its scroll position and cached rows for
//! its area, and its `draw` then only reads.

mod detail_content;
mod header;
mod key_bar;
mod notices;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::app::{App, Focus};
use super::layer::UiLayer;
use super::widgets::{Canvas, Row, SIDE_BY_SIDE, Targets, divided, inset, narrow, split, symbols};
use super::{detail, dialog, history, inbox, instructions, pages, sessions};
use crate::config::theme::Role;

const SMALLEST: (u16, u16) = (40, 10);
/// At this height or more, there is a blank row under the header.
const TALL_HEIGHT: u16 = 30;

/// Returns the terminal cursor's position while the user types a filter or search.
pub fn draw(app: &mut App, buffer: &mut Buffer) -> Option<Position> {
    let (area, theme) = (buffer.area, &app.ui.theme.clone());
    let highlighter = std::mem::take(&mut app.highlighter);
    let mut canvas = Canvas { buffer, theme, targets: Targets::default(), highlighter };
    canvas.fill(area, Role::Base);
    let cursor = draw_parts(app, &mut canvas, area);
    (app.targets, app.highlighter) = (canvas.targets, canvas.highlighter);
    for cell in buffer.content.iter_mut().filter(|_| app.ui.ascii) {
        if let Some(plain) = cell.symbol().parse().ok().and_then(symbols::ascii) {
            cell.set_char(plain);
        }
    }
    cursor
}

fn draw_parts(app: &mut App, canvas: &mut Canvas<'_>, area: Rect) -> Option<Position> {
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let message = format!("ostler needs at least {} columns and {} rows", SMALLEST.0, SMALLEST.1);
        canvas.rows(area, &Row::of(message, Role::Muted).wrapped(area.width.into()));
        return None;
    }
    let (header, rest) = split(area, 1 + u16::from(area.height >= TALL_HEIGHT));
    let (body, key_bar) = split(rest, rest.height - 1);
    let cells = usize::from(inset(body).width);
    let notices = notices::rows(app, cells);
    let (rest, notice_area) = split(body, body.height.saturating_sub(narrow(notices.len())));
    let (screen, dialog) = split(rest, rest.height.saturating_sub(narrow(dialog::view::height(app, cells))));
    header::draw(app, canvas, header);
    if let Some(area) = draw_screen(app, canvas, screen, body.height)
        && let Some(session) = app.selected().cloned()
    {
        detail_content::render(app, &session, detail::view::text_width(area));
        let layout = detail::view::lay_out(app, &session, area);
        detail::view::draw(app, layout, canvas, area);
    }
    let matches = dialog::view::lay_out(app, inset(dialog));
    dialog::view::draw(app, &matches, canvas, inset(dialog));
    canvas.rows(inset(notice_area), &notices);
    key_bar::draw(app, canvas, key_bar)
}

/// Draws the open screen, and returns the area that it leaves for the selected session's pane.
fn draw_screen(app: &mut App, canvas: &mut Canvas<'_>, area: Rect, body_height: u16) -> Option<Rect> {
    match (app.layers.screen(), app.focus) {
        (UiLayer::Page, _) => {
            let area = split(area, 1).1;
            let rows = pages::view::lay_out(app, area);
            pages::view::draw(app, &rows, canvas, area);
        }
        (UiLayer::Instructions, _) => {
            instructions::view::lay_out(app, area);
            instructions::view::draw(app, canvas, area);
        }
        (UiLayer::History, Focus::List | Focus::Filter) => {
            let (list, pane) = history::view::lay_out(app, area);
            history::view::draw(app, canvas, list);
            return pane;
        }
        _ if app.selected().is_none() => sessions::empty::draw(app, canvas, area),
        (_, Focus::Reading) => return Some(area),
        _ if area.width >= SIDE_BY_SIDE => {
            let [left, divider, right] = divided(area, (area.width / 2 + 4).min(110));
            draw_lists(app, canvas, left, 1, false);
            canvas.divider(divider);
            return Some(right);
        }
        _ if app.layers.has(UiLayer::Dialog) => return Some(area),
        _ => {
            // The lists are sized from the whole body, so that they do not move when a notice appears.
            let gap = u16::from(body_height >= TALL_HEIGHT - 3);
            let taken = draw_lists(app, canvas, split(area, body_height * 11 / 20).0, gap, true);
            return Some(split(area, taken + gap).1);
        }
    }
    None
}

/// Draws the inbox, and the session list below it. Returns the height that they take.
fn draw_lists(app: &mut App, canvas: &mut Canvas<'_>, area: Rect, gap: u16, is_tight: bool) -> u16 {
    let for_sessions = narrow(1 + app.list.snapshot.sessions.len()).min(area.height / 2);
    let mut taken = inbox::view::height(app, area.height.saturating_sub(for_sessions + gap));
    if taken > 0 {
        inbox::view::lay_out(app, split(area, taken).0);
        inbox::view::draw(app, canvas, split(area, taken).0);
        taken += gap;
    }
    let rest = split(area, taken).1;
    let list = if is_tight { split(rest, sessions::view::height(app, rest.height)).0 } else { rest };
    sessions::view::lay_out(app, list);
    sessions::view::draw(app, canvas, list);
    taken + list.height
}
